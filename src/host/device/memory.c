// Each allocation has a span of address space to itself, with a margin on either side:
//
//     | margin | the allocation | margin |
//
// A search tree of the spans finds the allocation for any address in them. Spans are taken from a rising
// cursor, so that a program sees the same addresses in every run and a freed address does not come back. A
// hidden allocation has a second span of the same shape for its bytes, at a fixed distance. The heap's spans
// are never mapped, and their bytes come from malloc.
#include "host/device/memory.h"

#include "base/hash.h"
#include "sim/written.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
// Linux leaves this range empty. Where it cannot be had, mmap picks another.
#define FIRST_ADDRESS (UINT64_C(0x20) << 40)
#define LAST_ADDRESS (UINT64_C(0x38) << 40)
#define FIRST_HEAP_ADDRESS (UINT64_C(0x18) << 40)
#define HIDDEN_DISTANCE (LAST_ADDRESS - FIRST_ADDRESS)
#define HUGE_PAGE (2 * MIB)
#define SMALLEST_MARGIN (MIB / 4)
#define LARGEST_MARGIN GIB
#define HEAP_MARGIN UINT64_C(128) // kernels allocate by the hundred thousand
#define QUARANTINE_BYTES (256 * GIB)

enum { QUARANTINE_COUNT = 4096, KIND_COUNT = WG_MEMORY_HEAP + 1 };

typedef struct Span {
    uint64_t start, size;
    uint8_t *hidden; // where its bytes lie, if not at `start`
    WgAllocation allocation;
    uint64_t hash;     // of its bytes, at the last digest
    struct Span *next; // in the quarantine, or in a list to release
} Span;

struct WgMemory {
    pthread_rwlock_t lock;
    void *spans; // the root for tsearch
    uint64_t capacity, cursor, heap_cursor, serial;
    uint64_t used[KIND_COUNT];
    bool hides, tracks_writes;
    struct {
        Span *oldest, *newest;
        uint64_t count, bytes;
    } quarantine; // freed, and still known
};

// Spans that overlap compare equal.
static int compare_spans(const void *left, const void *right) {
    const Span *a = left, *b = right;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < b->size ? 0 : 1;
}

static Span *find_span(const WgMemory *memory, uint64_t start, uint64_t size) {
    Span **found = (Span **)tfind(&(Span){.start = start, .size = size}, &memory->spans, compare_spans);
    return found ? *found : NULL;
}

static void free_span(void *pointer) {
    Span *span = pointer;
    wg_written_close(span->allocation.region.written);
    if (span->allocation.kind == WG_MEMORY_HEAP) {
        free(span->hidden);
    } else if (span->allocation.kind != WG_MEMORY_REGISTERED) {
        munmap((void *)span->start, span->size);
        if (span->hidden)
            munmap(span->hidden, span->size);
    }
    free(span);
}

static void forget_span(WgMemory *memory, Span *span) {
    tdelete(span, &memory->spans, compare_spans);
    free_span(span);
}

WgMemory *wg_memory_open(uint64_t capacity) {
    WgMemory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return NULL;
    pthread_rwlock_init(&memory->lock, NULL);
    memory->capacity = capacity;
    memory->cursor = FIRST_ADDRESS;
    return memory;
}

void wg_memory_close(WgMemory *memory) {
    if (!memory)
        return;
    tdestroy(memory->spans, free_span);
    pthread_rwlock_destroy(&memory->lock);
    free(memory);
}

void wg_memory_hide(WgMemory *memory) {
    memory->hides = true;
}

// Pages are made when they are first touched. NULL on failure.
static uint8_t *map_at(uint64_t wanted, uint64_t size, int protection, int flags) {
    uint8_t *mapped =
        mmap((void *)wanted, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

// Margins are mapped too, so that neighbouring spans form one mapping: a process may have only 65,530.
static uint8_t *map_span(WgMemory *memory, Span *span, uint64_t size) {
    uint64_t unit = size >= HUGE_PAGE ? HUGE_PAGE : SMALLEST_MARGIN;
    uint64_t body = wg_align_up(size ? size : 1, unit), margin = WG_MIN(body, LARGEST_MARGIN);
    span->size = body + 2 * margin;
    uint64_t wanted = wg_align_up(memory->cursor, unit);
    if (wanted + span->size > LAST_ADDRESS)
        wanted = FIRST_ADDRESS;
    bool hides = memory->hides && !span->allocation.is_host_visible;
    uint8_t *mapped = map_at(wanted, span->size, hides ? PROT_NONE : PROT_READ | PROT_WRITE, 0);
    if (!mapped)
        return NULL;
    if (hides && !(span->hidden = map_at(wanted + HIDDEN_DISTANCE, span->size, PROT_READ | PROT_WRITE, 0))) {
        munmap(mapped, span->size);
        return NULL;
    }
    memory->cursor = wanted + span->size;
    span->start = (uint64_t)mapped;
    madvise(hides ? span->hidden : mapped, span->size, unit == HUGE_PAGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return mapped + margin;
}

// The place within a line of 128 bytes is fixed, so that each run counts the same sectors.
static uint8_t *heap_span(WgMemory *memory, Span *span, uint64_t size) {
    enum { LINE = 128, LEAST_ALIGNMENT = 16 };
    uint64_t asked = WG_MAX(span->allocation.flags, (uint64_t)LEAST_ALIGNMENT);
    uint64_t alignment = WG_MAX(asked, (uint64_t)LINE), offset = asked % LINE;
    span->size = size + 2 * HEAP_MARGIN + alignment + offset;
    if (!(span->hidden = calloc(1, span->size)))
        return NULL;
    if (memory->heap_cursor + span->size + LINE > FIRST_ADDRESS - FIRST_HEAP_ADDRESS)
        memory->heap_cursor = 0;
    span->start = FIRST_HEAP_ADDRESS + memory->heap_cursor + (uint64_t)span->hidden % LINE;
    memory->heap_cursor += wg_align_up(span->size, LINE) + LINE;
    return (uint8_t *)wg_align_up(span->start + HEAP_MARGIN, alignment) + offset;
}

static uint8_t *place_span(WgMemory *memory, Span *span) {
    const WgRegion *region = &span->allocation.region;
    switch (span->allocation.kind) {
    case WG_MEMORY_HEAP: return heap_span(memory, span, region->size);
    case WG_MEMORY_REGISTERED:
        span->start = (uint64_t)region->bytes;
        span->size = region->size;
        return region->bytes;
    case WG_MEMORY_DEVICE:
        if (region->size > memory->capacity - memory->used[WG_MEMORY_DEVICE])
            return NULL;
        return map_span(memory, span, region->size);
    default: return map_span(memory, span, region->size);
    }
}

static void *add_locked(WgMemory *memory, const WgAllocation *allocation) {
    Span *span = calloc(1, sizeof *span);
    if (!span)
        return NULL;
    span->allocation = *allocation;
    span->allocation.is_host_visible |= allocation->kind == WG_MEMORY_MANAGED ||
                                        allocation->kind == WG_MEMORY_PINNED ||
                                        allocation->kind == WG_MEMORY_REGISTERED;
    uint8_t *bytes = place_span(memory, span);
    if (!bytes) {
        free(span);
        return NULL;
    }
    bool is_tracked =
        memory->tracks_writes && (allocation->kind == WG_MEMORY_DEVICE || allocation->kind == WG_MEMORY_HEAP);
    span->allocation.region.written = is_tracked ? wg_written_open(allocation->region.size) : NULL;
    Span **stored = is_tracked && !span->allocation.region.written
                        ? NULL
                        : (Span **)tsearch(span, &memory->spans, compare_spans);
    if (!stored || *stored != span) {
        free_span(span);
        return NULL;
    }
    span->allocation.region.bytes = span->hidden ? span->hidden + ((uint64_t)bytes - span->start) : bytes;
    span->allocation.region.start = (uint64_t)bytes;
    span->allocation.serial = ++memory->serial;
    memory->used[allocation->kind] += allocation->region.size;
    return bytes;
}

static void *add(WgMemory *memory, const WgAllocation *allocation) {
    if (allocation->region.size > LAST_ADDRESS - FIRST_ADDRESS)
        return NULL;
    pthread_rwlock_wrlock(&memory->lock);
    void *bytes = add_locked(memory, allocation);
    pthread_rwlock_unlock(&memory->lock);
    return bytes;
}

void *wg_memory_allocate(WgMemory *memory, WgMemoryKind kind, uint64_t size, unsigned flags) {
    return add(memory, &(WgAllocation){.region.size = size, .kind = kind, .flags = flags});
}

void *wg_memory_allocate_heap(WgMemory *memory, uint64_t size, uint64_t alignment, uint64_t limit) {
    if (!alignment || alignment & (alignment - 1) || alignment > WG_MIN(limit, GIB) || size > limit ||
        wg_memory_used(memory, WG_MEMORY_HEAP) > limit - size)
        return NULL;
    return wg_memory_allocate(memory, WG_MEMORY_HEAP, size, alignment);
}

void *wg_memory_allocate_variable(WgMemory *memory, const char *name, uint64_t size, bool read_only,
                                  bool managed) {
    WgRegion region = {.size = size, .read_only = read_only, .name = name};
    return add(memory,
               &(WgAllocation){.region = region, .kind = WG_MEMORY_VARIABLE, .is_host_visible = managed});
}

bool wg_memory_register(WgMemory *memory, void *bytes, uint64_t size, unsigned flags) {
    WgRegion region = {.size = size, .bytes = bytes};
    return add(memory, &(WgAllocation){.region = region, .kind = WG_MEMORY_REGISTERED, .flags = flags});
}

static void quarantine(WgMemory *memory, Span *span) {
    span->next = NULL;
    *(memory->quarantine.oldest ? &memory->quarantine.newest->next : &memory->quarantine.oldest) = span;
    memory->quarantine.newest = span;
    memory->quarantine.count++;
    memory->quarantine.bytes += span->size;
    while (memory->quarantine.oldest != span &&
           (memory->quarantine.count > QUARANTINE_COUNT || memory->quarantine.bytes > QUARANTINE_BYTES)) {
        Span *oldest = memory->quarantine.oldest;
        memory->quarantine.oldest = oldest->next;
        memory->quarantine.count--;
        memory->quarantine.bytes -= oldest->size;
        forget_span(memory, oldest);
    }
}

static void release_span(WgMemory *memory, Span *span) {
    WgAllocation *allocation = &span->allocation;
    memory->used[allocation->kind] -= allocation->region.size;
    allocation->region.freed = true;
    wg_written_abandon(allocation->region.written);
    if (allocation->kind == WG_MEMORY_REGISTERED) {
        forget_span(memory, span);
        return;
    }
    // A new mapping gives the pages and their page tables back, and keeps the addresses taken.
    if (allocation->kind != WG_MEMORY_HEAP)
        map_at(span->hidden ? (uint64_t)span->hidden : span->start, span->size, PROT_NONE, MAP_FIXED);
    quarantine(memory, span);
}

bool wg_memory_release(WgMemory *memory, WgMemoryKind kind, uint64_t address) {
    pthread_rwlock_wrlock(&memory->lock);
    Span *span = find_span(memory, address, 1);
    bool valid = span && span->allocation.kind == kind && span->allocation.region.start == address &&
                 !span->allocation.region.freed;
    if (valid)
        release_span(memory, span);
    pthread_rwlock_unlock(&memory->lock);
    return valid;
}

// The span at a node that twalk_r visits, once for each live one; otherwise NULL.
static Span *live_span(const void *node, VISIT visit) {
    Span *span = *(Span *const *)node;
    return (visit == postorder || visit == leaf) && !span->allocation.region.freed ? span : NULL;
}

static void list_for_reset(const void *node, VISIT visit, void *context) {
    Span **list = (Span **)context, *span = live_span(node, visit);
    if (span && span->allocation.kind != WG_MEMORY_VARIABLE) {
        span->next = *list;
        *list = span;
    }
}

void wg_memory_reset(WgMemory *memory) {
    pthread_rwlock_wrlock(&memory->lock);
    Span *list = NULL;
    twalk_r(memory->spans, list_for_reset, (void *)&list);
    while (list) {
        Span *span = list;
        list = span->next;
        release_span(memory, span);
    }
    pthread_rwlock_unlock(&memory->lock);
}

bool wg_memory_find(WgMemory *memory, uint64_t address, WgAllocation *allocation) {
    pthread_rwlock_rdlock(&memory->lock);
    const Span *span = find_span(memory, address, 1);
    if (span)
        *allocation = span->allocation;
    pthread_rwlock_unlock(&memory->lock);
    return span;
}

void *wg_memory_bytes(WgMemory *memory, uint64_t address) {
    WgAllocation allocation;
    if (wg_memory_find(memory, address, &allocation))
        address += (uint64_t)allocation.region.bytes - allocation.region.start;
    return (void *)address;
}

uint64_t wg_memory_used(WgMemory *memory, WgMemoryKind kind) {
    pthread_rwlock_rdlock(&memory->lock);
    uint64_t used = memory->used[kind];
    pthread_rwlock_unlock(&memory->lock);
    return used;
}

// ---- Unwritten bytes ----

static void abandon_record(const void *node, VISIT visit, void *context) {
    (void)context;
    const Span *span = live_span(node, visit);
    if (span)
        wg_written_abandon(span->allocation.region.written);
}

void wg_memory_track_writes(WgMemory *memory, bool tracks) {
    pthread_rwlock_wrlock(&memory->lock);
    if (memory->tracks_writes && !tracks)
        twalk_r(memory->spans, abandon_record, NULL);
    memory->tracks_writes = tracks;
    pthread_rwlock_unlock(&memory->lock);
}

// The record of a range, and where the range starts in it.
typedef struct Tracked {
    WgWritten *written;
    uint64_t at;
} Tracked;

static Tracked find_tracked(const WgMemory *memory, uint64_t address, uint64_t bytes) {
    const Span *span = find_span(memory, address, 1);
    if (!span || !wg_region_holds(&span->allocation.region, address, bytes))
        return (Tracked){0};
    return (Tracked){span->allocation.region.written, address - span->allocation.region.start};
}

void wg_memory_mark(WgMemory *memory, uint64_t address, uint64_t bytes, bool written) {
    pthread_rwlock_rdlock(&memory->lock);
    Tracked range = find_tracked(memory, address, bytes);
    (written ? wg_mark_written : wg_mark_unwritten)(range.written, range.at, bytes);
    pthread_rwlock_unlock(&memory->lock);
}

void wg_memory_copy_marks(WgMemory *memory, uint64_t to, uint64_t from, uint64_t bytes) {
    pthread_rwlock_rdlock(&memory->lock);
    Tracked target = find_tracked(memory, to, bytes), source = find_tracked(memory, from, bytes);
    wg_copy_written(target.written, target.at, source.written, source.at, bytes);
    pthread_rwlock_unlock(&memory->lock);
}

uint64_t wg_memory_written_length(WgMemory *memory, uint64_t address, uint64_t bytes) {
    pthread_rwlock_rdlock(&memory->lock);
    Tracked range = find_tracked(memory, address, bytes);
    uint64_t length = wg_written_length(range.written, range.at, bytes);
    pthread_rwlock_unlock(&memory->lock);
    return length;
}

// ---- Digests ----

static void add_to_digest(const void *node, VISIT visit, void *digest) {
    Span *span = live_span(node, visit);
    if (!span)
        return;
    const WgAllocation *allocation = &span->allocation;
    // The order of a kernel's own allocations depends on timing.
    uint64_t seed = allocation->kind == WG_MEMORY_HEAP ? 0 : allocation->serial;
    uint64_t hash = wg_hash_bytes(seed, allocation->region.bytes, allocation->region.size);
    *(uint64_t *)digest += hash == span->hash ? 0 : hash;
    span->hash = hash;
}

uint64_t wg_memory_digest(WgMemory *memory) {
    uint64_t digest = 0;
    pthread_rwlock_wrlock(&memory->lock);
    twalk_r(memory->spans, add_to_digest, &digest);
    pthread_rwlock_unlock(&memory->lock);
    return digest;
}
