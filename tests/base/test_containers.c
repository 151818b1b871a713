#include "base/bit_set.h"
#include "base/bits.h"
#include "base/map.h"
#include "base/text.h"
#include "support/unit.h"

static void map_finds_every_key_after_growing(void **state) {
    (void)state;
    WgMap map = {0};
    int values[1000];
    for (int key = 0; key < 1000; key++)
        assert_true(wg_map_put(&map, &key, sizeof key, &values[key]));
    for (int key = 0; key < 1000; key++)
        assert_ptr_equal(wg_map_get(&map, &key, sizeof key), &values[key]);
    assert_null(wg_map_get(&map, "absent", 6));
    wg_map_free(&map);
}

static void arena_refuses_a_size_that_overflows(void **state) {
    (void)state;
    WgArena arena = {0};
    assert_null(wg_arena_alloc(&arena, SIZE_MAX / 2, 4));
    assert_int_equal((uintptr_t)wg_arena_alloc(&arena, 32, 4) % 64, 0);
    wg_arena_free(&arena);
}

static void counts_get_thousands_separators(void **state) {
    (void)state;
    WgText text = {0};
    wg_text_count(&text, 1002030);
    assert_string_equal(wg_text_string(&text), "1,002,030");
    wg_text_free(&text);
}

static void filled_pages_share_their_words(void **state) {
    (void)state;
    enum { PAGE = 1 << WG_BIT_PAGE_SHIFT };
    WgBitSet set = {0}, copy = {0};
    wg_bits_add_word(&set, 3 * WG_BIT_PAGE_WORDS, 1);
    for (uint64_t page = 1; page < 20; page += 2)
        wg_bits_fill_page(&set, page);
    wg_bits_add_word(&set, 4 * WG_BIT_PAGE_WORDS, 2);
    wg_bits_unite(&copy, &set);
    for (uint64_t member = 0; member < 21 * PAGE; member += 1 + member % PAGE * 3 % 101)
        assert_int_equal(wg_bits_have(&copy, member), member / PAGE % 2 || member == 4 * PAGE + 1);
    assert_true(wg_bits_have(&copy, 4 * PAGE + 1));
    assert_ptr_equal(wg_bits_page(&set, 1), wg_bits_page(&set, 19));
    wg_bits_free(&set);
    wg_bits_free(&copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_finds_every_key_after_growing),
        cmocka_unit_test(arena_refuses_a_size_that_overflows),
        cmocka_unit_test(filled_pages_share_their_words),
        cmocka_unit_test(counts_get_thousands_separators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
