#include "check/race/memo.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 6 << 20, BUCKETS = 1 << 12, FIRST_PATIENCE = 256 };

void wg_race_memo_init(WgRaceMemo *memo) {
    *memo = (WgRaceMemo){.store.capacity = CAPACITY, .patience = FIRST_PATIENCE};
}

void wg_race_memo_free(WgRaceMemo *memo) {
    free(memo->buckets);
    wg_store_free(&memo->store);
    wg_map_free(&memo->patterns);
}

bool wg_race_memo_review(WgRaceMemo *memo, bool outdated) {
    if (!outdated && memo->refused < memo->patience)
        return false;
    uint64_t patience = outdated ? memo->patience : 4 * memo->patience;
    wg_race_memo_free(memo);
    wg_race_memo_init(memo);
    memo->patience = patience;
    return true;
}

static bool same_threads(const WgMask *a, const WgMask *b) {
    if (!a || !b)
        return a == b;
    uint32_t differing = a->warps ^ b->warps;
    WG_EACH_BIT (warp, a->warps & b->warps)
        differing |= a->lanes[warp] ^ b->lanes[warp];
    return !differing;
}

static bool same_sync(const WgSync *a, const WgSync *b) {
    return a->instruction == b->instruction && a->kind == b->kind && a->number == b->number &&
           a->thread_count == b->thread_count && a->block == b->block && a->target == b->target &&
           same_threads(a->mask, b->mask);
}

static bool same_range(const WgAccess *a, const WgAccess *b) {
    return a->instruction == b->instruction && a->base == b->base && a->bytes == b->bytes &&
           !a->chunks == !b->chunks && a->kind == b->kind && a->block == b->block && a->target == b->target &&
           a->mbarrier == b->mbarrier && a->mbarrier_block == b->mbarrier_block &&
           same_threads(a->mask, b->mask) &&
           (!a->chunks || !memcmp(a->chunks, b->chunks, wg_chunk_words(a) * sizeof *a->chunks));
}

static bool matches(const WgRaceMemoNode *node, const WgRaceStep *step) {
    if (node->step.type != step->type || node->step.call != step->call)
        return false;
    if (step->type == WG_STEP_RANGE_ACCESS)
        return same_range(node->step.access, step->access);
    if (step->type == WG_STEP_SYNC)
        return same_sync(node->step.sync, step->sync);
    if (!node->step.widened)
        return wg_race_memo_is_access(node, step->access, step->call);
    return node->step.access->instruction == step->access->instruction &&
           node->step.access->bytes == step->access->bytes &&
           wg_access_covers(node->step.access, step->access);
}

static WgRaceMemoNode **bucket_of(const WgRaceMemo *memo, const WgRaceMemoNode *parent,
                                  const WgRaceStep *step, bool widened) {
    uint64_t hash = wg_hash_mix(0, (uintptr_t)parent);
    if (step->type == WG_STEP_ACCESS) {
        hash = wg_hash_mix(hash, (uintptr_t)step->access->instruction);
        if (!widened)
            hash = wg_hash_mix(wg_hash_mix(hash, step->access->pattern), step->access->base);
    } else if (step->type == WG_STEP_RANGE_ACCESS) {
        hash = wg_hash_mix(hash, step->access->base);
    } else {
        const WgMask *mask = step->sync->mask;
        hash = wg_hash_mix(hash, (uintptr_t)step->sync->instruction);
        WG_EACH_BIT (warp, mask ? mask->warps : 0)
            hash = wg_hash_mix(hash, (uint64_t)warp << 32 | mask->lanes[warp]);
    }
    return &memo->buckets[hash % BUCKETS];
}

// Ends have no parent, and stand for the root.
static WgRaceMemoNode *parent_for(WgRaceMemo *memo, WgRaceMemoNode *at) {
    return at->parent ? at : &memo->root;
}

static WgRaceMemoNode *find(const WgRaceMemo *memo, const WgRaceMemoNode *parent, const WgRaceStep *step,
                            bool widened) {
    WgRaceMemoNode *node = *bucket_of(memo, parent, step, widened);
    while (node && !(node->parent == parent && matches(node, step)))
        node = node->next_in_bucket;
    return node;
}

WgRaceMemoNode *wg_race_memo_follow(WgRaceMemo *memo, WgRaceMemoNode *at, const WgRaceStep *step) {
    if (!memo->buckets || step->type == WG_STEP_GLOBAL_ACCESS)
        return NULL;
    if (at->guess && matches(at->guess, step))
        return at->guess;
    WgRaceMemoNode *parent = parent_for(memo, at);
    WgRaceMemoNode *node = step->type == WG_STEP_ACCESS ? find(memo, parent, step, true) : NULL;
    if (!node)
        node = find(memo, parent, step, false);
    if (node)
        at->guess = node;
    return node;
}

const WgRaceLeap *wg_race_memo_leap(WgRaceMemo *memo, WgRaceMemoNode *at, const WgLoadGroup *group) {
    WgRaceMemoNode *to = at;
    uint32_t count = 0;
    for (uint32_t i = 0; i < group->count; i++) {
        const WgAccessNote *note = wg_note_of(group->loads[i].first);
        if (!note)
            continue;
        to = to->guess;
        count++;
        if (!to || !note->read_number || to->read_number != note->read_number)
            return NULL;
    }
    WgRaceLeap *leap = at->leap;
    uint32_t capacity = leap ? leap->capacity : 0;
    if ((!leap || capacity < count) &&
        !(leap = wg_store_take(&memo->store, sizeof *leap + count * sizeof *leap->steps)))
        return NULL;
    *leap = (WgRaceLeap){group->number, to, count, WG_MAX(capacity, count)};
    for (const WgRaceMemoNode *node = to; count; node = node->parent)
        leap->steps[--count] = &node->step;
    return at->leap = leap;
}

static bool keep_step(WgRaceMemo *memo, WgRaceMemoNode *node) {
    if (node->step.type != WG_STEP_ACCESS)
        return wg_step_keep(&node->step, &memo->store, NULL);
    node->instruction = node->step.widened ? NULL : node->step.access->instruction;
    node->pattern = node->step.access->pattern;
    node->position = wg_race_memo_position(node->step.access);
    const WgAccess *like = wg_map_get(&memo->patterns, &node->pattern, sizeof node->pattern);
    WgAccess moved = like ? *like : *node->step.access;
    moved.base = node->step.access->base;
    return wg_step_keep(&node->step, &memo->store, like ? &moved : NULL) &&
           (like ||
            wg_map_put(&memo->patterns, &node->pattern, sizeof node->pattern, (void *)node->step.access));
}

static WgRaceMemoNode *refuse(WgRaceMemo *memo) {
    memo->refused++;
    return NULL;
}

WgRaceMemoNode *wg_race_memo_extend(WgRaceMemo *memo, WgRaceMemoNode *at, const WgRaceStep *step) {
    if (!memo->buckets)
        memo->buckets = calloc(BUCKETS, sizeof *memo->buckets);
    WgRaceMemoNode *node = memo->buckets && !memo->refused ? wg_store_take(&memo->store, sizeof *node) : NULL;
    if (!node)
        return refuse(memo);
    *node = (WgRaceMemoNode){
        .step = *step, .parent = parent_for(memo, at), .after_widening = step->widened || at->after_widening};
    if (!keep_step(memo, node))
        return refuse(memo);
    WgRaceMemoNode **bucket = bucket_of(memo, node->parent, step, step->widened);
    node->next_in_bucket = *bucket;
    return at->guess = *bucket = node;
}

WgRaceMemoNode *wg_race_memo_close(WgRaceMemo *memo, WgRaceMemoNode *at, const WgRace *races,
                                   size_t race_count) {
    WgRecalledRaces *kept = NULL;
    if (race_count) {
        kept = wg_store_take(&memo->store, sizeof *kept + race_count * sizeof *races);
        if (!kept)
            return refuse(memo);
        *kept = (WgRecalledRaces){.count = race_count};
        memcpy(kept->items, races, race_count * sizeof *races);
    }
    at->end = wg_store_take(&memo->store, sizeof *at->end);
    if (!at->end)
        return refuse(memo);
    *at->end = (WgRaceMemoNode){.races = kept};
    return at->end;
}
