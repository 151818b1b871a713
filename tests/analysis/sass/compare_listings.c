// usage: compare_listings SM CUBIN LISTING
// Prints each instruction on which the direct reading of a cubin and nvdisasm's listing of it tell the
// matcher different things, and then how many were compared. Exits with 3 if the direct reading gives up.
#include "analysis/sass/access.h"
#include "analysis/sass/cubin/cubin.h"
#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 30, GAVE_UP = 3 };

// nvdisasm tells apart a few operations that share an encoding.
static const char *name_of(const WgMachineInstruction *instruction) {
    static const char *const families[] = {"UCGABAR", "ERRBAR"};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (strstr(instruction->opcode, families[i]))
            return families[i];
    return wg_machine_is(instruction, "REDG") ? "RED" : instruction->opcode;
}

static void describe(const WgListing *listing, uint32_t index, WgText *text) {
    const WgMachineInstruction *instruction = &listing->instructions[index];
    const WgCodeBlock *block = listing->graph.block_of[index];
    const char *guard = instruction->guard ? instruction->guard : "", *operands = instruction->operands;
    wg_text_printf(text, "%s, line %u, guard %s, block %u to %u, order %u", name_of(instruction),
                   instruction->ptx_line, guard + (*guard == 'U'), block->first, block->end, block->order);
    for (uint32_t i = 0; i < block->next_count; i++)
        wg_text_printf(text, ", goes to %u", block->next[i]->first);
    if (operands[0] == 'P' && operands[1] != 'T' && operands[1] != 'R')
        wg_text_printf(text, ", first %.2s, with -1: %d", operands, strstr(operands, " -0x1,") != NULL);
    if (wg_machine_is(instruction, "BSSY") || wg_machine_is(instruction, "BSYNC"))
        wg_text_printf(text, ", barrier %lu", strtoul(operands + 1, NULL, 10));
    if (wg_machine_class(instruction) == WG_UPDATES)
        wg_text_printf(text, ", increment: %d, swap: %d", wg_machine_has(instruction, "POPC"),
                       wg_machine_has(instruction, "CAS") || wg_machine_has(instruction, "CAST"));
    else if (wg_machine_class(instruction))
        wg_text_printf(text, ", %u bytes", wg_machine_bytes(instruction));
}

static int compare(const WgListing *ours, const WgListing *theirs) {
    int status = ours->count != theirs->count;
    for (uint32_t i = 0; i < ours->count && i < theirs->count; i++) {
        WgText our = {0}, their = {0};
        describe(ours, i, &our);
        describe(theirs, i, &their);
        if (strcmp(wg_text_string(&our), wg_text_string(&their)) != 0) {
            printf("%u: %s; nvdisasm: %s\n", i, wg_text_string(&our), wg_text_string(&their));
            status = 1;
        }
        wg_text_free(&our);
        wg_text_free(&their);
    }
    printf("%u instructions; nvdisasm: %u\n", ours->count, theirs->count);
    return status;
}

int main(int count, char **words) {
    WgText cubin = {0}, full = {0}, abridged = {0};
    WgArena arena = {0};
    WgListing ours, theirs;
    WgError error = {.message = "usage: compare_listings SM CUBIN LISTING"};
    bool read = count == 4 && wg_file_read(words[2], FILE_LIMIT, &cubin, &error) &&
                wg_file_read(words[3], FILE_LIMIT, &full, &error);
    int status = 2;
    if (read && !wg_cubin_listing(cubin.items, cubin.count, strtoul(words[1], NULL, 10), &abridged))
        status = GAVE_UP;
    else if (read && wg_listing_parse(abridged.items, abridged.count, &arena, &ours, &error) &&
             wg_listing_parse(full.items, full.count, &arena, &theirs, &error))
        status = compare(&ours, &theirs);
    else
        puts(error.message);
    wg_text_free(&cubin);
    wg_text_free(&full);
    wg_text_free(&abridged);
    wg_arena_free(&arena);
    return status;
}
