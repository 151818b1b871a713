#include "cli/orphans.h"

#include "host/preload/tasks.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool add_if_child(void *children, const WgTask *task) {
    return !task || task->parent != getpid() || WG_PUSH((WgProcesses *)children, task->id);
}

static WgProcesses list_children(void) {
    WgProcesses children = {0};
    siginfo_t info;
    if (!waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT))
        wg_tasks_visit("/proc", add_if_child, &children);
    return children;
}

static bool holds(const WgProcesses *processes, pid_t process) {
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i] == process)
            return true;
    return false;
}

void wg_orphans_adopt(WgOrphans *orphans) {
    *orphans = (WgOrphans){.strangers = list_children()};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

size_t wg_orphans_tend(WgOrphans *orphans, pid_t child, int signal) {
    WgProcesses children = list_children();
    size_t count = 0;
    for (size_t i = 0; i < children.count; i++) {
        pid_t orphan = children.items[i];
        if (orphan == child || holds(&orphans->strangers, orphan))
            continue;
        count++;
        if (waitpid(orphan, NULL, WNOHANG) || !signal)
            continue;
        if (signal == SIGKILL || (!holds(&orphans->asked, orphan) && WG_PUSH(&orphans->asked, orphan)))
            kill(orphan, signal);
    }
    free(children.items);
    return count;
}

void wg_orphans_release(WgOrphans *orphans) {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    free(orphans->strangers.items);
    free(orphans->asked.items);
}
