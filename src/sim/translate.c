#include "sim/translate.h"

#include "sim/machine/op.h"
#include "sim/machine/provenance/provenance.h"
#include "sim/machine/registers/special.h"
#include "sim/machine/specialiser.h"
#include "sim/schedule/scheduler.h"

#include <stdlib.h>

static bool is_kernel_parameter(const WgFunction *function, const WgVariable *variable) {
    for (uint32_t i = 0; function->is_kernel && i < function->parameter_count; i++)
        if (function->parameters[i] == variable)
            return true;
    return false;
}

static bool bind_variable(WgDecoder *decoder, const WgOp *op, const WgVariable *variable,
                          WgBinding *binding) {
    const WgProgram *program = decoder->program;
    const WgFunction *function = decoder->routine->function;
    if (variable->space == WG_GLOBAL || variable->space == WG_CONST) {
        binding->value += program->host->address_of(program->host->context, variable);
        return true;
    }
    if (variable->space != WG_SHARED && variable->owner == function) {
        binding->kind = is_kernel_parameter(function, variable) ? WG_BIND_PARAMETER : WG_BIND_FRAME_ADDRESS;
        binding->value += variable->offset;
        return true;
    }
    for (uint32_t i = 0; i < program->placement->count; i++) {
        if (program->placement->variables[i].variable == variable) {
            binding->kind = WG_BIND_SHARED_ADDRESS;
            binding->value += program->placement->variables[i].offset;
            binding->provenance =
                i + 1 < WG_FIRST_LOCAL_PROVENANCE ? (WgProvenance)(i + 1) : WG_NO_PROVENANCE;
            return true;
        }
    }
    return wg_instruction_fail(op->instruction, decoder->error, "`%s` has no place in this kernel's memory",
                               variable->name);
}

static bool bind(WgDecoder *decoder, const WgOp *op, const WgOperand *operand, uint32_t *slot) {
    const WgInstruction *instruction = op->instruction;
    WgBinding binding = {.kind = WG_BIND_LITERAL, .value = operand->value, .slot_class = WG_SLOT_WIDE};
    switch (operand->kind) {
    case WG_OPERAND_INTEGER: binding.provenance = wg_local_provenance(decoder, instruction); break;
    case WG_OPERAND_FLOAT32:
    case WG_OPERAND_FLOAT64:
        if (instruction->type_count)
            binding.value = wg_literal_bits(operand, instruction->types[0]);
        break;
    case WG_OPERAND_SPECIAL:
        if (!wg_special_bind(operand->name, &binding))
            return wg_instruction_fail(instruction, decoder->error,
                                       "the special register `%s` is not supported", operand->name);
        break;
    case WG_OPERAND_VARIABLE:
        if (!bind_variable(decoder, op, operand->variable, &binding))
            return false;
        break;
    case WG_OPERAND_FUNCTION: binding.value += wg_function_address(operand->function); break;
    case WG_OPERAND_SINK: binding = (WgBinding){.kind = WG_BIND_SINK, .slot_class = WG_SLOT_WIDE}; break;
    default: break;
    }
    return wg_decode_binding(decoder, binding, slot);
}

static bool is_compound(const WgOperand *operand) {
    return operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR ||
           operand->kind == WG_OPERAND_PAIR || operand->kind == WG_OPERAND_LIST;
}

static uint32_t count_slots(const WgFlow *flow, const WgOperand *operand) {
    if (operand->kind == WG_OPERAND_REGISTER)
        return flow->registers[operand->index].type == WG_B128 ? 2 : 1;
    if (!is_compound(operand))
        return operand->kind != WG_OPERAND_LABEL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < operand->count; i++)
        count += count_slots(flow, &operand->items[i]);
    return count;
}

static bool fill_slots(WgDecoder *decoder, const WgOp *op, const WgOperand *operand, uint32_t **next) {
    const WgRoutine *routine = decoder->routine;
    if (operand->kind == WG_OPERAND_REGISTER) {
        for (uint32_t half = 0; half < count_slots(&routine->flow, operand); half++)
            *(*next)++ = routine->flow.slot_of[operand->index] + half;
        return true;
    }
    if (!is_compound(operand))
        return operand->kind == WG_OPERAND_LABEL || bind(decoder, op, operand, (*next)++);
    for (uint32_t i = 0; i < operand->count; i++)
        if (!fill_slots(decoder, op, &operand->items[i], next))
            return false;
    return true;
}

static bool decode_operands(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    WgSlots *operands = wg_decode_allocate(decoder, instruction->operand_count, sizeof *operands);
    if (!operands)
        return false;
    op->operands = operands;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        uint32_t count = count_slots(&decoder->routine->flow, &instruction->operands[i]);
        uint32_t *next = wg_decode_allocate(decoder, count, sizeof *next);
        operands[i] = (WgSlots){next, count};
        if (!next || !fill_slots(decoder, op, &instruction->operands[i], &next))
            return false;
    }
    if (!instruction->guard)
        return true;
    uint32_t *guard = &op->guard;
    op->guard_negated = instruction->guard->negated;
    return fill_slots(decoder, op, instruction->guard, &guard);
}

static void run_hint(WgBlock *block, const WgOp *op) {
    if (op->instruction->operand_count && op->instruction->operands[0].written)
        wg_write_uniform(block, wg_operand(block, op, 0, 0), 0);
}

bool wg_decode_hint(WgDecoder *decoder, WgOp *op) {
    (void)decoder;
    op->handler = run_hint;
    return true;
}

bool wg_decode_unsupported(WgDecoder *decoder, WgOp *op) {
    return wg_instruction_fail(op->instruction, decoder->error, "the instruction `%s` is not supported",
                               op->instruction->opcode->name);
}

static bool choose_handler(WgDecoder *decoder, WgOp *op) {
    static WgDecode *const decoders[] = {
#define OPCODE(ID, NAME, FAMILY, DECODER, ...) wg_decode_##DECODER,
#include "isa/ptx/opcodes.def"
#undef OPCODE
        [WG_OP_UNKNOWN_FORM] = wg_decode_unsupported,
    };
    const WgOpcode *opcode = op->instruction->opcode;
    op->collective_warps = opcode->family == WG_FAMILY_MATRIX;
    return decoders[opcode->id](decoder, op);
}

static bool decode_op(WgDecoder *decoder, WgOp *op) {
    if (!op->instruction)
        return wg_decode_control(decoder, op);
    op->polls = wg_polls(op->instruction);
    if ((op->instruction->opcode->family != WG_FAMILY_REFUSED && !decode_operands(decoder, op)) ||
        !choose_handler(decoder, op))
        return false;
    if (!op->run_one)
        op->run_one = op->collective_warps     ? wg_run_collective
                      : op->instruction->guard ? wg_run_guarded
                                               : op->handler;
    return true;
}

static bool keep_bindings(WgDecoder *decoder) {
    WgRoutine *routine = decoder->routine;
    WgBinding *bindings = wg_decode_allocate(decoder, decoder->bindings.count, sizeof *bindings);
    uint32_t *varying = wg_decode_allocate(decoder, decoder->bindings.count, sizeof *varying);
    if (!bindings || !varying)
        return false;
    routine->bindings = bindings;
    routine->varying = varying;
    routine->binding_count = (uint32_t)decoder->bindings.count;
    for (uint32_t i = 0; i < routine->binding_count; i++) {
        bindings[i] = decoder->bindings.items[i];
        if (bindings[i].kind == WG_BIND_SPECIAL || bindings[i].kind == WG_BIND_FRAME_ADDRESS)
            varying[routine->varying_count++] = i;
    }
    decoder->program->most_slots =
        WG_MAX(decoder->program->most_slots, routine->flow.slot_count + routine->binding_count);
    return true;
}

// NULL on failure.
static WgOp *decode_steps(WgDecoder *decoder, const WgStep *steps, uint32_t count, uint32_t *next_index) {
    WgOp *ops = wg_decode_allocate(decoder, count, sizeof *ops);
    for (uint32_t i = 0; ops && i < count; i++) {
        ops[i] = (WgOp){.instruction = steps[i].instruction, .step = &steps[i], .index = *next_index};
        decoder->program->instruction_of[(*next_index)++] = steps[i].instruction;
        if (!decode_op(decoder, &ops[i]))
            return NULL;
        ops[i].run = ops[i].run_one;
    }
    return ops;
}

static bool is_local_of(const WgVariable *variable, const WgFunction *function) {
    return variable->owner == function && variable->space == WG_LOCAL;
}

static bool list_local_variables(WgDecoder *decoder) {
    const WgModule *module = decoder->program->module;
    WgRoutine *routine = decoder->routine;
    uint32_t count = 0;
    for (uint32_t i = 0; i < module->variable_count; i++)
        count += is_local_of(module->variables[i], routine->function);
    WgLocalArray *variables = wg_decode_allocate(decoder, count, sizeof *variables);
    for (uint32_t i = 0; variables && i < module->variable_count; i++) {
        const WgVariable *variable = module->variables[i];
        if (is_local_of(variable, routine->function))
            variables[routine->local_variable_count++] =
                (WgLocalArray){variable->offset, variable->offset + (uint32_t)variable->size};
    }
    routine->local_variables = variables;
    return variables;
}

static bool decode_routine(WgProgram *program, WgRoutine *routine, uint32_t *next_index, WgError *error) {
    WgDecoder decoder = {.program = program, .routine = routine, .error = error};
    const WgFlow *flow = &routine->flow;
    if (!list_local_variables(&decoder) || !wg_decode_local_arrays(&decoder))
        return false;
    routine->fixed_ops = decode_steps(&decoder, flow->fixed_steps, flow->fixed_count, next_index);
    routine->ops =
        routine->fixed_ops ? decode_steps(&decoder, flow->steps, flow->step_count, next_index) : NULL;
    bool decoded = routine->ops && keep_bindings(&decoder);
    free(decoder.bindings.items);
    wg_map_free(&decoder.binding_slots);
    return decoded;
}

static bool analyse_routines(WgProgram *program, const WgFunction *kernel, WgLaunchInvariance *hoists,
                             WgError *error) {
    const WgModule *module = program->module;
    bool *reached = wg_arena_alloc(&program->arena, module->function_count, sizeof *reached);
    program->routine_of =
        wg_arena_alloc(&program->arena, module->function_count, sizeof *program->routine_of);
    if (!reached || !program->routine_of || !wg_module_reach(module, kernel, reached))
        return wg_out_of_memory(error);
    for (uint32_t i = 0; i < module->function_count; i++) {
        if (!reached[i] || !module->functions[i]->has_body)
            continue;
        WgRoutine *routine = program->routine_of[i] = wg_arena_alloc(&program->arena, 1, sizeof *routine);
        if (!routine)
            return wg_out_of_memory(error);
        routine->function = module->functions[i];
        WgFlowOptions options = {.fuses = !routine->function->source->debug,
                                 .promotes_parameters = hoists,
                                 .is_launch_invariant = routine->function == kernel ? hoists : NULL};
        if (!wg_flow_analyse(routine->function, options, &program->arena, &routine->flow, error))
            return false;
        program->op_count += routine->flow.step_count + routine->flow.fixed_count;
    }
    program->kernel = program->routine_of[kernel->index];
    return program->kernel || WG_FAIL(error, "the program holds no PTX for the kernel `%s`", kernel->name);
}

static bool decode_routines(WgProgram *program, WgError *error) {
    program->instruction_of =
        wg_arena_alloc(&program->arena, program->op_count, sizeof *program->instruction_of);
    if (!program->instruction_of)
        return wg_out_of_memory(error);
    for (uint32_t i = 0, next_index = 0; i < program->module->function_count; i++)
        if (program->routine_of[i] && !decode_routine(program, program->routine_of[i], &next_index, error))
            return false;
    return true;
}

WgProgram *wg_translate(const WgModule *module, const WgFunction *kernel, const WgPlacement *placement,
                        const WgHost *host, WgLaunchInvariance *hoists, WgError *error) {
    WgProgram *program = malloc(sizeof *program);
    if (!program) {
        wg_out_of_memory(error);
        return NULL;
    }
    *program = (WgProgram){.module = module,
                           .placement = placement,
                           .host = host,
                           .primitives = {.loops = wg_plain_loops,
                                          .span_is_defined = wg_span_is_defined_by_thread,
                                          .define_span = wg_define_span_by_thread}};
    if (analyse_routines(program, kernel, hoists, error) && decode_routines(program, error))
        return program;
    wg_program_free(program);
    return NULL;
}

bool wg_program_polls(const WgProgram *program) {
    return program->polls;
}

void wg_program_free(WgProgram *program) {
    if (!program)
        return;
    for (WgTier tier = WG_TIERS; tier--;)
        if (program->specialisers[tier] && program->specialisers[tier]->release)
            program->specialisers[tier]->release(program);
    wg_arena_free(&program->arena);
    free(program);
}
