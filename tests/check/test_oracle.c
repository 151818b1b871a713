// The race check finds the same pairs as the oracle, with and without its fast paths. A number as the
// argument says how many programs to try.
#include "check/machine.h"
#include "check/oracle.h"
#include "check/race/race.h"
#include "support/unit.h"

#include <stdio.h>

typedef struct Collector {
    WgRaceSink sink;
    Verdicts verdicts;
} Collector;

static void collect(WgRaceSink *self, const WgRace *race) {
    Verdicts *verdicts = &((Collector *)self)->verdicts;
    const WgInstruction *later = race->later.site->call_site.instruction;
    if (race->form == WG_RACE_UNSTARTED)
        verdicts->too_early[later->place->line - 1] = true;
    else if (race->form == WG_RACE_DEPARTED)
        verdicts->too_late[later->place->line - 1] = true;
    else
        add_verdict(verdicts, race->earlier.site->call_site.instruction, later,
                    wg_race_is_error(race->form) ? ERROR : WARNING);
}

static void ignore(WgRaceSink *self) {
    (void)self;
}

typedef struct Trial {
    WgObserver *oracle;
    Verdicts expected;
    uint64_t runs, clean_runs, pairs[ERROR + 1], too_early, too_late;
    bool values_are_left_out; // of a loop's later rounds, so two stores may get the other severity
} Trial;

static void compare(Trial *trial, const Program *program, const Verdicts *found, uint64_t seed,
                    unsigned fast_paths) {
    bool clean = true;
    for (uint32_t a = 0; a < program->count; a++)
        for (uint32_t b = a; b < program->count; b++) {
            Verdict expected = trial->expected.pairs[a][b];
            bool is_excused = trial->values_are_left_out && fast_paths && expected != NO_RACE &&
                              found->pairs[a][b] != NO_RACE && program->operations[a].access == WG_WRITE &&
                              program->operations[b].access == WG_WRITE;
            if (found->pairs[a][b] != expected && !is_excused)
                fail_msg("seed %lu, fast paths %u: verdict %d, not %d, for lines %u `%s` and %u `%s`", seed,
                         fast_paths, found->pairs[a][b], expected, a + 1,
                         program->operations[a].instruction->text, b + 1,
                         program->operations[b].instruction->text);
            trial->pairs[expected]++;
            clean &= expected == NO_RACE;
        }
    for (uint32_t a = 0; a < program->count; a++) {
        bool early = trial->expected.too_early[a], late = trial->expected.too_late[a];
        if (found->too_early[a] != early || found->too_late[a] != late)
            fail_msg("seed %lu, fast paths %u: line %u `%s` is too early: %d, too late: %d", seed, fast_paths,
                     a + 1, program->operations[a].instruction->text, early, late);
        trial->too_early += early;
        trial->too_late += late;
        clean &= !early && !late;
    }
    trial->runs++;
    trial->clean_runs += clean;
}

// The second run repeats the first with other values, so the memo knows it; the others leave it midway.
static void try_program(Trial *trial, const Program *program, uint64_t seed, unsigned fast_paths) {
    const bool reached[] = {true}, in_library[MAX_OPERATIONS + 1] = {0};
    WgCheckContext context = {
        .kernel = {.module = program->module, .placement = &(WgPlacement){0}, .fast_paths = fast_paths},
        .reached = reached,
        .in_library = in_library,
        .thread_count = program->thread_count,
        .cluster_blocks = program->block_count,
        .shared_end = SHARED_BYTES,
    };
    Collector collector = {.sink = {collect, ignore, ignore}};
    WgCheck *finder = wg_race_finder_open(&context, NULL, &collector.sink);
    assert_non_null(finder);
    for (uint32_t run = 0; run < 4; run++) {
        trial->expected = collector.verdicts = (Verdicts){0};
        Schedule schedule = {seed, seed + run + 1,
                             run < 2 ? UINT32_MAX : (uint32_t)(seed + run) % (2 * program->count)};
        run_program(program, schedule, (WgObserver *[]){&finder->events, trial->oracle});
        compare(trial, program, &collector.verdicts, seed, fast_paths);
    }
    assert_false(finder->failed);
    finder->close(finder);
}

static void try_seed(Trial *trial, uint64_t seed) {
    Program program;
    generate_program(&program, seed);
    try_program(trial, &program, seed, WG_FAST_ALL);
    try_program(trial, &program, seed, 0);
    wg_module_free(program.module);
}

// Several lanes store to one cell without a race, and the log must still know the value of each.
static void keeps_the_values_of_relaxed_stores(void **state) {
    (void)state;
    Trial trial = {0};
    trial.oracle = open_oracle(&trial.expected);
    try_seed(&trial, 92801);
    close_oracle(trial.oracle);
}

static void finds_the_oracles_pairs(void **state) {
    uint64_t count = *(uint64_t *)*state;
    Trial trial = {0};
    trial.oracle = open_oracle(&trial.expected);
    for (uint64_t seed = 1; seed <= count; seed++)
        try_seed(&trial, seed);
    close_oracle(trial.oracle);
    printf("%lu programs, %lu runs (%lu clean), %lu pairs with an error, %lu with a warning\n", count,
           trial.runs, trial.clean_runs, trial.pairs[ERROR], trial.pairs[WARNING]);
    assert_true(trial.clean_runs > trial.runs / 20 && trial.clean_runs < trial.runs / 2);
    assert_true(trial.too_early > count / 20 && trial.too_late > count / 20);
    assert_true(trial.pairs[WARNING] > count / 2);
}

static void finds_the_pairs_of_long_loops(void **state) {
    uint64_t count = *(uint64_t *)*state / 4;
    Trial trial = {.values_are_left_out = true};
    trial.oracle = open_oracle(&trial.expected);
    for (uint64_t seed = 1; seed <= count; seed++) {
        Program program;
        generate_long_loop(&program, seed);
        try_program(&trial, &program, seed, WG_FAST_ALL);
        wg_module_free(program.module);
    }
    close_oracle(trial.oracle);
    assert_true(trial.clean_runs > trial.runs / 20 && trial.pairs[ERROR] > count / 2);
}

int main(int argc, char **argv) {
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 800;
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_the_values_of_relaxed_stores),
                                       cmocka_unit_test_prestate(finds_the_oracles_pairs, &count),
                                       cmocka_unit_test_prestate(finds_the_pairs_of_long_loops, &count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
