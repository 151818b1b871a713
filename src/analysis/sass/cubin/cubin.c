#include "analysis/sass/cubin/cubin.h"

#include "analysis/sass/cubin/encoding.h"
#include "analysis/sass/cubin/lines.h"
#include "base/arena.h"

#include <gelf.h>
#include <string.h>

enum { AMPERE = 80, HOPPER = 90 };

// What stands before an instruction in the listing.
typedef struct Heading {
    uint32_t line; // 0 where the last one goes on
    bool starts_function, is_target;
} Heading;

typedef struct Section {
    GElf_Shdr header;
    Elf_Data *data;
    Heading *headings; // by instruction; NULL unless it holds code
    size_t count;
} Section;

typedef struct Cubin {
    WgLineListener listener;
    unsigned sm;
    WgArena arena;
    Section *sections;
    size_t section_count;
    const Section *symbols, *lines, *relocations; // the last are those of the lines
    GElf_Sym origin;                              // of the rows that are being read
} Cubin;

static bool read_section(Cubin *cubin, Elf *elf, size_t index, size_t names) {
    Section *section = &cubin->sections[index];
    Elf_Scn *handle = elf_getscn(elf, index);
    const char *name =
        gelf_getshdr(handle, &section->header) ? elf_strptr(elf, names, section->header.sh_name) : NULL;
    if (!name)
        return false;
    if (section->header.sh_type == SHT_SYMTAB)
        cubin->symbols = section;
    else if (!strcmp(name, ".nv_debug_line_sass"))
        cubin->lines = section;
    else if (!strcmp(name, ".rela.nv_debug_line_sass") || !strcmp(name, ".rel.nv_debug_line_sass"))
        cubin->relocations = section;
    else if (!(section->header.sh_flags & SHF_EXECINSTR))
        return true;
    if (!(section->data = elf_getdata(handle, NULL)) || !section->data->d_buf)
        return false;
    if (!(section->header.sh_flags & SHF_EXECINSTR))
        return true;
    section->count = section->data->d_size / WG_INSTRUCTION_BYTES;
    return (section->headings = wg_arena_alloc(&cubin->arena, section->count, sizeof *section->headings));
}

static bool read_sections(Cubin *cubin, Elf *elf) {
    size_t names;
    if (elf_getshdrnum(elf, &cubin->section_count) || elf_getshdrstrndx(elf, &names) ||
        !(cubin->sections = wg_arena_alloc(&cubin->arena, cubin->section_count, sizeof *cubin->sections)))
        return false;
    for (size_t i = 1; i < cubin->section_count; i++)
        if (!read_section(cubin, elf, i, names))
            return false;
    return cubin->symbols && cubin->lines && cubin->relocations;
}

// NULL where no instruction starts.
static Heading *heading_at(const Cubin *cubin, size_t section, uint64_t offset) {
    if (section >= cubin->section_count || offset % WG_INSTRUCTION_BYTES ||
        offset / WG_INSTRUCTION_BYTES >= cubin->sections[section].count)
        return NULL;
    return &cubin->sections[section].headings[offset / WG_INSTRUCTION_BYTES];
}

static void mark_functions(const Cubin *cubin) {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(cubin->symbols->data, i, &symbol); i++) {
        Heading *heading = heading_at(cubin, symbol.st_shndx, symbol.st_value);
        if (heading && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            heading->starts_function = true;
    }
}

// ---- Lines ----

static bool get_relocation(const Section *section, int index, GElf_Rela *relocation) {
    GElf_Rel plain;
    if (section->header.sh_type == SHT_RELA)
        return gelf_getrela(section->data, index, relocation);
    if (!gelf_getrel(section->data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static bool start_rows(WgLineListener *listener, size_t offset) {
    Cubin *cubin = (Cubin *)listener;
    GElf_Rela relocation;
    for (int i = 0; get_relocation(cubin->relocations, i, &relocation); i++)
        if (relocation.r_offset == offset)
            return !relocation.r_addend &&
                   gelf_getsym(cubin->symbols->data, (int)GELF_R_SYM(relocation.r_info), &cubin->origin);
    return false;
}

static bool mark_row(WgLineListener *listener, const WgLineRow *row) {
    const Cubin *cubin = (const Cubin *)listener;
    Heading *heading = heading_at(cubin, cubin->origin.st_shndx, cubin->origin.st_value + row->address);
    if (heading)
        heading->line = row->line;
    return heading && row->line;
}

// ---- The listing ----

static const uint8_t *instruction_at(const Section *section, size_t index) {
    return (const uint8_t *)section->data->d_buf + index * WG_INSTRUCTION_BYTES;
}

// Whether it is a branch; `target` is in bytes.
static bool find_target(const Cubin *cubin, const Section *section, size_t index, uint64_t *target) {
    int64_t distance;
    bool branches = wg_branch_distance(instruction_at(section, index), cubin->sm, &distance);
    *target = (index + 1) * WG_INSTRUCTION_BYTES + (uint64_t)distance;
    return branches;
}

static bool mark_targets(const Cubin *cubin, size_t number) {
    const Section *section = &cubin->sections[number];
    uint64_t target;
    for (size_t i = 0; i < section->count; i++) {
        if (!find_target(cubin, section, i, &target))
            continue;
        Heading *heading = heading_at(cubin, number, target);
        if (!heading)
            return false;
        heading->is_target = true;
    }
    return true;
}

static bool list_section(const Cubin *cubin, size_t number, WgText *listing) {
    const Section *section = &cubin->sections[number];
    uint64_t target;
    for (size_t i = 0; i < section->count; i++) {
        const Heading *heading = &section->headings[i];
        if (heading->starts_function)
            wg_text_add(listing, "function:\n");
        if (heading->is_target)
            wg_text_printf(listing, ".L_%zu_%zu:\n", number, i);
        if (heading->line)
            wg_text_printf(listing, " //## File \"\", line %u\n", heading->line);
        wg_text_add(listing, " /**/ ");
        if (!wg_instruction_text(instruction_at(section, i), cubin->sm, listing))
            return false;
        if (find_target(cubin, section, i, &target))
            wg_text_printf(listing, " .L_%zu_%zu", number, (size_t)target / WG_INSTRUCTION_BYTES);
        wg_text_add(listing, ";\n");
    }
    return !listing->failed;
}

static bool list(Cubin *cubin, WgText *listing) {
    mark_functions(cubin);
    bool done = wg_read_line_table(cubin->lines->data->d_buf, cubin->lines->data->d_size, &cubin->listener);
    for (size_t i = 0; done && i < cubin->section_count; i++)
        done = mark_targets(cubin, i) && list_section(cubin, i, listing);
    return done && listing->count;
}

bool wg_cubin_listing(char *bytes, size_t size, unsigned sm, WgText *listing) {
    if (sm < AMPERE || sm > HOPPER)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(bytes, size);
    Cubin cubin = {.listener = {start_rows, mark_row}, .sm = sm};
    bool done = elf && read_sections(&cubin, elf) && list(&cubin, listing);
    wg_arena_free(&cubin.arena);
    elf_end(elf);
    if (!done)
        wg_text_free(listing);
    return done;
}
