#include "capture/llvm/code_sizes.h"

#include <llvm/BinaryFormat/COFF.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCSectionCOFF.h>
#include <llvm/MC/MCSectionELF.h>
#include <llvm/MC/MCSectionMachO.h>
#include <llvm/MC/MCSectionWasm.h>
#include <llvm/MC/MCSymbol.h>

using namespace llvm;

namespace optscope {
namespace {

// Returns the member of `size` that `section` adds to, or null for a section that is not loaded
// with the program, such as debug information.
using Classifier = uint64_t *(const MCSection &section, log_object_size &size);

uint64_t *classify_elf(const MCSection &section, log_object_size &size) {
  const auto &elf = static_cast<const MCSectionELF &>(section);
  if (!(elf.getFlags() & ELF::SHF_ALLOC))
    return nullptr;
  if (elf.getFlags() & ELF::SHF_EXECINSTR)
    return &size.code_bytes;
  if (!(elf.getFlags() & ELF::SHF_WRITE))
    return &size.read_only_bytes;
  return elf.getType() == ELF::SHT_NOBITS ? &size.bss_bytes : &size.data_bytes;
}

uint64_t *classify_coff(const MCSection &section, log_object_size &size) {
  unsigned flags = static_cast<const MCSectionCOFF &>(section).getCharacteristics();
  if (!(flags & (COFF::IMAGE_SCN_MEM_READ | COFF::IMAGE_SCN_MEM_WRITE)) ||
      (flags & (COFF::IMAGE_SCN_MEM_DISCARDABLE | COFF::IMAGE_SCN_LNK_REMOVE)))
    return nullptr;
  if (flags & COFF::IMAGE_SCN_CNT_CODE)
    return &size.code_bytes;
  if (flags & COFF::IMAGE_SCN_CNT_UNINITIALIZED_DATA)
    return &size.bss_bytes;
  return flags & COFF::IMAGE_SCN_MEM_WRITE ? &size.data_bytes : &size.read_only_bytes;
}

uint64_t *classify_mach_o(const MCSection &section, log_object_size &size) {
  const auto &mach_o = static_cast<const MCSectionMachO &>(section);
  if (mach_o.hasAttribute(MachO::S_ATTR_DEBUG) || mach_o.getSegmentName() == "__LLVM")
    return nullptr;
  if (mach_o.hasAttribute(MachO::S_ATTR_PURE_INSTRUCTIONS))
    return &size.code_bytes;
  if (mach_o.getType() == MachO::S_ZEROFILL || mach_o.getType() == MachO::S_THREAD_LOCAL_ZEROFILL)
    return &size.bss_bytes;
  return mach_o.getSegmentName() == "__TEXT" ? &size.read_only_bytes : &size.data_bytes;
}

// WebAssembly has one kind of memory for all data.
uint64_t *classify_wasm(const MCSection &section, log_object_size &size) {
  if (section.hasInstructions())
    return &size.code_bytes;
  return static_cast<const MCSectionWasm &>(section).isWasmData() ? &size.data_bytes : nullptr;
}

Classifier *classifier_for(const MCContext &context) {
  switch (context.getObjectFileType()) {
  case MCContext::IsELF:
    return classify_elf;
  case MCContext::IsCOFF:
    return classify_coff;
  case MCContext::IsMachO:
    return classify_mach_o;
  case MCContext::IsWasm:
    return classify_wasm;
  default:
    return nullptr;
  }
}

void report_object(const MCAssembler &assembler, recorder *log) {
  Classifier *classify = classifier_for(assembler.getContext());
  if (!classify)
    return;
  log_object_size size = {};
  for (const MCSection &section : assembler)
    if (uint64_t *figure = classify(section, size))
      *figure += size_of(assembler, section);
  for (const MCSymbol &symbol : assembler.symbols())
    if (symbol.isCommon()) // as with -fcommon: it has no section until the linker puts it in .bss
      size.bss_bytes += symbol.getCommonSize();
  recorder_note_object_size(log, size);
}

} // namespace

MCAssembler *CodeSizes::assembler_of(MCStreamer &streamer) {
  bool previous = streamer.getUseAssemblerInfoForParsing();
  streamer.setUseAssemblerInfoForParsing(true); // else getAssemblerPtr() returns null
  MCAssembler *assembler = streamer.getAssemblerPtr();
  streamer.setUseAssemblerInfoForParsing(previous);
  return assembler;
}

void CodeSizes::end_function(const AsmPrinter &printer, uint32_t unit) {
  pieces.push_back(
      {unit, printer.CurrentFnSymForSize, nullptr, CodePosition(*printer.OutStreamer)});
  for (const auto &[section, range] : printer.MBBSectionRanges)
    if (range.EndLabel) // since LLVM 20 the first section is listed too, with no end label yet
      pieces.push_back({unit, range.BeginLabel, range.EndLabel, std::nullopt});
}

bool CodeSizes::report(MCStreamer &streamer, recorder *log) const {
  const MCAssembler *assembler = assembler_of(streamer);
  if (!assembler || streamer.getContext().hadError())
    return false;
  report_object(*assembler, log);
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
