// Sources and names come as bytes in no declared encoding; the record holds UTF-8.
#pragma once

#include "base/text.h"

// The character at `*cursor`, which moves past it. A byte that is no UTF-8 stands for itself, as in Latin-1.
uint32_t wg_unicode_next(const char **cursor, const char *end);
void wg_unicode_add(WgText *text, uint32_t character);
// Appends the bytes as valid UTF-8, without NUL characters.
void wg_unicode_add_bytes(WgText *text, const char *bytes, size_t size);
// Appends a path, as a record or nvcc spells it, with the bytes that its names have on the disk. `text` is
// empty.
void wg_unicode_add_disk_path(WgText *text, const char *path);
