#include "host/preload/compilers.h"

#include "base/bits.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/tools.h"
#include "host/preload/object.h"

#include <ctype.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// ---- The wrappers ----

typedef int CreateProgram(void *program, const char *source, const char *name, int header_count,
                          const char *const *headers, const char *const *header_names);
// nvrtcCompileProgram, and nvJitLinkCreate under each of its names.
typedef int TakeOptions(void *handle, int count, const char *const *options);

// The file's name is the text's own, so code that a program cached in an earlier run still leads to it.
static bool keep_source(const char *source, const char *name, WgPath *path) {
    char relative[NAME_MAX];
    int start = snprintf(relative, sizeof relative, "sources/%016llx/",
                         (unsigned long long)wg_hash_string(0, source));
    snprintf(relative + start, sizeof relative - start, "%.*s.cu",
             (int)WG_MIN(strcspn(basename(name), "."), 100), basename(name));
    for (char *at = relative + start; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '.')
            *at = '_';
    WgError ignored;
    if (!wg_cache_path(relative, path) || strpbrk(path->text, "\"\\\n"))
        return false;
    wg_make_folders_above(path);
    return !access(path->text, R_OK) || wg_file_replace(path->text, source, strlen(source), &ignored);
}

// The name stays, since headers are looked for beside it. Only the line information gets the copy's.
static int create_program(CreateProgram *original, void *program, const char *source, const char *name,
                          int header_count, const char *const *headers, const char *const *header_names) {
    WgPath copy;
    WgText placed = {0};
    bool has_file = name && !access(name, R_OK);
    if (source && !has_file && strncmp(source, "#line ", strlen("#line ")) != 0 &&
        keep_source(source, name && *name ? name : "program", &copy))
        wg_text_printf(&placed, "#line 1 \"%s\"\n%s", copy.text, source);
    int result = original(program, placed.count && !placed.failed ? placed.items : source, name, header_count,
                          headers, header_names);
    wg_text_free(&placed);
    return result;
}

static bool gives_lines(const char *option) {
    static const char *const flags[] = {"-lineinfo", "--generate-line-info", "-G", "--device-debug", "-g"};
    for (size_t i = 0; option && i < WG_COUNT(flags); i++)
        if (!strcmp(option, flags[i]))
            return true;
    return false;
}

static int add_lineinfo(TakeOptions *original, void *handle, int count, const char *const *options) {
    bool is_needed = count == 0 || (count > 0 && options);
    for (int i = 0; is_needed && i < count; i++)
        is_needed = !gives_lines(options[i]);
    const char **longer = is_needed ? (const char **)calloc(count + 1U, sizeof *longer) : NULL;
    if (!longer)
        return original(handle, count, options);
    for (int i = 0; i < count; i++)
        longer[i] = options[i];
    longer[count] = "-lineinfo";
    int result = original(handle, count + 1, longer);
    free((void *)longer);
    return result;
}

// A process may hold several versions of each compiler, and a wrapper has only its own address to tell which.
#define EACH_SLOT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { SLOTS = 16 };

// The loader's lock covers these.
static struct { void *original, *wrapper; } slots[SLOTS];
static size_t slot_count;

#define DEFINE_WRAPPERS(slot)                                                                               \
    static int create_##slot(void *program, const char *source, const char *name, int count,                \
                             const char *const *headers, const char *const *names) {                        \
        return create_program((CreateProgram *)slots[slot].original, program, source, name, count, headers, \
                              names);                                                                       \
    }                                                                                                       \
    static int options_##slot(void *handle, int count, const char *const *options) {                        \
        return add_lineinfo((TakeOptions *)slots[slot].original, handle, count, options);                   \
    }
EACH_SLOT(DEFINE_WRAPPERS)

#define LIST_WRAPPERS(slot) {create_##slot, options_##slot},
static const struct {
    CreateProgram *create;
    TakeOptions *options;
} wrappers[SLOTS] = {EACH_SLOT(LIST_WRAPPERS)};

static bool is_wrapped_name(const char *name) {
    return !strcmp(name, "nvrtcCreateProgram") || !strcmp(name, "nvrtcCompileProgram") ||
           !strcmp(name, "nvJitLinkCreate") ||
           !strncmp(name, "__nvJitLinkCreate_", strlen("__nvJitLinkCreate_"));
}

static void *wrapper_of(const void *original) {
    for (size_t i = 0; i < slot_count; i++)
        if (slots[i].original == original)
            return slots[i].wrapper;
    return NULL;
}

static void *make_wrapper(const char *name, void *original) {
    if (!wrapper_of(original) && slot_count < SLOTS) {
        slots[slot_count].original = original;
        slots[slot_count].wrapper = strcmp(name, "nvrtcCreateProgram") ? (void *)wrappers[slot_count].options
                                                                       : (void *)wrappers[slot_count].create;
        slot_count++;
    }
    return wrapper_of(original);
}

// ---- Putting them in place ----

typedef struct LoadedFile {
    Elf *elf;
    uintptr_t base;
    Elf_Data *symbols;
    GElf_Shdr symbols_header;
} LoadedFile;

static void overwrite(const LoadedFile *file, uint64_t address, uint64_t value) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_memsz)
            continue;
        int usual =
            PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) | (segment.p_flags & PF_X ? PROT_EXEC : 0);
        char *at = (char *)(file->base + address), *page = at - (uintptr_t)at % getpagesize();
        if (mprotect(page, getpagesize(), usual | PROT_WRITE))
            return;
        memcpy(at, &value, sizeof value);
        mprotect(page, getpagesize(), usual);
    }
}

// NULL unless the symbol is one of those to wrap.
static const char *wrapped_symbol(const LoadedFile *file, size_t index, GElf_Sym *symbol) {
    const char *name = gelf_getsym(file->symbols, (int)index, symbol)
                           ? elf_strptr(file->elf, file->symbols_header.sh_link, symbol->st_name)
                           : NULL;
    return name && is_wrapped_name(name) ? name : NULL;
}

static void wrap_exports(const LoadedFile *file) {
    GElf_Sym symbol;
    for (size_t i = 0; i < file->symbols_header.sh_size / sizeof(Elf64_Sym); i++) {
        const char *name = wrapped_symbol(file, i, &symbol);
        void *wrapper =
            name && symbol.st_shndx ? make_wrapper(name, (void *)(file->base + symbol.st_value)) : NULL;
        if (wrapper)
            overwrite(file,
                      file->symbols_header.sh_addr + i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value),
                      (uintptr_t)wrapper - file->base);
    }
}

// An object that was loaded together with the compiler may be bound to its functions already.
static void rebind_imports(const LoadedFile *file, Elf_Data *relocations) {
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        if (!GELF_R_SYM(relocation.r_info) || !wrapped_symbol(file, GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        void *wrapper = wrapper_of(*(void **)(file->base + relocation.r_offset));
        if (wrapper)
            overwrite(file, relocation.r_offset, (uintptr_t)wrapper);
    }
}

static void wrap_file(LoadedFile *file, bool is_compiler) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !file->symbols && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &file->symbols_header) && file->symbols_header.sh_type == SHT_DYNSYM)
            file->symbols = elf_getdata(section, NULL);
    if (file->symbols && is_compiler)
        wrap_exports(file);
    for (Elf_Scn *section = NULL;
         file->symbols && !is_compiler && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            rebind_imports(file, elf_getdata(section, NULL));
}

static bool names_compiler(const char *name) {
    return !strncmp(name, "libnvrtc", strlen("libnvrtc")) ||
           !strncmp(name, "libnvJitLink", strlen("libnvJitLink"));
}

static bool needs_compiler(const struct link_map *map) {
    const char *strings = NULL;
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB && entry->d_un.d_ptr > map->l_addr) // the loader has added its base
            strings = (const char *)entry->d_un.d_ptr;
    for (const ElfW(Dyn) *entry = map->l_ld; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && names_compiler(strings + entry->d_un.d_val))
            return true;
    return false;
}

void wg_wrap_compilers(const void *address) {
    const struct link_map *map = wg_object_at(address);
    bool is_compiler = map && names_compiler(basename(map->l_name));
    if (!map || (!is_compiler && (!needs_compiler(map) || wg_is_closed_library(basename(map->l_name)))))
        return;
    int descriptor = open(wg_object_path(map), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    elf_version(EV_CURRENT);
    LoadedFile file = {.elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL), .base = map->l_addr};
    wrap_file(&file, is_compiler);
    elf_end(file.elf);
    close(descriptor);
}
