// Records remarks, through the DiagnosticHandler of the module's LLVMContext.
//
// The host's handler stays in place, with three functions overridden. It now tells LLVM that
// *passed* remarks are enabled, which makes passes emit what they would for a remarks file. Missed
// and analysis remarks are not enabled: that would change what the inliner computes, and add
// remarks that no such file has. The host receives only the diagnostics that it would have anyway.
#include "capture/llvm/compat.h"
#include "capture/llvm/hooks.h"
#include "capture/llvm/stage.h"
#include "capture/llvm/vtable.h"

#include <llvm/CodeGen/MachineBasicBlock.h>
#include <llvm/CodeGen/MachineOptimizationRemarkEmitter.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/Support/SaveAndRestore.h>

#include <atomic>
#include <mutex>

using namespace llvm;

// Weak, because a static LLVM may lack it.
void optscope_request_hotness(LLVMContext *context, bool wanted) __asm__(
    "_ZN4llvm11LLVMContext30setDiagnosticsHotnessRequestedEb") __attribute__((weak));

namespace optscope {
namespace {

constexpr size_t HANDLER_SLOTS = 32;

// How many instructions of a block are searched for the one that a remark is about.
constexpr unsigned SEARCH_LIMIT = 400;

// What optscope turned on and must hide from the host. Global: a host sets all contexts up alike.
adapter_clang clang_facts;
std::atomic<bool> hotness_is_ours;

struct Thread {
  Stage *stage;
  bool answers_as_host;
  bool next_remark_is_ours; // the host has remarks off; only we asked for this one
};
thread_local Thread here;

// ---- The inline stack. A remark keeps only the file, line and column of its location, so the
// location itself is looked for in the remark's block.

class LocationSearch {
public:
  explicit LocationSearch(const DiagnosticLocation &wanted) : wanted(wanted) {}

  void consider(const DILocation *location) {
    if (location == previous)
      return;
    unsigned depth = 0;
    for (previous = location; location && !too_deep; location = location->getInlinedAt()) {
      too_deep = depth++ > MAX_INLINE_DEPTH;
      if (location->getLine() == wanted.Line && location->getColumn() == wanted.Column &&
          location->getFile() == wanted.File) {
        ambiguous |= found && location->getInlinedAt() != call;
        found = true;
        call = location->getInlinedAt();
      }
    }
  }

  template <typename Block> void consider_all(const Block &block) {
    unsigned left = SEARCH_LIMIT;
    for (const auto &instruction : block) {
      if (!left--) {
        ambiguous = true;
        return;
      }
      consider(instruction.getDebugLoc().get());
    }
  }

  // A loop's location is on the branches to its header, or in their llvm.loop metadata.
  void consider_loop(const BasicBlock &header) {
    for (const BasicBlock *block : predecessors(&header)) {
      const Instruction *branch = block->getTerminator();
      if (!branch)
        continue;
      consider(branch->getDebugLoc().get());
      if (const MDNode *loop = branch->getMetadata(LLVMContext::MD_loop))
        for (const MDOperand &operand : loop->operands())
          consider(dyn_cast_or_null<DILocation>(operand.get()));
    }
  }

  bool is_settled() const { return found; }

  // The inlined call that contains the location. Null if there is none, if the block has two copies
  // of the line, or if an inline stack in the block is deeper than MAX_INLINE_DEPTH.
  const DILocation *inlined_at() const { return ambiguous || too_deep ? nullptr : call; }

private:
  const DiagnosticLocation &wanted;
  const DILocation *previous = nullptr, *call = nullptr;
  bool found = false, ambiguous = false, too_deep = false;
};

const DILocation *find_inlined_at(const DiagnosticInfoOptimizationBase &remark) {
  if (!remark.Loc.File)
    return nullptr;
  LocationSearch search(remark.Loc);
  if (const auto *machine = dyn_cast<DiagnosticInfoMIROptimization>(&remark)) {
    if (const MachineBasicBlock *block = machine->getBlock())
      search.consider_all(*block);
  } else if (const auto *block = dyn_cast_or_null<BasicBlock>(
                 static_cast<const DiagnosticInfoIROptimization &>(remark).getCodeRegion())) {
    search.consider_all(*block);
    if (!search.is_settled())
      search.consider_loop(*block);
  }
  return search.inlined_at();
}

remark_type type_of(const DiagnosticInfoOptimizationBase &remark) {
  switch (remark.getKind()) {
  case DK_OptimizationRemarkAnalysisFPCommute:
    return REMARK_ANALYSIS_FP_COMMUTE;
  case DK_OptimizationRemarkAnalysisAliasing:
    return REMARK_ANALYSIS_ALIASING;
  case DK_OptimizationFailure:
    return REMARK_FAILURE;
  default:
    return remark.isPassed() ? REMARK_PASSED : remark.isMissed() ? REMARK_MISSED : REMARK_ANALYSIS;
  }
}

void record(Stage &stage, const DiagnosticInfoOptimizationBase &remark) {
  SmallVector<log_place, 32> places;
  SmallVector<slice, 64> texts = {text_of(remark.getPassName()), text_of(remark.getRemarkName())};
  uint64_t hotness = remark.getHotness().value_or(0);
  if (!recorder_wants_remark(stage.log(), texts[0], texts[1], hotness))
    return;
  auto add_place = [&](const DiagnosticLocation &location) {
    places.push_back({stage.file_of(location.File), location.Line, location.Column});
  };
  add_place(remark.Loc);
  for (const DiagnosticInfoOptimizationBase::Argument &argument : remark.getArgs()) {
    add_place(argument.Loc);
    texts.push_back(text_of(argument.Key));
    texts.push_back(text_of(argument.Val));
  }
  uint16_t frames = 0;
  for (const DILocation *call = find_inlined_at(remark); call && frames < UINT16_MAX;
       call = call->getInlinedAt(), frames++) {
    const DISubprogram *caller = call->getScope()->getSubprogram();
    StringRef name = caller ? caller->getLinkageName() : "";
    places.push_back({stage.file_of(call->getFile()), call->getLine(), call->getColumn()});
    texts.push_back(text_of(caller && name.empty() ? caller->getName() : name));
  }
  log_remark head = {hotness,
                     stage.unit_of(remark.getFunction()),
                     uint32_t(remark.getArgs().size()),
                     frames,
                     uint8_t(type_of(remark)),
                     remark.getHotness().has_value(),
                     0};
  recorder_note_remark(stage.log(), &head, places.data(), texts.data());
}

void note_inlining(Stage &stage, const DiagnosticInfoOptimizationBase &remark) {
  if (!remark.isPassed() || !remark.getPassName().contains("inline"))
    return;
  for (const DiagnosticInfoOptimizationBase::Argument &argument : remark.getArgs()) {
    if (argument.Key != "Callee")
      continue;
    stage.deep_inlining.note_inlined(remark, argument.Val, remarks_own_locations());
    if (stage.watcher)
      stage.watcher->note_inlined(remark.getFunction(), argument.Val);
  }
}

// ---- The overridden handler

// Whether a loop has a vectorize pragma. LLVM prints why it failed there, even without -Rpass.
bool has_forced_loop(const Function &function) {
  for (const BasicBlock &block : function)
    if (const Instruction *branch = block.getTerminator())
      if (const MDNode *loop = branch->getMetadata(LLVMContext::MD_loop))
        for (const MDOperand &operand : drop_begin(loop->operands()))
          if (const auto *hint = dyn_cast_or_null<MDTuple>(operand.get()))
            if (const auto *name = hint->getNumOperands()
                                       ? dyn_cast_or_null<MDString>(hint->getOperand(0).get())
                                       : nullptr)
              if (name->getString() == "llvm.loop.vectorize.enable" ||
                  name->getString() == "llvm.loop.vectorize.width")
                return true;
  return false;
}

// Whether enabling this pass's remarks would change what the host writes or prints.
bool would_change_output(Stage &stage, StringRef pass) {
  if (pass == "annotation-remarks") // when enabled, this pass adds metadata
    return stage.module()->getNamedGlobal("llvm.global.annotations") != nullptr;
  if (pass != "loop-vectorize" || clang_facts.hides_analyses || !stage.open_function)
    return false;
  if (!stage.has_forced_loop)
    stage.has_forced_loop = has_forced_loop(*stage.open_function);
  return *stage.has_forced_loop;
}

bool is_passed_enabled(const DiagnosticHandler *handler, StringRef pass) {
  Thread &thread = here;
  return (thread.stage && !thread.answers_as_host &&
          recorder_wants_analysis(thread.stage->log(), text_of(pass)) &&
          !would_change_output(*thread.stage, pass)) ||
         vtable_call_original(handler, &DiagnosticHandler::isPassedOptRemarkEnabled, pass);
}

constexpr bool (DiagnosticHandler::*any_enabled)() const = &DiagnosticHandler::isAnyRemarkEnabled;

// The inliner's remarks are needed even if they are not stored: DeepInlining reads them, and the IR
// history uses them to tell what was inlined.
bool wants_next_remark(Stage &stage) {
  if (stage.is_inlining)
    return stage.watcher || !stage.deep_inlining.skips_remark();
  return (recorder_collecting() & (COLLECT_REMARKS | COLLECT_IR)) &&
         recorder_wants_remarks_now(stage.log());
}

bool is_any_enabled(const DiagnosticHandler *handler) {
  if (vtable_call_original(handler, any_enabled))
    return true;
  Thread &thread = here;
  return thread.next_remark_is_ours =
             thread.stage && !thread.answers_as_host && wants_next_remark(*thread.stage);
}

bool handle(DiagnosticHandler *handler, const DiagnosticInfo &given) {
  Thread &thread = here;
  auto &diagnostic = const_cast<DiagnosticInfo &>(given); // safe: only the host reads it after us
  SaveAndRestore<bool> as_host(thread.answers_as_host, true);
  if (auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(&diagnostic)) {
    if (Stage *stage = thread.stage) {
      recorder_begin_bookkeeping(stage->log());
      note_inlining(*stage, *remark);
      record(*stage, *remark);
      recorder_end_bookkeeping(stage->log());
    }
    if (hotness_is_ours.load(std::memory_order_relaxed))
      remark->setHotness({});
    bool is_ours =
        std::exchange(thread.next_remark_is_ours, false) && remark->getPassName().empty();
    // In a link, LLVM would drop verbose remarks without hotness. We turned its filter off, so do
    // it.
    if (is_ours || !remark->isEnabled() ||
        (link_is_running() && remark->isVerbose() && !remark->getHotness()))
      return true;
  }
  if (remarks_own_locations() && has_location(diagnostic))
    static_cast<DiagnosticInfoWithLocationBase &>(diagnostic).Loc = DiagnosticLocation();
  return vtable_call_original(handler, &DiagnosticHandler::handleDiagnostics, given);
}

void override_handler(Vtable &copy) {
  vtable_override(copy, &DiagnosticHandler::handleDiagnostics, handle);
  vtable_override(copy, &DiagnosticHandler::isPassedOptRemarkEnabled, is_passed_enabled);
  vtable_override(copy, any_enabled, is_any_enabled);
}

void request_hotness(LLVMContext &context, bool has_profile) {
  static std::once_flag told_of_threshold, told_of_file;
  if (context.getDiagnosticsHotnessThreshold())
    std::call_once(told_of_threshold, recorder_post, NOTICE_HOST_THRESHOLD);
  if (!has_profile || !&optscope_request_hotness || context.getDiagnosticsHotnessRequested())
    return;
  // LLVM writes the user's remarks file before it calls the handler, so hotness would show there.
  if (context.getLLVMRemarkStreamer()) {
    std::call_once(told_of_file, recorder_post, NOTICE_NO_HOTNESS);
    return;
  }
  hotness_is_ours = true;
  optscope_request_hotness(&context, true);
}

} // namespace

void remarks_note_clang(adapter_clang facts) {
  clang_facts = facts;
}

bool remarks_own_locations() {
  return clang_facts.locations != LOCATIONS_AS_GIVEN;
}

bool remarks_must_hide_locations() {
  return clang_facts.locations == LOCATIONS_HIDDEN;
}

void remarks_attach(const Module &module, bool loads_profile) {
  LLVMContext &context = module.getContext();
  auto *handler = const_cast<DiagnosticHandler *>(context.getDiagHandlerPtr());
  uint32_t collect = recorder_collecting();
  // Locations that we asked for must be kept out of the host's warnings, whatever is collected.
  bool is_needed = (collect & (COLLECT_REMARKS | COLLECT_IR)) || remarks_own_locations();
  if (!is_needed || !handler || !vtable_works())
    return;
  if (vtable_patch(handler, nullptr, HANDLER_SLOTS, override_handler))
    context.setDiagnosticHandler(context.getDiagnosticHandler(), /*RespectFilters=*/false);
  if (collect & COLLECT_REMARKS)
    request_hotness(context, loads_profile || module.getProfileSummary(/*IsCS=*/false));
}

void remarks_listen(Stage &stage) {
  here.stage = &stage;
}

void remarks_stop_listening(const Stage &stage) {
  if (here.stage == &stage)
    here.stage = nullptr;
}

} // namespace optscope
