// Searches the hardware's choices. Only the bank that broadcasts needs trying: within a bank, the slowest
// (or fastest) word to serve is always known.
#include "banks/steps.h"

#include "base/bits.h"

#include <assert.h>
#include <string.h>

enum { HALF_WARP = 16 };

typedef struct Bank {
    uint8_t waiting[HALF_WARP]; // lanes on each word, in rising order
    uint8_t words, lanes;
} Bank;

typedef struct Banks {
    Bank items[HALF_WARP]; // those with a lane waiting
    unsigned count;
} Banks;

static void add_word(Bank *bank, unsigned lanes) {
    unsigned at = bank->words++;
    for (; at > 0 && bank->waiting[at - 1] > lanes; at--)
        bank->waiting[at] = bank->waiting[at - 1];
    bank->waiting[at] = lanes;
    bank->lanes += lanes;
}

static void serve(Bank *bank, unsigned word, unsigned lanes) {
    bank->lanes -= lanes;
    bank->waiting[word] -= lanes;
    if (bank->waiting[word] == 0)
        memmove(&bank->waiting[word], &bank->waiting[word + 1], --bank->words - word);
}

// Slowest: broadcast to few lanes and leave every word waiting. Fastest: the opposite.
static void step_bank(Bank *bank, bool broadcasts, bool slowest) {
    unsigned word = broadcasts && !slowest ? bank->words - 1 : 0;
    while (!broadcasts && slowest && word + 1 < bank->words && bank->waiting[word] == 1)
        word++;
    serve(bank, word, broadcasts ? bank->waiting[word] : 1);
}

static unsigned count_steps(const Banks *banks, bool slowest) {
    unsigned most_words = 0, most_lanes = 0, all_words = 0;
    for (unsigned i = 0; i < banks->count; i++) {
        most_words = WG_MAX(most_words, banks->items[i].words);
        most_lanes = WG_MAX(most_lanes, banks->items[i].lanes);
        all_words += banks->items[i].words;
    }
    unsigned lower = most_words, upper = WG_MIN(most_lanes, all_words);
    unsigned steps = slowest ? lower : upper, bound = slowest ? upper : lower;
    for (unsigned chosen = 0; chosen < banks->count && steps != bound; chosen++) {
        Banks next = {0};
        for (unsigned i = 0; i < banks->count; i++) {
            next.items[next.count] = banks->items[i];
            step_bank(&next.items[next.count], i == chosen, slowest);
            next.count += next.items[next.count].lanes > 0;
        }
        unsigned found = 1 + count_steps(&next, slowest);
        steps = slowest ? WG_MAX(steps, found) : WG_MIN(steps, found);
    }
    return steps;
}

void wg_count_read_steps(WgPhase *phase, uint32_t bank_count) {
    assert(bank_count > 0);
    Banks banks = {0};
    for (uint32_t bank = 0; bank < bank_count; bank++) {
        Bank found = {0};
        for (uint32_t i = 0; i < phase->word_count; i++)
            if (phase->words[i].index % bank_count == bank)
                add_word(&found, __builtin_popcount(phase->words[i].lanes));
        if (found.lanes)
            banks.items[banks.count++] = found;
    }
    phase->ways = count_steps(&banks, true);
    phase->best_ways = count_steps(&banks, false);
    // A bank is busy until its lanes are served or the steps end, whichever is sooner.
    memset(phase->bank_ways, 0, sizeof phase->bank_ways);
    for (uint32_t i = 0; i < phase->word_count; i++) {
        uint8_t *ways = &phase->bank_ways[phase->words[i].index % bank_count];
        uint32_t lanes = *ways + __builtin_popcount(phase->words[i].lanes);
        *ways = WG_MIN(lanes, phase->ways);
    }
}
