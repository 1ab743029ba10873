// Attributes each byte of machine code to a source line and an inline stack. While the AsmPrinter
// runs, we save the position wherever the debug location changes. After layout, the positions
// become offsets. No label is added, so the object file is unchanged.
//
// Spills, copies and padding have no location, and can be a quarter of the code. They get the
// inline stack that LLVM's debug information gives them: that of the previous instruction of their
// block, or if there is none, the part that the stacks before and after them have in common.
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
    const llvm::DILocation *location = instruction.getDebugLoc().get();
    last_location = location ? location : last_location;
    const Mark &last = marks.back();
    if (last_location != last.location || (location != nullptr) != last.has_line || last.is_padding)
      marks.push_back(
          {CodePosition(*printer.OutStreamer), last_location, false, false, location != nullptr});
  }

  void begin_inline_assembly(const llvm::AsmPrinter &printer);
  void end_function(const llvm::AsmPrinter &printer, uint32_t unit);

  // Call after the object is written and before the streamer is reset.
  void report(const llvm::MCAssembler &assembler, Stage &stage);

private:
  // The code up to the next mark has this location. With `is_end`, no code of the function follows.
  struct Mark {
    CodePosition position;
    const llvm::DILocation *location;
    bool is_padding, is_end;
    bool has_line = false; // if not, `location` is that of an earlier instruction, or null
  };

  struct Emitted {
    uint32_t unit;
    size_t end_mark;
    const llvm::MCSymbol *start;
  };

  uint32_t site_of(const llvm::DILocation &location, Stage &stage);
  uint32_t site_around(size_t index, size_t first, size_t end, Stage &stage);

  std::vector<Mark> marks;
  std::vector<Emitted> functions;
  const llvm::MachineBasicBlock *block = nullptr;
  const llvm::MachineInstr *last_instruction = nullptr; // in `block`
  const llvm::DILocation *last_location = nullptr;      // in `block`
  // The numbers of inlined calls. A call's location alone is not enough: when LLVM merges
  // instructions from two calls, it gives them line 0, and calls of other functions can share that.
  using Call = std::pair<const llvm::DILocation *, const llvm::DISubprogram *>;
  static Call call_around(const llvm::DILocation &inside) {
    return {inside.getInlinedAt(), inside.getScope()->getSubprogram()};
  }
  llvm::DenseMap<Call, uint32_t> sites;
  std::vector<uint32_t> parents = {0}; // by the number of an inlined call
};

} // namespace optscope
