// What every command that has a record does with it: the options that ask for reports, and the reports.
#pragma once

#include "results/finish/suppress.h"
#include "results/render/text/terminal.h"

#include <argp.h>
#include <stdio.h>

typedef enum WgColourChoice { WG_COLOUR_AUTO, WG_COLOUR_ALWAYS, WG_COLOUR_NEVER } WgColourChoice;

typedef struct WgOutputOptions {
    const char *json, *html, *sarif; // paths, or NULL
    WgSeverity fail_on;
    bool without_text;
    bool in_full;
    WgColourChoice colour;
    WgSuppressions suppressions;
} WgOutputOptions; // starts as {0}

// A child parser whose input is a WgOutputOptions. It reads the suppressions, and refuses a path that cannot
// be written, so that neither fails after a long run.
extern const struct argp wg_output_argp;

// The part of it that has only --suppressions and --color.
extern const struct argp wg_text_output_argp;

// Makes files that enter the record from now on relative to the current folder. From here on, a reader
// that leaves early, as `head` does, only makes writes fail with EPIPE.
void wg_output_start(WgRecord *record);

// Finishes the record, seeks layouts and applies the suppressions.
bool wg_output_prepare(const WgOutputOptions *options, WgRecord *record, WgError *error);
// Joins the findings that have one cause, writes the files asked for, and prints the text to standard error.
// Gives the exit status.
int wg_output_deliver(const WgOutputOptions *options, WgRecord *record, bool with_text);
// Does both.
int wg_output_finish(const WgOutputOptions *options, WgRecord *record);

// The arguments of --fail-on and --color. Both exit on any other word.
WgSeverity wg_accept_severity(const char *word);
WgColourChoice wg_accept_colour(const char *word);
// Set up for the stream: with colour and a width if it is a terminal.
WgTerminal wg_terminal_for(FILE *stream, WgColourChoice colour);
// Writes and frees the text. False if memory ran out while it was made.
bool wg_terminal_flush(WgTerminal *terminal, FILE *stream);
