// NVIDIA does not document the fat binary. Its layout here is observed, so every bound is checked.
#include "host/preload/image.h"

#include "analysis/sass/cubin/embedded.h"
#include "base/bits.h"
#include "host/preload/object.h"

#include <fcntl.h>
#include <gelf.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#define ELF_MAGIC 0x464C457FU
#define WRAPPER_MAGIC 0x466243B1U
enum { LINKED_WRAPPER = 2, ANY_GPU = 0 };
enum { PTX_ENTRY = 1, CUBIN_ENTRY = 2 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_ONE_GENERATION = 0x100000, FLAG_ONE_FAMILY = 0x200000 };

typedef struct Wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *members; // in a linked wrapper: the fat binary of each file, then NULL
} Wrapper;

typedef struct Header {
    uint32_t magic;
    uint16_t version, size;
    uint64_t entry_bytes;
} Header;

typedef struct EntryHeader {
    uint16_t kind, version;
    uint32_t size;
    uint64_t payload_size; // with padding
    uint32_t compressed_size;
    uint32_t options; // where in this header the offset and the size of ptxas's options are, or 0
    uint32_t code_version, sm;
    uint32_t name_offset, name_size;
    uint64_t flags, unknown, plain_size;
} EntryHeader;

typedef struct Entry {
    EntryHeader header;
    const char *start; // NULL for no entry
} Entry;

typedef struct Cubin {
    const char *bytes;
    size_t size;
    char *owned; // the bytes, if they were compressed
} Cubin;

// The PTX that machine code was built from.
typedef struct VirtualArch {
    unsigned sm;            // 0 when there is no machine code for the GPU, or it does not say
    bool is_machines;       // it has the number of the machine code, which then tells the next
    bool is_one_generation; // compute_90a
} VirtualArch;

static bool damaged(const WgImage *image, const char *cause, WgError *error) {
    return WG_FAIL(error, "%s: damaged fat binary: %s; rebuild it", image->holder, cause);
}

// nvcc gives every object a section that clang does not, whichever compiles the host code.
static bool is_built_by_clang(const void *code) {
    const struct link_map *map = wg_object_at(code);
    int file = map ? open(wg_object_path(map), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool has_kernels = false, has_nvccs = false;
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        has_kernels |= name && !strcmp(name, ".nvFatBinSegment");
        has_nvccs |= name && !strcmp(name, "__nv_module_id");
    }
    elf_end(elf);
    close(file);
    return has_kernels && !has_nvccs;
}

static bool lacks_ptx(const WgImage *image, const void *code, WgError *error) {
    if (!strncmp(image->holder, "libtorch_cuda", strlen("libtorch_cuda")))
        return WG_FAIL(error,
                       "it is one of PyTorch's own, which have no PTX. Its operators are served only in a "
                       "Python that reads PYTHONPATH, and only for dense and most sparse tensors");
    char target[sizeof image->machine_target];
    snprintf(target, sizeof target, "%u", image->sm);
    if (*image->machine_target)
        memcpy(target, image->machine_target, sizeof target);
    if (is_built_by_clang(code))
        return WG_FAIL(
            error, "%s holds machine code but no PTX; rebuild it with clang's --cuda-include-ptx=all added",
            image->holder);
    return WG_FAIL(
        error,
        "%s holds machine code but no PTX; rebuild it with %s-gencode arch=compute_%s,code=compute_%s "
        "added (with CMake, -DCMAKE_CUDA_ARCHITECTURES=%s), and without -dlto",
        image->holder, image->has_code_for_gpu ? "-lineinfo or " : "", target, target, target);
}

// ---- Choosing an entry ----

static bool is_one_generation(const EntryHeader *header) {
    return header->flags & FLAG_ONE_GENERATION;
}

static bool is_source_of(const EntryHeader *ptx, const VirtualArch *built_from) {
    return ptx->sm == built_from->sm &&
           (!built_from->is_machines || is_one_generation(ptx) == built_from->is_one_generation);
}

// Higher is better. Of two for the GPU's own generation, the one that may use all of its features wins.
static int64_t merit(const EntryHeader *header, unsigned sm, const VirtualArch *built_from) {
    bool specific = header->flags & (FLAG_ONE_GENERATION | FLAG_ONE_FAMILY);
    bool runs = specific ? header->sm == sm : header->sm <= sm;
    if (built_from && is_source_of(header, built_from))
        return INT64_MAX - !specific;
    return runs || header->kind == CUBIN_ENTRY ? 2 * (int64_t)header->sm + specific
                                               : -2 * (int64_t)header->sm - specific;
}

// Machine code runs within one major version.
static bool is_candidate(const EntryHeader *header, unsigned sm, const VirtualArch *built_from) {
    if (built_from)
        return header->kind == PTX_ENTRY;
    return header->kind == CUBIN_ENTRY &&
           (sm == ANY_GPU || (header->sm / 10 == sm / 10 &&
                              (is_one_generation(header) ? header->sm == sm : header->sm <= sm)));
}

// Chooses the machine code that the GPU would run or, given what that was `built_from`, the PTX to run here.
// Leaves `best` alone when there is none.
static bool choose_entry(const WgImage *image, const char *bytes, size_t size, const VirtualArch *built_from,
                         Entry *best, WgError *error) {
    Header header;
    if (size < sizeof header)
        return damaged(image, "it is cut short", error);
    memcpy(&header, bytes, sizeof header);
    if (header.magic != WG_FATBIN_MAGIC)
        return damaged(image, "it does not start as one", error);
    if (header.size < sizeof header || header.size > size || header.entry_bytes > size - header.size)
        return damaged(image, "its size is wrong", error);

    const char *at = bytes + header.size;
    for (uint64_t left = header.entry_bytes; left;) {
        Entry entry = {.start = at};
        if (left < sizeof entry.header)
            return damaged(image, "an entry is cut short", error);
        memcpy(&entry.header, at, sizeof entry.header);
        if (entry.header.size < sizeof entry.header || entry.header.size > left ||
            entry.header.payload_size > left - entry.header.size)
            return damaged(image, "an entry's size is wrong", error);
        if (is_candidate(&entry.header, image->sm, built_from) &&
            (!best->start ||
             merit(&entry.header, image->sm, built_from) > merit(&best->header, image->sm, built_from)))
            *best = entry;
        at += entry.header.size + entry.header.payload_size;
        left -= entry.header.size + entry.header.payload_size;
    }
    return true;
}

// ---- Reading it ----

static bool add_text(WgImage *image, const char *text, WgError *error) {
    size_t number = image->sources.count + 1;
    WgPtxSource source = {
        .name = number == 1 ? wg_arena_printf(&image->arena, "%s.ptx", image->name)
                            : wg_arena_printf(&image->arena, "%s.%zu.ptx", image->name, number),
        .text = text,
        .size = text ? strlen(text) : 0,
    };
    return (source.name && text && WG_PUSH(&image->sources, source)) || wg_out_of_memory(error);
}

static bool unpack(const EntryHeader *header, const char *payload, char *text) {
    if (header->flags & FLAG_ZSTD)
        return ZSTD_decompress(text, header->plain_size, payload, header->compressed_size) ==
               header->plain_size;
    return LZ4_decompress_safe(payload, text, (int)header->compressed_size, (int)header->plain_size) ==
           (int)header->plain_size;
}

static bool add_payload(WgImage *image, const Entry *entry, WgError *error) {
    const EntryHeader *header = &entry->header;
    const char *payload = entry->start + header->size;
    bool compressed = header->flags & (FLAG_LZ4 | FLAG_ZSTD);
    if (header->payload_size > WG_IMAGE_LIMIT || (compressed && header->plain_size > WG_IMAGE_LIMIT))
        return damaged(image, "its PTX claims more than 1 GiB", error);
    if (!compressed)
        return add_text(image, wg_arena_strndup(&image->arena, payload, header->payload_size), error);
    if (header->compressed_size > header->payload_size)
        return damaged(image, "its PTX is cut short", error);
    char *text = wg_arena_alloc(&image->arena, header->plain_size + 1, 1);
    if (text && !unpack(header, payload, text))
        return damaged(image, "its PTX does not decompress", error);
    return add_text(image, text, error);
}

static bool add_options(WgImage *image, const Entry *entry, WgError *error) {
    struct {
        uint32_t offset, size;
    } options;
    uint32_t room = entry->header.size;
    if (image->ptxas_flags || !entry->header.options || entry->header.options > room - sizeof options)
        return true;
    memcpy(&options, entry->start + entry->header.options, sizeof options);
    if (options.offset > room || options.size > room - options.offset)
        return damaged(image, "an entry's options lie outside it", error);
    image->ptxas_flags = wg_arena_strndup(&image->arena, entry->start + options.offset, options.size);
    return image->ptxas_flags || wg_out_of_memory(error);
}

// Up to version 7 of NVIDIA's ELF ABI the number is in the flags. Later it is in a note, after its version.
static unsigned read_virtual_sm(const char *cubin, size_t size) {
    static const char note[] = "\xe8\x03\0\0NVIDIA Corp"; // its type and its owner
    Elf64_Ehdr header;
    uint16_t fields[2];
    if (size < sizeof header || memcmp(cubin, ELFMAG, SELFMAG) != 0)
        return 0;
    memcpy(&header, cubin, sizeof header);
    if (header.e_ident[EI_ABIVERSION] <= 7)
        return header.e_flags >> 16 & 0xff;
    const char *found = memmem(cubin, size - sizeof fields, note, sizeof note);
    if (!found)
        return 0;
    memcpy(fields, found + sizeof note, sizeof fields);
    return fields[1];
}

static VirtualArch virtual_arch_of(const EntryHeader *header, const Cubin *cubin) {
    VirtualArch arch = {.sm = read_virtual_sm(cubin->bytes, cubin->size)};
    arch.is_machines = arch.sm == header->sm;
    arch.is_one_generation = arch.is_machines && is_one_generation(header);
    return arch;
}

// Leaves it empty if it does not decompress, as the PTX beside it may do without.
static bool read_cubin(const WgImage *image, const Entry *entry, Cubin *cubin, WgError *error) {
    const EntryHeader *header = &entry->header;
    const char *payload = entry->start + header->size;
    if (!(header->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        *cubin = (Cubin){payload, header->payload_size, NULL};
        return true;
    }
    if (header->plain_size > WG_IMAGE_LIMIT || header->compressed_size > header->payload_size)
        return damaged(image, "its machine code's size is wrong", error);
    char *plain = malloc(header->plain_size + 1);
    if (!plain)
        return wg_out_of_memory(error);
    *cubin = (Cubin){plain, unpack(header, payload, plain) ? header->plain_size : 0, plain};
    return true;
}

// Adds nothing for a cubin that was built without -lineinfo.
static bool add_embedded_ptx(WgImage *image, const void *cubin, size_t size, WgError *error) {
    WgEmbeddedPtx ptx = {0};
    WgError cause;
    bool ok = wg_cubin_ptx(cubin, size, &image->arena, &ptx, &cause) ||
              WG_FAIL(error, "%s: cannot read the PTX in its cubin: %.600s", image->holder, cause.message);
    for (size_t i = 0; ok && i < ptx.texts.count; i++)
        ok = add_text(image, ptx.texts.items[i], error);
    if (!image->ptxas_flags)
        image->ptxas_flags = ptx.ptxas_flags;
    free((void *)ptx.texts.items);
    return ok;
}

// Under `#if __CUDA_ARCH__` the two may be different programs.
static bool holds_other_ptx(const WgImage *image, const VirtualArch *built_from, const EntryHeader *ptx,
                            WgError *error) {
    const char *variant = built_from->is_one_generation ? "a" : "";
    return WG_FAIL(
        error,
        "%s: an sm_%u GPU would run machine code that was built for compute_%u%s, and the PTX beside it, "
        "for compute_%u%s, may be a different program; rebuild it with "
        "-gencode arch=compute_%u%s,code=compute_%u%s added",
        image->holder, image->sm, built_from->sm, variant, ptx->sm, is_one_generation(ptx) ? "a" : "",
        built_from->sm, variant, built_from->sm, variant);
}

// NVIDIA's device runtime only passes calls on to the driver. Without it, they are refused at the user's
// line.
static bool is_device_runtime(const WgPtxSource *source) {
    return strstr(source->text, "__cuda_syscall_cnpv2");
}

static bool add_ptx_beside(WgImage *image, const Entry *ptx, const VirtualArch *built_from, WgError *error) {
    if (!add_payload(image, ptx, error) || !add_options(image, ptx, error))
        return false;
    if (!built_from->sm || image->is_frameworks || is_source_of(&ptx->header, built_from) ||
        is_device_runtime(&image->sources.items[image->sources.count - 1]))
        return true;
    image->sources.count--;
    return holds_other_ptx(image, built_from, &ptx->header, error);
}

// For the advice: the source may compile for no other target than that of its machine code.
static void note_machine_target(WgImage *image, const void *bytes, size_t size, Entry machine_code,
                                unsigned built_from) {
    WgImage any = {.holder = image->holder, .sm = ANY_GPU};
    WgError ignored;
    image->has_code_for_gpu = machine_code.start;
    if (!machine_code.start &&
        (!choose_entry(&any, bytes, size, NULL, &machine_code, &ignored) || !machine_code.start))
        return;
    const EntryHeader *header = &machine_code.header;
    unsigned sm = built_from ? built_from : header->sm;
    const char *variant = sm != header->sm                  ? ""
                          : is_one_generation(header)       ? "a"
                          : header->flags & FLAG_ONE_FAMILY ? "f"
                                                            : "";
    snprintf(image->machine_target, sizeof image->machine_target, "%u%s", sm, variant);
}

// The PTX beside the machine code comes first, since it still has its columns.
static bool add_any_ptx(WgImage *image, const void *bytes, size_t size, WgError *error) {
    Entry machine_code = {0}, ptx = {0};
    Cubin cubin = {0};
    size_t before = image->sources.count;
    bool ok = choose_entry(image, bytes, size, NULL, &machine_code, error) &&
              (!machine_code.start || read_cubin(image, &machine_code, &cubin, error));
    VirtualArch built_from = cubin.size ? virtual_arch_of(&machine_code.header, &cubin) : (VirtualArch){0};
    ok = ok && choose_entry(image, bytes, size, &built_from, &ptx, error);
    if (ok && built_from.sm && !(ptx.start && is_source_of(&ptx.header, &built_from)))
        ok = add_embedded_ptx(image, cubin.bytes, cubin.size, error);
    if (ok && !ptx.start)
        note_machine_target(image, bytes, size, machine_code, built_from.sm);
    free(cubin.owned);
    return ok &&
           (!ptx.start || image->sources.count > before || add_ptx_beside(image, &ptx, &built_from, error));
}

static bool add_fatbin(WgImage *image, const void *bytes, size_t size, WgError *error) {
    size_t before = image->sources.count;
    return add_any_ptx(image, bytes, size, error) &&
           (image->sources.count > before || lacks_ptx(image, bytes, error));
}

static bool starts_with(const void *code, size_t size, uint32_t magic) {
    return size >= sizeof magic && !memcmp(code, &magic, sizeof magic);
}

bool wg_image_add_bytes(WgImage *image, const void *bytes, size_t size, WgError *error) {
    if (starts_with(bytes, size, WG_FATBIN_MAGIC))
        return add_fatbin(image, bytes, size, error);
    size_t before = image->sources.count;
    if (starts_with(bytes, size, ELF_MAGIC))
        return add_embedded_ptx(image, bytes, size, error) &&
               (image->sources.count > before ||
                WG_FAIL(error,
                        "%s is a cubin that holds no PTX; compile it with -lineinfo, or load its PTX instead",
                        image->holder));
    return add_text(
        image, wg_arena_strndup(&image->arena, bytes, strnlen(bytes, WG_MIN(size, WG_IMAGE_LIMIT))), error);
}

// ---- Code in this process's memory ----

// How far this process can read on from `pointer`.
static size_t readable_bytes(const void *pointer) {
    FILE *maps = fopen("/proc/thread-self/maps", "re"); // the main thread may have ended
    if (!maps)
        return pointer ? WG_IMAGE_LIMIT : 0;
    uintptr_t reach = (uintptr_t)pointer;
    char *line = NULL, *rest;
    size_t capacity;
    while (getline(&line, &capacity, maps) > 0) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (start > reach)
            break;
        if (reach < end && rest[1] == 'r')
            reach = end;
    }
    free(line);
    fclose(maps);
    return reach - (uintptr_t)pointer;
}

// Libraries among the members may lack PTX and still not be needed.
static bool add_wrapper(WgImage *image, const Wrapper *wrapper, WgError *error) {
    if (wrapper->version != LINKED_WRAPPER)
        return add_fatbin(image, wrapper->fatbin, readable_bytes(wrapper->fatbin), error);
    size_t before = image->sources.count,
           most = readable_bytes((const void *)wrapper->members) / sizeof(void *);
    for (size_t i = 0; i < most && wrapper->members[i]; i++) {
        size_t next = image->sources.count;
        if (!add_any_ptx(image, wrapper->members[i], readable_bytes(wrapper->members[i]), error))
            return false;
        if (image->sources.count > next && is_device_runtime(&image->sources.items[next]))
            image->sources.count = next;
    }
    return image->sources.count > before || lacks_ptx(image, wrapper, error);
}

bool wg_image_add(WgImage *image, const void *code, WgError *error) {
    size_t size = readable_bytes(code);
    if (!size)
        return WG_FAIL(error, "%s: its device code is at a bad address", image->holder);
    if (size >= sizeof(Wrapper) && starts_with(code, size, WRAPPER_MAGIC))
        return add_wrapper(image, code, error);
    return wg_image_add_bytes(image, code, size, error);
}

void wg_image_free(WgImage *image) {
    free(image->sources.items);
    wg_arena_free(&image->arena);
}
