// One finding for one cause. The checks report each pair of lines, in each kernel, by itself; this joins
// those that one edit would cure:
//
//   - the same lines in the instances of a template, or within one helper that several kernels call;
//   - races with one kind of cure that share a line, and so whole chains of them;
//   - races that one barrier would cure, on any variables;
//   - overruns, or unwritten reads, that begin at one element.
//
// The gravest and earliest stands for the rest. It gains their lines, kernels, counts and fingerprints.
#pragma once

#include "results/record/record.h"

// For a finished record, after its suppressions: a finding is suppressed if one of those that it stands for
// is, unless the pattern chose that one by its kernel or variable. False when memory runs out.
bool wg_record_group(WgRecord *record);
