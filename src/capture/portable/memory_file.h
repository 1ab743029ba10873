// An llvm::raw_fd_ostream that writes to memory, for LLVM's remarks and traces.
#pragma once

#include "capture/portable/llvm.h"

#include <sys/types.h>

struct memory_file {
  struct llvm_object stream;
  int descriptor;
  pid_t owner;
  struct memory_file *next_idle;
};

// An empty one, or NULL: LLVM lacks the functions, or `ulimit -f` could kill the writer.
struct memory_file *memory_file_open(void);

// Calls `use` with all that was written, and takes the file back.
void memory_file_close(struct memory_file *file, void (*use)(void *context, struct slice text),
                       void *context);

// Calls `use` with the contents of an open file, unless it is empty or cannot be mapped.
void memory_file_read(int descriptor, void (*use)(void *context, struct slice text), void *context);
