// Hides the differences between LLVM majors. The adapter is built with -fno-access-control, because
// it reads private members; those that differ between majors are read here.
#pragma once

#include <llvm/ADT/Any.h>
#include <llvm/Analysis/LazyCallGraph.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCAssembler.h>
#include <llvm/MC/MCExpr.h>
#include <llvm/MC/MCObjectStreamer.h>
#include <llvm/MC/MCSection.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSymbol.h>
#include <llvm/TargetParser/Triple.h>

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#if LLVM_VERSION_MAJOR < 20
// llvm::Any tells types apart by the address of these. They must be the host's, not copies of ours.
namespace llvm {
class Loop;
}
extern template struct llvm::Any::TypeId<const llvm::Module *>;
extern template struct llvm::Any::TypeId<const llvm::Function *>;
extern template struct llvm::Any::TypeId<const llvm::Loop *>;
extern template struct llvm::Any::TypeId<const llvm::LazyCallGraph::SCC *>;
#endif

namespace optscope {

inline llvm::StringRef target_of(const llvm::Module &module) {
#if LLVM_VERSION_MAJOR >= 21
  return module.getTargetTriple().str();
#else
  return module.getTargetTriple();
#endif
}

// Since LLVM 21, functions take a Triple where they took a string.
inline const auto &as_argument(const llvm::Triple &triple) {
#if LLVM_VERSION_MAJOR >= 21
  return triple;
#else
  return triple.str();
#endif
}

// Whether it is a DiagnosticInfoWithLocationBase.
inline bool has_location(const llvm::DiagnosticInfo &diagnostic) {
  switch (diagnostic.getKind()) {
#if LLVM_VERSION_MAJOR >= 22
  case llvm::DK_LegalizationFailure:
#endif
#if LLVM_VERSION_MAJOR >= 20
  case llvm::DK_GenericWithLoc:
  case llvm::DK_RegAllocFailure:
#endif
  case llvm::DK_ResourceLimit:
  case llvm::DK_StackSize:
  case llvm::DK_Unsupported:
  case llvm::DK_MisExpect:
    return true;
  default:
    return llvm::isa<llvm::DiagnosticInfoOptimizationBase>(diagnostic);
  }
}

// Offsets in a section, which are valid once the assembler has laid it out.
#if LLVM_VERSION_MAJOR >= 19
inline uint64_t start_of(const llvm::MCAssembler &assembler, const llvm::MCFragment &fragment) {
  return assembler.getFragmentOffset(fragment);
}
inline uint64_t end_of(const llvm::MCAssembler &assembler, const llvm::MCFragment &fragment) {
  return start_of(assembler, fragment) + assembler.computeFragmentSize(fragment);
}
#else
// LLVM 18's MCAsmLayout is destroyed by now, but each fragment still has its Offset.
inline uint64_t start_of(const llvm::MCAssembler &, const llvm::MCFragment &fragment) {
  return fragment.Offset;
}
inline uint64_t end_of(const llvm::MCAssembler &, const llvm::MCFragment &fragment) {
  if (const auto *branch = llvm::dyn_cast<llvm::MCRelaxableFragment>(&fragment))
    return fragment.Offset + branch->getContents().size();
  if (fragment.getNextNode())
    return fragment.getNextNode()->Offset;
  // The last fragment has no successor to measure by. Compiled code ends in one of these kinds.
  if (const auto *data = llvm::dyn_cast<llvm::MCDataFragment>(&fragment))
    return fragment.Offset + data->getContents().size();
  if (const auto *leb = llvm::dyn_cast<llvm::MCLEBFragment>(&fragment))
    return fragment.Offset + leb->getContents().size();
  if (const auto *padding = llvm::dyn_cast<llvm::MCAlignFragment>(&fragment))
    return llvm::alignTo(fragment.Offset, padding->getAlignment());
  if (const auto *fill = llvm::dyn_cast<llvm::MCFillFragment>(&fragment))
    if (const auto *count = llvm::dyn_cast<llvm::MCConstantExpr>(&fill->getNumValues()))
      return fragment.Offset + uint64_t(count->getValue()) * fill->getValueSize();
  return fragment.Offset;
}
#endif

inline uint64_t size_of(const llvm::MCAssembler &assembler, const llvm::MCSection &section) {
#if LLVM_VERSION_MAJOR >= 19
  const llvm::MCFragment *last = section.curFragList() ? section.curFragList()->Tail : nullptr;
#else
  const llvm::MCFragment *last = section.Fragments.empty() ? nullptr : &section.Fragments.back();
#endif
  return last ? end_of(assembler, *last) : 0;
}

inline uint64_t offset_of(const llvm::MCAssembler &assembler, const llvm::MCSymbol &label) {
  return start_of(assembler, *label.getFragment()) + label.getOffset();
}

// A position in the machine code that `streamer` is writing. It works like a label, but adds no
// symbol to the object file.
class CodePosition {
public:
  explicit CodePosition(const llvm::MCStreamer &streamer)
      : fragment(static_cast<const llvm::MCObjectStreamer &>(streamer).getCurrentFragment()) {
#if LLVM_VERSION_MAJOR >= 22
    within = streamer.getCurFragSize();
#else
    if (const auto *data = llvm::dyn_cast_or_null<llvm::MCDataFragment>(fragment))
      within = data->getContents().size();
#endif
  }

  explicit CodePosition(const llvm::MCSymbol &label)
      : fragment(label.getFragment()), within(label.getOffset()) {}

  // Null if the streamer had written nothing yet.
  const llvm::MCSection *section() const { return fragment ? fragment->getParent() : nullptr; }

  uint64_t offset(const llvm::MCAssembler &assembler) const {
    if (!fragment)
      return 0;
    return within ? start_of(assembler, *fragment) + *within : end_of(assembler, *fragment);
  }

private:
  const llvm::MCFragment *fragment;
  std::optional<uint64_t> within; // if unset, the position is the end of the fragment
};

} // namespace optscope
