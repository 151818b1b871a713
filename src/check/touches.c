// For the proof of `fix`: which threads touch each byte of shared memory, and which write it.
//
// Each byte gets the sum of one hash for each such thread of each block. A sum can be moved by a layout after
// the run, and does not depend on order. A thread counts once however often it comes, since an edit changes
// which loads the compiler repeats, joins, or takes from the thread's own store.
#include "base/hash.h"
#include "check/findings.h"

enum { WORD_BYTES = 64, RECENT_ACCESSES = 1024 };

// Of one thread: a bit for each of WORD_BYTES bytes.
typedef struct Seen {
    uint64_t touched, written;
} Seen;

typedef struct Recent {
    uint64_t pattern, cluster;
    uint32_t base, block;
    bool writes;
} Recent;

typedef struct Touches {
    WgCheck check;
    const WgCheckContext *context;
    const WgFindings *findings;
    uint64_t cluster; // counts from 1
    Seen *seen;       // in this cluster: by word of memory, then by thread of the cluster
    size_t seen_count;
    WG_VEC(size_t) used;   // of `seen`
    WG_VEC(uint32_t) sums; // by address
    Recent recent[RECENT_ACCESSES];
} Touches;

static void on_start(WgObserver *self, const WgClusterStart *start) {
    (void)start;
    Touches *touches = (Touches *)self;
    const WgCheckContext *context = touches->context;
    touches->cluster++;
    while (touches->used.count)
        touches->seen[touches->used.items[--touches->used.count]] = (Seen){0};
    size_t words = context->shared_end / WORD_BYTES + 1,
           count = words * context->cluster_blocks * context->thread_count;
    if (count > touches->seen_count) {
        free(touches->seen);
        touches->seen = calloc(count, sizeof(Seen));
        touches->seen_count = touches->seen ? count : 0;
    }
    touches->check.failed |= !touches->seen || !WG_RESERVE(&touches->sums, words * WORD_BYTES);
    while (!touches->check.failed && touches->sums.count < words * WORD_BYTES)
        touches->sums.items[touches->sums.count++] = 0;
}

static void add_bytes(uint32_t *sums, uint64_t bytes, uint32_t hash) {
    for (; bytes; bytes &= bytes - 1)
        sums[__builtin_ctzll(bytes)] += hash;
}

// The bytes lie in one word, being aligned to their count.
static void touch(Touches *touches, const WgAccess *access, uint32_t thread, uint32_t address) {
    const WgCheckContext *context = touches->context;
    size_t word = address / WORD_BYTES,
           index = (word * context->cluster_blocks + access->block) * context->thread_count + thread;
    Seen *seen = &touches->seen[index];
    uint64_t bytes = wg_low_bits(access->bytes) << address % WORD_BYTES;
    Seen fresh = {bytes & ~seen->touched, access->kind == WG_READ ? 0 : bytes & ~seen->written};
    if (!(fresh.touched | fresh.written))
        return;
    if (!seen->touched && !WG_PUSH(&touches->used, index))
        touches->check.failed = true;
    *seen = (Seen){seen->touched | fresh.touched, seen->written | fresh.written};
    uint64_t block = wg_hash_mix(touches->findings->cluster.index, access->block);
    uint64_t hash = wg_hash_mix(wg_hash_mix(block, thread + 1), touches->findings->cluster.index);
    add_bytes(&touches->sums.items[word * WORD_BYTES], fresh.touched, hash);
    add_bytes(&touches->sums.items[word * WORD_BYTES], fresh.written, hash >> 32);
}

static bool is_repeat(Touches *touches, const WgAccess *access) {
    if (!access->pattern || !(touches->context->kernel.fast_paths & WG_FAST_MEMO))
        return false;
    Recent *recent = &touches->recent[wg_hash_mix(access->pattern << 32, access->base) % RECENT_ACCESSES];
    Recent now = {access->pattern, touches->cluster, access->base, access->block, access->kind != WG_READ};
    if (recent->pattern == now.pattern && recent->cluster == now.cluster && recent->base == now.base &&
        recent->block == now.block && recent->writes >= now.writes)
        return true;
    *recent = now;
    return false;
}

// An array that other blocks reach gets no patch.
static void on_access(WgObserver *self, const WgAccess *access) {
    Touches *touches = (Touches *)self;
    if (touches->check.failed || access->target != access->block || is_repeat(touches, access))
        return;
    WG_EACH_THREAD (thread, access->mask) {
        uint32_t address = access->base + access->offsets[thread];
        if (address < touches->context->shared_end)
            touch(touches, access, thread, address);
    }
}

static bool gather(WgCheck *self, WgRecord *record, WgKernelRecord *kernel) {
    Touches *touches = (Touches *)self;
    for (uint32_t i = 0; i < touches->context->kernel.placement->count; i++) {
        WgSharedVariable *variable = wg_variable_entry(touches->context, i, record, kernel);
        if (!variable)
            return false;
        if (variable->offset < touches->sums.count &&
            !wg_record_touches(record, variable, &touches->sums.items[variable->offset],
                               WG_MIN(variable->bytes, touches->sums.count - variable->offset)))
            return false;
    }
    touches->sums.count = 0;
    return true;
}

static void close_check(WgCheck *self) {
    Touches *touches = (Touches *)self;
    free(touches->seen);
    free(touches->used.items);
    free(touches->sums.items);
    free(touches);
}

WgCheck *wg_touches_check_open(const WgCheckContext *context, WgFindings *findings) {
    Touches *touches = calloc(1, sizeof *touches);
    if (!touches)
        return NULL;
    touches->check = (WgCheck){.events = {.start = on_start, .access = on_access},
                               .forbids_tapes = true,
                               .gather = gather,
                               .close = close_check};
    touches->context = context;
    touches->findings = findings;
    return &touches->check;
}
