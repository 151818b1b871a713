// Whether one access to one word races with those before it, and in which way.
#include "check/race/detector.h"
#include "check/race/excerpt.h"

// ---- Order ----

enum { NOBODY = INT32_MAX };

// Gives a thread behind the probe that does not know of the agent at that time, or NOBODY.
static uint32_t unaware_thread(const WgOrdering *ordering, const WgProbe *probe, WgPart part, uint32_t agent,
                               WgTime time) {
    if (probe->common[agent] >= time)
        return NOBODY;
    if (!probe->others)
        return wg_known_time(ordering, probe->thread, part, agent) < time ? probe->thread : NOBODY;
    WG_EACH_THREAD (index, probe->others) {
        uint32_t thread = probe->trail.block * ordering->stride + index;
        if (wg_known_time(ordering, thread, part, agent) < time)
            return thread;
    }
    return NOBODY;
}

static bool both_strong(const WgRaceSite *a, const WgRaceSite *b) {
    return a->order != WG_WEAK && b->order != WG_WEAK;
}

// The memory model's "morally strong", but for volatile accesses.
static bool are_atomic_together(const WgTrail *a, const WgTrail *b) {
    const WgRaceSite *x = a->site, *y = b->site;
    return both_strong(x, y) && x->order != WG_VOLATILE && y->order != WG_VOLATILE &&
           (a->block == b->block || (x->scope != WG_SCOPE_BLOCK && y->scope != WG_SCOPE_BLOCK));
}

static uint32_t start_of(const WgTrail *trail, uint32_t word_address) {
    uint32_t first = word_address + (uint32_t)__builtin_ctz(trail->bytes);
    return trail->site->bytes ? first & -trail->site->bytes : first;
}

// Who acquires a flag has seen the strong writes to it so far, although they follow their threads' fences.
// Who has seen an mbarrier's phase end has seen the arrivals that made it up, even relaxed ones.
static inline uint32_t location_agent(WgOrdering *ordering, const WgTrail *trail, uint32_t target,
                                      uint32_t word_address) {
    const WgRaceSite *site = trail->site;
    if (site->role == WG_ROLE_INIT || site->role == WG_ROLE_ARRIVAL) {
        const WgMbarrierOrder *mbarrier =
            wg_ordering_mbarrier(ordering, target, start_of(trail, word_address));
        return mbarrier ? mbarrier->agent : 0;
    }
    if (site->order == WG_WEAK || site->kind == WG_READ || site->async || !ordering->flag_list.count)
        return 0;
    const WgFlag *flag = wg_flag_find(ordering, wg_shared_flag(target, start_of(trail, word_address)));
    return flag ? flag->agent : 0;
}

WgTime wg_seen_at_location(WgOrdering *ordering, const WgTrail *trail, uint32_t target, uint32_t word_address,
                           const WgTime *times) {
    uint32_t agent = location_agent(ordering, trail, target, word_address);
    return agent ? times[agent] : 0;
}

// A relaxed wait, too, tells its thread that the arrivals are over.
static inline WgTime seen_by_probe(WgOrdering *ordering, const WgProbe *probe, const WgTrail *trail,
                                   uint32_t word_address) {
    uint32_t agent = location_agent(ordering, trail, probe->target, word_address);
    if (!agent)
        return 0;
    WgTime observed = wg_observed_time(ordering, probe->thread, agent);
    return WG_MAX(probe->common[agent], trail->site->role == WG_ROLE_ARRIVAL ? observed : 0);
}

// ---- Races ----

// The best example so far: one of different values beats one of two warps, which beats any other.
typedef struct Example {
    int score;
    uint32_t earlier, later; // threads
    uint32_t agent;          // of the earlier access, with its time
    WgTime time;
} Example;

enum { UNORDERED = 1, TWO_WARPS = 2, DIFFERENT_VALUES = 4 };

static uint32_t byte_mask(uint32_t bytes) {
    return (bytes * 0x204081 & 0x01010101) * 0xff;
}

// With `part` WG_PART_PROXY, it looks for visits that no proxy fence has covered.
static Example find_unordered(const WgDetector *detector, const WgProbe *probe, const WgTrail *trail,
                              WgPart part, WgTime known_until) {
    const WgOrdering *ordering = &detector->ordering;
    const WgVisit *visits = detector->history.visits.items;
    bool valued = trail->site->has_values && probe->trail.site->has_values &&
                  trail->site->role == probe->trail.site->role;
    uint32_t compared = byte_mask(trail->bytes & probe->trail.bytes);
    uint32_t shift = part == WG_PART_PROXY ? ordering->first_agent[part] : 0;
    // Whether they are two warps is then the same for all visits.
    bool one_pair_of_warps = trail->one_group && !trail->site->async && !probe->others;
    Example best = {0};
    for (uint32_t index = trail->visits; index && visits[index].time > known_until;
         index = visits[index].next) {
        const WgVisit *visit = &visits[index];
        int score =
            UNORDERED | (!valued || (visit->value ^ probe->visit.value) & compared ? DIFFERENT_VALUES : 0);
        WG_EACH_BIT (lane, visit->lanes) {
            uint32_t agent = visit->group * WG_WARP_SIZE + lane;
            uint32_t later = unaware_thread(ordering, probe, part, agent + shift, visit->time);
            if (later == NOBODY)
                continue;
            uint32_t earlier = wg_visitor(ordering, trail->site, visit, agent);
            score |= earlier / WG_WARP_SIZE != later / WG_WARP_SIZE ? TWO_WARPS : 0;
            if (score > best.score)
                best = (Example){score, earlier, later, agent, visit->time};
            break;
        }
        if (best.score & (one_pair_of_warps ? UNORDERED : TWO_WARPS) &&
            (best.score & DIFFERENT_VALUES || trail->one_value))
            break;
    }
    return best;
}

// Whether a store's own line has read those bytes since the last barrier; or, for a volatile store, whether
// its value comes from such a read on any line.
static bool is_update(const WgDetector *detector, const WgWord *word, const WgTrail *store,
                      bool is_volatile) {
    const WgHistory *history = &detector->history;
    for (uint32_t index = word->reads; index; index = history->trails.items[index].next) {
        const WgTrail *trail = &history->trails.items[index];
        if (!trail->site->role && trail->bytes & store->bytes &&
            history->visits.items[trail->visits].time > detector->ordering.blocks.items[trail->block].floor &&
            (is_volatile
                 ? wg_store_depends_on(store->site->call_site.instruction, trail->site->call_site.instruction)
                 : wg_sites_share_a_line(trail->site, store->site)))
            return true;
    }
    return false;
}

static WgRaceForm form_of(const WgDetector *detector, const WgWord *word, const WgTrail *earlier,
                          const WgTrail *later, int score) {
    const WgRaceSite *a = earlier->site, *b = later->site;
    if (wg_uses_mbarrier(a) || wg_uses_mbarrier(b))
        return WG_RACE_MBARRIER;
    if (both_strong(a, b) && (a->order == WG_VOLATILE || b->order == WG_VOLATILE)) {
        bool loses = a->kind != WG_READ && b->kind != WG_READ &&
                     ((a->kind == WG_WRITE && is_update(detector, word, earlier, true)) ||
                      (b->kind == WG_WRITE && is_update(detector, word, later, true)));
        return loses ? WG_RACE_VOLATILE_UPDATE : WG_RACE_VOLATILE;
    }
    // Two threads that add 1 store the same value, and lose an update all the same.
    if (a->kind == WG_WRITE && b->kind == WG_WRITE && wg_sites_share_a_line(a, b) && !a->async && !b->async &&
        is_update(detector, word, later, false))
        return WG_RACE_UPDATE;
    return score & DIFFERENT_VALUES ? WG_RACE_PLAIN : WG_RACE_SAME_VALUE;
}

static void report(WgDetector *detector, const WgProbe *probe, const WgTrail *trail, uint32_t word_address,
                   WgRaceForm form, Example example) {
    uint32_t stride = detector->ordering.stride;
    uint32_t earlier_bytes = trail->site->bytes, later_bytes = probe->trail.site->bytes;
    uint32_t bytes = WG_MIN(earlier_bytes ? earlier_bytes : 4, later_bytes ? later_bytes : 4);
    uint32_t first = word_address + (uint32_t)__builtin_ctz(trail->bytes & probe->trail.bytes);
    WgRace race = {
        .form = form,
        .earlier = {trail->site, example.earlier / stride, example.earlier % stride},
        .later = {probe->trail.site, example.later / stride, example.later % stride},
        .target = probe->target,
        .address = first & -bytes,
        .bytes = bytes,
        .same_value = !(example.score & DIFFERENT_VALUES),
    };
    if (form == WG_RACE_PLAIN || form == WG_RACE_MBARRIER)
        race.link = wg_weak_link(&detector->links, &detector->ordering, &race, example.agent, example.time);
    wg_detector_report(detector, &race);
}

// ---- The async proxy ----

// The async proxy does not touch what an asynchronous copy has since replaced.
static WgTime replaced_until(const WgHistory *history, const WgWord *word, uint32_t bytes) {
    WgTime until = 0;
    for (uint32_t index = word->writes; index; index = history->trails.items[index].next) {
        const WgTrail *trail = &history->trails.items[index];
        if (trail->site->async && trail->site->kind == WG_WRITE && (trail->bytes & bytes) == bytes)
            until = WG_MAX(until, history->visits.items[trail->visits].time);
    }
    return until;
}

static void check_proxy_fence(WgDetector *detector, const WgProbe *probe, const WgWord *word,
                              const WgTrail *trail, uint32_t word_address) {
    WgTime replaced = replaced_until(&detector->history, word, trail->bytes & probe->trail.bytes);
    Example example = find_unordered(detector, probe, trail, WG_PART_PROXY, replaced);
    if (example.score)
        report(detector, probe, trail, word_address,
               trail->site->kind == WG_READ ? WG_RACE_REFILL : WG_RACE_PROXY, example);
}

// ---- One word ----

// Up to which time the word's witness vouches for a trail, to whoever has these times.
static WgTime witnessed_until(const WgWord *word, const WgTrail *trail, const WgTime *times) {
    WgWitness witness = word->witness;
    return witness.bytes & trail->bytes && times[witness.thread] >= witness.time ? witness.time - 1 : 0;
}

// Whether no later race of the two sites on this word can tell more. It could where some synchronisation may
// be to blame, or where the sites touch several places in the word.
static bool settles(const WgDetector *detector, const WgRaceSite *a, const WgRaceSite *b, WgRaceForm form,
                    int score) {
    const WgTraits *traits = &detector->ordering.traits;
    if (!(detector->context->kernel.fast_paths & WG_FAST_MEMO) || traits->copies || traits->mbarriers ||
        traits->mma || traits->flags || traits->meetings || detector->ordering.block_count > 1 ||
        a->bytes < 4 || b->bytes < 4)
        return false;
    bool has_read = a->kind == WG_READ || b->kind == WG_READ;
    return score == (UNORDERED | TWO_WARPS | DIFFERENT_VALUES) &&
           form == (has_read ? WG_RACE_PLAIN : WG_RACE_UPDATE);
}

// Gives whether all that it looked at was ordered.
static bool check_trails(WgDetector *detector, const WgProbe *probe, const WgWord *word, uint32_t list,
                         uint32_t word_address) {
    WgOrdering *ordering = &detector->ordering;
    const WgRaceSite *site = probe->trail.site;
    bool needs_fence = site->async_proxy && !site->needs_no_proxy_fence, ordered = true;
    for (uint32_t index = list; index; index = detector->history.trails.items[index].next) {
        WgTrail *trail = &detector->history.trails.items[index];
        ordered &= trail->settled != site;
        if (trail->settled == site || !(trail->bytes & probe->trail.bytes) ||
            are_atomic_together(trail, &probe->trail))
            continue;
        WgTime known_until = seen_by_probe(ordering, probe, trail, word_address);
        known_until = WG_MAX(known_until, witnessed_until(word, trail, probe->common));
        if (!trail->site->async && trail->block == probe->trail.block)
            known_until = WG_MAX(known_until, ordering->blocks.items[trail->block].floor);
        Example example = find_unordered(detector, probe, trail, wg_part_of(trail->site->async), known_until);
        ordered &= !example.score && trail->site->role != WG_ROLE_ARRIVAL; // it may be only observed
        if (example.score) {
            WgRaceForm form = form_of(detector, word, trail, &probe->trail, example.score);
            report(detector, probe, trail, word_address, form, example);
            if (settles(detector, trail->site, site, form, example.score))
                trail->settled = site;
        } else if (needs_fence && !trail->site->async && !trail->site->role) {
            check_proxy_fence(detector, probe, word, trail, word_address);
        }
    }
    return ordered;
}

static bool knows_all_writes(const WgHistory *history, const WgWord *word, const WgTime *times) {
    const WgVisit *visits = history->visits.items;
    for (uint32_t list = word->writes; list; list = history->trails.items[list].next) {
        const WgTrail *trail = &history->trails.items[list];
        WgTime until = witnessed_until(word, trail, times);
        for (uint32_t index = trail->visits; index && visits[index].time > until; index = visits[index].next)
            WG_EACH_BIT (lane, visits[index].lanes)
                if (times[visits[index].group * WG_WARP_SIZE + lane] < visits[index].time)
                    return false;
    }
    return true;
}

// Threads that have met share a clock, so the first of them to read a word settles it for the rest.
static bool is_safe_read(const WgDetector *detector, const WgProbe *probe, WgWord *word) {
    if (word->known_to != probe->version && knows_all_writes(&detector->history, word, probe->common))
        word->known_to = probe->version;
    return word->known_to == probe->version;
}

void wg_detector_probe(WgDetector *detector, const WgProbe *probe, uint32_t address) {
    WgWord *word = wg_history_word(&detector->history, probe->target * detector->block_words + address / 4);
    const WgRaceSite *site = probe->trail.site;
    bool reads = site->kind == WG_READ, ordered = true;
    bool takes_short_cuts = detector->context->kernel.fast_paths & WG_FAST_MEMO && !site->async;
    if (word->writes && !(reads && takes_short_cuts && is_safe_read(detector, probe, word)))
        ordered = check_trails(detector, probe, word, word->writes, address & ~3u);
    if (word->reads && !reads)
        ordered &= check_trails(detector, probe, word, word->reads, address & ~3u);
    if (!reads)
        word->known_to = 0;
    if (!reads && ordered && takes_short_cuts && site->order == WG_WEAK)
        word->witness = (WgWitness){probe->visit.time, (uint16_t)probe->thread, probe->trail.bytes};
    wg_history_add(&detector->history, word, &probe->trail, &probe->visit);
}
