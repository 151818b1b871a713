#include "host/cuda/queue/event.h"

#include "base/clock.h"

cudaError_t wg_check_event(cudaEvent_t event) {
    return wg_handle_is(WG_HANDLE_EVENT, event)
               ? cudaSuccess
               : wg_because(cudaErrorInvalidResourceHandle, "the event does not exist");
}

void wg_event_enqueued(cudaEvent_t event, const WgStreamOrder *stream, uint64_t sequence) {
    if (!wg_handle_is(WG_HANDLE_EVENT, event))
        return;
    event->recording = sequence;
    event->capture_id = 0;
    event->stamps.count = 0;
    wg_need_memory(wg_stamps_join(&event->stamps, &stream->all));
}

void wg_event_reached(cudaEvent_t event, uint64_t sequence) {
    if (wg_handle_is(WG_HANDLE_EVENT, event) && event->recording == sequence)
        event->seconds = wg_seconds();
}

void wg_event_order_after(cudaEvent_t event, WgStreamOrder *stream) {
    wg_need_memory(!wg_handle_is(WG_HANDLE_EVENT, event) || wg_order_wait(stream, &event->stamps));
}
