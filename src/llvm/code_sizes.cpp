#include "llvm/code_sizes.h"

#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCSymbol.h>

using namespace llvm;

namespace optscope {

MCAssembler *CodeSizes::assembler_of(MCStreamer &streamer) {
  bool previous = streamer.getUseAssemblerInfoForParsing();
  streamer.setUseAssemblerInfoForParsing(true); // or it answers null
  MCAssembler *assembler = streamer.getAssemblerPtr();
  streamer.setUseAssemblerInfoForParsing(previous);
  return assembler;
}

void CodeSizes::end_function(const AsmPrinter &printer, uint32_t unit) {
  pieces.push_back(
      {unit, printer.CurrentFnSymForSize, nullptr, CodePosition(*printer.OutStreamer)});
  for (const auto &[section, range] : printer.MBBSectionRanges)
    if (range.EndLabel) // since LLVM 20 the first section is listed too, and is still open
      pieces.push_back({unit, range.BeginLabel, range.EndLabel, std::nullopt});
}

bool CodeSizes::report(MCStreamer &streamer, recorder *log) const {
  const MCAssembler *assembler = assembler_of(streamer);
  if (!assembler || streamer.getContext().hadError())
    return false;
  auto placed = [](const MCSymbol *symbol) {
    return symbol && !symbol->isVariable() && symbol->isInSection();
  };
  bool complete = true;
  uint64_t function_bytes = 0;
  for (const Piece &piece : pieces) {
    const auto &position = piece.end_position;
    if (!placed(piece.begin) ||
        !(position ? position->section() == &piece.begin->getSection() : placed(piece.end))) {
      complete = false;
      continue;
    }
    uint64_t end = position ? position->offset(*assembler) : offset_of(*assembler, *piece.end);
    auto bytes = uint32_t(end - offset_of(*assembler, *piece.begin));
    recorder_note_code_bytes(log, {piece.unit, bytes});
    function_bytes += bytes;
    if (&piece == &pieces.back() || (&piece)[1].unit != piece.unit)
      recorder_send_function(log, piece.unit, std::exchange(function_bytes, 0));
  }
  return complete;
}

} // namespace optscope
