#include "cli/executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

static bool has_loader(Elf *elf) {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_INTERP)
            return true;
    return false;
}

static bool has_fat_binaries(Elf *elf) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names))
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && !strcmp(name, ".nv_fatbin"))
            return true;
    }
    return false;
}

bool wg_is_static_cuda_program(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool is_static = elf && !has_loader(elf) && has_fat_binaries(elf);
    elf_end(elf);
    close(file);
    return is_static;
}
