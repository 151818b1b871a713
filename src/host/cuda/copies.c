#include "host/cuda/copies.h"

#include "host/cuda/binaries.h"
#include "host/cuda/queue/transfer.h"
#include "host/cuda/submit.h"

#include <inttypes.h>

static cudaError_t copy_rows(WgWork *work, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                             size_t width, size_t height, enum cudaMemcpyKind kind) {
    return wg_work_copy(work, &(struct cudaMemcpy3DParms){
                                  .dstPtr = {to, to_pitch, width, height},
                                  .srcPtr = {(void *)from, from_pitch, width, height},
                                  .extent = {width, height, 1},
                                  .kind = kind,
                              });
}

cudaError_t wg_work_copy_bytes(WgWork *work, void *to, const void *from, size_t size,
                               enum cudaMemcpyKind kind) {
    return copy_rows(work, to, size, from, size, size, 1, kind);
}

static cudaError_t symbol_range(const void *symbol, size_t size, size_t offset, void **start) {
    WgRegion region;
    cudaError_t code = wg_find_symbol(symbol, &region);
    if (code)
        return code;
    if (offset > region.size || size > region.size - offset)
        return wg_because(cudaErrorInvalidValue,
                          "it copies %zu bytes at offset %zu of a variable of %" PRIu64, size, offset,
                          region.size);
    *start = (void *)(region.start + offset);
    return cudaSuccess;
}

cudaError_t wg_work_copy_to_symbol(WgWork *work, const void *symbol, const void *from, size_t size,
                                   size_t offset, enum cudaMemcpyKind kind) {
    void *to = NULL;
    if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost)
        return cudaErrorInvalidMemcpyDirection;
    return symbol_range(symbol, size, offset, &to) ?: wg_work_copy_bytes(work, to, from, size, kind);
}

cudaError_t wg_work_copy_from_symbol(WgWork *work, void *to, const void *symbol, size_t size, size_t offset,
                                     enum cudaMemcpyKind kind) {
    void *from = NULL;
    if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice)
        return cudaErrorInvalidMemcpyDirection;
    return symbol_range(symbol, size, offset, &from) ?: wg_work_copy_bytes(work, to, from, size, kind);
}

// ---- The API: copies ----

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    WgWork work;
    return WG_CALL(wg_work_copy_bytes(&work, to, from, size, kind) ?: wg_submit(stream, &work));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(wg_work_copy_bytes(&work, to, from, size, kind) ?: wg_submit_synchronous(&work));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size,
                                cudaStream_t stream) {
    return WG_CALL(wg_check_device(to_device) ?: wg_check_device(from_device) ?: cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream));
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size) {
    return WG_CALL(cudaMemcpyPeerAsync(to, to_device, from, from_device, size, NULL));
}

static cudaError_t copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count,
                              cudaStream_t stream) {
    cudaError_t code = to && from && sizes ? cudaSuccess : cudaErrorInvalidValue;
    for (size_t i = 0; !code && i < count; i++)
        code = cudaMemcpyAsync(to[i], from[i], sizes[i], cudaMemcpyDefault, stream);
    return code;
}

cudaError_t cudaMemcpyBatchAsync(void *const *to, const void *const *from, const size_t *sizes, size_t count,
                                 struct cudaMemcpyAttributes *hints, size_t *hint_starts, size_t hint_count,
                                 cudaStream_t stream) {
    (void)hints, (void)hint_starts, (void)hint_count;
    return WG_CALL(copy_batch(to, from, sizes, count, stream));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, enum cudaMemcpyKind kind, cudaStream_t stream) {
    WgWork work;
    return WG_CALL(copy_rows(&work, to, to_pitch, from, from_pitch, width, height, kind)
                       ?: wg_submit(stream, &work));
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(copy_rows(&work, to, to_pitch, from, from_pitch, width, height, kind)
                       ?: wg_submit_synchronous(&work));
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *copy, cudaStream_t stream) {
    WgWork work;
    return WG_CALL(wg_work_copy(&work, copy) ?: wg_submit(stream, &work));
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *copy) {
    WgWork work;
    return WG_CALL(wg_work_copy(&work, copy) ?: wg_submit_synchronous(&work));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset,
                                    enum cudaMemcpyKind kind, cudaStream_t stream) {
    WgWork work;
    return WG_CALL(wg_work_copy_to_symbol(&work, symbol, from, size, offset, kind)
                       ?: wg_submit(stream, &work));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(wg_work_copy_to_symbol(&work, symbol, from, size, offset, kind)
                       ?: wg_submit_synchronous(&work));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
    WgWork work;
    return WG_CALL(wg_work_copy_from_symbol(&work, to, symbol, size, offset, kind)
                       ?: wg_submit(stream, &work));
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                 enum cudaMemcpyKind kind) {
    WgWork work;
    return WG_CALL(wg_work_copy_from_symbol(&work, to, symbol, size, offset, kind)
                       ?: wg_submit_synchronous(&work));
}

// ---- The API: fills ----

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    WgWork work;
    struct cudaMemsetParams fill = {to, pitch, (unsigned char)value, 1, width, height};
    return WG_CALL(wg_work_fill(&work, &fill) ?: wg_submit(stream, &work));
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    WgWork work;
    struct cudaMemsetParams fill = {to, pitch, (unsigned char)value, 1, width, height};
    return WG_CALL(wg_work_fill(&work, &fill) ?: wg_submit_synchronous(&work));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) {
    return WG_CALL(cudaMemset2DAsync(to, size, value, size, 1, stream));
}

cudaError_t cudaMemset(void *to, int value, size_t size) {
    return WG_CALL(cudaMemset2D(to, size, value, size, 1));
}

// Without a stream, the calls are the synchronous ones.
static cudaError_t fill_box(const struct cudaPitchedPtr *array, int value, struct cudaExtent size,
                            const cudaStream_t *stream) {
    cudaError_t code = cudaSuccess;
    for (size_t z = 0; !code && size.width && size.height && z < size.depth; z++) {
        char *slice = (char *)array->ptr + z * array->ysize * array->pitch;
        code = stream ? cudaMemset2DAsync(slice, array->pitch, value, size.width, size.height, *stream)
                      : cudaMemset2D(slice, array->pitch, value, size.width, size.height);
    }
    return code;
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr array, int value, struct cudaExtent size,
                              cudaStream_t stream) {
    return WG_CALL(fill_box(&array, value, size, &stream));
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr array, int value, struct cudaExtent size) {
    return WG_CALL(fill_box(&array, value, size, NULL));
}
