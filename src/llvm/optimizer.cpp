// The middle end, through the new pass manager's instrumentation callbacks.
#include "llvm/compat.h"
#include "llvm/hooks.h"
#include "llvm/stage.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Passes/PassBuilder.h>

using namespace llvm;

namespace optscope {
namespace {

// What a pass runs on. A loop is charged to its function.
struct Subject {
  const Module *module = nullptr;
  const Function *function = nullptr;
  uint32_t call_graph_size = 0;

  explicit Subject(const Any &unit) {
    if (const auto *plain = any_cast<const Function *>(&unit)) {
      function = *plain;
    } else if (const auto *loop = any_cast<const Loop *>(&unit)) {
      function = (*loop)->getHeader()->getParent();
    } else if (const auto *scc = any_cast<const LazyCallGraph::SCC *>(&unit)) {
      call_graph_size = uint32_t((*scc)->size());
      function = call_graph_size ? &(*scc)->begin()->getFunction() : nullptr;
    } else if (const auto *whole = any_cast<const Module *>(&unit)) {
      module = *whole;
    }
  }
};

// Lives as long as the host's callbacks, which own it. No callback marks the end of a pipeline, so
// the stage ends when the host drops them, moves on to another module or starts generating code.
class Optimizer {
public:
  explicit Optimizer(PassInstrumentationCallbacks &callbacks) : callbacks(callbacks) {
    newest = this;
  }
  Optimizer(const Optimizer &) = delete;
  Optimizer &operator=(const Optimizer &) = delete;

  ~Optimizer() {
    finish();
    if (newest == this)
      newest = nullptr;
  }

  void note_pipeline(log_fact fact, OptimizationLevel level) {
    info.facts |= fact | LOG_HAS_LEVEL;
    info.speed_level = uint16_t(level.getSpeedupLevel());
    info.size_level = uint16_t(level.getSizeLevel());
  }

  void enter(StringRef name, const Any &unit, log_pass_kind kind) {
    Subject subject(unit);
    if (!stage.inside_pass() && !(ignored == 0 && start(subject))) {
      ignored++;
      return;
    }
    uint32_t pass = recorder_find_pass(stage.log(), name.data());
    if (!pass)
      pass = add_pass(name, kind);
    if (!subject.call_graph_size)
      stage.enter(pass, subject.function);
    else
      stage.enter_call_graph(pass, stage.unit_of(*subject.function, subject.call_graph_size > 1
                                                                        ? subject.call_graph_size
                                                                        : 0));
  }

  void leave() {
    if (!stage.inside_pass()) {
      ignored -= ignored != 0;
      return;
    }
    stage.leave();
    if (!stage.inside_pass())
      witness = module->empty() ? nullptr : const_cast<Function *>(&*module->begin());
    module_empty = !stage.inside_pass() && module->empty();
  }

  void finish() {
    if (!stage.log())
      return;
    bool module_alive = witness && !stage.inside_pass();
    if (module_alive)
      stage.note_sizes(*module, LOG_SIZE_AFTER);
    stage.end(module_alive || module_empty ? LOG_SIZED_AFTER : 0);
    witness = nullptr;
  }

  bool watches(const PassInstrumentationCallbacks *other) const { return other == &callbacks; }
  bool inside_pass() const { return stage.inside_pass(); }

  // The last one made on this thread, which is also where hosts run and drop it.
  static thread_local Optimizer *newest;

private:
  // Called for each pass at the top of the pipeline.
  bool start(const Subject &subject) {
    const Module *next = subject.function ? subject.function->getParent() : subject.module;
    if (stage.log() && next == module && (witness || module_empty))
      return true;
    finish();
    if (!next) {
      static std::once_flag once;
      std::call_once(once, recorder_post, NOTICE_NO_OPTIMIZER);
      return false;
    }
    module = next;
    if (!stage.begin(*module, info))
      return false;
    stage.note_sizes(*module, LOG_SIZE_BEFORE);
    return true;
  }

  uint32_t add_pass(StringRef name, log_pass_kind kind) {
    recorder_begin_bookkeeping(stage.log());
    if (kind == LOG_TRANSFORM && (name.contains("PassManager") || name.contains("PassAdaptor")))
      kind = LOG_MANAGER;
    uint32_t pass = recorder_add_pass(stage.log(), name.data(), kind, text_of(name),
                                      text_of(callbacks.getPassNameForClassName(name)));
    recorder_end_bookkeeping(stage.log());
    return pass;
  }

  PassInstrumentationCallbacks &callbacks;
  recorder_stage info = {};
  Stage stage;
  unsigned ignored = 0; // open passes that are not being recorded
  const Module *module = nullptr;
  // One of the module's functions. LLVM clears the handle if the host frees the module first.
  WeakVH witness;
  bool module_empty = false;
};

thread_local Optimizer *Optimizer::newest = nullptr;

// These extension points add no pass. Which of them are asked tells what the pipeline is for.
void watch_pipeline(PassBuilder &builder, const std::weak_ptr<Optimizer> &optimizer) {
  auto noting = [&optimizer](log_fact fact) {
    return [optimizer, fact](ModulePassManager &, OptimizationLevel level, auto...) {
      if (auto alive = optimizer.lock())
        alive->note_pipeline(fact, level);
    };
  };
  builder.registerPipelineStartEPCallback(noting(LOG_PIPELINE_START));
  builder.registerPipelineEarlySimplificationEPCallback(noting(LOG_PIPELINE_SIMPLIFY));
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(noting(LOG_PIPELINE_FULL_LTO));
}

} // namespace

void optimizer_attach(PassBuilder &builder) {
  PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
  if (!callbacks || (Optimizer::newest && Optimizer::newest->watches(callbacks)))
    return;
  auto owner = std::make_shared<Optimizer>(*callbacks);
  Optimizer *optimizer = owner.get();
  watch_pipeline(builder, owner);

  // Last before a pass and first after it, so that the host's own callbacks are not charged to it.
  const bool to_front = true;
  callbacks->registerBeforeNonSkippedPassCallback(
      [owner](StringRef name, const Any &unit) { owner->enter(name, unit, LOG_TRANSFORM); });
  callbacks->registerBeforeAnalysisCallback(
      [optimizer](StringRef name, const Any &unit) { optimizer->enter(name, unit, LOG_ANALYSIS); });
  auto leave = [optimizer](const auto &...) { optimizer->leave(); };
  callbacks->registerAfterPassCallback(leave, to_front);
  callbacks->registerAfterPassInvalidatedCallback(leave, to_front);
  callbacks->registerAfterAnalysisCallback(leave, to_front);
}

void optimizer_finish_thread() {
  if (Optimizer::newest && !Optimizer::newest->inside_pass())
    Optimizer::newest->finish();
}

} // namespace optscope
