// Records the optimizer, through the new pass manager's instrumentation callbacks.
#include "capture/llvm/bisect.h"
#include "capture/llvm/compat.h"
#include "capture/llvm/hooks.h"
#include "capture/llvm/loop_locations.h"
#include "capture/llvm/stage.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Passes/PassBuilder.h>

#include <mutex>
#include <thread>

using namespace llvm;

namespace optscope {
namespace {

// What a pass runs on. A loop is charged to its function.
struct IRUnit {
  const Module *module = nullptr;
  const Function *function = nullptr;
  uint32_t call_graph_size = 0;

  explicit IRUnit(const Any &unit) {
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

bool is_manager(StringRef pass) {
  return pass.contains("PassManager") || pass.contains("PassAdaptor");
}

bool runs_other_passes(StringRef pass) {
  return is_manager(pass) || pass == "ModuleInlinerWrapperPass" ||
         pass == "DevirtSCCRepeatedPass" || pass == "CoroConditionalWrapper";
}

class Optimizer;

// Weak, because a host may drop a pipeline on another thread than it ran it on.
thread_local std::weak_ptr<Optimizer> last_started;

// Records one pipeline. The host's PassInstrumentationCallbacks own it. No callback marks the end,
// so the stage ends when the host destroys them, moves to another module or starts generating code.
class Optimizer : public std::enable_shared_from_this<Optimizer> {
public:
  explicit Optimizer(PassBuilder &builder)
      : callbacks(*builder.getPassInstrumentationCallbacks()),
        loads_profile(builder.PGOOpt && !builder.PGOOpt->ProfileFile.empty() &&
                      builder.PGOOpt->Action != PGOOptions::IRInstr),
        recipe(inputs_watch(builder)) {}
  Optimizer(const Optimizer &) = delete;
  Optimizer &operator=(const Optimizer &) = delete;
  ~Optimizer() { finish(); }

  void note_pipeline(log_fact fact, OptimizationLevel level) {
    info.facts |= fact | LOG_HAS_LEVEL;
    info.speed_level = uint16_t(level.getSpeedupLevel());
    info.size_level = uint16_t(level.getSizeLevel());
  }

  [[gnu::flatten]] void enter(StringRef name, const Any &unit, log_pass_kind kind) {
    // Fast path: most passes run inside an adaptor on the same function, whose unit is known.
    const auto *function = any_cast<const Function *>(&unit);
    if (function && *function == stage.open_function)
      if (uint32_t pass = recorder_find_pass(stage.log(), name.data())) {
        depth++;
        recorder_enter(stage.log(), pass, open_unit);
        return;
      }
    enter_another(name, unit, kind);
  }

  [[gnu::flatten]] void leave() {
    if (depth > open_depth) {
      depth--;
      recorder_leave(stage.log(), LOG_SPAN);
    } else {
      leave_another();
    }
  }

  void show_before(StringRef name, const Any &unit) {
    if (!depth || ignored || !stage.watcher)
      return;
    recorder_begin_bookkeeping(stage.log());
    stage.watcher->before(describe(name, unit));
    recorder_end_bookkeeping(stage.log());
  }

  // For a trial of `bisect`. LLVM asks this before enter(), so the stage may have yet to begin.
  bool should_run(StringRef name, const Any &unit) {
    return ignored || (!depth && !start(IRUnit(unit))) ||
           bisect_allows(stage, describe(name, unit));
  }

  void show_after(Outcome outcome) {
    if (!depth || ignored || !stage.watcher)
      return;
    recorder_begin_bookkeeping(stage.log());
    stage.watcher->after(outcome);
    recorder_end_bookkeeping(stage.log());
  }

  // Ends the stage, unless a pass is running or the host has moved the pipeline to another thread.
  void finish_if_on_this_thread() {
    std::lock_guard<std::mutex> lock(between_passes);
    if (thread == std::this_thread::get_id() && !depth)
      finish();
  }

private:
  struct Open {
    const Function *function;
    uint32_t unit, depth;
  };

  PassRun describe(StringRef name, const Any &unit) {
    IRUnit subject(unit);
    PassRun run = {name,
                   pipeline_name_of(callbacks, name),
                   runs_other_passes(name),
                   subject.function,
                   nullptr,
                   false,
                   {}};
    if (const auto *loop = any_cast<const Loop *>(&unit))
      run.loop = *loop;
    if (const auto *scc = any_cast<const LazyCallGraph::SCC *>(&unit))
      for (const LazyCallGraph::Node &node : **scc)
        run.call_graph.push_back(&node.getFunction());
    return run;
  }

  [[gnu::noinline]] void enter_another(StringRef name, const Any &unit, log_pass_kind kind) {
    IRUnit subject(unit);
    if (!depth && (ignored || !start(subject))) {
      ignored++;
      return;
    }
    if (!depth)
      remarks_listen(stage);
    if (inputs_pending && !depth && !reads_link_index(name)) {
      inputs_pending = false;
      take_input();
    }
    if (const auto *loop = any_cast<const Loop *>(&unit); loop && kind == LOG_TRANSFORM)
      loop_locations.restore(**loop);
    uint32_t pass = recorder_find_pass(stage.log(), name.data());
    if (!pass)
      pass = add_pass(name, kind);
    outer.push_back({stage.open_function, open_unit, open_depth});
    if (!subject.function)
      open_unit = LOG_MODULE_UNIT;
    else if (subject.call_graph_size > 1)
      open_unit = stage.unit_of(*subject.function, subject.call_graph_size);
    else if (subject.function != stage.open_function)
      open_unit = stage.unit_of(*subject.function);
    // A CGSCC pass may delete its function, so do not keep the pointer.
    stage.open_function = subject.call_graph_size ? nullptr : subject.function;
    stage.has_forced_loop.reset();
    if (kind == LOG_TRANSFORM)
      stage.is_inlining = name.ends_with("InlinerPass");
    open_depth = ++depth;
    recorder_enter(stage.log(), pass, open_unit);
  }

  void take_input() {
    auto &input = const_cast<Module &>(*module);
    if (remarks_must_hide_locations())
      input.getOrInsertNamedMetadata(LoopLocations::MARK);
    inputs_note_module(stage, *recipe);
    recorder_begin_bookkeeping(stage.log());
    loop_locations.take_from(input);
    recorder_end_bookkeeping(stage.log());
  }

  [[gnu::noinline]] void leave_another() {
    if (!depth) {
      ignored -= ignored != 0;
      return;
    }
    recorder_leave(stage.log(), LOG_SPAN);
    Open resumed = outer.pop_back_val();
    stage.open_function = resumed.function;
    stage.has_forced_loop.reset();
    open_unit = resumed.unit;
    open_depth = resumed.depth;
    if (--depth == 0) {
      remarks_stop_listening(stage);
      module_empty = module->empty();
      first_function = module_empty ? nullptr : const_cast<Function *>(&*module->begin());
    }
  }

  void finish() {
    if (!stage.log())
      return;
    // Read the module only on the stage's thread: on any other, a pass might be changing it.
    bool can_count = first_function && !depth && thread == std::this_thread::get_id();
    if (can_count) {
      stage.note_sizes(*module, LOG_SIZE_AFTER);
      inputs_note_optimized(stage);
    }
    stage.end(can_count || module_empty ? LOG_SIZED_AFTER : 0);
    first_function = nullptr;
  }

  // ThinLTO starts with passes that read the link's summary index. The module is saved after them,
  // so that a replay does not need the index.
  bool reads_link_index(StringRef pass) const {
    return link_is_running() && !(info.facts & LOG_PIPELINE_FULL_LTO) &&
           (pass == "VerifierPass" || pass == "Annotation2MetadataPass" ||
            pass.starts_with("MemProf") || pass == "WholeProgramDevirtPass" ||
            pass == "LowerTypeTestsPass");
  }

  // Called before each top-level pass. Begins a new stage unless the current one can continue.
  bool start(const IRUnit &subject) {
    std::lock_guard<std::mutex> lock(between_passes);
    const Module *next = subject.function ? subject.function->getParent() : subject.module;
    if (stage.log() && next == module && (first_function || module_empty) &&
        thread == std::this_thread::get_id() && !recorder_stage_is_stale(stage.log()))
      return true;
    finish();
    if (!next) {
      static std::once_flag once;
      std::call_once(once, recorder_post, NOTICE_NO_OPTIMIZER);
      return false;
    }
    module = next;
    module_empty = false;
    thread = std::this_thread::get_id();
    last_started = weak_from_this();
    if (!stage.begin(*module, info))
      return false;
    bisect_watch(stage, info);
    stage.note_sizes(*module, LOG_SIZE_BEFORE);
    remarks_attach(*module, loads_profile);
    inputs_pending = true;
    return true;
  }

  uint32_t add_pass(StringRef name, log_pass_kind kind) {
    recorder_begin_bookkeeping(stage.log());
    if (kind == LOG_TRANSFORM && is_manager(name))
      kind = LOG_MANAGER;
    uint32_t pass = recorder_add_pass(stage.log(), name.data(), kind, text_of(name),
                                      text_of(pipeline_name_of(callbacks, name)));
    recorder_end_bookkeeping(stage.log());
    return pass;
  }

  PassInstrumentationCallbacks &callbacks;
  bool loads_profile;
  std::shared_ptr<Recipe> recipe;
  bool inputs_pending = false;
  recorder_stage info = {};
  Stage stage;
  LoopLocations loop_locations;
  std::thread::id thread; // the thread that began the stage
  std::mutex between_passes;
  uint32_t depth = 0;   // running passes that are being recorded
  uint32_t ignored = 0; // running passes that are not

  // The passes at `open_depth` and deeper run on `open_unit` and `stage.open_function`. `outer`
  // saves these three values for the enclosing passes.
  uint32_t open_unit = LOG_MODULE_UNIT, open_depth = 0;
  SmallVector<Open, 16> outer;

  const Module *module = nullptr;
  // One of the module's functions. It becomes null if the host frees the module.
  WeakVH first_function;
  bool module_empty = false;
};

// These callbacks add no pass. Which ones are called tells a compile from ThinLTO and full LTO.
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

template <typename Callbacks, typename Callback> void prepend(Callbacks &all, Callback callback) {
  all.insert(all.begin(), typename Callbacks::value_type(std::move(callback)));
}

} // namespace

void optimizer_attach(PassBuilder &builder) {
  PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
  // A host may keep several builders and come back to each, as Julia 1.10 does for every module. So
  // the mark is in the callbacks themselves, as the name of a pass that does not exist.
  const StringRef mark = "optscope::Optimizer";
  if (!callbacks || was_named(*callbacks, mark))
    return;
  callbacks->addClassToPassName(mark, "optscope");
  auto owner = std::make_shared<Optimizer>(builder);
  Optimizer *optimizer = owner.get();
  watch_pipeline(builder, owner);

  // Ours run last before a pass and first after it, to leave the host's callbacks out of its time.
  callbacks->registerBeforeNonSkippedPassCallback(
      [owner](StringRef name, const Any &unit) { owner->enter(name, unit, LOG_TRANSFORM); });
  callbacks->registerBeforeAnalysisCallback(
      [optimizer](StringRef name, const Any &unit) { optimizer->enter(name, unit, LOG_ANALYSIS); });
  auto leave = [optimizer](const auto &...) { optimizer->leave(); };
  prepend(callbacks->AfterPassCallbacks, leave);
  prepend(callbacks->AfterPassInvalidatedCallbacks, leave);
  prepend(callbacks->AfterAnalysisCallbacks, leave);
  if (bisect_is_running())
    callbacks->registerShouldRunOptionalPassCallback(
        [optimizer](StringRef name, const Any &unit) { return optimizer->should_run(name, unit); });
  else if (!(recorder_collecting() & (COLLECT_IR | COLLECT_DUMPS)))
    return;
  // The Watcher's callbacks run after enter() and before leave(), while the pass is on the stack.
  callbacks->registerBeforeNonSkippedPassCallback(
      [optimizer](StringRef name, const Any &unit) { optimizer->show_before(name, unit); });
  prepend(callbacks->AfterPassCallbacks,
          [optimizer](StringRef, const Any &, const PreservedAnalyses &preserved) {
            optimizer->show_after(preserved.areAllPreserved() ? Outcome::SAYS_UNCHANGED
                                                              : Outcome::SAYS_CHANGED);
          });
  prepend(callbacks->AfterPassInvalidatedCallbacks,
          [optimizer](const auto &...) { optimizer->show_after(Outcome::INVALIDATED); });
}

void optimizer_finish_thread() {
  legacy_end_optimizer();
  if (auto optimizer = last_started.lock())
    optimizer->finish_if_on_this_thread();
}

} // namespace optscope
