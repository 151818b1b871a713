#include "base/wrap.h"

#include <string.h>

void wg_text_wrap(WgText *text, const char *lead, const char *words) {
    size_t margin = strlen(lead), column = margin;
    wg_text_add(text, lead);
    for (words += strspn(words, " "); *words; words += strspn(words, " ")) {
        size_t length = strcspn(words, " ");
        if (column > margin && column + 1 + length > WG_TERMINAL_COLUMNS) {
            wg_text_printf(text, "\n%*s", (int)margin, "");
            column = margin;
        } else if (column > margin) {
            wg_text_add(text, " ");
            column++;
        }
        wg_text_append(text, words, length);
        column += length;
        words += length;
    }
    wg_text_add(text, "\n");
}
