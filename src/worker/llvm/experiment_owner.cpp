// Describing the function whose source holds a loop: what is needed to match its arguments with the
// parameters in the source, and to see that `restrict` on one of them would be a lie.
#include "capture/llvm/compat.h"
#include "worker/llvm/experiment.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace optscope {
namespace {

constexpr unsigned SEARCH_DEPTH = 4;

bool holds(const Function &function, const Place &place) {
  return any_of(instructions(function), [&](const Instruction &instruction) {
    const DILocation *location = instruction.getDebugLoc();
    while (location && location->getInlinedAt())
      location = location->getInlinedAt();
    const DILocation *loop = start_of_loop(instruction);
    return place.is(location) || (place.is(loop) && !loop->getInlinedAt());
  });
}

// Collects the argument, the insertvalues that build a slice of it, and allocas that store those.
void gather_homes(const Value &value, SmallVectorImpl<const Value *> &homes, unsigned depth = 0) {
  homes.push_back(&value);
  for (const User *user : value.users()) {
    const auto *store = dyn_cast<StoreInst>(user);
    if (store && store->getValueOperand() == &value && isa<AllocaInst>(store->getPointerOperand()))
      homes.push_back(store->getPointerOperand());
    else if (isa<InsertValueInst>(user) && depth < SEARCH_DEPTH)
      gather_homes(*user, homes, depth + 1);
  }
}

// Only full debug information has an argument's name.
StringRef name_of(const Function &function, ArrayRef<const Value *> homes) {
  StringRef name;
  for (const Instruction &instruction : instructions(function))
    for_each_variable_record(instruction, [&](const auto &record) {
      if (name.empty() && record.getVariable()->isParameter() &&
          !record.getDebugLoc().getInlinedAt() && record.getNumVariableLocationOps() &&
          is_contained(homes, record.getVariableLocationOp(0)))
        name = record.getVariable()->getName();
    });
  return name;
}

// Without debug information, the name can be read from the source at a location where the
// argument's variable is loaded. That fails for `this`, which clang loads once, with no location.
void describe_pointer(const Argument &argument, unsigned position, raw_ostream &report) {
  SmallVector<const Value *> homes;
  gather_homes(argument, homes);
  const DILocation *use = nullptr;
  bool is_this = false;
  for (const Value *home : homes)
    for (const User *user : home->users())
      if (const auto *load = dyn_cast<LoadInst>(user); load && isa<AllocaInst>(home)) {
        use = use ? use : load->getDebugLoc().get();
        is_this |= !position && !load->getDebugLoc() && argument.getDereferenceableBytes();
      }
  report << "pointer\t" << argument.getArgNo() << '\t' << position << '\t'
         << (use ? use->getLine() : 0) << '\t' << (use ? use->getColumn() : 0) << '\t'
         << last_field(is_this ? "this" : name_of(*argument.getParent(), homes));
}

// The value of a variable that is written just once, or null.
const Value *only_value_of(const Value *variable) {
  const Value *value = nullptr;
  if (!isa<AllocaInst>(variable))
    return nullptr;
  for (const User *user : variable->users())
    if (const auto *store = dyn_cast<StoreInst>(user); store && store->getOperand(1) == variable) {
      if (value)
        return nullptr;
      value = store->getValueOperand();
    }
  return value;
}

const Value *origin_of(const Value *pointer) {
  for (unsigned depth = 0;; depth++) {
    pointer = getUnderlyingObject(pointer);
    const auto *load = dyn_cast<LoadInst>(pointer);
    const Value *value = load ? only_value_of(load->getPointerOperand()) : nullptr;
    if (!value || depth == SEARCH_DEPTH)
      return pointer;
    pointer = value;
  }
}

// Whether two values are the same expression, such as two separate loads of `s->data`.
bool are_alike(const Value *a, const Value *b, unsigned depth = 0) {
  const auto *first = dyn_cast<Instruction>(a), *second = dyn_cast<Instruction>(b);
  return a == b || (first && second && isa<LoadInst, GetElementPtrInst, CastInst>(first) &&
                    first->isSameOperationAs(second) && depth < 2 * SEARCH_DEPTH &&
                    all_of(
                        zip(first->operand_values(), second->operand_values()),
                        [&](auto pair) {
                          return are_alike(std::get<0>(pair), std::get<1>(pair), depth + 1);
                        }));
}

void describe_overlaps(const CallBase &call, raw_ostream &report) {
  const DILocation *at = call.getDebugLoc();
  for (const Use &one : call.args()) {
    if (!one->getType()->isPointerTy() || isa<ConstantData>(origin_of(one)))
      continue;
    if (any_of(call.args(), [&](const Use &other) {
          return &other != &one && other->getType()->isPointerTy() &&
                 are_alike(origin_of(one), origin_of(other));
        }))
      report << "overlap\t" << call.getArgOperandNo(&one) << '\t' << (at ? at->getLine() : 0)
             << '\t' << last_field(at ? sys::path::filename(at->getFilename()) : "");
  }
}

} // namespace

void describe_owner(Module &module, StringRef root, const Place &place, bool with_callers,
                    raw_ostream &report) {
  const Function *owner = find_function(module, root);
  if (!owner || !holds(*owner, place)) {
    auto found = find_if(module, [&](const Function &other) { return holds(other, place); });
    owner = found == module.end() ? nullptr : &*found;
  }
  if (!owner || !owner->getSubprogram())
    return;
  report << "owner\t" << owner->getSubprogram()->getLine() << '\t'
         << owner->arg_size() - owner->hasStructRetAttr() << '\t' << last_field(owner->getName());
  unsigned position = 0;
  for (const Argument &argument : owner->args()) {
    if (argument.hasStructRetAttr())
      continue;
    if (argument.getType()->isPointerTy() && !argument.hasNoAliasAttr() && !argument.hasByValAttr())
      describe_pointer(argument, position, report);
    position++;
  }
  for (const Use &use : owner->uses())
    if (const auto *call = dyn_cast<CallBase>(use.getUser());
        with_callers && call && call->isCallee(&use))
      describe_overlaps(*call, report);
}

} // namespace optscope
