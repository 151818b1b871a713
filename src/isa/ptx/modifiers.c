// What an instruction's modifiers say.
#include "isa/ptx/module.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void apply(WgInstruction *instruction, WgModifier modifier) {
    instruction->modifier_set[modifier / 64] |= UINT64_C(1) << modifier % 64;
    switch (modifier) {
    case WG_MOD_WEAK: instruction->order = WG_WEAK; break;
    case WG_MOD_VOLATILE: instruction->order = WG_VOLATILE; break;
    case WG_MOD_RELAXED: instruction->order = WG_RELAXED; break;
    case WG_MOD_ACQUIRE: instruction->order = WG_ACQUIRE; break;
    case WG_MOD_RELEASE: instruction->order = WG_RELEASE; break;
    case WG_MOD_ACQ_REL: instruction->order = WG_ACQ_REL; break;
    case WG_MOD_CTA: instruction->scope = WG_SCOPE_BLOCK; break;
    case WG_MOD_CLUSTER: instruction->scope = WG_SCOPE_CLUSTER; break;
    case WG_MOD_GPU:
    case WG_MOD_SYS: instruction->scope = WG_SCOPE_DEVICE; break;
    default: break;
    }
}

void wg_instruction_set_modifiers(WgInstruction *instruction, const char *const *names, unsigned count) {
    instruction->modifiers = names;
    instruction->modifier_count = (uint8_t)count;
    memset(instruction->modifier_set, 0, sizeof instruction->modifier_set);
    instruction->order = instruction->opcode->order;
    instruction->scope = instruction->opcode->scope;
    for (unsigned i = 0; i < count; i++)
        for (WgModifier modifier = 0; modifier < WG_MODIFIER_COUNT; modifier++)
            if (!strcmp(names[i], wg_modifier_names[modifier]))
                apply(instruction, modifier);
    if (wg_instruction_is(instruction, WG_OP_BARRIER_CLUSTER) &&
        wg_instruction_has(instruction, WG_MOD_WAIT) && instruction->order == WG_RELEASE)
        instruction->order = WG_ACQUIRE;
    if (wg_instruction_has(instruction, WG_MOD_CV) && instruction->order == WG_WEAK)
        instruction->order = WG_VOLATILE;
}

// Takes a letter and a number of up to three digits from the front of `text`.
static bool take_size(const char **text, char letter, unsigned *size) {
    if (**text != letter || !isdigit((unsigned char)(*text)[1]))
        return false;
    char *end;
    unsigned long number = strtoul(*text + 1, &end, 10);
    *text = end;
    *size = number;
    return number < 1000;
}

bool wg_instruction_shape(const WgInstruction *instruction, unsigned *m, unsigned *n, unsigned *k) {
    for (unsigned index = 0; index < instruction->modifier_count; index++) {
        const char *text = instruction->modifiers[index];
        *k = 0;
        if (take_size(&text, 'm', m) && take_size(&text, 'n', n) && (!*text || take_size(&text, 'k', k)))
            return true;
    }
    return false;
}

bool wg_instruction_layout_is(const WgInstruction *instruction, unsigned index, WgModifier layout) {
    for (unsigned i = 0; i < instruction->modifier_count; i++) {
        const char *name = instruction->modifiers[i];
        if ((!strcmp(name, "row") || !strcmp(name, "col")) && !index--)
            return !strcmp(name, wg_modifier_names[layout]);
    }
    return false;
}
