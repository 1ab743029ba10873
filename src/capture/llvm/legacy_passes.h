// Times the passes of the legacy pass manager, which runs the code generator, and the optimizer of
// some older JITs. It has no callbacks, so we override the run function of each pass (vtable.h).
#pragma once

#include "capture/llvm/stage.h"

#include <llvm/IR/LegacyPassManagers.h>

namespace optscope {

struct LegacyStage {
  Stage stage;
  const llvm::AsmPrinter *printer = nullptr; // null in the optimizer
  // Caches unit_of(): hundreds of passes in a row run on one function.
  const llvm::Function *last_function = nullptr;
  uint32_t last_unit = LOG_MODULE_UNIT;
};

// Where this thread's passes are recorded. While it is null, they only run.
inline thread_local LegacyStage *legacy_stage = nullptr;

// Overrides every pass that is run together with those of `manager`, except `skipped`.
void legacy_wrap_passes(llvm::PMDataManager &manager, const llvm::Pass *skipped);

// What overrides FunctionPass::runOnFunction().
bool legacy_run_on_function(llvm::FunctionPass *pass, llvm::Function &function);

// Times an overridden pass until the end of the scope. `function` is null for a module pass.
class LegacySpan {
public:
  LegacySpan(llvm::Pass *pass, const llvm::Function *function, log_type type = LOG_SPAN);
  LegacySpan(const LegacySpan &) = delete;
  LegacySpan &operator=(const LegacySpan &) = delete;
  ~LegacySpan() {
    if (log)
      recorder_leave(log, type);
  }

private:
  recorder *log = nullptr;
  log_type type;
};

} // namespace optscope
