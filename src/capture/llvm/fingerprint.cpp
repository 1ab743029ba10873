#include "capture/llvm/fingerprint.h"

#include "capture/llvm/compat.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/CodeGen/MachineConstantPool.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace optscope {
namespace {

using Attachments = SmallVector<std::pair<unsigned, MDNode *>, 8>;

void hash_debug(Hasher &hash, const Instruction &instruction) {
  hash.add(instruction.getDebugLoc().get());
  for (const auto &record : debug_records_of(instruction))
    hash.add(&record);
  for_each_variable_record(instruction, [&](const auto &variable) {
    hash.add(variable.getRawLocation(), variable.getRawExpression());
  });
}

// Each instruction has a Hasher of its own, so that the processor can work on several at once.
uint64_t hash_instruction(const Instruction &instruction, Attachments &attachments) {
  Hasher hash;
  hash.add(instruction.getType(), flags_of(instruction));
  if (instruction.hasName())
    hash.add(instruction.getName());
  for (const Value *operand : instruction.operand_values())
    hash.add(operand);
  for_each_field(instruction, [&](auto... words) { hash.add(words...); });
  if (const auto *phi = dyn_cast<PHINode>(&instruction))
    for (const BasicBlock *block : phi->blocks())
      hash.add(block);
  else if (const auto *choice = dyn_cast<SwitchInst>(&instruction))
    for (const auto &each : choice->cases()) // since LLVM 22 these are not operands
      hash.add(each.getCaseValue());
  if (instruction.hasMetadataOtherThanDebugLoc()) {
    attachments.clear();
    instruction.getAllMetadataOtherThanDebugLoc(attachments);
    for (const auto &[kind, node] : attachments)
      hash.add(kind, node);
  }
  return hash.value;
}

template <bool with_debug, typename Reach>
void hash_block(Hasher &hash, const BasicBlock &block, Attachments &attachments, Reach reach) {
  hash.add(&block);
  if (block.hasName())
    hash.add(block.getName());
  for (const Use &use : block.uses()) // their order shows in the "; preds" comment
    hash.add(use.getUser());
  for (const Instruction &instruction : block) {
    reach(&instruction);
    if (with_debug)
      hash_debug(hash, instruction);
    else if (isa<DbgInfoIntrinsic>(instruction))
      continue;
    hash.add(&instruction, hash_instruction(instruction, attachments));
  }
}

template <bool with_debug>
[[gnu::flatten]] uint64_t hash_ir(const Function &function, Trail &trail) {
  Hasher hash;
  hash.add(fingerprint_signature(function));
  Attachments attachments;
  function.getAllMetadata(attachments);
  for (const auto &[kind, node] : attachments)
    hash.add(kind, node);
  // Walking a large function mostly waits for memory, since each instruction tells where the next
  // is. So those that came a little later in the last walk are fetched ahead.
  constexpr size_t AHEAD = 12;
  size_t count = 0;
  for (const BasicBlock &block : function)
    hash_block<with_debug>(hash, block, attachments, [&](const Instruction *instruction) {
      if (count + AHEAD >= trail.size())
        trail.resize(2 * (count + AHEAD), instruction);
      prefetch_instruction(trail[count + AHEAD]);
      trail[count++] = instruction;
    });
  return hash.value;
}

uint64_t hash_instruction(const MachineInstr &instruction, const MachineRegisterInfo &registers) {
  Hasher hash;
  hash.add(instruction.getOpcode(), instruction.getFlags());
  for (const MachineOperand &operand : instruction.operands())
    if (operand.isReg()) {
      Register number = operand.getReg();
      hash.add(number.isVirtual() ? registers.getRegClassOrRegBank(number).getOpaqueValue()
                                  : nullptr,
               uint64_t(number.id()) << 32 | flags_of(operand));
    } else if (operand.isImm() || operand.isMBB() || operand.isRegMask()) {
      hash.add(operand.Contents.ImmVal); // or the address that shares its place
    } else if (operand.isFI()) {
      hash.add(operand.getType(), operand.getIndex());
    } else if (operand.isGlobal()) {
      hash.add(operand.getGlobal(), operand.getOffset(), operand.getTargetFlags());
    } else {
      hash.add(hash_value(operand));
    }
  for (const MachineMemOperand *memory : instruction.memoperands())
    hash.add(memory->getPointerInfo().V.getOpaqueValue(), memory->getAAInfo().TBAA, memory);
  return hash.value;
}

template <bool with_debug> [[gnu::flatten]] uint64_t hash_mir(const MachineFunction &code) {
  Hasher hash;
  hash.add(fingerprint_properties(code), fingerprint_tables(code),
           shows_save_points(code.getFrameInfo()));
  for (const auto &object : code.getFrameInfo().Objects)
    hash.add(uint64_t(object.SPOffset) << 8 | Log2(object.Alignment), object.Size);
  for (const MachineBasicBlock &block : code) {
    hash.add(block.getBasicBlock(), uint64_t(block.getNumber()) << 16 |
                                        Log2(block.getAlignment()) << 8 |
                                        block.hasAddressTaken() << 1 | block.isEHPad());
    for (const MachineBasicBlock *other : block.predecessors())
      hash.add(other);
    for (const MachineBasicBlock *other : block.successors())
      hash.add(other);
    for (BranchProbability probability : block.Probs)
      hash.add(probability.getNumerator());
    for (const MachineBasicBlock::RegisterMaskPair &live : block.liveins_dbg())
      hash.add(live.PhysReg);
    for (const MachineInstr &instruction : block.instrs())
      if (with_debug || !instruction.isDebugInstr())
        hash.add(with_debug ? instruction.getDebugLoc().get() : nullptr,
                 hash_instruction(instruction, code.getRegInfo()));
  }
  return hash.value;
}

} // namespace

uint64_t fingerprint_signature(const Function &function) {
  return hash_of(function.getAttributes().getRawPointer(), function.getFunctionType(),
                 function.hasPersonalityFn() ? function.getPersonalityFn() : nullptr,
                 function.getComdat(),
                 uint64_t(function.getLinkage()) << 48 | uint64_t(function.getCallingConv()) << 32 |
                     uint64_t(function.getUnnamedAddr()) << 24 | function.getVisibility() << 20 |
                     function.isDSOLocal() << 16 | function.getGlobalValueSubClassData());
}

uint64_t fingerprint_properties(const MachineFunction &code) {
  uint64_t bits = 0;
  for (unsigned i = 0; i <= unsigned(MachineFunctionProperties::Property::LastProperty); i++)
    bits = bits << 1 | code.getProperties().hasProperty(MachineFunctionProperties::Property(i));
  return bits;
}

uint64_t fingerprint_tables(const MachineFunction &code) {
  Hasher hash;
  for (const MachineConstantPoolEntry &entry : code.getConstantPool()->getConstants())
    hash.add(entry.Val.ConstVal, Log2(entry.getAlign()));
  if (const MachineJumpTableInfo *tables = code.getJumpTableInfo())
    for (const MachineJumpTableEntry &table : tables->getJumpTables()) {
      hash.add(table.MBBs.size());
      for (const MachineBasicBlock *target : table.MBBs)
        hash.add(target->getNumber());
    }
  for (const auto &[physical, virtual_register] : code.getRegInfo().liveins())
    hash.add(physical.id(), virtual_register.id());
  return hash.value;
}

uint64_t fingerprint_loop(const Loop &loop) {
  Hasher hash;
  Attachments attachments;
  auto add = [&](const BasicBlock *block) {
    hash_block<false>(hash, *block, attachments, [](const Instruction *) {});
  };
  for (const BasicBlock *block : predecessors(loop.getHeader()))
    add(block);
  SmallPtrSet<const BasicBlock *, 32> seen;
  for (const BasicBlock *block : loop.blocks())
    for (const BasicBlock *next : successors(block))
      if (seen.insert(next).second)
        add(next);
  return hash.value;
}

uint64_t fingerprint(const Body &body, bool with_debug) {
  Trail trail;
  return fingerprint(body, with_debug, trail);
}

uint64_t fingerprint(const Body &body, bool with_debug, Trail &trail) {
  if (body.code)
    return with_debug ? hash_mir<true>(*body.code) : hash_mir<false>(*body.code);
  return with_debug ? hash_ir<true>(body.function, trail) : hash_ir<false>(body.function, trail);
}

} // namespace optscope
