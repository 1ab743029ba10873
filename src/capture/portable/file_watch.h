// Watches the files that LLVM's library reads and closes.
//
// That tells which sources clang really read, and when an object file is complete. Only that one
// library's calls to libc are redirected, so the rest of the process pays nothing.
#pragma once

#include "capture/recorder/recorder.h"

// Calls `observer` before the library closes any file.
void file_watch_closes(void (*observer)(int descriptor));

// Notes the files that the library reads from now on.
void file_watch_reads(void);

// Logs the files read since the last call.
void file_watch_log_reads(struct recorder *log);
