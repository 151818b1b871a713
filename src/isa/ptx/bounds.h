// What the parser accepts. docs/support.md is generated from these.
#pragma once

enum {
    WG_PTX_MAX_TEXT = 512 << 20,         // bytes of one text
    WG_PTX_MAX_NESTING = 256,            // braces, parentheses and inlined calls
    WG_PTX_MAX_REGISTERS = 1 << 22,      // in one declaration, and used by one function
    WG_PTX_MAX_INSTRUCTIONS = 1 << 22,   // of one function, and labels in its branch tables
    WG_PTX_MAX_FRAME = 16 << 20,         // bytes of .local and .param variables of one function
    WG_PTX_MAX_SHARED = 16 << 20,        // bytes of one .shared variable
    WG_PTX_MAX_PARAMETERS = 64 << 10,    // bytes of a kernel's parameters
    WG_PTX_MAX_INITIAL_DATA = 128 << 20, // bytes of initial values in a module
    WG_PTX_MAX_ALIGNMENT = 1 << 20,
    WG_PTX_MAX_DIMENSIONS = 16,
    WG_PTX_MAX_OPERANDS = 16,
    WG_PTX_MAX_MODIFIERS = 16,
    WG_PTX_MAX_ITEMS = 1024, // of a vector, or arguments of a call
};

#define WG_PTX_MAX_VARIABLE (1ull << 40) // bytes
