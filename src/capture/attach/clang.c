// Attaches to clang by interposing CompilerInvocation::CreateFromArgs, which receives the -cc1
// arguments however the driver was invoked. Arguments that we add here do not show in -v, in -MJ or
// in any recorded command line.
#include "capture/attach/clang.h"

#include "capture/attach/clang_trace.h"
#include "capture/attach/preload.h"
#include "capture/attach/static.h"
#include "wire/clang_locations.h"
#include "wire/compiler_names.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEBUG_VALUES_OPTION "experimental-debug-variable-locations"

#define SYMBOL                                                                                     \
  "_ZN5clang18CompilerInvocation14CreateFromArgsERS0_N4llvm8ArrayRefIPKcEERNS_"                    \
  "17DiagnosticsEngineES5_"

bool clang_generates_code(struct clang_arguments arguments) {
  static const char *const actions[] = {"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"};
  for (size_t i = 0; i < arguments.count; i++)
    for (size_t action = 0; action < COUNT_OF(actions); action++)
      if (arguments.items[i] && strcmp(arguments.items[i], actions[action]) == 0)
        return true;
  return false;
}

bool clang_precompiles(struct clang_arguments arguments) {
  for (size_t i = 0; i < arguments.count; i++)
    if (arguments.items[i] && (strcmp(arguments.items[i], "-emit-pch") == 0 ||
                               text_after(arguments.items[i], "-emit-module")))
      return true;
  return false;
}

bool clang_hides_analyses(struct clang_arguments arguments) {
  for (size_t i = 0; i < arguments.count; i++)
    if (text_after(arguments.items[i], "-Rpass-analysis") ||
        text_after(arguments.items[i], "-Reverything"))
      return false;
  return true;
}

const char *clang_stores_arguments(struct clang_arguments arguments) {
  bool has_codeview = false, omits_arguments = false;
  for (size_t i = 0; i < arguments.count; i++) {
    const char *embedded = text_after(arguments.items[i], "-fembed-bitcode=");
    if (embedded && strcmp(embedded, "off") != 0)
      return "-fembed-bitcode";
    has_codeview |= strcmp(arguments.items[i], "-gcodeview") == 0;
    omits_arguments |= strcmp(arguments.items[i], "-gno-codeview-command-line") == 0;
  }
  return has_codeview && !omits_arguments ? "CodeView" : NULL;
}

const char *clang_value_after(struct clang_arguments job, const char *flag) {
  for (size_t i = job.count - 1; i > 0; i--)
    if (strcmp(job.items[i - 1], flag) == 0)
      return job.items[i];
  return NULL;
}

// The input follows "-x LANGUAGE".
const char *clang_source(struct clang_arguments job) {
  for (size_t i = job.count - 1; i > 1; i--)
    if (strcmp(job.items[i - 2], "-x") == 0)
      return job.items[i];
  return "-";
}

// Whether to make clang track source locations, which everything but pass times needs.
static enum adapter_locations choose_locations(const struct settings *settings,
                                               struct clang_arguments arguments) {
  if (!(settings->collect & (COLLECT_REMARKS | COLLECT_INPUTS | COLLECT_IR | COLLECT_BYTES)) ||
      clang_needs_no_locations(arguments.items, arguments.count))
    return LOCATIONS_AS_GIVEN;
  if (!clang_obstacle_to_locations(arguments.items, arguments.count))
    return LOCATIONS_HIDDEN;
  return settings->force_locations ? LOCATIONS_FORCED : LOCATIONS_AS_GIVEN;
}

// `-opt-record-format yaml` without a file makes clang track locations and do nothing else.
struct clang_arguments clang_prepare_job(const struct adapter *adapter,
                                         struct clang_arguments arguments) {
  size_t count = arguments.count;
  if (!clang_generates_code(arguments)) {
    adapter->note_job(arguments.items, count, (struct adapter_clang){0});
    return arguments;
  }
  struct clang_arguments for_bisect = clang_bisect_prepare(arguments);
  const char **longer = (const char **)calloc(count + for_bisect.count + 5, sizeof *longer);
  enum adapter_locations locations =
      longer ? choose_locations(adapter->settings(), arguments) : LOCATIONS_AS_GIVEN;
  adapter->note_job(arguments.items, count,
                    (struct adapter_clang){locations, clang_hides_analyses(arguments)});
  if (!longer)
    return arguments;
  memcpy((void *)longer, (const void *)arguments.items, count * sizeof *longer);
  for (size_t i = 0; i < for_bisect.count; i++)
    longer[count++] = for_bisect.items[i];
  if (locations != LOCATIONS_AS_GIVEN) {
    longer[count++] = "-opt-record-format";
    longer[count++] = "yaml";
  }
  // LiveDebugValues would take our locations for debug information, and spend 2% of the compile on
  // finding no variables. An adapter skips it. Its older form, which this selects, does nothing.
  if (locations == LOCATIONS_HIDDEN && adapter->brackets && static_has_text(DEBUG_VALUES_OPTION)) {
    longer[count++] = "-mllvm";
    longer[count++] = "-" DEBUG_VALUES_OPTION "=false";
  }
  // The portable tier traces the front end by itself.
  if ((adapter->settings()->collect & COLLECT_FRONTEND) && !adapter->brackets &&
      (longer[count] = clang_trace_prepare(arguments)))
    count++;
  return (struct clang_arguments){longer, count};
}

// Whether this is a configure probe that `record` would leave out. Those are only counted.
static bool is_unwanted_probe(struct clang_arguments job) {
  const char *folder = preload_get()->log_folder, *output = clang_value_after(job, "-o");
  int saved_errno = errno;
  char *directory = getcwd(NULL, 0);
  struct settings settings = {0};
  if (folder &&
      compilers_is_probe(directory ? directory : "", clang_source(job), output ? output : ""))
    settings_load(folder, &settings);
  free(directory);
  errno = saved_errno;
  return settings.skips_probes;
}

EXPORTED bool create_from_args(void *invocation, struct clang_arguments arguments,
                               void *diagnostics, const char *program) __asm__(SYMBOL);

bool create_from_args(void *invocation, struct clang_arguments arguments, void *diagnostics,
                      const char *program) {
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  // A call from a library is clang checking its own arguments, or a tool that only parses.
  bool compiles =
      !call.caller[0] && (clang_generates_code(arguments) || clang_precompiles(arguments));
  if (compiles && !interpose_llvm_was_used() && is_unwanted_probe(arguments)) {
    notices_add(preload_get()->board, NOTICE_PROBE, 0, "", NULL);
    interpose_skip_process();
  }
  const struct adapter *adapter = compiles ? interpose_adapter(&call, NULL) : NULL;
  if (adapter)
    arguments = clang_prepare_job(adapter, arguments);
  return ((bool (*)(void *, struct clang_arguments, void *, const char *))call.function)(
      invocation, arguments, diagnostics, program);
}

// Detects a crash. The driver runs the front end under CrashRecoveryContext::RunSafely, so after a
// crash it exits as it would after an ordinary error.
#define RUN_SYMBOL "_ZN4llvm20CrashRecoveryContext9RunSafelyENS_12function_refIFvvEEE"

EXPORTED bool run_safely(void *context, void *function, void *closure) __asm__(RUN_SYMBOL);

bool run_safely(void *context, void *function, void *closure) {
  struct interposed call = interpose_resolve(RUN_SYMBOL, __builtin_return_address(0));
  bool survived = ((__typeof__(run_safely) *)call.function)(context, function, closure);
  if (!survived)
    interpose_end(ADAPTER_CRASHED);
  return survived;
}
