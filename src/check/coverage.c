// Which of a kernel's shared accesses ran. The report lists the others as unchecked.
#include "check/findings.h"

typedef struct Coverage {
    WgCheck check;
    const WgCheckContext *context;
    bool ran[]; // by instruction id
} Coverage;

static void on_access(WgObserver *self, const WgAccess *access) {
    ((Coverage *)self)->ran[access->instruction->id] = true;
    wg_check_settle((WgCheck *)self, access);
}

static void on_fault(WgObserver *self, const WgFault *fault) {
    if (wg_space_is_shared(fault->space))
        ((Coverage *)self)->ran[fault->instruction->id] = true;
}

// A generic access may never mean shared memory, so it is not counted.
static bool accesses_shared(const WgInstruction *instruction) {
    return instruction->opcode->access &&
           (wg_space_is_shared(instruction->space) || wg_instruction_has(instruction, WG_MOD_SHARED_CTA) ||
            instruction->opcode->async == WG_ASYNC_MMA);
}

static bool gather(WgCheck *self, WgRecord *record, WgKernelRecord *kernel) {
    Coverage *coverage = (Coverage *)self;
    WgArena arena = {0};
    bool recorded = true;
    WG_EACH_INSTRUCTION (instruction, coverage->context) {
        if (!recorded || !accesses_shared(instruction))
            continue;
        WgReach reach = {.op = wg_site_op(instruction), .ran = coverage->ran[instruction->id]};
        WgInlineChain inlined;
        recorded = wg_user_place(coverage->context, instruction, &arena, &reach.place, &inlined) &&
                   wg_record_reach(record, kernel, &reach);
    }
    wg_arena_free(&arena);
    return recorded;
}

WgCheck *wg_coverage_check_open(const WgCheckContext *context, WgFindings *findings) {
    (void)findings;
    Coverage *coverage = calloc(1, sizeof *coverage + context->kernel.module->instruction_count);
    if (!coverage)
        return NULL;
    coverage->check = (WgCheck){.events = {.access = on_access, .hears = WG_HEAR_SHARED, .fault = on_fault},
                                .gather = gather,
                                .close = wg_check_free};
    coverage->context = context;
    return &coverage->check;
}
