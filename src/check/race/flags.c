#include "check/race/flags.h"

#include "sim/mask.h"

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
        wg_arena_alloc(&ordering->flag_arena, 1, sizeof *flag + ordering->block_count * sizeof *flag->blocks);
    if (flag) {
        *flag = (WgFlag){.released = ordering->clocks.zero, .agent = agent};
        for (uint32_t block = 0; block < ordering->block_count; block++)
            flag->blocks[block].released = ordering->clocks.zero;
    }
    if (flag && WG_PUSH(&ordering->flag_list, flag) &&
        wg_map_put(&ordering->flags, &address, sizeof address, flag))
        return flag;
    ordering->failed = true;
    return NULL;
}

static bool reaches_other_blocks(const WgOrdering *ordering, WgFlagAccess access) {
    return ordering->levels[WG_SCOPE_CLUSTER] && access.levels > ordering->levels[WG_SCOPE_CLUSTER];
}

void wg_flag_read(WgOrdering *ordering, WgFlagAccess read) {
    WgFlag *flag = wg_flag_find(ordering, read.address);
    if (!flag)
        return;
    WgClock *zero = ordering->clocks.zero;
    WgFlagInBlock *own = &flag->blocks[read.thread / ordering->stride];
    WgClock *from_others = reaches_other_blocks(ordering, read) ? flag->released : zero;
    wg_ordering_observe(ordering, own->released, read.thread, read.order, 0);
    wg_ordering_observe(ordering, from_others, read.thread, read.order, ordering->levels[WG_SCOPE_CLUSTER]);
    if (flag->writer == read.thread || (own->released == zero && from_others == zero))
        return;
    if (wg_acquires(read.order))
        flag->handed_off = true;
    else
        wg_mask_add(&own->readers, read.thread % ordering->stride);
}

static void drop_releases(WgOrdering *ordering, WgFlag *flag) {
    if (is_overflow(ordering, flag))
        return;
    wg_clock_assign(&ordering->clocks, &flag->released, ordering->clocks.zero);
    for (uint32_t block = 0; block < ordering->block_count; block++)
        wg_clock_assign(&ordering->clocks, &flag->blocks[block].released, ordering->clocks.zero);
}

static void count_write(WgOrdering *ordering, const WgFlag *flag, WgClock **released) {
    if (*released != ordering->clocks.zero)
        wg_clock_edit(&ordering->clocks, released)[flag->agent] = ordering->now;
}

void wg_flag_write(WgOrdering *ordering, WgFlagAccess write, bool atomic) {
    WgFlag *flag = wg_flag_find(ordering, write.address);
    if (!flag && (wg_releases(write.order) || wg_has_fenced(ordering, write.thread, 0)))
        flag = add_flag(ordering, write.address);
    if (!flag)
        return;
    // A store ends what others released, but carries on what this thread's own last write did.
    if (!atomic && flag->writer != write.thread)
        drop_releases(ordering, flag);
    flag->writer = write.thread;
    if (write.levels)
        wg_ordering_release(ordering, &flag->blocks[write.thread / ordering->stride].released, write.thread,
                            write.order, 0);
    if (reaches_other_blocks(ordering, write))
        wg_ordering_release(ordering, &flag->released, write.thread, write.order,
                            ordering->levels[WG_SCOPE_CLUSTER]);
    count_write(ordering, flag, &flag->released);
    for (uint32_t block = 0; block < ordering->block_count; block++)
        count_write(ordering, flag, &flag->blocks[block].released);
    ordering->now++;
}

void wg_flag_overwrite(WgOrdering *ordering, uint64_t address) {
    WgFlag *flag = wg_flag_find(ordering, address);
    if (flag)
        drop_releases(ordering, flag);
}
