// Watches the files that LLVM's library opens, reads and closes.
//
// That tells which sources clang really read, and when an object file is complete. Only that one
// library's calls to libc are redirected, so the rest of the process pays nothing.
#pragma once

#include "capture/recorder/recorder.h"

// `in_llvm` is any address in that library, or in the program if LLVM is linked into it.

// Calls `observer` before the library opens any file. If that returns a descriptor, and not -1, the
// library gets that one instead. False if its calls cannot be redirected.
bool file_watch_opens(const void *in_llvm, int (*observer)(const char *path, int flags));

// Calls `observer` before the library closes any file.
void file_watch_closes(const void *in_llvm, void (*observer)(int descriptor));

// Notes the files that the library reads from now on.
void file_watch_reads(const void *in_llvm);

// Logs the files read since the last call.
void file_watch_log_reads(struct recorder *log);
