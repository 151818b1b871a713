// An arithmetic op is folded, done once for all threads, or done on vectors, as its inputs allow.
#include "sim/fast/vectors.h"
#include "sim/jit/plan/lower.h"
#include "sim/jit/plan/planner.h"
#include "sim/machine/provenance/provenance.h"

typedef struct Planning {
    WgPlanner *planner;
    const WgOp *op;
    const WgArithmetic *arithmetic;
    WgPlanned *in[WG_ALU_MAX_OPERANDS], out[WG_ALU_MAX_OPERANDS];
} Planning;

static bool fits(const WgPlanner *planner, uint32_t slot, WgType type) {
    WgSlotClass needed = type == WG_PRED           ? WG_SLOT_PREDICATE
                         : wg_type_bits(type) > 32 ? WG_SLOT_WIDE
                                                   : WG_SLOT_NARROW;
    return wg_slot_class(planner->routine, slot) == needed;
}

// The rule is shown a uniform value only where that is a constant, so what it gives holds for any other.
static bool derive_provenance(const Planning *planning, WgProvenance *provenance) {
    static const WgLaneOffsets unknown;
    WgValue values[3];
    for (unsigned i = 0; i < 3; i++) {
        const WgPlanned *known = planning->in[i < planning->arithmetic->alu.input_count ? i : 0];
        values[i] = (WgValue){.lane_offsets = known->holding == WG_HELD_CONSTANT ? &wg_uniform : &unknown,
                              .base = known->bits,
                              .slot_class = (uint8_t)known->slot_class,
                              .provenance = known->provenance};
    }
    return wg_derive_one_provenance(planning->arithmetic, values, provenance);
}

static void fold(Planning *planning) {
    const WgAluOp *alu = &planning->arithmetic->alu;
    uint64_t in[WG_ALU_MAX_OPERANDS] = {0}, out[WG_ALU_MAX_OPERANDS];
    for (unsigned i = 0; i < alu->input_count; i++)
        in[i] = planning->in[i]->bits ^ (planning->arithmetic->negated >> i & 1);
    alu->lane(alu, out, in);
    for (unsigned i = 0; i < alu->output_count; i++)
        planning->out[i] = (WgPlanned){.holding = WG_HELD_CONSTANT, .bits = out[i]};
}

// ---- Once for all threads ----

static WgCell scalar(const Planning *planning, WgScalarOp kind, WgCell a, WgCell b) {
    bool is_wide = planning->arithmetic->out_size == 8;
    return wg_add_step(planning->planner, (WgScalarStep){.kind = kind, .is_wide = is_wide, .in = {a, b}});
}

// Narrow cells are extended with zeros already.
static WgCell widened(const Planning *planning, unsigned input) {
    WgType type = planning->arithmetic->alu.input_types[input];
    WgCell base = planning->in[input]->base;
    return type == WG_S32 && planning->arithmetic->out_size == 8 ? scalar(planning, WG_S_EXTEND, base, base)
                                                                 : base;
}

static bool compute_integer(const Planning *planning, WgCell *result) {
    const WgAluMode *mode = &planning->arithmetic->alu.mode;
    WgPlanned *const *in = planning->in;
    WgOpcodeId opcode = planning->op->instruction->opcode->id;
    WgScalarStep step = {
        .is_wide = mode->bits == 64, .is_signed = mode->is_signed, .in = {in[0]->base, in[1]->base}};
    if (mode->flags & ~(opcode == WG_OP_SETP ? COMPARISON : LO | WIDE))
        return false;
    switch (opcode) {
    case WG_OP_ADD: step.kind = WG_S_ADD; break;
    case WG_OP_SUB: step.kind = WG_S_SUB; break;
    case WG_OP_AND: step.kind = WG_S_AND; break;
    case WG_OP_OR: step.kind = WG_S_OR; break;
    case WG_OP_XOR: step.kind = WG_S_XOR; break;
    case WG_OP_NOT:
        step.kind = WG_S_XOR;
        step.in[1] = wg_constant_cell(planning->planner, mode->type == WG_PRED ? 1 : UINT64_MAX);
        break;
    case WG_OP_SHL:
    case WG_OP_SHR:
        if (in[1]->holding != WG_HELD_CONSTANT || in[1]->bits >= mode->bits)
            return false;
        step.kind = opcode == WG_OP_SHL ? WG_S_SHL : mode->is_signed ? WG_S_SAR : WG_S_SHR;
        step.number = (uint32_t)in[1]->bits;
        break;
    case WG_OP_SETP:
        step.kind = WG_S_COMPARE;
        step.number = mode->choice & (LESS | EQUAL | GREATER);
        if (!step.number || step.number == (LESS | EQUAL | GREATER))
            return false;
        break;
    case WG_OP_MUL:
    case WG_OP_MAD: {
        WgCell a = widened(planning, 0);
        *result = scalar(planning, WG_S_MUL, a, widened(planning, 1));
        if (opcode == WG_OP_MAD)
            *result = scalar(planning, WG_S_ADD, *result, in[2]->base);
        return true;
    }
    case WG_OP_CVT:
        if (!type_in(mode->source, INT32 | INT64))
            return false;
        step.kind = WG_S_AND; // with itself, at the result's width
        step.in[0] = step.in[1] = widened(planning, 0);
        break;
    default: return false;
    }
    *result = wg_add_step(planning->planner, step);
    return true;
}

static bool compute_float(const Planning *planning, WgCell *result) {
    WgPlanned *const *in = planning->in;
    WgScalarStep step = {.in = {in[0]->base, in[1]->base, in[2]->base}};
    if (planning->arithmetic->alu.mode.flags & ~RN)
        return false;
    switch (planning->op->instruction->opcode->id) {
    case WG_OP_ADD: step.kind = WG_S_ADD_F32; break;
    case WG_OP_SUB: step.kind = WG_S_SUB_F32; break;
    case WG_OP_MUL: step.kind = WG_S_MUL_F32; break;
    case WG_OP_FMA: step.kind = WG_S_FMA_F32; break;
    default: return false;
    }
    *result = wg_add_step(planning->planner, step);
    return true;
}

static bool compute_uniform(Planning *planning) {
    const WgAluOp *alu = &planning->arithmetic->alu;
    WgCell result;
    bool done = planning->arithmetic->registers_fit &&
                (alu->output_types[0] == WG_F32 ? compute_float(planning, &result)
                                                : type_in(alu->mode.type, INT32 | INT64 | TYPE(PRED)) &&
                                                      compute_integer(planning, &result));
    if (done)
        planning->out[0] = wg_known_uniform(planning->planner, result);
    return done;
}

// Adding a uniform value leaves the lane offsets as they are.
static bool move_base(Planning *planning) {
    const WgAluMode *mode = &planning->arithmetic->alu.mode;
    const WgPlanned *a = planning->in[0], *b = planning->in[1];
    bool adds = wg_instruction_is(planning->op->instruction, WG_OP_ADD);
    if ((!adds && !wg_instruction_is(planning->op->instruction, WG_OP_SUB)) || mode->flags ||
        !type_in(mode->type, INT32 | INT64) ||
        (b->holding == WG_HELD_AS_OFFSETS && (!adds || a->holding == b->holding)))
        return false;
    planning->out[0] = (WgPlanned){.holding = WG_HELD_AS_OFFSETS,
                                   .base = scalar(planning, adds ? WG_S_ADD : WG_S_SUB, a->base, b->base),
                                   .lane_offsets = (b->holding == WG_HELD_AS_OFFSETS ? b : a)->lane_offsets};
    return true;
}

static void ask_interpreter(Planning *planning, bool is_uniform) {
    WgScalarStep step = {
        .kind = WG_S_SYMBOLIC, .op = planning->op, .number = planning->arithmetic->alu.input_count};
    for (unsigned i = 0; i < step.number; i++) {
        step.in[i] = planning->in[i]->base;
        step.lane_offsets[i] = planning->in[i]->lane_offsets;
    }
    WgCell base = wg_add_step(planning->planner, step), next = {base.area, base.offset + sizeof(uint64_t)};
    planning->out[0] = is_uniform
                           ? wg_known_uniform(planning->planner, base)
                           : (WgPlanned){.holding = WG_HELD_AS_OFFSETS, .base = base, .lane_offsets = next};
}

// ---- On vectors ----

static bool compute_lanes(Planning *planning) {
    WgPlanner *planner = planning->planner;
    const WgAluOp *alu = &planning->arithmetic->alu;
    for (uint32_t part = 0; part < planner->plan->parts; part++) {
        WgLowering lowering = {planner->graph, planning->op->instruction, alu, {{0}}, {{0}}};
        for (unsigned i = 0; i < alu->input_count; i++) {
            lowering.in[i] = wg_vector_part(planner, planning->in[i], part);
            if (planning->arithmetic->negated >> i & 1)
                lowering.in[i].low = wg_not(planner->graph, lowering.in[i].low);
        }
        if (!wg_lower_integers(&lowering)) {
            memset(lowering.out, 0, sizeof lowering.out);
            if (!wg_lower_floats(&lowering))
                return false;
        }
        for (unsigned i = 0; i < alu->output_count; i++)
            planning->out[i].parts[part] = lowering.out[i];
        if (planner->bit_uses && !planner->bit_uses[planning->op - planner->routine->ops])
            planning->out[0].parts[part].low = wg_any_nan(planner->graph, lowering.out[0].low);
    }
    return true;
}

// ---- Choosing ----

static void copy(Planning *planning) {
    WgPlanner *planner = planning->planner;
    const WgPlanned *source = planning->in[0];
    uint64_t addend = planning->arithmetic->addend;
    WgPlanned *result = &planning->out[0];
    *result = *source;
    if (addend && source->holding != WG_HELD_AS_LANES) {
        result->base = scalar(planning, WG_S_ADD, source->base, wg_constant_cell(planner, addend));
        memset(result->parts, 0, sizeof result->parts);
    }
    for (uint32_t part = 0; addend && source->holding == WG_HELD_AS_LANES && part < planner->plan->parts;
         part++) {
        WgVector *lanes = &result->parts[part];
        WgNodeId added = lanes->high ? wg_constant_64(planner->graph, addend)
                                     : wg_constant_32(planner->graph, (uint32_t)addend);
        lanes->low = wg_binary(planner->graph, lanes->high ? WG_V_ADD_64 : WG_V_ADD_32, lanes->low, added);
        if (lanes->high)
            lanes->high = wg_binary(planner->graph, WG_V_ADD_64, lanes->high, added);
    }
}

static bool compute(Planning *planning, const WgSeenOp *seen) {
    const WgArithmetic *arithmetic = planning->arithmetic;
    WgHolding worst = WG_HELD_CONSTANT;
    for (unsigned i = 0; i < arithmetic->alu.input_count; i++)
        worst = WG_MIN(worst, planning->in[i]->holding);
    const WgFastArithmetic *fast = planning->op->detail;
    if (worst == WG_HELD_CONSTANT) {
        fold(planning);
    } else if (arithmetic->copies && arithmetic->registers_fit) {
        copy(planning);
    } else if (worst == WG_HELD_UNIFORM) {
        if (!fast->symbolic)
            return false;
        if (!compute_uniform(planning))
            ask_interpreter(planning, true);
    } else if (worst == WG_HELD_AS_LANES || !fast->symbolic || !fast->may_stay_symbolic ||
               seen->lost_offsets) {
        return planning->op->instruction->opcode->family == WG_FAMILY_ARITHMETIC && compute_lanes(planning);
    } else if (!move_base(planning)) {
        ask_interpreter(planning, false);
    }
    return true;
}

bool wg_plan_arithmetic(WgPlanner *planner, const WgOp *op, const WgSeenOp *seen) {
    const WgArithmetic *arithmetic = op->detail;
    const WgAluOp *alu = &arithmetic->alu;
    Planning planning = {.planner = planner, .op = op, .arithmetic = arithmetic};
    for (unsigned i = 0; i < alu->output_count; i++)
        if (!fits(planner, arithmetic->outputs[i], alu->output_types[i]))
            return false;
    for (unsigned i = 0; i < WG_ALU_MAX_OPERANDS; i++) {
        if (i < alu->input_count && !fits(planner, op->in[i], alu->input_types[i]))
            return false;
        planning.in[i] = wg_read_register(planner, op->in[i], seen->inputs[i]);
    }
    WgProvenance provenance;
    if (!derive_provenance(&planning, &provenance) || !compute(&planning, seen))
        return false;
    for (unsigned i = 0; i < alu->output_count; i++)
        wg_write_register(planner, arithmetic->outputs[i], planning.out[i],
                          i ? WG_NO_PROVENANCE : provenance);
    return true;
}
