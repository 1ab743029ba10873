// Posts a notice if the running program compiles in a way that cannot be recorded: gcc, a static
// compiler that static.h cannot take on, a remote compile, or a hit in ccache or rustc's
// incremental cache.
#include "capture/attach/preload.h"
#include "capture/attach/static.h"
#include "wire/command.h"
#include "wire/compiler_names.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma weak on_exit // which musl lacks

static pid_t watched_pid;
static bool has_static_llvm, is_cancelled;

void unrecorded_cancel_static(void) {
  is_cancelled = true;
}

bool unrecorded_links_with_lto(void) {
  struct command command;
  bool links = command_read(&command) && !is_cancelled &&
               (compilers_link_with_lto(command.arguments) ||
                static_lld_inspect_inputs(command.arguments).bitcode_bytes);
  command_free(&command);
  return links;
}

// ccache had a hit if it was asked to compile and ends without having started a compiler. It starts
// one in a forked child, so the flag is in shared memory.
static bool *ccache_compiled;

static void watch_ccache(char *const arguments[]) {
  // With no file name, -c is ccache's own option to clean up.
  if (!compilers_write_code(arguments) || !compilers_have_text(arguments, "."))
    return;
  void *shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ccache_compiled = shared == MAP_FAILED ? NULL : shared;
  watched_pid = getpid();
}

void unrecorded_see_spawn(char *const arguments[]) {
  if (ccache_compiled)
    *ccache_compiled |= compilers_write_code(arguments);
}

void unrecorded_exit(void) {
  if (!watched_pid || watched_pid != getpid())
    return;
  if (ccache_compiled && !*ccache_compiled)
    preload_post(NOTICE_CCACHE_HIT, 0);
  if (has_static_llvm && !is_cancelled)
    preload_post(NOTICE_STATIC_LLVM, static_llvm_version().llvm_major);
}

static void see_rustc_exit(int status, void *unused) {
  (void)unused;
  if (status == 0 && !interpose_llvm_was_used() && watched_pid == getpid())
    preload_post(NOTICE_RUSTC_CACHE_HIT, 0);
}

// If an incremental rustc is asked for code and succeeds without calling LLVM, it used its cache.
static void watch_rustc(char *const arguments[]) {
  bool only_checks = compilers_have_argument(arguments, "--emit=dep-info,metadata") ||
                     compilers_have_argument(arguments, "--emit=metadata");
  if (on_exit && compilers_have_text(arguments, "incremental=") && !only_checks &&
      !compilers_have_text(arguments, "--print")) {
    watched_pid = getpid();
    on_exit(see_rustc_exit, NULL);
  }
}

void unrecorded_start(void) {
  const char *program = preload_get()->program;
  bool is_ccache = compilers_is_named(program, "ccache");
  bool is_rustc = compilers_is_named(program, "rustc");
  bool is_clang = compilers_is_named(program, "clang");
  bool has_shared_llvm = interpose_library_loaded("libLLVM");
  // A rustc without librustc_driver is a wrapper, such as rustup's, that runs the real one.
  if (is_rustc && !interpose_library_loaded("librustc_driver"))
    return;
  // Most programs are of no interest, and should not pay for reading their command line.
  struct command command;
  if (!(is_ccache || is_rustc || is_clang || (!has_shared_llvm && compilers_is_known(program))) ||
      !command_read(&command))
    return;
  enum notice_kind kind = compilers_notice(program, command.arguments, !has_shared_llvm);
  // The driver's own jobs (-cc1, -cc1as) also name assembly that it made from C, for -save-temps.
  if (!kind && is_clang && compilers_name_assembly(command.arguments) &&
      !compilers_have_text(command.arguments, "-cc1"))
    kind = NOTICE_ASSEMBLY;
  // Only later does it show whether a static clang or lld can be recorded.
  has_static_llvm = kind == NOTICE_STATIC_LLVM && (is_clang || compilers_is_named(program, "lld"));
  if (has_static_llvm)
    watched_pid = getpid();
  else if (kind)
    preload_post(kind, kind == NOTICE_STATIC_LLVM ? static_llvm_version().llvm_major : 0);
  else if (is_ccache)
    watch_ccache(command.arguments);
  else if (is_rustc)
    watch_rustc(command.arguments);
  command_free(&command);
}
