// Logs the IR history of functions. PreservedAnalyses both misses changes and reports false ones,
// so after every pass we hash its functions, and print those whose hash has changed.
#include "capture/llvm/printer.h"
#include "capture/llvm/stage.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueHandle.h>

using namespace llvm;

namespace optscope {
namespace {

// The number of a block or instruction. `value` turns null if it is freed (IR only, not MIR).
struct Numbered {
  uint32_t number = 0;
  WeakVH value;
};

// One function's state. It is keyed by name, because passes replace functions with new copies.
struct Traced {
  uint32_t unit = 0;
  bool is_wanted = false, is_logged = false, was_selected = false, is_dead = false;
  uint64_t fingerprint = 0, last_sweep = 0;
  const Type *type = nullptr; // the function's type before the current pass
  std::string inlined;
  // The numbers in the last logged text, by address and opcode.
  DenseMap<std::pair<const void *, unsigned>, Numbered> numbers;
  uint32_t last_number = 0;
};

using Entry = StringMapEntry<Traced>;

template <typename Each> void for_each_instruction(const Body &body, Each each) {
  if (body.code) {
    for (const MachineBasicBlock &block : *body.code)
      for (const MachineInstr &instruction : block)
        if (!instruction.isDebugInstr())
          each(&block, &instruction, instruction.getOpcode(), instruction.getDebugLoc().get());
  } else {
    for (const BasicBlock &block : body.function)
      for (const Instruction &instruction : block)
        if (!isa<DbgInfoIntrinsic>(instruction))
          each(static_cast<const Value *>(&block), static_cast<const Value *>(&instruction),
               instruction.getOpcode(), instruction.getDebugLoc().get());
  }
}

bool has_wanted_line(const Body &body) {
  uint32_t line = recorder_settings()->ir.line;
  bool found = !line;
  if (!found)
    for_each_instruction(body, [&](const void *, const void *, unsigned, const DILocation *at) {
      for (; at; at = at->getInlinedAt())
        found |= at->getLine() == line && recorder_is_wanted_file(text_of(at->getFilename()));
    });
  return found;
}

class Tracer : public Watcher {
public:
  explicit Tracer(Stage &stage) : stage(stage) { sweep(0); }

  void before(const PassRun &run) override {
    Frame &frame = frames.emplace_back();
    frame.is_manager = run.is_manager;
    frame.function = run.call_graph.empty() ? run.function : nullptr;
    frame.is_module = !run.function;
    for (const Function *function :
         frame.function ? ArrayRef(frame.function) : ArrayRef(run.call_graph)) {
      frame.members.push_back(&find(*function));
      frame.members.back()->second.type = function->getFunctionType();
    }
  }

  void after(Outcome) override {
    if (frames.empty())
      return;
    Frame frame = frames.pop_back_val();
    uint32_t pass = recorder_open_pass(stage.log());
    if (frame.is_module) {
      note_run(frame, pass, LOG_MODULE_UNIT);
      sweep(pass);
      return;
    }
    for (Entry *member : frame.is_manager ? ArrayRef<Entry *>() : ArrayRef(frame.members)) {
      const Function *function = frame.function ? frame.function : named(member->getKey());
      if (member->second.is_logged)
        note_run(frame, pass, member->second.unit);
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
    bool is_manager, is_module;
    const Function *function; // null for a module or CGSCC pass, which may delete functions
    SmallVector<Entry *, 2> members;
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
      return;
    }
    Body body(*function, machine);
    if (traced.was_selected && !body.code) // its MIR was emitted and freed
      return;
    traced.was_selected = body.code != nullptr;
    uint64_t now = fingerprint(body, false);
    if (std::exchange(traced.fingerprint, now) != now &&
        (traced.is_logged || has_wanted_line(body)))
      log_text(traced, body, pass);
    traced.inlined.clear();
  }

  void log_text(Traced &traced, const Body &body, uint32_t pass) {
    traced.unit = stage.unit_of(body.function);
    traced.is_logged = true;
    decltype(traced.numbers) earlier(traced.numbers.size());
    std::swap(earlier, traced.numbers);
    auto number_of = [&](const void *address, unsigned kind) {
      auto known = earlier.find({address, kind});
      Numbered &now = traced.numbers[{address, kind}];
      if (known != earlier.end() && (body.code || known->second.value))
        now = known->second;
      else
        now = {++traced.last_number,
               body.code ? nullptr : static_cast<Value *>(const_cast<void *>(address))};
      return now.number;
    };
    const void *last_block = nullptr;
    uint32_t block_number = 0;
    unsigned kind = body.code ? 1U << 24 : 0;
    const DILocation *last_call = nullptr;
    for_each_instruction(body, [&](const void *block, const void *instruction, unsigned opcode,
                                   const DILocation *at) {
      if (std::exchange(last_block, block) != block)
        block_number = number_of(block, kind);
      marks.push_back({number_of(instruction, kind + opcode + 1), block_number,
                       at ? stage.file_of(at->getFile()) : 0, at ? at->getLine() : 0});
      const DILocation *call = at ? at->getInlinedAt() : nullptr;
      add_calls(call, std::exchange(last_call, call));
    });
    text.clear();
    raw_svector_ostream out(text);
    printer.print(body, out);
    note(traced,
         {traced.unit, pass, body.code ? LOG_FORM_MIR : LOG_FORM_IR,
          uint32_t(body.code ? body.code->size() : body.function.size()), uint32_t(marks.size())},
         text);
  }

  // Adds an instruction's line to `calls`, in the form that ir_text_add_calls() reads.
  void add_calls(const DILocation *call, const DILocation *previous) {
    raw_svector_ostream out(calls);
    if (call && call == previous)
      out << '=';
    else
      for (; call; call = call->getInlinedAt())
        out << ' ' << stage.file_of(call->getFile()) << ' ' << call->getLine();
    out << '\n';
  }

  void note(const Traced &traced, log_ir head, StringRef printed) {
    slice texts[] = {text_of(traced.inlined), text_of(printed), text_of(calls.str().rtrim('\n'))};
    recorder_note(stage.log(), LOG_IR, bytes_of(head),
                  {reinterpret_cast<const char *>(marks.data()), marks.size() * sizeof(log_mark)},
                  texts, std::size(texts));
    marks.clear();
    calls.clear();
  }

  Stage &stage;
  StringMap<Traced> functions;
  SmallVector<Frame, 8> frames;
  std::vector<std::string> callees;
  uint64_t sweeps = 0;
  Printer printer;
  SmallString<0> text, calls;
  std::vector<log_mark> marks;
};

} // namespace

std::unique_ptr<Watcher> make_tracer(Stage &stage) {
  return std::make_unique<Tracer>(stage);
}

} // namespace optscope
