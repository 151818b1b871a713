// Who has touched each word of shared memory, and when.
//
//     word -> a list of trails that read, and one of those that write
//     trail (one site, the same bytes of the word, one block) -> a list of visits, newest first
//     visit: up to 32 neighbouring agents, at one time, with one value
//
// An agent's later visit races with all that its earlier one does, so a trail needs only the latest of each
// agent, and the latest with another value. That bounds the history by words, sites and threads, and loses no
// pair of sites.
#pragma once

#include "check/race/order.h"
#include "check/race/race.h"

// Lists link by index, and 0 ends them.
typedef struct WgVisit {
    uint32_t next;
    WgTime time;
    uint32_t lanes; // agent = 32 * group + lane
    uint32_t value; // the trail's bytes of the word; the others are 0
    uint16_t group;
    uint16_t issuer; // the thread, where the agent is an mbarrier or a warpgroup
} WgVisit;

typedef struct WgTrail {
    const WgRaceSite *site;
    const WgRaceSite *settled; // its race with this site has been told in the gravest form that it can take
    uint32_t next, visits;
    uint32_t room; // for visits, until it is next pruned
    uint8_t bytes; // a bit each
    uint8_t block;
    bool one_value, one_group; // in all its visits
} WgTrail;

// A store that came after all earlier accesses to its bytes. Who knows of it knows of those.
typedef struct WgWitness {
    WgTime time;
    uint16_t thread;
    uint8_t bytes; // none: there is no witness
} WgWitness;

typedef struct WgWord {
    uint32_t generation; // any other than the history's: untouched
    uint32_t reads, writes;
    WgWitness witness;
    uint64_t known_to; // the version of a clock that knows of all the writes, or 0
} WgWord;

typedef struct WgAgentMarks {
    uint32_t seen, seen_other; // lanes
    uint32_t values[WG_WARP_SIZE];
} WgAgentMarks;

typedef struct WgHistory {
    WG_VEC(WgWord) words;
    WG_VEC(WgTrail) trails;
    WG_VEC(WgVisit) visits;
    WG_VEC(WgAgentMarks) marks; // by group; clear between prunings
    uint32_t free_visits, generation;
    bool failed;
} WgHistory; // starts as {0}

// Forgets everything, in constant time unless it has to grow.
bool wg_history_reset(WgHistory *history, size_t word_count, uint32_t agent_count);
void wg_history_free(WgHistory *history);

static inline WgWord *wg_history_word(WgHistory *history, size_t index) {
    WgWord *word = &history->words.items[index];
    if (word->generation != history->generation)
        *word = (WgWord){.generation = history->generation};
    return word;
}

// Adds a visit to the trail with the site, bytes and block of `like`.
void wg_history_add(WgHistory *history, WgWord *word, const WgTrail *like, const WgVisit *visit);

// The thread behind one of a visit's agents.
static inline uint32_t wg_visitor(const WgOrdering *ordering, const WgRaceSite *site, const WgVisit *visit,
                                  uint32_t agent) {
    bool shared_agent = site->async == WG_ASYNC_MBARRIER || site->async == WG_ASYNC_MMA;
    return shared_agent ? visit->issuer : agent - ordering->first_agent[wg_part_of(site->async)];
}
