#include "capture/llvm/extract.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace optscope {
namespace {

// The definitions that the extract will have.
struct Selection {
  // Passes can look into constants, so those that `user` refers to come along.
  void add_constants_of(const User &user) {
    SmallVector<const User *> waiting = {&user};
    while (!waiting.empty())
      for (const Value *operand : waiting.pop_back_val()->operand_values()) {
        const auto *variable = dyn_cast<GlobalVariable>(operand);
        if ((variable ? variable->isConstant()
                      : isa<Constant>(operand) && !isa<GlobalValue>(operand)) &&
            taken.insert(operand).second)
          waiting.push_back(cast<User>(operand));
      }
  }

  void add(const Function &function, function_ref<bool(const Function &)> on_take) {
    if (function.isDeclaration() || taken.contains(&function) || !on_take(function))
      return;
    taken.insert(&function);
    add_constants_of(function); // its prefix and prologue data
    for (const Instruction &instruction : instructions(function)) {
      add_constants_of(instruction);
      if (const auto *call = dyn_cast<CallBase>(&instruction))
        if (const auto *callee =
                dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases()))
          next_level.push_back(callee);
    }
  }

  bool holds(const GlobalValue *value) const {
    return taken.contains(isa<GlobalAlias>(value) ? value->getAliaseeObject() : value);
  }

  SmallPtrSet<const Value *, 32> taken;
  SmallVector<const Function *> next_level; // of callees
};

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
  // CloneModule copies every ifunc, even where it leaves out the resolver.
  for (GlobalValue &ifunc : make_early_inc_range(module.ifuncs()))
    if (ifunc.use_empty())
      ifunc.eraseFromParent();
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

std::unique_ptr<Module> extract(const Module &module, ArrayRef<const Function *> functions,
                                unsigned depth, function_ref<bool(const Function &)> on_take,
                                ValueToValueMapTy &copies) {
  Selection selection;
  selection.next_level.assign(functions.begin(), functions.end());
  for (unsigned level = 0; level <= depth && !selection.next_level.empty(); level++)
    for (const Function *function : std::exchange(selection.next_level, {}))
      selection.add(*function, on_take);
  std::unique_ptr<Module> part =
      CloneModule(module, copies, [&](const GlobalValue *value) { return selection.holds(value); });
  erase_unused_declarations(*part);
  return part;
}

void print_extract(ArrayRef<const Function *> functions, bool with_callees, raw_ostream &out) {
  ValueToValueMapTy copies;
  std::unique_ptr<Module> module = extract(
      *functions[0]->getParent(), functions, with_callees ? UINT_MAX : 0,
      [](const Function &) { return true; }, copies);
  module->setModuleInlineAsm("");
  for (const Function *function : functions) // or they would be deleted as unused
    if (function->isDiscardableIfUnused())
      cast<Function>(copies[function])->setLinkage(GlobalValue::ExternalLinkage);
  if (module->debug_compile_units().empty()) // its locations are only for remarks
    StripDebugInfo(*module);
  module->print(out, nullptr);
}

} // namespace optscope
