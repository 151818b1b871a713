#include "check/race/traits.h"

#include "check/naming.h"

#include <string.h>

enum { MAX_GROUPS = 256 };

static bool orders_memory(const WgInstruction *instruction) {
    if (wg_opcode_starts(instruction, "fence") || wg_opcode_starts(instruction, "membar"))
        return true;
    return instruction->opcode->family == WG_FAMILY_MEMORY &&
           (wg_instruction_has(instruction, "acquire") || wg_instruction_has(instruction, "release") ||
            wg_instruction_has(instruction, "acq_rel"));
}

WgTraits wg_race_traits(const WgCheckContext *context) {
    WgTraits traits = {.groups = 1};
    WG_EACH_INSTRUCTION (instruction, context) {
        if (instruction->opcode->family == WG_FAMILY_ARITHMETIC)
            continue;
        const char *name = instruction->opcode->name;
        bool bulk = strstr(name, "async.bulk");
        traits.bulk |= bulk;
        traits.copies |= !bulk && wg_opcode_starts(instruction, "cp.async");
        traits.mma |= wg_opcode_starts(instruction, "wgmma");
        traits.mbarriers |= strstr(name, "mbarrier") || strstr(name, "st.async") || strstr(name, "red.async");
        traits.flags |= orders_memory(instruction);
        if (strstr(name, "wait_group"))
            traits.groups = WG_MAX(traits.groups, WG_MIN(instruction->operands[0].value, MAX_GROUPS - 1) + 1);
    }
    traits.mbarriers |= traits.bulk;
    return traits;
}
