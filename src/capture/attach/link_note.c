// Tells `record` which files the build links, whatever the linker. See wire/link_note.h.
#include "wire/link_note.h"

#include "base/path.h"
#include "capture/attach/preload.h"
#include "wire/command.h"
#include "wire/compiler_names.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

// A linker's file may have a target before its name, as in "aarch64-linux-gnu-ld.bfd".
static bool is_linker(const char *program) {
  static const char *const names[] = {"ld",  "ld.bfd", "ld.gold", "ld.lld",
                                      "lld", "mold",   "ld.mold", "wild"};
  for (const char *rest = path_basename(program); rest; rest = strchr(rest, '-')) {
    rest += *rest == '-';
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
      if (compilers_is_named(rest, names[i]))
        return true;
  }
  return false;
}

static void write_note(char *directory, const struct command *command) {
  struct iovec parts[] = {{directory, strlen(directory) + 1}, {command->bytes, command->length}};
  size_t bytes = parts[0].iov_len + parts[1].iov_len;
  struct rlimit limit; // writing past it would kill the linker
  char *path;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes ||
      asprintf(&path, "%s/%020llu-XXXXXX" LINK_NOTE_SUFFIX, preload_get()->log_folder,
               (unsigned long long)preload_get()->start_wall_ns) < 0)
    return;
  int file = mkostemps(path, strlen(LINK_NOTE_SUFFIX), O_CLOEXEC);
  if (file >= 0) {
    if (writev(file, parts, 2) != (ssize_t)bytes)
      unlink(path);
    close(file);
  }
  free(path);
}

void link_note_start(void) {
  const char *program = preload_get()->program;
  // Zig, and the all-in-one `llvm`, link when they are started under another name.
  bool has_tools = strstr(path_basename(program), "zig") || compilers_is_named(program, "llvm");
  struct command command;
  if (!(has_tools || is_linker(program)) || !command_read(&command))
    return;
  char *const *words = command.arguments;
  char *directory = getcwd(NULL, 0);
  if (directory && (!has_tools || is_linker(words[0]) || (words[1] && is_linker(words[1]))))
    write_note(directory, &command);
  free(directory);
  command_free(&command);
}
