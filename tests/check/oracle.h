// The race check by brute force. It keeps every access and every edge of one cluster's run as a graph, and
// then tries every pair of accesses. It shares no code with the real check.
#pragma once

#include "check/program.h"

typedef enum Verdict { NO_RACE, WARNING, ERROR } Verdict;

// The worst race of each pair of operations, at [lower index][higher index].
typedef struct Verdicts {
    uint8_t pairs[MAX_OPERATIONS][MAX_OPERATIONS];
    bool too_early[MAX_OPERATIONS], too_late[MAX_OPERATIONS]; // for the block whose memory it touches
} Verdicts;

void add_verdict(Verdicts *verdicts, const WgInstruction *a, const WgInstruction *b, Verdict verdict);

// It adds to the verdicts at the end of each cluster.
WgObserver *open_oracle(Verdicts *verdicts);
void close_oracle(WgObserver *oracle);
