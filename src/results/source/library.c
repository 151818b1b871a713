#include "results/source/library.h"

#include "base/bits.h"
#include "results/python/python.h"

#include <string.h>

// A program may have been built on another machine, so only the path can tell.
bool wg_is_library_file(const char *path) {
    static const char *const roots[] = {"/usr/include/", "/usr/lib/", "/usr/local/include/",
                                        "/usr/local/cuda"};
    static const char *const folders[] = {
        // Toolkits, wherever they are installed. nvcc names its own headers by way of its bin folder.
        "bin/../include/", "bin/..//include/", "-linux/include/", "-linux-gnu/include/",
        "nvidia/cu12/include/", "nvidia/cu13/include/", "nvidia/cuda_runtime/include/", "include/crt/",
        "include/c++/", "lib/clang/",
        // Header libraries, of which projects keep their own copies.
        "include/cccl/", "include/cub/", "include/thrust/", "include/cuda/std/", "include/cuda/__",
        "include/cooperative_groups", "/cub/cub/", "/thrust/thrust/", "libcudacxx/include/",
        "include/cutlass/", "include/cute/", "triton/language/"};
    for (size_t i = 0; i < WG_COUNT(roots); i++)
        if (strncmp(path, roots[i], strlen(roots[i])) == 0)
            return !strstr(path, "/samples/");
    for (size_t i = 0; i < WG_COUNT(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    return wg_is_framework_file(path);
}
