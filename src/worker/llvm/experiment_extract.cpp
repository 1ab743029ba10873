// Cutting a module down to what one function needs, so that an experiment is quick. The rest of the
// module is imitated: it may write any variable, and it keeps the pinned functions in use.
#include "worker/llvm/experiment.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace optscope {
namespace {

struct Selection {
  // Passes can look into constants, so those that it refers to come along.
  void add_constants_of(User &user) {
    SmallVector<User *> waiting = {&user};
    while (!waiting.empty())
      for (Value *operand : waiting.pop_back_val()->operand_values()) {
        const auto *variable = dyn_cast<GlobalVariable>(operand);
        if ((variable ? variable->isConstant()
                      : isa<Constant>(operand) && !isa<GlobalValue>(operand)) &&
            taken.insert(operand).second)
          waiting.push_back(cast<User>(operand));
      }
  }

  Error add(Function &function, bool is_pinned) {
    if (function.isDeclaration() || !taken.insert(&function).second)
      return Error::success();
    if (Error problem = function.materialize())
      return problem;
    if (is_pinned)
      pinned.push_back(&function);
    for (Instruction &instruction : instructions(function)) {
      add_constants_of(instruction);
      if (auto *call = dyn_cast<CallBase>(&instruction))
        if (auto *callee =
                dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases()))
          callees.push_back(callee);
    }
    return Error::success();
  }

  bool holds(const GlobalValue *value) const {
    return taken.contains(isa<GlobalAlias>(value) ? value->getAliaseeObject() : value);
  }

  SmallPtrSet<const Value *, 32> taken;
  SmallVector<Function *> pinned, callees;
};

void erase_unused_declarations(Module &module) {
  for (GlobalIFunc &chooser : make_early_inc_range(module.ifuncs()))
    if (chooser.use_empty())
      chooser.eraseFromParent();
  SmallVector<GlobalObject *> unused;
  for (GlobalObject &object : module.global_objects())
    if (object.isDeclaration() && object.use_empty())
      unused.push_back(&object);
  for (GlobalObject *object : unused)
    object->eraseFromParent();
}

} // namespace

Function *find_function(Module &module, StringRef symbol) {
  for (;; symbol = symbol.rsplit('.').first) {
    Function *function = module.getFunction(symbol);
    function = function ? function : module.getFunction(("\1" + symbol).str());
    if (function || !symbol.contains('.'))
      return function;
  }
}

Expected<std::unique_ptr<Module>> extract(Module &module, ArrayRef<Function *> kept,
                                          ArrayRef<Function *> pinned, unsigned depth) {
  Selection selection;
  Error problem = Error::success();
  auto add_all = [&](ArrayRef<Function *> functions, bool is_pinned) {
    for (Function *function : functions)
      problem = joinErrors(std::move(problem), selection.add(*function, is_pinned));
  };
  add_all(pinned, true);
  add_all(kept, false);
  while (depth--)
    add_all(std::exchange(selection.callees, {}), true);
  if (problem)
    return problem;
  ValueToValueMapTy copies;
  std::unique_ptr<Module> part =
      CloneModule(module, copies, [&](const GlobalValue *value) { return selection.holds(value); });
  SmallVector<GlobalValue *> in_use;
  for (Function *function : selection.pinned) {
    auto *copy = cast<Function>(copies[function]);
    if (copy->isDiscardableIfUnused())
      in_use.push_back(copy);
  }
  erase_unused_declarations(*part);
  appendToCompilerUsed(*part, in_use);
  return part;
}

} // namespace optscope
