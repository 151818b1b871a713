#include "host/gpu/replay/mirror.h"

#include "host/device/model.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    // Each copy has a fixed cost, so smaller pieces gain little. No bulk copy is longer than this, either.
    PIECE_BYTES = 256 << 10,
    NEARBY_STEP = 256, // allocations start at multiples of this
    NEARBY_BYTES = 4096,
};

// An allocation or a variable on the device.
typedef struct Span {
    WgRegion region; // its bytes are mapped when first needed
    bool *copied;    // by piece
} Span;

struct WgMirror {
    WgHost host;
    const WgPendingLaunch *launch;
    const WgTensorMaps *maps; // NULL if the kernel uses none
    bool copies_in_bulk, has_heap;
    WG_VEC(Span) spans;
    uint64_t *addresses; // by the index of a variable
    WgMemory *own;       // the kernel's heap, and variables that the driver cannot find
    bool failed;
    WgError failure;
};

static bool holds(const WgRegion *region, uint64_t address) {
    return address - region->start < region->size;
}

static bool fail(WgMirror *mirror) {
    mirror->failed = true;
    return wg_out_of_memory(&mirror->failure);
}

// ---- Spans ----

static Span *find_span(WgMirror *mirror, uint64_t address) {
    for (size_t i = 0; i < mirror->spans.count; i++)
        if (holds(&mirror->spans.items[i].region, address))
            return &mirror->spans.items[i];
    const WgDriver *driver = mirror->launch->driver;
    CUdeviceptr start;
    size_t size;
    if (driver->cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) ||
        driver->cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address) ||
        address - start >= size)
        return NULL;
    if (!WG_PUSH(&mirror->spans, (Span){.region = {.start = start, .size = size}}) && !fail(mirror))
        return NULL;
    return &mirror->spans.items[mirror->spans.count - 1];
}

static bool map_span(WgMirror *mirror, Span *span) {
    if (span->region.bytes)
        return true;
    void *bytes = mmap(NULL, span->region.size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return fail(mirror);
    span->region.bytes = bytes;
    span->copied = calloc(span->region.size / PIECE_BYTES + 1, sizeof *span->copied);
    return span->copied || fail(mirror);
}

static bool copy_piece(WgMirror *mirror, Span *span, uint64_t offset) {
    if (span->copied[offset / PIECE_BYTES])
        return true;
    const WgDriver *driver = mirror->launch->driver;
    CUstream stream = mirror->launch->config.hStream;
    uint8_t *bytes = span->region.bytes + offset;
    size_t size = WG_MIN(span->region.size - offset, PIECE_BYTES);
    madvise(bytes, size, MADV_POPULATE_WRITE);
    CUresult result = driver->cuMemcpyDtoHAsync(bytes, span->region.start + offset, size, stream);
    result = result ? result : driver->cuStreamSynchronize(stream);
    mirror->failed |=
        !wg_driver_check(driver, result, "the device's memory cannot be read", &mirror->failure);
    if (mirror->maps)
        wg_maps_translate(mirror->maps, bytes, size);
    return span->copied[offset / PIECE_BYTES] = !result;
}

// The executor asks again when it leaves the region that it was given, so it gets only what has been copied.
static bool lend_piece(WgMirror *mirror, Span *span, uint64_t address, WgRegion *region) {
    uint64_t start = (address - span->region.start) / PIECE_BYTES * PIECE_BYTES;
    uint64_t end =
        WG_MIN(start + (mirror->copies_in_bulk ? 2 : 1) * (uint64_t)PIECE_BYTES, span->region.size);
    if (mirror->failed || !map_span(mirror, span))
        return false;
    for (uint64_t offset = start; offset < end; offset += PIECE_BYTES)
        if (!copy_piece(mirror, span, offset))
            return false;
    *region = span->region;
    region->start += start;
    region->bytes += start;
    region->size = end - start;
    return true;
}

// ---- The executor's host ----

static bool is_readable_here(uint64_t address) {
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){(void *)address, 1}, 1,
                            0) == 1;
}

// The driver does not list all that a kernel may use, so an address far from what it lists may yet be good.
static void doubt_stray_address(WgMirror *mirror, uint64_t address) {
    if (mirror->failed || address < NEARBY_BYTES)
        return;
    if (wg_driver_attribute(mirror->launch->driver, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) &&
        is_readable_here(address))
        mirror->failed = !WG_FAIL(&mirror->failure, "it uses the host's pageable memory");
    else if (mirror->has_heap)
        mirror->failed = !WG_FAIL(&mirror->failure, "it may use memory from an earlier kernel's malloc");
}

static bool find_region(void *context, uint64_t address, WgRegion *region) {
    WgMirror *mirror = context;
    WgAllocation own;
    if (wg_memory_find(mirror->own, address, &own)) {
        *region = own.region;
        return true;
    }
    Span *span = find_span(mirror, address);
    if (span)
        return lend_piece(mirror, span, address, region);
    uint64_t near = address / NEARBY_STEP * NEARBY_STEP;
    for (uint64_t back = 0; !span && back <= NEARBY_BYTES; back += NEARBY_STEP)
        span = find_span(mirror, near - back);
    span = span ? span : find_span(mirror, near + NEARBY_STEP);
    if (span)
        *region = span->region;
    else
        doubt_stray_address(mirror, address);
    return span;
}

static uint64_t address_of(void *context, const WgVariable *variable) {
    return ((const WgMirror *)context)->addresses[variable->index];
}

static uint64_t allocate(void *context, uint64_t size, uint64_t alignment) {
    WgMemory *own = ((WgMirror *)context)->own;
    return (uint64_t)wg_memory_allocate_heap(own, size, alignment, WG_DEFAULT_HEAP_BYTES);
}

static void release(void *context, uint64_t address) {
    wg_memory_release(((WgMirror *)context)->own, WG_MEMORY_HEAP, address);
}

// The GPU prints it.
static void print(void *context, bool to_stderr, const char *text, size_t size) {
    (void)context, (void)to_stderr, (void)text, (void)size;
}

// ---- Opening and closing ----

static bool add_variable(WgMirror *mirror, const WgVariable *variable) {
    const WgPendingLaunch *launch = mirror->launch;
    CUdeviceptr address;
    bool constant = variable->space == WG_CONST;
    if (!launch->driver->cuModuleGetGlobal(&address, NULL, launch->module, variable->name)) {
        mirror->addresses[variable->index] = address;
        WgRegion region = {
            .start = address, .size = variable->size, .read_only = constant, .name = variable->name};
        return WG_PUSH(&mirror->spans, (Span){.region = region});
    }
    void *bytes = wg_memory_allocate_variable(mirror->own, variable->name, variable->size, constant, false);
    if (bytes && variable->initial_size)
        memcpy(bytes, variable->initial, variable->initial_size);
    mirror->addresses[variable->index] = (uint64_t)bytes;
    return bytes;
}

static bool is_bulk_copy(const WgInstruction *instruction) {
    return instruction->opcode->async == WG_ASYNC_BULK;
}

WgMirror *wg_mirror_open(const WgGpuKernel *gpu_kernel, const WgPendingLaunch *launch,
                         const WgTensorMaps *maps, WgError *error) {
    WgMirror *mirror = calloc(1, sizeof *mirror);
    if (!mirror) {
        wg_out_of_memory(error);
        return NULL;
    }
    mirror->host = (WgHost){mirror, address_of, find_region, allocate, release, print};
    mirror->launch = launch;
    mirror->copies_in_bulk = wg_gpu_kernel_holds(gpu_kernel, is_bulk_copy);
    mirror->has_heap = wg_module_function(gpu_kernel->facts.module, "malloc");
    mirror->maps = mirror->copies_in_bulk ? maps : NULL;
    mirror->addresses = calloc(gpu_kernel->facts.module->variable_count + 1, sizeof *mirror->addresses);
    mirror->own = wg_memory_open(0);
    bool done = mirror->addresses && mirror->own;
    for (size_t i = 0; done && i < gpu_kernel->variables.count; i++)
        done = add_variable(mirror, gpu_kernel->variables.items[i]);
    if (done)
        return mirror;
    wg_mirror_close(mirror);
    wg_out_of_memory(error);
    return NULL;
}

const WgHost *wg_mirror_host(const WgMirror *mirror) {
    return &mirror->host;
}

bool wg_mirror_is_true(const WgMirror *mirror, WgError *error) {
    if (mirror->failed)
        *error = mirror->failure;
    return !mirror->failed;
}

void wg_mirror_close(WgMirror *mirror) {
    if (!mirror)
        return;
    for (size_t i = 0; i < mirror->spans.count; i++) {
        Span *span = &mirror->spans.items[i];
        if (span->region.bytes)
            munmap(span->region.bytes, span->region.size);
        free(span->copied);
    }
    free(mirror->spans.items);
    free(mirror->addresses);
    wg_memory_close(mirror->own);
    free(mirror);
}
