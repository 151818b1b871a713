#include "sim/written.h"

#include "base/bits.h"

#include <stdlib.h>
#include <sys/mman.h>

// From this size on the tables have a mapping of their own, whose pages cost nothing until they are touched.
enum { LEAST_MAPPED_SIZE = 256 << 10 };

static uint64_t chunk_count(uint64_t size) {
    return (size + WG_WRITTEN_CHUNK - 1) / WG_WRITTEN_CHUNK;
}

static size_t bits_size(uint64_t size) {
    return wg_align_up(size, 64) / 8;
}

static size_t tables_size(uint64_t size) {
    return bits_size(size) + chunk_count(size);
}

WgWritten *wg_written_open(uint64_t size) {
    bool maps = size >= LEAST_MAPPED_SIZE;
    WgWritten *written = calloc(1, sizeof *written + (maps ? 0 : tables_size(size)));
    if (!written)
        return NULL;
    uint8_t *tables = (uint8_t *)(written + 1);
    if (maps) {
        void *mapped = mmap(NULL, tables_size(size), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED) {
            free(written);
            return NULL;
        }
        madvise(mapped, tables_size(size), MADV_NOHUGEPAGE);
        tables = mapped;
    }
    *written = (WgWritten){.size = size,
                           .bits = (atomic_uint_fast64_t *)tables,
                           .full = (atomic_bool *)(tables + bits_size(size)),
                           .open_chunks = chunk_count(size),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    return written;
}

void wg_written_close(WgWritten *written) {
    if (written && written->size >= LEAST_MAPPED_SIZE)
        munmap(written->bits, tables_size(written->size));
    free(written);
}

// It happens only once, which is what lets readers do without the lock.
static void give_back_bits(WgWritten *written) {
    const size_t largest_page = 64 << 10; // the flags that follow must stay
    if (written->size >= LEAST_MAPPED_SIZE && !written->gave_back_bits)
        madvise(written->bits, bits_size(written->size) & -largest_page, MADV_DONTNEED);
    written->gave_back_bits = true;
}

void wg_written_abandon(WgWritten *written) {
    if (!written)
        return;
    pthread_mutex_lock(&written->lock);
    written->abandoned = true;
    atomic_store(&written->open_chunks, 0);
    give_back_bits(written);
    pthread_mutex_unlock(&written->lock);
}

// ---- One chunk ----

// The part of a range that lies in one chunk.
typedef struct Part {
    uint64_t chunk, start, end;
} Part;

static Part part_from(uint64_t start, uint64_t end) {
    uint64_t chunk = start / WG_WRITTEN_CHUNK;
    return (Part){chunk, start, WG_MIN(end, (chunk + 1) * WG_WRITTEN_CHUNK)};
}

static Part whole_chunk(const WgWritten *written, uint64_t chunk) {
    return part_from(chunk * WG_WRITTEN_CHUNK, written->size);
}

static bool is_whole(const WgWritten *written, Part part) {
    return part.start % WG_WRITTEN_CHUNK == 0 && part.end == whole_chunk(written, part.chunk).end;
}

static bool is_full(const WgWritten *written, uint64_t chunk) {
    return atomic_load_explicit(&written->full[chunk], memory_order_acquire);
}

static uint64_t load_word(const WgWritten *written, uint64_t word) {
    return atomic_load_explicit(&written->bits[word], memory_order_acquire);
}

static uint64_t bits_within(uint64_t word, Part part) {
    uint64_t first = word * 64;
    return wg_low_bits((unsigned)(part.end - first)) &
           ~wg_low_bits(part.start > first ? (unsigned)(part.start - first) : 0);
}

// The first byte whose bit has this value, or the part's end.
static uint64_t find_bit(const WgWritten *written, Part part, bool value) {
    for (uint64_t word = part.start / 64; word * 64 < part.end; word++) {
        uint64_t found = (load_word(written, word) ^ (value ? 0 : UINT64_MAX)) & bits_within(word, part);
        if (found)
            return word * 64 + (unsigned)__builtin_ctzll(found);
    }
    return part.end;
}

// Whether that filled some word.
static bool set_bits(WgWritten *written, Part part) {
    bool filled = false;
    for (uint64_t word = part.start / 64; word * 64 < part.end; word++) {
        uint64_t bits = bits_within(word, part);
        if (bits == UINT64_MAX)
            atomic_store_explicit(&written->bits[word], bits, memory_order_release);
        else if (bits & ~load_word(written, word))
            bits |= atomic_fetch_or(&written->bits[word], bits);
        filled |= bits == wg_low_bits((unsigned)WG_MIN(written->size - word * 64, 64));
    }
    return filled;
}

// Memory is mostly written upwards, so the last byte is asked first.
static bool has_all_bits(const WgWritten *written, uint64_t chunk) {
    Part all = whole_chunk(written, chunk);
    return load_word(written, (all.end - 1) / 64) >> (all.end - 1) % 64 & 1 &&
           find_bit(written, all, false) == all.end;
}

static void close_chunk(WgWritten *written, Part part) {
    pthread_mutex_lock(&written->lock);
    if (!written->abandoned && !is_full(written, part.chunk) &&
        (is_whole(written, part) || has_all_bits(written, part.chunk))) {
        atomic_store_explicit(&written->full[part.chunk], true, memory_order_release);
        if (atomic_fetch_sub(&written->open_chunks, 1) == 1)
            give_back_bits(written);
    }
    pthread_mutex_unlock(&written->lock);
}

static void clear_bits(WgWritten *written, Part part) {
    bool was_full = is_full(written, part.chunk);
    if (was_full && !is_whole(written, part))
        set_bits(written, whole_chunk(written, part.chunk));
    for (uint64_t word = part.start / 64; word * 64 < part.end; word++)
        if (load_word(written, word) & bits_within(word, part))
            atomic_fetch_and(&written->bits[word], ~bits_within(word, part));
    if (was_full) {
        atomic_fetch_add(&written->open_chunks, 1);
        atomic_store(&written->full[part.chunk], false);
    }
}

// A clear bit may be one that has just been given back. Then its chunk is full, or the bit has been set
// again.
static uint64_t find_unwritten(const WgWritten *written, Part part) {
    for (unsigned look = 0; look < 2; look++)
        if (is_full(written, part.chunk) || (part.start = find_bit(written, part, false)) == part.end)
            return part.end;
    return part.start;
}

// ---- Ranges ----

void wg_mark_written(WgWritten *written, uint64_t at, uint64_t bytes) {
    for (uint64_t end = at + bytes; at < end && !wg_is_wholly_written(written);) {
        Part part = part_from(at, end);
        if (!is_full(written, part.chunk) &&
            (is_whole(written, part) || (set_bits(written, part) && has_all_bits(written, part.chunk))))
            close_chunk(written, part);
        at = part.end;
    }
}

void wg_mark_unwritten(WgWritten *written, uint64_t at, uint64_t bytes) {
    if (!written)
        return;
    pthread_mutex_lock(&written->lock);
    for (uint64_t end = at + bytes; at < end && !written->abandoned; at = part_from(at, end).end)
        clear_bits(written, part_from(at, end));
    pthread_mutex_unlock(&written->lock);
}

uint64_t wg_written_length(const WgWritten *written, uint64_t at, uint64_t bytes) {
    for (uint64_t next = at, end = at + bytes; next < end && !wg_is_wholly_written(written);) {
        Part part = part_from(next, end);
        next = find_unwritten(written, part);
        if (next < part.end && !wg_is_wholly_written(written))
            return next - at;
    }
    return bytes;
}

static uint64_t unwritten_length(const WgWritten *written, uint64_t at, uint64_t bytes) {
    for (uint64_t next = at, end = at + bytes; next < end;) {
        Part part = part_from(next, end);
        next = is_full(written, part.chunk) ? next : find_bit(written, part, true);
        if (next < part.end)
            return next - at;
    }
    return bytes;
}

static void copy_upwards(WgWritten *to, uint64_t to_at, const WgWritten *from, uint64_t from_at,
                         uint64_t bytes) {
    for (uint64_t done = 0; done < bytes;) {
        uint64_t run = wg_written_length(from, from_at + done, bytes - done);
        wg_mark_written(to, to_at + done, run);
        done += run;
        run = unwritten_length(from, from_at + done, bytes - done);
        if (run)
            wg_mark_unwritten(to, to_at + done, run);
        done += run;
    }
}

void wg_copy_written(WgWritten *to, uint64_t to_at, const WgWritten *from, uint64_t from_at, uint64_t bytes) {
    if (!to)
        return;
    bool overtakes = to == from && to_at > from_at && wg_written_length(from, from_at, bytes) < bytes;
    uint64_t step = overtakes ? to_at - from_at : bytes;
    for (; bytes > step; bytes -= step)
        copy_upwards(to, to_at + bytes - step, from, from_at + bytes - step, step);
    copy_upwards(to, to_at, from, from_at, bytes);
}
