// clang: CompilerInvocation::CreateFromArgs receives the front end's arguments, whatever the driver
// was called and however it was told. They are only read.
#include "attach/preload.h"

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
    for (size_t action = 0; action < sizeof actions / sizeof *actions; action++)
      if (arguments.items[i] && strcmp(arguments.items[i], actions[action]) == 0)
        return true;
  return false;
}

EXPORTED bool create_from_args(void *invocation, struct array_ref arguments, void *diagnostics,
                               const char *program) __asm__(SYMBOL);

bool create_from_args(void *invocation, struct array_ref arguments, void *diagnostics,
                      const char *program) {
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  // A call from a library is clang checking its own arguments, or a tool that only parses.
  const struct adapter *adapter =
      !call.caller[0] && generates_code(arguments) ? interpose_adapter(&call, NULL) : NULL;
  if (adapter)
    adapter->note_job(arguments.items, arguments.count);
  return ((bool (*)(void *, struct array_ref, void *, const char *))call.function)(
      invocation, arguments, diagnostics, program);
}

// The driver runs its front end under CrashRecoveryContext::RunSafely, so after a crash there it
// exits as it would after any error.
#define RUN_SYMBOL "_ZN4llvm20CrashRecoveryContext9RunSafelyENS_12function_refIFvvEEE"

EXPORTED bool run_safely(void *context, void *function, void *closure) __asm__(RUN_SYMBOL);

bool run_safely(void *context, void *function, void *closure) {
  struct interposed call = interpose_resolve(RUN_SYMBOL, __builtin_return_address(0));
  bool survived = ((__typeof__(run_safely) *)call.function)(context, function, closure);
  if (!survived)
    interpose_end(ADAPTER_CRASHED);
  return survived;
}
