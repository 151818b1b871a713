#include "check/race/views.h"

#include "base/bits.h"
#include "base/hash.h"

#include <string.h>

enum { DIGIT_BITS = 3, FAN_OUT = 1 << DIGIT_BITS };

// The agents from the end of the run before, up to `end`.
typedef struct WgTimeRun {
    uint32_t end;
    WgTime time;
} WgTimeRun;

// Above the last level it is FAN_OUT children; at that level, runs up to the pool's width.
struct WgViews {
    union {
        const WgViews *children[FAN_OUT];
        WgTimeRun first_run;
    };
};

static const WgTimeRun *runs_of(const WgViews *leaf) {
    return (const WgTimeRun *)leaf;
}

static const WgViews *keep(WgViewPool *pool, const void *items, size_t count, size_t item_size) {
    const WgViews *copy = wg_arena_copy(&pool->arena, items, count, item_size);
    pool->failed |= !copy;
    return copy;
}

bool wg_view_pool_init(WgViewPool *pool, uint32_t cluster_count, uint32_t width) {
    memset(pool, 0, sizeof *pool);
    pool->width = width;
    while ((uint64_t)1 << DIGIT_BITS * pool->depth < cluster_count)
        pool->depth++;
    pool->runs = wg_arena_alloc(&pool->arena, width, sizeof *pool->runs);
    return pool->runs;
}

void wg_view_pool_free(WgViewPool *pool) {
    wg_arena_free(&pool->arena);
}

static size_t add_run(WgTimeRun *runs, size_t count, WgTimeRun run) {
    if (count && runs[count - 1].time == run.time)
        count--;
    runs[count] = run;
    return count + 1;
}

const WgViews *wg_view_of_clock(WgViewPool *pool, uint32_t cluster, const WgTime *times) {
    size_t count = 0;
    for (uint32_t agent = 0; agent < pool->width; agent++)
        if (agent + 1 == pool->width || times[agent + 1] != times[agent])
            pool->runs[count++] = (WgTimeRun){agent + 1, times[agent]};
    const WgViews *views = keep(pool, pool->runs, count, sizeof *pool->runs);
    for (uint32_t level = 0; level < pool->depth; level++, cluster >>= DIGIT_BITS) {
        WgViews node = {0};
        node.children[cluster % FAN_OUT] = views;
        views = keep(pool, &node, 1, sizeof node);
    }
    return views;
}

static const WgViews *join_leaves(WgViewPool *pool, const WgViews *a, const WgViews *b) {
    const WgTimeRun *x = runs_of(a), *y = runs_of(b);
    bool a_knows_all = true, b_knows_all = true;
    size_t count = 0;
    for (uint32_t end = 0; end < pool->width; x += x->end == end, y += y->end == end) {
        end = WG_MIN(x->end, y->end);
        a_knows_all &= x->time >= y->time;
        b_knows_all &= y->time >= x->time;
        count = add_run(pool->runs, count, (WgTimeRun){end, WG_MAX(x->time, y->time)});
    }
    return b_knows_all ? b : a_knows_all ? a : keep(pool, pool->runs, count, sizeof *pool->runs);
}

static const WgViews *join(WgViewPool *pool, const WgViews *a, const WgViews *b, uint32_t levels) {
    if (a == b || !a || !b)
        return a ? a : b;
    if (!levels)
        return join_leaves(pool, a, b);
    size_t slot = wg_hash_mix(wg_hash_mix(0, (uintptr_t)a), (uintptr_t)b) % WG_REMEMBERED_JOINS;
    if (pool->joins[slot].a == a && pool->joins[slot].b == b)
        return pool->joins[slot].joined;
    WgViews node;
    for (size_t i = 0; i < FAN_OUT; i++)
        node.children[i] = join(pool, a->children[i], b->children[i], levels - 1);
    const WgViews *joined = !memcmp(node.children, b->children, sizeof node.children) ? b
                            : !memcmp(node.children, a->children, sizeof node.children)
                                ? a
                                : keep(pool, &node, 1, sizeof node);
    pool->joins[slot].a = a;
    pool->joins[slot].b = b;
    return pool->joins[slot].joined = joined;
}

const WgViews *wg_views_join(WgViewPool *pool, const WgViews *a, const WgViews *b) {
    return a == b ? a : join(pool, a, b, pool->depth);
}

uint32_t wg_views_first_unknown(const WgViewPool *pool, const WgViews *views, uint32_t cluster,
                                uint32_t first, uint32_t end, WgTime time) {
    for (uint32_t level = views ? pool->depth : 0; views && level--;)
        views = views->children[cluster >> DIGIT_BITS * level & (FAN_OUT - 1)];
    for (const WgTimeRun *run = runs_of(views); views && first < end; run++) {
        if (run->end > first && run->time < time)
            break;
        first = WG_MAX(first, WG_MIN(run->end, end));
    }
    return first;
}
