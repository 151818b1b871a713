#include "host/preload/sleepers.h"

#include "base/hash.h"
#include "host/preload/guard.h"
#include "host/preload/tasks.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FILE_BYTES = 4096 };

typedef struct Census {
    const char *folder;
    const pid_t *known;
    size_t known_count;
    uint64_t wakings;
} Census;

// Leaves `text` empty if there is no such file.
static void read_about(const char *folder, pid_t thread, const char *name, char text[FILE_BYTES]) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d/%s", folder, thread, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, FILE_BYTES - 1);
    text[size < 0 ? 0 : size] = '\0';
    if (file >= 0)
        close(file);
}

// The file holds "running", or the number of the system call and its arguments; see proc(5).
static bool is_endless_wait(const char *folder, const char *call) {
    enum { NUMBER, ADDRESS, OPERATION, VALUE, TIME_LIMIT, FIELDS };
    unsigned long long fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        char *end;
        fields[i] = strtoull(call, &end, 0);
        if (end == call)
            return false;
        call = end;
    }
    int command = (int)fields[OPERATION] & FUTEX_CMD_MASK;
    // Another process can end a wait that is not private. A join is one too, but waits on a thread's number.
    bool is_private = fields[OPERATION] & FUTEX_PRIVATE_FLAG;
    char joined[PATH_MAX];
    snprintf(joined, sizeof joined, "%s/%llu", folder, fields[VALUE]);
    return fields[NUMBER] == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
           !fields[TIME_LIMIT] && (is_private || !access(joined, F_OK));
}

static bool is_left_out(const Census *census, const WgTask *thread) {
    for (size_t i = 0; i < census->known_count; i++)
        if (census->known[i] == thread->id)
            return true;
    return thread->has_ended || !strncmp(thread->name, WG_OWN_THREAD, strlen(WG_OWN_THREAD));
}

static bool sleeps(void *context, const WgTask *thread) {
    Census *census = context;
    if (!thread || is_left_out(census, thread))
        return thread;
    char text[FILE_BYTES];
    read_about(census->folder, thread->id, "syscall", text);
    if (!is_endless_wait(census->folder, text))
        return false;
    read_about(census->folder, thread->id, "status", text);
    const char *switches = strstr(text, "voluntary_ctxt_switches:");
    if (switches)
        census->wakings += wg_hash_bytes(thread->id, switches, strlen(switches));
    return switches;
}

bool wg_threads_sleep(const char *folder, const pid_t *known, size_t known_count, uint64_t *wakings) {
    Census census = {folder, known, known_count, 0};
    bool all = wg_tasks_visit(folder, sleeps, &census);
    *wakings = census.wakings;
    return all;
}
