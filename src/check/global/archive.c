#include "check/global/archive.h"

#include "check/global/packing.h"

#include <string.h>

void wg_archive_free(WgArchive *archive) {
    free(archive->runs.items);
    free(archive->digests.items);
    free(archive->packed.items);
    wg_arena_free(&archive->arena);
}

// ---- Whole traces ----

// An arena would start each on a cache line of its own. NULL when memory runs out, here and below.
static void *keep_closely(WgArchive *archive, const void *bytes, size_t size) {
    enum { SLAB_BYTES = 1 << 19 };
    size_t room = wg_align_up(size, _Alignof(WgSeries));
    if (room > archive->slab_bytes) {
        size_t slab_bytes = WG_MAX(room, WG_MIN(archive->arena.size, SLAB_BYTES));
        if (!(archive->slab = wg_arena_alloc(&archive->arena, slab_bytes, 1))) {
            archive->slab_bytes = 0;
            return NULL;
        }
        archive->slab_bytes = slab_bytes;
    }
    archive->unfolded_bytes += room;
    archive->slab += room;
    archive->slab_bytes -= room;
    return memcpy(archive->slab - room, bytes, size);
}

static const WgLaneLayout *keep_layout(WgArchive *archive, const WgLaneLayout *layout, bool packs) {
    size_t size = wg_layout_size(layout);
    if (packs && WG_RESERVE(&archive->packed, size / sizeof(uint32_t) + WG_PACKING_WORDS)) {
        WgLaneLayout *packed = (WgLaneLayout *)archive->packed.items;
        size_t packed_size = wg_layout_pack(packed, layout);
        if (packed_size < size)
            return keep_closely(archive, packed, packed_size);
    }
    return keep_closely(archive, layout, size);
}

// Values that differ do not pack well, so a weak store keeps their digest, as a pattern does.
static bool digest_values(const WgKernelSurvey *survey, WgSeries *series) {
    const WgLaneLayout *layout = series->layout;
    const uint32_t *values = wg_layout_values(layout);
    size_t step = layout->value_words, rest = (layout->threads - 1) * step;
    if (!step || series->count > 1 || series->site->takes_turns || survey->frees ||
        !memcmp(values, values + step, rest * sizeof *values))
        return false;
    uint16_t threads[WG_MAX_THREADS];
    uint32_t by_thread[WG_MAX_THREADS] = {0};
    WgMask mask = wg_layout_mask(layout);
    wg_layout_threads(layout, threads);
    for (size_t word = 0; word < step; word++) {
        for (size_t i = 0; i < layout->threads; i++)
            by_thread[threads[i]] = values[i * step + word];
        series->digest =
            survey->loops->digest(series->digest, series->address, &mask, by_thread, layout->bytes);
    }
    return true;
}

static const WgLaneLayout *keep_scattered_layout(WgArchive *archive, const WgKernelSurvey *survey,
                                                 WgSeries *series, bool packs) {
    WgLaneLayout *layout = (WgLaneLayout *)series->layout; // which later series may share
    uint16_t value_words = layout->value_words;
    if (packs && digest_values(survey, series))
        layout->value_words = 0;
    const WgLaneLayout *kept = keep_layout(archive, layout, packs);
    layout->value_words = value_words;
    return kept;
}

static bool start_run(WgArchive *archive, const WgKernelSurvey *survey, WgTrace trace, bool packs) {
    trace.series = keep_closely(archive, trace.series, trace.count * sizeof *trace.series);
    for (size_t i = 0; trace.series && i < trace.count; i++) {
        WgSeries *series = &trace.series[i];
        if (series->is_scattered && !(series->layout = keep_scattered_layout(archive, survey, series, packs)))
            return false;
    }
    return trace.series && WG_PUSH(&archive->runs, (WgTraceRun){trace, 1, NULL, archive->digests.count});
}

// ---- Runs ----

static inline bool differ_only_in_place(const WgSeries *a, const WgSeries *b) {
    return a->site == b->site && a->layout == b->layout && a->stride == b->stride && a->turn == b->turn &&
           a->count == b->count && a->tick == b->tick && a->tick_stride == b->tick_stride &&
           a->mbarrier == b->mbarrier && a->block == b->block && a->mbarrier_block == b->mbarrier_block &&
           a->before_wait == b->before_wait && !a->is_scattered && !b->is_scattered;
}

static bool continues(const WgTraceRun *run, WgTrace trace) {
    if (trace.cluster != run->first.cluster + run->length || trace.count != run->first.count)
        return false;
    for (size_t i = 0; i < trace.count; i++) {
        const WgSeries *first = &run->first.series[i], *series = &trace.series[i];
        if (!differ_only_in_place(first, series) ||
            (run->steps && series->address != first->address + (uint64_t)run->steps[i] * run->length))
            return false;
    }
    return true;
}

static bool extend_run(WgArchive *archive, WgTraceRun *run, WgTrace trace) {
    if (!run->steps) {
        if (!(run->steps = wg_arena_alloc(&archive->arena, trace.count, sizeof *run->steps)))
            return false;
        for (size_t i = 0; i < trace.count; i++)
            run->steps[i] = (int64_t)(trace.series[i].address - run->first.series[i].address);
    }
    if (!WG_RESERVE(&archive->digests, archive->digests.count + trace.count))
        return false;
    for (const WgSeries *series = trace.series; series < trace.series + trace.count; series++)
        if (wg_series_has_digest(series))
            archive->digests.items[archive->digests.count++] = series->digest;
    archive->unfolded_bytes += trace.count * sizeof *trace.series;
    run->length++;
    return true;
}

bool wg_archive_add(WgArchive *archive, const WgKernelSurvey *survey, WgTrace trace, bool packs) {
    WgTraceRun *last = archive->runs.count ? &archive->runs.items[archive->runs.count - 1] : NULL;
    return last && continues(last, trace) ? extend_run(archive, last, trace)
                                          : start_run(archive, survey, trace, packs);
}

bool wg_archive_went_on(const WgArchive *archive) {
    return archive->runs.items[archive->runs.count - 1].length > 1;
}

uint32_t *wg_archive_go_on(WgArchive *archive, uint32_t digest_count) {
    WgTraceRun *run = &archive->runs.items[archive->runs.count - 1];
    if (!WG_RESERVE(&archive->digests, archive->digests.count + digest_count + 1))
        return NULL;
    uint32_t *digests = archive->digests.items + archive->digests.count;
    archive->digests.count += digest_count;
    archive->unfolded_bytes += run->first.count * sizeof *run->first.series;
    run->length++;
    return memset(digests, 0, digest_count * sizeof *digests);
}

static bool unfold_run(WgArchive *archive, const WgTraceRun *run, WgTraces *traces) {
    size_t digest = run->first_digest;
    WgTrace trace = run->first;
    for (size_t length = 1; WG_PUSH(traces, trace); length++) {
        if (length == run->length)
            return true;
        trace.cluster++;
        if (!(trace.series = keep_closely(archive, trace.series, trace.count * sizeof *trace.series)))
            return false;
        for (size_t i = 0; i < trace.count; i++) {
            trace.series[i].address += (uint64_t)run->steps[i];
            if (wg_series_has_digest(&trace.series[i]))
                trace.series[i].digest = archive->digests.items[digest++];
        }
    }
    return false;
}

bool wg_archive_unfold(WgArchive *archive, WgTraces *traces) {
    for (size_t i = 0; i < archive->runs.count; i++)
        if (!unfold_run(archive, &archive->runs.items[i], traces))
            return false;
    return true;
}
