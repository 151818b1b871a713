#include "cli/commands.h"

#include "base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

int wg_command_fail(const char *format, ...) {
    char message[4 * sizeof(WgError)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *at = message; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\n')
            *at = '?';
    fprintf(stderr, "warpgrind: error: %s\n", message);
    return WG_EXIT_UNCHECKED;
}
