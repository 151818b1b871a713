// The words of a finding about speed, as conflicts.c and sectors.c hand them to costs.c.
#pragma once

#include "base/text.h"

typedef struct WgCostText {
    WgText headline;
    WgText cost, gain, example, cause, caveats; // the notes, in this order
    WgText help;
} WgCostText;
