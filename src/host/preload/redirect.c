#include "host/preload/redirect.h"

#include "base/bits.h"
#include "base/vec.h"
#include "host/preload/object.h"
#include "host/preload/stripped.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Object {
    const char *path;
    uintptr_t base;
    WgReplacement *replacement;
} Object;

// A jump to an absolute address that keeps every argument register. The runtime's functions lie at least 16
// bytes apart.
typedef struct __attribute__((packed)) Jump {
#if defined(__x86_64__)
    uint8_t code[6];
#define JUMP_CODE \
    { 0xff, 0x25 } // jmp *0(%rip)
#elif defined(__aarch64__)
    uint32_t code[2];
#define JUMP_CODE \
    { 0x58000050, 0xd61f0200 } // ldr x16, .+8; br x16
#else
#error "CUDA exists only for x86-64 and AArch64"
#endif
    void *target;
} Jump;

typedef struct Function {
    const char *name;
    char *start;
    size_t size; // 0 if unknown
    void *replacement;
} Function;

typedef WG_VEC(Function) Functions;

// Of static runtimes, with names of their own. Objects are loaded one at a time.
static Functions unreplaced;

static bool starts_with(const char *name, const char *start) {
    return !strncmp(name, start, strlen(start));
}

// Gives the section's symbols, or NULL if the object has no such table.
static Elf_Data *find_symbols(Elf *elf, Elf64_Word type, GElf_Shdr *header) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

static bool add_function(const Object *object, const char *name, uint64_t address, size_t size,
                         Functions *functions) {
    return WG_PUSH(functions,
                   (Function){.name = name, .start = (char *)(object->base + address), .size = size});
}

static bool may_be_replaced(const char *name) {
    return starts_with(name, "cuda") || starts_with(name, "__cuda") || starts_with(name, "cublas") ||
           starts_with(name, "curand");
}

// The dynamic linker binds the names of cuBLAS and cuRAND to the stand-in's, but not for a program that takes
// them from a handle of its own.
static bool list_by_symbols(const Object *object, Elf *elf, Functions *functions) {
    const char *file = basename(object->path);
    bool is_served = starts_with(file, "libcublas") || starts_with(file, "libcurand.");
    GElf_Shdr header;
    Elf_Data *symbols = find_symbols(elf, is_served ? SHT_DYNSYM : SHT_SYMTAB, &header);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && may_be_replaced(name) &&
            !add_function(object, name, symbol.st_value, symbol.st_size, functions))
            return false;
    }
    return true;
}

static bool list_by_code(const Object *object, Elf *elf, Functions *functions) {
    WgFoundFunctions found = {0};
    bool ok = wg_find_stripped_runtime(elf, &found);
    for (size_t i = 0; ok && i < found.count; i++)
        ok = add_function(object, found.items[i].name, found.items[i].address, 0, functions);
    free(found.items);
    return ok;
}

static bool has_function(const Functions *functions, const char *name) {
    for (size_t i = 0; i < functions->count; i++)
        if (!strcmp(functions->items[i].name, name))
            return true;
    return false;
}

// Keeps only the functions that have a replacement. A static runtime is linked whole, so one name tells its
// version.
static void find_replacements(const Object *object, Functions *functions) {
    bool of_cuda12 = has_function(functions, "cudaGetDeviceProperties_v2");
    bool has_runtime = has_function(functions, "cudaMalloc");
    size_t kept = 0;
    for (size_t i = 0; i < functions->count; i++) {
        Function function = functions->items[i];
        function.replacement = object->replacement(function.name, of_cuda12);
        if (function.replacement)
            functions->items[kept++] = function;
        else if (has_runtime && starts_with(function.name, "cuda") &&
                 (function.name = strdup(function.name)) && !WG_PUSH(&unreplaced, function))
            free((void *)function.name);
    }
    functions->count = kept;
}

static bool write_jumps(const Functions *functions) {
    char *start = functions->items[0].start, *end = start;
    for (size_t i = 0; i < functions->count; i++) {
        start = WG_MIN(start, functions->items[i].start);
        end = WG_MAX(end, functions->items[i].start + sizeof(Jump));
    }
    start -= (uintptr_t)start % getpagesize();
    if (mprotect(start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    for (size_t i = 0; i < functions->count; i++)
        memcpy(functions->items[i].start, &(Jump){JUMP_CODE, functions->items[i].replacement}, sizeof(Jump));
    __builtin___clear_cache(start, end);
    return !mprotect(start, end - start, PROT_READ | PROT_EXEC);
}

// A closed library's own runtime is left to run, and the library is then refused by its name.
static bool redirect_file(const Object *object, int file, WgError *error) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    Functions functions = {0};
    bool ok = list_by_symbols(object, elf, &functions);
    if (ok && !has_function(&functions, "__cudaRegisterFatBinary") &&
        !wg_is_closed_library(basename(object->path)))
        ok = list_by_code(object, elf, &functions);
    find_replacements(object, &functions);
    if (!ok)
        wg_out_of_memory(error);
    else if (functions.count && !write_jumps(&functions))
        ok = WG_FAIL(error, "%s: cannot redirect its CUDA runtime: %s; link it with -cudart shared",
                     object->path, strerror(errno));
    free(functions.items);
    elf_end(elf);
    return ok;
}

bool wg_redirect_object(const void *address, WgReplacement *replacement, WgError *error) {
    const struct link_map *map = wg_object_at(address);
    if (!map || map == wg_object_at((const void *)replacement))
        return true;
    Object object = {wg_object_path(map), map->l_addr, replacement};
    int file = open(object.path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    bool ok = redirect_file(&object, file, error);
    close(file);
    return ok;
}

const char *wg_unreplaced_function_at(const void *address) {
    for (size_t i = 0; i < unreplaced.count; i++)
        if ((uintptr_t)address - (uintptr_t)unreplaced.items[i].start < unreplaced.items[i].size)
            return unreplaced.items[i].name;
    return NULL;
}
