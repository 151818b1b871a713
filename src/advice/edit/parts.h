// The parts of memory that is indexed by pitch, and the plan for padding them. pitches.h says how they are
// used.
#pragma once

#include "advice/edit/launches.h"
#include "advice/edit/terms.h"

typedef struct WgPitchedPart {
    double start;           // in bytes, as it was run
    const WgPathStep *exit; // the last step of a chain that leaves it; NULL for the last part
    const WgNode *pitch;    // NULL for a part that stays as it is
    uint32_t unit_bytes;    // in which the pitch counts
} WgPitchedPart;

// One of the terms that a carving step adds up, and the part over which it steps.
typedef struct WgCarving {
    const WgPathStep *step;
    const WgNode *node;
    double start, end;
    uint32_t part;
} WgCarving;

typedef struct WgPitchEdit {
    enum {
        WG_EDIT_PITCH,    // P becomes P + pad
        WG_EDIT_MULTIPLE, // M becomes M / P * (P + pad)
        WG_EDIT_INDEX,    // i becomes i + i / P * pad
        WG_EDIT_CALL,     // i becomes padded(i, P, pad), which is the same for any i
    } kind;
    const WgNode *node;
    uint32_t part, unit_bytes;
} WgPitchEdit;

// A launch of the kernel, or an opt-in for it, in one instance.
typedef struct WgLaunchRows {
    const WgNode *name;
    WgRangeScope scope;
    WgInterval size;
    double rows[WG_MAX_VARIANTS]; // the most that each part can have
    bool ends_with_accesses;      // the last part's were counted by its indices, and not by the size
} WgLaunchRows;

// How many of the carved arrays are taken as one matrix.
typedef enum WgGrouping { WG_GROUP_ALIKE, WG_GROUP_NONE, WG_GROUP_ALL, WG_GROUPING_COUNT } WgGrouping;

// Where the negative indices of the calls lead.
typedef enum WgBeforeStart { WG_BEFORE_NOTHING, WG_BEFORE_PADDED_ROWS, WG_BEFORE_UNPADDED } WgBeforeStart;

typedef struct WgPitches {
    WgGrouping grouping;
    bool divides;               // any number of indices may be divided by the pitch, in calls too
    uint32_t used_without_rows; // a bit for each part that is accessed even if its pitch is 0
    WgRefusal refusal;          // with a reason, nothing else holds
    bool leaves_parts;          // as they are, though they may have rows
    WgBeforeStart before_start;
    WgPitchedPart parts[WG_MAX_VARIANTS];
    uint32_t count;
    WG_VEC(WgCarving) carvings;
    WG_VEC(WgPitchEdit) edits;
    WG_VEC(WgLaunchRows) launches; // for dynamic memory
    WgInterval static_bytes;       // beside that, over all instances
    WgRecordedArray padded;        // each part that has a pitch is a variant, with the part's number
} WgPitches;

// Sets `parts` and `carvings`. False when they cannot be told.
bool wg_parts_find(WgPitches *pitches, WgUsage *usage, const WgRecordedArray *recorded);
// Sets `padded`. False when the instances that ran do not all have such parts.
bool wg_parts_describe(WgPitches *pitches, WgUsage *usage, const WgRecordedArray *recorded);

// All that is known of one instance as it ran: its arguments and its block too.
WgRangeScope wg_run_scope(const WgUsage *usage, const WgRecordedArray *recorded, size_t index);
bool wg_is_carving(const WgPitches *pitches, const WgPathStep *step);
// Whether any pointer is carved out of the memory past its start.
bool wg_is_carved(const WgUsage *usage);
// The part that a chain of steps ends in.
uint32_t wg_part_of(const WgPitches *pitches, const WgPathStep *last);
// For each unit of the step's index; negative for a step back.
double wg_step_bytes(const WgPathStep *step, const WgRangeScope *scope);
