// Seeded programs of many like blocks give the same memory, record and footprint from tapes as from the
// interpreter, with every check on. WARPGRIND_SEEDS sets how many there are, and WARPGRIND_FIRST_SEED where
// they start.
#include "base/hash.h"
#include "base/simd.h"
#include "check/checker.h"
#include "results/record/json_write.h"
#include "sim/jit/jit.h"
#include "sim/written.h"
#include "support/unit.h"
#include "writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 3, OUTPUT = 1, BLOCKS_A_ROW = 8, ROWS = 5 };

static struct {
    _Alignas(256) uint8_t arrays[ARRAYS][REGULAR_ARRAY_BYTES];
    uint8_t noise[REGULAR_ARRAY_BYTES];
    WgWritten *written; // of the output
    WgChecker *checker;
    void (*start)(WgObserver *self, const WgClusterStart *start);
    void (*access)(WgObserver *self, const WgAccess *access);
    uint64_t first_index;
    bool has_scattered;
} rig;

// The arrays lie apart, so that no overrun of one reaches the next.
static uint64_t start_of(uint64_t array) {
    return (array + 1) << 32;
}

static bool find_region(void *context, uint64_t address, WgRegion *region) {
    (void)context;
    uint64_t array = WG_MIN((address >> 32) - 1, ARRAYS - 1);
    *region = (WgRegion){start_of(array), REGULAR_ARRAY_BYTES, rig.arrays[array],
                         .written = array == OUTPUT ? rig.written : NULL};
    return true;
}

// The blocks may pass for later ones of a larger launch, of which the check of global memory keeps less.
static void start_later(WgObserver *self, const WgClusterStart *start) {
    WgClusterStart told = *start;
    told.index += rig.first_index;
    rig.start(self, &told);
}

static void note_access(WgObserver *self, const WgAccess *access) {
    rig.has_scattered |= access->space == WG_GLOBAL && !access->pattern;
    rig.access(self, access);
}

static WgObserver *open_observer(void *context) {
    (void)context;
    WgObserver *observer = wg_checker_open_observer(rig.checker);
    rig.start = observer->start;
    rig.access = observer->access;
    observer->start = start_later;
    observer->access = note_access;
    return observer;
}

static WgModule *parse(const char *body) {
    WgText text = {0};
    wg_text_printf(
        &text,
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".visible .entry k(.param .u64 in, .param .u64 out, .param .u64 both) {\n"
        ".reg .b32 %%r<64>; .reg .b64 %%d<16>; .reg .pred %%p<16>;\n"
        "mov.u32 %%r0, %%tid.x; mov.u32 %%r2, %%tid.y; mov.u32 %%r3, %%ntid.x; mov.u32 %%r4, %%ntid.y;\n"
        "mad.lo.u32 %%r0, %%r2, %%r3, %%r0; mul.lo.u32 %%r23, %%r3, %%r4; mov.u32 %%r1, %%ctaid.x; mov.u32 "
        "%%r20, %%ctaid.y;\n"
        "ld.param.u64 %%d0, [in]; ld.param.u64 %%d1, [out]; ld.param.u64 %%d3, [both];\n%s\nret;\n}\n",
        body);
    WgError error;
    WgModule *module = wg_module_parse(
        &(WgPtxSource){.name = "test.ptx", .text = text.items, .size = text.count}, 1, &error);
    if (!module)
        fail_msg("%s\n%s", body, error.message);
    wg_text_free(&text);
    return module;
}

typedef struct Outcome {
    uint64_t memory, footprint; // hashes; the former of which bytes are written too
    uint64_t lines;             // a hash of those of each finding
    json_t *record;
} Outcome;

static uint64_t hash_memory(void) {
    uint64_t hash = wg_hash_bytes(0, rig.arrays[OUTPUT], (ARRAYS - OUTPUT) * sizeof *rig.arrays);
    for (uint64_t at = 0; at < REGULAR_ARRAY_BYTES; at += 61)
        hash = wg_hash_mix(hash, wg_written_length(rig.written, at, 1));
    return hash;
}

static uint64_t hash_footprint(const WgLaunchFootprint *footprint) {
    uint64_t sum = footprint->is_complete;
    for (size_t i = 0; i < footprint->uses.count; i++) {
        const WgGlobalUse *use = &footprint->uses.items[i];
        sum += wg_hash_bytes(use->call_site.instruction->id, use->bytes.items,
                             use->bytes.count * sizeof *use->bytes.items);
    }
    return sum;
}

static uint64_t hash_lines(const WgRecord *record) {
    uint64_t sum = 0;
    for (size_t i = 0; i < record->findings.count; i++) {
        const WgFinding *finding = record->findings.items[i];
        uint64_t lines = 0;
        for (size_t j = 0; j < finding->location_count; j++)
            lines += wg_hash_mix(finding->kind, finding->locations[j].place.line);
        sum += wg_hash_mix(0, lines);
    }
    return sum;
}

// A tape may know the pattern of an access that the interpreter takes as scattered. The trace of a block then
// has another size, and so a race in global memory may have another example.
static bool have_same_record(Outcome a, Outcome b) {
    if (rig.has_scattered)
        json_object_set(a.record, "findings", json_object_get(b.record, "findings"));
    return a.lines == b.lines && json_equal(a.record, b.record);
}

static Outcome run(const WgModule *module, unsigned seed, unsigned fast_paths) {
    static const WgDim3 blocks[] = {{256, 1, 1}, {16, 16, 1}, {64, 1, 1}, {33, 3, 1}, {32, 1, 1}};
    static const uint64_t first_indices[] = {0, 100, 1 << 20};
    static const uint32_t disabled_checks[] = {
        0, 0, 0, 0, 0, WG_GLOBAL_CHECKS, 1 << WG_FINDING_UNINITIALIZED};
    const WgFunction *kernel = wg_module_function(module, "k");
    const WgHost host = {.find_region = find_region};
    WgArena arena = {0};
    WgPlacement placement;
    WgError error;
    uint64_t middles[ARRAYS];
    assert_true(wg_place_shared(module, kernel, 90, &arena, &placement, &error));
    for (size_t i = 0; i < ARRAYS; i++) {
        memcpy(rig.arrays[i], rig.noise, sizeof rig.noise);
        middles[i] = start_of(i) + REGULAR_ARRAY_BYTES / 2;
    }
    WgLaunch launch = {.program = wg_program_decode(module, kernel, &placement, &host, fast_paths, &error),
                       .grid = {BLOCKS_A_ROW, ROWS, 1},
                       .block = blocks[seed % WG_COUNT(blocks)],
                       .parameters = middles,
                       .threads = 1,
                       .open_observer = open_observer};
    if (!launch.program)
        fail_msg("%s", error.message);
    rig.first_index = first_indices[seed % WG_COUNT(first_indices)];
    rig.written = wg_written_open(REGULAR_ARRAY_BYTES);
    rig.checker = wg_checker_create(
        &(WgCheckedKernel){.module = module,
                           .function = kernel,
                           .placement = &placement,
                           .arch = wg_arch_for_sm(90),
                           .disabled_checks = disabled_checks[seed % WG_COUNT(disabled_checks)],
                           .fast_paths = fast_paths});
    wg_checker_begin(rig.checker, &launch, 4, false);
    WgLaunchResult result;
    assert_true(wg_launch(&launch, &result, &error));
    Outcome outcome = {hash_memory() + result.outcome, hash_footprint(wg_checker_end(rig.checker, false)), 0,
                       NULL};
    WgRecord record = {0};
    assert_true(wg_checker_gather(rig.checker, &record, &error));
    outcome.lines = hash_lines(&record);
    outcome.record = wg_record_json(&record, true);
    wg_record_free(&record);
    wg_checker_free(rig.checker);
    wg_written_close(rig.written);
    wg_program_free(launch.program);
    wg_arena_free(&arena);
    return outcome;
}

static void tapes_change_nothing(void **state) {
    (void)state;
    WgSimdLevel best_level = wg_simd_level();
    if (best_level == WG_SIMD_PORTABLE)
        skip();
    const char *asked = getenv("WARPGRIND_FIRST_SEED");
    unsigned seeds = seed_count(200), first = asked ? (unsigned)strtoul(asked, NULL, 10) : 0, runs = 0;
    for (unsigned seed = first; seed < first + seeds; seed++) {
        WgText body = write_regular_program(seed);
        WgModule *module = parse(body.items);
        unsigned others = WG_FAST_ALL & ~(seed % 11 ? 0 : seed % 2 ? WG_FAST_HOIST : WG_FAST_GROUPS);
        rig.has_scattered = false;
        Outcome without = run(module, seed, others & ~WG_FAST_JIT);
        for (WgSimdLevel level = WG_SIMD_AVX2; level <= best_level; level++, runs++) {
            setenv("WARPGRIND_SIMD", wg_simd_name(level), 1);
            Outcome with = run(module, seed, others);
            bool same_record = have_same_record(with, without);
            if (with.memory != without.memory || with.footprint != without.footprint || !same_record) {
                printf("%s\n%s\n%s\n", body.items, json_dumps(without.record, JSON_INDENT(1)),
                       json_dumps(with.record, JSON_INDENT(1)));
                fail_msg("seed %u on %s: %s differ", seed, wg_simd_name(level),
                         with.memory != without.memory ? "results"
                         : same_record                 ? "footprints"
                                                       : "records");
            }
            json_decref(with.record);
        }
        json_decref(without.record);
        wg_module_free(module);
        wg_text_free(&body);
    }
    const WgJitTotals *totals = wg_jit_totals();
    print_message("%u programs: %lu blocks from %lu tapes\n", seeds, (uint64_t)totals->taped_blocks,
                  (uint64_t)totals->tapes);
    assert_int_equal(totals->failures, 0);
    assert_true(totals->taped_blocks > (uint64_t)runs * BLOCKS_A_ROW * ROWS / 4);
}

// Thread i of each half-warp h writes word 2 * i + h, and after a barrier the next one.
static void stores_that_overlap_keep_their_order(void **state) {
    (void)state;
    enum { SEED_OF_32_THREADS = 4 };
    WgModule *module =
        parse("and.b32 %r2, %r0, 15; shr.u32 %r3, %r0, 4; mad.lo.s32 %r2, %r2, 2, %r3;\n"
              "mad.lo.s32 %r3, %r20, 8, %r1; mad.lo.s32 %r2, %r3, 64, %r2; mad.wide.s32 %d2, %r2, 4, %d1;\n"
              "st.global.u32 [%d2], 1; bar.sync 0; st.global.u32 [%d2+4], 2;");
    json_decref(run(module, SEED_OF_32_THREADS, WG_FAST_ALL).record);
    for (size_t block = 0; block < (size_t)BLOCKS_A_ROW * ROWS; block++) {
        uint32_t words[33];
        memcpy(words, rig.arrays[OUTPUT] + REGULAR_ARRAY_BYTES / 2 + 256 * block, sizeof words);
        for (size_t i = 0; i < WG_COUNT(words); i++)
            assert_int_equal(words[i], i ? 2 : 1);
    }
    wg_module_free(module);
}

int main(void) {
    uint64_t state = 1;
    for (size_t i = 0; i < sizeof rig.noise; i++)
        rig.noise[i] = (uint8_t)wg_random(&state);
    setenv("WARPGRIND_JIT", "eager", 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(tapes_change_nothing),
                                       cmocka_unit_test(stores_that_overlap_keep_their_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
