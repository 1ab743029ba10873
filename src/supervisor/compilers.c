#include "supervisor/compilers.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static const char digits[] = "0123456789";

const char *compilers_run(struct arena *arena, const char *const command[]) {
  enum { KEPT_BYTES = 8192 };
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return NULL;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t pid;
  bool started =
      posix_spawnp(&pid, command[0], &actions, NULL, (char *const *)command, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  char *output = arena_allocate(arena, KEPT_BYTES), rest[512];
  size_t length = 0;
  for (ssize_t got; (got = read(ends[0], output + length, KEPT_BYTES - 1 - length)) > 0;)
    length += (size_t)got;
  while (read(ends[0], rest, sizeof rest) > 0)
    continue;
  output[length] = '\0';
  close(ends[0]);
  int status;
  return started && waitpid(pid, &status, 0) == pid && status == 0 ? output : NULL;
}

// What each kind of compiler prints just before its version.
static const struct {
  const char *host, *marker;
} signatures[] = {
    {"clang", "clang version "}, {"lld", "LLD "}, {"rustc", "LLVM version: "},
    {"opt", "LLVM version "},    {"gcc", ") "},
};

bool compilers_identify(struct arena *arena, const char *program, struct compiler *compiler,
                        struct error *error) {
  bool is_rustc = text_after(path_basename(program), "rustc") != NULL;
  const char *output =
      compilers_run(arena, (const char *const[]){program, is_rustc ? "-vV" : "--version", NULL});
  if (!output)
    return error_set(error, "%s: cannot be run to ask for its version", program);
  for (size_t i = 0; i < COUNT_OF(signatures); i++) {
    const char *marker = strstr(output, signatures[i].marker);
    bool is_gcc = strcmp(signatures[i].host, "gcc") == 0;
    if (!marker || (is_gcc && !strstr(output, "Free Software Foundation")))
      continue;
    const char *version = marker + strlen(signatures[i].marker);
    *compiler = (struct compiler){
        .path = program,
        .host = signatures[i].host,
        .version = arena_copy(arena, version, strspn(version, "0123456789.")),
        .llvm_major = is_gcc ? 0 : (unsigned)strtoul(version, NULL, 10),
    };
    return true;
  }
  return error_set(error, "%s: not a compiler that optscope knows", program);
}

// "clang" or "clang-22", but not "clang-format".
static bool is_compiler_name(const char *name) {
  static const char *const names[] = {"clang", "ld.lld", "rustc", "opt", "gcc"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *rest = text_after(name, names[i]);
    if (rest && (!rest[0] || (rest[0] == '-' && rest[1] && !rest[1 + strspn(rest + 1, digits)])))
      return true;
  }
  return false;
}

static void find_in(struct arena *arena, const char *folder, struct map *seen,
                    compiler_list *compilers) {
  struct error ignored;
  string_list paths = {0};
  file_list(arena, folder, "", &paths, &ignored);
  VECTOR_FOR_EACH(path, &paths) {
    char real[PATH_MAX];
    if (!is_compiler_name(path_basename(*path)) || !realpath(*path, real) ||
        strcmp(path_basename(real), "ccache") == 0 || map_get(seen, map_hash_string(real, 0)))
      continue;
    map_put(seen, map_hash_string(real, 0), true);
    struct compiler compiler;
    if (compilers_identify(arena, *path, &compiler, &ignored))
      VECTOR_PUSH(compilers, compiler);
  }
  VECTOR_FREE(&paths);
}

void compilers_find(struct arena *arena, compiler_list *compilers) {
  struct map seen = {0};
  const char *folders = getenv("PATH");
  for (const char *at = folders ? folders : ""; *(at += strspn(at, ":"));) {
    const char *folder = arena_copy(arena, at, strcspn(at, ":"));
    find_in(arena, folder, &seen, compilers);
    at += strlen(folder);
  }
  map_free(&seen);
}
