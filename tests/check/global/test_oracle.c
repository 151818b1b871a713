// The check of global memory against brute force, on seeded kernels that the executor runs.
// ORACLE_PROGRAMS and ORACLE_SEED choose others than the usual.
#include "base/hash.h"
#include "check/checker.h"
#include "check/global/oracle.h"
#include "support/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEATS = 16 };

// Passes each event to the checks, and to the oracle too.
typedef struct Tee {
    WgObserver observer;
    WgObserver *checks;
    uint32_t first_block;
} Tee;

static struct {
    _Alignas(256) uint8_t memory[MEMORY_BYTES];
    WgChecker *checker;
    Tee tees[MAX_SEATS];
    size_t tee_count;
    uint64_t footprint; // a hash of the last launch's
    bool is_late;       // the clusters pass for late ones of a large launch, which keep less
} rig;

static void tee_start(WgObserver *self, const WgClusterStart *start) {
    Tee *tee = (Tee *)self;
    tee->first_block = start->blocks[0].x;
    WgClusterStart told = *start;
    told.index += rig.is_late ? 1 << 20 : 0;
    tee->checks->start(tee->checks, &told);
}

static void tee_access(WgObserver *self, const WgAccess *access) {
    Tee *tee = (Tee *)self;
    oracle_access(tee->first_block, access);
    tee->checks->access(tee->checks, access);
}

static void tee_loads(WgObserver *self, const WgLoadGroup *group) {
    Tee *tee = (Tee *)self;
    WgAccess room;
    for (uint32_t i = 0; i < group->count; i++)
        oracle_access(tee->first_block, wg_grouped_load(group, i, &room));
    tee->checks->loads(tee->checks, group);
}

static void tee_landed(WgObserver *self) {
    ((Tee *)self)->checks->landed(((Tee *)self)->checks);
}

static void tee_sync(WgObserver *self, const WgSync *sync) {
    Tee *tee = (Tee *)self;
    oracle_sync(tee->first_block, sync);
    tee->checks->sync(tee->checks, sync);
}

static void tee_finish(WgObserver *self) {
    ((Tee *)self)->checks->finish(((Tee *)self)->checks);
}

static void tee_fault(WgObserver *self, const WgFault *fault) {
    (void)self;
    fail_msg("a fault at line %u", fault->instruction->ptx_line);
}

static void tee_stall(WgObserver *self, const WgStall *stall) {
    (void)self, (void)stall;
    fail_msg("a deadlock");
}

static WgObserver *open_checks(void *context) {
    (void)context;
    return wg_checker_open_observer(rig.checker);
}

static WgObserver *open_tee(void *context) {
    assert_true(rig.tee_count < MAX_SEATS);
    Tee *tee = &rig.tees[rig.tee_count++];
    *tee = (Tee){.observer = {.hears = WG_HEAR_SHARED | WG_HEAR_GLOBAL,
                              .start = tee_start,
                              .access = tee_access,
                              .loads = tee_loads,
                              .landed = tee_landed,
                              .sync = tee_sync,
                              .fault = tee_fault,
                              .stall = tee_stall,
                              .finish = tee_finish},
                 .checks = open_checks(context)};
    return &tee->observer;
}

static bool find_region(void *context, uint64_t address, WgRegion *region) {
    (void)context, (void)address;
    *region = (WgRegion){.start = (uintptr_t)rig.memory, .size = MEMORY_BYTES, .bytes = rig.memory};
    return true;
}

// The order of the uses does not matter.
static uint64_t hash_footprint(const WgLaunchFootprint *footprint) {
    assert_true(footprint->is_complete);
    uint64_t sum = 0;
    for (const WgGlobalUse *use = footprint->uses.items;
         use && use < footprint->uses.items + footprint->uses.count; use++)
        sum += wg_hash_bytes(use->kind, use->bytes.items, use->bytes.count * sizeof *use->bytes.items);
    return sum;
}

// With one worker the oracle listens too.
static void find_races(const Program *program, unsigned fast_paths, unsigned workers, Verdicts *found) {
    WgError error;
    WgModule *module = wg_module_parse(
        &(WgPtxSource){.name = "test.ptx", .text = program->ptx.items, .size = program->ptx.count}, 1,
        &error);
    if (!module)
        fail_msg("%s\n%s", program->ptx.items, error.message);
    const WgFunction *kernel = wg_module_function(module, "k");
    const WgHost host = {.find_region = find_region};
    WgArena arena = {0};
    WgPlacement placement;
    assert_true(wg_place_shared(module, kernel, 90, &arena, &placement, &error));
    uint8_t *start = memset(rig.memory, 0, FIRST_FLAG + 4 * FLAGS);
    memset(rig.memory + FAR_DATA, 0, MEMORY_BYTES - FAR_DATA);
    WgLaunch launch = {
        .program = wg_program_decode(module, kernel, &placement, &host, fast_paths, &error),
        .grid = {program->blocks, 1, 1},
        .block = {program->threads, 1, 1},
        .cluster = program->cluster ? (WgDim3){program->cluster, 1, 1} : (WgDim3){0},
        .parameters = &start,
        .multiprocessors = 4,
        .cooperative = program->waits,
        .threads = workers,
        .open_observer = workers == 1 ? open_tee : open_checks,
    };
    if (!launch.program)
        fail_msg("%s", error.message);
    rig.tee_count = 0;
    rig.checker =
        wg_checker_create(&(WgCheckedKernel){.module = module,
                                             .function = kernel,
                                             .placement = &placement,
                                             .arch = wg_arch_for_sm(90),
                                             .disabled_checks = ~(1u << WG_FINDING_RACE | WG_GLOBAL_CHECKS),
                                             .fast_paths = fast_paths});
    wg_checker_begin(rig.checker, &launch, 4, false);
    WgLaunchResult result;
    assert_true(wg_launch(&launch, &result, &error));
    rig.footprint = hash_footprint(wg_checker_end(rig.checker, false));
    WgRecord record = {0};
    assert_true(wg_checker_gather(rig.checker, &record, &error));
    memset(found, 0, sizeof *found);
    for (size_t i = 0; i < record.findings.count; i++) {
        const WgFinding *finding = record.findings.items[i];
        if (finding->space == WG_IN_GLOBAL)
            add_verdict(found, finding->locations[0].place.line, finding->locations[1].place.line,
                        finding->severity == WG_SEVERITY_ERROR ? ERROR : WARNING);
    }
    wg_record_free(&record);
    wg_checker_free(rig.checker);
    wg_program_free(launch.program);
    wg_arena_free(&arena);
    wg_module_free(module);
}

typedef struct Totals {
    uint64_t compared, clean, errors, warnings, graver;
} Totals;

// In a large launch, where a store's values have since been replaced, the check cannot know that they were
// the same as another's.
static void compare(uint64_t seed, const Program *program, const Verdicts *expected, const Verdicts *found,
                    Totals *totals) {
    uint64_t before = totals->errors + totals->warnings;
    size_t lines = 1;
    for (const char *at = program->ptx.items; (at = strchr(at, '\n')); at++)
        lines++;
    assert_true(lines < MAX_LINES);
    for (size_t a = 0; a < lines; a++)
        for (size_t b = a; b < lines; b++) {
            Verdict want = expected->pairs[a][b], got = found->pairs[a][b];
            totals->errors += want == ERROR;
            totals->warnings += want == WARNING;
            totals->graver += want == WARNING && got == ERROR;
            if (want == got || (rig.is_late && want == WARNING && got == ERROR))
                continue;
            fputs(program->ptx.items, stderr);
            fail_msg("seed %" PRIu64
                     ", %u blocks of %u in clusters of %u: lines %zu and %zu should be %d, and are %d",
                     seed, program->blocks, program->threads, program->cluster, a, b, want, got);
        }
    totals->compared++;
    totals->clean += totals->errors + totals->warnings == before;
}

static uint64_t setting(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void judge_program(uint64_t seed, Totals *totals) {
    static Verdicts expected, found;
    Totals unused = {0};
    Program program = generate_program(seed);
    memset(&expected, 0, sizeof expected);
    oracle_start(&program);
    rig.is_late = seed % 3 == 0;
    find_races(&program, seed % 4 ? WG_FAST_ALL : 0, 1, &found);
    bool is_judged = oracle_judge(&expected);
    if (is_judged)
        compare(seed, &program, &expected, &found, totals);
    if (is_judged && !program.observes && seed % 8 == 1) {
        uint64_t footprint = rig.footprint;
        find_races(&program, seed % 16 == 1 ? WG_FAST_ALL : 0, 2, &found);
        compare(seed, &program, &expected, &found, &unused);
        assert_int_equal(rig.footprint, footprint);
    }
    wg_text_free(&program.ptx);
}

// An atomic that a store has replaced; a plain read after an observing one, in a large launch; a volatile
// store that races with atomics both inside and outside their scope.
static void finds_the_pairs_of_rare_programs(void **state) {
    (void)state;
    Totals totals = {0};
    judge_program(66483, &totals);
    judge_program(83223, &totals);
    judge_program(104989, &totals);
    assert_int_equal(totals.compared, 3);
}

static void finds_the_oracles_pairs(void **state) {
    (void)state;
    Totals totals = {0};
    uint64_t first = setting("ORACLE_SEED", 1), count = setting("ORACLE_PROGRAMS", 2000);
    for (uint64_t seed = first; seed < first + count; seed++)
        judge_program(seed, &totals);
    printf("%" PRIu64 " programs (%" PRIu64 " clean), %" PRIu64 " pairs with an error, %" PRIu64
           " with a warning, of which %" PRIu64 " were called errors in large launches\n",
           totals.compared, totals.clean, totals.errors, totals.warnings, totals.graver);
    assert_true(count < 1000 || (totals.compared > count * 9 / 10 && totals.clean > count / 10 &&
                                 totals.errors > count / 2 && totals.warnings > count / 20));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_the_oracles_pairs),
                                       cmocka_unit_test(finds_the_pairs_of_rare_programs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
