#include "sim/ops/control/collective.h"

// What a lane that takes no part gives is undefined; here it is 0. A lane that is missing from its own mask
// is a fault already, so what it gives and gets is no second one.
static void shuffle(WgExchange *exchange, uint32_t lane) {
    uint32_t source;
    bool valid =
        wg_shuffle_source(exchange->kind, lane, exchange->distances[lane], exchange->bounds[lane], &source);
    bool present = exchange->lanes >> source & 1;
    bool stray =
        !((exchange->members[lane] | exchange->unnamed) >> source & 1) && !(exchange->unnamed >> lane & 1);
    exchange->strays |= (uint32_t)stray << lane;
    exchange->sources[lane] = (uint8_t)source;
    exchange->truth |= (uint32_t)valid << lane;
    exchange->results[lane] = present ? (uint32_t)exchange->values[source] : 0;
    if (exchange->tainted)
        exchange->result_taints[lane] = present ? exchange->taints[source] : (WgTaint){0};
}

static uint32_t lanes_holding(const WgExchange *exchange, uint32_t members, int64_t value) {
    uint32_t lanes = 0;
    WG_EACH_BIT (lane, members)
        lanes |= (uint32_t)(exchange->values[lane] == value) << lane;
    return lanes;
}

static uint32_t reduce(const WgExchange *exchange, uint32_t members) {
    int64_t total = exchange->values[__builtin_ctz(members)];
    WG_EACH_BIT (lane, members & (members - 1)) {
        int64_t value = exchange->values[lane];
        switch (exchange->kind) {
        case WG_REDUCE_ADD: total += value; break;
        case WG_REDUCE_AND: total &= value; break;
        case WG_REDUCE_OR: total |= value; break;
        case WG_REDUCE_XOR: total ^= value; break;
        case WG_REDUCE_MIN: total = WG_MIN(total, value); break;
        default: total = WG_MAX(total, value);
        }
    }
    return (uint32_t)total;
}

static uint32_t combine(const WgExchange *exchange, uint32_t members, uint32_t lane) {
    switch (exchange->kind) {
    case WG_VOTE_ALL: return !lanes_holding(exchange, members, 0);
    case WG_VOTE_ANY: return lanes_holding(exchange, members, 1) != 0;
    case WG_VOTE_SAME: return lanes_holding(exchange, members, exchange->values[lane]) == members;
    case WG_BALLOT: return lanes_holding(exchange, members, 1);
    case WG_MATCH_ANY: return lanes_holding(exchange, members, exchange->values[lane]);
    case WG_MATCH_ALL:
        return lanes_holding(exchange, members, exchange->values[lane]) == members ? members : 0;
    case WG_ELECT: return (uint32_t)__builtin_ctz(members);
    default: return reduce(exchange, members);
    }
}

// A vote is defined if a defined lane decides it, and a ballot or a match is so bit by bit.
static WgTaint combine_taints(const WgExchange *exchange, uint32_t members, uint32_t lane) {
    uint32_t undefined = 0;
    WG_EACH_BIT (member, members)
        undefined |= (uint32_t)(exchange->taints[member].bits != 0) << member;
    WgCollective kind = exchange->kind;
    bool decided = (kind == WG_VOTE_ALL || kind == WG_VOTE_ANY) &&
                   lanes_holding(exchange, members & ~undefined, kind == WG_VOTE_ANY);
    if (!undefined || decided)
        return (WgTaint){0};
    bool by_bit = kind == WG_BALLOT || (kind == WG_MATCH_ANY && !(undefined >> lane & 1));
    return wg_computed(by_bit ? undefined : UINT32_MAX, exchange->taints[__builtin_ctz(undefined)]);
}

void wg_exchange(WgExchange *exchange) {
    WgCollective kind = exchange->kind;
    uint32_t last_members = 0, result = 0;
    exchange->truth = exchange->strays = 0;
    WG_EACH_BIT (lane, exchange->lanes) {
        if (wg_is_shuffle(kind)) {
            shuffle(exchange, lane);
            continue;
        }
        uint32_t members = exchange->members[lane];
        if (members != last_members || kind == WG_MATCH_ANY)
            result = combine(exchange, members, lane);
        last_members = members;
        exchange->results[lane] = result;
        exchange->truth |= (uint32_t)(kind == WG_ELECT ? result == lane : result != 0) << lane;
        if (exchange->tainted)
            exchange->result_taints[lane] = combine_taints(exchange, members, lane);
    }
}
