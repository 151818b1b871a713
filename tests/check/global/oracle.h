// Races in global memory by brute force: each thread has the set of all accesses that come before it, and
// every pair of accesses is compared. It shares no code with the check. It needs the events of one worker.
#pragma once

#include "check/global/program.h"
#include "sim/events.h"

typedef enum Verdict { NO_RACE, WARNING, ERROR } Verdict;

// By the PTX lines of two accesses, the lower first.
typedef struct Verdicts {
    uint8_t pairs[MAX_LINES][MAX_LINES];
} Verdicts;

void add_verdict(Verdicts *verdicts, uint32_t a, uint32_t b, Verdict verdict);

void oracle_start(const Program *program);
// `first_block` is the index of the cluster's block 0.
void oracle_access(uint32_t first_block, const WgAccess *access);
void oracle_sync(uint32_t first_block, const WgSync *sync);
// False if the program was too large to follow.
bool oracle_judge(Verdicts *verdicts);
