// Runs clang's front end, `clang -cc1`, with the arguments that its driver gave it in the build.
// Those hold all that the driver took from the environment, and name one source and one output.
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/job.h"
#include "rerun/replay_result.h"

// The options that name something to write, as "OPTION PATH" or "OPTION=PATH".
static const char *const output_options[] = {
    "-o",
    "-dependency-file",
    "-dependency-dot",
    "-header-include-file",
    "-module-dependency-dir",
    "-serialize-diagnostic-file",
    "-diagnostic-log-file",
    "-split-dwarf-output",
    "-coverage-notes-file",
    "-stack-usage-file",
    "-opt-record-file",
    "-stats-file",
    "-ftime-trace",
    "-fthin-link-bitcode",
    "-fmodule-output",
    "-fmodules-cache-path",
    "-index-store-path",
    "-info-output-file", // this and the next two are LLVM's, after -mllvm
    "-ir-dump-directory",
    "-crash-diagnostics-dir",
};

static void redirect_outputs(struct rerun *job, string_list *words) {
  for (size_t i = 0; i < words->count; i++)
    for (size_t option = 0; option < COUNT_OF(output_options); option++) {
      const char *name = output_options[option], *word = words->items[i];
      const char *rest = text_after(word + (text_after(word, "--") != NULL), name);
      if (!rest || (*rest && *rest != '='))
        continue;
      const char *path = rerun_path(job, option ? name + 1 : REPLAY_OUTPUT);
      if (*rest)
        words->items[i] = arena_format(&job->arena, "%s=%s", name, path);
      else if (i + 1 < words->count && strcmp(name, "-ftime-trace") != 0) // which may stand alone
        words->items[++i] = path;
      break;
    }
}

// ---- Adding flags
//
// The user's flags are the driver's, and the front end has others: -fno-math-errno only takes
// -fmath-errno away. So the driver is asked for its front end's arguments with the flags and
// without them, and the difference is applied to the recorded arguments.

struct question_to_driver {
  struct arena *arena;
  string_list *answer;
};

static void read_answer(void *data, const char *line) {
  struct question_to_driver *question = data;
  if (strstr(line, "\" \"-cc1\" "))
    job_split_command(question->arena, line, question->answer);
}

static const char *value_after(const string_list *words, const char *option) {
  for (size_t i = 0; i + 1 < words->count; i++)
    if (strcmp(words->items[i], option) == 0)
      return words->items[i + 1];
  return "";
}

// Flags that decide what a new one means. The driver's command is not recorded if it also linked.
static bool bears_on_others(const char *flag) {
  return text_after(flag, "-O") || text_after(flag, "-march=") || text_after(flag, "-mcpu=") ||
         text_after(flag, "-mtune=") || (text_after(flag, "-f") && text_ends_with(flag, "-math")) ||
         text_after(flag, "-ffp-") ||
         text_is_listed(" -fno-math-errno -fno-vectorize -fno-tree-vectorize -fno-builtin "
                        "-fno-inline-functions ",
                        flag, strlen(flag));
}

static bool ask_driver(struct replay *replay, bool with_flags, string_list *answer,
                       struct error *error) {
  struct recompile *own = &replay->recompile;
  struct arena *arena = &replay->job.arena;
  SCOPED_LIST(string_list) driver = {0};
  string_list words = {0};
  const char *start[] = {own->program,
                         "-###",
                         "-c",
                         "-x",
                         "c",
                         "/dev/null",
                         arena_format(arena, "--target=%s", value_after(&own->words, "-triple"))};
  for (size_t i = 0; i < COUNT_OF(start); i++)
    VECTOR_PUSH(&words, start[i]);
  job_split_command(arena, own->frontend_command[0] ? own->command : "", &driver);
  VECTOR_FOR_EACH(word, &driver)
    if (bears_on_others(*word))
      VECTOR_PUSH(&words, *word);
  for (size_t i = 0; with_flags && i < own->flags.count; i++)
    VECTOR_PUSH(&words, own->flags.items[i]);
  struct question_to_driver question = {arena, answer};
  struct subprocess command = {"clang",
                               subprocess_list(arena, &words),
                               .folder = replay->job.folder,
                               .writable = replay->job.folder,
                               .seconds = 60,
                               .error_prefixes = (const char *const[]){"clang: error: ", NULL},
                               .error_reader = {read_answer, &question}};
  struct error cause = {.message = "its driver gives no command"};
  if (subprocess_run(&command, &cause) == 0 && answer->count)
    return true;
  own->was_rejected = with_flags;
  return error_set(error, "clang cannot be given further flags: %s", cause.message);
}

// The number of words in the option that starts at `at`: 2 if it has a value.
static size_t length_of_option(const string_list *words, size_t at) {
  const char *name = words->items[at];
  return at + 1 < words->count && name[0] == '-' &&
                 (words->items[at + 1][0] != '-' || strcmp(name, "-target-feature") == 0 ||
                  strcmp(name, "-mllvm") == 0)
             ? 2
             : 1;
}

// Where `words` have an option of `length` words, or words->count.
static size_t find_option(const string_list *words, const char *const *option, size_t length) {
  for (size_t i = 0; i + length <= words->count; i++)
    if (strcmp(words->items[i], option[0]) == 0 &&
        strcmp(words->items[i + length - 1], option[length - 1]) == 0)
      return i;
  return words->count;
}

static void remove_words(string_list *words, size_t at, size_t length) {
  words->count -= length;
  memmove((void *)(words->items + at), (void *)(words->items + at + length),
          (words->count - at) * sizeof *words->items);
}

// -march=native lists each of the CPU's features. They would outlast the choice of another CPU.
static void drop_native_features(string_list *words) {
  enum { MORE_THAN_BY_HAND = 20 };
  const char *const feature[] = {"-target-feature"};
  size_t count = 0;
  VECTOR_FOR_EACH(word, words)
    count += strcmp(*word, feature[0]) == 0;
  for (size_t at;
       count > MORE_THAN_BY_HAND && (at = find_option(words, feature, 1)) + 1 < words->count;)
    remove_words(words, at, 2);
}

static bool add_flags(struct replay *replay, struct error *error) {
  string_list *words = &replay->recompile.words;
  SCOPED_LIST(string_list) before = {0}, after = {0};
  if (!ask_driver(replay, false, &before, error) || !ask_driver(replay, true, &after, error))
    return false;
  if (strcmp(value_after(&before, "-target-cpu"), value_after(&after, "-target-cpu")) != 0)
    drop_native_features(words);
  for (size_t i = 0, length, at; i < before.count; i += length) {
    length = length_of_option(&before, i);
    if (find_option(&after, before.items + i, length) == after.count)
      while ((at = find_option(words, before.items + i, length)) < words->count)
        remove_words(words, at, length);
  }
  for (size_t i = 0, length; i < after.count; i += length) {
    length = length_of_option(&after, i);
    bool is_new = find_option(&before, after.items + i, length) == before.count;
    for (size_t part = 0; is_new && part < length; part++)
      VECTOR_PUSH(words, after.items[i + part]);
  }
  return true;
}

// ---- The command

// clang knows a file by its inode, however it is spelled. One that is gone has only its spelling.
static const char *spelling_of(struct replay *replay, const char *path) {
  struct recompile *own = &replay->recompile;
  VECTOR_FOR_EACH(word, &own->words)
    if (!file_is_regular(path) &&
        strcmp(path_resolve(&replay->job.arena, own->directory, *word), path) == 0)
      return *word;
  return path;
}

bool recompile_prepare_clang(struct replay *replay, struct error *error) {
  struct recompile *own = &replay->recompile;
  struct rerun *job = &replay->job;
  SCOPED_LIST(string_list) recorded = {0};
  // If the front end was a process of its own, `command` has its arguments.
  job_split_command(&job->arena, own->frontend_command[0] ? own->frontend_command : own->command,
                    &recorded);
  size_t mode = find_option(&recorded, (const char *const[]){"-cc1"}, 1);
  if (mode == recorded.count && !own->frontend_command[0])
    return replay_refuse(replay, "the arguments of clang's front end were not recorded", error);
  // The portable tier gives up a module's remarks where collecting them would change what clang
  // prints, as it may with -Rpass-analysis.
  bool wants_remarks = replay->settings.collect & COLLECT_REMARKS;
  VECTOR_PUSH(&own->words, "-cc1");
  for (size_t i = mode < recorded.count ? mode + 1 : 0; i < recorded.count; i++) {
    const char *word = recorded.items[i];
    if (own->preprocessed &&
        text_is_listed(" -emit-obj -emit-llvm -emit-llvm-bc -S ", word, strlen(word)))
      word = "-E";
    if (strcmp(word, "-fcolor-diagnostics") != 0 && !(wants_remarks && text_after(word, "-R")))
      VECTOR_PUSH(&own->words,
                  replay->emits_assembly && strcmp(word, "-emit-obj") == 0 ? "-S" : word);
  }
  if (own->printed.settings) // this warning would land amid the printed IR
    VECTOR_PUSH(&own->words, "-Wno-pass-failed");
  if (own->preprocessed) // -Werror must not stop it
    VECTOR_PUSH(&own->words, "-w");
  if (own->flags.count && !add_flags(replay, error))
    return false;
  redirect_outputs(job, &own->words);
  VECTOR_FOR_EACH(option, &own->llvm_options) {
    VECTOR_PUSH(&own->words, "-mllvm");
    VECTOR_PUSH(&own->words, *option);
  }
  for (size_t i = 0; i < own->overlays.count; i++) {
    const struct overlay *overlay = &own->overlays.items[i];
    const char *copy = rerun_path(job, arena_format(&job->arena, "source-%zu", i));
    const char *remap =
        arena_format(&job->arena, "%s;%s", spelling_of(replay, overlay->path), copy);
    if (!file_write(copy, overlay->text, 0600, error))
      return false;
    VECTOR_PUSH(&own->words, "-remap-file");
    VECTOR_PUSH(&own->words, remap);
  }
  return true;
}
