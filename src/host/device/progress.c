#include "host/device/progress.h"

#include "base/bits.h"
#include "base/clock.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double FIRST_SECONDS = 1, REDRAW_SECONDS = 0.1, LOG_SECONDS = 30, HINT_SECONDS = 10;
static const double STALL_SECONDS = 5;
static const double BRIEF_SECONDS = 0.002; // launches that are shorter are not worth a redraw each
enum { NAME_WIDTH = 32, MANY_BLOCKS = 256 };

// The line is drawn from the cursor, unwrapped, and the cursor goes back, so that the program's own
// unfinished line survives.
#define BEFORE_LINE "\0337\033[?7l"
#define AFTER_LINE "\033[K\033[?7h\0338"
#define ERASE_LINE "\033[K"

WgProgress wg_progress_start(void) {
    const char *terminal = getenv("TERM");
    bool on_terminal = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    return (WgProgress){.on_terminal = on_terminal,
                        .started = wg_seconds(),
                        .due = wg_seconds() + (on_terminal ? FIRST_SECONDS : LOG_SECONDS)};
}

const char *wg_unqualified_name(const char *name) {
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = name;
    for (const char *at = name; *at && *at != '<'; at++) {
        if (!strncmp(at, anonymous, strlen(anonymous)))
            at += strlen(anonymous);
        if (*at == '(' || !*at)
            break;
        if (*at == ' ' || *at == ':')
            start = at + 1;
    }
    return start;
}

static void add_name(WgText *line, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < WG_MIN(length, NAME_WIDTH); i++)
        wg_text_append(line, isascii(name[i]) && isprint(name[i]) ? &name[i] : "?", 1);
    if (length > NAME_WIDTH)
        wg_text_add(line, "...");
}

static void add_stall(WgText *line, const WgLaunchProgress *launch) {
    if (launch->loop.file) {
        wg_text_add(line, launch->waits ? ", waiting in the loop at " : ", in the loop at ");
        add_name(line, basename(launch->loop.file));
        wg_text_printf(line, ":%u", launch->loop.line);
        if (launch->waits)
            wg_text_add(line, " for the host or another kernel");
    }
    wg_text_add(line, " (see --timeout)");
}

void wg_progress_show(WgProgress *progress, WgLaunchProgress *launch, uint64_t done) {
    double now = wg_seconds();
    if (done > launch->done || !launch->advanced) {
        launch->done = done;
        launch->advanced = now;
    }
    bool stalled = now - launch->advanced > STALL_SECONDS;
    bool in_place = progress->on_terminal && !launch->host_runs;
    bool is_news = stalled && !launch->stall_told;
    if (!is_news && (now < progress->due || in_place != progress->on_terminal))
        return;
    launch->stall_told |= stalled;
    progress->due = now + (progress->on_terminal ? REDRAW_SECONDS : LOG_SECONDS);
    progress->visible = in_place;
    progress->drawn = now;

    WgText line = {0};
    wg_text_add(&line, "warpgrind: ");
    add_name(&line, wg_unqualified_name(launch->kernel));
    wg_text_add(&line, ", launch ");
    wg_text_count(&line, launch->number);
    wg_text_printf(&line, ": %d%% of ", (int)(100 * (double)launch->done / (double)launch->total));
    wg_text_count(&line, launch->total);
    wg_text_add(&line, launch->total == 1 ? " block" : " blocks");
    if (stalled)
        add_stall(&line, launch);
    else if (launch->total >= MANY_BLOCKS && now - progress->started > HINT_SECONDS)
        wg_text_add(&line, " (see --sample-blocks)");
    dprintf(STDERR_FILENO, in_place ? BEFORE_LINE "%s" AFTER_LINE : "%s\n", wg_text_string(&line));
    wg_text_free(&line);
}

void wg_progress_hide(WgProgress *progress) {
    if (!progress->visible)
        return;
    dprintf(STDERR_FILENO, ERASE_LINE);
    if (wg_seconds() - progress->drawn > BRIEF_SECONDS)
        progress->due = 0; // or the line would blink from launch to launch
    progress->visible = false;
}
