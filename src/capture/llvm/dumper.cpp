// Logs the IR before and after chosen passes, for `dump` and `repro`. IR that has not changed since
// it was last logged is not printed again.
#include "capture/llvm/extract.h"
#include "capture/llvm/fingerprint.h"
#include "capture/llvm/stage.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>

#include <unistd.h>

using namespace llvm;

namespace optscope {
namespace {

class Dumper : public Watcher {
public:
  explicit Dumper(Stage &stage) : stage(stage), settings(recorder_settings()->dump) {
    if (settings.scope != DUMP_EXTRACT)
      return;
    Frame start = {};
    start.name = "(module)";
    start.is_module = true;
    start.wants_callees = !recorder_stage_continues(stage.log());
    note(start, LOG_DUMP_START);
  }

  void before(const PassRun &run) override {
    Frame &frame = frames.emplace_back(describe(run));
    if (!frame.is_wanted)
      return;
    note(frame, LOG_DUMP_ENTER);
    bool is_listed = !run.is_manager && lists(settings.before, run);
    frame.wants_after = !run.is_manager && lists(settings.after, run);
    if (is_listed)
      note(frame, LOG_DUMP_BEFORE);
    frame.is_last = is_listed && ++listed_runs == settings.last_run;
    if (frame.is_last && settings.ends_before)
      _exit(0);
    frame.start_ns = recorder_now_ns(stage.log());
  }

  void after(Outcome outcome) override {
    if (frames.empty())
      return;
    Frame frame = frames.pop_back_val();
    if (settings.scope == DUMP_MODULE && !frame.is_manager && has_changed(frame, outcome))
      module_version++;
    if (frame.wants_after)
      note(frame, outcome == Outcome::INVALIDATED ? LOG_DUMP_INVALIDATED : LOG_DUMP_AFTER);
    if (frame.is_last)
      _exit(0);
  }

private:
  struct Frame {
    uint64_t run, start_ns;
    std::string name;
    // The functions that it runs on, by name: it may replace them.
    SmallVector<std::string, 1> symbols;
    bool is_module, is_call_graph, is_manager, is_wanted, wants_after, wants_callees, is_last;
  };

  bool lists(const char *list, const PassRun &run) const {
    if (run.is_analysis && !settings.with_analyses && strchr(list, '*'))
      return false;
    return settings_list_pass(list, text_of(run.name), text_of(run.pipeline_name));
  }

  bool wants(const Function &function) {
    auto [verdict, is_new] = verdicts.try_emplace(function.getName());
    if (is_new)
      verdict->second = is_wanted(function);
    return verdict->second;
  }

  Frame describe(const PassRun &run) {
    Frame frame = {};
    frame.run = ++runs;
    frame.is_manager = run.is_manager;
    frame.is_wanted = frame.is_module = !run.function;
    frame.is_call_graph = !run.call_graph.empty();
    frame.wants_callees = frame.is_module || frame.is_call_graph;
    for (const Function *function : frame.is_call_graph || frame.is_module
                                        ? ArrayRef(run.call_graph)
                                        : ArrayRef(run.function)) {
      frame.is_wanted |= wants(*function);
      frame.symbols.emplace_back(function->getName());
    }
    frame.name = frame.is_module ? "(module)" : join(frame.symbols, ", ");
    if (run.loop && frame.is_wanted) {
      DebugLoc start = run.loop->getStartLoc();
      frame.name += start ? ", loop at line " + std::to_string(start.getLine())
                          : ", loop of depth " + std::to_string(run.loop->getLoopDepth());
    }
    return frame;
  }

  // The frame's functions that still have a body. For a module pass, those that match the filters.
  SmallVector<const Function *> functions_of(const Frame &frame) {
    SmallVector<const Function *> found;
    for (const std::string &symbol : frame.symbols)
      if (const Function *function = stage.module()->getFunction(symbol))
        found.push_back(function);
    if (frame.is_module)
      for (const Function &function : *stage.module())
        if (wants(function))
          found.push_back(&function);
    erase_if(found, [](const Function *function) { return function->isDeclaration(); });
    return found;
  }

  bool has_changed(const Frame &frame, Outcome outcome) {
    if (frame.is_module || (frame.is_call_graph && outcome != Outcome::SAYS_UNCHANGED))
      return true;
    bool changed = false;
    for (const Function *function : functions_of(frame)) {
      uint64_t now =
          Body(*function, machine).code ? 0 : fingerprint(Body(*function, nullptr), true);
      changed |= std::exchange(ir_fingerprints[function->getName()], now) != now;
    }
    return changed;
  }

  // Prints the frame's IR into `text`, or leaves `text` empty if that IR has not changed.
  void print(const Frame &frame, log_dump &head) {
    const ir_settings &filters = recorder_settings()->ir;
    SmallVector<const Function *> functions = functions_of(frame);
    bool is_code = any_of(functions, [&](const Function *f) { return Body(*f, machine).code; });
    bool is_whole = !is_code && (settings.scope == DUMP_MODULE ||
                                 (frame.is_module && !filters.symbols[0] && !filters.filter[0]));
    uint64_t version = is_whole && settings.scope == DUMP_MODULE ? module_version : 0;
    head.form = is_code                          ? LOG_FORM_MIR
                : functions.empty() && !is_whole ? LOG_FORM_GONE
                                                 : LOG_FORM_IR;
    head.subject =
        is_whole ? 1 : hash_combine_range(frame.symbols.begin(), frame.symbols.end()) >> 2;
    for (const Function *function : version ? ArrayRef<const Function *>() : ArrayRef(functions))
      version = hash_combine(version, fingerprint(Body(*function, machine), true));
    bool may_reuse = settings.scope == DUMP_MODULE || (!is_whole && !frame.wants_callees) ||
                     (settings.scope == DUMP_UNIT && !is_whole);
    if (std::exchange(versions[head.subject], version) == version && may_reuse && version)
      return;
    raw_svector_ostream out(text);
    if (is_whole)
      stage.module()->print(out, nullptr,
                            /*ShouldPreserveUseListOrder=*/settings.scope == DUMP_MODULE);
    else if (settings.scope == DUMP_EXTRACT && !is_code && !functions.empty())
      print_extract(functions, frame.wants_callees, out);
    else
      for (const Function *function : functions)
        printer.print(Body(*function, machine), out << (text.empty() ? "" : "\n"));
  }

  void note(const Frame &frame, log_dump_event event) {
    log_dump head = {};
    head.run = frame.run;
    head.cpu_ns = frame.start_ns ? recorder_now_ns(stage.log()) - frame.start_ns : 0;
    head.pass = recorder_open_pass(stage.log());
    head.depth = uint16_t(frames.size() - (event == LOG_DUMP_ENTER || event == LOG_DUMP_BEFORE));
    head.event = uint8_t(event);
    text.clear();
    bool is_only_timed = settings.scope == DUMP_EXTRACT &&
                         (event == LOG_DUMP_AFTER || event == LOG_DUMP_INVALIDATED);
    if (event != LOG_DUMP_ENTER && !is_only_timed)
      print(frame, head);
    slice texts[] = {text_of(frame.name), text_of(text)};
    recorder_note(stage.log(), LOG_DUMP, bytes_of(head), {}, texts, std::size(texts));
  }

  Stage &stage;
  const dump_settings &settings;
  SmallVector<Frame, 8> frames;
  uint64_t runs = 0, listed_runs = 0, module_version = 1;
  StringMap<bool> verdicts;
  StringMap<uint64_t> ir_fingerprints;
  DenseMap<uint64_t, uint64_t> versions; // log_dump.subject -> hash of the IR last logged
  Printer printer;
  SmallString<0> text;
};

} // namespace

std::unique_ptr<Watcher> make_dumper(Stage &stage) {
  return std::make_unique<Dumper>(stage);
}

} // namespace optscope
