// Order through memory: a release reaches whoever reads the store that carried it, or an atomic after it.
#include "check/race/order.h"

#include "sim/mask.h"

#include <string.h>

// Locations past this many share one flag, which only gathers releases. That can only hide a race.
enum { MAX_FLAGS = 2048 };

static bool is_overflow(const WgOrdering *ordering, const WgFlag *flag) {
    return ordering->flag_list.count > MAX_FLAGS && flag == ordering->flag_list.items[MAX_FLAGS];
}

WgFlag *wg_flag_find(const WgOrdering *ordering, uint64_t address) {
    WgFlag *flag = wg_map_get(&ordering->flags, &address, sizeof address);
    return flag || ordering->flag_list.count <= MAX_FLAGS ? flag : ordering->flag_list.items[MAX_FLAGS];
}

static WgFlag *add_flag(WgOrdering *ordering, uint64_t address) {
    uint32_t agent = ordering->first_flag + ordering->flag_list.count % WG_FLAG_AGENTS;
    WgFlag *flag =
        wg_arena_alloc(&ordering->flag_arena, 1, sizeof *flag + ordering->block_count * sizeof(WgMask));
    if (flag)
        *flag = (WgFlag){.released = ordering->clocks.zero, .agent = agent};
    if (flag && WG_PUSH(&ordering->flag_list, flag) &&
        wg_map_put(&ordering->flags, &address, sizeof address, flag))
        return flag;
    ordering->failed = true;
    return NULL;
}

// Lanes that poll together know the same, before and after.
static void join_like_neighbour(WgOrdering *ordering, WgClock **holder, WgClock *released) {
    WgClocks *clocks = &ordering->clocks;
    WgJoin *last = &ordering->last_join;
    if (*holder != last->before || released != last->with) {
        wg_clock_assign(clocks, &last->before, *holder);
        wg_clock_assign(clocks, &last->with, released);
        wg_clock_assign(clocks, &last->after, *holder);
        wg_clock_join(clocks, &last->after, released);
    }
    wg_clock_assign(clocks, holder, last->after);
}

void wg_flag_read(WgOrdering *ordering, uint64_t address, uint32_t thread, WgMemoryOrder order) {
    WgFlag *flag = wg_flag_find(ordering, address);
    if (!flag || flag->released == ordering->clocks.zero)
        return;
    WgThreadOrder *state = &ordering->threads.items[thread];
    join_like_neighbour(ordering, wg_acquires(order) ? &state->known.clock : &state->observed,
                        flag->released);
    if (flag->writer == thread)
        return;
    if (wg_acquires(order))
        flag->handed_off = true;
    else
        wg_mask_add(&flag->readers[thread / ordering->stride], thread % ordering->stride);
}

void wg_flag_write(WgOrdering *ordering, uint64_t address, uint32_t thread, WgMemoryOrder order,
                   bool atomic) {
    WgClocks *clocks = &ordering->clocks;
    WgFlag *flag = wg_flag_find(ordering, address);
    if (!flag && (wg_releases(order) || wg_has_fenced(ordering, thread)))
        flag = add_flag(ordering, address);
    if (!flag)
        return;
    // A store ends what others released, but carries on what this thread's own last write did.
    if (!atomic && flag->writer != thread && !is_overflow(ordering, flag))
        wg_clock_assign(clocks, &flag->released, clocks->zero);
    flag->writer = thread;
    wg_ordering_release(ordering, &flag->released, thread, order);
    if (flag->released != clocks->zero)
        wg_clock_edit(clocks, &flag->released)[flag->agent] = ordering->now;
    ordering->now++;
}

void wg_flag_overwrite(WgOrdering *ordering, uint64_t address) {
    WgFlag *flag = wg_flag_find(ordering, address);
    if (flag && !is_overflow(ordering, flag))
        wg_clock_assign(&ordering->clocks, &flag->released, ordering->clocks.zero);
}

void wg_flags_fence(WgOrdering *ordering, uint32_t block, const WgMask *mask) {
    for (size_t i = 0; i < ordering->flag_list.count; i++) {
        WgFlag *flag = ordering->flag_list.items[i];
        WG_EACH_BIT (warp, flag->readers[block].warps & mask->warps)
            flag->handed_off |= (flag->readers[block].lanes[warp] & mask->lanes[warp]) != 0;
    }
}

void wg_flags_forget(WgOrdering *ordering) {
    WgClocks *clocks = &ordering->clocks;
    if (!ordering->traits.flags)
        return;
    for (size_t i = 0; i < ordering->flag_list.count; i++)
        wg_clock_assign(clocks, &ordering->flag_list.items[i]->released, clocks->zero);
    for (size_t i = 0; i < ordering->threads.count; i++) {
        WgKnowledge *fenced = &ordering->threads.items[i].fenced;
        wg_clock_assign(clocks, &fenced->clock, clocks->zero);
        memset(fenced->own, 0, sizeof fenced->own);
    }
    ordering->flag_list.count = 0;
    wg_map_free(&ordering->flags);
    wg_arena_free(&ordering->flag_arena);
}
