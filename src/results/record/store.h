// How a record keeps strings, places and identities. For src/results/record, and for those that annotate a
// record.
#pragma once

#include "base/compare.h"
#include "base/text.h"
#include "results/record/record.h"

// Each replaces what it is given by the record's own copy, and gives false when memory runs out.
// NULL stays NULL.
bool wg_store_string(WgRecord *record, const char **string);
bool wg_store_place(WgRecord *record, WgSourcePlace *place);
bool wg_store_chain(WgRecord *record, WgInlineChain *chain);
bool wg_store_declaration(WgRecord *record, WgDeclaration *declaration);
// A copy of a site's part; NULL when memory runs out.
const WgSharedVariable *wg_store_part(WgRecord *record, const WgSharedVariable *part);
// Frees the text. NULL when memory ran out, now or while the text was built.
const char *wg_store_text(WgRecord *record, WgText *text);

// An identity in the record's index: a letter for the kind of entry, then its distinguishing fields.
typedef WgText WgKey;

WgKey wg_key_start(char kind);
void wg_key_number(WgKey *key, uint64_t number);
void wg_key_pointer(WgKey *key, const void *pointer);
void wg_key_string(WgKey *key, const char *string);
// A line, and the calls that lead to it. Two on one line differ in their columns or their numbers.
void wg_key_call(WgKey *key, WgSourcePlace place, WgInlineChain chain);

// The entry under the key, which this frees. When there is none, makes a zeroed one and sets `*is_new`.
void *wg_store_entry(WgRecord *record, WgKey *key, size_t size, bool *is_new);

// The entry for a finding's cause; all zero until one is added.
WgFinding *wg_store_same_cause(WgRecord *record, const WgFinding *finding);

// Adds to those that a finding has. The result is the record's own.
bool wg_store_fingerprints(WgRecord *record, WgFinding *finding, const uint64_t *fingerprints, size_t count);

// Adds to its `others`. NULL is no kernel.
bool wg_store_instances(WgRecord *record, WgFinding *finding, WgKernelRecord *const *kernels, size_t count);
// Of the lines that are not incidental, in any order.
uint64_t wg_finding_lines_hash(const WgFinding *finding);
// Of two occurrences of one cause, the one that a report should show comes first.
int wg_compare_examples(const WgFinding *a, const WgFinding *b);

// Orders for sorting, in which NULL comes first.
int wg_compare_strings(const char *a, const char *b);
int wg_compare_places(WgSourcePlace a, WgSourcePlace b);
int wg_compare_callers(WgInlineChain a, WgInlineChain b);

bool wg_is_same_line(WgSourcePlace a, WgSourcePlace b);
bool wg_have_same_calling_lines(WgInlineChain a, WgInlineChain b);
bool wg_is_same_call(WgSourcePlace a, WgInlineChain a_chain, WgSourcePlace b, WgInlineChain b_chain);
// Which of two accesses on a line stands for both.
bool wg_comes_first_in_line(WgSourcePlace a, WgInlineChain a_chain, WgSourcePlace b, WgInlineChain b_chain);
