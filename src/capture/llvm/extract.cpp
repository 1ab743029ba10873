// Cutting a few functions out of a module, with just what they need.
#include "capture/llvm/printer.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace optscope {
namespace {

// The definitions that passes could look into: constants, and perhaps the functions that are
// called.
SmallPtrSet<const Value *, 32> find_needed(ArrayRef<const Function *> functions,
                                           bool with_callees) {
  SmallPtrSet<const Value *, 32> needed(functions.begin(), functions.end());
  SmallVector<const User *> waiting(functions.begin(), functions.end());
  auto reach = [&](const Value *value, bool is_called) {
    const auto *variable = dyn_cast<GlobalVariable>(value);
    bool is_needed = variable                  ? variable->isConstant()
                     : isa<GlobalValue>(value) ? isa<Function>(value) && is_called && with_callees
                                               : isa<Constant>(value);
    if (is_needed && needed.insert(value).second)
      waiting.push_back(cast<User>(value));
  };
  while (!waiting.empty()) {
    const User *user = waiting.pop_back_val();
    for (const Value *operand : user->operand_values())
      reach(operand, false);
    if (const auto *function = dyn_cast<Function>(user))
      for (const Instruction &instruction : instructions(*function))
        for (const Use &operand : instruction.operands())
          reach(operand,
                isa<CallBase>(instruction) && cast<CallBase>(instruction).isCallee(&operand));
  }
  return needed;
}

// The vectorizer finds the vector forms of a function by the names in an attribute of each call.
bool is_vector_form(const GlobalValue &value, const StringSet<> &mappings) {
  return any_of(mappings.keys(), [&](StringRef mapping) {
    return mapping.contains(("(" + value.getName() + ")").str());
  });
}

void erase_unused_declarations(Module &module) {
  StringSet<> mappings;
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function))
      if (const auto *call = dyn_cast<CallBase>(&instruction))
        mappings.insert(call->getFnAttr("vector-function-abi-variant").getValueAsString());
  SmallVector<GlobalValue *> unused;
  for (GlobalValue &value : module.global_values()) {
    value.removeDeadConstantUsers();
    if (value.isDeclaration() && value.use_empty() && !is_vector_form(value, mappings))
      unused.push_back(&value);
  }
  for (GlobalValue *value : unused)
    value->eraseFromParent();
}

} // namespace

void print_extract(ArrayRef<const Function *> functions, bool with_callees, raw_ostream &out) {
  auto needed = find_needed(functions, with_callees);
  ValueToValueMapTy copies;
  std::unique_ptr<Module> module =
      CloneModule(*functions[0]->getParent(), copies,
                  [&](const GlobalValue *value) { return needed.contains(value); });
  module->setModuleInlineAsm("");
  for (const Function *function : functions) { // or they would be deleted as unused
    auto *copy = cast<Function>(copies[function]);
    if (copy->isDiscardableIfUnused())
      copy->setLinkage(GlobalValue::ExternalLinkage);
  }
  if (module->debug_compile_units().empty()) // its locations are only for remarks
    StripDebugInfo(*module);
  erase_unused_declarations(*module);
  module->print(out, nullptr);
}

} // namespace optscope
