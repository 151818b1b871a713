#include "check/parts.h"

#include "base/demangle.h"
#include "results/source/formula.h"
#include "results/source/plain.h"

#include <string.h>

// ---- Asking ----

const WgKernelFacts *wg_facts_in_any_case(const WgCheckContext *context) {
    const WgFunction *kernel = context->kernel.function;
    WgSourcePlace place = wg_kernel_place(kernel);
    if (context->facts || !wg_may_have_facts(place.file))
        return context->facts;
    WgArena arena = {0};
    const char *name = wg_demangle(kernel->name, &arena);
    const WgKernelFacts *facts = name ? wg_kernel_facts(name, place.file, kernel->source->sm) : NULL;
    wg_arena_free(&arena);
    return facts;
}

typedef WG_VEC(const char *) Files;

static bool list_own_files(const WgCheckContext *context, Files *files) {
    WgMap seen = {0};
    bool done = true;
    WG_EACH_INSTRUCTION (instruction, context) {
        for (const WgPlace *place = instruction->place; done && place; place = place->inlined_at) {
            if (wg_map_get(&seen, (const void *)&place->file, sizeof place->file))
                continue;
            done = wg_map_put(&seen, (const void *)&place->file, sizeof place->file, files) &&
                   (wg_is_library_file(place->file) || WG_PUSH(files, place->file));
        }
    }
    wg_map_free(&seen);
    return done;
}

bool wg_facts_if_parts(const WgCheckContext *context, const WgKernelFacts **facts) {
    const WgPlacement *placement = context->kernel.placement;
    *facts = NULL;
    if (!placement->count || !wg_may_have_facts(wg_kernel_place(context->kernel.function).file))
        return true;
    Files files = {0};
    WgArena arena = {0};
    bool done = list_own_files(context, &files), are_plain = true;
    for (uint32_t i = 0; done && are_plain && i < placement->count; i++) {
        const WgPlacedVariable *placed = &placement->variables[i];
        const char *name = wg_variable_name(placed->variable->name, &arena);
        done = name;
        are_plain = done && wg_is_plain_variable(name, placed->is_dynamic, files.items, files.count);
    }
    free((void *)files.items);
    wg_arena_free(&arena);
    return done && (are_plain || (*facts = wg_facts_in_any_case(context)));
}

// ---- Where parts lie ----

const WgDeclaredVariable *wg_declared_as(const WgCheckContext *context, const WgKernelFacts *facts,
                                         uint32_t index) {
    const WgPlacedVariable *placed = &context->kernel.placement->variables[index];
    WgArena arena = {0};
    WgSharedVariable variable = {.name = wg_variable_name(placed->variable->name, &arena),
                                 .symbol = placed->variable->name,
                                 .bytes = (uint32_t)placed->variable->size,
                                 .dynamic = placed->is_dynamic};
    const WgDeclaredVariable *declared = variable.name ? wg_facts_variable(facts, &variable) : NULL;
    wg_arena_free(&arena);
    return declared;
}

// An `extern` array may be declared several times, and is one by its name.
static uint32_t placed_index(const WgCheckContext *context, const WgKernelFacts *facts,
                             const WgDeclaredVariable *variable) {
    for (uint32_t i = 0; i < context->kernel.placement->count; i++) {
        const WgPlacedVariable *placed = &context->kernel.placement->variables[i];
        if (placed->is_dynamic ? variable->bytes : variable->bytes != placed->variable->size)
            continue;
        const WgDeclaredVariable *declared =
            strstr(placed->variable->name, variable->name) ? wg_declared_as(context, facts, i) : NULL;
        if (declared == variable ||
            (declared && placed->is_dynamic && !strcmp(declared->name, variable->name)))
            return i;
    }
    return WG_NO_VARIABLE;
}

static const void *parameter_bytes(const void *opaque, uint64_t index, uint64_t offset, uint64_t bytes) {
    const WgCheckContext *context = opaque;
    const WgFunction *kernel = context->kernel.function;
    const WgVariable *parameter = index < kernel->parameter_count ? kernel->parameters[index] : NULL;
    bool fits =
        parameter && context->parameters && offset <= parameter->size && bytes <= parameter->size - offset;
    return fits ? (const uint8_t *)context->parameters + parameter->offset + offset : NULL;
}

static WgFormulaInputs inputs_of(const WgCheckContext *context, WgDim3 block, WgDim3 thread) {
    WgDim3 size = context->block, grid = context->grid;
    return (WgFormulaInputs){.builtins = {thread.x, thread.y, thread.z, block.x, block.y, block.z, size.x,
                                          size.y, size.z, grid.x, grid.y, grid.z},
                             .parameter = parameter_bytes,
                             .context = context};
}

static bool start_in(const WgCheckContext *context, uint32_t variable, const WgVariablePart *part,
                     uint32_t *start) {
    if (variable == WG_NO_VARIABLE)
        return false;
    WgFormulaInputs inputs = inputs_of(context, (WgDim3){0}, (WgDim3){0});
    inputs.variable = context->kernel.placement->variables[variable].offset;
    int64_t value;
    bool is_known = wg_formula_value(part->start, &inputs, &value) && value >= 0 && value < INT32_MAX;
    *start = (uint32_t)value;
    return is_known;
}

bool wg_part_start(const WgCheckContext *context, const WgKernelFacts *facts, const WgVariablePart *part,
                   uint32_t *start) {
    return start_in(context, placed_index(context, facts, part->variable), part, start);
}

void wg_part_starts(const WgCheckContext *context, const WgKernelFacts *facts, uint32_t *starts) {
    for (size_t v = 0; v < facts->variable_count; v++) {
        uint32_t variable = placed_index(context, facts, &facts->variables[v]);
        for (size_t i = 0; i < facts->part_count; i++)
            if (facts->parts[i].variable == &facts->variables[v] &&
                !start_in(context, variable, &facts->parts[i], &starts[i]))
                starts[i] = UINT32_MAX;
    }
}

bool wg_part_is_in(const WgCheckContext *context, const WgKernelFacts *facts, const WgVariablePart *part,
                   uint32_t variable) {
    if (variable == WG_NO_VARIABLE)
        return false;
    return context->kernel.placement->variables[variable].is_dynamic
               ? !part->variable->bytes
               : placed_index(context, facts, part->variable) == variable;
}

int64_t wg_offset_in_part(const WgVariablePart *part, uint32_t start, uint32_t address) {
    int64_t offset = (int64_t)address - start, period = part->period;
    if (!period)
        return offset;
    offset = (offset % period + period) % period;
    return offset - part->bytes > period - offset ? offset - period : offset;
}

// ---- Candidates ----

enum { MOST_CALLERS = 16 };

// The lines by which a place is reached, its own first.
typedef struct Path {
    WgLineRange lines[1 + MOST_CALLERS];
    size_t count;
} Path;

static Path path_of(const WgKernelFacts *facts, WgSourcePlace place, WgInlineChain chain) {
    Path path = {.count = 1 + WG_MIN(chain.caller_count, MOST_CALLERS)};
    for (size_t i = 0; i < path.count; i++) {
        WgSourcePlace at = i ? chain.callers[i - 1] : place;
        uint32_t file = i && at.file == place.file ? path.lines->file
                        : at.file                  ? wg_facts_file(facts, at.file)
                                                   : UINT32_MAX;
        path.lines[i] = (WgLineRange){file, at.line, at.line};
    }
    return path;
}

// A function that was not inlined has no callers in the PTX.
static bool is_on(const Path *path, const WgSourceAccess *access) {
    for (size_t i = 0; i < path->count && i < access->depth; i++) {
        const WgLineRange *line = &path->lines[i], *statement = &access->statements[i];
        if (line->file != statement->file || line->first < statement->first || line->first > statement->last)
            return false;
    }
    return path->count <= access->depth;
}

static bool are_alike(const WgSourceAccess *a, const WgSourceAccess *b) {
    return a->part == b->part && a->arm == b->arm && a->bytes == b->bytes && a->is_cast == b->is_cast &&
           (a->indices == b->indices || json_equal(a->indices, b->indices));
}

// What is sought, and what has been found.
typedef struct Search {
    const WgCheckContext *context;
    const WgKernelFacts *facts;
    bool writes;
    uint32_t variable;
    unsigned steps;
    WgCandidates found;
} Search;

static void add_candidates(Search *search, const Path *path) {
    const WgKernelFacts *facts = search->facts;
    WgCandidates *found = &search->found;
    for (const WgSourceAccess *access = facts->accesses; access < facts->accesses + facts->access_count;
         access++) {
        if (access->writes != search->writes || !is_on(path, access))
            continue;
        size_t known = 0;
        while (known < found->count && !are_alike(found->accesses[known], access))
            known++;
        if (!access->part || known == WG_MOST_CANDIDATES)
            found->is_open = true;
        else if (known == found->count &&
                 wg_part_is_in(search->context, facts, access->part, search->variable))
            found->accesses[found->count++] = access;
    }
}

WgCandidates wg_line_candidates(const WgCheckContext *context, const WgKernelFacts *facts,
                                WgSourcePlace place, WgInlineChain chain, bool writes, uint32_t variable) {
    Search search = {.context = context, .facts = facts, .writes = writes, .variable = variable};
    Path path = path_of(facts, place, chain);
    add_candidates(&search, &path);
    return search.found;
}

// A `.loc` names the call that it is inlined at only by file, line and column. Where one call is inlined by
// several ways, any of them may be the true one, whichever the parser chose.
typedef struct Namesake {
    const WgPlace *call;
    const struct Namesake *next;
} Namesake;

typedef struct Coordinates {
    uintptr_t file, line, column;
} Coordinates;

static Coordinates coordinates_of(const WgPlace *place) {
    return (Coordinates){(uintptr_t)place->file, place->line, place->column};
}

static const Namesake *namesakes_of(const WgMap *calls, const WgPlace *call) {
    Coordinates key = coordinates_of(call);
    return wg_map_get(calls, &key, sizeof key);
}

bool wg_list_inlined_calls(const WgCheckContext *context, WgMap *calls, WgArena *arena) {
    WG_EACH_INSTRUCTION (instruction, context) {
        for (const WgPlace *call = instruction->place ? instruction->place->inlined_at : NULL;
             call && !wg_map_get(calls, (const void *)&call, sizeof call); call = call->inlined_at) {
            Coordinates key = coordinates_of(call);
            Namesake *entry =
                wg_arena_copy(arena, &(Namesake){call, namesakes_of(calls, call)}, 1, sizeof *entry);
            if (!entry || !wg_map_put(calls, &key, sizeof key, entry) ||
                !wg_map_put(calls, (const void *)&call, sizeof call, entry))
                return false;
        }
    }
    return true;
}

// `path` holds the user's lines that lead from `place` inwards.
static void search_outwards(Search *search, const WgPlace *place, Path path) {
    enum { MOST_STEPS = 512 };
    if (place->line && !wg_is_library_file(place->file) && path.count < WG_COUNT(path.lines))
        path.lines[path.count++] =
            (WgLineRange){wg_facts_file(search->facts, place->file), place->line, place->line};
    const WgMap *calls = search->context->inlined_calls;
    if (!place->inlined_at) {
        search->found.is_open |= !path.count;
        if (path.count)
            add_candidates(search, &path);
        return;
    }
    const Namesake only = {place->inlined_at, NULL};
    for (const Namesake *way = namesakes_of(calls, only.call) ?: &only; way; way = way->next) {
        search->found.is_open |= ++search->steps > MOST_STEPS;
        if (search->steps <= MOST_STEPS)
            search_outwards(search, way->call, path);
    }
}

WgCandidates wg_candidates(const WgCheckContext *context, const WgKernelFacts *facts, WgCallSite call_site,
                           bool writes, uint32_t variable) {
    Search search = {.context = context, .facts = facts, .writes = writes, .variable = variable};
    const WgPlace *place = (call_site.call ?: call_site.instruction)->place;
    if (!place)
        return (WgCandidates){.is_open = true};
    search_outwards(&search, place, (Path){0});
    return search.found;
}

static bool may_access_shared(const WgInstruction *instruction, bool writes) {
    unsigned access = instruction->opcode->access;
    return (instruction->space == WG_GENERIC || instruction->space == WG_SHARED ||
            instruction->space == WG_SHARED_CLUSTER) &&
           (access == WG_UPDATES || access == WG_COPIES || access == (writes ? WG_STORES : WG_LOADS));
}

bool wg_has_instruction(const WgCheckContext *context, const WgKernelFacts *facts,
                        const WgSourceAccess *access) {
    WgArena arena = {0};
    bool found = false;
    WG_EACH_INSTRUCTION (instruction, context) {
        WgSourcePlace place;
        WgInlineChain chain;
        if (found || !may_access_shared(instruction, access->writes) ||
            !wg_user_place(context, instruction, &arena, &place, &chain) ||
            place.line < access->statements->first || place.line > access->statements->last)
            continue;
        Path path = path_of(facts, place, chain);
        found = is_on(&path, access);
    }
    wg_arena_free(&arena);
    return found;
}

static bool is_register(const WgOperand *operand, uint32_t index) {
    return operand->kind == WG_OPERAND_REGISTER && operand->index == index;
}

// By a `selp`, or by being set on several paths. A loop that steps a register along makes no choice.
static bool is_chosen(const WgFunction *function, uint32_t index, int depth) {
    unsigned settings = 0;
    for (const WgInstruction *at = function->instructions;
         at < function->instructions + function->instruction_count; at++) {
        if (at->operand_count < 2 || !at->operands->written || !is_register(at->operands, index) ||
            is_register(&at->operands[1], index))
            continue;
        if (settings++ || wg_instruction_is(at, WG_OP_SELP))
            return true;
        for (uint32_t i = 1; depth && i < at->operand_count; i++)
            if (at->operands[i].kind == WG_OPERAND_REGISTER &&
                is_chosen(function, at->operands[i].index, depth - 1))
                return true;
    }
    return false;
}

bool wg_address_is_chosen(const WgInstruction *instruction) {
    enum { DEPTH = 2 };
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const WgOperand *address = &instruction->operands[i];
        if (address->kind == WG_OPERAND_ADDRESS)
            return address->items->kind == WG_OPERAND_REGISTER &&
                   is_chosen(instruction->function, address->items->index, DEPTH);
    }
    return false;
}

// One that holds the address by its declaration comes first, and then the one that starts nearest below it.
const WgVariablePart *wg_likeliest_part(const WgKernelFacts *facts, const WgCandidates *candidates,
                                        const uint32_t *starts, uint32_t address) {
    const WgVariablePart *best = NULL;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < candidates->count; i++) {
        const WgVariablePart *part = candidates->accesses[i]->part;
        uint32_t start = starts[part - facts->parts];
        int64_t offset = wg_offset_in_part(part, start, address);
        bool holds = offset >= 0 && offset < part->bytes;
        int64_t distance = holds         ? part->bytes
                           : offset >= 0 ? offset + UINT32_MAX
                                         : 2 * (int64_t)UINT32_MAX - offset;
        if (start != UINT32_MAX && distance < least && (holds || !candidates->is_open)) {
            least = distance;
            best = part;
        }
    }
    return best;
}

// ---- Indices ----

// One index may be unknown, as it follows from the others.
static bool solve(const WgSourceAccess *access, const WgFormulaInputs *inputs, int64_t offset,
                  int64_t *indices) {
    const WgDeclaration *declaration = &access->part->declaration;
    uint32_t unknown = declaration->rank;
    offset -= (offset % declaration->element_bytes + declaration->element_bytes) % declaration->element_bytes;
    for (uint32_t i = 0; i < declaration->rank; i++) {
        if (wg_formula_value(json_array_get(access->indices, i), inputs, &indices[i]) &&
            llabs(indices[i]) < INT32_MAX)
            offset -= indices[i] * wg_declared_stride(declaration, i);
        else if (unknown == declaration->rank)
            unknown = i;
        else
            return false;
    }
    if (unknown == declaration->rank)
        return !offset;
    indices[unknown] = offset / wg_declared_stride(declaration, unknown);
    return offset % wg_declared_stride(declaration, unknown) == 0;
}

// Each candidate that could have made the access must give the same indices.
bool wg_written_indices(const WgCheckContext *context, const WgCandidates *candidates,
                        const WgVariablePart *part, WgDim3 block, uint32_t thread, int64_t offset,
                        int64_t *indices) {
    WgFormulaInputs inputs = inputs_of(context, block, wg_thread_index(context, thread));
    uint32_t rank = part->declaration.rank;
    bool found = false;
    for (size_t i = 0; i < candidates->count && rank > 1; i++) {
        const WgSourceAccess *access = candidates->accesses[i];
        int64_t these[WG_MAX_DIMENSIONS];
        if (access->part != part)
            continue;
        size_t unknowns = 0;
        for (uint32_t j = 0; j < rank; j++)
            unknowns += !wg_formula_value(json_array_get(access->indices, j), &inputs, &these[j]);
        if (json_array_size(access->indices) != rank || unknowns > 1)
            return false;
        if (!solve(access, &inputs, offset, these))
            continue;
        if (found && memcmp(these, indices, rank * sizeof *these) != 0)
            return false;
        memcpy(indices, these, rank * sizeof *these);
        found = true;
    }
    return found && !candidates->is_open;
}

bool wg_stores_zeros(const WgAccess *access, uint32_t thread) {
    uint8_t bytes[64] = {0};
    if (!access->stored || access->bytes > sizeof bytes)
        return false;
    access->stored(access, thread, bytes);
    return !bytes[0] && !memcmp(bytes, bytes + 1, sizeof bytes - 1);
}
