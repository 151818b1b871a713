// Which call of the user's first launched each kernel that is library code. Finding its line is slow, and
// waits until the end, when it is known which kernels have findings.
#pragma once

#include "host/device/device.h"

// False when memory runs out.
bool wg_launchers_note(WgKernel *kernel);
// For the end of the process; may be called on any thread.
void wg_launchers_place_findings(void);
