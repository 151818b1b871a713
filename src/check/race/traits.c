#include "check/race/traits.h"

#include "check/naming.h"

enum { MAX_GROUPS = 256 };

static bool orders_memory(const WgInstruction *instruction) {
    return wg_instruction_does(instruction, WG_FENCES) ||
           (instruction->opcode->family == WG_FAMILY_MEMORY &&
            (wg_acquires(instruction->order) || wg_releases(instruction->order)));
}

WgTraits wg_race_traits(const WgCheckContext *context) {
    WgTraits traits = {.groups = 1};
    WG_EACH_INSTRUCTION (instruction, context) {
        if (instruction->opcode->family == WG_FAMILY_ARITHMETIC)
            continue;
        WgAsync async = instruction->opcode->async;
        traits.bulk |= async == WG_ASYNC_BULK;
        traits.copies |= async == WG_ASYNC_COPY;
        traits.mma |= async == WG_ASYNC_MMA;
        traits.mbarriers |= wg_instruction_does(instruction, WG_USES_MBARRIER);
        traits.flags |= orders_memory(instruction);
        if (wg_instruction_does(instruction, WG_WAITS_FOR_GROUPS))
            traits.groups = WG_MAX(traits.groups, WG_MIN(instruction->operands[0].value, MAX_GROUPS - 1) + 1);
    }
    traits.mbarriers |= traits.bulk;
    return traits;
}
