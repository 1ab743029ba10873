#include "rerun/rustc_command.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/job.h"

// ---- Its arguments

// If the words at `*at` are this option, returns its value and moves to the last of them. It may be
// written "--emit VALUE", "--emit=VALUE", "-C VALUE" or "-CVALUE".
static const char *take_option(const string_list *words, size_t *at, const char *name) {
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): no word is NULL
  const char *rest = text_after(words->items[*at], name);
  if (rest && !*rest)
    return *at + 1 < words->count ? words->items[++*at] : NULL;
  return !rest || name[1] != '-' ? rest : text_after(rest, "=");
}

// Redirects a -C or -Z option that names a folder to write to.
static const char *redirect_setting(struct rerun *job, const char *setting) {
  static const char *const names[] = {"incremental", "remark-dir", "temps-dir", "self-profile",
                                      "dump-mir-dir"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (slice_is((struct slice){setting, strcspn(setting, "=")}, names[i]))
      return arena_format(&job->arena, "%s=%s", names[i], rerun_path(job, names[i]));
  return setting;
}

// "dep-info=a.d,link" becomes "--emit=dep-info --emit=link".
static void add_outputs_without_paths(string_list *words, struct arena *arena, const char *list) {
  char *rest = arena_string(arena, list);
  for (const char *kind; (kind = strsep(&rest, ","));)
    VECTOR_PUSH(words, arena_format(arena, "--emit=%.*s", (int)strcspn(kind, "="), kind));
}

static const char *without_extension(struct arena *arena, const char *path) {
  const char *dot = strrchr(path_basename(path), '.');
  return dot ? arena_copy(arena, path, (size_t)(dot - path)) : path;
}

static bool asks_for_lto(const char *setting) {
  const char *value = text_after(setting, "lto=");
  return value ? !text_is_listed(" off no n false ", value, strlen(value))
               : strcmp(setting, "lto") == 0;
}

void rustc_command_read(struct rustc_command *command, struct rerun *job, const char *directory,
                        const char *text) {
  struct arena *arena = &job->arena;
  SCOPED_LIST(string_list) recorded = {0};
  job_split_command(arena, text, &recorded);
  *command = (struct rustc_command){directory, .source = ""};
  const char *folder = ".", *crate = NULL, *suffix = "", *output = NULL, *value;
  for (size_t i = 1; i < recorded.count; i++) {
    const char *word = recorded.items[i];
    if (take_option(&recorded, &i, "--error-format") || take_option(&recorded, &i, "--json") ||
        take_option(&recorded, &i, "--color"))
      continue;
    if ((value = take_option(&recorded, &i, "-o"))) {
      output = value;
    } else if ((value = take_option(&recorded, &i, "--out-dir"))) {
      folder = value;
    } else if ((value = take_option(&recorded, &i, "--emit"))) {
      add_outputs_without_paths(&command->words, arena, value);
    } else if ((value = take_option(&recorded, &i, "--extern"))) {
      VECTOR_PUSH(&command->externs, value);
    } else if ((value = take_option(&recorded, &i, "--crate-name"))) {
      VECTOR_PUSH(&command->words, arena_format(arena, "--crate-name=%s", crate = value));
    } else if ((value = take_option(&recorded, &i, "-C")) ||
               (value = take_option(&recorded, &i, "--codegen")) ||
               (value = take_option(&recorded, &i, "-Z"))) {
      suffix = text_after(value, "extra-filename=") ? strchr(value, '=') + 1 : suffix;
      command->links_with_lto |= asks_for_lto(value);
      VECTOR_PUSH(&command->words, arena_format(arena, "-%c%s", word[1] == 'Z' ? 'Z' : 'C',
                                                redirect_setting(job, value)));
    } else {
      if (word[0] != '-' && text_ends_with(word, ".rs"))
        command->source = path_resolve(arena, directory, word);
      VECTOR_PUSH(&command->words, word);
    }
  }
  crate = crate ? crate : without_extension(arena, path_basename(command->source));
  folder = path_resolve(arena, directory, folder);
  command->output = output ? path_basename(output) : NULL;
  command->library = output ? without_extension(arena, path_resolve(arena, directory, output))
                            : arena_format(arena, "%s/lib%s%s", folder, crate, suffix);
  command->dependency_file = arena_format(arena, "%s/%s%s.d", folder, crate, suffix);
}

void rustc_command_free(struct rustc_command *command) {
  VECTOR_FREE(&command->externs);
  VECTOR_FREE(&command->words);
}

const char *rustc_command_extern(const struct rustc_command *command, struct arena *arena,
                                 const char *value) {
  const char *sign = strchr(value, '=');
  return sign ? without_extension(arena, path_resolve(arena, command->directory, sign + 1)) : "";
}

// ---- Its dependency file
//
// It has a line "PATH:" for each source, and "# env-dep:NAME=value" for each variable that env!()
// read. Both have backslash escapes.

static void read_dependency_lines(const struct rustc_command *command, struct arena *arena,
                                  string_list *lines) {
  SCOPED(buffer) text = {0};
  if (!file_read(command->dependency_file, 64 << 20, &text, IGNORE_ERROR))
    return;
  char *rest = arena_string(arena, buffer_string(&text));
  for (char *line; (line = strsep(&rest, "\n"));) {
    char *out = line;
    for (const char *at = line; *at; at++) {
      bool is_escaped = *at == '\\' && at[1];
      at += is_escaped;
      *out++ = (char)(is_escaped && *at == 'n' ? '\n' : is_escaped && *at == 'r' ? '\r' : *at);
    }
    *out = '\0';
    VECTOR_PUSH(lines, line);
  }
}

bool rustc_command_reads(const struct rustc_command *command, struct arena *arena,
                         const char *path) {
  SCOPED_LIST(string_list) lines = {0};
  read_dependency_lines(command, arena, &lines);
  VECTOR_FOR_EACH(line, &lines) {
    if (!text_ends_with(*line, ":"))
      continue;
    const char *source =
        path_resolve(arena, command->directory, arena_copy(arena, *line, strlen(*line) - 1));
    if (strcmp(source, path) == 0 || file_is_same(source, path))
      return true;
  }
  // Without that file, go by where modules usually are: beside the crate's root, and below it.
  return !lines.count && path_inside(path_folder(arena, command->source), path);
}

void rustc_command_variables(const struct rustc_command *command, struct arena *arena,
                             string_list *variables) {
  SCOPED_LIST(string_list) lines = {0};
  read_dependency_lines(command, arena, &lines);
  VECTOR_FOR_EACH(line, &lines) {
    const char *variable = text_after(*line, "# env-dep:");
    if (variable && strchr(variable, '='))
      VECTOR_PUSH(variables, variable);
  }
  // What a procedural macro reads is not listed. Those that read anything look for Cargo.toml.
  for (const char *folder = command->source; folder[0] == '/' && folder[1];) {
    folder = path_folder(arena, folder);
    if (file_is_regular(arena_format(arena, "%s/Cargo.toml", folder))) {
      VECTOR_PUSH(variables, arena_format(arena, "CARGO_MANIFEST_DIR=%s", folder));
      return;
    }
  }
}
