// `fix` compares several runs of a program, which must then have the same inputs. Many seed their random
// numbers with time(), so in those runs it starts from the same second.
#include "base/clock.h"
#include "host/cuda/api.h"
#include "host/device/settings.h"

#include <pthread.h>
#include <time.h>

static time_t first_answer; // 0 when the time is left alone
static double first_asked;

static void read_fixed_time(void) {
    WgSettings settings;
    WgError ignored;
    if (wg_settings_import(&settings, &ignored))
        first_answer = settings.fixed_time;
    first_asked = wg_seconds();
}

WG_EXPORT time_t time(time_t *result) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_fixed_time);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    time_t answer = first_answer ? first_answer + (time_t)(wg_seconds() - first_asked) : now.tv_sec;
    if (result)
        *result = answer;
    return answer;
}
