// Edit distance without regard to letter case, where swapping two neighbours is one edit.
#include "banks/nearest.h"

#include "base/bits.h"

#include <ctype.h>
#include <string.h>

enum { COMPARED = 40 }; // characters; the rest of a name makes no difference

static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    uint8_t edits[COMPARED + 1][COMPARED + 1];
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            int differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int least = WG_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            least = WG_MIN(least, edits[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = WG_MIN(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    return edits[a_length][b_length];
}

void wg_nearest_offer(WgNearest *nearest, const char *name) {
    size_t edits = distance(nearest->wrong, WG_MIN(nearest->length, COMPARED), name, strnlen(name, COMPARED));
    if (!nearest->best || edits < nearest->distance) {
        nearest->best = name;
        nearest->distance = edits;
    }
}
