// The part of `optscope bisect` that works in any clang, with or without an adapter: it reports the
// job, adds arguments to it, and saves or replaces its object file. See wire/bisect.h.
#include "base/memory.h"
#include "capture/attach/clang.h"
#include "wire/bisect.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

enum { WRITING = O_WRONLY | O_CREAT | O_CLOEXEC };

static char *folder, *output;
static uint64_t object_key;
static pid_t compiler;

static int open_keyed(const char *subfolder, uint64_t key, const char *suffix, int flags) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s/%016" PRIx64 "%s", folder, subfolder, key, suffix);
  return open(path, flags | O_CLOEXEC, 0600);
}

static void copy_and_close(int from, int to) {
  while (sendfile(to, from, NULL, 1 << 30) > 0)
    continue;
  close(from);
  close(to);
}

static void exchange_object(void) {
  if (getpid() != compiler)
    return;
  int replacement = open_keyed(".", object_key, BISECT_REPLACEMENT_SUFFIX, O_RDONLY);
  if (replacement >= 0)
    copy_and_close(replacement, open(output, O_WRONLY | O_TRUNC | O_CLOEXEC));
  int copy = open_keyed(BISECT_OBJECTS_FOLDER, object_key, "", WRITING | O_TRUNC);
  if (copy >= 0)
    copy_and_close(open(output, O_RDONLY | O_CLOEXEC), copy);
}

// The driver names the object of a command that also links like "/tmp/a-3f09c1.o".
static bool is_temporary(const char *path) {
  const char *dash = strrchr(path, '-');
  return dash && strspn(dash + 1, "0123456789abcdef") == 6 && strcmp(dash + 7, ".o") == 0;
}

static void report_job(uint64_t module, const char *directory, const char *source) {
  const char *name = is_temporary(output) ? "" : output;
  object_key = bisect_key(module, name, strlen(name));
  struct bisect_record record = {module, object_key, .type = BISECT_JOB};
  struct iovec parts[] = {{&record, sizeof record},
                          {(char *)directory, strlen(directory) + 1},
                          {(char *)source, strlen(source) + 1},
                          {(char *)name, strlen(name) + 1}};
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/" BISECT_REPORT_FILE, folder);
  int file = open(path, WRITING | O_APPEND, 0600);
  (void)!writev(file, parts, COUNT_OF(parts));
  close(file);
}

static struct clang_arguments read_arguments(uint64_t module) {
  enum { MOST_BYTES = 8192, MOST_ARGUMENTS = 8 };
  static const char *words[MOST_ARGUMENTS];
  size_t count = 0;
  int file = open_keyed(".", module, BISECT_ARGUMENTS_SUFFIX, O_RDONLY);
  char *text = file >= 0 ? calloc(MOST_BYTES + 2, 1) : NULL; // clang keeps pointers into it
  if (text && read(file, text, MOST_BYTES) > 0) {
    for (; *text && count < MOST_ARGUMENTS; text += strlen(text) + 1)
      words[count++] = text;
    int log = open_keyed(".", module, BISECT_LOG_SUFFIX, WRITING | O_TRUNC);
    if (log >= 0) {
      dup2(log, STDERR_FILENO);
      close(log);
    }
  } else {
    free(text);
  }
  close(file);
  return (struct clang_arguments){words, count}; // NOLINT(clang-analyzer-unix.Malloc)
}

struct clang_arguments clang_bisect_prepare(struct clang_arguments job) {
  const char *given = getenv(BISECT_FOLDER_VARIABLE);
  char directory[PATH_MAX];
  if (!given || compiler || !getcwd(directory, sizeof directory) || !(folder = strdup(given)) ||
      !(output = strdup(clang_value_after(job, "-o") ?: "-")))
    return (struct clang_arguments){0};
  compiler = getpid();
  uint64_t module = bisect_module_key(directory, clang_source(job));
  report_job(module, directory, clang_source(job));
  atexit(exchange_object);
  return read_arguments(module);
}
