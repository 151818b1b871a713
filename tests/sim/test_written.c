// The record of written bytes, against an array with a flag for each.
#include "sim/written.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
    WgWritten *written;
    uint8_t *flags;
} Allocation;

static uint64_t below(uint64_t limit, unsigned *seed) {
    return (uint64_t)rand_r(seed) % limit;
}

static void expect_same(Allocation allocation, uint64_t at, uint64_t bytes) {
    const uint8_t *gap = memchr(allocation.flags + at, 0, bytes);
    assert_int_equal(wg_written_length(allocation.written, at, bytes),
                     gap ? (uint64_t)(gap - allocation.flags) - at : bytes);
}

static void change(Allocation to, Allocation from, uint64_t size, unsigned *seed) {
    uint64_t longest = below(3, seed) ? 200 : size;
    uint64_t bytes = below(50, seed) ? below((longest < size ? longest : size) + 1, seed) : size;
    uint64_t at = below(size - bytes + 1, seed), source = below(size - bytes + 1, seed);
    uint64_t kind = below(5, seed);
    if (kind == 0) {
        wg_copy_written(to.written, at, from.written, source, bytes);
        memmove(to.flags + at, from.flags + source, bytes);
    } else {
        (kind == 1 ? wg_mark_unwritten : wg_mark_written)(to.written, at, bytes);
        memset(to.flags + at, kind != 1, bytes);
    }
    expect_same(to, at, bytes);
    expect_same(to, source, size - source);
    assert_int_equal(wg_is_wholly_written(to.written), !memchr(to.flags, 0, size));
}

static void marks_and_copies_agree_with_flags(void **state) {
    (void)state;
    static const uint64_t sizes[] = {1, 63, 64, 100, 4096, 4097, 20000, (1 << 20) + 5};
    unsigned seed = 1;
    for (const uint64_t *size = sizes; size < sizes + sizeof sizes / sizeof *sizes; size++) {
        Allocation both[] = {{wg_written_open(*size), calloc(*size, 1)},
                             {wg_written_open(*size), calloc(*size, 1)}};
        for (int step = 0; step < 2000; step++)
            change(both[below(2, &seed)], both[below(2, &seed)], *size, &seed);
        for (int i = 0; i < 2; i++) {
            wg_written_close(both[i].written);
            free(both[i].flags);
        }
    }
}

enum { SHARED_SIZE = 1 << 20 };

typedef struct Writer {
    WgWritten *written;
    uint64_t first, misses;
} Writer;

static void *write_every_other_word(void *argument) {
    Writer *writer = argument;
    for (uint64_t at = writer->first; at < SHARED_SIZE; at += 8) {
        wg_mark_written(writer->written, at, 4);
        writer->misses += wg_written_length(writer->written, at, 4) != 4;
    }
    return NULL;
}

static void two_threads_lose_no_mark(void **state) {
    (void)state;
    WgWritten *written = wg_written_open(SHARED_SIZE);
    Writer even = {written, 0, 0}, odd = {written, 4, 0};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_every_other_word, &odd), 0);
    write_every_other_word(&even);
    pthread_join(thread, NULL);
    assert_int_equal(even.misses + odd.misses, 0);
    assert_true(wg_is_wholly_written(written));
    wg_written_close(written);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(marks_and_copies_agree_with_flags),
                                       cmocka_unit_test(two_threads_lose_no_mark)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
