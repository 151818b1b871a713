#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void wg_error_set(WgError *error, const char *format, ...) {
    // Formatted apart, so that an argument may be the message that it replaces.
    WgError fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}
