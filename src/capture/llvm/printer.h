// Prints functions as IR or MIR, and hashes them to tell cheaply whether they have changed.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/ModuleSlotTracker.h>

namespace optscope {

// A function's current form: its MIR if it has any, else its IR.
struct Body {
  Body(const llvm::Function &function, llvm::MachineModuleInfo *machine);

  const llvm::Function &function;
  const llvm::MachineFunction *code; // null before instruction selection, and after emission
};

// A hash that changes when the printed text would. It hashes pointers, so is per process.
uint64_t fingerprint(const Body &body, bool with_debug);

// Whether the function's name passes the filters in struct ir_settings.
bool is_wanted(const llvm::Function &function);

// Function::print() first numbers all metadata in the module, which takes far longer than the
// printing. This class keeps one ModuleSlotTracker from one function to the next.
class Printer {
public:
  void print(const Body &body, llvm::raw_ostream &out);

private:
  void prepare(const llvm::Function &function);
  void print_code(const llvm::MachineFunction &code, llvm::raw_ostream &out);

  std::unique_ptr<llvm::ModuleSlotTracker> numbers;
  llvm::DenseSet<const void *> numbered_attributes;
};

} // namespace optscope
