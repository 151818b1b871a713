// An instruction has 128 bits, lowest first:
//
//      0..8    the operation             32..81  a branch's mode (2 bits) and distance; on sm_90 the
//      9..11   the kinds of operands             distance's low 8 bits are 16..23
//     12..15   the guard                 81..83  the predicate that is written
//     16..19   a BSSY's barrier          87..90  a second predicate that a branch or an exit needs,
//     73..75   an access's width                 or an atomic's function
//
// The tests hold all of this to nvdisasm.
#include "analysis/sass/cubin/encoding.h"

#include "base/bits.h"

#include <string.h>

enum { OPERATIONS = 512, ALWAYS = 7, IMMEDIATE_OPERAND = 4, PHASE_CHECK_OPERANDS = 2, HOPPER = 90 };

// What else is read of an instruction.
typedef enum Detail {
    NOTHING,
    PREDICATE, // its first operand is a predicate that it writes, unless that is PT
    COMPARISON,
    MBARRIER,
    WIDTH,
    MATRICES,
    SHARED_ATOMIC,
    SHARED_SWAP,
    GENERIC_SWAP,
    REGION, // of reconvergence
    BRANCH,
    END,
} Detail;

typedef struct Operation {
    const char *name;
    Detail detail;
} Operation;

// Jumps through tables are left out on purpose: only nvdisasm finds their targets.
// clang-format off
static const Operation operations[OPERATIONS] = {
    [0x006] = {"VOTE", PREDICATE},      [0x00b] = {"FSETP", PREDICATE},     [0x00c] = {"ISETP", COMPARISON},
    [0x012] = {"LOP3", PREDICATE},      [0x01c] = {"PLOP3", PREDICATE},     [0x02a] = {"DSETP", PREDICATE},
    [0x02f] = {"ELECT", PREDICATE},     [0x034] = {"HSETP2", PREDICATE},    [0x03b] = {"LDSM", MATRICES},
    [0x044] = {"STSM", MATRICES},       [0x0ca] = {"R2UR", PREDICATE},      [0x102] = {"FCHK", PREDICATE},
    [0x147] = {"BRA", BRANCH},          [0x14d] = {"EXIT", END},            [0x150] = {"RET", END},
    [0x180] = {"LD", WIDTH},            [0x184] = {"LDS", WIDTH},           [0x185] = {"ST", WIDTH},
    [0x188] = {"STS", WIDTH},           [0x189] = {"SHFL", PREDICATE},      [0x18a] = {"ATOM", PREDICATE},
    [0x18b] = {"ATOM", GENERIC_SWAP},   [0x18c] = {"ATOMS", SHARED_ATOMIC}, [0x18d] = {"ATOMS", SHARED_SWAP},
    [0x1a1] = {"MATCH", PREDICATE},     [0x1a2] = {"ATOM", PREDICATE},      [0x1a3] = {"ATOMG", PREDICATE},
    [0x1a7] = {"SYNCS", MBARRIER},      [0x1a8] = {"ATOMG", PREDICATE},     [0x1a9] = {"ATOMG", GENERIC_SWAP},
    [0x1aa] = {"QSPC", PREDICATE},      [0x1ae] = {"LDGSTS", WIDTH},        [0x1c2] = {"R2UR", PREDICATE},

    [0x002] = {"MOV"},        [0x003] = {"P2R"},        [0x004] = {"R2P"},        [0x005] = {"CS2R"},
    [0x007] = {"SEL"},        [0x008] = {"FSEL"},       [0x009] = {"FMNMX"},      [0x00a] = {"FSET"},
    [0x00f] = {"VIMNMX3"},    [0x010] = {"IADD3"},      [0x011] = {"LEA"},        [0x013] = {"IABS"},
    [0x014] = {"VABSDIFF"},   [0x015] = {"VABSDIFF4"},  [0x016] = {"PRMT"},       [0x017] = {"IMNMX"},
    [0x019] = {"SHF"},        [0x01a] = {"SGXT"},       [0x01b] = {"BMSK"},       [0x020] = {"FMUL"},
    [0x021] = {"FADD"},       [0x023] = {"FFMA"},       [0x024] = {"IMAD"},       [0x025] = {"IMAD"},
    [0x026] = {"IDP"},        [0x027] = {"IMAD"},       [0x028] = {"DMUL"},       [0x029] = {"DADD"},
    [0x02b] = {"DFMA"},       [0x02d] = {"PREEXIT"},    [0x02e] = {"ACQBULK"},    [0x030] = {"HADD2"},
    [0x031] = {"HFMA2"},      [0x032] = {"HMUL2"},      [0x033] = {"HSET2"},      [0x035] = {"HFMA2"},
    [0x036] = {"VIADD"},      [0x037] = {"IMMA"},       [0x038] = {"I2I"},        [0x039] = {"I2IP"},
    [0x03a] = {"MOVM"},       [0x03c] = {"HMMA"},       [0x03d] = {"BMMA"},       [0x03e] = {"F2FP"},
    [0x03f] = {"DMMA"},       [0x040] = {"HMNMX2"},     [0x045] = {"I2FP"},       [0x046] = {"VIADDMNMX"},
    [0x048] = {"VIMNMX"},     [0x082] = {"UMOV"},       [0x086] = {"VOTEU"},      [0x087] = {"USEL"},
    [0x08c] = {"UISETP"},     [0x090] = {"UIADD3"},     [0x091] = {"ULEA"},       [0x092] = {"ULOP3"},
    [0x096] = {"UPRMT"},      [0x097] = {"UIADD3"},     [0x099] = {"USHF"},       [0x09a] = {"USGXT"},
    [0x09b] = {"UBMSK"},      [0x09c] = {"UPLOP3"},     [0x0a4] = {"UIMAD"},      [0x0a5] = {"UIMAD"},
    [0x0b9] = {"ULDC"},       [0x0bd] = {"UFLO"},       [0x0be] = {"UBREV"},      [0x0bf] = {"UPOPC"},
    [0x100] = {"FLO"},        [0x101] = {"BREV"},       [0x105] = {"F2I"},        [0x106] = {"I2F"},
    [0x107] = {"FRND"},       [0x108] = {"MUFU"},       [0x109] = {"POPC"},       [0x110] = {"F2F"},
    [0x111] = {"F2I"},        [0x112] = {"I2F"},        [0x118] = {"NOP"},        [0x119] = {"S2R"},
    [0x11a] = {"DEPBAR"},     [0x11b] = {"ENDCOLLECTIVE"}, [0x11c] = {"B2R"},        [0x11d] = {"BAR"},
    [0x141] = {"BSYNC", REGION}, [0x142] = {"BREAK"},      [0x143] = {"CALL"},       [0x144] = {"CALL"},
    [0x145] = {"BSSY", REGION}, [0x146] = {"YIELD"},      [0x148] = {"WARPSYNC"},   [0x14e] = {"LEPC"},
    [0x152] = {"RPCMOV"},     [0x153] = {"RPCMOV"},     [0x155] = {"BMOV"},       [0x156] = {"BMOV"},
    [0x15c] = {"BPT"},        [0x15d] = {"NANOSLEEP"},  [0x181] = {"LDG", WIDTH}, [0x182] = {"LDC"},
    [0x183] = {"LDL"},        [0x186] = {"STG", WIDTH}, [0x187] = {"STL"},        [0x18e] = {"RED"},
    [0x18f] = {"CCTL"},       [0x192] = {"MEMBAR"},     [0x1a6] = {"RED"},        [0x1ab] = {"ERRBAR"},
    [0x1af] = {"LDGDEPBAR"},  [0x1b0] = {"ARRIVES"},    [0x1b1] = {"SYNCS"},      [0x1b2] = {"SYNCS"},
    [0x1b4] = {"UTMALDG"},    [0x1b5] = {"UTMASTG"},    [0x1b6] = {"UTMAREDG"},   [0x1b7] = {"UTMACMDFLUSH"},
    [0x1b8] = {"UTMAPF"},     [0x1b9] = {"UTMACCTL"},   [0x1ba] = {"UBLKCP"},     [0x1bb] = {"UBLKRED"},
    [0x1bc] = {"UBLKPF"},     [0x1bd] = {"STAS"},       [0x1be] = {"REDAS"},      [0x1c3] = {"S2UR"},
    [0x1c4] = {"REDUX"},      [0x1c5] = {"WARPGROUP"},  [0x1c6] = {"FENCE"},      [0x1c7] = {"UCGABAR"},
    [0x1c8] = {"USETMAXREG"}, [0x1f0] = {"HGMMA"},      [0x1f1] = {"IGMMA"},      [0x1f2] = {"BGMMA"},
    [0x1f3] = {"QGMMA"},
};
// clang-format on

static uint64_t field(const uint8_t *instruction, unsigned first, unsigned count) {
    unsigned __int128 bits;
    memcpy(&bits, instruction, sizeof bits);
    return (uint64_t)(bits >> first) & wg_low_bits(count);
}

static const Operation *operation_of(const uint8_t *instruction) {
    return &operations[field(instruction, 0, 9)];
}

bool wg_branch_distance(const uint8_t *instruction, unsigned sm, int64_t *distance) {
    int64_t words = wg_sign_extend(field(instruction, 34, 48), 48);
    if (sm == HOPPER)
        words = words * 256 + (int64_t)field(instruction, 16, 8);
    *distance = words * 4;
    return operation_of(instruction)->detail == BRANCH;
}

// `bits` are three for the predicate and one that negates it.
static void add_predicate(WgText *text, const char *before, uint64_t bits, const char *after) {
    if (bits != ALWAYS)
        wg_text_printf(text, "%s%sP%c%s", before, bits > ALWAYS ? "!" : "", "0123456T"[bits % 8], after);
}

static void add_result(WgText *text, const uint8_t *instruction) {
    add_predicate(text, " ", field(instruction, 81, 3), ",");
}

static bool add_modifier(WgText *text, const char *modifier) {
    if (modifier)
        wg_text_add(text, modifier);
    return modifier;
}

// NULL for one that is not known.
static const char *atomic_modifier(const uint8_t *instruction, unsigned sm) {
    enum { LAST_PLAIN = 8, AMPERE_INCREMENT = 10, HOPPER_INCREMENT = 11 };
    uint64_t function = field(instruction, 87, 4);
    if (function <= LAST_PLAIN)
        return "";
    return function == (sm == HOPPER ? HOPPER_INCREMENT : AMPERE_INCREMENT) ? ".POPC" : NULL;
}

static bool add_detail(WgText *text, const uint8_t *instruction, unsigned sm) {
    static const char *const widths[8] = {".U8", ".S8", ".U16", ".S16", "", ".64", ".128"};
    static const char *const matrices[4] = {"", ".2", ".4"};
    static const char *const modes[4] = {"", ".U", ".DIV", ".CONV"};
    uint64_t operands = field(instruction, 9, 3);
    switch (operation_of(instruction)->detail) {
    case NOTHING: break;
    case WIDTH: return add_modifier(text, widths[field(instruction, 73, 3)]);
    case MATRICES: return add_modifier(text, matrices[field(instruction, 72, 2)]);
    case PREDICATE: add_result(text, instruction); break;
    case MBARRIER:
        if (operands == PHASE_CHECK_OPERANDS)
            add_result(text, instruction);
        break;
    case COMPARISON:
        add_result(text, instruction);
        if (operands == IMMEDIATE_OPERAND && field(instruction, 32, 32) == UINT32_MAX)
            wg_text_add(text, " -0x1,");
        break;
    case SHARED_ATOMIC: return add_modifier(text, atomic_modifier(instruction, sm));
    case SHARED_SWAP: wg_text_add(text, ".CAS"); break;
    case GENERIC_SWAP:
        wg_text_add(text, ".CAS");
        add_result(text, instruction);
        break;
    case REGION: wg_text_printf(text, " B%u", (unsigned)field(instruction, 16, 4)); break;
    case BRANCH: wg_text_add(text, modes[field(instruction, 32, 2)]); __attribute__((fallthrough));
    case END: add_predicate(text, " ", field(instruction, 87, 4), ","); break;
    }
    return true;
}

bool wg_instruction_text(const uint8_t *instruction, unsigned sm, WgText *text) {
    const Operation *operation = operation_of(instruction);
    if (!operation->name)
        return false;
    add_predicate(text, "@", field(instruction, 12, 4), " ");
    wg_text_add(text, operation->name);
    return add_detail(text, instruction, sm);
}
