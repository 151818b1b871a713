#include "results/python/definitions.h"

#include <ctype.h>
#include <string.h>

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c > '~';
}

bool wg_is_python_file(const char *path) {
    const char *ending = path ? strrchr(path, '.') : NULL;
    return ending && !strcmp(ending, ".py");
}

static const char *next_line(const char *line) {
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

static const char *previous_line(const char *text, const char *line) {
    if (line == text)
        return NULL;
    const char *end = memrchr(text, '\n', (size_t)(line - 1 - text));
    return end ? end + 1 : text;
}

static size_t indentation(const char *line) {
    return strspn(line, " \t");
}

static bool is_blank(const char *line) {
    return strchr("\r\n", line[indentation(line)]);
}

static bool read_def(const char *line, WgPythonDef *def) {
    const char *code = line + indentation(line);
    if (strncmp(code, "def ", strlen("def ")) != 0)
        return false;
    *def = (WgPythonDef){line, code + strlen("def") + indentation(code + strlen("def")), 0};
    while (is_in_name(def->name[def->name_length]))
        def->name_length++;
    return def->name_length;
}

bool wg_python_def_at(const char *text, uint32_t number, WgPythonDef *def) {
    const char *line = number ? text : NULL;
    while (line && --number)
        line = next_line(line);
    if (line && line[indentation(line)] == '@') {
        while (line && !read_def(line, def))
            line = next_line(line);
        return line;
    }
    // The parenthesis that closes a long list of parameters stands as far left as its `def`.
    for (size_t depth = SIZE_MAX; line && depth; line = previous_line(text, line)) {
        if (is_blank(line) || strchr("#)", line[indentation(line)]) || indentation(line) >= depth)
            continue;
        if (read_def(line, def))
            return true;
        depth = indentation(line);
    }
    return false;
}

bool wg_python_def_is_decorated(const char *text, const WgPythonDef *def, const char *word) {
    const char *start = def->line;
    for (const char *line; (line = previous_line(text, start)) && !is_blank(line);)
        start = line;
    return memmem(start, (size_t)(def->line - start), word, strlen(word));
}

const char *wg_python_def_parameter(const WgPythonDef *def, size_t index, size_t *length) {
    const char *at = def->name + def->name_length;
    for (size_t i = 0; *at == (i ? ',' : '('); i++) {
        at += 1 + strspn(at + 1, " \t\r\n");
        for (*length = 0; is_in_name(at[*length]);)
            ++*length;
        if (i == index)
            return *length ? at : NULL;
        at += strcspn(at, ",()[=#");
    }
    return NULL;
}

const char *wg_python_find_name(const char *line, const char *name, size_t length) {
    const char *end = line + strcspn(line, "#\n");
    for (const char *at = line; length && (at = memmem(at, (size_t)(end - at), name, length)); at++)
        if ((at == line || (!is_in_name(at[-1]) && at[-1] != '.')) && !is_in_name(at[length]))
            return at;
    return NULL;
}
