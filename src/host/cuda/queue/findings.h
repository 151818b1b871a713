// Findings about operations and the host. They are counted as they occur, one for each pair of calls, and put
// into words when the process ends, since finding the line of a call is slow. None of this needs the
// runtime's lock.
#pragma once

#include "host/cuda/queue/calls.h"
#include "host/device/pending.h"

// Bytes within an allocation, or near one.
typedef struct WgBytesAt {
    WgAllocation allocation; // all 0 for none
    WgByteRun run;
} WgBytesAt;

// One side of a finding. The tag's `call` is a WgHostCall.
typedef struct WgParty {
    WgOperationTag tag;
    WgAccessSite site;
} WgParty;

typedef struct WgOperationRace {
    WgParty earlier, later;
    WgBytesAt bytes;
    bool same_values;
    const WgHostCall *unfenced; // the kernel that hands the bytes over by a flag, with no fence; or NULL
    bool only_before_wait; // the later is a dependent launch, and its griddepcontrol.wait would order them
} WgOperationRace;

// These give false when memory runs out.
bool wg_find_operation_race(const WgOperationRace *race);
// The host, at `caller`, has touched bytes of an operation that it has not waited for.
bool wg_find_host_race(const WgParty *operation, const WgCaller *caller, bool writes, const WgBytesAt *bytes);
bool wg_find_host_access_to_device(const WgCaller *caller, bool writes, const WgBytesAt *bytes);
// Of served work.
bool wg_find_range_out_of_bounds(const WgParty *operation, const WgBytesAt *bytes);
bool wg_find_range_unwritten(const WgParty *operation, const WgBytesAt *bytes);
// The earlier side is its result, and the later an operand, or the result again.
bool wg_find_race_within_call(const WgOperationRace *race);
// One more operation other than a kernel has been checked.
void wg_count_operation(void);
// Something that was not checked. The text is a literal.
bool wg_note_unchecked(const char *what);

// Moves them all to the device's results; may be called on any thread.
void wg_record_operation_findings(WgDevice *device);
