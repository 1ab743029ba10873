// `optscope compile`: runs the replay worker on an IR file, and records it like any compiler.
#include "base/clock.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"
#include "front/cli/record.h"
#include "supervisor/child.h"
#include "supervisor/compilers.h"
#include "wire/log_format.h"
#include "worker/launch.h"

#include <unistd.h>

struct compile_options {
  const char *object, *level, *passes, *target, *cpu, *features, *relocation, *llvm, *time_limit;
};

static bool add_level(struct invocation *invocation, const char *level, string_list *words) {
  if (!level[0] || level[1] || !strchr("0123sz", level[0]))
    return !options_misuse(invocation, "-O takes 0, 1, 2, 3, s or z, not '%s'", level);
  // Set the code generator's level and PipelineTuningOptions as clang does for this -O level.
  bool is_fast = !strchr("01", level[0]);
  int codegen_level = level[0] <= '3' ? level[0] - '0' : 2;
  struct arena *arena = &invocation->arena;
  VECTOR_PUSH(words, arena_format(arena, "level=O%s", level));
  VECTOR_PUSH(words, arena_format(arena, "codegen_level=%d", codegen_level));
  VECTOR_PUSH(words,
              arena_format(arena, "tuning.LoopVectorization=%d", is_fast && level[0] != 'z'));
  VECTOR_PUSH(words, arena_format(arena, "tuning.SLPVectorization=%d", is_fast));
  VECTOR_PUSH(words, arena_format(arena, "tuning.LoopUnrolling=%d", is_fast));
  VECTOR_PUSH(words, arena_format(arena, "tuning.LoopInterleaving=%d", is_fast));
  return true;
}

static bool write_recipe(struct invocation *invocation, const struct compile_options *options,
                         const char *draft, string_list *words) {
  bool is_static = strcmp(options->relocation, "static") == 0;
  if (!is_static && strcmp(options->relocation, "pic") != 0)
    return !options_misuse(invocation, "--relocation takes pic or static, not '%s'",
                           options->relocation);
  const char *const pairs[][2] = {
      {"input", invocation->arguments[0]},
      {"output", draft},
      {"object", options->object},
      {"passes", options->passes},
      {"triple", options->target},
      {"retarget", options->target},
      {"cpu", options->cpu},
      {"features", options->features},
      {"relocation", is_static ? "0" : "1"},
      {"target.UseInitArray", "1"},
      {"target.EmitAddrsig", "1"},
  };
  for (size_t i = 0; i < COUNT_OF(pairs); i++)
    if (pairs[i][1])
      VECTOR_PUSH(words, arena_format(&invocation->arena, "%s=%s", pairs[i][0], pairs[i][1]));
  return add_level(invocation, options->level, words);
}

// Chooses the worker of the LLVM that wrote `input`, or else the newest. A newer LLVM reads it too,
// but optimizes differently and may have dropped some of its CPU features.
static bool find_worker_for(struct arena *arena, const struct install *install, const char *input,
                            struct worker *worker, struct error *error) {
  static const struct {
    const char *producer;
    unsigned major;
  } others[] = {{"zig 0.14.", 19}, {"zig 0.15.", 20}};
  if (!worker_find(arena, install, 0, NULL, worker, error))
    return false;
  struct subprocess ask = worker_command(arena, worker, (const char *[]){"producer", input, NULL});
  const char *said =
      install->major_count > 1 && file_is_regular(input) ? compilers_run(arena, ask.words) : NULL;
  unsigned major = said && text_after(said, "LLVM") ? (unsigned)strtoul(said + 4, NULL, 10) : 0;
  for (size_t i = 0; said && i < COUNT_OF(others); i++)
    major = text_after(said, others[i].producer) ? others[i].major : major;
  struct worker own;
  if (major && worker_find(arena, install, major, NULL, &own, IGNORE_ERROR))
    *worker = own;
  return true;
}

// For use inside `optscope record`, which does the recording. Returns the wait() status.
static int run_unrecorded(char **command, struct error *error) {
  struct child child = {0};
  child_prepare(&child);
  if (child_start(&child, command, environ, error))
    for (enum child_event event; (event = child_wait(&child, SECOND)) != CHILD_ENDED;)
      if (event == CHILD_SUSPEND)
        child_suspend_self(&child);
  child_finish(&child);
  return child.status;
}

// The worker writes to a temporary file, so a failed compile leaves the earlier object intact.
static int compile(struct invocation *invocation, struct record_options *recording, char **command,
                   struct output_files *files, struct output_file *object) {
  struct error *error = &invocation->error;
  if (object->target && !output_file_write(object, slice_of(""), 0666, error))
    return STATUS_ERROR;
  recording->is_step = true;
  int status = getenv(LOG_FOLDER_VARIABLE) ? run_unrecorded(command, error)
                                           : record_command(invocation, recording, command);
  return !status && output_files_commit(files, error) ? STATUS_DONE : STATUS_ERROR;
}

static bool check_paths(struct invocation *invocation, const char *object, const char *recording) {
  const char *first = output_file_target(&invocation->arena, object);
  const char *second =
      output_file_target(&invocation->arena, recording ? recording : DEFAULT_RECORDING);
  if (first && second && strcmp(first, second) == 0)
    return !options_misuse(invocation, "%s cannot be both the object and the recording", object);
  return !recording || !file_is_same(invocation->arguments[0], recording) ||
         !options_misuse(invocation, "-o names the input itself");
}

static int run(struct invocation *invocation) {
  struct compile_options options = {.level = "2", .relocation = "pic"};
  struct record_options recording = {0};
  const struct option_spec specs[] = {
      {"object", 0, "FILE", "the object file to write", &options.object},
      {"level", 'O', "LEVEL", "0, 1, 2 (the default), 3, s or z", &options.level},
      {"passes", 0, "LIST", "run these, as for opt, in place of the level's passes",
       &options.passes},
      {"target", 0, "TRIPLE", "compile for this target (default: the module's)", &options.target},
      {"cpu", 0, "NAME", "for this CPU, or native (default: that of each function)", &options.cpu},
      {"features", 0, "LIST", "add or remove CPU features, as in +avx2,-fma", &options.features},
      {"relocation", 0, "MODEL", "pic (the default) or static", &options.relocation},
      {"llvm", 0, "N", "use this LLVM major (default: the file's own, or the newest)",
       &options.llvm},
      {"time-limit", 0, "SECONDS", "give up after this long (default: 3600)", &options.time_limit},
      RECORD_OPTIONS(&recording),
      {0},
  };
  uint64_t major = 0, seconds = WORKER_SECONDS;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !options_number(invocation, "--llvm", options.llvm, &major) ||
      !options_number(invocation, "--time-limit", options.time_limit, &seconds))
    return options_status(invocation);
  if (!invocation->arguments[0] || invocation->arguments[1] || !options.object)
    return options_misuse(invocation, "give one .bc or .ll file, and --object FILE");
  struct install install;
  if (!check_paths(invocation, options.object, recording.output) ||
      !install_find(&invocation->arena, &install, &invocation->error))
    return STATUS_ERROR;
  struct worker worker;
  if (major ? !worker_find(&invocation->arena, &install, major, NULL, &worker, &invocation->error)
            : !find_worker_for(&invocation->arena, &install, invocation->arguments[0], &worker,
                               &invocation->error))
    return STATUS_ERROR;
  SCOPED_LIST(string_list) words = {0};
  worker_start_words(&invocation->arena, &worker, seconds, &words);
  VECTOR_PUSH(&words, "compile");
  int status = STATUS_ERROR;
  SCOPED(output_files) files = {
      .rules = {recording.force != NULL, (const char *[]){invocation->arguments[0], NULL}}};
  struct output_file *object =
      output_files_add(&files, options.object, &output_object, &invocation->error);
  if (object && write_recipe(invocation, &options, object->draft, &words)) {
    VECTOR_PUSH(&words, NULL);
    status = compile(invocation, &recording, (char **)words.items, &files, object);
  }
  return status;
}

const struct command command_compile = {
    "compile",
    "optimize and compile LLVM IR under the recorder",
    "FILE.bc|FILE.ll --object FILE [OPTIONS]",
    "This is the way for a compiler that cannot be recorded, such as one with LLVM linked in:\n"
    "have it write unoptimized IR, and compile that here. The pipeline is LLVM's default for the\n"
    "level, so the result is close to the compiler's own, and not the same. Under\n"
    "`optscope record`, it becomes a part of that recording.\n"
    "\n"
    "Examples:\n"
    "  optscope compile main.bc --object main.o -O3 --cpu native\n"
    "  optscope compile loop.ll --object loop.o --passes 'function(sroa,loop-vectorize)'\n",
    run,
};
