// The bytes of machine code that each source line has given a function, and through which inlined
// calls. Positions are noted wherever the location changes, and read once the assembler has laid
// them out, so that the object stays as it is.
#pragma once

#include "capture/llvm/compat.h"
#include "capture/llvm/stage.h"

#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/MachineFunction.h>

#include <vector>

namespace optscope {

class CodeLines {
public:
  // Call before and after the printer starts `next`, which it may align or put in a new section.
  void end_block(const llvm::AsmPrinter &printer, const llvm::MachineBasicBlock &next);
  void begin_block(const llvm::AsmPrinter &printer, const llvm::MachineBasicBlock &next);

  void begin_instruction(const llvm::AsmPrinter &printer, const llvm::MachineInstr &instruction) {
    last_instruction = &instruction;
    if (instruction.getDebugLoc().get() != marks.back().location || marks.back().is_padding)
      mark(printer, instruction.getDebugLoc().get());
  }

  void begin_inline_assembly(const llvm::AsmPrinter &printer);
  void end_function(const llvm::AsmPrinter &printer, uint32_t unit);

  // Call after the object is written and before the streamer is reset.
  void report(const llvm::MCAssembler &assembler, Stage &stage);

private:
  // It holds up to the next mark, unless it ends a function or its part in a section.
  struct Mark {
    CodePosition position;
    const llvm::DILocation *location;
    bool is_padding, is_end;
  };

  struct Emitted {
    uint32_t unit;
    size_t end_mark;
    const llvm::MCSymbol *start;
  };

  void mark(const llvm::AsmPrinter &printer, const llvm::DILocation *location);
  uint32_t site_of(const llvm::DILocation &location, Stage &stage);

  std::vector<Mark> marks;
  std::vector<Emitted> functions;
  const llvm::MachineBasicBlock *block = nullptr;
  const llvm::MachineInstr *last_instruction = nullptr;     // in that block
  llvm::DenseMap<const llvm::DILocation *, uint32_t> sites; // by the call
};

} // namespace optscope
