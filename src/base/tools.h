// Finds and runs NVIDIA's programs.
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <limits.h>

// The toolkits whose calls and instructions are known: from 12.0 to this release of 13.
enum { WG_OLDEST_RELEASE = 12, WG_NEWEST_RELEASE = 13, WG_NEWEST_MINOR_RELEASE = 5 };

typedef struct WgPath {
    char text[PATH_MAX];
} WgPath;

// ${XDG_CACHE_HOME:-~/.cache}/warpgrind/`name`, which need not exist. False when the user has no such folder.
bool wg_cache_path(const char *name, WgPath *path);
// Makes those that it can of the folders that lead to `path`.
void wg_make_folders_above(WgPath *path);

// `name` is "nvcc", "ptxas" or "nvdisasm". nvcc is the first in $CUDA_HOME/bin, $CUDA_PATH/bin, the PATH,
// WARPGRIND_MORE_TOOLS (the folders that Python packages bring), /usr/local/cuda/bin and the
// cache's bin and cuda/bin, preferring one that has its headers. The others are first looked for beside that
// nvcc. If WARPGRIND_TOOLS is set, it lists the only folders to search, as a PATH does.
bool wg_tool_find(const char *name, WgPath *path);
// The folder that holds that nvcc's `include`.
bool wg_toolkit_folder(WgPath *path);
// A file among its libraries.
bool wg_toolkit_library(const char *name, WgPath *path);

// Arguments that name files held in memory, so that nothing is left on disk when the process is killed.
#define WG_TOOL_INPUT "/dev/fd/3"
#define WG_TOOL_PRODUCT "/dev/fd/4"

typedef struct WgToolResult {
    bool succeeded;
    WgText output;  // standard output and standard error together
    WgText product; // what the tool wrote to WG_TOOL_PRODUCT
} WgToolResult;

// Runs `argv`, whose first item is a path and whose last is NULL, with `input` as WG_TOOL_INPUT, and waits.
// Safe inside the user's process, on any thread: no fork, no change to signals, streams or the environment,
// and the tool does not inherit LD_PRELOAD. False when it could not be started.
bool wg_tool_run(const char *const *argv, const void *input, size_t input_size, WgToolResult *result,
                 WgError *error);
void wg_tool_result_free(WgToolResult *result);
