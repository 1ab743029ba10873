#include "capture/llvm/printer.h"

#include "capture/llvm/compat.h"
#include "capture/llvm/stage.h"

#include <llvm/CodeGen/MachineConstantPool.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

// Weak, because a static LLVM may lack them.
void optscope_print_tables(const MachineJumpTableInfo *tables, raw_ostream &out) __asm__(
    "_ZNK4llvm20MachineJumpTableInfo5printERNS_11raw_ostreamE") __attribute__((weak));
void optscope_print_pool(const MachineConstantPool *pool, raw_ostream &out) __asm__(
    "_ZNK4llvm19MachineConstantPool5printERNS_11raw_ostreamE") __attribute__((weak));

namespace optscope {
namespace {

// LLVM uniques types, constants, attributes and metadata, so hashing their addresses is enough.
class Hasher {
public:
  uint64_t value = 1;

  void add(uint64_t part) { value = (value + part) * 0x9e3779b97f4a7c15U + (value >> 31); }
  void add(const void *address) { add(uint64_t(reinterpret_cast<uintptr_t>(address))); }

  void add_named(const Value &named) {
    add(&named);
    if (named.hasName())
      add(uint64_t(hash_value(named.getName())));
  }

  template <typename Attached> void add_metadata(const Attached &attached) {
    attachments.clear();
    if constexpr (std::is_same_v<Attached, Instruction>)
      attached.getAllMetadataOtherThanDebugLoc(attachments);
    else
      attached.getAllMetadata(attachments);
    for (const auto &[kind, node] : attachments) {
      add(uint64_t(kind));
      add(node);
    }
  }

private:
  SmallVector<std::pair<unsigned, MDNode *>, 8> attachments;
};

// What an instruction holds besides its operands and flags.
void hash_extra_fields(Hasher &hash, const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction)) {
    hash.add(call->getAttributes().getRawPointer());
    hash.add(call->getFunctionType());
  } else if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction)) {
    hash.add(address->getSourceElementType());
  } else if (const auto *phi = dyn_cast<PHINode>(&instruction)) {
    for (const BasicBlock *block : phi->blocks())
      hash.add(block);
  } else if (const auto *slot = dyn_cast<AllocaInst>(&instruction)) {
    hash.add(slot->getAllocatedType());
  } else if (const auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
    hash.add(shuffle->getShuffleMaskForBitcode());
  } else if (const auto *extract = dyn_cast<ExtractValueInst>(&instruction)) {
    for (unsigned index : extract->indices())
      hash.add(uint64_t(index));
  } else if (const auto *insert = dyn_cast<InsertValueInst>(&instruction)) {
    for (unsigned index : insert->indices())
      hash.add(uint64_t(index));
  }
}

void hash_debug(Hasher &hash, const Instruction &instruction) {
  hash.add(instruction.getDebugLoc().get());
  for (const auto &record : debug_records_of(instruction))
    hash.add(&record);
  for_each_variable_record(instruction, [&](const auto &variable) {
    hash.add(variable.getRawLocation());
    hash.add(variable.getRawExpression());
  });
}

void hash_ir(Hasher &hash, const Function &function, bool with_debug) {
  hash.add(function.getAttributes().getRawPointer());
  hash.add(function.getFunctionType());
  hash.add(function.hasPersonalityFn() ? function.getPersonalityFn() : nullptr);
  hash.add(function.getComdat());
  hash.add(uint64_t(function.getLinkage()) << 48 | uint64_t(function.getCallingConv()) << 32 |
           uint64_t(function.getUnnamedAddr()) << 24 | function.getVisibility() << 20 |
           function.isDSOLocal() << 16 | function.getGlobalValueSubClassData());
  hash.add_metadata(function);
  for (const BasicBlock &block : function) {
    hash.add_named(block);
    for (const Use &use : block.uses()) // their order shows in the "; preds" comment
      hash.add(use.getUser());
    for (const Instruction &instruction : block) {
      if (with_debug)
        hash_debug(hash, instruction);
      else if (isa<DbgInfoIntrinsic>(instruction))
        continue;
      hash.add_named(instruction);
      hash.add(instruction.getType());
      hash.add(uint64_t(instruction.getValueID()) << 32 |
               instruction.getSubclassDataFromValue() << 8 |
               instruction.getRawSubclassOptionalData());
      for (const Value *operand : instruction.operand_values())
        hash.add(operand);
      hash_extra_fields(hash, instruction);
      if (instruction.hasMetadataOtherThanDebugLoc())
        hash.add_metadata(instruction);
    }
  }
}

void hash_operand(Hasher &hash, const MachineOperand &operand,
                  const MachineRegisterInfo &registers) {
  if (!operand.isReg()) {
    hash.add(operand.isImm() ? uint64_t(operand.getImm()) : uint64_t(hash_value(operand)));
    return;
  }
  Register number = operand.getReg();
  hash.add(uint64_t(number.id()) << 32 | operand.getSubReg() << 16 | operand.TiedTo << 8 |
           operand.IsDef << 6 | operand.IsImp << 5 | operand.IsDeadOrKill << 4 |
           operand.IsRenamable << 3 | operand.IsUndef << 2 | operand.IsInternalRead << 1 |
           operand.IsEarlyClobber);
  if (number.isVirtual())
    hash.add(registers.getRegClassOrRegBank(number).getOpaqueValue());
}

void hash_frame(Hasher &hash, const MachineFunction &code) {
  const MachineFrameInfo &frame = code.getFrameInfo();
  for (int slot = frame.getObjectIndexBegin(); slot < frame.getObjectIndexEnd(); slot++) {
    const auto &object = frame.Objects[slot + frame.getNumFixedObjects()];
    hash.add(uint64_t(object.SPOffset) << 8 | Log2(object.Alignment));
    hash.add(object.Size);
  }
  hash.add(uint64_t(code.getConstantPool()->getConstants().size()));
  if (const MachineJumpTableInfo *tables = code.getJumpTableInfo())
    for (const MachineJumpTableEntry &table : tables->getJumpTables())
      for (const MachineBasicBlock *target : table.MBBs)
        hash.add(target);
  for (const auto &[physical, virtual_register] : code.getRegInfo().liveins())
    hash.add(uint64_t(physical.id()) << 32 | virtual_register.id());
  for (unsigned i = 0; i <= unsigned(MachineFunctionProperties::Property::LastProperty); i++)
    hash.add(uint64_t(code.getProperties().hasProperty(MachineFunctionProperties::Property(i))));
}

void hash_code(Hasher &hash, const MachineFunction &code, bool with_debug) {
  hash_frame(hash, code);
  for (const MachineBasicBlock &block : code) {
    hash.add(uint64_t(block.getNumber()) << 16 | Log2(block.getAlignment()) << 8 |
             block.hasAddressTaken() << 1 | block.isEHPad());
    hash.add(block.getBasicBlock());
    for (const MachineBasicBlock *other : block.predecessors())
      hash.add(other);
    for (const MachineBasicBlock *other : block.successors())
      hash.add(other);
    for (BranchProbability probability : block.Probs)
      hash.add(uint64_t(probability.getNumerator()));
    for (const MachineBasicBlock::RegisterMaskPair &live : block.liveins_dbg())
      hash.add(uint64_t(live.PhysReg));
    for (const MachineInstr &instruction : block.instrs()) {
      if (instruction.isDebugInstr() && !with_debug)
        continue;
      hash.add(with_debug ? instruction.getDebugLoc().get() : nullptr);
      hash.add(uint64_t(instruction.getOpcode()) << 32 | instruction.getFlags());
      for (const MachineOperand &operand : instruction.operands())
        hash_operand(hash, operand, code.getRegInfo());
      for (const MachineMemOperand *memory : instruction.memoperands()) {
        hash.add(memory);
        hash.add(memory->getPointerInfo().V.getOpaqueValue());
        hash.add(memory->getAAInfo().TBAA);
      }
    }
  }
}

} // namespace

Body::Body(const Function &function, MachineModuleInfo *machine)
    : function(function), code(machine ? machine->getMachineFunction(function) : nullptr) {
  if (code && code->empty())
    code = nullptr;
}

uint64_t fingerprint(const Body &body, bool with_debug) {
  Hasher hash;
  if (body.code)
    hash_code(hash, *body.code, with_debug);
  else
    hash_ir(hash, body.function, with_debug);
  return hash.value;
}

bool is_wanted(const Function &function) {
  bool needs_name = recorder_settings()->ir.filter[0] && &llvm::demangle;
  std::string name = needs_name ? demangle(function.getName().str()) : "";
  return function.hasName() && recorder_wants_ir(text_of(function.getName()), name.c_str());
}

// Attribute groups (#0, #1) are numbered with the whole module, so a new one needs a new tracker.
void Printer::prepare(const Function &function) {
  if (numbers && numbered_attributes.contains(function.getAttributes().getFnAttrs().SetNode))
    return;
  numbers = std::make_unique<ModuleSlotTracker>(function.getParent(), false);
  numbered_attributes.clear();
  for (const Function &other : *function.getParent())
    numbered_attributes.insert(other.getAttributes().getFnAttrs().SetNode);
}

// Prints what MachineFunction::print() does, but with the cached ModuleSlotTracker.
void Printer::print_code(const MachineFunction &code, raw_ostream &out) {
  out << "# Machine code for function " << code.getName() << ": ";
  code.getProperties().print(out);
  out << '\n';
  code.getFrameInfo().print(code, out);
  if (code.getJumpTableInfo() && &optscope_print_tables)
    optscope_print_tables(code.getJumpTableInfo(), out);
  if (&optscope_print_pool)
    optscope_print_pool(code.getConstantPool(), out);
  const TargetRegisterInfo *names = code.getSubtarget().getRegisterInfo();
  const char *separator = "Function Live Ins: ";
  for (const auto &[physical, copy] : code.getRegInfo().liveins()) {
    out << std::exchange(separator, ", ") << printReg(physical, names);
    if (copy)
      out << " in " << printReg(copy, names);
  }
  out << (code.getRegInfo().livein_empty() ? "" : "\n");
  numbers->incorporateFunction(code.getFunction());
  for (const MachineBasicBlock &block : code)
    block.print(out << '\n', *numbers, nullptr, /*IsStandalone=*/true);
  out << "\n# End machine code for function " << code.getName() << ".\n";
}

void Printer::print(const Body &body, raw_ostream &out) {
  prepare(body.function);
  if (body.code) {
    print_code(*body.code, out);
  } else {
    static_cast<const Value &>(body.function).print(out, *numbers);
    numbers->F = nullptr; // print() dropped the local slots, so the tracker must redo them
  }
}

} // namespace optscope
