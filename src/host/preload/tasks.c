#include "host/preload/tasks.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 128 };

// The file starts "ID (NAME) STATE PARENT", and the name may hold anything.
static bool read_task(DIR *list, const char *id, char line[LINE_BYTES], WgTask *task) {
    char path[sizeof(struct dirent) + sizeof "/stat"];
    snprintf(path, sizeof path, "%s/stat", id);
    int file = openat(dirfd(list), path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, line, LINE_BYTES - 1);
    close(file);
    line[size > 0 ? size : 0] = '\0';
    char *start = strchr(line, '('), *end = strrchr(line, ')');
    if (!start || !end || strlen(end) < strlen(") S 1"))
        return false;
    *end = '\0';
    *task = (WgTask){.id = (pid_t)strtol(line, NULL, 10),
                     .parent = (pid_t)strtol(end + 3, NULL, 10),
                     .name = start + 1,
                     .has_ended = end[2] == 'Z'};
    return true;
}

bool wg_tasks_visit(const char *folder, bool (*visit)(void *context, const WgTask *task), void *context) {
    DIR *list = opendir(folder);
    if (!list)
        return false;
    bool goes_on = true;
    for (const struct dirent *entry; goes_on && (entry = readdir(list));) {
        char line[LINE_BYTES];
        WgTask task;
        if (isdigit((unsigned char)*entry->d_name))
            goes_on = visit(context, read_task(list, entry->d_name, line, &task) ? &task : NULL);
    }
    closedir(list);
    return goes_on;
}
