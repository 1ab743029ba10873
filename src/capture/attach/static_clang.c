// Adds to the arguments of `clang -cc1` in a clang with LLVM linked in statically.
#include "capture/attach/static.h"

#include "base/path.h"
#include "base/text.h"
#include "capture/attach/clang.h"
#include "wire/clang_locations.h"
#include "wire/compiler_names.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

// What follows `start` in the last argument that starts with it, or NULL.
static const char *joined_value(struct clang_arguments job, const char *start) {
  for (size_t i = job.count; i-- > 0;)
    if (text_after(job.items[i], start))
      return job.items[i] + strlen(start);
  return NULL;
}

// ---- Without an adapter

// Where -ftime-trace writes if it is given no path, which it cannot be before clang 15.
static const char *default_trace_path(const char *output) {
  const char *dot = strrchr(path_basename(output), '.');
  char stem[PATH_MAX];
  snprintf(stem, sizeof stem, "%.*s", dot ? (int)(dot - output) : PATH_MAX - 1, output);
  return static_join(stem, ".json");
}

static void prepare_trace(struct clang_arguments job, struct own_job *files) {
  const char *own = joined_value(job, "-ftime-trace=");
  if (own || compilers_have_argument((char *const *)job.items, "-ftime-trace")) {
    const char *granularity = joined_value(job, "-ftime-trace-granularity=");
    files->trace.path = own ? own : default_trace_path(files->output);
    files->is_coarse = !granularity || strcmp(granularity, "0") != 0;
    return;
  }
  if (static_has_text("ftime-trace=")) {
    files->trace = static_name_file(".json");
    static_add_argument("-ftime-trace=", files->trace.path);
  } else {
    files->trace = (struct own_file){default_trace_path(files->output), .is_ours = true};
    static_add_argument("-ftime-trace", "");
  }
  static_add_argument("-ftime-trace-granularity=0", "");
}

// An adapter undoes each of these effects of a remarks file. Arguments alone cannot.
static const char *obstacle_to_remarks(struct clang_arguments job) {
  if (joined_value(job, "-emit-llvm") || joined_value(job, "-flto"))
    return "with LTO or -emit-llvm they could add metadata to the bitcode. R" STATIC_OR_FORCE;
  if (!clang_needs_no_locations(job.items, job.count))
    return "they make clang track source locations, which can change the code of loops. Compile "
           "with -g or -gline-tables-only, or r" STATIC_OR_FORCE;
  if (!clang_hides_analyses(job))
    return "-Rpass-analysis would print more about a loop with a pragma. R" STATIC_OR_FORCE;
  if (joined_value(job, "-fprofile-instrument-use") && !joined_value(job, "-fdiagnostics-show-hot"))
    return "with a profile they would add hotness to clang's warnings. Compile with "
           "-fdiagnostics-show-hotness, or r" STATIC_OR_FORCE;
  return NULL;
}

static void prepare_remarks(struct clang_arguments job, const struct settings *settings,
                            struct own_job *files) {
  const char *own = clang_value_after(job, "-opt-record-file");
  const char *format = clang_value_after(job, "-opt-record-format");
  const char *obstacle = own || settings->force_locations ? NULL : obstacle_to_remarks(job);
  if (format && strcmp(format, "yaml") != 0)
    obstacle = "its own remarks file is not YAML. Use `optscope import` for that file";
  if (obstacle) {
    preload_post_about(NOTICE_NO_REMARKS, 0, obstacle);
  } else if (own) {
    files->remarks.path = own;
  } else {
    files->remarks = static_name_file(".yaml");
    static_add_argument("-opt-record-file", "");
    static_add_argument(files->remarks.path, "");
  }
}

static void prepare_own_files(struct clang_arguments job) {
  const struct own_files_tier *portable = static_start_portable();
  if (portable)
    portable->adapter.note_job(job.items, job.count, (struct adapter_clang){0});
  // A compile of /dev/null is a configure probe, which the recording leaves out.
  if (!portable || !clang_generates_code(job) || strcmp(clang_source(job), "/dev/null") == 0)
    return;
  const char *output = clang_value_after(job, "-o");
  struct own_job files = {.output = output ? output : "-",
                          .source = clang_source(job),
                          .target = clang_value_after(job, "-triple"),
                          .facts = joined_value(job, "-fthinlto-index=") ? LOG_IN_LINKER : 0};
  prepare_trace(job, &files);
  if (portable->adapter.settings()->collect & COLLECT_REMARKS)
    prepare_remarks(job, portable->adapter.settings(), &files);
  struct clang_arguments for_bisect = clang_bisect_prepare(job);
  for (size_t i = 0; i < for_bisect.count; i++)
    static_add_argument(for_bisect.items[i], "");
  static_take_files(portable, &files);
}

// ---- With an adapter

static bool prepare_plugin(struct clang_arguments job) {
  if (joined_value(job, "-fthinlto-index=")) // a distributed ThinLTO back end loads no plugin
    return false;
  const struct adapter *adapter = interpose_adapter_for_program(static_llvm_version());
  if (!adapter)
    return false;
  struct clang_arguments longer = clang_prepare_job(adapter, job);
  for (size_t i = job.count; i < longer.count; i++)
    static_add_argument(longer.items[i], "");
  if (clang_generates_code(job))
    static_add_argument("-fpass-plugin=", interpose_library_at(adapter));
  return true;
}

bool static_clang_prepare(const struct command *command) {
  char *const *words = command->arguments + 1;
  words += words[0] && words[0][0] != '-'; // the tool's name, in the all-in-one program `llvm`
  if (!words[0] || strcmp(words[0], "-cc1") != 0 || !static_llvm_is_hidden() ||
      compilers_load_adapter(words) || !static_llvm_version().llvm_major)
    return false;
  struct clang_arguments job = {(const char *const *)words, 0};
  for (char *const *word = words; *word; word++)
    job.count++;
  // But for us, the job might have run inside the driver, and ended with it.
  if (static_driver_is_parent())
    prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (!clang_generates_code(job) && !clang_precompiles(job))
    return true;
  const char *feature = clang_generates_code(job) ? clang_stores_arguments(job) : NULL;
  if (feature)
    static_give_up(static_join(feature, " would put the arguments that record it into the output"));
  else if (!prepare_plugin(job))
    prepare_own_files(job);
  return true;
}
