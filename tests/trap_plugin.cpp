// A pass plugin that stands in for a user's own, and for a pass that misbehaves. It marks every
// function, so that its absence would show. On the function named by TRAP_FUNCTION it does as
// TRAP_ACTION says, after creating the file TRAP_READY if that is set.
#include "capture/llvm/compat.h"

#include <llvm/Passes/PassBuilder.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <unistd.h>

using namespace llvm;

static StringRef variable(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

static void burn(double seconds) {
  for (clock_t end = clock() + clock_t(seconds * CLOCKS_PER_SEC); clock() < end;)
    continue;
}

static void spring(StringRef action) {
  if (FILE *ready = fopen(variable("TRAP_READY").str().c_str(), "w"))
    fclose(ready);
  if (action == "kill")
    raise(SIGKILL);
  else if (action == "crash")
    __builtin_trap();
  else if (action == "hang")
    burn(120);
  else if (action == "burn")
    burn(0.3);
  else if (action == "sleep")
    usleep(500000);
}

struct TrapPass : PassInfoMixin<TrapPass> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    function.setAlignment(Align(64));
    if (function.getName() == variable("TRAP_FUNCTION"))
      spring(variable("TRAP_ACTION"));
    return PreservedAnalyses::all();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "trap", "1", [](PassBuilder &builder) {
            builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, auto...) {
              passes.addPass(createModuleToFunctionPassAdaptor(TrapPass()));
            });
          }};
}
