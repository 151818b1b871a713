#include "banks/copy.h"

#include "banks/phases.h"
#include "base/bits.h"

enum { LINE_BYTES = 128, CHUNK_BYTES = 16, EXCHANGED_BITS = 0x30 };

// A lane goes after the last one before it that needs the same bank, on either side.
static uint32_t phase_through_l1(const WgCopyRequest *request, uint32_t lanes) {
    uint8_t target_turns[WG_MAX_BANKS] = {0}, source_turns[WG_MAX_BANKS] = {0};
    uint32_t last = 0;
    WG_EACH_BIT (lane, lanes) {
        uint8_t *target = &target_turns[request->targets.address[lane] % LINE_BYTES / 4];
        uint8_t *source = &source_turns[request->sources[lane] % LINE_BYTES / 4];
        *target = *source = 1 + WG_MAX(*target, *source);
        last = WG_MAX(last, *target);
    }
    return last;
}

static uint32_t wavefronts_through_l1(const WgCopyRequest *request) {
    uint32_t phase_lanes = LINE_BYTES / request->targets.bytes, wavefronts = 0;
    for (uint32_t first = 0; first < WG_WARP_LANES; first += phase_lanes)
        wavefronts += phase_through_l1(request, request->targets.active & wg_lane_range(first, phase_lanes));
    return wavefronts;
}

// Whether another lane copies the other half of this lane's 32-byte sector to the other half of its target.
static bool fills_sector(const WgCopyRequest *request, uint32_t lane) {
    WG_EACH_BIT (other, request->targets.active)
        if (request->sources[other] == (request->sources[lane] ^ CHUNK_BYTES) &&
            request->targets.address[other] == (request->targets.address[lane] ^ CHUNK_BYTES))
            return true;
    return false;
}

// One wavefront moves data from one line of global memory to one row of banks, with one exchange of chunks,
// and either whole sectors, their lower halves or their upper ones.
typedef struct Route {
    uint64_t line;
    uint32_t row, exchange, halves;
} Route;

static Route route_of(const WgCopyRequest *request, uint32_t lane) {
    uint64_t source = request->sources[lane];
    uint32_t target = request->targets.address[lane];
    return (Route){.line = source / LINE_BYTES,
                   .row = target / LINE_BYTES,
                   .exchange = (source ^ target) & EXCHANGED_BITS,
                   .halves = fills_sector(request, lane) ? 3 : 1 + source / CHUNK_BYTES % 2};
}

static bool same_route(Route a, Route b) {
    return a.line == b.line && a.row == b.row && a.exchange == b.exchange && a.halves == b.halves;
}

static uint32_t wavefronts_past_l1(const WgCopyRequest *request) {
    Route routes[WG_WARP_LANES];
    uint32_t count = 0;
    WG_EACH_BIT (lane, request->targets.active) {
        routes[count] = route_of(request, lane);
        uint32_t first = 0;
        while (!same_route(routes[first], routes[count]))
            first++;
        count += first == count;
    }
    return count;
}

static bool repeats_address(const WgCopyRequest *request) {
    WG_EACH_BIT (lane, request->targets.active)
        WG_EACH_BIT (other, request->targets.active & wg_lane_range(0, lane))
            if (request->sources[other] == request->sources[lane] ||
                request->targets.address[other] == request->targets.address[lane])
                return true;
    return false;
}

WgCopyCost wg_copy_cost(const WgCopyRequest *request, WgBankCost shared_side) {
    uint32_t wavefronts = request->bypasses_l1 ? wavefronts_past_l1(request) : wavefronts_through_l1(request);
    uint32_t phases = shared_side.wavefronts - shared_side.conflicts;
    uint32_t excess = wavefronts - WG_MIN(wavefronts, phases);
    uint32_t conflicts = WG_MIN(shared_side.conflicts, excess);
    return (WgCopyCost){.wavefronts = wavefronts,
                        .conflicts = conflicts,
                        .global_wavefronts = excess - conflicts,
                        .exact = !request->bypasses_l1 || !repeats_address(request)};
}
