// Prints functions as IR or MIR, with LLVM's own printers.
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

// Whether the function's name passes the filters in struct ir_settings.
bool is_wanted(const llvm::Function &function);

// Function::print() first numbers all metadata in the module, which takes far longer than the
// printing. This class keeps one ModuleSlotTracker from one function to the next.
class Printer {
public:
  void print(const Body &body, llvm::raw_ostream &out);

  // Makes `numbers` fit for printing `function`. True if that took a new tracker.
  bool prepare(const llvm::Function &function);

  std::unique_ptr<llvm::ModuleSlotTracker> numbers;

private:
  llvm::DenseSet<const void *> numbered_attributes;
};

// What MachineFunction::print() has around the blocks. The frame comes after the title.
void print_code_title(const llvm::MachineFunction &code, llvm::raw_ostream &out);
void print_code_tables(const llvm::MachineFunction &code, llvm::raw_ostream &out);
void print_code_end(const llvm::MachineFunction &code, llvm::raw_ostream &out);

} // namespace optscope
