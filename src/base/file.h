// Whole files.
#pragma once

#include "base/error.h"
#include "base/text.h"

// Appends the file's bytes to `content`. A file of more than `limit` bytes is refused.
bool wg_file_read(const char *path, size_t limit, WgText *content, WgError *error);

// Leaves the old file or the new one, whole, whatever happens meanwhile. Follows a symbolic link and keeps
// the mode. A path that is no regular file, such as /dev/stdout, is simply written to.
bool wg_file_replace(const char *path, const void *bytes, size_t size, WgError *error);

// The open descriptor that a path such as /dev/stdout or /dev/fd/3 names, or -1. A file behind it is written
// to where the descriptor stands, and never replaced.
int wg_file_descriptor(const char *path);
