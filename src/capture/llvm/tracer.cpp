// Logs the IR history of functions. PreservedAnalyses both misses changes and reports false ones,
// so after every pass we hash its functions, and log the rows of those whose hash has changed.
#include "capture/llvm/fingerprint.h"
#include "capture/llvm/row_writer.h"
#include "capture/llvm/stage.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace optscope {
namespace {

// One function's state. It is keyed by name, because passes replace functions with new copies.
struct Traced {
  uint32_t unit = 0, blocks = 0; // as of its last text
  bool is_wanted = false, is_logged = false, was_selected = false, is_dead = false;
  uint64_t fingerprint = 0, last_sweep = 0;
  const Type *type = nullptr; // the function's type before the current pass
  std::string inlined;
  LoggedRows rows;
};

using Entry = StringMapEntry<Traced>;

bool is_wanted_line(const DILocation *at) {
  for (; at; at = at->getInlinedAt())
    if (at->getLine() == recorder_settings()->ir.line &&
        recorder_is_wanted_file(text_of(at->getFilename())))
      return true;
  return false;
}

bool has_wanted_line(const Body &body) {
  if (!recorder_settings()->ir.line)
    return true;
  if (body.code) {
    for (const MachineBasicBlock &block : *body.code)
      for (const MachineInstr &instruction : block)
        if (!instruction.isDebugInstr() && is_wanted_line(instruction.getDebugLoc().get()))
          return true;
  } else {
    for (const BasicBlock &block : body.function)
      for (const Instruction &instruction : block)
        if (!isa<DbgInfoIntrinsic>(instruction) && is_wanted_line(instruction.getDebugLoc().get()))
          return true;
  }
  return false;
}

// Whether it is one of the code generator's analyses that only read the function. They are a third
// of its passes. Others, such as LiveVariables, set flags in the MIR.
bool only_reads(const PassRun &run) {
  static const StringRef names[] = {"aa",
                                    "basic-aa",
                                    "block-freq",
                                    "branch-prob",
                                    "domtree",
                                    "edge-bundles",
                                    "iv-users",
                                    "lazy-block-freq",
                                    "lazy-branch-prob",
                                    "lazy-machine-block-freq",
                                    "liveregmatrix",
                                    "livestacks",
                                    "loops",
                                    "machine-block-freq",
                                    "machine-cycles",
                                    "machine-domfrontier",
                                    "machine-loops",
                                    "machine-opt-remark-emitter",
                                    "machine-trace-metrics",
                                    "machinedomtree",
                                    "machinepostdomtree",
                                    "opt-remark-emitter",
                                    "postdomtree",
                                    "scalar-evolution",
                                    "slotindexes",
                                    "spill-code-placement"};
  return run.is_analysis && is_contained(names, run.pipeline_name);
}

// Whether it is one of LLVM's loop passes that change nothing far from a loop without saying so.
// Those that expand expressions, such as IndVarSimplify, may leave a trace anywhere above it.
bool stays_near_loop(const PassRun &run) {
  static const StringRef names[] = {"canon-freeze",     "licm",
                                    "loop-deletion",    "loop-instsimplify",
                                    "loop-rotate",      "loop-simplifycfg",
                                    "loop-unroll-full", "simple-loop-unswitch"};
  return run.loop && is_contained(names, run.pipeline_name);
}

class Tracer : public Watcher {
public:
  explicit Tracer(Stage &stage) : stage(stage), writer(stage) { sweep(0); }

  void before(const PassRun &run) override {
    Frame &frame = frames.emplace_back();
    frame.is_manager = run.is_manager;
    frame.only_reads = only_reads(run);
    // Such passes rename types, which the rows' hashes do not cover.
    frame.renames_types =
        !run.function && (run.name.starts_with("Strip") || run.name.starts_with("MetaRenamer"));
    frame.function = run.call_graph.empty() ? run.function : nullptr;
    frame.is_module = !run.function;
    for (const Function *function :
         frame.function ? ArrayRef(frame.function) : ArrayRef(run.call_graph)) {
      frame.members.push_back(&find(*function));
      frame.members.back()->second.type = function->getFunctionType();
    }
    // Hashing all of a function after each pass on each of its loops would take quadratic time.
    if (stays_near_loop(run) &&
        4 * run.loop->getNumBlocks() + 8 < frame.members[0]->second.blocks) {
      frame.small_loop = run.loop;
      frame.loop_fingerprint = fingerprint_loop(*run.loop);
    }
  }

  void after(Outcome outcome) override {
    if (frames.empty())
      return;
    Frame frame = frames.pop_back_val();
    uint32_t pass = recorder_open_pass(stage.log());
    if (frame.renames_types)
      writer.forget_texts();
    if (frame.is_module) {
      note_run(frame, pass, LOG_MODULE_UNIT);
      sweep(pass);
      return;
    }
    bool is_unchanged =
        frame.only_reads || (frame.small_loop && outcome == Outcome::SAYS_UNCHANGED &&
                             fingerprint_loop(*frame.small_loop) == frame.loop_fingerprint);
    for (Entry *member : frame.is_manager ? ArrayRef<Entry *>() : ArrayRef(frame.members)) {
      const Function *function = frame.function ? frame.function : named(member->getKey());
      if (member->second.is_logged)
        note_run(frame, pass, member->second.unit);
      if (!is_unchanged)
        look_at(*member, function, pass);
      if (function && function->getFunctionType() != member->second.type)
        look_at_callers(*function, pass);
    }
    // After inlining a function's last call, LLVM erases it only much later. Log it as gone now.
    for (const std::string &name : std::exchange(callees, {}))
      if (auto found = functions.find(name); found != functions.end()) {
        const Function *callee = named(name);
        found->second.is_dead = callee && callee->isDiscardableIfUnused() && callee->use_empty();
        look_at(*found, callee, pass);
      }
  }

  void note_inlined(const Function &caller, StringRef callee) override {
    Traced &traced = find(caller).second;
    if (traced.is_wanted)
      traced.inlined.append(callee).append("\n");
    callees.emplace_back(callee);
  }

private:
  struct Frame {
    bool is_manager, is_module, only_reads, renames_types;
    const Function *function; // null for a module or CGSCC pass, which may delete functions
    SmallVector<Entry *, 2> members;
    const Loop *small_loop; // for a pass that stays near it, or null
    uint64_t loop_fingerprint;
  };

  const Function *named(StringRef name) const { return stage.module()->getFunction(name); }

  Entry &find(const Function &function) {
    auto [entry, is_new] = functions.try_emplace(function.getName());
    if (is_new)
      entry->second.is_wanted = is_wanted(function);
    return *entry;
  }

  void note_run(const Frame &frame, uint32_t pass, uint32_t unit) {
    if (!frame.is_manager)
      recorder_note(stage.log(), LOG_IR_RUN, bytes_of(log_ir_run{pass, unit}), {}, nullptr, 0);
  }

  void sweep(uint32_t pass) {
    sweeps++;
    for (const Function &function : *stage.module())
      if (!function.isDeclaration()) {
        Entry &entry = find(function);
        entry.second.last_sweep = sweeps;
        look_at(entry, &function, pass);
      }
    for (Entry &entry : functions)
      if (entry.second.last_sweep != sweeps)
        look_at(entry, nullptr, pass);
  }

  // Argument promotion rewrites the calls of the function that it runs on.
  void look_at_callers(const Function &function, uint32_t pass) {
    SmallPtrSet<const Function *, 8> seen;
    for (const User *user : function.users())
      if (const auto *call = dyn_cast<CallBase>(user); call && call->getParent())
        if (const Function *caller = call->getFunction(); caller && seen.insert(caller).second)
          look_at(find(*caller), caller, pass);
  }

  void look_at(Entry &entry, const Function *function, uint32_t pass) {
    Traced &traced = entry.second;
    if (!traced.is_wanted)
      return;
    if (!function || function->isDeclaration() || (traced.is_dead && function->use_empty())) {
      if (std::exchange(traced.is_logged, false))
        note(traced, {traced.unit, pass, LOG_FORM_GONE, 0, 0}, "");
      traced.fingerprint = 0;
      traced.rows.forget();
      return;
    }
    Body body(*function, machine);
    if (traced.was_selected && !body.code) { // its MIR was emitted and freed
      traced.rows.forget();
      return;
    }
    traced.was_selected = body.code != nullptr;
    uint64_t now = fingerprint(body, false, trail);
    if (std::exchange(traced.fingerprint, now) != now &&
        (traced.is_logged || has_wanted_line(body)))
      log_text(traced, body, pass);
    traced.inlined.clear();
  }

  void log_text(Traced &traced, const Body &body, uint32_t pass) {
    traced.unit = stage.unit_of(body.function);
    traced.is_logged = true;
    writer.write(body, traced.rows);
    traced.blocks = writer.blocks;
    note(traced,
         {traced.unit, pass, body.code ? LOG_FORM_MIR : LOG_FORM_IR, writer.blocks,
          writer.instructions},
         writer.changes);
  }

  void note(const Traced &traced, log_ir head, StringRef changes) {
    slice inlined = text_of(traced.inlined);
    recorder_note(stage.log(), LOG_IR_ROWS, bytes_of(log_ir_rows{head, uint32_t(changes.size())}),
                  text_of(changes), &inlined, 1);
  }

  Stage &stage;
  StringMap<Traced> functions;
  SmallVector<Frame, 8> frames;
  std::vector<std::string> callees;
  uint64_t sweeps = 0;
  Trail trail;
  RowWriter writer;
};

} // namespace

std::unique_ptr<Watcher> make_tracer(Stage &stage) {
  return std::make_unique<Tracer>(stage);
}

} // namespace optscope
