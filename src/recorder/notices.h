// The notice board: how any process of a build says what could not be recorded.
//
// It is a file of fixed size in the log folder, made before the build starts. Posting only writes
// to a mapping of it, which works on a full disk and under `ulimit -f`, when a log cannot be made.
// Equal notices share a slot and are counted, so ten thousand runs of gcc take one.
#pragma once

#include <stdint.h>

#define NOTICES_FILE "optscope-notices"

// The subject of a notice is a program's path, and `number` is 0, except where noted.
enum notice_kind {
  NOTICE_GCC = 1,
  NOTICE_NO_ADAPTER,     // number: the LLVM major, or 0 if it is unknown
  NOTICE_ADAPTER_FAILED, // subject: the dynamic loader's message
  NOTICE_STATIC_LLVM,    // the program has LLVM linked in, out of a preload's reach
  NOTICE_PRIVATE_LLVM,   // only in old logs: LLVM was opened with RTLD_LOCAL; number: the major
  NOTICE_GNU_LD_LTO,
  NOTICE_CCACHE_HIT,
  NOTICE_REMOTE, // a wrapper that compiles in another process tree
  NOTICE_SANDBOX,
  NOTICE_OTHER_USER,
  NOTICE_ENVIRONMENT_LOST, // the program started another without our variables
  NOTICE_LOG_FAILED,       // number: errno
  NOTICE_NO_OPTIMIZER,     // the adapter's check of the optimizer's callbacks failed
  NOTICE_NO_CODEGEN,       // its check of the code generator's hooks failed
  NOTICE_NO_HOTNESS,       // the host writes a remarks file without it
  NOTICE_HOST_THRESHOLD,   // the host drops cold remarks
  NOTICE_FROM_HOST,        // subject: a warning in the host's own words
  NOTICE_NO_JULIA_NAMES,   // the check of Julia's hook for names failed
  NOTICE_NO_FRONTEND,      // subject: why clang's front end was not traced
  NOTICE_DEEP_INLINING,    // some remarks were skipped: see llvm/deep_inlining.cpp
};

enum { NOTICE_SLOTS = 64 };

struct notice {
  uint64_t identity; // 0 while the slot is free
  uint32_t kind, number;
  uint32_t count;
  char subject[492];
};

struct notice_board {
  struct notice slots[NOTICE_SLOTS];
};

// Does nothing if there is no board or it is full. Allocates nothing and keeps errno, so it is safe
// after vfork().
void notices_post(const char *folder, enum notice_kind kind, uint32_t number, const char *subject);
