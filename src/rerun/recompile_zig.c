// Runs `zig build-obj`, `build-exe` or `build-lib` with the build's arguments, which is also how
// `zig build` compiles each of its artifacts.
//
// It makes assembly in place of a binary. So nothing is linked, and Zig does not compile its
// runtime libraries, which the job's empty cache lacks.
#include "base/text.h"
#include "ingest/job.h"
#include "rerun/mirror.h"
#include "rerun/replay_result.h"

// "a.zig" and "-Mroot=a.zig" name a source.
static const char *mirror_source(struct replay *replay, const char *word) {
  const char *sign = text_after(word, "-M") ? strchr(word, '=') : NULL;
  const char *path = sign ? sign + 1 : word;
  return text_ends_with(path, ".zig")
             ? arena_format(&replay->job.arena, "%.*s%s", (int)(path - word), word,
                            mirror_path(replay, path))
             : word;
}

bool recompile_prepare_zig(struct replay *replay, struct error *error) {
  struct recompile *own = &replay->recompile;
  struct rerun *job = &replay->job;
  SCOPED_LIST(string_list) recorded = {0};
  job_split_command(&job->arena, own->command, &recorded);
  if (recorded.count < 2 || !text_after(recorded.items[1], "build-"))
    return replay_refuse(replay, "only Zig's build-obj, build-exe and build-lib are run again",
                         error);
  if (own->llvm_options.count)
    return replay_refuse(replay, "Zig cannot be asked to print IR between passes", error);
  if (!mirror_make(replay, error))
    return false;
  bool names_modules = false;
  for (size_t i = 1; i < recorded.count; i++) {
    const char *word = recorded.items[i];
    if (strcmp(word, "--listen") == 0 || strcmp(word, "--cache-dir") == 0 ||
        strcmp(word, "--global-cache-dir") == 0) {
      i++;
      continue;
    }
    if (text_after(word, "--listen=") || text_after(word, "-femit-") ||
        strcmp(word, "--time-report") == 0)
      continue;
    // Flags such as -mcpu apply only to the module that the next -M defines.
    if (text_after(word, "-M")) {
      names_modules = true;
      VECTOR_APPEND(&own->words, &own->flags);
    }
    VECTOR_PUSH(&own->words, mirror_source(replay, word));
  }
  if (!names_modules)
    VECTOR_APPEND(&own->words, &own->flags);
  const char *outputs[] = {
      "-fno-emit-bin",      arena_format(&job->arena, "-femit-asm=%s/" REPLAY_OUTPUT, job->folder),
      "--cache-dir",        rerun_path(job, "cache"),
      "--global-cache-dir", rerun_path(job, "cache")};
  for (size_t i = 0; i < COUNT_OF(outputs); i++)
    VECTOR_PUSH(&own->words, outputs[i]);
  return true;
}
