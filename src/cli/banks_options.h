// The command line of `warpgrind banks`.
#pragma once

#include "advice/query/query.h"
#include "cli/output.h"

enum { WG_MAX_LETS = 16, WG_MAX_SWEEP = 1024 };

typedef struct WgBanksOptions {
    WgQuery query;
    const char *table;
    const WgArch *arch; // NULL for all generations
    WgQueryConstant constants[WG_MAX_LETS];
    WgQueryConstant *swept; // one of them, at its first value; or NULL
    size_t value_count;
    const char *json; // "-" for standard output
    const char *svg;
    WgColourChoice colour;
} WgBanksOptions;

// False after a bad command line, which it reports.
bool wg_banks_parse_options(int argc, char **argv, WgBanksOptions *options);

// Reports the error, with its caret, and gives the exit status.
int wg_banks_fail(const WgQueryError *error);
