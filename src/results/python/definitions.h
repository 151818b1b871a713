// The little that is read of Python source: which function a line is in, by indentation.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct WgPythonDef {
    const char *line; // where its `def` line starts
    const char *name;
    size_t name_length;
} WgPythonDef;

bool wg_is_python_file(const char *path);
// The innermost function that holds the line, or that the line decorates. False if there is none.
bool wg_python_def_at(const char *text, uint32_t line, WgPythonDef *def);
// Whether the word is in its decorators, which stand between a blank line and its own.
bool wg_python_def_is_decorated(const char *text, const WgPythonDef *def, const char *word);
// The name of a parameter, counted from 0, and its length; NULL past the last or after a default value.
const char *wg_python_def_parameter(const WgPythonDef *def, size_t index, size_t *length);
// Where the word stands as a whole name in this line, or NULL.
const char *wg_python_find_name(const char *line, const char *name, size_t length);
