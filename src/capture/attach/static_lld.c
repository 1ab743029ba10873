// Adds to the arguments of an lld that links ELF with LTO, and that no adapter can enter.
#include "capture/attach/static.h"

#include "base/text.h"
#include "wire/compiler_names.h"

#include <stdlib.h>

// The trace and the remarks stay in memory until the link ends. A trace with every event takes up
// to 200 times the size of the bitcode, and the remarks up to 30 times.
enum { MOST_BITCODE_FOR_WHOLE_TRACE = 8 << 20, MOST_BITCODE_FOR_REMARKS = 64 << 20 };

// The value of the last "NAME=VALUE" or "NAME VALUE" that has one dash, two, or "-plugin-opt=".
static const char *option(char *const arguments[], const char *name) {
  const char *value = NULL;
  for (size_t i = 1; arguments[i]; i++) {
    const char *word = arguments[i] + strspn(arguments[i], "-");
    const char *inner = text_after(word, "plugin-opt=");
    const char *rest = word > arguments[i] ? text_after(inner ? inner : word, name) : NULL;
    if (rest && (rest[0] == '=' || !rest[0]))
      value = rest[0] ? rest + 1 : arguments[i + 1] ? arguments[i + 1] : "";
  }
  return value;
}

static const char *output_of(char *const arguments[]) {
  const char *output = option(arguments, "o");
  output = output ? output : option(arguments, "output");
  return output ? output : "a.out";
}

static uint16_t speed_level_of(char *const arguments[]) {
  uint16_t level = 2;
  for (size_t i = 1; arguments[i]; i++) {
    const char *word = arguments[i] + strspn(arguments[i], "-"), *rest = text_after(word, "lto-O");
    if (rest || (rest = text_after(word, "plugin-opt=O")))
      level = (uint16_t)strtoul(rest, NULL, 10);
  }
  return level;
}

static void prepare_trace(char *const arguments[], struct link_inputs inputs, struct own_job *job) {
  const char *own = option(arguments, "time-trace");
  if (own) {
    const char *granularity = option(arguments, "time-trace-granularity");
    if (compilers_have_argument(arguments, "--time-trace"))
      own = option(arguments, "time-trace-file");
    job->trace.path = own ? own : static_join(job->output, ".time-trace");
    job->is_coarse = !granularity || strcmp(granularity, "0") != 0;
    return;
  }
  job->trace = static_name_file(".json");
  if (static_has_text("time-trace-file=")) { // before lld 15
    static_add_argument("--time-trace", "");
    static_add_argument("--time-trace-file=", job->trace.path);
  } else {
    static_add_argument("--time-trace=", job->trace.path);
  }
  job->is_coarse = inputs.bitcode_bytes > MOST_BITCODE_FOR_WHOLE_TRACE;
  static_add_argument("--time-trace-granularity=", job->is_coarse ? "500" : "0");
}

// When remarks go to a file, the vectorizer looks for more reasons why it failed, and lld prints
// them all for a loop with a pragma. And a pass adds metadata for `annotate` attributes.
static const char *obstacle_to_remarks(char *const arguments[], struct link_inputs inputs) {
  if (inputs.has_vectorize_pragma || !inputs.bitcode_bytes)
    return "lld could print more about a loop whose vectorize pragma fails. R" STATIC_OR_FORCE;
  if (compilers_have_text(arguments, "save-temps") || compilers_have_text(arguments, "emit-llvm"))
    return "they could add metadata to the bitcode that lld writes. R" STATIC_OR_FORCE;
  if (inputs.bitcode_bytes > MOST_BITCODE_FOR_REMARKS)
    return "those of so large a link may not fit in memory. R" STATIC_OR_FORCE;
  return NULL;
}

static void prepare_remarks(char *const arguments[], struct link_inputs inputs,
                            const struct settings *settings, struct own_job *job) {
  const char *own = option(arguments, "opt-remarks-filename");
  const char *format = option(arguments, "opt-remarks-format");
  const char *obstacle =
      own || settings->force_locations ? NULL : obstacle_to_remarks(arguments, inputs);
  if (format && strcmp(format, "yaml") != 0)
    obstacle = "its own remarks file is not YAML. Use `optscope import` for that file";
  if (obstacle) {
    preload_post_about(NOTICE_NO_REMARKS, 0, obstacle);
  } else if (own) {
    job->remarks.path = own;
  } else {
    job->remarks = static_name_file(".yaml");
    static_add_argument("--opt-remarks-filename", "");
    static_add_argument(job->remarks.path, "");
  }
}

bool static_lld_prepare(const struct command *command) {
  char *const *arguments = command->arguments;
  const char *emulation = option(arguments, "m");
  bool is_for_windows = emulation && strstr(emulation, "pe"); // as "i386pep" and "arm64pe" are
  if (is_for_windows || compilers_load_adapter(arguments) ||
      !static_has_text("time-trace-granularity") || (!static_llvm_is_hidden() && lld_has_adapter()))
    return false;
  struct link_inputs inputs = static_lld_inspect_inputs(arguments);
  if (!inputs.bitcode_bytes && !compilers_link_with_lto(arguments))
    return false;
  if (option(arguments, "reproduce") || getenv("LLD_REPRODUCE")) {
    static_give_up("--reproduce would store the arguments that record it");
    return true;
  }
  const struct own_files_tier *portable = static_start_portable();
  if (!portable)
    return true;
  struct own_job job = {.output = output_of(arguments),
                        .is_link = true,
                        .facts = LOG_IN_LINKER | LOG_HAS_LEVEL,
                        .speed_level = speed_level_of(arguments)};
  prepare_trace(arguments, inputs, &job);
  if (portable->adapter.settings()->collect & COLLECT_REMARKS)
    prepare_remarks(arguments, inputs, portable->adapter.settings(), &job);
  static_take_files(portable, &job);
  return true;
}
