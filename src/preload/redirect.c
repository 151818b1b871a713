#include "preload/redirect.h"

#include "preload/object.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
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

static bool write_jump(char *function, void *target) {
    const Jump jump = {JUMP_CODE, target};
    char *page = function - (uintptr_t)function % getpagesize(), *end = function + sizeof jump;
    if (mprotect(page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    memcpy(function, &jump, sizeof jump);
    __builtin___clear_cache(function, end);
    return !mprotect(page, end - page, PROT_READ | PROT_EXEC);
}

static bool may_be_runtime(const char *name) {
    return name && (!strncmp(name, "cuda", strlen("cuda")) || !strncmp(name, "__cuda", strlen("__cuda")));
}

static bool redirect_table(const Object *object, Elf *elf, Elf_Scn *table, size_t names, WgError *error) {
    Elf_Data *symbols = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, names, symbol.st_name);
        void *target = may_be_runtime(name) ? object->replacement(name) : NULL;
        if (target && !write_jump((char *)(object->base + symbol.st_value), target))
            return WG_FAIL(error, "%s: cannot redirect %s: %s; link it with -cudart shared", object->path,
                           name, strerror(errno));
    }
    return true;
}

static bool redirect_file(const Object *object, int file, WgError *error) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool ok = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; ok && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            ok = redirect_table(object, elf, section, header.sh_link, error);
    elf_end(elf);
    return ok;
}

bool wg_redirect_object(const void *address, WgReplacement *replacement, WgError *error) {
    const struct link_map *map = wg_object_at(address);
    if (!map || map == wg_object_at((const void *)replacement))
        return true;
    Object object = {*map->l_name ? map->l_name : "/proc/self/exe", map->l_addr, replacement};
    int file = open(object.path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    bool ok = redirect_file(&object, file, error);
    close(file);
    return ok;
}
