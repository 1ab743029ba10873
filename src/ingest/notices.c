#include "ingest/notices.h"

#include "base/arena.h"
#include "base/path.h"
#include "base/text.h"
#include "recorder/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool notices_create(const char *folder, struct error *error) {
  struct arena arena = {0};
  const char *path = arena_format(&arena, "%s/" NOTICES_FILE, folder);
  int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file >= 0)
    errno = posix_fallocate(file, 0, sizeof(struct notice_board));
  bool created = (file >= 0 && !errno) || error_from_errno(error, "%s", path);
  if (file >= 0)
    close(file);
  arena_free(&arena);
  return created;
}

#define REBUILD "Rebuild optscope with LLVM_CONFIGS set to that LLVM's llvm-config"

// What warn_of() fills in is in braces.
static const char *const messages[] = {
    [NOTICE_GCC] = "gcc ({name}, {runs}) was not recorded: it does not use LLVM. Build with clang "
                   "instead: CC=clang-N CXX=clang++-N, where N is one of {majors}",
    [NOTICE_NO_ADAPTER] =
        "{product} {number} ({subject}, {runs}) was not recorded: this optscope has "
        "adapters only for LLVM {majors}. Build with one of those; `optscope "
        "doctor` lists the compilers that are here",
    [NOTICE_ADAPTER_FAILED] = "a compiler on LLVM {number} ({runs}) was not recorded: the adapter "
                              "does not fit it ({subject}). " REBUILD,
    [NOTICE_STATIC_LLVM] = "{subject} ({runs}) was not recorded: its LLVM is linked in statically. "
                           "Add the output of `optscope flags` to its flags, or use a build of it "
                           "with a shared libLLVM",
    [NOTICE_PRIVATE_LLVM] =
        "{subject} ({runs}) was not recorded: it loads LLVM {number} privately, "
        "where the adapter cannot reach it. Load that library with RTLD_GLOBAL "
        "to record it",
    [NOTICE_GNU_LD_LTO] = "LTO in GNU ld or gold ({name}, {runs}) was not recorded, only the "
                          "compiles before it. Link with -fuse-ld=lld to record it",
    [NOTICE_CCACHE_HIT] =
        "{count} ccache hit{s}: a cached file runs no passes and is not recorded. "
        "Set CCACHE_RECACHE=1 to compile and record it",
    [NOTICE_REMOTE] =
        "{name} ({runs}) may compile in a server or on another machine, and such work "
        "is not recorded. Build without it, or record there too and use `optscope merge`",
    [NOTICE_SANDBOX] = "the build uses {name} ({runs}): compilers inside it are recorded only if "
                       "they can reach optscope's files and TMPDIR. See `optscope flags --help`",
    [NOTICE_OTHER_USER] = "the build uses {name} ({runs}): compilers that run as another user are "
                          "not recorded. Run `optscope record` as that user",
    [NOTICE_ENVIRONMENT_LOST] =
        "{name} started {count} program{s} without optscope's LD_PRELOAD or OPTSCOPE_LOGS, so no "
        "compiler there was recorded. Pass on both variables, or see `optscope flags --help`",
    [NOTICE_LOG_FAILED] = "{subject} ({runs}) was not recorded: its log could not be written: "
                          "{errno}. Make room, or set TMPDIR to another folder",
    [NOTICE_NO_OPTIMIZER] = "the optimizer of {subject} ({runs}) was not recorded: the adapter's "
                            "self-check failed. " REBUILD,
    [NOTICE_NO_CODEGEN] =
        "the code generator of {subject} ({runs}) was not recorded: the adapter's "
        "self-check failed. " REBUILD,
    [NOTICE_NO_HOTNESS] =
        "the remarks of {name} ({runs}) have no hotness, which would change the remarks file that "
        "it writes itself. Drop that file, or add -fdiagnostics-show-hotness",
    [NOTICE_HOST_THRESHOLD] =
        "{name} ({runs}) has a hotness threshold of its own, such as "
        "-fdiagnostics-hotness-threshold, so colder remarks were not recorded",
    [NOTICE_FROM_HOST] = "{subject}",
    [NOTICE_NO_JULIA_NAMES] =
        "the functions of {subject} ({runs}) are named without their argument "
        "types: this Julia's hook for names is not as optscope knows it",
    [NOTICE_NO_FRONTEND] = "the front end of clang ({runs}) was not recorded: {subject}",
    [NOTICE_DEEP_INLINING] =
        "{name} ({runs}) inlined calls more than 100 deep, and only some of the inliner's remarks "
        "were recorded there: each would repeat the whole chain of calls",
};

static void warn_of(struct store *store, struct arena *arena, const struct notice *notice,
                    const char *llvm_majors) {
  const char *name = path_basename(notice->subject), *plural = text_plural(notice->count);
  const char *const fields[][2] = {
      {"{subject}", notice->subject},
      {"{name}", name},
      {"{product}", text_after(name, "clang") ? "clang" : "LLVM"},
      {"{number}", arena_format(arena, "%u", notice->number)},
      {"{errno}", strerror((int)notice->number)},
      {"{count}", arena_format(arena, "%u", notice->count)},
      {"{s}", plural},
      {"{runs}", arena_format(arena, "%u run%s", notice->count, plural)},
      {"{majors}", llvm_majors},
  };
  struct buffer text = {0};
  for (const char *at = messages[notice->kind]; *at;) {
    size_t i = 0;
    while (i < COUNT_OF(fields) && !text_after(at, fields[i][0]))
      i++;
    if (i == COUNT_OF(fields)) {
      buffer_append_byte(&text, *at++);
    } else {
      buffer_append_string(&text, fields[i][1]);
      at += strlen(fields[i][0]);
    }
  }
  store_warn(store, "%s", buffer_string(&text));
  buffer_free(&text);
}

void notices_ingest(struct store *store, const char *folder, const char *llvm_majors) {
  struct arena arena = {0};
  struct notice_board *board = arena_allocate(&arena, sizeof *board);
  int file =
      open(arena_format(&arena, "%s/" NOTICES_FILE, folder), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file >= 0 && read(file, board, sizeof *board) == sizeof *board) {
    for (struct notice *notice = board->slots; notice < board->slots + NOTICE_SLOTS; notice++) {
      notice->subject[sizeof notice->subject - 1] = '\0';
      if (notice->count && notice->kind < COUNT_OF(messages) && messages[notice->kind])
        warn_of(store, &arena, notice, llvm_majors);
    }
  }
  if (file >= 0)
    close(file);
  arena_free(&arena);
}
