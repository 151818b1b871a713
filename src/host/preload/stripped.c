#include "host/preload/stripped.h"

#include "base/bits.h"

#include <ctype.h>
#include <string.h>

// The runtime's code is under half of this, in all.
enum { RUNTIME_BYTES = 2 << 20, PROLOGUE_BYTES = 256, LONGEST_NAME = 80, FEWEST_FUNCTIONS = 250 };
enum { CALL = 0xe8, JUMP = 0xe9, BRANCH_BYTES = 5, LOAD_BYTES = 7 };

static const char *const hidden[] = {
    "__cudaRegisterFatBinary",
    "__cudaRegisterFatBinaryEnd",
    "__cudaUnregisterFatBinary",
    "__cudaRegisterVar",
    "__cudaRegisterManagedVar",
    "__cudaRegisterHostVar",
    "__cudaRegisterFunction",
    "__cudaInitModule",
    "__cudaPushCallConfiguration",
    "__cudaPopCallConfiguration",
    "__cudaGetKernel",
    "__cudaLaunchKernel",
    "__cudaLaunchKernel_ptsz",
};
enum { VARIABLE = 3, MANAGED_VARIABLE, PUSH = 8, POP, LAUNCH = 11, LAUNCH_PER_THREAD };

typedef struct LoadedSection {
    const uint8_t *bytes;
    uint64_t address, size;
} LoadedSection;

typedef struct Stripped {
    LoadedSection code, constants, pointers, relocations, unwinding;
    size_t count; // of functions, which are numbered by address. It also stands for none.
} Stripped;

static LoadedSection find_section(Elf *elf, const char *wanted) {
    size_t names;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = name && !strcmp(name, wanted) ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            return (LoadedSection){data->d_buf, header.sh_addr, data->d_size};
    }
    return (LoadedSection){0};
}

static int64_t read_offset(const uint8_t *bytes) {
    int32_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return offset;
}

// ---- Functions ----

// .eh_frame_hdr as linkers write it: its version and encodings, a pointer and a count, and then two offsets
// for each function.
enum { TABLE_START = 12, ENTRY_BYTES = 8 };

static size_t count_functions(const LoadedSection *unwinding) {
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    bool is_usual = unwinding->size >= TABLE_START && !memcmp(unwinding->bytes, usual, sizeof usual);
    return is_usual ? (unwinding->size - TABLE_START) / ENTRY_BYTES : 0;
}

static uint64_t start_of(const Stripped *object, size_t function) {
    return object->unwinding.address +
           read_offset(object->unwinding.bytes + TABLE_START + function * ENTRY_BYTES);
}

// With the padding after it.
static uint64_t size_of(const Stripped *object, size_t function) {
    uint64_t end = function + 1 < object->count ? start_of(object, function + 1)
                                                : object->code.address + object->code.size;
    return end - start_of(object, function);
}

static LoadedSection code_of(const Stripped *object, size_t function) {
    if (function == object->count)
        return (LoadedSection){0};
    uint64_t start = start_of(object, function), offset = start - object->code.address,
             size = size_of(object, function);
    bool is_inside = offset < object->code.size && size <= object->code.size - offset;
    return is_inside ? (LoadedSection){object->code.bytes + offset, start, size} : (LoadedSection){0};
}

static size_t first_function_from(const Stripped *object, uint64_t address) {
    size_t low = 0, high = object->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (start_of(object, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The first function that it calls, or jumps to. Other bytes can look like such an instruction, but hardly
// lead to the start of a function.
static size_t first_target(const Stripped *object, size_t function, uint8_t opcode) {
    LoadedSection code = code_of(object, function);
    for (size_t at = 0; at + BRANCH_BYTES <= WG_MIN(code.size, PROLOGUE_BYTES); at++) {
        if (code.bytes[at] != opcode)
            continue;
        uint64_t address = code.address + at + BRANCH_BYTES + read_offset(code.bytes + at + 1);
        size_t target = first_function_from(object, address);
        if (target < object->count && start_of(object, target) == address)
            return target;
    }
    return object->count;
}

// ---- Their names ----

static const char *api_name_at(const Stripped *object, uint64_t address) {
    static const char prefix[] = "cuda";
    uint64_t offset = address - object->constants.address;
    if (offset >= object->constants.size)
        return NULL;
    const char *name = (const char *)object->constants.bytes + offset;
    size_t room = WG_MIN(object->constants.size - offset, LONGEST_NAME), length = 0;
    while (length < room && (isalnum((unsigned char)name[length]) || name[length] == '_'))
        length++;
    bool is_word = length < room && !name[length] && length > strlen(prefix);
    return is_word && !strncmp(name, prefix, strlen(prefix)) && isupper((unsigned char)name[strlen(prefix)])
               ? name
               : NULL;
}

// Some linkers leave a pointer 0 in the file, and its value to the relocation.
static uint64_t pointer_at(const Stripped *object, uint64_t address) {
    uint64_t offset = address - object->pointers.address, value;
    if (offset >= object->pointers.size || object->pointers.size - offset < sizeof value)
        return 0;
    memcpy(&value, object->pointers.bytes + offset, sizeof value);
    Elf64_Rela relocation;
    for (size_t at = 0; !value && at + sizeof relocation <= object->relocations.size;
         at += sizeof relocation) {
        memcpy(&relocation, object->relocations.bytes + at, sizeof relocation);
        value = relocation.r_offset == address ? (uint64_t)relocation.r_addend : 0;
    }
    return value;
}

// The only name of the API that the function loads, or NULL. It takes the name's address with `lea` or, up to
// CUDA 12.6, a pointer to it with `movq`. Both end with an offset from %rip.
static const char *loaded_name(const Stripped *object, size_t function) {
    LoadedSection code = code_of(object, function);
    const char *only = NULL;
    for (size_t at = 0; at + LOAD_BYTES <= code.size; at++) {
        const uint8_t *bytes = code.bytes + at;
        bool is_lea = (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d,
             is_movq = bytes[0] == 0x0f && bytes[1] == 0x7e;
        if (!(is_lea || is_movq) || (bytes[2] & 0xc7) != 0x05)
            continue;
        uint64_t address = code.address + at + LOAD_BYTES + read_offset(bytes + 3);
        const char *name = api_name_at(object, is_lea ? address : pointer_at(object, address));
        if (name && only && name != only)
            return NULL;
        only = name ? name : only;
    }
    return only;
}

// ---- The runtime ----

static bool only_jumps_to(const Stripped *object, size_t function, const char *wanted) {
    const char *name = loaded_name(object, first_target(object, function, JUMP));
    return name && !strcmp(name, wanted);
}

// Sizes are tested first, since they leave the code's pages on the disk.
static bool starts_hidden_functions(const Stripped *object, size_t first) {
    enum { THUNK_BYTES = 16 };
    if (size_of(object, first + LAUNCH) != THUNK_BYTES ||
        size_of(object, first + LAUNCH_PER_THREAD) != THUNK_BYTES ||
        size_of(object, first + VARIABLE) != size_of(object, first + MANAGED_VARIABLE))
        return false;
    for (size_t i = 0; i < LAUNCH; i++)
        if (size_of(object, first + i) <= THUNK_BYTES)
            return false;
    size_t state = first_target(object, first, CALL), stack = first_target(object, first + PUSH, CALL);
    for (size_t i = 1; i < PUSH; i++)
        if (first_target(object, first + i, CALL) != state)
            return false;
    return state < object->count && stack != state && first_target(object, first + POP, CALL) == stack &&
           only_jumps_to(object, first + LAUNCH, "cudaLaunchKernel") &&
           only_jumps_to(object, first + LAUNCH_PER_THREAD, "cudaLaunchKernel_ptsz");
}

static bool has_twins(const WgFoundFunction *functions, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (functions[i].name == functions[j].name)
                return true;
    return false;
}

static bool list_runtime(const Stripped *object, size_t first, WgFoundFunctions *functions) {
    size_t before = functions->count, state = first_target(object, first, CALL);
    size_t end = first_function_from(object, start_of(object, first) + RUNTIME_BYTES);
    for (size_t i = first + WG_COUNT(hidden); i < end; i++) {
        const char *name = first_target(object, i, CALL) == state ? loaded_name(object, i) : NULL;
        if (name && !WG_PUSH(functions, (WgFoundFunction){name, start_of(object, i)}))
            return false;
    }
    size_t count = functions->count - before;
    if (count < FEWEST_FUNCTIONS || has_twins(functions->items + before, count)) {
        functions->count = before;
        return true;
    }
    for (size_t i = 0; i < WG_COUNT(hidden); i++)
        if (!WG_PUSH(functions, (WgFoundFunction){hidden[i], start_of(object, first + i)}))
            return false;
    return true;
}

bool wg_find_stripped_runtime(Elf *elf, WgFoundFunctions *functions) {
    Stripped object = {.code = find_section(elf, ".text"),
                       .constants = find_section(elf, ".rodata"),
                       .pointers = find_section(elf, ".data.rel.ro"),
                       .relocations = find_section(elf, ".rela.dyn"),
                       .unwinding = find_section(elf, ".eh_frame_hdr")};
    object.count = count_functions(&object.unwinding);
    for (size_t i = 0; i + WG_COUNT(hidden) < object.count; i++)
        if (starts_hidden_functions(&object, i) && !list_runtime(&object, i, functions))
            return false;
    return true;
}
