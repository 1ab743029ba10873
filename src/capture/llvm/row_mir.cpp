// Describes the rows of a function's MIR: see row_writer.h. Patterns serve all functions of the
// module, but pieces only one. So a piece may have the number of an IR value, or of a stack object.
#include "capture/llvm/compat.h"
#include "capture/llvm/fingerprint.h"
#include "capture/llvm/row_writer.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/PseudoSourceValue.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

#include <cmath>

using namespace llvm;

namespace optscope {
namespace {

// Hashes the bytes from `first` up to `end`. Padding among them can only make equal things differ.
void hash_bytes(Hasher &hash, const void *first, const void *end) {
  const char *at = static_cast<const char *>(first), *stop = static_cast<const char *>(end);
  for (uint64_t word; stop - at >= 8; at += 8) {
    memcpy(&word, at, sizeof word);
    hash.add(word);
  }
  for (; at < stop; at++)
    hash.add(*at);
}

class MIRDescriber {
public:
  MIRDescriber(RowWriter &writer, const MachineFunction &code)
      : writer(writer), code(code), frame(code.getFrameInfo()), registers(code.getRegInfo()),
        register_names(code.getSubtarget().getRegisterInfo()),
        opcode_names(code.getSubtarget().getInstrInfo()),
        has_plain_immediates(code.getTarget().getTargetTriple().isX86() ||
                             code.getTarget().getTargetTriple().isAArch64()) {}

  void add_function() {
    writer.add_text(&code, fingerprint_properties(code),
                    [&](raw_ostream &out) { print_code_title(code, out); });
    SmallString<1024> objects; // what this shows varies with the version, so it is always printed
    raw_svector_ostream objects_out(objects);
    frame.print(code, objects_out);
    writer.add_text(&frame, hash_of(objects.str()), [&](raw_ostream &out) { out << objects; });
    writer.add_text(code.getConstantPool(), fingerprint_tables(code),
                    [&](raw_ostream &out) { print_code_tables(code, out); });
    for (const MachineBasicBlock &block : code) {
      writer.blocks++;
      bool has_instructions =
          any_of(block, [](const MachineInstr &each) { return !each.isDebugInstr(); });
      writer.add({&block, has_instructions ? unsigned{IR_ROW_BLOCK} : 0},
                 [&](auto &row) { describe_heading(row, block); });
      for (const MachineInstr &instruction : block.instrs())
        add_instruction(instruction);
      if (const auto &weight = block.IrrLoopHeaderWeight)
        writer.add_text(&weight, *weight, [&](raw_ostream &out) {
          out << "  ; Irreducible loop header weight: " << *weight << '\n';
        });
    }
    writer.add_text(&registers, 0, [&](raw_ostream &out) { print_code_end(code, out); });
  }

private:
  template <typename Row> void describe_register(Row &row, Register physical) {
    row.piece(hash_of("register", physical.id()),
              [&](raw_ostream &out) { out << printReg(physical, register_names); });
  }

  // ---- The lines before a block's instructions. LLVM cannot print these alone.

  template <typename Row>
  void describe_successors(Row &row, const MachineBasicBlock &block, bool as_percentages) {
    const char *separator = as_percentages ? "; %bb." : "  successors: %bb.";
    for (auto at = block.succ_begin(); at != block.succ_end(); ++at) {
      row.word(std::exchange(separator, ", %bb."));
      row.number("", (*at)->getNumber());
      if (block.Probs.empty())
        continue;
      BranchProbability chance = block.getSuccProbability(at);
      row.piece(hash_of("chance", chance.getNumerator(), as_percentages), [&](raw_ostream &out) {
        char text[32];
        double share = double(chance.getNumerator()) / chance.getDenominator();
        if (as_percentages)
          snprintf(text, sizeof text, "(%.2f%%)", rint(share * 100.0 * 100.0) / 100.0);
        else
          snprintf(text, sizeof text, "(0x%08x)", chance.getNumerator());
        out << text;
      });
    }
  }

  template <typename Row> void describe_heading(Row &row, const MachineBasicBlock &block) {
    Hasher name;
    name.add(block.getNumber(), block.getBasicBlock(), call_frame_size_of(block), writer.numbering);
    hash_bytes(name, &block.Alignment, &block.CachedMCSymbol); // flags, which vary with the version
    row.text(name.value, [&](raw_ostream &out) {
      block.printName(out << '\n',
                      MachineBasicBlock::PrintNameIr | MachineBasicBlock::PrintNameAttributes,
                      &writer.numbers());
      out << ":\n";
    });
    const char *separator = "; predecessors: %bb.";
    for (const MachineBasicBlock *other : block.predecessors()) {
      row.word(std::exchange(separator, ", %bb."));
      row.number("", other->getNumber());
    }
    if (!block.pred_empty())
      row.word("\n");
    describe_successors(row, block, false);
    if (!block.Probs.empty())
      describe_successors(row, block, true);
    if (!block.succ_empty())
      row.word("\n");
    bool has_live = !block.livein_empty() && registers.tracksLiveness();
    separator = "  liveins: ";
    for (const auto &live :
         has_live ? ArrayRef(block.LiveIns) : decltype(ArrayRef(block.LiveIns))()) {
      row.word(std::exchange(separator, ", "));
      describe_register(row, live.PhysReg);
      if (uint64_t lanes = live.LaneMask.getAsInteger(); !live.LaneMask.all())
        row.piece(hash_of("lanes", lanes), [&](raw_ostream &out) {
          char text[32];
          snprintf(text, sizeof text, ":0x%016llX", static_cast<unsigned long long>(lanes));
          out << text;
        });
    }
    if (!block.pred_empty() || !block.succ_empty() || has_live)
      row.word("\n");
  }

  // ---- Instructions

  // What "%stack.5.buffer" or "%fixed-stack.0" depends on, besides the index.
  uint64_t hash_stack_object(int index) const {
    return index < 0 ? hash_of(index, frame.getObjectIndexBegin())
                     : hash_of(index, frame.getObjectAllocation(index));
  }

  template <typename Row> void describe_register_operand(Row &row, const MachineOperand &operand) {
    Register number = operand.getReg();
    if (number.isVirtual()) {
      row.shape(flags_of(operand), registers.getRegClassOrRegBank(number).getOpaqueValue());
      if (LLT type = registers.getType(number); type.isValid()) // GlobalISel's
        row.shape(type.getUniqueRAWLLTData());
      if (StringRef name = registers.getVRegName(number); !name.empty())
        row.shape(name);
      else
        row.number("%", int32_t(number.virtRegIndex()));
    } else if (!number || operand.isImplicit()) {
      row.shape(flags_of(operand), number.id());
    } else {
      row.shape(flags_of(operand));
      describe_register(row, number);
    }
  }

  template <typename Row>
  void describe_operand(Row &row, const MachineInstr &instruction, const MachineOperand &operand) {
    if (operand.isReg())
      return describe_register_operand(row, operand);
    uint64_t flags = uint64_t(operand.getType()) << 32 | operand.getTargetFlags();
    if (operand.isImm()) {
      // Some immediates are printed as names, or say how later operands are printed.
      bool is_plain = has_plain_immediates && isInt<32>(operand.getImm()) &&
                      !instruction.isInlineAsm() &&
                      instruction.getOpcode() != TargetOpcode::STATEPOINT &&
                      !instruction.isOperandSubregIdx(unsigned(&operand - instruction.Operands));
      row.shape(flags, is_plain ? 0 : operand.getImm());
      if (is_plain)
        row.number("", int32_t(operand.getImm()));
    } else if (operand.isMBB()) {
      row.shape(flags);
      row.number("%bb.", operand.getMBB()->getNumber());
    } else if (operand.isMetadata() && !isa<DIExpression>(operand.getMetadata())) {
      row.shape(operand.getMetadata(), writer.numbering); // a variable's name and line are printed
    } else if (operand.isRegMask()) {
      const uint32_t *mask = operand.getRegMask();
      Hasher hash;
      hash_bytes(hash, mask, mask + MachineOperand::getRegMaskSize(register_names->getNumRegs()));
      row.shape(hash.value);
    } else {
      uint64_t key = operand.isFI()       ? hash_stack_object(operand.getIndex())
                     : operand.isGlobal() ? hash_of(operand.getGlobal(), operand.getOffset())
                                          : uint64_t(hash_value(operand));
      row.piece(hash_of(flags, key), [&](raw_ostream &out) {
        print_machine_operand(operand, out, writer.numbers(), register_names);
      });
    }
  }

  template <typename Row> void describe_memory(Row &row, const MachineMemOperand &memory) {
    Hasher key;
    hash_bytes(key, &memory, &memory + 1);
    if (const auto *slot = dyn_cast_or_null<FixedStackPseudoSourceValue>(memory.getPseudoValue()))
      key.add(hash_stack_object(slot->getFrameIndex()));
    row.piece(key.value, [&](raw_ostream &out) {
      SmallVector<StringRef, 0> scope_names;
      memory.print(out, writer.numbers(), scope_names, code.getFunction().getContext(), &frame,
                   opcode_names);
    });
  }

  template <typename Row> void describe_instruction(Row &row, const MachineInstr &instruction) {
    row.shape(&code.getSubtarget(),
              uint64_t(instruction.getOpcode()) << 32 | instruction.getFlags());
    for (const MachineOperand &operand : instruction.operands())
      describe_operand(row, instruction, operand);
    // Symbols and markers of all kinds are in an object that is replaced when one of them changes.
    if (instruction.Info && !instruction.Info.template is<MachineInstr::EIIK_MMO>())
      row.shape(instruction.Info.Storage.Value, writer.numbering);
    if (unsigned number = instruction.peekDebugInstrNum())
      row.number("debug-instr-number ", int32_t(number));
    const DebugLoc &location = instruction.getDebugLoc();
    if (location)
      row.metadata(location.get());
    row.shape(instruction.memoperands().size(), bool(location));
    for (const MachineMemOperand *memory : instruction.memoperands())
      describe_memory(row, *memory);
    if (location)
      row.piece(hash_of("place", location.get()), [&](raw_ostream &out) { location.print(out); });
  }

  void print_instruction(const MachineInstr &instruction, raw_ostream &out) {
    bool is_inside = instruction.isInsideBundle(), goes_on = instruction.isBundledWithSucc();
    out << (is_inside ? "    " : "  ");
    instruction.print(out, writer.numbers(), /*IsStandalone=*/true, /*SkipOpers=*/false,
                      /*SkipDebugLoc=*/false, /*AddNewLine=*/false, opcode_names);
    out << (is_inside == goes_on ? "\n" : goes_on ? " {\n" : "\n  }\n");
  }

  void add_instruction(const MachineInstr &instruction) {
    bool has_mark = !instruction.isDebugInstr() && !instruction.isInsideBundle();
    writer.add(
        {&instruction, has_mark ? unsigned{IR_ROW_INSTRUCTION} : 0, instruction.getOpcode(),
         nullptr, instruction.getDebugLoc().get()},
        [&](auto &row) { describe_instruction(row, instruction); },
        [&](raw_ostream &out) { print_instruction(instruction, out); });
  }

  RowWriter &writer;
  const MachineFunction &code;
  const MachineFrameInfo &frame;
  const MachineRegisterInfo &registers;
  const TargetRegisterInfo *register_names;
  const TargetInstrInfo *opcode_names;
  bool has_plain_immediates; // other targets may have a MIRFormatter, which prints some as names
};

} // namespace

void describe_mir(RowWriter &writer, const MachineFunction &code) {
  MIRDescriber(writer, code).add_function();
}

} // namespace optscope
