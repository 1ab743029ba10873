// One run of the optimizer or the code generator on a module: LLVM's modules and functions, put in
// the recorder's terms.
#pragma once

#include "recorder/recorder.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Module.h>

namespace optscope {

inline recorder_text text_of(llvm::StringRef text) {
  return {text.data(), text.size()};
}

class Stage {
public:
  // `info` holds the kind of stage, its facts and its levels. False if it cannot be recorded.
  bool begin(const llvm::Module &module, recorder_stage info);
  void end(uint32_t facts);

  // Null outside a stage.
  recorder *log() const { return current; }
  bool inside_pass() const { return !running.empty(); }

  // Notes the size of every function with a body. `when` is LOG_SIZE_BEFORE or LOG_SIZE_AFTER.
  void note_sizes(const llvm::Module &module, log_type when);

  uint32_t unit_of(const llvm::Function &function, uint32_t cycle_size = 0);

  // A null function stands for the module.
  void enter(uint32_t pass, const llvm::Function *function) {
    // Nearly every pass is nested in one on the same function, which cannot go away meanwhile.
    if (!running.empty() && running.back().function == function)
      push(pass, running.back());
    else
      push(pass, {function, function ? unit_of(*function) : uint32_t{LOG_MODULE_UNIT}});
  }

  // A pass on a part of the call graph may delete its functions, so their addresses are not kept.
  void enter_call_graph(uint32_t pass, uint32_t unit) { push(pass, {this, unit}); }

  void leave(log_type type = LOG_SPAN) {
    recorder_leave(current, type);
    running.pop_back();
  }

private:
  struct Running {
    const void *function;
    uint32_t unit;
  };

  void push(uint32_t pass, Running what) {
    running.push_back(what);
    recorder_enter(current, pass, what.unit);
  }

  recorder *current = nullptr;
  llvm::SmallVector<Running, 16> running;
};

} // namespace optscope
