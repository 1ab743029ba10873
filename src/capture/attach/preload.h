// The library that `optscope record` puts in LD_PRELOAD for every process of a build.
//
// It must be harmless anywhere, so it links only libc, imports only what any libc has, and does
// next to nothing until a process calls one of the few LLVM functions that it interposes. Only then
// does it load the *adapter*: the library, built for each LLVM major, that records (../llvm/).
#pragma once

#include "capture/recorder/own_job.h"
#include "wire/notices.h"

#define EXPORTED __attribute__((visibility("default")))

struct preload {
  const char *path;       // of this library, as LD_PRELOAD names it
  const char *log_folder; // NULL if the process is not under `optscope record`
  const char *program;    // the running program's file, and not a link to it
  // Mapped at start-up, so that it can still be written after chroot() or setuid(). May be NULL.
  struct notice_board *board;
  uint64_t start_wall_ns;
};

const struct preload *preload_get(void);

// Posts a notice that names the file that this process compiles. Its subject is the running
// program, unless one is given. Not for use after vfork().
struct posted_notice preload_post(enum notice_kind kind, uint32_t number);
struct posted_notice preload_post_about(enum notice_kind kind, uint32_t number,
                                        const char *subject);

// ---- interpose.c

// A call to a function of LLVM or clang that this library interposes.
struct interposed {
  void *function;     // the real one
  const char *caller; // the file name of the library that called; empty for the program
};

// Finds the real function that the code at `return_address` meant to call.
struct interposed interpose_resolve(const char *symbol, const void *return_address);

// The file name of the library that holds an address: empty for the program, NULL for none.
const char *interpose_library_at(const void *address);

// dlsym() in a loaded library and its dependencies. Never returns one of our own wrappers.
void *interpose_symbol_from(const char *library, const char *symbol);

// The path of a loaded library that has `part` in its file name, or NULL.
const char *interpose_library_loaded(const char *part);

// ---- tier.c

// Loads and starts what records the LLVM that `call` belongs to: its adapter, or else the portable
// tier. If neither can, returns NULL and posts a notice, unless `missed` is given and returns
// false.
const struct adapter *interpose_adapter(const struct interposed *call, bool (*missed)(void));

// Makes interpose_adapter() load nothing, unless it has chosen already.
void interpose_skip_process(void);

// Makes interpose_adapter() choose the portable tier, unless it has chosen already.
void interpose_prefer_portable(void);

// Posts a notice, once, that the tier in charge misses some of this process's compiling.
void interpose_note_unseen(void);
void interpose_withdraw_unseen(void);

// For static.h, before main(). The first starts the adapter for an LLVM that the program itself
// exports, and the second the portable tier for a program's own files. NULL if they cannot.
const struct adapter *interpose_adapter_for_program(struct log_process version);
const struct own_files_tier *interpose_own_files(struct log_process version);

// Parses the first number in a text such as "LLVM version 14.0.6" or "libLLVM-15jl.so".
struct log_process interpose_version_in(const char *text);

// What interpose_adapter() has loaded, if anything.
EXPORTED const struct adapter *preloaded_adapter(void) __asm__(PRELOADED_ADAPTER_SYMBOL);

struct callee {
  void *function;
  const struct adapter *adapter;
};

// Remembers the callee of one call site. All zeros is empty.
struct callee_cache {
  const void *site;
  struct callee callee;
  bool is_claimed;
};

// interpose_resolve() and interpose_adapter() in one, for a function that a JIT calls very often.
struct callee interpose_callee(struct callee_cache *cache, const char *symbol, const void *site);

// Whether this process has begun to compile with LLVM, be it recorded or not.
bool interpose_llvm_was_used(void);

// Lets the adapter, if one is loaded, note the end of the process.
void interpose_end(enum adapter_end how);

// ---- unrecorded.c: notices about the running program, if its compiles cannot be recorded.

// Whether the running program is a linker that was asked for LTO, or given bitcode.
bool unrecorded_links_with_lto(void);

void unrecorded_start(void);
void unrecorded_see_spawn(char *const arguments[]);
void unrecorded_exit(void);

// The files of static.h have taken this process on, and post any notice about it themselves.
void unrecorded_cancel_static(void);

// ---- link_note.c

// If the running program is a linker, leaves a note of its command line for `record`.
void link_note_start(void);

// ---- lld.c

// Whether an adapter will record this lld, whose LLVM is a shared library.
bool lld_has_adapter(void);

// ---- julia.c

// Tells the adapter the names of what Julia has emitted so far. Elsewhere it does nothing.
void julia_collect_names(void);

// ---- julia_code.c

// Whether this process runs under `optscope profile`.
bool julia_code_is_wanted(void);

// `codegen` is the path of libjulia-codegen.
void julia_code_start(const char *codegen);

// Has the signature of embedding->name().
bool julia_code_name(const char *symbol, const char *signature, const char *wrapper);

// ---- exec.c

void exec_start(void);
