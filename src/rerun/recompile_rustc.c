// Runs rustc with the build's arguments.
//
// rustc cannot be told to read one file in place of another. So if there are overlays, it runs in a
// mirror of the file system in the job's folder: real folders down to each overlay and to the
// working folder, and symbolic links for all else in those.
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/job.h"
#include "rerun/replay.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIRROR "mirror"

static const char *in_mirror(struct rerun *job, const char *path) {
  return arena_format(&job->arena, "%s/" MIRROR "%s", job->folder, path[1] ? path : "");
}

// Afterwards no part of the mirrored path is a link, so nothing can be written through one.
static bool mirror_folder(struct rerun *job, const char *folder, struct error *error) {
  if (folder[1] && !mirror_folder(job, path_folder(&job->arena, folder), error))
    return false;
  const char *copy = in_mirror(job, folder);
  struct stat status;
  if (lstat(copy, &status) == 0 && S_ISDIR(status.st_mode))
    return true;
  unlink(copy);
  if (mkdir(copy, 0700) != 0)
    return error_from_errno(error, "%s", copy);
  SCOPED_LIST(string_list) entries = {0};
  file_list(&job->arena, folder, "", &entries, IGNORE_ERROR);
  VECTOR_FOR_EACH(entry, &entries) {
    const char *link = arena_format(&job->arena, "%s/%s", copy, path_basename(*entry));
    if (symlink(*entry, link) != 0 && errno != EEXIST)
      return error_from_errno(error, "%s", link);
  }
  return true;
}

static bool make_mirror(struct replay *replay, struct error *error) {
  struct recompile *own = &replay->recompile;
  struct rerun *job = &replay->job;
  VECTOR_FOR_EACH(overlay, &own->overlays) {
    if (!mirror_folder(job, path_folder(&job->arena, overlay->path), error))
      return false;
    unlink(in_mirror(job, overlay->path));
    if (!file_write(in_mirror(job, overlay->path), overlay->text, 0600, error))
      return false;
  }
  own->folder = in_mirror(job, own->directory);
  VECTOR_PUSH(&own->words,
              arena_format(&job->arena, "--remap-path-prefix=%s=/", in_mirror(job, "/")));
  return mirror_folder(job, own->directory, error);
}

// ---- Its environment

// cargo sets variables that the source reads with env!(). No environment is recorded, but rustc
// lists those that it read in its dependency file, as "# env-dep:NAME=value".
static void add_variables(struct replay *replay, const char *dependency_file) {
  SCOPED(buffer) text = {0};
  file_read(dependency_file, 64 << 20, &text, IGNORE_ERROR);
  char *rest = arena_string(&replay->job.arena, buffer_string(&text));
  for (char *line; (line = strsep(&rest, "\n"));) {
    const char *variable = text_after(line, "# env-dep:");
    if (!variable || !strchr(variable, '='))
      continue;
    char *out = line;
    for (const char *at = variable; *at; at++) {
      bool is_escaped = *at == '\\' && at[1];
      at += is_escaped;
      *out++ = (char)(is_escaped && *at == 'n' ? '\n' : is_escaped && *at == 'r' ? '\r' : *at);
    }
    *out = '\0';
    VECTOR_PUSH(&replay->recompile.variables, line);
  }
}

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
static void add_outputs_without_paths(struct replay *replay, const char *list) {
  struct arena *arena = &replay->job.arena;
  char *rest = arena_string(arena, list);
  for (const char *kind; (kind = strsep(&rest, ","));)
    VECTOR_PUSH(&replay->recompile.words,
                arena_format(arena, "--emit=%.*s", (int)strcspn(kind, "="), kind));
}

bool recompile_prepare_rustc(struct replay *replay, struct error *error) {
  struct recompile *own = &replay->recompile;
  struct rerun *job = &replay->job;
  struct arena *arena = &job->arena;
  SCOPED_LIST(string_list) recorded = {0};
  job_split_command(arena, own->command, &recorded);
  if (own->overlays.count && !make_mirror(replay, error))
    return false;
  const char *folder = ".", *crate = "", *suffix = "", *value;
  const char *output = arena_format(arena, "--out-dir=%s", job->folder);
  for (size_t i = 1; i < recorded.count; i++) {
    const char *word = recorded.items[i];
    if (take_option(&recorded, &i, "--error-format") || take_option(&recorded, &i, "--json") ||
        take_option(&recorded, &i, "--color"))
      continue;
    if (take_option(&recorded, &i, "-o")) {
      output = arena_format(arena, "-o%s", rerun_path(job, "made"));
    } else if ((value = take_option(&recorded, &i, "--out-dir"))) {
      folder = value;
    } else if ((value = take_option(&recorded, &i, "--emit"))) {
      add_outputs_without_paths(replay, value);
    } else if ((value = take_option(&recorded, &i, "--crate-name"))) {
      VECTOR_PUSH(&own->words, arena_format(arena, "--crate-name=%s", crate = value));
    } else if ((value = take_option(&recorded, &i, "-C")) ||
               (value = take_option(&recorded, &i, "--codegen")) ||
               (value = take_option(&recorded, &i, "-Z"))) {
      suffix = text_after(value, "extra-filename=") ? strchr(value, '=') + 1 : suffix;
      VECTOR_PUSH(&own->words, arena_format(arena, "-%c%s", word[1] == 'Z' ? 'Z' : 'C',
                                            redirect_setting(job, value)));
    } else {
      bool is_mirrored = own->overlays.count && word[0] == '/' && text_ends_with(word, ".rs");
      VECTOR_PUSH(&own->words, is_mirrored ? in_mirror(job, word) : word);
    }
  }
  VECTOR_PUSH(&own->words, output);
  if (replay->emits_assembly)
    VECTOR_PUSH(&own->words, arena_format(arena, "--emit=asm=%s", rerun_path(job, REPLAY_OUTPUT)));
  VECTOR_APPEND(&own->words, &own->flags);
  VECTOR_FOR_EACH(option, &own->llvm_options)
    VECTOR_PUSH(&own->words, arena_format(arena, "-Cllvm-args=%s", *option));
  add_variables(replay, path_resolve(arena, own->directory,
                                     arena_format(arena, "%s/%s%s.d", folder, crate, suffix)));
  return true;
}
