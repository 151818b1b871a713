#include "results/source/database.h"

#include "base/file.h"
#include "results/source/flags.h"

#include <fnmatch.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FOLDERS_SEARCHED = 6, MOST_FOR_A_HEADER = 16, MOST_OPTION_BYTES = 1 << 20 };

bool wg_database_find(const char *program, WgPath *path) {
    char folder[PATH_MAX], *slash;
    bool exists = realpath(program, folder);
    for (int up = 0; exists && up < FOLDERS_SEARCHED && (slash = strrchr(folder, '/')); up++) {
        *slash = '\0';
        if (snprintf(path->text, sizeof path->text, "%s/compile_commands.json", folder) <
                (int)sizeof path->text &&
            !access(path->text, R_OK))
            return true;
    }
    return false;
}

static const char *field(const json_t *entry, const char *key) {
    return json_string_value(json_object_get(entry, key)) ?: "";
}

// Paths are relative to the entry's folder.
static void add_path(WgText *text, const json_t *entry, const char *path, size_t length) {
    if (*path != '/')
        wg_text_printf(text, "%s/", field(entry, "directory"));
    wg_text_append(text, path, length);
}

static bool is_for(const json_t *entry, const char *real_file) {
    char real[PATH_MAX];
    WgText path = {0};
    add_path(&path, entry, field(entry, "file"), strlen(field(entry, "file")));
    bool is = !strcmp(basename(wg_text_string(&path)), basename(real_file)) &&
              realpath(wg_text_string(&path), real) && !strcmp(real, real_file);
    wg_text_free(&path);
    return is;
}

// CMake's makefiles keep the include folders in such a file.
static void add_command(WgText *line, const json_t *entry) {
    static const char option[] = " --options-file ";
    const char *rest = field(entry, "command");
    for (const char *at; (at = strstr(rest, option));) {
        WgText path = {0};
        wg_text_append(line, rest, (size_t)(at + 1 - rest));
        at += strlen(option);
        add_path(&path, entry, at, strcspn(at, " "));
        line->failed |= !wg_file_read(wg_text_string(&path), MOST_OPTION_BYTES, line, &(WgError){0});
        wg_text_free(&path);
        rest = at + strcspn(at, " ");
    }
    wg_text_add(line, rest);
    for (size_t i = 0; i < line->count; i++)
        if (line->items[i] == '\n' || line->items[i] == '\r')
            line->items[i] = ' ';
    const json_t *word;
    size_t index;
    json_array_foreach (json_object_get(entry, "arguments"), index, word)
        wg_add_quoted_word(line, json_string_value(word) ?: "");
}

static void add_entry(WgCompileCommands *commands, const json_t *entry) {
    WgCompileCommand command = {0};
    add_command(&command.line, entry);
    wg_text_add(&command.folder, field(entry, "directory"));
    if (command.line.failed || command.folder.failed || !WG_PUSH(commands, command)) {
        wg_text_free(&command.line);
        wg_text_free(&command.folder);
    }
}

void wg_database_commands(const char *path, const char *file, WgCompileCommands *commands) {
    char real[PATH_MAX];
    json_t *entries = realpath(file, real) ? json_load_file(path, 0, NULL) : NULL;
    const json_t *entry, *own = NULL;
    size_t index, count = 0;
    json_array_foreach (entries, index, entry)
        if (is_for(entry, real) && !count++)
            own = entry;
    if (count == 1)
        add_entry(commands, own);
    json_array_foreach (entries, index, entry)
        if (!count && fnmatch("*.cu", file, 0) && !fnmatch("*.cu", field(entry, "file"), 0) &&
            commands->count < MOST_FOR_A_HEADER)
            add_entry(commands, entry);
    json_decref(entries);
}

void wg_compile_commands_free(WgCompileCommands *commands) {
    for (size_t i = 0; i < commands->count; i++) {
        wg_text_free(&commands->items[i].line);
        wg_text_free(&commands->items[i].folder);
    }
    free(commands->items);
    *commands = (WgCompileCommands){0};
}
