#include "ingest/notices.h"

#include "base/arena.h"
#include "base/path.h"
#include "base/text.h"
#include "recorder/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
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

static void warn_of_missing_adapter(struct store *store, const struct notice *notice,
                                    const char *times, const char *llvm_majors) {
  const char *program = notice->subject;
  bool is_clang = text_after(path_basename(program), "clang") != NULL;
  store_warn(store,
             "%s %u (%s, %s) was not recorded: this optscope has adapters only for LLVM %s. Build "
             "with one of those; `optscope doctor` lists the compilers that are here",
             is_clang ? "clang" : "LLVM", notice->number, program, times, llvm_majors);
}

static void warn_of(struct store *store, const struct notice *notice, const char *llvm_majors) {
  const char *subject = notice->subject, *name = path_basename(subject);
  char times[32];
  snprintf(times, sizeof times, "%u run%s", notice->count, text_plural(notice->count));
  switch ((enum notice_kind)notice->kind) {
  case NOTICE_GCC:
    store_warn(store,
               "gcc (%s, %s) was not recorded: it does not use LLVM. Build with clang instead, as "
               "with CC=clang-N CXX=clang++-N, where N is one of %s",
               name, times, llvm_majors);
    break;
  case NOTICE_NO_ADAPTER:
    warn_of_missing_adapter(store, notice, times, llvm_majors);
    break;
  case NOTICE_ADAPTER_FAILED:
    store_warn(store,
               "a compiler on LLVM %u (%s) was not recorded: the adapter does not fit it (%s). "
               "Rebuild optscope with LLVM_CONFIGS set to that LLVM's llvm-config",
               notice->number, times, subject);
    break;
  case NOTICE_STATIC_LLVM:
    store_warn(store,
               "%s (%s) was not recorded: its LLVM is linked in statically. Add the output of "
               "`optscope flags` to its flags, or use a build of it with a shared libLLVM",
               subject, times);
    break;
  case NOTICE_PRIVATE_LLVM:
    store_warn(store,
               "%s (%s) was not recorded: it loads LLVM %u privately, where the adapter cannot "
               "reach it. Load that library with RTLD_GLOBAL to record it",
               subject, times, notice->number);
    break;
  case NOTICE_GNU_LD_LTO:
    store_warn(store,
               "LTO in GNU ld or gold (%s, %s) was not recorded, only the compiles before it. Link "
               "with -fuse-ld=lld to record it",
               name, times);
    break;
  case NOTICE_CCACHE_HIT:
    store_warn(store,
               "%u ccache hit%s: a cached file runs no passes and is not recorded. Set "
               "CCACHE_RECACHE=1 to compile and record it",
               notice->count, text_plural(notice->count));
    break;
  case NOTICE_REMOTE:
    store_warn(store,
               "%s (%s) may compile in a server or on another machine, and such work is not "
               "recorded. Build without it to record everything",
               name, times);
    break;
  case NOTICE_SANDBOX:
    store_warn(store,
               "the build uses %s (%s): compilers inside it are recorded only if they can reach "
               "optscope's files and TMPDIR. See `optscope flags --help`",
               name, times);
    break;
  case NOTICE_ENVIRONMENT_LOST:
    store_warn(
        store,
        "%s (%s) was started with a cleared environment, so nothing in it was recorded. Pass "
        "on LD_PRELOAD and OPTSCOPE_LOGS, or see `optscope flags --help`",
        subject, times);
    break;
  case NOTICE_LOG_FAILED:
    store_warn(store,
               "%s (%s) was not recorded: its log could not be written: %s. Make room, or set "
               "TMPDIR to another folder",
               subject, times, strerror((int)notice->number));
    break;
  case NOTICE_NO_OPTIMIZER:
  case NOTICE_NO_CODEGEN:
    store_warn(store,
               "the %s of %s (%s) was not recorded: the adapter's self-check failed. Rebuild "
               "optscope with LLVM_CONFIGS set to that LLVM's llvm-config",
               notice->kind == NOTICE_NO_CODEGEN ? "code generator" : "optimizer", subject, times);
    break;
  default:
    break;
  }
}

void notices_ingest(struct store *store, const char *folder, const char *llvm_majors) {
  struct arena arena = {0};
  struct notice_board *board = arena_allocate(&arena, sizeof *board);
  int file =
      open(arena_format(&arena, "%s/" NOTICES_FILE, folder), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file >= 0 && read(file, board, sizeof *board) == sizeof *board) {
    for (struct notice *notice = board->slots; notice < board->slots + NOTICE_SLOTS; notice++) {
      notice->subject[sizeof notice->subject - 1] = '\0';
      if (notice->count)
        warn_of(store, notice, llvm_majors);
    }
  }
  if (file >= 0)
    close(file);
  arena_free(&arena);
}
