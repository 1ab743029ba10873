#include "capture/llvm/legacy_passes.h"

#include "capture/llvm/hooks.h"
#include "capture/llvm/vtable.h"

#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/CallGraphSCCPass.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopPass.h>
#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/PassInfo.h>

using namespace llvm;

namespace optscope {
namespace {

constexpr size_t PASS_SLOTS = 96; // vtable slots to copy: a pass has about 25 virtual functions

[[gnu::noinline]] uint32_t add_pass(recorder *log, Pass &pass, const void *token) {
  recorder_begin_bookkeeping(log);
  const PassInfo *info = Pass::lookupPassInfo(pass.getPassID());
  log_pass_kind kind = info && info->isAnalysis() ? LOG_ANALYSIS : LOG_TRANSFORM;
  uint32_t number =
      recorder_add_pass(log, token, pass.getAsPMDataManager() ? LOG_MANAGER : kind,
                        text_of(pass.getPassName()), text_of(info ? info->getPassArgument() : ""));
  recorder_end_bookkeeping(log);
  return number;
}

// What a pass runs on. `function` is null for a module pass.
struct Subject {
  const Function *function = nullptr;
  const Loop *loop = nullptr;
  bool in_call_graph = false;
};

// Runs a pass between the calls to Watcher::before() and Watcher::after().
template <typename Run> [[gnu::noinline]] bool run_watched(Pass *pass, Subject subject, Run run) {
  Stage &stage = legacy_stage->stage;
  const PassInfo *info = Pass::lookupPassInfo(pass->getPassID());
  recorder_begin_bookkeeping(stage.log());
  PassRun about = {pass->getPassName(),
                   info ? info->getPassArgument() : "",
                   pass->getAsPMDataManager() != nullptr,
                   subject.function,
                   subject.loop,
                   info && info->isAnalysis(),
                   {}};
  if (subject.in_call_graph && subject.function) // the pass may replace the function
    about.call_graph.push_back(subject.function);
  stage.watcher->machine = legacy_stage->printer ? legacy_stage->printer->MMI : nullptr;
  stage.watcher->before(about);
  recorder_end_bookkeeping(stage.log());
  bool changed = run();
  recorder_begin_bookkeeping(stage.log());
  stage.watcher->after(changed ? Outcome::SAYS_CHANGED : Outcome::SAYS_UNCHANGED);
  recorder_end_bookkeeping(stage.log());
  return changed;
}

template <typename Run> bool run_pass(Pass *pass, Subject subject, Run run) {
  LegacySpan span(pass, subject.function);
  return legacy_stage && legacy_stage->stage.watcher ? run_watched(pass, subject, run) : run();
}

bool run_on_module(ModulePass *pass, Module &module) {
  return run_pass(pass, {}, [=, &module] {
    return vtable_call_original(pass, &ModulePass::runOnModule, module);
  });
}

bool run_on_loop(LoopPass *pass, Loop *loop, LPPassManager &manager) {
  return run_pass(pass, {loop->getHeader()->getParent(), loop},
                  [&] { return vtable_call_original(pass, &LoopPass::runOnLoop, loop, manager); });
}

bool run_on_call_graph(CallGraphSCCPass *pass, CallGraphSCC &scc) {
  return run_pass(pass, {scc.isSingular() ? (*scc.begin())->getFunction() : nullptr, nullptr, true},
                  [&] { return vtable_call_original(pass, &CallGraphSCCPass::runOnSCC, scc); });
}

// LiveDebugValues does nothing without debug info. It mistakes the locations that we turned on for
// debug info, and spends 1% of the compile finding no variables. So we skip it in that case.
bool run_live_debug_values(FunctionPass *pass, Function &function) {
  if (!remarks_own_locations())
    return legacy_run_on_function(pass, function);
  return run_pass(pass, {&function}, [] { return false; });
}

void (*override_for(const Pass &pass))(Vtable &) {
  if (pass.getPassID() == &LiveDebugValuesID)
    return [](Vtable &copy) {
      vtable_override(copy, &FunctionPass::runOnFunction, run_live_debug_values);
    };
  switch (pass.getPassKind()) {
  case PT_Module:
    return [](Vtable &copy) { vtable_override(copy, &ModulePass::runOnModule, run_on_module); };
  case PT_Function:
    return [](Vtable &copy) {
      vtable_override(copy, &FunctionPass::runOnFunction, legacy_run_on_function);
    };
  case PT_Loop:
    return [](Vtable &copy) { vtable_override(copy, &LoopPass::runOnLoop, run_on_loop); };
  case PT_CallGraphSCC:
    return
        [](Vtable &copy) { vtable_override(copy, &CallGraphSCCPass::runOnSCC, run_on_call_graph); };
  default: // region passes, which only Polly has, are charged to their manager
    return nullptr;
  }
}

// Returns whether `skipped` is inside `manager`.
bool wrap_passes(PMDataManager &manager, const Pass *skipped) {
  bool holds_skipped = false;
  for (Pass *pass : manager.PassVector) {
    PMDataManager *nested = pass->getAsPMDataManager();
    bool is_inside = nested && wrap_passes(*nested, skipped);
    // A call graph's manager finalizes the printer, and so ends the stage, before it returns.
    bool outlasts_stage = is_inside && nested->getPassManagerType() == PMT_CallGraphPassManager;
    auto *prepare = pass == skipped || outlasts_stage ? nullptr : override_for(*pass);
    if (prepare)
      vtable_patch(pass, pass->getPassName().data(), PASS_SLOTS, prepare);
    holds_skipped |= is_inside || pass == skipped;
  }
  return holds_skipped;
}

} // namespace

LegacySpan::LegacySpan(Pass *pass, const Function *function, log_type type) : type(type) {
  LegacyStage *running = legacy_stage;
  if (!running)
    return;
  log = running->stage.log();
  if (function != running->last_function) {
    running->last_function = function;
    running->last_unit = function ? running->stage.unit_of(*function) : uint32_t{LOG_MODULE_UNIT};
  }
  // Each pass name has its own copy of the vtable, so an address in the copy identifies the pass.
  // The optimizer and the code generator share some passes, and use different addresses.
  const void *token = vtable_of(pass).prefix + (running->printer != nullptr);
  uint32_t number = recorder_find_pass(log, token);
  recorder_enter(log, number ? number : add_pass(log, *pass, token), running->last_unit);
}

[[gnu::flatten]] bool legacy_run_on_function(FunctionPass *pass, Function &function) {
  return run_pass(pass, {&function}, [=, &function] {
    return vtable_call_original(pass, &FunctionPass::runOnFunction, function);
  });
}

void legacy_wrap_passes(PMDataManager &manager, const Pass *skipped) {
  for (PMDataManager *outermost : manager.getTopLevelManager()->PassManagers)
    wrap_passes(*outermost, skipped);
}

void legacy_begin_optimizer(void *pass_manager, const Module &module) {
  optimizer_finish_thread();
  auto running = std::make_unique<LegacyStage>();
  recorder_stage info = {};
  info.stage = LOG_OPTIMIZER;
  if (legacy_stage || !vtable_works() || !running->stage.begin(module, info))
    return;
  running->stage.note_sizes(module, LOG_SIZE_BEFORE);
  recorder_begin_bookkeeping(running->stage.log());
  // A FunctionPassManager has the same layout. Both point to an object whose first base is Pass.
  auto *inner = reinterpret_cast<Pass *>(static_cast<legacy::PassManager *>(pass_manager)->PM);
  legacy_wrap_passes(*inner->getAsPMDataManager(), nullptr);
  remarks_attach(module, false);
  remarks_listen(running->stage);
  recorder_end_bookkeeping(running->stage.log());
  legacy_stage = running.release();
}

void legacy_end_optimizer() {
  if (!legacy_stage || legacy_stage->printer)
    return;
  std::unique_ptr<LegacyStage> running(std::exchange(legacy_stage, nullptr));
  running->stage.note_sizes(*running->stage.module(), LOG_SIZE_AFTER);
  running->stage.end(LOG_SIZED_AFTER);
}

} // namespace optscope
