#include "analysis/sass/cubin/embedded.h"

#include "analysis/sass/cubin/lines.h"
#include "base/bits.h"
#include "base/map.h"
#include "base/text.h"

#include <ctype.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_SECTION ".nv_debug_ptx_txt" // a linker adds a number for each file
#define NAMES_LABEL "$L__inlined_names"
enum { DEEPEST_INLINING = 64 };

typedef struct Bytes {
    const char *start;
    size_t size;
} Bytes;

// The rows of one function, by address.
typedef struct Sequence {
    uint64_t symbol;
    size_t first, count;
} Sequence;

typedef struct LineTable {
    WgLineListener listener;
    WgMap symbols; // by the offset of their relocation
    WG_VEC(WgLineRow) rows;
    WG_VEC(Sequence) sequences;
    bool out_of_memory;
} LineTable;

typedef struct Reader {
    Elf *elf;
    size_t section_names;
    LineTable to_source, to_ptx;
    WgMap source_sequences; // by symbol
} Reader;

// ---- Sections ----

static const char *section_name(const Reader *reader, Elf_Scn *section) {
    GElf_Shdr header;
    const char *name = gelf_getshdr(section, &header)
                           ? elf_strptr(reader->elf, reader->section_names, header.sh_name)
                           : NULL;
    return name ? name : "";
}

static Bytes section_bytes(Elf_Scn *section) {
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf ? (Bytes){data->d_buf, data->d_size} : (Bytes){"", 0};
}

static Bytes find_section(const Reader *reader, const char *prefix, const char *name) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->elf, section));) {
        const char *found = section_name(reader, section);
        if (!strncmp(found, prefix, strlen(prefix)) && !strcmp(found + strlen(prefix), name))
            return section_bytes(section);
    }
    return section_bytes(NULL);
}

// ---- The line tables ----

// Both forms of relocation start with the offset and the symbol.
static bool list_relocations(LineTable *table, Bytes relocations, size_t entry_size) {
    for (size_t at = 0; at + entry_size <= relocations.size; at += entry_size) {
        Elf64_Rel relocation;
        memcpy(&relocation, relocations.start + at, sizeof relocation);
        if (!wg_map_put(&table->symbols, &relocation.r_offset, sizeof relocation.r_offset,
                        (void *)(uintptr_t)ELF64_R_SYM(relocation.r_info)))
            return false;
    }
    return true;
}

static bool start_sequence(WgLineListener *listener, size_t offset) {
    LineTable *table = (LineTable *)listener;
    Sequence sequence = {(uintptr_t)wg_map_get(&table->symbols, &offset, sizeof offset), table->rows.count,
                         0};
    table->out_of_memory = !WG_PUSH(&table->sequences, sequence);
    return !table->out_of_memory;
}

static bool add_row(WgLineListener *listener, const WgLineRow *row) {
    LineTable *table = (LineTable *)listener;
    Sequence *sequence = table->sequences.count ? &table->sequences.items[table->sequences.count - 1] : NULL;
    if (!sequence || row->caller > sequence->count)
        return false;
    WgLineRow kept = *row;
    kept.caller += kept.caller ? sequence->first : 0; // now counted over the whole table
    sequence->count++;
    table->out_of_memory = !WG_PUSH(&table->rows, kept);
    return !table->out_of_memory;
}

static bool read_table(const Reader *reader, const char *name, LineTable *table, WgError *error) {
    table->listener = (WgLineListener){start_sequence, add_row};
    if (!list_relocations(table, find_section(reader, ".rela", name), sizeof(Elf64_Rela)) ||
        !list_relocations(table, find_section(reader, ".rel", name), sizeof(Elf64_Rel)))
        return wg_out_of_memory(error);
    Bytes bytes = find_section(reader, "", name);
    if (wg_read_line_table((const uint8_t *)bytes.start, bytes.size, &table->listener))
        return true;
    return table->out_of_memory ? wg_out_of_memory(error) : WG_FAIL(error, "its %s cannot be read", name);
}

static void free_table(LineTable *table) {
    wg_map_free(&table->symbols);
    free(table->rows.items);
    free(table->sequences.items);
}

static bool read_tables(Reader *reader, WgError *error) {
    if (!read_table(reader, ".debug_line", &reader->to_source, error) ||
        !read_table(reader, ".nv_debug_line_sass", &reader->to_ptx, error))
        return false;
    for (size_t i = 0; i < reader->to_source.sequences.count; i++) {
        Sequence *sequence = &reader->to_source.sequences.items[i];
        if (sequence->symbol && sequence->count &&
            !wg_map_put(&reader->source_sequences, &sequence->symbol, sizeof sequence->symbol, sequence))
            return wg_out_of_memory(error);
    }
    return true;
}

// ---- One text ----

typedef struct Line {
    const char *text;
    const WgLineRow *place; // or NULL
} Line;

typedef struct Writer {
    const Reader *reader;
    WG_VEC(Line) lines;
    WgText text, files;
    WgMap file_numbers; // by path
} Writer;

// Each line ends with a NUL. Of .debug_str only the labels are left, and ptxas stumbles over two such
// sections.
static bool split_lines(Writer *writer, Bytes section) {
    bool is_in_names = false;
    for (const char *at = section.start, *end;
         (end = memchr(at, '\0', section.size - (size_t)(at - section.start))); at = end + 1) {
        is_in_names |= !strncmp(at, ".section", strlen(".section")) && strstr(at, ".debug_str");
        if (!WG_PUSH(&writer->lines, (Line){is_in_names ? "" : at, NULL}))
            return false;
        is_in_names &= !strchr(at, '}');
    }
    return true;
}

// A PTX line has the place of its first machine instruction. Of the rows at one address, the last is the
// innermost.
static void place_function(Writer *writer, const Sequence *to_ptx, const Sequence *to_source,
                           const char *section) {
    const WgLineRow *source = writer->reader->to_source.rows.items + to_source->first,
                    *last = source + to_source->count - 1;
    for (size_t i = 0; i < to_ptx->count; i++) {
        const WgLineRow *row = &writer->reader->to_ptx.rows.items[to_ptx->first + i];
        while (source < last && source[1].address <= row->address)
            source++;
        bool is_here = !*row->file || !strcmp(row->file, section);
        if (is_here && row->line - 1 < writer->lines.count && !writer->lines.items[row->line - 1].place)
            writer->lines.items[row->line - 1].place = source;
    }
}

// Each .loc has left a blank line. So an instruction that the assembler dropped, or merged with another, has
// the place of those that stand with it between two such lines.
static void place_lines(Writer *writer, const char *section) {
    const Reader *reader = writer->reader;
    for (size_t i = 0; i < reader->to_ptx.sequences.count; i++) {
        const Sequence *to_ptx = &reader->to_ptx.sequences.items[i],
                       *to_source =
                           wg_map_get(&reader->source_sequences, &to_ptx->symbol, sizeof to_ptx->symbol);
        if (to_source)
            place_function(writer, to_ptx, to_source, section);
    }
    for (size_t i = writer->lines.count; i-- > 1;) {
        Line *before = &writer->lines.items[i - 1];
        if (*before->text && !before->place)
            before->place = before[1].place;
    }
}

static size_t file_number(Writer *writer, const WgLineRow *row) {
    WgText path = {0};
    if (*row->folder && *row->file != '/')
        wg_text_printf(&path, "%s/", row->folder);
    wg_text_add(&path, row->file);
    size_t number = (uintptr_t)wg_map_get(&writer->file_numbers, wg_text_string(&path), path.count + 1);
    if (!number) {
        number = writer->file_numbers.count + 1;
        wg_text_printf(&writer->files, ".file %zu \"%s\"\n", number, wg_text_string(&path));
        writer->files.failed |=
            !wg_map_put(&writer->file_numbers, wg_text_string(&path), path.count + 1, (void *)number);
    }
    writer->files.failed |= path.failed;
    wg_text_free(&path);
    return number;
}

// As a compiler writes it: the calls come first, from the outermost.
static void write_place(Writer *writer, const WgLineRow *row, int depth) {
    const WgLineRow *call = row->caller && depth < DEEPEST_INLINING
                                ? &writer->reader->to_source.rows.items[row->caller - 1]
                                : NULL;
    if (call)
        write_place(writer, call, depth + 1);
    wg_text_printf(&writer->text, ".loc %zu %u 0", file_number(writer, row), row->line);
    if (call)
        wg_text_printf(&writer->text, ", function_name " NAMES_LABEL "+%u, inlined_at %zu %u 0",
                       (uint32_t)row->function, file_number(writer, call), call->line);
    wg_text_add(&writer->text, "\n");
}

// A .loc can stand only in a function's body, between two statements.
static void write_lines(Writer *writer) {
    const WgLineRow *wanted = NULL, *written = NULL;
    int64_t depth = 0;
    char last = ';';
    for (size_t i = 0; i < writer->lines.count; i++) {
        const Line *line = &writer->lines.items[i];
        wanted = line->place ? line->place : wanted;
        if (wanted != written && depth > 0 && strchr(";{}:", last))
            write_place(writer, written = wanted, 0);
        wg_text_add(&writer->text, line->text);
        wg_text_add(&writer->text, "\n");
        for (const char *at = line->text; *at && !(at[0] == '/' && at[1] == '/'); at++) {
            depth += (*at == '{') - (*at == '}');
            if (!isspace((unsigned char)*at))
                last = *at;
        }
    }
}

static void write_names(Writer *writer) {
    Bytes names = find_section(writer->reader, "", ".debug_str");
    wg_text_add(&writer->text, wg_text_string(&writer->files));
    wg_text_add(&writer->text, ".section .debug_str\n{\n" NAMES_LABEL ":\n");
    for (size_t i = 0; i < names.size; i++)
        wg_text_printf(&writer->text, "%s%u%s", i && names.start[i - 1] ? "," : ".b8 ",
                       (unsigned char)names.start[i], names.start[i] ? "" : "\n");
    wg_text_add(&writer->text, names.size && names.start[names.size - 1] ? ",0\n}\n" : ".b8 0\n}\n");
}

// NULL when memory runs out.
static const char *restore_text(const Reader *reader, Elf_Scn *section, WgArena *arena) {
    Writer writer = {.reader = reader};
    const char *text = NULL;
    if (split_lines(&writer, section_bytes(section))) {
        place_lines(&writer, section_name(reader, section));
        write_lines(&writer);
        write_names(&writer);
        if (!writer.text.failed && !writer.files.failed)
            text = wg_arena_strdup(arena, writer.text.items);
    }
    free(writer.lines.items);
    wg_text_free(&writer.text);
    wg_text_free(&writer.files);
    wg_map_free(&writer.file_numbers);
    return text;
}

// ---- The assembler's flags ----

// From CUDA 13 on a note names the tool and ends with its command line, each flag in its short form. Other
// versions of ptxas may not know them all, so only those that change the code are kept.
static bool read_flags(const Reader *reader, WgArena *arena, WgEmbeddedPtx *ptx) {
    static const char *const wanted[] = {"-O ", "-fmad ", "-maxrregcount ", "-dlcm ", "-dscm "};
    Bytes note = find_section(reader, "", ".note.nv.tkinfo");
    WgText flags = {0};
    for (size_t i = 0; i < WG_COUNT(wanted); i++) {
        const char *flag = memmem(note.start, note.size, wanted[i], strlen(wanted[i]));
        if (!flag || flag == note.start || isgraph((unsigned char)flag[-1]))
            continue;
        const char *end = flag + strlen(wanted[i]);
        while (end < note.start + note.size && isalnum((unsigned char)*end))
            end++;
        int length = (int)strlen(wanted[i]) - 1;
        wg_text_printf(&flags, "%.*s%s%.*s ", length, flag, flag[1] == 'O' ? "" : "=",
                       (int)(end - flag) - length - 1, flag + length + 1);
    }
    bool done = !flags.failed && (!flags.count || (ptx->ptxas_flags = wg_arena_strdup(arena, flags.items)));
    wg_text_free(&flags);
    return done;
}

static bool read_texts(Reader *reader, WgArena *arena, WgEmbeddedPtx *ptx, WgError *error) {
    if (!reader->elf || elf_getshdrstrndx(reader->elf, &reader->section_names))
        return WG_FAIL(error, "%s", elf_errmsg(-1));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->elf, section));) {
        if (strncmp(section_name(reader, section), TEXT_SECTION, strlen(TEXT_SECTION)) != 0)
            continue;
        if (!ptx->texts.count && !read_tables(reader, error))
            return false;
        const char *text = restore_text(reader, section, arena);
        if (!text || !WG_PUSH(&ptx->texts, text))
            return wg_out_of_memory(error);
    }
    return read_flags(reader, arena, ptx) || wg_out_of_memory(error);
}

bool wg_cubin_ptx(const void *bytes, size_t size, WgArena *arena, WgEmbeddedPtx *ptx, WgError *error) {
    elf_version(EV_CURRENT);
    Reader reader = {.elf = elf_memory((char *)bytes, size)}; // which only reads them
    bool done = read_texts(&reader, arena, ptx, error);
    free_table(&reader.to_source);
    free_table(&reader.to_ptx);
    wg_map_free(&reader.source_sequences);
    elf_end(reader.elf);
    return done;
}
