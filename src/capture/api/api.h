// Declarations shared by the files of liboptscope. The library runs inside the user's program, so
// it must not use the containers of base/ that exit when memory runs out.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "capture/recorder/adapter.h"
#include "formats/time_report.h"

#include <limits.h>
#include <pthread.h>

#define EXPORTED __attribute__((visibility("default")))

// Keeps the message for optscope_error(), and returns `status`.
optscope_status api_fail(optscope_status status, const char *format, ...) PRINTF_LIKE(2);

// ---- bind.c: loading one of our libraries for an LLVM that the dynamic loader cannot see

// Loads our library at `path`, bound to the LLVM inside the loaded `library` (NULL: the program).
// On failure, calls api_fail() and returns NULL.
void *bind_open(const char *path, const char *library);

// The address of a symbol in `library`, even a hidden one; NULL if it is missing.
void *bind_find(const char *library, const char *name);

// ---- llvm.c: the process's one LLVM

struct llvm {
  const struct adapter *adapter; // NULL without LLVM
  const struct embedding *embedding;
};

optscope_status llvm_connect(const struct optscope_options *options, struct llvm *llvm);
optscope_status llvm_find_pipeline(const struct pipeline **pipeline);

// The full path of an installed file. `name` is relative to the folder that holds liboptscope.
void llvm_installed_path(char path[PATH_MAX], const char *name);

// ---- output.c: a session's recording

struct output {
  char path[PATH_MAX];   // empty if there is none
  char folder[PATH_MAX]; // a temporary folder for the session's logs
};

optscope_status output_start(struct output *output, const char *path);

// Both remove the folder.
optscope_status output_write(const struct output *output);
void output_discard(const struct output *output);

// ---- subscribers.c

struct timing {
  pthread_mutex_t mutex;
  struct map numbers; // hash of a pass's name -> its index in `rows`, plus 1
  struct time_row *rows;
  size_t count, capacity;
  bool incomplete; // memory ran out
};

struct optscope_session {
  struct llvm llvm;
  struct output output;
  bool is_off;

  // These change only under the lock of subscribers.c.
  unsigned kinds;
  optscope_subscriber *subscriber;
  void *data;
  bool is_timing;
  struct timing timing;
  struct optscope_session *next;
};

void subscribers_add(optscope_session *session);
void subscribers_remove(optscope_session *session);

// Whether the session may be used: it exists, and the caller is not a subscriber.
optscope_status subscribers_check_call(const optscope_session *session);
