// The files that a command is asked to write. A forgotten argument puts a source where a report's name should
// be, so an existing file is replaced only if it is empty, has the format's extension, or is in that format.
#pragma once

#include "base/error.h"

typedef enum WgFileFormat {
    WG_FORMAT_JSON,
    WG_FORMAT_HTML,
    WG_FORMAT_SARIF,
    WG_FORMAT_ANSWER, // the JSON of `banks`
    WG_FORMAT_SVG,
    WG_FORMAT_CALIBRATION,
    WG_FORMAT_BUFFER,
} WgFileFormat;

// False if the file should not be replaced, or cannot be written.
bool wg_destination_check(WgFileFormat format, const char *path, WgError *error);
// The same for a command line: gives `path`, or exits with the error.
const char *wg_accept_path(WgFileFormat format, const char *path);

// Whether writing the second would replace the first. Either may be NULL.
bool wg_destinations_clash(const char *path, const char *other);
