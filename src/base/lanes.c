#include "base/lanes.h"

#include "base/bits.h"

#include <pthread.h>

static WgSetBits set_bits[256];

static void list_set_bits(void) {
    for (uint32_t byte = 0; byte < WG_COUNT(set_bits); byte++) {
        uint8_t *next = set_bits[byte].places;
        WG_EACH_BIT (place, byte)
            *next++ = (uint8_t)place;
    }
}

const WgSetBits *wg_set_bits(void) {
    static pthread_once_t listed = PTHREAD_ONCE_INIT;
    pthread_once(&listed, list_set_bits);
    return set_bits;
}
