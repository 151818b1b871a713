// The table of GPU generations, and finding one by name. docs/banks.md says where each rule comes from.
#include "banks/arch.h"
#include "base/bits.h"

#include <ctype.h>
#include <string.h>

static const WgBankRule tesla = {.generations = "1.x",
                                 .banks = 16,
                                 .bank_bytes = 4,
                                 .row_bytes = 64,
                                 .phase_lanes = {16, 16, 16},
                                 .broadcast = WG_BROADCAST_ONE_WORD,
                                 .splits_wide = true};
static const WgBankRule fermi = {.generations = "2.x",
                                 .banks = 32,
                                 .bank_bytes = 4,
                                 .row_bytes = 128,
                                 .phase_lanes = {32, 16, 8},
                                 .extra_ways = {0, 0, 1},
                                 .broadcast = WG_BROADCAST_EVERY_WORD};
static const WgBankRule kepler = {.generations = "3.x",
                                  .banks = 32,
                                  .bank_bytes = 4,
                                  .row_bytes = 256,
                                  .phase_lanes = {32, 32, 16},
                                  .broadcast = WG_BROADCAST_EVERY_WORD};
static const WgBankRule kepler_wide = {.generations = "3.x",
                                       .banks = 32,
                                       .bank_bytes = 8,
                                       .row_bytes = 256,
                                       .phase_lanes = {32, 32, 16},
                                       .broadcast = WG_BROADCAST_EVERY_WORD};
static const WgBankRule modern = {.generations = "5.x and later",
                                  .banks = 32,
                                  .bank_bytes = 4,
                                  .row_bytes = 128,
                                  .phase_lanes = {32, 16, 8},
                                  .broadcast = WG_BROADCAST_EVERY_WORD,
                                  .pairs_loads = true,
                                  .joins_counters = true};

// Name, SM, family, rule; KiB a block, a multiprocessor; resident threads, blocks; reserved bytes; measured.
static const WgArch archs[] = {
    {"sm_10", 10, "Tesla", &tesla, 16, 16, 768, 8, 0, false},
    {"sm_11", 11, "Tesla", &tesla, 16, 16, 768, 8, 0, false},
    {"sm_12", 12, "Tesla", &tesla, 16, 16, 1024, 8, 0, false},
    {"sm_13", 13, "Tesla", &tesla, 16, 16, 1024, 8, 0, false},
    {"sm_20", 20, "Fermi", &fermi, 48, 48, 1536, 8, 0, false},
    {"sm_21", 21, "Fermi", &fermi, 48, 48, 1536, 8, 0, false},
    {"sm_30", 30, "Kepler", &kepler, 48, 48, 2048, 16, 0, false},
    {"sm_32", 32, "Kepler", &kepler, 48, 48, 2048, 16, 0, false},
    {"sm_35", 35, "Kepler", &kepler, 48, 48, 2048, 16, 0, false},
    {"sm_37", 37, "Kepler", &kepler, 48, 112, 2048, 16, 0, false},
    {"sm_50", 50, "Maxwell", &modern, 48, 64, 2048, 32, 0, false},
    {"sm_52", 52, "Maxwell", &modern, 48, 96, 2048, 32, 0, false},
    {"sm_53", 53, "Maxwell", &modern, 48, 64, 2048, 32, 0, false},
    {"sm_60", 60, "Pascal", &modern, 48, 64, 2048, 32, 0, false},
    {"sm_61", 61, "Pascal", &modern, 48, 96, 2048, 32, 0, false},
    {"sm_62", 62, "Pascal", &modern, 48, 64, 2048, 32, 0, false},
    {"sm_70", 70, "Volta", &modern, 96, 96, 2048, 32, 0, false},
    {"sm_72", 72, "Volta", &modern, 96, 96, 2048, 32, 0, false},
    {"sm_75", 75, "Turing", &modern, 64, 64, 1024, 16, 0, false},
    {"sm_80", 80, "Ampere", &modern, 163, 164, 2048, 32, 1024, false},
    {"sm_86", 86, "Ampere", &modern, 99, 100, 1536, 16, 1024, false},
    {"sm_87", 87, "Ampere", &modern, 163, 164, 1536, 16, 1024, false},
    {"sm_88", 88, "Ampere", &modern, 99, 100, 1536, 16, 1024, false},
    {"sm_89", 89, "Ada", &modern, 99, 100, 1536, 24, 1024, false},
    {"sm_90", 90, "Hopper", &modern, 227, 228, 2048, 32, 1024, true},
    {"sm_100", 100, "Blackwell", &modern, 227, 228, 2048, 32, 1024, false},
    {"sm_101", 101, "Blackwell", &modern, 227, 228, 1536, 24, 1024, false}, // sm_110, as CUDA 12 calls it
    {"sm_103", 103, "Blackwell", &modern, 227, 228, 2048, 32, 1024, false},
    {"sm_107", 107, "Rubin", &modern, 227, 228, 1024, 16, 1024, false},
    {"sm_110", 110, "Blackwell", &modern, 227, 228, 1536, 24, 1024, false},
    {"sm_120", 120, "Blackwell", &modern, 99, 100, 1536, 24, 1024, false},
    {"sm_121", 121, "Blackwell", &modern, 99, 100, 1536, 24, 1024, false},
};

static const WgArch wide_archs[] = {
    {"sm_30", 30, "Kepler", &kepler_wide, 48, 48, 2048, 16, 0, false},
    {"sm_32", 32, "Kepler", &kepler_wide, 48, 48, 2048, 16, 0, false},
    {"sm_35", 35, "Kepler", &kepler_wide, 48, 48, 2048, 16, 0, false},
    {"sm_37", 37, "Kepler", &kepler_wide, 48, 112, 2048, 16, 0, false},
};

// A family stands for its best-known member.
static const struct {
    const char *name;
    uint32_t sm;
} aliases[] = {
    {"Tesla", 13},     {"Fermi", 20},       {"Kepler", 35},     {"Maxwell", 52},   {"Pascal", 60},
    {"Volta", 70},     {"Turing", 75},      {"Ampere", 80},     {"Ada", 89},       {"Ada Lovelace", 89},
    {"Lovelace", 89},  {"Hopper", 90},      {"Blackwell", 100}, {"8800 GTX", 10},  {"G80", 10},
    {"8800 GT", 11},   {"9800 GT", 11},     {"GTX 260", 13},    {"GTX 280", 13},   {"GTX 285", 13},
    {"C1060", 13},     {"GTX 480", 20},     {"GTX 580", 20},    {"C2050", 20},     {"C2070", 20},
    {"M2090", 20},     {"GTX 460", 21},     {"GTX 560", 21},    {"GTX 680", 30},   {"K10", 30},
    {"GTX 780", 35},   {"GTX Titan", 35},   {"K20", 35},        {"K40", 35},       {"K80", 37},
    {"GTX 750", 50},   {"GTX 960", 52},     {"GTX 970", 52},    {"GTX 980", 52},   {"M40", 52},
    {"M60", 52},       {"Jetson Nano", 53}, {"P100", 60},       {"GTX 1050", 61},  {"GTX 1060", 61},
    {"GTX 1070", 61},  {"GTX 1080", 61},    {"P4", 61},         {"P40", 61},       {"V100", 70},
    {"Titan V", 70},   {"Xavier", 72},      {"T4", 75},         {"GTX 1650", 75},  {"GTX 1660", 75},
    {"RTX 2060", 75},  {"RTX 2070", 75},    {"RTX 2080", 75},   {"A100", 80},      {"A30", 80},
    {"A800", 80},      {"A10", 86},         {"A10G", 86},       {"A40", 86},       {"RTX A4000", 86},
    {"RTX A5000", 86}, {"RTX A6000", 86},   {"RTX 3050", 86},   {"RTX 3060", 86},  {"RTX 3070", 86},
    {"RTX 3080", 86},  {"RTX 3090", 86},    {"Orin", 87},       {"L4", 89},        {"L40", 89},
    {"L40S", 89},      {"RTX 4050", 89},    {"RTX 4060", 89},   {"RTX 4070", 89},  {"RTX 4080", 89},
    {"RTX 4090", 89},  {"H100", 90},        {"H200", 90},       {"H800", 90},      {"H20", 90},
    {"GH200", 90},     {"B100", 100},       {"B200", 100},      {"GB200", 100},    {"B300", 103},
    {"GB300", 103},    {"Thor", 110},       {"RTX 5060", 120},  {"RTX 5070", 120}, {"RTX 5080", 120},
    {"RTX 5090", 120}, {"GB10", 121},
};

const WgArch *wg_arch_at(size_t index) {
    return index < WG_COUNT(archs) ? &archs[index] : NULL;
}

const char *wg_arch_alias_at(size_t index) {
    return index < WG_COUNT(aliases) ? aliases[index].name : NULL;
}

const WgArch *wg_arch_for_sm(uint32_t sm) {
    for (size_t i = 0; i < WG_COUNT(archs); i++)
        if (archs[i].sm == sm)
            return &archs[i];
    return NULL;
}

const WgArch *wg_arch_with_bank_bytes(const WgArch *arch, uint32_t bank_bytes) {
    if (bank_bytes == 4)
        return wg_arch_for_sm(arch->sm);
    for (size_t i = 0; bank_bytes == 8 && i < WG_COUNT(wide_archs); i++)
        if (wide_archs[i].sm == arch->sm)
            return &wide_archs[i];
    return NULL;
}

uint32_t wg_arch_resident_blocks(const WgArch *arch, uint32_t block_threads, uint32_t shared_bytes) {
    if (block_threads == 0 || shared_bytes > arch->block_kib * 1024)
        return 0;
    uint32_t granule = arch->sm < 20 ? 512 : arch->sm >= 30 && arch->sm < 80 ? 256 : 128;
    uint32_t taken = wg_align_up(shared_bytes + arch->reserved_bytes, granule);
    uint32_t by_threads = arch->resident_threads / wg_align_up(block_threads, WG_WARP_LANES);
    uint32_t blocks = WG_MIN(arch->resident_blocks, by_threads);
    return taken ? WG_MIN(blocks, arch->multiprocessor_kib * 1024 / taken) : blocks;
}

// ---- Names ----

enum { NAME_SIZE = 48 };

// Lowercase, without spaces, dashes and underscores. False when the name is too long to be one of ours.
static bool normalize(const char *name, char plain[NAME_SIZE]) {
    size_t length = 0;
    for (; *name; name++) {
        if (length + 1 == NAME_SIZE)
            return false;
        if (!strchr(" -_", *name))
            plain[length++] = *name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name;
    }
    plain[length] = '\0';
    return true;
}

static const char *skip(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

// "86", "8.6", "90a", and "3.x" for the first of a generation.
static const WgArch *find_number(const char *text) {
    uint32_t number = 0;
    for (; isdigit((unsigned char)*text) && number < 1000; text++)
        number = number * 10 + (*text - '0');
    if (text[0] == '.' && (text[1] == 'x' || isdigit((unsigned char)text[1]))) {
        number = number * 10 + (text[1] == 'x' ? 0 : text[1] - '0');
        text += 2;
    }
    if (number >= 90 && (*text == 'a' || *text == 'f'))
        text++;
    return *text ? NULL : wg_arch_for_sm(number);
}

// Variants of a card, such as "RTX 4070 Ti", have its compute capability.
static const WgArch *find_alias(const char *text) {
    for (size_t i = 0; i < WG_COUNT(aliases); i++) {
        char alias[NAME_SIZE] = "";
        normalize(aliases[i].name, alias);
        const char *rest = skip(text, alias);
        if (rest != text && !*skip(skip(rest, "ti"), "super"))
            return wg_arch_for_sm(aliases[i].sm);
    }
    return NULL;
}

const WgArch *wg_arch_find(const char *name) {
    char plain[NAME_SIZE] = "";
    if (!name || !normalize(name, plain))
        return NULL;
    const WgArch *arch = find_number(skip(skip(plain, "sm"), "compute"));
    if (arch)
        return arch;
    const char *card = skip(skip(plain, "nvidia"), "geforce");
    arch = find_alias(card);
    return arch ? arch : find_alias(skip(card, "tesla"));
}
