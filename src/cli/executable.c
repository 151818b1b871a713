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

static bool needs_cublas(Elf *elf) {
    GElf_Shdr header;
    GElf_Dyn entry;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *entries = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC
                                ? elf_getdata(section, NULL)
                                : NULL;
        for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++) {
            const char *name =
                entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
            if (name && !strncmp(name, "libcublas", strlen("libcublas")))
                return true;
        }
    }
    return false;
}

WgExecutable wg_examine_executable(const char *path) {
    WgExecutable found = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return found;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (elf)
        found = (WgExecutable){!has_loader(elf) && has_fat_binaries(elf), needs_cublas(elf)};
    elf_end(elf);
    close(file);
    return found;
}
