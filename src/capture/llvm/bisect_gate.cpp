// Decides which optional passes run in a trial. These are the passes that -opt-bisect-limit can
// skip: the new pass manager asks through a callback, and a legacy pass asks its LLVMContext.
#include "capture/llvm/assumptions.h"
#include "capture/llvm/bisect.h"
#include "capture/llvm/compat.h"
#include "capture/llvm/legacy_passes.h"
#include "capture/llvm/never_destroyed.h"

extern "C" {
#include "wire/command.h"
}

#include <llvm/IR/InstIterator.h>

#include <fcntl.h>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;

// Weak, because a static LLVM may lack them, as that of llvmlite does.
void optscope_set_gate(LLVMContext *context, OptPassGate &gate) __asm__(
    "_ZN4llvm11LLVMContext14setOptPassGateERNS_11OptPassGateE") __attribute__((weak));
void optscope_discard_names(LLVMContext *context,
                            bool discards) __asm__("_ZN4llvm11LLVMContext20setDiscardValueNamesEb")
    __attribute__((weak));
// Weak also because LLVM has it only since version 19.
void optscope_drop_debug_records(Instruction *instruction) __asm__(
    "_ZN4llvm11Instruction14dropDbgRecordsEv") __attribute__((weak));

namespace optscope {
namespace {

const char *trial_folder() {
  static const char *const folder = getenv(BISECT_FOLDER_VARIABLE);
  return folder;
}

// 0 if the plan has no such order.
uint64_t ordered(uint64_t subject, unsigned order) {
  static const ArrayRef<bisect_plan_entry> plan = [] {
    int file = open((std::string(trial_folder()) + "/" BISECT_PLAN_FILE).c_str(), O_RDONLY);
    size_t size = file < 0 ? 0 : size_t(lseek(file, 0, SEEK_END));
    void *entries = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    close(file);
    return ArrayRef<bisect_plan_entry>(static_cast<bisect_plan_entry *>(entries),
                                       entries == MAP_FAILED ? 0
                                                             : size / sizeof(bisect_plan_entry));
  }();
  uint64_t key = bisect_order_key(subject, order);
  const auto *found = partition_point(plan, [key](const auto &entry) { return entry.key < key; });
  return found != plan.end() && found->key == key ? found->value : 0;
}

// Metadata on each function, and on the module. It stays with a function that is renamed, cloned,
// or moved to another module by LTO.
struct Stamp {
  uint64_t key, module;
  uint64_t state; // a module's ORDER_STATE, so that a ThinLTO cache has no stale result for it

  MDNode *node(LLVMContext &context) const {
    return MDNode::get(context, {MDString::get(context, {bytes_of(*this).bytes, sizeof *this})});
  }

  void read(const MDNode *node) {
    const auto *text = node ? dyn_cast<MDString>(node->getOperand(0)) : nullptr;
    if (text && text->getLength() == sizeof *this)
      memcpy(this, text->bytes_begin(), sizeof *this);
  }
};

// rustc and Zig name their modules after no file.
std::string source_file_of(const Module &module) {
  command words;
  if (access(module.getSourceFileName().c_str(), F_OK) == 0 || !command_read(&words))
    return module.getSourceFileName();
  const char *found = command_source(words.arguments);
  std::string source = found ? found : module.getSourceFileName();
  command_free(&words);
  return source;
}

// Numbers shift when a pass removes a value, and would make every later line differ.
void name_values(Function &function) {
  if (&optscope_discard_names)
    optscope_discard_names(&function.getContext(), false);
  unsigned count = 0;
  auto name = [&count](Value &value, const char *prefix) {
    if (!value.hasName() && !value.getType()->isVoidTy())
      value.setName(prefix + std::to_string(count++));
  };
  for (Argument &parameter : function.args())
    name(parameter, "v");
  for (BasicBlock &block : function) {
    name(block, "b");
    for (Instruction &instruction : block)
      name(instruction, "v");
  }
}

class Gate : public Watcher {
public:
  Gate(Module &module, const recorder_stage &info)
      : module(module), phase(info.stage == LOG_CODEGEN           ? BISECT_CODEGEN
                              : (info.facts & LOG_PIPELINE_START) ? BISECT_COMPILE
                                                                  : BISECT_LINK) {
    const NamedMDNode *stamps = module.getNamedMetadata(BISECT_STAMP);
    if (phase == BISECT_COMPILE || (info.facts & LOG_PIPELINE_FULL_LTO))
      stamp_module(info.speed_level);
    else if (stamps && stamps->getNumOperands())
      whole.read(stamps->getOperand(0));
  }
  Gate(const Gate &) = delete;
  Gate &operator=(const Gate &) = delete;
  ~Gate() override { report.append_to(std::string(trial_folder()) + "/" BISECT_REPORT_FILE); }

  // The optimizer asks before the pass starts, and before() follows if it does run.
  bool allows_next(const PassRun &run) { return decide(next.emplace(run)); }

  // A legacy pass asks once it has started, and may ask more than once.
  bool allows_running() {
    return running.empty() ||
           (running.back().is_decided ? running.back().is_allowed : decide(running.back()));
  }

  void before(const PassRun &run) override {
    running.push_back(next && next->run.name == run.name ? std::move(*next) : Frame(run));
    next.reset();
  }

  void after(Outcome outcome) override {
    if (running.empty())
      return;
    Frame frame = std::move(running.back());
    running.pop_back();
    for (const Step &step : frame.reported) {
      // A pass on the call graph may have replaced the function or deleted it.
      const Function *function = module.getFunction(step.symbol);
      bool has_body = function && !function->isDeclaration();
      if (has_body ? fingerprint(Body(*function, machine), false) == step.fingerprint
                   : outcome == Outcome::SAYS_UNCHANGED)
        continue;
      int growth = has_body ? int(function->getInstructionCount() - step.instructions) : 0;
      report.add({step.key, whole.key, ++run_count, BISECT_RUN, step.number,
                  uint32_t(std::abs(growth)), step.run_of_pass},
                 frame.run.name, step.symbol);
      if (has_body && !frame.run.call_graph.empty())
        report_inlined(step.key, *function);
    }
    for (const Snapshot &snapshot : frame.snapshots)
      snapshot.report_changes(module, machine, frame.dumped_key, report);
  }

private:
  struct Step {
    uint64_t key, fingerprint;
    uint32_t number, run_of_pass, instructions;
    std::string symbol; // empty for a module pass
  };

  struct Frame {
    explicit Frame(PassRun run) : run(std::move(run)) {}

    PassRun run;
    bool is_decided = false, is_allowed = false;
    std::vector<Step> reported;
    std::vector<Snapshot> snapshots;
    uint64_t dumped_key = 0;
  };

  void stamp_module(unsigned speed_level) {
    char folder[PATH_MAX] = "";
    (void)!getcwd(folder, sizeof folder);
    std::string source = phase == BISECT_COMPILE ? source_file_of(module) : "";
    whole.key = whole.module = bisect_module_key(folder, source.c_str());
    whole.state = ordered(whole.key, ORDER_STATE);
    report.add({whole.key, 0, 0, BISECT_MODULE, speed_level, 0, 0}, folder, source,
               module.getModuleIdentifier());
    NamedMDNode *stamps = module.getOrInsertNamedMetadata(BISECT_STAMP);
    stamps->clearOperands();
    stamps->addOperand(whole.node(module.getContext()));
    for (Function &function : module)
      if (phase == BISECT_COMPILE && !function.isDeclaration())
        prepare(function);
  }

  void prepare(Function &function) {
    slice symbol = text_of(function.getName());
    Stamp stamp = {bisect_key(whole.key, symbol.bytes, symbol.length), whole.key, 0};
    function.setMetadata(BISECT_STAMP, stamp.node(module.getContext()));
    if (!whole.state)
      report_function(stamp.key, function);
    for (unsigned kind = 0; kind < ASSUMPTIONS; kind++)
      if (ordered(stamp.key, ORDER_DROP + kind))
        for (const Site &site : assumption_sites(assumption(kind), function)) {
          const DILocation *at = user_location(site.at);
          uint64_t key =
              bisect_mix(stamp.key, site.variable || !at ? site.variable : at->getLine());
          report.add_at({stamp.key, key, 0, BISECT_SITE, kind, 0, site.declared_line}, at,
                        function);
          if (!ordered(key, ORDER_KEEP))
            assumption_drop(assumption(kind), function, site);
        }
  }

  void report_function(uint64_t key, Function &function) {
    bisect_record record = {key, whole.key, 0, BISECT_FUNCTION, 0, 0, 0};
    for (unsigned kind = 0; kind < ASSUMPTIONS; kind++)
      record.number |= unsigned(!assumption_sites(assumption(kind), function).empty()) << kind;
    for (const Instruction &instruction : instructions(function)) {
      const DILocation *at = instruction.getDebugLoc().get();
      if (at && !at->getInlinedAt())
        record.other_line = std::max(record.other_line, at->getLine());
    }
    report.add_at(record, nullptr, function);
  }

  void report_inlined(uint64_t key, const Function &function) {
    for (const Instruction &instruction : instructions(function))
      for (const DILocation *at = instruction.getDebugLoc().get(); at && at->getInlinedAt();
           at = at->getInlinedAt())
        if (const DISubprogram *callee = at->getScope()->getSubprogram();
            inlined.insert({key, callee}).second)
          report.add({key, 0, 0, BISECT_INLINED, 0, callee->getLine(), 0}, callee->getFilename(),
                     symbol_of(*callee));
  }

  // A pass on several functions that call each other runs if the plan allows it for any of them.
  bool decide(Frame &frame) {
    frame.is_decided = true;
    for (const Function *function : frame.run.call_graph)
      frame.is_allowed |= take_step(frame, function);
    if (frame.run.call_graph.empty())
      frame.is_allowed = take_step(frame, frame.run.function);
    return frame.is_allowed;
  }

  // A function that a pass has made from nothing has no stamp, and goes with the module's passes.
  bool take_step(Frame &frame, const Function *function) {
    Stamp stamp = whole;
    stamp.read(function ? function->getMetadata(BISECT_STAMP) : nullptr);
    uint64_t limit = ordered(stamp.key, ORDER_LIMIT);
    if (!limit)
      return !ordered(stamp.module, ORDER_SKIP);
    bool is_copy = phase == BISECT_LINK && function && function->hasAvailableExternallyLinkage();
    uint32_t first = (is_copy ? BISECT_IMPORTED : phase) << BISECT_PHASE_SHIFT;
    uint32_t number = first + ++step_counts[{stamp.key, first}];
    slice name = text_of(frame.run.name);
    uint64_t pass = bisect_key(stamp.key, name.bytes, name.length);
    if (number > limit || ordered(pass, ORDER_SKIP_PASS))
      return false;
    if (function && number == first + 1)
      report_inlined(stamp.key, *function);
    if (number == ordered(stamp.key, ORDER_DUMP))
      take_snapshots(frame, stamp.key, function);
    uint32_t run = ++step_counts[{pass, first}];
    frame.reported.push_back(
        function ? Step{stamp.key, fingerprint(Body(*function, machine), false), number, run,
                        function->getInstructionCount(), function->getName().str()}
                 : Step{stamp.key, 0, number, run, 0, ""});
    return true;
  }

  void take_snapshots(Frame &frame, uint64_t key, const Function *function) {
    for (Function &each : module)
      if (function ? &each == function : !each.isDeclaration()) {
        name_values(each);
        frame.snapshots.emplace_back(Body(each, machine));
      }
    frame.dumped_key = key;
  }

  Module &module;
  bisect_phase phase;
  Stamp whole = {};
  BisectReport report;
  std::optional<Frame> next;
  std::vector<Frame> running;
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> step_counts; // by function or pass, and phase
  std::set<std::pair<uint64_t, const DISubprogram *>> inlined;
  uint64_t run_count = 0;
};

// In a trial, the only watchers are those that bisect_watch() has made.
Gate *gate_of(Stage &stage) {
  return static_cast<Gate *>(stage.watcher.get());
}

bool allows_legacy_pass() {
  return !legacy_stage || !legacy_stage->printer || gate_of(legacy_stage->stage)->allows_running();
}

} // namespace

bool bisect_is_running() {
  return trial_folder() != nullptr;
}

void bisect_watch(Stage &stage, const recorder_stage &info) {
  if (!bisect_is_running())
    return;
  auto &module = const_cast<Module &>(*stage.module());
  stage.watcher = std::make_unique<Gate>(module, info);
  if (info.stage == LOG_CODEGEN && &optscope_set_gate) {
    // It is never destroyed, because a context may outlive exit().
    using LegacyGate = PassGate<allows_legacy_pass>;
    auto &gate = never_destroyed<LegacyGate>();
    optscope_set_gate(&module.getContext(), gate);
    // A skipped instruction selector leaves the work to FastISel, which drops a call that writes no
    // memory even if it never returns. That would be a failure of our own making.
    for (Function &function : module)
      if (!function.isDeclaration() && !function.willReturn())
        forget_memory_effects(function);
    // With passes skipped, LLVM 20 crashes as it tracks the locations of variables. They are only
    // for a debugger.
    if (&optscope_drop_debug_records)
      for (Function &function : module)
        for (Instruction &instruction : instructions(function))
          optscope_drop_debug_records(&instruction);
  }
}

bool bisect_allows(Stage &stage, const PassRun &run) {
  return run.is_manager || run.name.contains("AnalysisPass") || gate_of(stage)->allows_next(run);
}

} // namespace optscope
