#include "check/race/traits.h"

#include "check/naming.h"

#include <string.h>

enum { MAX_GROUPS = 256 };

static bool orders_memory(const WgInstruction *instruction) {
    return wg_instruction_does(instruction, WG_FENCES) ||
           (instruction->opcode->family == WG_FAMILY_MEMORY &&
            (wg_acquires(instruction->order) || wg_releases(instruction->order)));
}

static bool is_partial_barrier(const WgInstruction *instruction) {
    return wg_instruction_is(instruction, WG_OP_BAR_WARP_SYNC) ||
           (wg_instruction_does(instruction, WG_BLOCK_BARRIER) &&
            instruction->operand_count > (wg_instruction_has(instruction, WG_MOD_RED) ? 3 : 1));
}

static bool quits_pipeline(const WgInstruction *instruction) {
    for (const WgPlace *place = instruction->place; place && wg_instruction_is(instruction, WG_OP_MATCH);
         place = place->inlined_at)
        if (strstr(place->file, "/cuda/pipeline"))
            return true;
    return !instruction->function->is_kernel && strstr(instruction->function->name, "4cuda") &&
           strstr(instruction->function->name, "8pipeline") && strstr(instruction->function->name, "4quit");
}

WgTraits wg_race_traits(const WgCheckContext *context) {
    WgTraits traits = {.groups = 1};
    WG_EACH_INSTRUCTION (instruction, context) {
        if (instruction->opcode->family == WG_FAMILY_ARITHMETIC)
            continue;
        WgAsync async = instruction->opcode->async;
        traits.bulk |= async == WG_ASYNC_BULK || wg_instruction_is(instruction, WG_OP_ST_BULK);
        traits.copies |= async == WG_ASYNC_COPY;
        traits.mma |= async == WG_ASYNC_MMA;
        traits.mbarriers |= wg_instruction_does(instruction, WG_USES_MBARRIER);
        traits.meetings |= is_partial_barrier(instruction);
        traits.pipelines |= quits_pipeline(instruction);
        traits.flags |= orders_memory(instruction);
        if (wg_instruction_does(instruction, WG_WAITS_FOR_GROUPS))
            traits.groups = WG_MAX(traits.groups, WG_MIN(instruction->operands[0].value, MAX_GROUPS - 1) + 1);
    }
    traits.mbarriers |= traits.bulk;
    return traits;
}
