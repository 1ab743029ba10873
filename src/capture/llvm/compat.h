// Every difference between LLVM 15 and 22 that the adapter or the worker meets. No other C++ file
// tests LLVM's version. Both are built with -fno-access-control, because they read private members.
#pragma once

#include "capture/llvm/never_destroyed.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/CodeGen/MachineBasicBlock.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineMemOperand.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/MC/MCAssembler.h>
#include <llvm/MC/MCExpr.h>
#include <llvm/MC/MCObjectStreamer.h>
#include <llvm/MC/MCSection.h>
#include <llvm/MC/MCSymbol.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Remarks/Remark.h>
#include <llvm/Remarks/RemarkParser.h>
#include <llvm/Remarks/RemarkSerializer.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Target/TargetMachine.h>

#include <array>
#include <cstdio>
#include <optional>

// ---- Headers that moved

#if LLVM_VERSION_MAJOR >= 16
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>
#else
#include <llvm/Support/Host.h>
#include <llvm/Support/X86TargetParser.h>
#endif

#if LLVM_VERSION_MAJOR >= 17
#include <llvm/TargetParser/SubtargetFeature.h>
#else
#include <llvm/MC/SubtargetFeature.h>
#endif

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

// ---- SINCE(17, code) is `code` in LLVM 17 and later, and nothing before. BEFORE is its opposite.
// They are for this file, and for the lists of options in wire/recipe.h.

#define SINCE(major, ...) IF_##major(KEEP_CODE, DROP_CODE)(__VA_ARGS__)
#define BEFORE(major, ...) IF_##major(DROP_CODE, KEEP_CODE)(__VA_ARGS__)
#define KEEP_CODE(...) __VA_ARGS__
#define DROP_CODE(...)

#if LLVM_VERSION_MAJOR >= 16
#define IF_16(since, before) since
#else
#define IF_16(since, before) before
#endif
#if LLVM_VERSION_MAJOR >= 17
#define IF_17(since, before) since
#else
#define IF_17(since, before) before
#endif
#if LLVM_VERSION_MAJOR >= 18
#define IF_18(since, before) since
#else
#define IF_18(since, before) before
#endif
#if LLVM_VERSION_MAJOR >= 19
#define IF_19(since, before) since
#else
#define IF_19(since, before) before
#endif
#if LLVM_VERSION_MAJOR >= 20
#define IF_20(since, before) since
#else
#define IF_20(since, before) before
#endif
#if LLVM_VERSION_MAJOR >= 21
#define IF_21(since, before) since
#else
#define IF_21(since, before) before
#endif
#if LLVM_VERSION_MAJOR >= 22
#define IF_22(since, before) since
#else
#define IF_22(since, before) before
#endif

// ---- Declarations that older majors lack, or spell differently

#if LLVM_VERSION_MAJOR < 16
#define starts_with startswith // of StringRef
#define ends_with endswith

namespace llvm {
template <typename Item, unsigned N> ArrayRef(const SmallVector<Item, N> &) -> ArrayRef<Item>;
}
#endif

#if LLVM_VERSION_MAJOR < 20
// llvm::Any tells types apart by the address of these. They must be the host's, not copies of ours.
extern template struct llvm::Any::TypeId<const llvm::Module *>;
extern template struct llvm::Any::TypeId<const llvm::Function *>;
extern template struct llvm::Any::TypeId<const llvm::Loop *>;
extern template struct llvm::Any::TypeId<const llvm::LazyCallGraph::SCC *>;
#endif

namespace llvm {
// Weak, because a static LLVM may lack it, as that of llvmlite 0.44 does.
// NOLINTNEXTLINE(readability-redundant-declaration)
std::string demangle(IF_17(std::string_view, const std::string &)) __attribute__((weak));

BEFORE(19, extern cl::opt<bool> PrintPipelinePasses;)
} // namespace llvm

// Weak, because a static LLVM may lack them. LLVM 15 has only the second.
void optscope_get_version(unsigned *major, unsigned *minor,
                          unsigned *patch) __asm__("LLVMGetVersion") __attribute__((weak));
const char *optscope_version_text() __asm__("_ZN4llvm16LTOCodeGenerator16getVersionStringEv")
    __attribute__((weak));

namespace optscope {

// The major, minor and patch of the LLVM in this process; of the headers, if that does not tell.
inline std::array<unsigned, 3> running_version() {
  unsigned major = LLVM_VERSION_MAJOR, minor = LLVM_VERSION_MINOR, patch = LLVM_VERSION_PATCH;
  if (&optscope_get_version)
    optscope_get_version(&major, &minor, &patch);
  else if (&optscope_version_text) // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    sscanf(optscope_version_text(), "%*[^0-9]%u.%u.%u", &major, &minor, &patch);
  return {major, minor, patch};
}

// The optional value that LLVM's functions take and return.
template <typename Value> using Maybe = IF_16(std::optional, llvm::Optional)<Value>;

using CodegenLevel = IF_18(llvm::CodeGenOptLevel, llvm::CodeGenOpt::Level);

constexpr auto ASSEMBLY_FILE = IF_18(llvm::CodeGenFileType::AssemblyFile, llvm::CGFT_AssemblyFile);
constexpr auto OBJECT_FILE = IF_18(llvm::CodeGenFileType::ObjectFile, llvm::CGFT_ObjectFile);

inline void forget_memory_effects(llvm::Function &function) {
  function.removeFnAttr(IF_16(llvm::Attribute::Memory, llvm::Attribute::ReadNone));
  BEFORE(16, function.removeFnAttr(llvm::Attribute::ReadOnly);)
}

// ---- Targets

inline llvm::StringRef target_of(const llvm::Module &module) {
  return module.getTargetTriple() SINCE(21, .str());
}

// Since LLVM 21, functions take a Triple where they took a string.
inline const auto &as_argument(const llvm::Triple &triple) {
  return triple BEFORE(21, .str());
}

inline llvm::MCSubtargetInfo *make_subtarget(const llvm::Target &target,
                                             const llvm::Triple &triple) {
  return target.createMCSubtargetInfo(triple BEFORE(22, .str()), "", "");
}

inline llvm::StringMap<bool> features_of_this_cpu() {
#if LLVM_VERSION_MAJOR >= 19
  return llvm::sys::getHostCPUFeatures();
#else
  llvm::StringMap<bool> features;
  llvm::sys::getHostCPUFeatures(features);
  return features;
#endif
}

inline llvm::TargetLibraryInfoImpl libraries_of(const llvm::TargetMachine &machine) {
  return llvm::TargetLibraryInfoImpl(machine.getTargetTriple() SINCE(22, , machine.Options.VecLib));
}

// ---- Pipelines

// The callbacks that every host registers. Among other things, they skip `optnone` functions.
class StandardCallbacks {
public:
  StandardCallbacks([[maybe_unused]] llvm::LLVMContext &context,
                    llvm::PassInstrumentationCallbacks &callbacks)
      : standard(SINCE(16, context, ) /*DebugLogging=*/false) {
    standard.registerCallbacks(callbacks);
  }

private:
  llvm::StandardInstrumentations standard;
};

// Answers the legacy passes that ask their LLVMContext whether to run.
template <bool (*allows)()> struct PassGate : llvm::OptPassGate {
  bool shouldRunPass(IF_16(llvm::StringRef, const llvm::Pass *), llvm::StringRef)
      SINCE(21, const) override {
    return allows();
  }
  bool isEnabled() const override { return true; }
};

// The name of a pass's class in a pipeline: "sroa" for "SROAPass". Empty if it has none.
//
// Before LLVM 19, a PassBuilder lists the names only if a flag such as -print-pipeline-passes needs
// them. The first call sets that flag for a moment, so it must come before any pipeline is built.
inline llvm::StringRef pipeline_name_of(llvm::PassInstrumentationCallbacks &callbacks,
                                        llvm::StringRef class_name) {
#if LLVM_VERSION_MAJOR >= 19
  if (!callbacks.ClassToPassNameCallbacks.empty()) // the first call lists all names
    callbacks.ClassToPassName.reserve(700);
#endif
  llvm::StringRef name = callbacks.getPassNameForClassName(class_name);
#if LLVM_VERSION_MAJOR < 19
  static const auto &listed = *[] {
    auto *all = &never_destroyed<llvm::PassInstrumentationCallbacks>();
    bool was_set = std::exchange(llvm::PrintPipelinePasses.getValue(), true);
    llvm::PassBuilder builder(nullptr, llvm::PipelineTuningOptions(), {}, all);
    llvm::PrintPipelinePasses.getValue() = was_set;
    return &all->ClassToPassName;
  }();
  if (auto found = listed.find(class_name); name.empty() && found != listed.end())
    return found->second;
#endif
  return name;
}

// Whether addClassToPassName() was called for this class. Where it can, it lists no other names.
inline bool was_named(llvm::PassInstrumentationCallbacks &callbacks, llvm::StringRef class_name) {
#if LLVM_VERSION_MAJOR >= 19
  return callbacks.ClassToPassName.contains(class_name);
#else
  return !pipeline_name_of(callbacks, class_name).empty();
#endif
}

// Options that name no file and ask for nothing.
inline llvm::PGOOptions empty_profile_options() {
  return llvm::PGOOptions("", "", "" SINCE(17, , "" BEFORE(22, , llvm::vfs::getRealFileSystem())));
}

// Before LLVM 17 a compile at O0 has a function of its own, and the usual ones must not be given
// O0. Returns nothing if the usual ones will do.
inline std::optional<llvm::ModulePassManager>
separate_o0_pipeline([[maybe_unused]] llvm::PassBuilder &builder, [[maybe_unused]] bool pre_link) {
  return IF_17(std::nullopt, builder.buildO0DefaultPipeline(llvm::OptimizationLevel::O0, pre_link));
}

// Has `builder` call `note` with the LTO phase of each pipeline that it builds, if LLVM tells it.
template <typename Note>
void watch_lto_phase([[maybe_unused]] llvm::PassBuilder &builder,
                     [[maybe_unused]] const Note &note) {
#if LLVM_VERSION_MAJOR >= 20
  builder.registerPipelineEarlySimplificationEPCallback(
      [note](llvm::ModulePassManager &, llvm::OptimizationLevel, llvm::ThinOrFullLTOPhase phase) {
        note(phase);
      });
#endif
}

inline void add_assignment_tracking([[maybe_unused]] llvm::ModulePassManager &manager) {
  SINCE(16, manager.addPass(llvm::AssignmentTrackingPass());)
}

// ---- Variables in debug information: calls of llvm.dbg.* until LLVM 18, and then records that are
// attached to instructions. Both kinds have the same accessors.

template <typename Each>
void for_each_variable_record([[maybe_unused]] const llvm::Instruction &instruction,
                              [[maybe_unused]] Each each) {
#if LLVM_VERSION_MAJOR >= 19
  for (const llvm::DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange()))
    each(record);
#else
  if (const auto *call = llvm::dyn_cast<llvm::DbgVariableIntrinsic>(&instruction))
    each(*call);
#endif
}

// The records of variables and labels before `instruction`. Calls of llvm.dbg.* are not included.
inline auto debug_records_of([[maybe_unused]] const llvm::Instruction &instruction) {
  return IF_19(instruction.getDbgRecordRange(), llvm::ArrayRef<llvm::Instruction>());
}

// What LLVM prints for such a record: a number for its kind, and its operands in order.
#if LLVM_VERSION_MAJOR >= 19
inline int kind_of_record(const llvm::DbgRecord &record) {
  const auto *variable = llvm::dyn_cast<llvm::DbgVariableRecord>(&record);
  return variable ? int(variable->getType()) : -1;
}

inline llvm::SmallVector<const llvm::Metadata *, 7>
operands_of_record(const llvm::DbgRecord &record) {
  const llvm::Metadata *location = record.DbgLoc.get();
  const auto *variable = llvm::dyn_cast<llvm::DbgVariableRecord>(&record);
  if (!variable)
    return {llvm::cast<llvm::DbgLabelRecord>(record).getRawLabel(), location};
  llvm::SmallVector<const llvm::Metadata *, 7> all = {
      variable->getRawLocation(), variable->getRawVariable(), variable->getRawExpression()};
  if (variable->isDbgAssign())
    all.append({variable->getRawAssignID(), variable->getRawAddress(),
                variable->getRawAddressExpression()});
  all.push_back(location);
  return all;
}
#else
inline int kind_of_record(const llvm::Instruction &) {
  return 0;
}

inline llvm::ArrayRef<const llvm::Metadata *> operands_of_record(const llvm::Instruction &) {
  return {};
}
#endif

// ---- Printing

// Whether the printed frame has the blocks that shrink wrapping chose.
inline bool shows_save_points([[maybe_unused]] const llvm::MachineFrameInfo &frame) {
  return IF_22(!frame.getSavePoints().empty(), false);
}

inline unsigned call_frame_size_of([[maybe_unused]] const llvm::MachineBasicBlock &block) {
  return IF_18(block.getCallFrameSize(), 0);
}

// Prints an operand as it is in the middle of an instruction. It must not be a register.
inline void print_machine_operand(const llvm::MachineOperand &operand, llvm::raw_ostream &out,
                                  llvm::ModuleSlotTracker &numbers,
                                  const llvm::TargetRegisterInfo *registers) {
  operand.print(out, numbers, llvm::LLT(), {}, true, true, true, 0,
                registers BEFORE(21, , nullptr));
}

// ---- Diagnostics and remarks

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
#if LLVM_VERSION_MAJOR >= 16
  case llvm::DK_ResourceLimit:
  case llvm::DK_StackSize:
#endif
  case llvm::DK_Unsupported:
  case llvm::DK_MisExpect:
    return true;
  default:
    return llvm::isa<llvm::DiagnosticInfoOptimizationBase>(diagnostic);
  }
}

// If the bitstream names an external file with its remarks, LLVM looks for that under `prefix`.
inline auto make_bitstream_parser(llvm::StringRef bitstream, llvm::StringRef prefix) {
  return llvm::remarks::createRemarkParserFromMeta(llvm::remarks::Format::Bitstream, bitstream,
                                                   BEFORE(21, {}, ) prefix);
}

// Writes remarks as one self-contained bitstream.
class RemarkWriter {
public:
#if LLVM_VERSION_MAJOR >= 22
  explicit RemarkWriter(llvm::raw_ostream &out)
      : serializer(cantFail(createRemarkSerializer(llvm::remarks::Format::Bitstream, out))) {}

  void add(llvm::remarks::Remark &&remark) { serializer->emit(remark); }

  // `note` goes into the string table.
  void finish(llvm::StringRef note) {
    if (auto &texts = serializer->StrTab)
      texts->add(note);
    serializer.reset();
  }

private:
  std::unique_ptr<llvm::remarks::RemarkSerializer> serializer;
#else
  // The string table comes first in the file, so the remarks wait until it is complete.
  explicit RemarkWriter(llvm::raw_ostream &out) : out(out) {}

  void add(llvm::remarks::Remark &&remark) {
    texts.internalize(remark);
    waiting.push_back(std::move(remark));
  }

  void finish(llvm::StringRef note) {
    texts.add(note);
    auto serializer = cantFail(createRemarkSerializer(llvm::remarks::Format::Bitstream,
                                                      llvm::remarks::SerializerMode::Standalone,
                                                      out, std::move(texts)));
    for (const llvm::remarks::Remark &remark : waiting)
      serializer->emit(remark);
  }

private:
  llvm::raw_ostream &out;
  llvm::remarks::StringTable texts;
  std::vector<llvm::remarks::Remark> waiting;
#endif
};

// ---- The layout of machine code

// Offsets in a section, which are valid once the assembler has laid it out.
#if LLVM_VERSION_MAJOR >= 19
inline uint64_t start_of(const llvm::MCAssembler &assembler, const llvm::MCFragment &fragment) {
  return assembler.getFragmentOffset(fragment);
}
inline uint64_t end_of(const llvm::MCAssembler &assembler, const llvm::MCFragment &fragment) {
  return start_of(assembler, fragment) + assembler.computeFragmentSize(fragment);
}
#else
// The MCAsmLayout is destroyed by now, but each fragment still has its Offset.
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
#elif LLVM_VERSION_MAJOR >= 19
    // Ask LLVM, and do not read the size: 21.1.3 and 21.1.8 keep it in different members.
    if (llvm::isa_and_nonnull<llvm::MCDataFragment>(fragment))
      within = static_cast<const llvm::MCObjectStreamer &>(streamer).Assembler->computeFragmentSize(
          *fragment);
#else
    if (const auto *data = llvm::dyn_cast_or_null<llvm::MCDataFragment>(fragment))
      within = data->getContents().size();
#endif
  }

  // Before LLVM 19 a label may get its fragment only later, so it is not read until offset().
  explicit CodePosition(const llvm::MCSymbol &label)
      : fragment(label.getFragment()), label(&label) {}

  // Null if the streamer had written nothing yet.
  const llvm::MCSection *section() const { return fragment ? fragment->getParent() : nullptr; }

  uint64_t offset(const llvm::MCAssembler &assembler) const {
    if (label)
      return offset_of(assembler, *label);
    if (!fragment)
      return 0;
    return within ? start_of(assembler, *fragment) + *within : end_of(assembler, *fragment);
  }

private:
  const llvm::MCFragment *fragment;
  const llvm::MCSymbol *label = nullptr;
  std::optional<uint64_t> within; // if unset, the position is the end of the fragment
};

} // namespace optscope
