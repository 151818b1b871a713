// The driver's streams, events and graphs, which are the runtime's.
#include "host/cuda/driver/driver.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    return WG_DRIVER_CALL(cudaStreamCreateWithFlags(stream, flags));
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    return WG_DRIVER_CALL(cudaStreamCreateWithPriority(stream, flags, priority));
}

CUresult cuStreamDestroy(CUstream stream) {
    return WG_DRIVER_CALL(cudaStreamDestroy(stream));
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
    return WG_DRIVER_CALL(cudaStreamGetFlags(stream, flags));
}

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
    return WG_DRIVER_CALL(cudaStreamGetPriority(stream, priority));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    return WG_DRIVER_CALL(cudaStreamGetId(stream, id));
}

CUresult cuStreamQuery(CUstream stream) {
    return WG_DRIVER_CALL(cudaStreamQuery(stream));
}

CUresult cuStreamSynchronize(CUstream stream) {
    return WG_DRIVER_CALL(cudaStreamSynchronize(stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    return WG_DRIVER_CALL(cudaStreamWaitEvent(stream, event, flags));
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned flags) {
    return WG_DRIVER_CALL(cudaStreamAddCallback(stream, (cudaStreamCallback_t)callback, data, flags));
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return WG_DRIVER_CALL(cudaLaunchHostFunc(stream, function, data));
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    return WG_DRIVER_CALL(cudaEventCreateWithFlags(event, flags));
}

CUresult cuEventDestroy(CUevent event) {
    return WG_DRIVER_CALL(cudaEventDestroy(event));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return WG_DRIVER_CALL(cudaEventRecord(event, stream));
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    return WG_DRIVER_CALL(cudaEventRecordWithFlags(event, stream, flags));
}

CUresult cuEventQuery(CUevent event) {
    return WG_DRIVER_CALL(cudaEventQuery(event));
}

CUresult cuEventSynchronize(CUevent event) {
    return WG_DRIVER_CALL(cudaEventSynchronize(event));
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    return WG_DRIVER_CALL(cudaEventElapsedTime(milliseconds, start, end));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    return WG_DRIVER_CALL(cudaStreamBeginCapture(stream, (enum cudaStreamCaptureMode)mode));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    return WG_DRIVER_CALL(cudaStreamEndCapture(stream, graph));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return WG_DRIVER_CALL(cudaStreamIsCapturing(stream, (enum cudaStreamCaptureStatus *)status));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    return WG_DRIVER_CALL(cudaGraphInstantiate(executable, graph, flags));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    return WG_DRIVER_CALL(cudaGraphLaunch(executable, stream));
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    return WG_DRIVER_CALL(cudaGraphExecDestroy(executable));
}

CUresult cuGraphDestroy(CUgraph graph) {
    return WG_DRIVER_CALL(cudaGraphDestroy(graph));
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    return WG_DRIVER_QUERY(cudaThreadExchangeStreamCaptureMode((enum cudaStreamCaptureMode *)mode));
}
