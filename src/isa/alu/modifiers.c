// The modifiers of arithmetic instructions, from their spelling to flags.
#include "isa/alu/form.h"

#include <string.h>

typedef struct Modifier {
    const char *name;
    uint64_t flag;
    uint8_t choice;
} Modifier;

static const Modifier modifiers[] = {
    {"rn", RN, 0},
    {"rz", RZ, 0},
    {"rm", RM, 0},
    {"rp", RP, 0},
    {"rna", RNA, 0},
    {"rni", RNI, 0},
    {"rzi", RZI, 0},
    {"rmi", RMI, 0},
    {"rpi", RPI, 0},
    {"ftz", FTZ, 0},
    {"sat", SAT, 0},
    {"satfinite", SATFINITE, 0},
    {"relu", RELU, 0},
    {"oob", OOB, 0},
    {"approx", APPROX, 0},
    {"full", FULL, 0},
    {"NaN", KEEP_NAN, 0},
    {"abs", ABS, 0},
    {"xorsign", XORSIGN, 0},
    {"lo", LO, LESS}, // the low half of a product, or "lower"
    {"hi", HI, GREATER},
    {"wide", WIDE, 0},
    {"cc", CC, 0},
    {"shiftamt", SHIFTAMT, 0},
    {"clamp", CLAMP, 0},
    {"wrap", WRAP, 0},
    {"l", LEFT, 0},
    {"r", RIGHT, 0},
    {"and", AND, 0},
    {"or", OR, 0},
    {"xor", XOR, 0},
    {"add", THEN_ADD, 0},
    {"min", THEN_MIN, 0},
    {"max", THEN_MAX, 0},
    {"po", PLUS_ONE, 0},
    {"shr7", SHR7, 0},
    {"shr15", SHR15, 0},
    {"pack", PACK, 0},
    {"u2", TO_U2, 0},
    {"s2", TO_S2, 0},

    {"eq", COMPARISON, EQUAL},
    {"ne", COMPARISON, LESS | GREATER},
    {"lt", COMPARISON, LESS},
    {"le", COMPARISON, LESS | EQUAL},
    {"gt", COMPARISON, GREATER},
    {"ge", COMPARISON, GREATER | EQUAL},
    {"ls", COMPARISON, LESS | EQUAL},
    {"hs", COMPARISON, GREATER | EQUAL},
    {"equ", COMPARISON, UNORDERED | EQUAL},
    {"neu", COMPARISON, UNORDERED | LESS | GREATER},
    {"ltu", COMPARISON, UNORDERED | LESS},
    {"leu", COMPARISON, UNORDERED | LESS | EQUAL},
    {"gtu", COMPARISON, UNORDERED | GREATER},
    {"geu", COMPARISON, UNORDERED | GREATER | EQUAL},
    {"num", COMPARISON, LESS | EQUAL | GREATER},
    {"nan", COMPARISON, UNORDERED},

    {"finite", CLASS, IS_NORMAL | IS_SUBNORMAL},
    {"infinite", CLASS, IS_INFINITE},
    {"number", CLASS, IS_NORMAL | IS_SUBNORMAL | IS_INFINITE},
    {"notanumber", CLASS, IS_NAN},
    {"normal", CLASS, IS_NORMAL},
    {"subnormal", CLASS, IS_SUBNORMAL},

    {"get_first_ctaid", RESPONSE_WORD, 0},
    {"get_first_ctaid::x", RESPONSE_WORD, 0},
    {"get_first_ctaid::y", RESPONSE_WORD, 1},
    {"get_first_ctaid::z", RESPONSE_WORD, 2},
    {"is_canceled", RESPONSE_WORD, 3},
    {"v4", 0, 0},

    {"f4e", PERMUTATION, F4E},
    {"b4e", PERMUTATION, B4E},
    {"rc8", PERMUTATION, RC8},
    {"ecl", PERMUTATION, ECL},
    {"ecr", PERMUTATION, ECR},
    {"rc16", PERMUTATION, RC16},
};

static bool read_modifier(const char *name, WgAluMode *mode) {
    for (const Modifier *modifier = modifiers; modifier < modifiers + WG_COUNT(modifiers); modifier++) {
        if (strcmp(modifier->name, name) != 0)
            continue;
        mode->flags |= modifier->flag;
        if (modifier->flag & (LO | HI | COMPARISON | CLASS | PERMUTATION | RESPONSE_WORD))
            mode->choice = modifier->choice;
        return true;
    }
    return false;
}

const char *wg_alu_read_modifiers(const WgInstruction *instruction, WgAluMode *mode) {
    for (unsigned i = 0; i < instruction->modifier_count; i++)
        if (!read_modifier(instruction->modifiers[i], mode))
            return instruction->modifiers[i];
    return NULL;
}
