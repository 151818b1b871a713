// Work is done by the call that submits it, but a kernel that waits for the host would then never end. Such a
// launch is parked: it goes on in a thread of its own, and the call returns. Work that must follow it is kept
// until the program waits for the device. One launch at a time can be parked. All of this needs the lock.
#pragma once

#include "runtime/work.h"

// Runs the work now if nothing that is parked must come first, and otherwise later; then frees it.
void wg_parking_submit(cudaStream_t stream, WgWork *work);
// Whether a launch is parked, and this stream need wait neither for it nor for what was kept.
bool wg_parking_is_beside(cudaStream_t stream);
// Waits for the parked launch, if any, and runs what was kept. From now on it can be found deadlocked.
void wg_parking_drain(void);
