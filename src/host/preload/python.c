// What the Python package calls inside the user's process, on the CPU and on a GPU alike. Its declarations of
// these are in python/warpgrind/process.py.
#include "base/file.h"
#include "host/preload/guard.h"
#include "host/preload/script.h"

#define EXPORT __attribute__((visibility("default")))

enum { LARGEST_SCRIPT = 16 << 20 };

EXPORT void warpgrind_watch_script(int signal, int descriptor) {
    wg_script_watch(signal, descriptor);
}

EXPORT void warpgrind_pin_line(const char *file, uint32_t line) {
    wg_script_pin(file, line);
}

// Saves all that was found so far.
EXPORT void warpgrind_checkpoint(void) {
    wg_guard_checkpoint();
}

static void save_remark(const WgRemark *remark) {
    WgRecord record = {0};
    wg_guard_save(wg_record_remark(&record, remark) ? &record : NULL, "remark");
    wg_record_free(&record);
}

EXPORT void warpgrind_note_unchecked(const char *message) {
    save_remark(&(WgRemark){.kind = WG_REMARK_UNCHECKED, .message = message});
}

// The program may go on, and the run ends with status 2.
EXPORT void warpgrind_note_refusal(const char *message, const char *help) {
    save_remark(
        &(WgRemark){.kind = WG_REMARK_REFUSED, .message = message, .help = help, .place = wg_script_place()});
}

// Ends the program if it has begun to use CUDA, or when it does.
EXPORT void warpgrind_refuse_cuda(const char *message, const char *help) {
    wg_guard_object(message, help);
}

// For a script that may hold a kernel's source, so that the report can place findings in it.
EXPORT void warpgrind_add_script(const char *path) {
    WgText text = {0};
    WgRecord record = {0};
    WgError ignored;
    if (wg_file_read(path, LARGEST_SCRIPT, &text, &ignored))
        wg_guard_save(wg_record_source(&record, path, wg_text_string(&text), text.count) ? &record : NULL,
                      "script");
    wg_record_free(&record);
    wg_text_free(&text);
}
