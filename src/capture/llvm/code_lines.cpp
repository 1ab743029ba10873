#include "capture/llvm/code_lines.h"

#include <optional>

using namespace llvm;

namespace optscope {

void CodeLines::end_block(const AsmPrinter &printer, const MachineBasicBlock &next) {
  if (block && (next.isBeginSection() || next.getAlignment() > 1))
    marks.push_back({CodePosition(*printer.OutStreamer), nullptr, true, next.isBeginSection()});
}

void CodeLines::begin_block(const AsmPrinter &printer, const MachineBasicBlock &next) {
  if (!block || marks.back().is_padding)
    marks.push_back({CodePosition(*printer.OutStreamer), nullptr, false, false});
  block = &next;
  last_instruction = nullptr;
  last_location = nullptr;
}

// emitInlineAsmStart() is not given the instruction, so find the block's next inline asm.
void CodeLines::begin_inline_assembly(const AsmPrinter &printer) {
  if (!block) // module-level asm, outside any function
    return;
  auto next = last_instruction ? std::next(last_instruction->getIterator()) : block->instr_begin();
  while (next != block->instr_end() && !next->isInlineAsm())
    ++next;
  if (next != block->instr_end())
    begin_instruction(printer, *next);
}

void CodeLines::end_function(const AsmPrinter &printer, uint32_t unit) {
  // In a split function the printer has gone back to the first section by now.
  if (!printer.MF->back().sameSection(&printer.MF->front()))
    marks.push_back({CodePosition(*printer.MF->back().getEndSymbol()), nullptr, false, true});
  else
    marks.push_back({CodePosition(*printer.OutStreamer), nullptr, false, true});
  functions.push_back({unit, marks.size(), printer.CurrentFnSymForSize});
  block = nullptr;
}

// Logs the inlined calls around `location`, each once, and returns the innermost's number, or 0.
uint32_t CodeLines::site_of(const DILocation &location, Stage &stage) {
  SmallVector<const DILocation *, 8> unknown;
  uint32_t site = 0;
  for (const DILocation *at = &location; at->getInlinedAt(); at = at->getInlinedAt()) {
    if ((site = sites.lookup(call_around(*at))))
      break;
    unknown.push_back(at);
  }
  for (const DILocation *inside : reverse(unknown)) {
    const DISubprogram *callee = inside->getScope()->getSubprogram();
    log_inline_site head = {site, stage.file_of(callee->getFile()), callee->getLine()};
    StringRef linkage_name = callee->getLinkageName();
    slice name = text_of(linkage_name.empty() ? callee->getName() : linkage_name);
    recorder_note(stage.log(), LOG_INLINE_SITE, bytes_of(head), {}, &name, 1);
    parents.push_back(site);
    site = sites.size() + 1;
    sites[call_around(*inside)] = site;
  }
  return site;
}

// The innermost inlined call that holds both the location before a mark and the one after it, or 0.
// The function's marks are those from `first` up to `end`.
uint32_t CodeLines::site_around(size_t index, size_t first, size_t end, Stage &stage) {
  size_t before = index, after = index;
  while (before > first && !marks[before].location)
    before--;
  while (after + 1 < end && !marks[after].location)
    after++;
  if (!marks[before].location || !marks[after].location)
    return 0;
  uint32_t one = site_of(*marks[before].location, stage);
  uint32_t other = site_of(*marks[after].location, stage);
  while (one != other) { // a call has a higher number than those around it
    uint32_t &inner = one > other ? one : other;
    inner = parents[inner];
  }
  return one;
}

void CodeLines::report(const MCAssembler &assembler, Stage &stage) {
  std::vector<log_code_line> lines;
  size_t index = 0;
  for (const Emitted &function : functions) {
    lines.clear();
    // Bytes between the function's symbol and its first block are counted with the first mark.
    uint64_t from = offset_of(assembler, *function.start);
    uint32_t around = 0; // the site of a run of marks that have no location
    for (size_t first = index; index + 1 < function.end_mark; index++) {
      const Mark &mark = marks[index];
      uint64_t to = marks[index + 1].position.offset(assembler);
      uint32_t bytes = mark.is_end || to < from ? 0 : uint32_t(to - from);
      from = to;
      const DILocation *at = mark.location;
      if (!at && (index == first || marks[index - 1].location))
        around = site_around(index, first, function.end_mark, stage);
      if (!bytes)
        continue;
      uint32_t site = at ? site_of(*at, stage) : around;
      if (at && mark.has_line && at->getLine())
        lines.push_back({site, stage.file_of(at->getFile()), at->getLine(), bytes});
      else
        lines.push_back({site, 0, mark.is_padding ? LOG_PADDING : LOG_NO_LOCATION, bytes});
    }
    index = function.end_mark;
    recorder_note(stage.log(), LOG_CODE_LINES, bytes_of(function.unit),
                  {reinterpret_cast<const char *>(lines.data()), lines.size() * sizeof lines[0]},
                  nullptr, 0);
  }
}

} // namespace optscope
