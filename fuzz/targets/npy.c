// NumPy's files.
#include "fuzz.h"
#include "host/launch/array.h"

bool fuzz_target(char *input, size_t size, WgText *result) {
    WgNpyArray array;
    WgError error;
    if (!wg_npy_parse(&(WgText){.items = input, .count = size}, &array, &error))
        return false;
    wg_array_print(&array, result);
    return true;
}
