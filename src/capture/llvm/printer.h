// Functions as text, and telling cheaply whether that text may have changed.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/ModuleSlotTracker.h>

namespace optscope {

// A function in the form that it has now.
struct Body {
  Body(const llvm::Function &function, llvm::MachineModuleInfo *machine);

  const llvm::Function &function;
  const llvm::MachineFunction
      *code; // null until instructions are selected, and once they are freed
};

// It differs if the text would, within this process. Debug information counts only `with_debug`.
uint64_t fingerprint(const Body &body, bool with_debug);

// Whether the settings ask for this function's IR, as far as its name can tell.
bool is_wanted(const llvm::Function &function);

// Printing a function numbers all metadata in its module first, which takes far longer than the
// printing. So the numbers are kept from one function to the next.
class Printer {
public:
  void print(const Body &body, llvm::raw_ostream &out);

private:
  void prepare(const llvm::Function &function);
  void print_code(const llvm::MachineFunction &code, llvm::raw_ostream &out);

  std::unique_ptr<llvm::ModuleSlotTracker> numbers;
  llvm::DenseSet<const void *> numbered_attributes;
};

// extract.cpp: prints the smallest module that holds these functions and, `with_callees`, the
// bodies of those that they call.
void print_extract(llvm::ArrayRef<const llvm::Function *> functions, bool with_callees,
                   llvm::raw_ostream &out);

} // namespace optscope
