#include "host/preload/notice.h"

#include "base/tools.h"
#include "host/device/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static WgPath pipe_path(const char *folder, WgNoticeKind kind) {
    WgPath path;
    snprintf(path.text, sizeof path.text, "%s/notices.%d", folder, (int)kind);
    return path;
}

bool wg_notices_open(WgNotices *notices, const char *folder, WgError *error) {
    bool ok = true;
    for (WgNoticeKind kind = 0; kind < WG_NOTICE_KIND_COUNT; kind++) {
        WgPath path = pipe_path(folder, kind);
        notices->pipes[kind] =
            mkfifo(path.text, 0600) ? -1 : open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
        if (notices->pipes[kind] < 0)
            ok = WG_FAIL(error, "cannot make a pipe in %s: %s", folder, strerror(errno));
    }
    return ok;
}

// Each notice ends with its NUL, and is short enough to be written at once.
bool wg_notices_read(const WgNotices *notices, WgNoticeKind kind, WgError *text) {
    *text = (WgError){0};
    return read(notices->pipes[kind], text->message, sizeof text->message - 1) > 0;
}

void wg_notices_close(WgNotices *notices) {
    for (WgNoticeKind kind = 0; kind < WG_NOTICE_KIND_COUNT; kind++)
        if (notices->pipes[kind] >= 0)
            close(notices->pipes[kind]);
}

bool wg_notice_send(WgNoticeKind kind, const char *text) {
    WgSettings settings;
    WgError ignored;
    if (!wg_settings_import(&settings, &ignored))
        return false;
    int descriptor = open(pipe_path(settings.folder, kind).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool sent = write(descriptor, text, strlen(text) + 1) > 0 || errno == EAGAIN; // it is full of others
    close(descriptor);
    return sent;
}

void wg_notice_failed_launch(const char *call, int code, const char *cause) {
    static atomic_bool is_sent;
    if (atomic_exchange(&is_sent, true))
        return;
    WgError text;
    if (*cause)
        wg_error_set(&text, "%s", cause);
    else
        wg_error_set(&text, "%s failed with error %d", call, code);
    wg_notice_send(WG_NOTICE_FAILED_LAUNCH, text.message);
}
