// One run of the optimizer or the code generator on a module: LLVM's modules and functions, put in
// the recorder's terms.
#pragma once

#include "recorder/recorder.h"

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

  // Notes the size of every function with a body. `when` is LOG_SIZE_BEFORE or LOG_SIZE_AFTER.
  void note_sizes(const llvm::Module &module, log_type when);

  [[gnu::noinline]] uint32_t unit_of(const llvm::Function &function, uint32_t cycle_size = 0);

private:
  recorder *current = nullptr;
};

} // namespace optscope
