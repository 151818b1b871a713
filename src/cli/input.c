// A file is simply rewound. A pipe is relayed to the first run a page at a time, and a page is taken from it,
// into a copy, only once the program has read some: a pipe that the program ignores may never end, or be
// meant for another.
#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };

// False when the recording is stopped first.
static bool await(const WgInput *input, int descriptor, short event) {
    struct pollfd awaited[] = {{.fd = descriptor, .events = event}, {.fd = input->stop[0], .events = POLLIN}};
    return poll(awaited, 2, -1) > 0 && !awaited[1].revents;
}

static bool copy_page(const WgInput *input, ssize_t size) {
    char page[PAGE_BYTES];
    int unread = 0;
    return !ioctl(input->relay[0], FIONREAD, &unread) && unread < size &&
           read(input->original, page, size) == size && write(input->copy, page, size) == size;
}

static void *record(void *context) {
    const WgInput *input = context;
    for (bool goes_on = true; goes_on && await(input, input->original, POLLIN);) {
        ssize_t size = tee(input->original, input->relay[1], PAGE_BYTES, SPLICE_F_NONBLOCK);
        // The relay holds one page, so it has room again only when it is empty.
        goes_on = size > 0 && await(input, input->relay[1], POLLOUT);
        goes_on &= size > 0 && copy_page(input, size);
    }
    close(input->relay[1]);
    return NULL;
}

// Signals are left to the thread that waits for the program.
static bool start_recorder(WgInput *input) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    errno = pthread_create(&input->recorder, NULL, record, input);
    input->is_recording = !errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return input->is_recording;
}

bool wg_input_keep(WgInput *input, WgError *error) {
    struct stat status;
    *input = (WgInput){.start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    if (fstat(STDIN_FILENO, &status) || !S_ISFIFO(status.st_mode))
        return true;
    input->original = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    input->copy = memfd_create("input", MFD_CLOEXEC);
    return (input->original >= 0 && input->copy >= 0 && !pipe2(input->relay, O_CLOEXEC) &&
            !pipe2(input->stop, O_CLOEXEC) && fcntl(input->relay[1], F_SETPIPE_SZ, PAGE_BYTES) >= 0 &&
            dup2(input->relay[0], STDIN_FILENO) >= 0 && start_recorder(input)) ||
           WG_FAIL(error, "cannot keep standard input for the patched copy: %s", strerror(errno));
}

void wg_input_rewind(WgInput *input) {
    if (input->is_recording) {
        close(input->stop[1]);
        pthread_join(input->recorder, NULL);
        dup2(input->copy, STDIN_FILENO);
        close(input->stop[0]);
        close(input->relay[0]);
        close(input->copy);
        close(input->original);
        *input = (WgInput){.start = 0};
    }
    if (input->start >= 0)
        lseek(STDIN_FILENO, input->start, SEEK_SET);
}
