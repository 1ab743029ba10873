// One run of the optimizer or the code generator on a module. It translates LLVM's modules,
// functions and files into the numbers that the recorder logs.
#pragma once

#include "capture/llvm/deep_inlining.h"
#include "capture/llvm/watcher.h"
#include "capture/recorder/recorder.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

namespace optscope {

inline slice text_of(llvm::StringRef text) {
  return {text.data(), text.size()};
}

template <typename Plain> slice bytes_of(const Plain &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

class Stage {
public:
  // `info` holds the kind of stage, its facts and its levels. False if it cannot be recorded.
  bool begin(const llvm::Module &module, recorder_stage info);
  void end(uint32_t facts);

  // Null outside a stage.
  recorder *log() const { return current; }
  const llvm::Module *module() const { return subject; }

  // Notes the size of every function with a body. `when` is LOG_SIZE_BEFORE or LOG_SIZE_AFTER.
  // With the first, it also notes what each function refers to.
  void note_sizes(const llvm::Module &module, log_type when);

  [[gnu::noinline]] uint32_t unit_of(const llvm::Function &function, uint32_t cycle_size = 0);

  // The file's number in the log, or 0 for null.
  uint32_t file_of(const llvm::DIFile *file) {
    if (file && file != last_file)
      find_file(file);
    return file ? last_file_number : 0;
  }

  // The function that the optimizer's innermost pass runs on; null for a module or CGSCC pass.
  const llvm::Function *open_function = nullptr;

  // Whether that function has a loop with a vectorization pragma, once remarks.cpp has looked.
  std::optional<bool> has_forced_loop;

  bool is_inlining = false; // the innermost pass is one of the inliners
  DeepInlining deep_inlining;

  // Null unless IR is wanted.
  std::unique_ptr<Watcher> watcher;

private:
  void find_file(const llvm::DIFile *file);

  const llvm::Module *subject = nullptr;
  const llvm::DIFile *last_file = nullptr;
  uint32_t last_file_number = 0;
  recorder *current = nullptr;
};

} // namespace optscope
