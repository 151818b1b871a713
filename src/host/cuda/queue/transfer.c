#include "host/cuda/queue/transfer.h"

#include "host/cuda/allocation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// ---- Checking ----

// Memory that CUDA knows must hold the whole range. Other memory is the host's, and the program's own risk.
static cudaError_t check_range(const char *role, const void *pointer, size_t size, bool on_device) {
    WgAllocation allocation;
    const WgRegion *region = &allocation.region;
    uint64_t address = (uint64_t)pointer;
    if (!pointer)
        return wg_because(cudaErrorInvalidValue, "the %s is a null pointer", role);
    if (!wg_memory_find(wg_the_memory(), address, &allocation))
        return on_device ? wg_because(cudaErrorInvalidValue, "the %s is not device memory", role)
                         : cudaSuccess;
    if (region->freed)
        return wg_because(cudaErrorInvalidValue, "the %s was freed", role);
    if (!wg_region_holds(region, address, size))
        return wg_because(cudaErrorInvalidValue,
                          "the %s is %zu bytes at offset %" PRId64 " of an allocation of %" PRIu64, role,
                          size, (int64_t)(address - region->start), region->size);
    return cudaSuccess;
}

// From the first byte to the last of `count` runs of `size` that lie `pitch` apart; SIZE_MAX on overflow.
static size_t span(size_t count, size_t pitch, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(count - 1, pitch, &bytes) || __builtin_add_overflow(bytes, size, &bytes)
               ? SIZE_MAX
               : bytes;
}

static char *row_of(const struct cudaPitchedPtr *array, struct cudaPos start, size_t y, size_t z) {
    return (char *)((uintptr_t)array->ptr + ((start.z + z) * array->ysize + start.y + y) * array->pitch +
                    start.x);
}

static cudaError_t check_box(const char *role, const struct cudaPitchedPtr *array, struct cudaPos start,
                             struct cudaExtent size, bool on_device) {
    if ((size.height > 1 || size.depth > 1) && size.width > array->pitch)
        return wg_because(cudaErrorInvalidPitchValue, "the %s's pitch, %zu, is less than the width, %zu",
                          role, array->pitch, size.width);
    size_t bytes = span(size.depth, array->ysize * array->pitch, span(size.height, array->pitch, size.width));
    return check_range(role, row_of(array, start, 0, 0), bytes, on_device);
}

static bool is_empty(struct cudaExtent size) {
    return !size.width || !size.height || !size.depth;
}

cudaError_t wg_work_copy(WgWork *work, const struct cudaMemcpy3DParms *copy) {
    if (!copy || copy->srcArray || copy->dstArray)
        return cudaErrorInvalidValue;
    if ((unsigned)copy->kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    *work = (WgWork){.type = cudaGraphNodeTypeMemcpy, .copy = *copy};
    if (is_empty(copy->extent))
        return cudaSuccess;
    bool both = copy->kind == cudaMemcpyDeviceToDevice;
    return check_box("destination", &copy->dstPtr, copy->dstPos, copy->extent,
                     both || copy->kind == cudaMemcpyHostToDevice)
               ?: check_box("source", &copy->srcPtr, copy->srcPos, copy->extent,
                            both || copy->kind == cudaMemcpyDeviceToHost);
}

cudaError_t wg_work_fill(WgWork *work, const struct cudaMemsetParams *fill) {
    if (!fill || (fill->elementSize != 1 && fill->elementSize != 2 && fill->elementSize != 4) ||
        (uintptr_t)fill->dst % fill->elementSize)
        return cudaErrorInvalidValue;
    *work = (WgWork){.type = cudaGraphNodeTypeMemset, .fill = *fill};
    if (!fill->width || !fill->height)
        return cudaSuccess;
    size_t width = span(fill->width, fill->elementSize, fill->elementSize);
    if (fill->height > 1 && width > fill->pitch)
        return wg_because(cudaErrorInvalidValue, "the pitch, %zu, is less than the width, %zu", fill->pitch,
                          width);
    return check_range("destination", fill->dst, span(fill->height, fill->pitch, width), true);
}

// ---- When a call returns ----

static WgResidence residence_of(const void *pointer) {
    WgAllocation allocation;
    if (!wg_find_allocation(pointer, &allocation))
        return WG_PAGEABLE;
    if (allocation.kind == WG_MEMORY_PINNED || allocation.kind == WG_MEMORY_REGISTERED)
        return WG_PINNED;
    return allocation.kind == WG_MEMORY_MANAGED ? WG_MANAGED : WG_ON_DEVICE;
}

static WgResidence source_of(const struct cudaMemcpy3DParms *copy) {
    return residence_of(row_of(&copy->srcPtr, copy->srcPos, 0, 0));
}

WgHostWait wg_work_waits(const WgWork *work, bool is_async) {
    const struct cudaMemcpy3DParms *copy = &work->copy;
    if (work->type == cudaGraphNodeTypeMemset)
        return wg_memset_waits(residence_of(work->fill.dst), is_async);
    if (work->type != cudaGraphNodeTypeMemcpy || is_empty(copy->extent))
        return WG_WAITS_FOR_NOTHING;
    return wg_copy_waits(residence_of(row_of(&copy->dstPtr, copy->dstPos, 0, 0)), source_of(copy), is_async);
}

static void move_box(const struct cudaMemcpy3DParms *copy) {
    for (size_t z = 0; z < copy->extent.depth; z++)
        for (size_t y = 0; y < copy->extent.height; y++)
            memcpy(row_of(&copy->dstPtr, copy->dstPos, y, z), row_of(&copy->srcPtr, copy->srcPos, y, z),
                   copy->extent.width);
}

void wg_copy_stage(WgWork *work) {
    struct cudaMemcpy3DParms *copy = &work->copy;
    if (work->type != cudaGraphNodeTypeMemcpy || is_empty(copy->extent) || source_of(copy) != WG_PAGEABLE)
        return;
    struct cudaExtent size = copy->extent;
    work->staged = malloc(size.width * size.height * size.depth);
    wg_need_memory(work->staged);
    struct cudaPitchedPtr packed = {work->staged, size.width, size.width, size.height};
    move_box(&(struct cudaMemcpy3DParms){
        .dstPtr = packed, .srcPtr = copy->srcPtr, .srcPos = copy->srcPos, .extent = size});
    copy->srcPtr = packed;
    copy->srcPos = (struct cudaPos){0};
}

// ---- Doing ----

static WgStridedRange range_of(const struct cudaMemcpy3DParms *copy, bool is_target) {
    const struct cudaPitchedPtr *array = is_target ? &copy->dstPtr : &copy->srcPtr;
    return (WgStridedRange){
        .use = is_target ? WG_RANGE_WRITTEN : WG_RANGE_MOVED,
        .rank = 2,
        .address = (uint64_t)row_of(array, is_target ? copy->dstPos : copy->srcPos, 0, 0),
        .bytes = copy->extent.width,
        .counts = {copy->extent.height, copy->extent.depth},
        .strides = {(int64_t)array->pitch, (int64_t)(array->pitch * array->ysize)},
    };
}

void wg_copy_list(const struct cudaMemcpy3DParms *copy, WgDeclared *declared) {
    WgStridedRange target = range_of(copy, true), source = range_of(copy, false);
    wg_list_range(declared, &target);
    wg_list_range(declared, &source);
}

// Gives the distance from the range's addresses to its bytes.
static uintptr_t declare(WgDeclared *declared, WgStridedRange range) {
    return (uintptr_t)wg_declare_range(declared, &range) - range.address;
}

// A graph may be launched after its memory was freed, so the work is checked again.
void wg_copy_run(const struct cudaMemcpy3DParms *copy, WgDeclared *declared) {
    if (wg_work_copy(&(WgWork){0}, copy)) {
        wg_fail_device(cudaErrorIllegalAddress);
        return;
    }
    struct cudaExtent size = copy->extent;
    if (is_empty(size))
        return;
    uintptr_t to_bytes = declare(declared, range_of(copy, true));
    uintptr_t from_bytes = declare(declared, range_of(copy, false));
    declared->changed_nothing = residence_of(row_of(&copy->dstPtr, copy->dstPos, 0, 0)) != WG_PAGEABLE;
    for (size_t z = 0; z < size.depth; z++) {
        for (size_t y = 0; y < size.height; y++) {
            uintptr_t to = (uintptr_t)row_of(&copy->dstPtr, copy->dstPos, y, z);
            uintptr_t from = (uintptr_t)row_of(&copy->srcPtr, copy->srcPos, y, z);
            void *target = (void *)(to + to_bytes), *source = (void *)(from + from_bytes);
            declared->changed_nothing =
                declared->changed_nothing &&
                wg_memory_written_length(wg_the_memory(), to, size.width) == size.width &&
                wg_memory_written_length(wg_the_memory(), from, size.width) == size.width &&
                !memcmp(target, source, size.width);
            if (declared->changed_nothing)
                continue;
            memmove(target, source, size.width);
            wg_memory_copy_marks(wg_the_memory(), to, from, size.width);
        }
    }
}

// The value in every byte of a word.
static uint32_t pattern_of(const struct cudaMemsetParams *fill) {
    return fill->elementSize == 4   ? fill->value
           : fill->elementSize == 2 ? (fill->value & 0xffff) * 0x10001
                                    : (fill->value & 0xff) * 0x1010101;
}

void wg_fill_run(const struct cudaMemsetParams *fill, WgDeclared *declared) {
    if (wg_work_fill(&(WgWork){0}, fill)) {
        wg_fail_device(cudaErrorIllegalAddress);
        return;
    }
    size_t width = fill->width * fill->elementSize;
    WgStridedRange range = {NULL,           WG_RANGE_WRITTEN,      1, (uint64_t)fill->dst, width,
                            {fill->height}, {(int64_t)fill->pitch}};
    uint8_t *bytes = wg_declare_range(declared, &range);
    declared->tag.values = UINT64_C(1) << 32 | pattern_of(fill);
    uint64_t description[] = {range.address, width, fill->height, fill->pitch, pattern_of(fill)};
    if (wg_declared_is_repeat(declared, description, sizeof description))
        return;
    for (size_t y = 0; width && y < fill->height; y++) {
        uint8_t *row = bytes + y * fill->pitch;
        if (fill->elementSize == 1)
            memset(row, (int)fill->value, width);
        for (size_t x = 0; fill->elementSize > 1 && x < width; x += fill->elementSize)
            memcpy(row + x, &fill->value, fill->elementSize);
        wg_memory_mark(wg_the_memory(), range.address + y * fill->pitch, width, true);
    }
}
