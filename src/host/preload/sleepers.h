// Whether the program's own threads could still do anything. While one can, it may yet write the flag that a
// kernel spins on, or launch the kernel that does.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// Whether every thread in a process's task `folder`, other than ours and those that are `known` to wait,
// sleeps in a wait that only another thread can end: at a mutex, a condition or a join, with no time limit. A
// thread of which the system does not tell counts as awake.
//
// Threads are looked at one by one, so one answer proves little. Two with the same `wakings` show that all
// slept from the one to the other.
bool wg_threads_sleep(const char *folder, const pid_t *known, size_t known_count, uint64_t *wakings);
