#include "capture/llvm/assumptions.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace optscope {
namespace {

bool is_intrinsic(const Value &value, Intrinsic::ID id) {
  const auto *call = dyn_cast<IntrinsicInst>(&value);
  return call && call->getIntrinsicID() == id;
}

// ---- Variables

// Follows the paths from the start of a variable's life to its first write. Returns the nearest
// instruction on them that reads it or, failing that, one that is given its address.
const Instruction *first_use_before_write(const AllocaInst &variable, const Instruction &start) {
  const Instruction *other_use = nullptr;
  SetVector<const Instruction *> paths;
  paths.insert(start.getNextNode());
  for (size_t i = 0; i < paths.size(); i++)
    for (const Instruction *at = paths[i]; at; at = at->getNextNode()) {
      if (at->isTerminator())
        for (const BasicBlock *next : successors(at))
          paths.insert(&next->front());
      if (!is_contained(at->operand_values(), &variable))
        continue;
      const auto *store = dyn_cast<StoreInst>(at);
      if (at->isLifetimeStartOrEnd() ||
          (store && store->getPointerOperand() == &variable &&
           store->getValueOperand()->getType() == variable.getAllocatedType()))
        break;
      if (isa<LoadInst>(at))
        return at;
      other_use = other_use ? other_use : at;
    }
  return other_use;
}

SmallVector<Instruction *, 1> starts_of(AllocaInst &variable) {
  SmallVector<Instruction *, 1> starts;
  for (User *user : variable.users())
    if (is_intrinsic(*user, Intrinsic::lifetime_start))
      starts.push_back(cast<Instruction>(user));
  if (starts.empty())
    starts.push_back(&variable);
  return starts;
}

void add_variable(std::vector<Site> &sites, AllocaInst &variable) {
  const Instruction *start = starts_of(variable).back();
  const Instruction *use = first_use_before_write(variable, *start);
  if (!use)
    return;
  // Which part of an array or a structure is read too early is not known, so name its declaration.
  const DILocation *declared = start->getDebugLoc().get();
  sites.push_back({&variable, isa<LoadInst>(use) || !declared ? use->getDebugLoc().get() : declared,
                   declared ? declared->getLine() : 0, uint32_t(sites.size() + 1)});
}

void fill_variable(AllocaInst &variable, uint8_t byte) {
  TypeSize size =
      variable.getModule()->getDataLayout().getTypeAllocSize(variable.getAllocatedType());
  if (size.isScalable())
    return;
  for (Instruction *start : starts_of(variable)) {
    IRBuilder<> builder(start->getNextNode());
    Value *count = builder.CreateZExtOrTrunc(variable.getArraySize(), builder.getInt64Ty());
    builder.CreateMemSet(&variable, builder.getInt8(byte),
                         builder.CreateMul(count, builder.getInt64(size.getKnownMinValue())),
                         variable.getAlign());
  }
}

// ---- Loops. The front end puts a loop's metadata on each branch back to its first block.

const DILocation *loop_start(const Instruction &branch) {
  for (const MDOperand &operand : branch.getMetadata(LLVMContext::MD_loop)->operands())
    if (const auto *location = dyn_cast_or_null<DILocation>(operand.get()))
      return location;
  return branch.getDebugLoc().get();
}

bool loop_only_reads(const Instruction &branch) {
  SetVector<const BasicBlock *> body;
  body.insert(branch.getSuccessor(0));
  body.insert(branch.getParent());
  for (size_t i = 1; i < body.size(); i++)
    body.insert(pred_begin(body[i]), pred_end(body[i]));
  for (const BasicBlock *block : body)
    for (const Instruction &instruction : *block) {
      const auto *store = dyn_cast<StoreInst>(&instruction);
      if (store ? !isa<AllocaInst>(store->getPointerOperand())
                : instruction.mayWriteToMemory() && !instruction.isLifetimeStartOrEnd())
        return false;
    }
  return true;
}

// ---- The rest

// The operand that is null, in a test of a pointer. rustc converts the pointer to an integer first.
Use *null_in_test(Instruction &instruction) {
  const auto *test = dyn_cast<ICmpInst>(&instruction);
  for (unsigned i = 0; test && test->isEquality() && i < 2; i++) {
    const auto *constant = dyn_cast<Constant>(test->getOperand(i));
    Type *type = test->getOperand(i)->getType();
    if (constant && constant->isNullValue() &&
        (type->isPointerTy() ? type->getPointerAddressSpace() == 0
                             : isa<PtrToIntInst>(test->getOperand(1 - i))))
      return &instruction.getOperandUse(i);
  }
  return nullptr;
}

// A weak symbol that nothing defines is null, but the optimizer cannot know that.
Constant *hidden_null(Module &module, Type *type) {
  auto *symbol = cast<GlobalVariable>(
      module.getOrInsertGlobal("optscope_null", Type::getInt8Ty(module.getContext()))
          ->stripPointerCasts());
  symbol->setLinkage(GlobalValue::ExternalWeakLinkage);
  return ConstantExpr::getPointerCast(symbol, type);
}

bool makes_assumption(assumption kind, Instruction &instruction) {
  switch (kind) {
  case ASSUMES_NOT_NULL:
    return null_in_test(instruction);
  case ASSUMES_LOOP_ENDS:
  case ASSUMES_NO_OTHER_USER:
    return isa<BranchInst>(instruction) && instruction.getMetadata(LLVMContext::MD_loop) &&
           (kind == ASSUMES_LOOP_ENDS || loop_only_reads(instruction));
  case ASSUMES_NO_OVERFLOW:
    return is_intrinsic(instruction, Intrinsic::abs) ||
           (isa<OverflowingBinaryOperator>(instruction) &&
            instruction.getRawSubclassOptionalData());
  case ASSUMES_STRICT_TYPES: {
    // A local variable's own accesses are told apart by their address, and not by their type.
    const Value *address = getLoadStorePointerOperand(&instruction);
    return instruction.getMetadata(LLVMContext::MD_tbaa_struct) ||
           (instruction.getMetadata(LLVMContext::MD_tbaa) && !isa_and_nonnull<AllocaInst>(address));
  }
  case ASSUMES_IN_BOUNDS:
    return isa<GetElementPtrInst>(instruction) && instruction.getRawSubclassOptionalData();
  case ASSUMES_FAST_MATH:
    return isa<FPMathOperator>(instruction) && instruction.getRawSubclassOptionalData();
  default:
    return false;
  }
}

} // namespace

std::vector<Site> assumption_sites(assumption kind, Function &function) {
  std::vector<Site> sites;
  for (Argument &parameter : function.args())
    if (kind == ASSUMES_RESTRICT && parameter.hasNoAliasAttr() && !parameter.hasStructRetAttr())
      sites.push_back({&parameter, nullptr, 0, parameter.getArgNo() + 1});
  for (Instruction &instruction : instructions(function)) {
    auto *variable = dyn_cast<AllocaInst>(&instruction);
    if (variable && (kind == ASSUMES_INITIALIZED || kind == ASSUMES_ANY_VALUE))
      add_variable(sites, *variable);
    else if (makes_assumption(kind, instruction))
      sites.push_back({&instruction, isa<BranchInst>(instruction)
                                         ? loop_start(instruction)
                                         : instruction.getDebugLoc().get()});
  }
  return sites;
}

void assumption_drop(assumption kind, Function &function, const Site &site) {
  if (auto *parameter = dyn_cast<Argument>(site.value)) {
    parameter->removeAttr(Attribute::NoAlias);
    return;
  }
  auto &instruction = *cast<Instruction>(site.value);
  switch (kind) {
  case ASSUMES_NOT_NULL: {
    Use &null = *null_in_test(instruction);
    null.set(hidden_null(*function.getParent(), null->getType()));
    break;
  }
  case ASSUMES_NO_OTHER_USER: {
    IRBuilder<> builder(&instruction);
    FunctionType *type = FunctionType::get(builder.getVoidTy(), false);
    builder.CreateCall(type, InlineAsm::get(type, "", "~{memory}", /*hasSideEffects=*/true));
    break;
  }
  case ASSUMES_LOOP_ENDS: // C++ marks the function too. Its other loops keep their own marks
    function.removeFnAttr(Attribute::MustProgress);
    instruction.setMetadata(LLVMContext::MD_loop, nullptr);
    break;
  case ASSUMES_INITIALIZED:
  case ASSUMES_ANY_VALUE:
    fill_variable(cast<AllocaInst>(instruction), kind == ASSUMES_INITIALIZED ? 0 : 0xaa);
    break;
  case ASSUMES_STRICT_TYPES:
    instruction.setMetadata(LLVMContext::MD_tbaa, nullptr);
    instruction.setMetadata(LLVMContext::MD_tbaa_struct, nullptr);
    break;
  default: // the rest are flags of the instruction
    instruction.clearSubclassOptionalData();
    if (is_intrinsic(instruction, Intrinsic::abs))
      instruction.setOperand(1, ConstantInt::getFalse(function.getContext()));
  }
}

} // namespace optscope
