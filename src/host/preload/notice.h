// What a process tells the command outside its record. A notice goes through a named pipe in the run's
// folder, so it arrives from a full disk too, and from a forked child that keeps no record.
#pragma once

#include "base/error.h"

typedef enum WgNoticeKind {
    WG_NOTICE_UNSAVED,       // results could not be saved
    WG_NOTICE_FAILED_LAUNCH, // a call to launch gave an error
    WG_NOTICE_KIND_COUNT,
} WgNoticeKind;

typedef struct WgNotices {
    int pipes[WG_NOTICE_KIND_COUNT];
} WgNotices;

// For the command. Close them even if this fails.
bool wg_notices_open(WgNotices *notices, const char *folder, WgError *error);
// The earliest of its kind; false when none came.
bool wg_notices_read(const WgNotices *notices, WgNoticeKind kind, WgError *text);
void wg_notices_close(WgNotices *notices);

// For the program's processes. Never waits. False when no command is listening.
bool wg_notice_send(WgNoticeKind kind, const char *text);
// Sends the first of a process only. `cause` may be empty.
void wg_notice_failed_launch(const char *call, int code, const char *cause);
