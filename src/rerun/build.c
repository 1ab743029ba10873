#include "rerun/build.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "binary/elf.h"
#include "wire/command.h"

#include <ctype.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/wait.h>

void build_flags_free(struct build_flags *flags) {
  for (enum compiler compiler = 0; compiler < COMPILERS; compiler++)
    VECTOR_FREE(&flags->of[compiler]);
}

uint64_t build_flags_hash(const struct build_flags *flags) {
  uint64_t hash = 0;
  for (enum compiler compiler = 0; compiler < COMPILERS; compiler++)
    VECTOR_FOR_EACH(flag, &flags->of[compiler])
      hash = map_hash_string(*flag, hash + compiler);
  return hash;
}

void build_free(struct build *build) {
  VECTOR_FREE(&build->variables);
  VECTOR_FREE(&build->sources);
  VECTOR_FREE(&build->objects);
  arena_free(&build->arena);
}

// ---- Making the build system compile everything

void build_find_files(struct build *build, const char *folder) {
  enum { MOST_ENTRIES = 500000 };
  FTS *walk = fts_open((char *[]){(char *)folder, NULL},
                       FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
  FTSENT *entry;
  for (size_t count = 0; walk && count < MOST_ENTRIES && (entry = fts_read(walk)); count++) {
    const char *name = entry->fts_name;
    // A source in CMakeFiles belongs to a check of the compiler.
    if (entry->fts_level && (name[0] == '.' || text_after(name, "CompilerId")))
      fts_set(walk, entry, FTS_SKIP);
    else if (command_is_source_file(name))
      VECTOR_PUSH(&build->sources, arena_string(&build->arena, entry->fts_path));
    else if (text_ends_with(name, ".o"))
      VECTOR_PUSH(&build->objects, arena_string(&build->arena, entry->fts_path));
  }
  if (walk)
    fts_close(walk);
}

// The objects matter where the sources are elsewhere, as they are for a build folder.
static bool set_times(void *data, struct error *error) {
  const struct build *build = data;
  (void)error;
  VECTOR_FOR_EACH(path, &build->sources)
    utimensat(AT_FDCWD, *path, NULL, 0);
  VECTOR_FOR_EACH(path, &build->objects)
    utimensat(AT_FDCWD, *path, (struct timespec[]){{0, UTIME_OMIT}, {86400, 0}}, 0);
  return true;
}

bool build_outdate(const struct build *build, const struct scratch_tree *tree,
                   struct error *error) {
  struct scratch_command command = {"touching the sources", .limit_ns = 600 * SECOND,
                                    .function = set_times, .data = (void *)build};
  return scratch_run(tree, &command, &(struct scratch_result){0}, error);
}

// ---- Passing flags on

const char *build_variable(const struct build *build, const char *name) {
  VECTOR_FOR_EACH(variable, &build->variables) {
    const char *rest = text_after(*variable, name);
    if (rest && (*rest == '=' || !*rest))
      return *rest ? rest + 1 : NULL;
  }
  return getenv(name);
}

bool build_is_cargo_setting(const char *flag) {
  return text_after(flag, "-Clto=") || text_after(flag, "-Ccodegen-units=") ||
         text_after(flag, "-Copt-level=") || text_after(flag, "-Coverflow-checks=");
}

// clang's driver applies these edits to its arguments: ^ adds one at the start, + adds one at the
// end, and x removes one. The # keeps it from reporting them.
static const char *clang_variable(struct build *build, const string_list *flags) {
  const char *own = build_variable(build, "CCC_OVERRIDE_OPTIONS") ?: "";
  SCOPED(buffer) text = {0};
  buffer_format(&text,
                "CCC_OVERRIDE_OPTIONS=# %s x-s x-g0 x-Wl,-s x-Wl,--strip-all ^-gline-tables-only%s",
                own + (own[0] == '#'), flags->count ? " ^-Qunused-arguments" : "");
  VECTOR_FOR_EACH(flag, flags) {
    buffer_format(&text, " +%s", *flag);
    // The flag reaches every file, and one that uses NaN or infinity must not be built with it.
    if (strcmp(*flag, "-ffinite-math-only") == 0)
      buffer_append_string(&text, " +-Wno-unknown-warning-option +-Werror=nan-infinity-disabled");
  }
  return arena_string(&build->arena, buffer_string(&text));
}

static const char *cargo_setting(struct build *build, const char *profile, const char *setting) {
  char *variable = arena_format(&build->arena, "CARGO_PROFILE_%s_%s", profile, setting);
  for (char *at = variable; *at != '='; at++)
    *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
  return variable;
}

static bool has_target_flags(struct arena *arena, const char *cargo_folder) {
  SCOPED(buffer) text = {0};
  file_read(arena_format(arena, "%s/config.toml", cargo_folder), 1 << 20, &text, IGNORE_ERROR);
  const char *section = strstr(buffer_string(&text), "[target.");
  const char *flags = section ? strstr(section, "rustflags") : NULL;
  return flags && !memmem(section, (size_t)(flags - section), "\n[build]", strlen("\n[build]"));
}

// cargo takes rustc's flags from the first of four places that has any. So ours join the user's in
// that place: it appends a CARGO_ variable to the same setting of its configuration files.
static const char *rustflags_name(struct build *build) {
  struct arena *arena = &build->arena;
  if (build_variable(build, "CARGO_ENCODED_RUSTFLAGS"))
    return "CARGO_ENCODED_RUSTFLAGS";
  if (build_variable(build, "RUSTFLAGS") || !build->cargo_profile)
    return "RUSTFLAGS";
  bool is_for_target =
      has_target_flags(arena, build_variable(build, "CARGO_HOME")
                                  ?: arena_format(arena, "%s/.cargo", getenv("HOME") ?: ""));
  for (const char *folder = build->folder; folder[1]; folder = path_folder(arena, folder))
    is_for_target |= has_target_flags(arena, arena_format(arena, "%s/.cargo", folder));
#ifdef __aarch64__
#define HOST_IN_CARGO "AARCH64_UNKNOWN_LINUX_GNU"
#else
#define HOST_IN_CARGO "X86_64_UNKNOWN_LINUX_GNU"
#endif
  return is_for_target ? "CARGO_TARGET_" HOST_IN_CARGO "_RUSTFLAGS" : "CARGO_BUILD_RUSTFLAGS";
}

static void add_rust_variables(struct build *build, const string_list *flags,
                               string_list *variables) {
  static const char *const profiles[] = {"release", "bench",
                                         "dev"}; // all others inherit from these
  for (size_t i = 0; i < COUNT_OF(profiles); i++) {
    VECTOR_PUSH(variables, cargo_setting(build, profiles[i], "debug=1"));
    VECTOR_PUSH(variables, cargo_setting(build, profiles[i], "strip=none"));
  }
  const char *name = flags->count ? rustflags_name(build) : "";
  const char *own = build_variable(build, name) ?: "", *value = own;
  VECTOR_FOR_EACH(flag, flags) {
    const char *separator = !value[0] ? "" : strstr(name, "ENCODED") ? "\x1f" : " ";
    if (build->cargo_profile && build_is_cargo_setting(*flag))
      VECTOR_PUSH(variables, cargo_setting(build, build->cargo_profile, *flag + strlen("-C")));
    else
      value = arena_format(&build->arena, "%s%s%s", value, separator, *flag);
  }
  if (value != own)
    VECTOR_PUSH(variables, arena_format(&build->arena, "%s=%s", name, value));
}

const char *build_private_folder(struct build *build) {
  return arena_format(&build->arena, "%s/.optscope-scratch", build->folder);
}

void build_add_plain_variables(struct build *build, string_list *variables) {
  struct arena *arena = &build->arena;
  VECTOR_APPEND(variables, &build->variables);
  // A cache would hide compiles, and know nothing of our flags. sccache's server would also write
  // the outputs from outside the scratch, so it gets a socket in the tree.
  const char *private = build_private_folder(build);
  VECTOR_PUSH(variables, "CCACHE_DISABLE=1");
  VECTOR_PUSH(variables, "RUSTC_WRAPPER=");
  VECTOR_PUSH(variables, "SCCACHE_RECACHE=1");
  VECTOR_PUSH(variables, arena_format(arena, "SCCACHE_SERVER_UDS=%s.socket", private));
  VECTOR_PUSH(variables, arena_format(arena, "ZIG_LOCAL_CACHE_DIR=%s/zig", private));
}

void build_add_variables(struct build *build, const struct build_flags *flags,
                         string_list *variables) {
  build_add_plain_variables(build, variables);
  VECTOR_PUSH(variables, clang_variable(build, &flags->of[COMPILER_CLANG]));
  add_rust_variables(build, &flags->of[COMPILER_RUSTC], variables);
  VECTOR_PUSH(variables,
              arena_format(&build->arena, "NUMBA_CACHE_DIR=%s/numba", build_private_folder(build)));
  // Else __TIME__ would make every build differ.
  if (!build_variable(build, "SOURCE_DATE_EPOCH"))
    VECTOR_PUSH(variables, "SOURCE_DATE_EPOCH=1700000000");
}

// rustc and zig read no variable for flags. If the command is a call of one, they go at its end.
static const char *command_with_flags(struct build *build, const char *command,
                                      const struct build_flags *flags) {
  char *rest = arena_string(&build->arena, command);
  const char *program = path_basename(words_next(&rest, WORDS_GNU) ?: "");
  const char *second = words_next(&rest, WORDS_GNU) ?: "", *third = words_next(&rest, WORDS_GNU);
  if (strcmp(program, "sh") == 0 && strcmp(second, "-c") == 0 && third &&
      !words_next(&rest, WORDS_GNU))
    return command_with_flags(build, third, flags);
  bool is_rustc = text_after(program, "rustc");
  bool is_zig = text_after(program, "zig") && text_after(second, "build-");
  if (!(is_rustc || is_zig) || strpbrk(command, ";&|#\n"))
    return command;
  SCOPED(buffer) text = {0};
  buffer_format(&text, "%s %s", command, is_rustc ? "-Cdebuginfo=1 -Cstrip=none" : "-fno-strip");
  VECTOR_FOR_EACH(flag, &flags->of[is_rustc ? COMPILER_RUSTC : COMPILER_ZIG]) {
    buffer_append_byte(&text, ' ');
    text_append_shell_word(&text, *flag);
  }
  return arena_string(&build->arena, buffer_string(&text));
}

// ---- Building

static bool explain_failure(const char *log, int status, struct error *error) {
  SCOPED(buffer) text = {0};
  file_read(log, 256 << 20, &text, IGNORE_ERROR);
  const char *all = buffer_string(&text), *cause = strstr(all, "error: ") ?: strstr(all, "error[");
  while (cause && cause > all && cause[-1] != '\n')
    cause--;
  if (cause)
    error_set(error, "the build failed: %.*s", (int)MIN(strcspn(cause, "\n"), 300), cause);
  else
    error_set(error, "the build failed with exit code %d",
              WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  scratch_quote_end(all, error);
  return false;
}

const char *build_log(struct build *build, const struct scratch_tree *tree) {
  return arena_format(&build->arena, "%s/build.log", tree->scratch->folder);
}

bool build_run(struct build *build, const struct build_step *step, struct error *error) {
  if (!build->command)
    return true;
  SCOPED_LIST(string_list) words = {0};
  for (const char *const *word = step->prefix; word && *word; word++)
    VECTOR_PUSH(&words, *word);
  VECTOR_PUSH(&words, "/bin/sh");
  VECTOR_PUSH(&words, "-c");
  VECTOR_PUSH(&words, step->flags ? command_with_flags(build, build->command, step->flags)
                                  : build->command);
  VECTOR_PUSH(&words, NULL);
  const char *log = build_log(build, step->tree);
  struct scratch_command command = {"the build",     words.items,   build->folder,
                                    step->variables, .output = log, .limit_ns = step->limit_ns};
  struct scratch_result result;
  bool ran = scratch_run(step->tree, &command, &result, error);
  build->last_cpu_ns = result.cpu_ns;
  return ran && (!result.status || explain_failure(log, result.status, error));
}

// ---- What it made

struct program_tally {
  struct built_programs programs;
  struct map seen; // cargo keeps each program under two names
};

static void add_program(void *data, const char *path, const char *stored,
                        const struct stat *status) {
  struct elf_file file;
  if (!S_ISREG(status->st_mode) || !(status->st_mode & S_IXUSR || strstr(path, ".so")) ||
      !elf_file_is_elf(stored) || !elf_file_open(&file, stored, IGNORE_ERROR))
    return;
  uint64_t hash = 0;
  struct slice bytes;
  VECTOR_FOR_EACH(section, &file.sections)
    if (section->flags & SHF_ALLOC && section->type != SHT_NOTE && section->type != SHT_NOBITS &&
        elf_file_bytes(&file, section, &bytes, IGNORE_ERROR))
      hash = map_hash(bytes.bytes, bytes.length, hash);
  struct program_tally *tally = data;
  tally->programs.fingerprint += map_add(&tally->seen, hash) ? hash : 0;
  tally->programs.stamp += map_hash(&status->st_mtim, sizeof status->st_mtim, 0);
  elf_file_close(&file);
}

struct built_programs build_programs(const struct scratch_tree *tree) {
  struct program_tally tally = {0};
  scratch_visit(tree, add_program, &tally);
  map_free(&tally.seen);
  return tally.programs;
}
