// Prints the tables behind docs/support.md: a row a line, with tabs between the fields.
#include "isa/ptx/bounds.h"
#include "isa/ptx/opcodes.h"
#include "sim/machine/frame.h"
#include "sim/machine/memory/local.h"
#include "sim/machine/registers/special.h"

#include <stdio.h>

static void print_instructions(void) {
    static const char *const families[] = {
        [WG_FAMILY_ARITHMETIC] = "Arithmetic",
        [WG_FAMILY_MEMORY] = "Memory",
        [WG_FAMILY_CONTROL] = "Control",
        [WG_FAMILY_SYNC] = "Barriers and fences",
        [WG_FAMILY_WARP] = "Warps",
        [WG_FAMILY_ASYNC] = "Asynchronous copies",
        [WG_FAMILY_MATRIX] = "Matrices",
        [WG_FAMILY_HINT] = "Accepted, with no effect",
        [WG_FAMILY_REFUSED] = "**Refused by name**",
    };
    for (const WgOpcode *opcode = wg_opcodes; opcode < wg_opcodes + WG_OPCODE_COUNT; opcode++)
        printf("instructions\t%s\t%s\n", families[opcode->family], opcode->name);
}

static void print_registers(void) {
    for (size_t i = 0; i < wg_special_register_count; i++) {
        char example[64];
        snprintf(example, sizeof example, "%%%s", wg_special_registers[i]);
        for (char *wildcard; (wildcard = strpbrk(example, "*#"));)
            *wildcard = *wildcard == '*' ? 'x' : '0';
        printf("registers\t%s\t%%%s\n",
               wg_special_bind(example, &(WgBinding){0}) ? "Supported" : "**Refused by name**",
               wg_special_registers[i]);
    }
}

static void print_limits(void) {
    static const struct {
        const char *what;
        unsigned most;
    } limits[] = {
        {"Bytes of one PTX text", WG_PTX_MAX_TEXT},
        {"Depth of braces, parentheses or inlined calls", WG_PTX_MAX_NESTING},
        {"Registers of one function", WG_PTX_MAX_REGISTERS},
        {"Instructions of one function", WG_PTX_MAX_INSTRUCTIONS},
        {"Items of a vector, or arguments of a call", WG_PTX_MAX_ITEMS},
        {"Dimensions of an array", WG_PTX_MAX_DIMENSIONS},
        {"Bytes of a kernel's parameters", WG_PTX_MAX_PARAMETERS},
        {"Bytes of initial values in a module", WG_PTX_MAX_INITIAL_DATA},
        {"Depth of calls", WG_MOST_CALL_DEPTH},
        {"Bytes of one thread's stack", WG_MOST_LOCAL_BYTES},
    };
    for (size_t i = 0; i < WG_COUNT(limits); i++)
        printf("limits\t%s\t%u\n", limits[i].what, limits[i].most);
}

int main(void) {
    print_instructions();
    print_registers();
    print_limits();
    return 0;
}
