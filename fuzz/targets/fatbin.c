// Device code as a program hands it to CUDA: a fat binary, compressed or not, or plain text.
#include "fuzz.h"
#include "host/preload/image.h"

bool fuzz_target(char *input, size_t size, WgText *result) {
    WgImage image = {.holder = "app", .name = "app", .sm = 90};
    WgError error;
    bool accepted = wg_image_add_bytes(&image, input, size, &error);
    for (size_t i = 0; accepted && i < image.sources.count; i++)
        wg_text_printf(result, "%s: %zu bytes\n", image.sources.items[i].name, image.sources.items[i].size);
    wg_image_free(&image);
    return accepted;
}
