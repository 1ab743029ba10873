// Attaches to clang by interposing CompilerInvocation::CreateFromArgs, which receives the -cc1
// arguments however the driver was invoked. Arguments that we add here do not show in -v, in -MJ or
// in any recorded command line.
#include "capture/attach/clang_trace.h"
#include "capture/attach/preload.h"
#include "wire/clang_locations.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define SYMBOL                                                                                     \
  "_ZN5clang18CompilerInvocation14CreateFromArgsERS0_N4llvm8ArrayRefIPKcEERNS_"                    \
  "17DiagnosticsEngineES5_"

struct array_ref {
  const char *const *items;
  size_t count;
};

// Preprocessing, precompiling and the tools built on clang never reach LLVM.
static bool generates_code(struct array_ref arguments) {
  static const char *const actions[] = {"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"};
  for (size_t i = 0; i < arguments.count; i++)
    for (size_t action = 0; action < COUNT_OF(actions); action++)
      if (arguments.items[i] && strcmp(arguments.items[i], actions[action]) == 0)
        return true;
  return false;
}

// A precompiled header or module has no code, but the time that it takes is a part of the build's.
static bool precompiles(struct array_ref arguments) {
  for (size_t i = 0; i < arguments.count; i++)
    if (arguments.items[i] && (strcmp(arguments.items[i], "-emit-pch") == 0 ||
                               text_after(arguments.items[i], "-emit-module")))
      return true;
  return false;
}

static bool hides_analyses(struct array_ref arguments) {
  for (size_t i = 0; i < arguments.count; i++)
    if (text_after(arguments.items[i], "-Rpass-analysis") ||
        text_after(arguments.items[i], "-Reverything"))
      return false;
  return true;
}

// Whether to make clang track source locations, which everything but pass times needs.
static enum adapter_locations choose_locations(const struct settings *settings,
                                               struct array_ref arguments) {
  if (!(settings->collect & (COLLECT_REMARKS | COLLECT_INPUTS | COLLECT_IR | COLLECT_BYTES)) ||
      clang_needs_no_locations(arguments.items, arguments.count))
    return LOCATIONS_AS_GIVEN;
  if (!clang_obstacle_to_locations(arguments.items, arguments.count))
    return LOCATIONS_HIDDEN;
  return settings->force_locations ? LOCATIONS_FORCED : LOCATIONS_AS_GIVEN;
}

// Returns the arguments with ours added. `-opt-record-format yaml` without a file makes clang track
// locations and do nothing else. The copy is never freed: clang may keep pointers into it.
static struct array_ref prepare_job(const struct adapter *adapter, struct array_ref arguments) {
  size_t count = arguments.count;
  const char **longer = (const char **)calloc(count + 3, sizeof *longer);
  enum adapter_locations locations =
      longer ? choose_locations(adapter->settings(), arguments) : LOCATIONS_AS_GIVEN;
  adapter->note_job(arguments.items, count,
                    (struct adapter_clang){locations, hides_analyses(arguments)});
  if (!longer)
    return arguments;
  memcpy((void *)longer, (const void *)arguments.items, count * sizeof *longer);
  if (locations != LOCATIONS_AS_GIVEN) {
    longer[count++] = "-opt-record-format";
    longer[count++] = "yaml";
  }
  // The portable tier traces the front end by itself.
  if ((adapter->settings()->collect & COLLECT_FRONTEND) && !adapter->brackets &&
      (longer[count] = clang_trace_prepare(arguments.items, arguments.count)))
    count++;
  return (struct array_ref){longer, count};
}

EXPORTED bool create_from_args(void *invocation, struct array_ref arguments, void *diagnostics,
                               const char *program) __asm__(SYMBOL);

bool create_from_args(void *invocation, struct array_ref arguments, void *diagnostics,
                      const char *program) {
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  // A call from a library is clang checking its own arguments, or a tool that only parses.
  const struct adapter *adapter =
      !call.caller[0] && (generates_code(arguments) || precompiles(arguments))
          ? interpose_adapter(&call, NULL)
          : NULL;
  if (adapter && generates_code(arguments))
    arguments = prepare_job(adapter, arguments);
  else if (adapter)
    adapter->note_job(arguments.items, arguments.count, (struct adapter_clang){0});
  return ((bool (*)(void *, struct array_ref, void *, const char *))call.function)(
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
