// The limits that a GPU puts on a launch.
#include "host/device/sample.h"
#include "host/device/state.h"

#include <inttypes.h>

#define REFUSE(problem, ...) (wg_error_set(reason, __VA_ARGS__), (problem))

enum { MAX_REGISTERS = 255 }; // of one thread

static WgDim3 directive(const uint32_t sizes[3]) {
    return (WgDim3){sizes[0], WG_MAX(sizes[1], 1), WG_MAX(sizes[2], 1)};
}

static bool same(WgDim3 a, WgDim3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

// From .maxntid or .reqntid; 0 without either.
static uint64_t declared_threads(const WgFunction *function) {
    return wg_volume(
        directive(function->required_threads[0] ? function->required_threads : function->max_threads));
}

// CUDA leaves .reqntid out of this figure.
uint32_t wg_kernel_max_threads(WgKernel *kernel) {
    uint64_t bound = wg_volume(directive(kernel->function->max_threads));
    return bound ? WG_MIN(bound, WG_MAX_THREADS) : wg_model_max_threads(wg_kernel_usage(kernel).registers);
}

// A kernel whose static memory is past the default limit has no need to opt in, until it does.
uint32_t wg_kernel_dynamic_limit(const WgKernel *kernel) {
    uint32_t static_bytes = wg_kernel_static_shared_bytes(kernel);
    return static_bytes > WG_DEFAULT_SHARED_LIMIT && !kernel->attributes.has_opted_in
               ? wg_model_block_shared_bytes(&kernel->module->device->model) - static_bytes
               : kernel->attributes.max_dynamic_shared_bytes;
}

static int preferred_carveout(const WgKernel *kernel) {
    const int by_priority[] = {kernel->attributes.carveout, kernel->attributes.cache_carveout,
                               kernel->module->device->carveout};
    for (size_t i = 0; i < WG_COUNT(by_priority); i++)
        if (by_priority[i] >= 0)
            return by_priority[i];
    return 100;
}

uint32_t wg_kernel_occupancy(WgKernel *kernel, uint64_t threads, uint64_t dynamic_shared_bytes) {
    return dynamic_shared_bytes > wg_kernel_dynamic_limit(kernel) &&
                   kernel->attributes.shared_mode < WG_BEYOND_PORTABLE
               ? 0
               : wg_kernel_residents(kernel, threads, dynamic_shared_bytes);
}

uint32_t wg_kernel_residents(WgKernel *kernel, uint64_t threads, uint64_t dynamic_shared_bytes) {
    if (threads > WG_MAX_THREADS)
        return 0;
    WgResources usage = wg_kernel_usage(kernel);
    return wg_model_occupancy(
        &kernel->module->device->model,
        (WgBlockNeeds){
            .threads = threads,
            .registers = usage.registers,
            .barriers = usage.barriers,
            .shared_bytes = wg_kernel_static_shared_bytes(kernel) + dynamic_shared_bytes,
            .carveout = preferred_carveout(kernel),
        });
}

uint32_t wg_kernel_largest_cluster(const WgKernel *kernel, const WgLaunchRequest *request) {
    bool is_large = request->cluster_mode ? request->cluster_mode == WG_BEYOND_PORTABLE
                                          : kernel->attributes.large_clusters;
    return is_large ? WG_MAX_CLUSTER : WG_PORTABLE_CLUSTER;
}

static uint32_t saturated_product(uint32_t a, uint32_t b) {
    return WG_MIN((uint64_t)a * b, UINT32_MAX);
}

WgLaunchRequest wg_kernel_resolve(const WgKernel *kernel, const WgLaunchRequest *request) {
    const WgFunction *function = kernel->function;
    WgLaunchRequest resolved = *request;
    resolved.cluster = wg_kernel_cluster(kernel, request);
    // `kernel<<<grid>>>` passes a block of one thread, which stands for the required one.
    if (function->required_threads[0] && same(request->block, (WgDim3){1, 1, 1}))
        resolved.block = directive(function->required_threads);
    WgDim3 grid = request->grid, unit = directive(function->cluster_size);
    if (function->blocks_are_clusters && unit.x)
        resolved.grid = (WgDim3){saturated_product(grid.x, unit.x), saturated_product(grid.y, unit.y),
                                 saturated_product(grid.z, unit.z)};
    return resolved;
}

static WgLaunchProblem check_shape(WgDim3 grid, WgDim3 block, WgError *reason) {
    if (!grid.x || !grid.y || !grid.z)
        return REFUSE(WG_LAUNCH_BAD_SHAPE, "the grid (%u,%u,%u) is empty", grid.x, grid.y, grid.z);
    if (!block.x || !block.y || !block.z)
        return REFUSE(WG_LAUNCH_BAD_SHAPE, "the block (%u,%u,%u) is empty", block.x, block.y, block.z);
    if (block.x > WG_MAX_THREADS || block.y > WG_MAX_THREADS || block.z > WG_MAX_BLOCK_DEPTH ||
        wg_volume(block) > WG_MAX_THREADS)
        return REFUSE(WG_LAUNCH_BAD_SHAPE,
                      "the block (%u,%u,%u) is too large: the most is %d threads, and %d in z", block.x,
                      block.y, block.z, WG_MAX_THREADS, WG_MAX_BLOCK_DEPTH);
    if (grid.x > INT32_MAX || grid.y > WG_MAX_GRID_HEIGHT || grid.z > WG_MAX_GRID_HEIGHT)
        return REFUSE(WG_LAUNCH_BAD_SHAPE, "the grid (%u,%u,%u) is too large: the most is (%d,%d,%d)", grid.x,
                      grid.y, grid.z, INT32_MAX, WG_MAX_GRID_HEIGHT, WG_MAX_GRID_HEIGHT);
    return WG_LAUNCH_VALID;
}

// Asking the assembler takes a while, and no count of registers can matter in these cases.
static bool surely_has_registers(const WgKernel *kernel, uint32_t threads) {
    const WgFunction *function = kernel->function;
    uint32_t most = function->max_registers ? function->max_registers : MAX_REGISTERS;
    return declared_threads(function) || threads <= wg_model_max_threads(most);
}

static WgLaunchProblem check_block(WgKernel *kernel, WgDim3 block, WgError *reason) {
    const WgFunction *function = kernel->function;
    WgDim3 required = directive(function->required_threads);
    uint32_t threads = wg_volume(block);
    if (required.x && !same(block, required))
        return REFUSE(WG_LAUNCH_BAD_BLOCK, "the block is (%u,%u,%u), and the kernel requires (%u,%u,%u)",
                      block.x, block.y, block.z, required.x, required.y, required.z);
    if (declared_threads(function) && threads > declared_threads(function))
        return REFUSE(WG_LAUNCH_BAD_BLOCK,
                      "the block has %u threads, and the kernel's launch bounds allow %" PRIu64, threads,
                      declared_threads(function));
    if (!surely_has_registers(kernel, threads) && threads > wg_kernel_max_threads(kernel))
        return REFUSE(WG_LAUNCH_NO_REGISTERS,
                      "the block has %u threads, and at %u registers each only %u fit", threads,
                      wg_kernel_usage(kernel).registers, wg_kernel_max_threads(kernel));
    return WG_LAUNCH_VALID;
}

static WgLaunchProblem check_shared(const WgKernel *kernel, const WgLaunchRequest *request, WgError *reason) {
    uint64_t bytes = request->dynamic_shared_bytes;
    WgPortability mode = request->shared_mode ?: kernel->attributes.shared_mode;
    uint32_t possible =
        wg_model_block_shared_bytes(&kernel->module->device->model) - wg_kernel_static_shared_bytes(kernel);
    uint32_t allowed = wg_kernel_dynamic_limit(kernel);
    if (bytes > possible)
        return REFUSE(WG_LAUNCH_BAD_SHARED,
                      "it asks for %" PRIu64 " bytes of dynamic shared memory, and this GPU can give it %u",
                      bytes, possible);
    if (mode == WG_PORTABLE_ONLY && bytes + wg_kernel_static_shared_bytes(kernel) > WG_DEFAULT_SHARED_LIMIT)
        return REFUSE(WG_LAUNCH_BAD_SHARED,
                      "it asks for %" PRIu64 " bytes of dynamic shared memory, and its mode allows %u in all",
                      bytes, WG_DEFAULT_SHARED_LIMIT);
    if (mode == WG_AS_KERNEL_SAYS && bytes > allowed)
        return REFUSE(WG_LAUNCH_BAD_SHARED,
                      "it asks for %" PRIu64 " bytes of dynamic shared memory, and may have %u until "
                      "cudaFuncAttributeMaxDynamicSharedMemorySize is raised",
                      bytes, allowed);
    return WG_LAUNCH_VALID;
}

static WgLaunchProblem check_cluster(const WgKernel *kernel, const WgLaunchRequest *resolved,
                                     WgError *reason) {
    WgDim3 cluster = resolved->cluster, grid = resolved->grid;
    const WgModel *model = &kernel->module->device->model;
    uint32_t limit = wg_kernel_largest_cluster(kernel, resolved);
    if (same(cluster, (WgDim3){0}))
        return WG_LAUNCH_VALID;
    if (!wg_model_has_clusters(model))
        return REFUSE(WG_LAUNCH_BAD_CLUSTER, "sm_%u has no clusters", model->sm);
    if (!cluster.x || !cluster.y || !cluster.z || grid.x % cluster.x || grid.y % cluster.y ||
        grid.z % cluster.z)
        return REFUSE(WG_LAUNCH_BAD_CLUSTER, "the cluster (%u,%u,%u) does not divide the grid (%u,%u,%u)",
                      cluster.x, cluster.y, cluster.z, grid.x, grid.y, grid.z);
    if (wg_volume(cluster) > limit)
        return REFUSE(WG_LAUNCH_BAD_CLUSTER, "the cluster has %" PRIu64 " blocks, and the most is %u",
                      wg_volume(cluster), limit);
    return WG_LAUNCH_VALID;
}

static WgLaunchProblem check_directives(const WgKernel *kernel, const WgLaunchRequest *request,
                                        WgError *reason) {
    const WgFunction *function = kernel->function;
    WgDim3 cluster = wg_kernel_cluster(kernel, request), own = kernel->attributes.cluster;
    if (same(cluster, (WgDim3){0}) && function->needs_cluster && !request->is_graph_node)
        return REFUSE(WG_LAUNCH_BAD_CLUSTER, "the kernel requires a cluster size, and the launch gives none");
    if (own.x && !same(cluster, own))
        return REFUSE(WG_LAUNCH_BAD_CLUSTER, "the cluster is (%u,%u,%u), and the kernel requires (%u,%u,%u)",
                      cluster.x, cluster.y, cluster.z, own.x, own.y, own.z);
    if (function->max_cluster_blocks && wg_volume(cluster) > function->max_cluster_blocks)
        return REFUSE(WG_LAUNCH_BAD_CLUSTER,
                      "the cluster has %" PRIu64 " blocks, and the kernel's launch bounds allow %u",
                      wg_volume(cluster), function->max_cluster_blocks);
    return WG_LAUNCH_VALID;
}

WgLaunchProblem wg_kernel_validate_cluster(const WgKernel *kernel, const WgLaunchRequest *request,
                                           WgError *reason) {
    WgLaunchRequest resolved = wg_kernel_resolve(kernel, request);
    return check_directives(kernel, request, reason) ?: check_cluster(kernel, &resolved, reason);
}

static WgLaunchProblem check_resident(WgKernel *kernel, const WgLaunchRequest *request, WgError *reason) {
    const WgModel *model = &kernel->module->device->model;
    uint32_t resident = model->multiprocessors *
                        wg_kernel_residents(kernel, wg_volume(request->block), request->dynamic_shared_bytes);
    if (wg_volume(request->grid) > resident)
        return REFUSE(WG_LAUNCH_NOT_RESIDENT,
                      "the cooperative grid has %" PRIu64 " blocks, and %u fit at once",
                      wg_volume(request->grid), resident);
    return WG_LAUNCH_VALID;
}

WgLaunchProblem wg_kernel_validate(WgKernel *kernel, const WgLaunchRequest *request, WgError *reason) {
    WgLaunchRequest resolved = wg_kernel_resolve(kernel, request);
    WgLaunchProblem problem = check_shape(resolved.grid, resolved.block, reason);
    if (!problem)
        problem = check_block(kernel, resolved.block, reason);
    if (!problem)
        problem = check_shared(kernel, &resolved, reason);
    if (!problem)
        problem = wg_kernel_validate_cluster(kernel, request, reason);
    if (!problem && resolved.cooperative)
        problem = check_resident(kernel, &resolved, reason);
    return problem;
}
