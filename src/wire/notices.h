// The notice board: a shared file where any process of a build reports what could not be recorded.
//
// It has a fixed size and is made in the log folder before the build starts. Posting only writes to
// a mapping of it, which works on a full disk and under `ulimit -f`, when a log cannot be made.
// Equal notices share a slot and are counted, so ten thousand runs of gcc take one. Each kind has
// its own slots. The last one is for overflow: it counts the notices that found the others taken.
#pragma once

#include <stdint.h>

#define NOTICES_FILE "optscope-notices"

// The subject of a notice is a program's path, and `number` is 0, except where noted.
enum notice_kind {
  NOTICE_GCC = 1,
  NOTICE_NO_ADAPTER,     // number: the LLVM major, or 0 if it is unknown
  NOTICE_ADAPTER_FAILED, // number: the LLVM major; subject: why the adapter cannot be used
  NOTICE_STATIC_LLVM, // LLVM is linked in statically, and out of reach; number: as for NO_ADAPTER
  NOTICE_GNU_LD_LTO = 6,
  NOTICE_CCACHE_HIT,
  NOTICE_REMOTE,  // sccache, distcc or icecc, which compile elsewhere
  NOTICE_SANDBOX, // the program started one that cannot open optscope's files
  NOTICE_OTHER_USER,
  NOTICE_ENVIRONMENT_LOST, // the program started one without LD_PRELOAD or OPTSCOPE_LOGS
  NOTICE_LOG_FAILED,       // number: errno
  NOTICE_NO_OPTIMIZER,     // the tier could not observe the optimizer's passes
  NOTICE_NO_CODEGEN,       // the adapter's check of the code generator's hooks failed
  NOTICE_NO_HOTNESS,       // asking for hotness would change the host's own remarks file
  NOTICE_HOST_THRESHOLD,   // the host's hotness threshold drops cold remarks
  NOTICE_FROM_HOST,        // subject: the whole text of a warning
  NOTICE_NO_JULIA_NAMES,   // Julia's hook for method names was not found
  NOTICE_NO_FRONTEND,      // subject: why clang's front end was not traced
  NOTICE_DEEP_INLINING,    // some remarks were skipped: see capture/llvm/deep_inlining.cpp
  NOTICE_NOT_PRELOADED,    // preloading would break the program; number: enum notice_hazard
  NOTICE_RUSTC_CACHE_HIT,  // rustc took a whole crate from its incremental cache
  NOTICE_ASSEMBLY,
  NOTICE_UNSEEN_CALLS,     // the tier in charge has no hook in some of them; number: the LLVM major
  NOTICE_PORTABLE_INSTEAD, // as NOTICE_ADAPTER_FAILED, but the portable tier records the compile
  NOTICE_NO_ARGUMENTS,     // subject: why a static clang, or lld, got no arguments to record it
  NOTICE_NO_REMARKS,       // subject: why it got none for remarks
  NOTICE_PROBE,            // a configure probe that was left out. This one makes no warning
};

enum notice_hazard {
  HAZARD_NONE,
  HAZARD_PROCESSOR, // the program is 32-bit, or for another processor
  HAZARD_LIBC,      // it uses musl, or an older glibc than this code was built for
  HAZARD_ASAN,      // it uses AddressSanitizer's shared runtime, which must be loaded first
  HAZARD_EMULATOR,  // it is qemu, and hands its environment to a program for another processor
};

enum { NOTICE_MAX_KINDS = 32, NOTICE_SLOTS_PER_KIND = 12, NOTICE_COMPILES_BYTES = 320 * 1024 };

struct notice {
  uint64_t identity; // a hash of subject and number; 0 in a free slot or an overflow slot
  uint32_t kind, number;
  uint32_t count;
  char subject[492];
};

// One compile that a notice counts. Two strings follow: the source file, and the program if the
// notice is in an overflow slot. The next entry starts at a multiple of 4.
struct notice_compile {
  uint16_t slot;  // the notice's index plus 1; 0 if it is unfinished or withdrawn
  uint16_t bytes; // with the strings and the padding
};

struct notice_board {
  struct notice slots[NOTICE_MAX_KINDS * NOTICE_SLOTS_PER_KIND];
  uint64_t compiles_bytes; // bytes requested so far, which may exceed the size of `compiles`
  char compiles[NOTICE_COMPILES_BYTES];
};

// A handle for notices_withdraw(). All zeros means that nothing was posted.
struct posted_notice {
  struct notice *slot;
  struct notice_compile *compile;
};

// These functions preserve errno, use little stack and never call malloc(), so they are safe after
// vfork(). They do nothing if the folder or the board is NULL.

// NULL if the folder has no board.
struct notice_board *notices_open(const char *folder);
void notices_close(struct notice_board *board);

// `source` is the file that this run compiles, or NULL.
struct posted_notice notices_add(struct notice_board *board, enum notice_kind kind, uint32_t number,
                                 const char *subject, const char *source);

// Takes back a notice about a program that then failed to start.
void notices_withdraw(struct posted_notice posted);

// Opens the board, adds a notice without a source, and closes it.
void notices_post(const char *folder, enum notice_kind kind, uint32_t number, const char *subject);
