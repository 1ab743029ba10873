// Runs rustc with the build's arguments, in a mirror of the sources (rerun/mirror.h).
//
// A generic or #[inline] function is compiled in the crate that calls it, and under LTO any
// function may be. So the edited file may belong to another crate than the module. Then that crate
// is compiled first, and each crate between the two, with their own recorded commands.
#include "base/path.h"
#include "base/text.h"
#include "rerun/mirror.h"
#include "rerun/replay_result.h"
#include "rerun/rustc_command.h"
#include "store/trust.h"

struct crate {
  int64_t process;
  const char *program;
  struct rustc_command command;
  bool was_visited, was_rebuilt;
};

struct crates {
  struct replay *replay;
  VECTOR(struct crate) all;
  struct map by_library; // hash of command.library -> its index in `all`, plus 1
  struct map read;       // hashes of the paths of the overlays that a visited crate reads
  bool all_take_flags;   // under LTO, a function keeps the target CPU of the crate that it is from
};

static void crates_free(struct crates *crates) {
  VECTOR_FOR_EACH(crate, &crates->all)
    rustc_command_free(&crate->command);
  VECTOR_FREE(&crates->all);
  map_free(&crates->by_library);
  map_free(&crates->read);
}

// Returns the crate of the replay's own process, or NULL if the recording is damaged.
static struct crate *read_crates(struct crates *crates) {
  struct rerun *job = &crates->replay->job;
  size_t own = 0;
  SQL_FOR_EACH(row, crates->replay->recording,
               "SELECT id, program, directory, command FROM process WHERE host = 'rustc'"
               " AND directory GLOB '/*' ORDER BY id") {
    struct crate crate = {column_integer(row, 0), .program = column_copy(row, 1, &job->arena)};
    rustc_command_read(&crate.command, job, column_copy(row, 2, &job->arena), column_text(row, 3));
    VECTOR_PUSH(&crates->all, crate);
    map_put(&crates->by_library, map_hash_string(crate.command.library, 0), crates->all.count);
    own = crate.process == crates->replay->process ? crates->all.count : own;
  }
  return own ? &crates->all.items[own - 1] : NULL;
}

// The recorded library that one of a crate's `externs` names. NULL for a procedural macro too.
static struct crate *find_extern(const struct crates *crates, const struct crate *user,
                                 const char *value) {
  const char *library = rustc_command_extern(&user->command, &crates->replay->job.arena, value);
  size_t number = map_get(&crates->by_library, map_hash_string(library, 0));
  return number && !text_ends_with(value, ".so") ? &crates->all.items[number - 1] : NULL;
}

// All crates write to the job's folder. rustc finds an indirect dependency by a hash of its
// contents, so it does not matter that the build's own copy is on the search path too.
static void add_arguments(const struct crates *crates, const struct crate *crate,
                          string_list *words) {
  struct replay *replay = crates->replay;
  struct rerun *job = &replay->job;
  struct arena *arena = &job->arena;
  const struct rustc_command *command = &crate->command;
  if (replay->recompile.overlays.count)
    VECTOR_PUSH(words, arena_format(arena, "--remap-path-prefix=%s=/", mirror_path(replay, "/")));
  VECTOR_FOR_EACH(word, &command->words)
    VECTOR_PUSH(words, text_ends_with(*word, ".rs") ? mirror_path(replay, *word) : *word);
  VECTOR_FOR_EACH(value, &command->externs) {
    const struct crate *used = find_extern(crates, crate, *value);
    int name = (int)strcspn(*value, "=");
    VECTOR_PUSH(words, used && used->was_rebuilt
                           ? arena_format(arena, "--extern=%.*s=%s/%s", name, *value, job->folder,
                                          path_basename(*value + name + 1))
                           : arena_format(arena, "--extern=%s", *value));
  }
  VECTOR_PUSH(words, arena_format(arena, "-Ldependency=%s", job->folder));
  VECTOR_PUSH(words, command->output ? arena_format(arena, "-o%s/%s", job->folder, command->output)
                                     : arena_format(arena, "--out-dir=%s", job->folder));
  VECTOR_APPEND(words, &replay->recompile.flags);
}

// It runs without the recorder: only the last crate's remarks are wanted.
static bool rebuild(struct crates *crates, struct crate *crate, struct error *error) {
  struct replay *replay = crates->replay;
  struct rerun *job = &replay->job;
  const char *folder = NULL;
  if (!trust_process(replay->recording, crate->process))
    return replay_refuse(replay, "it uses a crate that you did not record on this machine", error);
  if (!(folder = mirror_add_folder(replay, crate->command.directory, error)))
    return false;
  string_list words = {0}, variables = {0};
  VECTOR_PUSH(&words, crate->program);
  add_arguments(crates, crate, &words);
  rustc_command_variables(&crate->command, &job->arena, &variables);
  crate->was_rebuilt = true;
  return recompile_run_first(replay, &words, &variables, folder, error);
}

static bool reads_an_overlay(struct crates *crates, const struct crate *crate) {
  bool reads = false;
  VECTOR_FOR_EACH(overlay, &crates->replay->recompile.overlays)
    if (rustc_command_reads(&crate->command, &crates->replay->job.arena, overlay->path)) {
      map_add(&crates->read, map_hash_string(overlay->path, 0));
      reads = true;
    }
  return reads;
}

// Compiles those of the crates below `user` that the changes reach. Sets `is_stale` if they reach
// `user` too.
static bool rebuild_below(struct crates *crates, struct crate *user, bool *is_stale,
                          struct error *error) {
  user->was_visited = true;
  *is_stale = reads_an_overlay(crates, user) || crates->all_take_flags;
  VECTOR_FOR_EACH(value, &user->command.externs) {
    struct crate *used = find_extern(crates, user, *value);
    bool is_used_stale = false;
    if (used && !used->was_visited &&
        !(rebuild_below(crates, used, &is_used_stale, error) &&
          (!is_used_stale || rebuild(crates, used, error))))
      return false;
    *is_stale |= used && used->was_rebuilt;
  }
  return true;
}

bool recompile_prepare_rustc(struct replay *replay, struct error *error) {
  struct recompile *own = &replay->recompile;
  struct arena *arena = &replay->job.arena;
  SCOPED(crates) crates = {.replay = replay};
  struct crate *crate = read_crates(&crates);
  if (!crate)
    return replay_refuse(replay, "its command was not recorded", error);
  crates.all_take_flags = own->flags.count && crate->command.links_with_lto;
  bool is_stale;
  if (!mirror_make(replay, error) || !rebuild_below(&crates, crate, &is_stale, error))
    return false;
  VECTOR_FOR_EACH(overlay, &own->overlays)
    if (overlay->is_edit && crate->command.externs.count &&
        !map_get(&crates.read, map_hash_string(overlay->path, 0)))
      return error_set(error, "the crate of %s was not recorded; record a clean build",
                       overlay->path);
  add_arguments(&crates, crate, &own->words);
  if (replay->emits_assembly)
    VECTOR_PUSH(&own->words,
                arena_format(arena, "--emit=asm=%s", rerun_path(&replay->job, REPLAY_OUTPUT)));
  VECTOR_FOR_EACH(option, &own->llvm_options)
    VECTOR_PUSH(&own->words, arena_format(arena, "-Cllvm-args=%s", *option));
  rustc_command_variables(&crate->command, arena, &own->variables);
  return true;
}
