// The search on arrays built by hand, and properties of every layout that it offers for random ones.
#include "advice/layout/describe.h"
#include "base/bits.h"
#include "base/hash.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_USES = 256, PLENTY = 1 << 20 };

typedef struct Case {
    WgArrayUse uses[MAX_USES];
    WgArrayInstance instance;
    WgArray array;
    WgSearchResult result;
} Case;

// A flat array when `rows` is 0.
static Case *new_case(uint32_t element_bytes, uint32_t rows, uint32_t columns, uint32_t room) {
    Case *made = calloc(1, sizeof *made);
    assert_non_null(made);
    made->instance = (WgArrayInstance){.bytes = WG_MAX(rows, 1) * columns * element_bytes,
                                       .element_bytes = element_bytes,
                                       .rank = rows ? 2 : 1,
                                       .dimensions = {rows ? rows : columns, columns},
                                       .room = room,
                                       .block_threads = 32,
                                       .uses = made->uses};
    made->instance.block_bytes = made->instance.bytes;
    made->array = (WgArray){.arch = wg_arch_find("sm_90"), .instances = &made->instance, .instance_count = 1};
    return made;
}

static uint32_t *add_use(Case *array, WgBankOp op, uint32_t bytes) {
    WgArrayUse *use = &array->uses[array->instance.use_count++];
    *use =
        (WgArrayUse){{.op = op, .bytes = bytes, .active = UINT32_MAX}, .written_bytes = bytes, .weight = 1};
    return use->access.address;
}

static void add_stride(Case *array, WgBankOp op, uint32_t bytes, uint32_t first, uint32_t stride) {
    uint32_t *address = add_use(array, op, bytes);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        address[lane] = (first + lane * stride) % array->instance.bytes;
}

static const WgCandidate *search(Case *array) {
    WgError error;
    assert_true(wg_layout_search(&array->array, &array->result, &error));
    return array->result.count ? array->result.candidates : NULL;
}

static void assert_advice(Case *array, const char *expected) {
    const WgCandidate *best = search(array);
    assert_non_null(best);
    WgText text = {0};
    wg_layout_text(&text, &array->array, &array->instance, &best->layout);
    assert_string_equal(wg_text_string(&text), expected);
    assert_true(best->prediction.conflicts == 0);
    wg_text_free(&text);
    free(array);
}

static Case *rows_and_columns(uint32_t rows, uint32_t room) {
    Case *array = new_case(4, rows, 32, room);
    add_stride(array, WG_BANK_STORE, 4, 0, 4);
    add_stride(array, WG_BANK_LOAD, 4, 0, 128);
    return array;
}

static void a_pad_is_preferred_and_a_swizzle_taken_where_none_fits(void **state) {
    (void)state;
    assert_advice(rows_and_columns(32, 128), "pad each row by one element (+128 bytes)");
    assert_advice(rows_and_columns(32, 127), "swizzle [row][column] to `[row][column ^ (row & 31)]`, which "
                                             "is CuTe's Swizzle<5,0,5> (no extra bytes)");
}

// With the system's 1 KiB, five blocks of 44.5 KiB fit in 228; with 1,424 bytes more, four.
static void it_says_when_a_pad_costs_a_resident_block(void **state) {
    (void)state;
    assert_advice(rows_and_columns(356, PLENTY),
                  "pad each row by one element (+1,424 bytes, which costs one resident "
                  "block: 4 on a multiprocessor instead of 5)");
}

// The swizzle that CuTe and the tensor maps use for rows of 128 bytes.
static void rows_of_ldmatrix_stay_whole(void **state) {
    (void)state;
    Case *array = new_case(2, 32, 64, 0);
    add_stride(array, WG_BANK_ASYNC_COPY, 16, 0, 16);
    add_stride(array, WG_BANK_MATRIX, 16, 0, 128);
    assert_advice(
        array, "swizzle [row][column] to `[row][column ^ ((row & 7) << 3)]`, which is CuTe's Swizzle<3,3,3> "
               "(no extra bytes)");
}

// By the PTX manual, the 64-byte mode flips bits 4 and 5 of an address by bits 7 and 8.
static void the_hardwares_own_swizzle_is_named(void **state) {
    (void)state;
    Case *narrow = new_case(2, 32, 32, PLENTY), *wide = new_case(2, 32, 128, PLENTY);
    narrow->array.hardware_layout = wide->array.hardware_layout = true;
    add_stride(narrow, WG_BANK_MATRIX, 16, 0, 64);
    assert_advice(narrow,
                  "use the 64-byte swizzle mode (CU_TENSOR_MAP_SWIZZLE_64B in a tensor map, mode 2 in a "
                  "wgmma descriptor), align the tile to 512 bytes, and in the kernel's own accesses "
                  "swizzle [row][column] to `[row][column ^ ((row & 6) << 2)]`, which is CuTe's "
                  "Swizzle<2,3,3> (no extra bytes)");
    add_stride(wide, WG_BANK_MATRIX, 16, 0, 256);
    assert_null(search(wide));
    assert_int_equal(wide->result.obstacle, WG_OBSTACLE_WIDE_ROWS);
    free(wide);
}

static void wmma_is_offered_no_swizzle(void **state) {
    (void)state;
    Case *array = new_case(2, 32, 64, 0);
    add_stride(array, WG_BANK_MATRIX, 16, 0, 128);
    array->uses->is_wmma = true;
    assert_null(search(array));
    assert_int_equal(array->result.obstacle, WG_OBSTACLE_ROOM);
    array->instance.room = PLENTY;
    assert_advice(array, "pad each row by 8 elements, and give wmma a stride of 72 (+512 bytes)");
}

// A column is free of conflicts when a row has an odd number of words.
static void each_instance_can_have_its_own_pad(void **state) {
    (void)state;
    Case *cases[] = {new_case(4, 32, 32, PLENTY), new_case(4, 32, 31, PLENTY)};
    WgArrayInstance instances[2];
    for (uint32_t i = 0; i < 2; i++) {
        add_stride(cases[i], WG_BANK_LOAD, 4, 0, 4 * (32 - i));
        instances[i] = cases[i]->instance;
        instances[i].variant = i;
    }
    cases[0]->array.instances = instances;
    cases[0]->array.instance_count = 2;
    const WgCandidate *best = search(cases[0]);
    assert_true(best && best->layout.kind == WG_LAYOUT_PAD_ROWS && best->prediction.conflicts == 0);
    assert_int_equal(wg_layout_pad(&best->layout, 0), 1);
    assert_int_equal(wg_layout_pad(&best->layout, 1), 0);
    free(cases[0]);
    free(cases[1]);
}

// Lanes skip one of bits 0 to 4 and so reach bit 5, which must therefore change the parity of every such set.
static void butterflies_need_a_swizzle_that_is_in_no_list(void **state) {
    (void)state;
    Case *array = new_case(4, 0, 64, PLENTY);
    for (uint32_t stride = 1; stride <= 32; stride *= 2) {
        uint32_t *address = add_use(array, WG_BANK_LOAD, 4);
        for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
            address[lane] = 4 * (2 * lane - lane % stride);
    }
    assert_advice(array, "swizzle each index to `i ^ (i & 32 ? 31 : 0)` (no extra bytes)");
}

// As in a tree reduction that is a template. No skew suits both: their banks repeat after 32 elements and
// after 16.
static void one_swizzle_serves_floats_and_doubles(void **state) {
    (void)state;
    Case *cases[] = {new_case(4, 0, 1024, PLENTY), new_case(8, 0, 1024, PLENTY)};
    WgArrayInstance instances[2];
    for (size_t i = 0; i < 2; i++) {
        uint32_t bytes = cases[i]->instance.element_bytes;
        for (uint32_t stride = 1; stride <= 32; stride *= 2)
            add_stride(cases[i], WG_BANK_STORE, bytes, 0, stride * bytes);
        instances[i] = cases[i]->instance;
    }
    cases[0]->array.instances = instances;
    cases[0]->array.instance_count = 2;
    assert_non_null(search(cases[0]));
    assert_true(cases[0]->result.candidates->prediction.conflicts == 0);
    free(cases[0]);
    free(cases[1]);
}

static void assert_obstacle(Case *array, WgObstacle expected) {
    assert_null(search(array));
    assert_int_equal(array->result.obstacle, expected);
    free(array);
}

static void it_says_why_no_layout_helps(void **state) {
    (void)state;
    Case *counter = new_case(4, 0, 32, PLENTY), *table = new_case(4, 0, 1024, PLENTY),
         *fields = new_case(16, 0, 32, PLENTY);
    add_stride(counter, WG_BANK_ATOMIC, 4, 0, 0);
    assert_obstacle(counter, WG_OBSTACLE_CONTENTION);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 8; i++) {
        uint32_t *address = add_use(table, WG_BANK_LOAD, 4);
        for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
            address[lane] = wg_random(&seed) % 1024 * 4;
    }
    assert_obstacle(table, WG_OBSTACLE_SCATTERED);
    add_stride(fields, WG_BANK_LOAD, 4, 0, 16);
    assert_obstacle(fields, WG_OBSTACLE_STRUCT);
}

static void assert_one_to_one(const Case *array, const WgCandidate *candidate) {
    WgRemap remap = wg_layout_remap(&candidate->layout, &array->instance);
    uint32_t size = array->instance.bytes + candidate->extra_bytes;
    bool *taken = calloc(size, sizeof *taken);
    assert_in_range(candidate->extra_bytes, 0, array->instance.room);
    for (uint32_t offset = 0; offset < array->instance.bytes; offset++) {
        uint32_t moved = wg_remap(&remap, offset);
        assert_in_range(moved, 0, size - 1);
        assert_false(taken[moved]);
        taken[moved] = true;
    }
    free(taken);
}

static void assert_whole_and_as_predicted(const Case *array, const WgCandidate *candidate) {
    WgRemap remap = wg_layout_remap(&candidate->layout, &array->instance);
    uint32_t wavefronts = 0;
    for (size_t i = 0; i < array->instance.use_count; i++) {
        WgWarpAccess moved = array->uses[i].access;
        for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++) {
            uint32_t old = moved.address[lane];
            moved.address[lane] = wg_remap(&remap, old);
            assert_int_equal(moved.address[lane] % moved.bytes, 0);
            for (uint32_t byte = 0; byte < moved.bytes; byte++)
                assert_int_equal(wg_remap(&remap, old + byte), moved.address[lane] + byte);
        }
        wavefronts += wg_bank_cost(array->array.arch, &moved).wavefronts;
    }
    assert_true(wavefronts == candidate->prediction.wavefronts);
    assert_true(wavefronts < array->result.before.wavefronts);
}

static void every_layout_is_one_to_one_and_keeps_accesses_whole(void **state) {
    (void)state;
    uint64_t seed = 2;
    uint32_t kinds = 0;
    for (uint32_t round = 0; round < 150; round++) {
        uint32_t element_bytes = 1u << wg_random(&seed) % 4, rows = wg_random(&seed) % 5 * 8;
        uint32_t columns = (1 + wg_random(&seed) % 6) * (rows ? 16 : 112);
        Case *array = new_case(element_bytes, rows, columns, round % 3 ? PLENTY : 0);
        for (uint32_t count = 1 + wg_random(&seed) % 3; count; count--) {
            uint32_t wanted = element_bytes << wg_random(&seed) % 3, bytes = WG_MIN(wanted, 16);
            uint32_t stride = wg_random(&seed) % 2 ? columns * element_bytes : bytes << wg_random(&seed) % 6;
            add_stride(array, WG_BANK_STORE, bytes, wg_random(&seed) % 8 * bytes, stride);
        }
        search(array);
        for (size_t i = 0; i < array->result.count; i++) {
            assert_one_to_one(array, &array->result.candidates[i]);
            assert_whole_and_as_predicted(array, &array->result.candidates[i]);
            kinds |= 1u << array->result.candidates[i].layout.kind;
        }
        free(array);
    }
    assert_int_equal(kinds, 1u << WG_LAYOUT_PAD_ROWS | 1u << WG_LAYOUT_SWAP | 1u << WG_LAYOUT_SKEW |
                                1u << WG_LAYOUT_SWIZZLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pad_is_preferred_and_a_swizzle_taken_where_none_fits),
        cmocka_unit_test(it_says_when_a_pad_costs_a_resident_block),
        cmocka_unit_test(rows_of_ldmatrix_stay_whole),
        cmocka_unit_test(the_hardwares_own_swizzle_is_named),
        cmocka_unit_test(wmma_is_offered_no_swizzle),
        cmocka_unit_test(each_instance_can_have_its_own_pad),
        cmocka_unit_test(butterflies_need_a_swizzle_that_is_in_no_list),
        cmocka_unit_test(one_swizzle_serves_floats_and_doubles),
        cmocka_unit_test(it_says_why_no_layout_helps),
        cmocka_unit_test(every_layout_is_one_to_one_and_keeps_accesses_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
