// Device, pinned, registered and managed memory.
#include "host/cuda/allocation.h"
#include "host/cuda/capture.h"
#include "host/cuda/queue/queue.h"
#include "host/cuda/served.h"
#include "host/cuda/waits.h"
#include "host/preload/object.h"

#include <string.h>

enum { PITCH_UNIT = 512 };

// ---- Device memory ----

// PyTorch is told not to cache memory, so that each tensor has its own bounds. With its cache it would
// neither wait at a free nor fail during a capture, and so it does not here.
static bool is_pytorchs_allocator(const void *caller) {
    return !strcmp(wg_object_name(caller), "libc10_cuda.so");
}

cudaError_t cudaMalloc(void **pointer, size_t size) {
    if (is_pytorchs_allocator(__builtin_return_address(0)))
        return warpgrind_allocate(pointer, size);
    return WG_CALL(wg_captures_forbid_unsafe_call() ?: wg_allocate(pointer, WG_MEMORY_DEVICE, size, 0));
}

static cudaError_t allocate_rows(void **pointer, size_t *pitch, size_t width, size_t height, size_t depth) {
    size_t padded = wg_align_up(width, PITCH_UNIT), size;
    if (padded < width || __builtin_mul_overflow(padded, height, &size) ||
        __builtin_mul_overflow(size, depth, &size))
        return cudaErrorMemoryAllocation;
    return WG_GIVE(pitch, padded) ?: cudaMalloc(pointer, size);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    return WG_CALL(allocate_rows(pointer, pitch, width, height, 1));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *array, struct cudaExtent size) {
    return WG_CALL(WG_GIVE(array, (struct cudaPitchedPtr){.xsize = size.width, .ysize = size.height})
                       ?: allocate_rows(&array->ptr, &array->pitch, size.width, size.height, size.depth));
}

// For memory of a pool it waits for nothing.
static cudaError_t release(void *pointer) {
    WgAllocation allocation;
    if (wg_check_release(pointer) || !wg_find_allocation(pointer, &allocation) ||
        allocation.kind != WG_MEMORY_DEVICE || !allocation.flags)
        return wg_synchronize() ?: wg_release(pointer);
    wg_queue_release_when_idle(pointer);
    return cudaSuccess;
}

cudaError_t cudaFree(void *pointer) {
    if (is_pytorchs_allocator(__builtin_return_address(0))) {
        warpgrind_free(pointer); // an error, after a fault or a fork, would abort it in a destructor
        return cudaSuccess;
    }
    return WG_CALL(pointer ? wg_captures_forbid_unsafe_call() ?: release(pointer) : cudaSuccess);
}

static cudaError_t describe_memory(size_t *available, size_t *total) {
    size_t capacity = wg_the_model()->memory_bytes;
    if (available)
        *available = capacity - wg_memory_used(wg_the_memory(), WG_MEMORY_DEVICE);
    if (total)
        *total = capacity;
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    return WG_CALL(describe_memory(available, total));
}

// Textures are refused when one is made. This only fills in a struct for that call.
struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind) {
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

// ---- Host memory ----

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags) {
    unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    return WG_CALL(flags & ~known ? cudaErrorInvalidValue
                                  : wg_captures_forbid_unsafe_call() ?: wg_allocate(pointer, WG_MEMORY_PINNED, size, flags));
}

cudaError_t cudaMallocHost(void **pointer, size_t size) {
    return WG_CALL(cudaHostAlloc(pointer, size, cudaHostAllocDefault));
}

cudaError_t cudaFreeHost(void *pointer) {
    return WG_CALL(wg_captures_forbid_unsafe_call() ?: wg_synchronize() ?: wg_release_pinned(pointer));
}

static cudaError_t register_range(void *pointer, size_t size, unsigned flags) {
    if (!pointer || !size)
        return cudaErrorInvalidValue;
    return wg_memory_register(wg_the_memory(), pointer, size, flags) ? cudaSuccess
                                                                     : cudaErrorHostMemoryAlreadyRegistered;
}

cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned flags) {
    return WG_CALL(wg_captures_forbid_unsafe_call() ?: register_range(pointer, size, flags));
}

cudaError_t cudaHostUnregister(void *pointer) {
    return WG_CALL(wg_captures_forbid_unsafe_call() ?: wg_synchronize() ?: wg_unregister(pointer));
}

static cudaError_t find_host_memory(const void *pointer, WgAllocation *allocation) {
    bool found = wg_find_allocation(pointer, allocation) &&
                 (allocation->kind == WG_MEMORY_PINNED || allocation->kind == WG_MEMORY_REGISTERED);
    return found ? cudaSuccess
                 : wg_because(cudaErrorInvalidValue, "the memory is neither pinned nor registered");
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned flags) {
    WgAllocation allocation;
    return WG_CALL(flags ? cudaErrorInvalidValue : find_host_memory(on_host, &allocation) ?: WG_GIVE(on_device, on_host));
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *on_host) {
    WgAllocation allocation;
    return WG_CALL(find_host_memory(on_host, &allocation)
                       ?: WG_GIVE(flags, allocation.flags | cudaHostAllocMapped));
}

// ---- Managed memory. It never moves, so advice and prefetches are only checked. ----

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
    bool valid = flags == cudaMemAttachGlobal || flags == cudaMemAttachHost;
    return WG_CALL(valid
                       ? wg_captures_forbid_unsafe_call() ?: wg_allocate(pointer, WG_MEMORY_MANAGED, size, 0)
                       : cudaErrorInvalidValue);
}

static cudaError_t check_managed(const void *pointer, size_t size) {
    WgAllocation allocation;
    bool found = wg_find_allocation(pointer, &allocation) &&
                 wg_region_holds(&allocation.region, (uint64_t)pointer, size) &&
                 (allocation.kind == WG_MEMORY_MANAGED || allocation.kind == WG_MEMORY_VARIABLE);
    return found ? cudaSuccess : wg_because(cudaErrorInvalidValue, "the range is not managed memory");
}

static cudaError_t check_location(struct cudaMemLocation location) {
    return location.type == cudaMemLocationTypeDevice ? wg_check_device(location.id) : cudaSuccess;
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
    return WG_CALL(flags ? cudaErrorInvalidValue : check_managed(pointer, size) ?: check_location(location) ?: wg_check_stream(stream));
}

cudaError_t cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location) {
    bool names_location = advice != cudaMemAdviseSetReadMostly && advice != cudaMemAdviseUnsetReadMostly;
    return WG_CALL(check_managed(pointer, size) ?: names_location ? check_location(location) : cudaSuccess);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t size, unsigned flags) {
    (void)flags;
    return WG_CALL(check_managed(pointer, size) ?: wg_check_stream(stream));
}

// ---- Asking about a pointer ----

static struct cudaPointerAttributes describe_pointer(void *pointer) {
    WgAllocation allocation;
    if (!wg_find_allocation(pointer, &allocation))
        return (struct cudaPointerAttributes){
            .type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId, .hostPointer = pointer};
    struct cudaPointerAttributes attributes = {.devicePointer = pointer, .hostPointer = pointer};
    if (allocation.kind == WG_MEMORY_PINNED || allocation.kind == WG_MEMORY_REGISTERED) {
        attributes.type = cudaMemoryTypeHost;
    } else if (allocation.kind == WG_MEMORY_MANAGED) {
        attributes.type = cudaMemoryTypeManaged;
    } else {
        attributes.type = cudaMemoryTypeDevice;
        attributes.hostPointer = NULL;
    }
    return attributes;
}

// CUDA 12's struct ends before the reserved part.
static cudaError_t give_attributes(struct cudaPointerAttributes *attributes, const void *pointer) {
    struct cudaPointerAttributes described = describe_pointer((void *)pointer);
    memcpy(attributes, &described, offsetof(struct cudaPointerAttributes, hostPointer) + sizeof(void *));
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer) {
    return WG_CALL(attributes ? give_attributes(attributes, pointer) : cudaErrorInvalidValue);
}
