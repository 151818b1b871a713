#include "check/naming.h"

#include "base/demangle.h"
#include "results/python/python.h"

#include <stdio.h>
#include <string.h>

// ---- Places ----

const WgPlace *wg_own_place(const WgInstruction *instruction) {
    const WgPlace *place = instruction->place;
    while (place && (!place->line || wg_is_library_file(place->file)))
        place = place->inlined_at;
    return place;
}

// NULL when there are none or several.
static const WgInstruction *only_call_of(const WgCheckContext *context, const WgFunction *callee) {
    const WgModule *module = context->kernel.module;
    const WgInstruction *only = NULL;
    for (uint32_t f = 0; f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        for (uint32_t i = 0; context->reached[f] && i < function->instruction_count; i++) {
            const WgInstruction *call = &function->instructions[i];
            if (call->opcode->family != WG_FAMILY_CONTROL || !wg_instruction_is(call, WG_OP_CALL) ||
                call->operands[1].kind != WG_OPERAND_FUNCTION || call->operands[1].function != callee)
                continue;
            if (only && only->place != call->place)
                return NULL;
            only = call;
        }
    }
    return only;
}

static const WgInstruction *only_own_call(const WgCheckContext *context, const WgInstruction *instruction) {
    enum { MAX_DEPTH = 64 }; // ends the walk in a recursion
    for (int depth = 0; instruction && !instruction->function->is_kernel && depth < MAX_DEPTH; depth++) {
        instruction = only_call_of(context, instruction->function);
        if (instruction && wg_own_place(instruction))
            return instruction;
    }
    return NULL;
}

static const WgPlace *outermost_place(const WgInstruction *instruction) {
    const WgPlace *outermost = NULL;
    for (const WgPlace *place = instruction->place; place; place = place->inlined_at)
        if (place->line)
            outermost = place;
    return outermost;
}

static WgSourcePlace source_place(const WgPlace *place) {
    return (WgSourcePlace){place->file, place->line, place->column};
}

// Lists the places from an instruction outwards, short of `end`. With NULL `places`, only counts them.
static size_t list_inlined(const WgInstruction *instruction, const WgPlace *end, WgSourcePlace *places) {
    size_t count = 0;
    for (const WgPlace *place = instruction ? instruction->place : NULL; place && place != end;
         place = place->inlined_at) {
        if (place->line && places)
            places[count] = source_place(place);
        count += place->line != 0;
    }
    return count;
}

static bool list_callers(const WgPlace *own, WgArena *arena, WgInlineChain *chain) {
    size_t depth = 0;
    for (const WgPlace *call = own->inlined_at; call; call = call->inlined_at)
        depth++;
    if (!depth)
        return true;
    WgSourcePlace *callers = wg_arena_alloc(arena, depth, sizeof *callers);
    for (const WgPlace *call = own->inlined_at; callers && call; call = call->inlined_at)
        if (call->line && !wg_is_library_file(call->file))
            callers[chain->caller_count++] = source_place(call);
    chain->callers = callers;
    return callers;
}

bool wg_call_site_place(const WgCheckContext *context, WgCallSite call_site, WgArena *arena,
                        WgSourcePlace *place, WgInlineChain *inlined) {
    const WgInstruction *instruction = call_site.instruction, *call = call_site.call;
    const WgPlace *own = wg_own_place(instruction);
    if (!own && !call && context->in_library[instruction->id])
        call = only_own_call(context, instruction);
    if (!own)
        own = call ? wg_own_place(call) : outermost_place(instruction);

    *inlined = (WgInlineChain){0};
    if (!own) {
        *place = (WgSourcePlace){instruction->function->source->name, instruction->ptx_line, 0};
        return true;
    }
    *place = source_place(own);
    if (!list_callers(own, arena, inlined))
        return false;
    size_t inner = list_inlined(instruction, own, NULL), count = inner + list_inlined(call, own, NULL);
    if (!count)
        return true;
    WgSourcePlace *places = wg_arena_alloc(arena, count, sizeof *places);
    if (!places)
        return false;
    list_inlined(instruction, own, places);
    list_inlined(call, own, places + inner);
    inlined->places = places;
    inlined->count = count;
    return true;
}

bool wg_user_place(const WgCheckContext *context, const WgInstruction *instruction, WgArena *arena,
                   WgSourcePlace *place, WgInlineChain *inlined) {
    return wg_call_site_place(context, (WgCallSite){instruction, NULL}, arena, place, inlined);
}

static size_t depth_of(const WgPlace *place) {
    size_t depth = 0;
    for (; place->inlined_at; place = place->inlined_at)
        depth++;
    return depth;
}

bool wg_divergent_branches(WgCallSite a, WgCallSite b, const WgPlace *places[2]) {
    const WgPlace *own[] = {wg_own_place(a.call ? a.call : a.instruction),
                            wg_own_place(b.call ? b.call : b.instruction)};
    if (!own[0] || !own[1])
        return false;
    const WgPlace *x = own[0], *y = own[1];
    while (x->inlined_at != y->inlined_at) {
        if (depth_of(x) > depth_of(y))
            x = x->inlined_at;
        else
            y = y->inlined_at;
    }
    bool usable = x->line && y->line && !wg_is_library_file(x->file) && !wg_is_library_file(y->file);
    places[0] = usable ? x : own[0];
    places[1] = usable ? y : own[1];
    return true;
}

WgSourcePlace wg_kernel_place(const WgFunction *kernel) {
    WgSourcePlace place = {0};
    for (uint32_t i = 0; i < kernel->instruction_count && !place.file; i++) {
        const WgPlace *outermost = outermost_place(&kernel->instructions[i]);
        if (outermost)
            place = (WgSourcePlace){outermost->file, outermost->line, 0};
    }
    if (!place.file && wg_is_framework_file(kernel->source->name))
        place.file = kernel->source->name;
    return place;
}

WgKernelRecord *wg_kernel_entry(WgRecord *record, const WgFunction *kernel) {
    WgSourcePlace place = wg_kernel_place(kernel);
    WgArena arena = {0};
    const char *name = wg_demangle(kernel->name, &arena);
    name = name ? wg_python_kernel_name(kernel->name, name, place, kernel->source->text, &arena) : NULL;
    WgKernelRecord *entry = name ? wg_record_kernel(record, kernel->name, name, place) : NULL;
    if (entry)
        entry->target = kernel->source->sm;
    wg_arena_free(&arena);
    return entry;
}

// ---- Variables ----

const char *wg_variable_name(const char *symbol, WgArena *arena) {
    // The compiler splits a small struct or array into scalars, and marks them with suffixes from "_$_".
    const char *suffix = strstr(symbol, "_$_");
    const char *whole = suffix ? wg_arena_strndup(arena, symbol, suffix - symbol) : symbol;
    // With separate compilation, internal names get a prefix that names their file.
    const char *mangled = whole && strncmp(whole, "__nv_static_", 12) == 0 ? strstr(whole, "__Z") : NULL;
    const char *name = whole ? wg_demangle(mangled ? mangled + 1 : whole, arena) : NULL;
    if (!name)
        return NULL;
    const char *last = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (at[0] == ':' && at[1] == ':' && (depth <= 0 || name[strlen(name) - 1] != '>'))
            last = at + 2;
    }
    return last;
}

uint32_t wg_variable_bytes(const WgCheckContext *context, uint32_t index) {
    const WgPlacedVariable *placed = &context->kernel.placement->variables[index];
    if (!placed->is_dynamic)
        return (uint32_t)placed->variable->size;
    return context->dynamic_bytes;
}

WgSharedVariable *wg_variable_entry(const WgCheckContext *context, uint32_t index, WgRecord *record,
                                    WgKernelRecord *kernel) {
    const WgPlacedVariable *placed = &context->kernel.placement->variables[index];
    WgArena arena = {0};
    WgSharedVariable variable = {
        .name = wg_variable_name(placed->variable->name, &arena),
        .symbol = placed->variable->name,
        .offset = placed->offset,
        .bytes = wg_variable_bytes(context, index),
        .alignment = placed->variable->alignment,
        .dynamic = placed->is_dynamic,
    };
    WgSharedVariable *entry = variable.name ? wg_record_variable(record, kernel, &variable) : NULL;
    wg_arena_free(&arena);
    return entry;
}

uint16_t wg_variable_at(const WgCheckContext *context, uint32_t address) {
    const WgPlacement *placement = context->kernel.placement;
    for (uint32_t i = 0; i < placement->count; i++)
        if (address - placement->variables[i].offset < wg_variable_bytes(context, i))
            return (uint16_t)i;
    return WG_NO_VARIABLE;
}

// ---- Threads ----

WgDim3 wg_thread_index(const WgCheckContext *context, uint32_t thread) {
    WgDim3 size = context->block;
    return (WgDim3){thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
}

static WgName name_index(const char *noun, WgDim3 index, WgDim3 size) {
    WgName name;
    if (size.z > 1)
        snprintf(name.text, sizeof name.text, "%s (%u,%u,%u)", noun, index.x, index.y, index.z);
    else if (size.y > 1)
        snprintf(name.text, sizeof name.text, "%s (%u,%u)", noun, index.x, index.y);
    else
        snprintf(name.text, sizeof name.text, "%s %u", noun, index.x);
    return name;
}

WgName wg_thread_name(const WgCheckContext *context, uint32_t thread) {
    return name_index("thread", wg_thread_index(context, thread), context->block);
}

WgName wg_block_name(const WgCheckContext *context, WgDim3 block) {
    return name_index("block", block, context->grid);
}

// ---- Instructions ----

WgSiteOp wg_site_op(const WgInstruction *instruction) {
    const WgOpcode *opcode = instruction->opcode;
    switch (opcode->access) {
    case WG_STORES: return opcode->id == WG_OP_STMATRIX ? WG_SITE_STMATRIX : WG_SITE_STORE;
    case WG_UPDATES: return WG_SITE_ATOMIC;
    case WG_COPIES: return opcode->async == WG_ASYNC_BULK ? WG_SITE_BULK_COPY : WG_SITE_ASYNC_COPY;
    default:
        return opcode->id == WG_OP_LDMATRIX    ? WG_SITE_LDMATRIX
               : opcode->async == WG_ASYNC_MMA ? WG_SITE_MMA
                                               : WG_SITE_LOAD;
    }
}
