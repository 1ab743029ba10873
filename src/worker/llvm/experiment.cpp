// Running one experiment, and listening to what the passes say of its loop or call.
#include "worker/llvm/experiment.h"

#include "capture/llvm/extract.h"
#include "worker/llvm/worker.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace optscope {
namespace {

struct Words {
  SmallVector<StringRef> all(StringRef key) const {
    SmallVector<StringRef> values;
    for (const char *const *word = words; *word; word++)
      if (auto [name, value] = StringRef(*word).split('='); name == key)
        values.push_back(value);
    return values;
  }

  StringRef last(StringRef key) const { return all(key).empty() ? "" : all(key).back(); }

  unsigned number(StringRef key) const {
    StringRef text = last(key);
    return take_number(text);
  }

  const char *const *words;
};

// Enables remarks in the same way as the recorder, so that passes emit what they did in the build.
class Listener : public DiagnosticHandler {
public:
  Listener(const Words &words, raw_ostream &report)
      : place(words.last("at")), root(words.last("root")), callee(words.last("callee")),
        report(report) {}

  bool isAnyRemarkEnabled() const override { return true; }
  bool isPassedOptRemarkEnabled(StringRef pass) const override { return is_wanted(pass); }

  bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
    const auto *remark = dyn_cast<DiagnosticInfoIROptimization>(&diagnostic);
    if (!remark || !is_wanted(remark->getPassName()))
      return true;
    bool is_here = is_at_place(*remark);
    vectorized |= is_here && remark->getRemarkName() == "Vectorized";
    if (callee.empty() || (is_here && is_on_callee(*remark)))
      report << "remark\t" << (remark->getFunction().getName() == root) << '\t' << is_here << '\t'
             << (remark->isPassed()   ? "passed"
                 : remark->isMissed() ? "missed"
                                      : "analysis")
             << '\t' << remark->getRemarkName() << '\t' << xxHash64(remark->getLocationStr())
             << '\t' << last_field(remark->getMsg());
    return true;
  }

  bool vectorized = false;

private:
  // The vectorizer leaves out its name on a loop that has a pragma.
  bool is_wanted(StringRef pass) const {
    static constexpr StringRef loop_passes[] = {"", "loop-vectorize", "loop-idiom", "loop-delete"};
    return callee.empty() ? is_contained(loop_passes, pass) : pass == "inline";
  }

  bool is_on_callee(const DiagnosticInfoIROptimization &remark) const {
    return any_of(remark.getArgs(), [&](const auto &argument) {
      return argument.Key == "Callee" && argument.Val == callee;
    });
  }

  // A library's loop is at the place if it was inlined through a call there.
  bool is_at_place(const DiagnosticInfoIROptimization &remark) const {
    DiagnosticLocation own = remark.getLocation();
    if (!own.isValid())
      return false;
    if (own.getLine() == place.line && own.getColumn() == place.column &&
        place.is_in(own.getRelativePath()))
      return true;
    const auto *header = dyn_cast_or_null<BasicBlock>(remark.getCodeRegion());
    if (!header || !callee.empty())
      return false;
    auto leads_there = [&](const DILocation *location) {
      for (bool is_own = false; location; location = location->getInlinedAt()) {
        is_own |= location->getLine() == own.getLine() && location->getColumn() == own.getColumn();
        if (is_own && place.is(location))
          return true;
      }
      return false;
    };
    return any_of(*header, [&](const Instruction &at) { return leads_there(at.getDebugLoc()); }) ||
           any_of(predecessors(header), [&](const BasicBlock *block) {
             const Instruction *branch = block->getTerminator();
             return branch &&
                    (leads_there(branch->getDebugLoc()) || leads_there(start_of_loop(*branch)));
           });
  }

  Place place;
  StringRef root, callee;
  raw_ostream &report;
};

SmallVector<const Function *> find_all(Module &module, ArrayRef<StringRef> symbols) {
  SmallVector<const Function *> functions;
  for (StringRef symbol : symbols)
    if (const Function *function = find_function(module, symbol))
      functions.push_back(function);
  return functions;
}

// Extracts the functions that `words` name, reading only their bodies. They go in
// llvm.compiler.used, as if the rest of the module called them, except those named only by "keep".
Expected<std::unique_ptr<Module>> cut_down(Module &module, const Words &words) {
  SmallVector<StringRef> pinned = words.all("pin");
  pinned.push_back(words.last("root"));
  SmallVector<const Function *> named = find_all(module, pinned), taken;
  SmallPtrSet<const Function *, 32> seen(named.begin(), named.end()), deletable;
  for (const Function *function : find_all(module, words.all("keep")))
    if (seen.insert(function).second) {
      named.push_back(function);
      deletable.insert(function);
    }
  Error problem = Error::success();
  auto read_body = [&](const Function &function) {
    problem = joinErrors(std::move(problem), const_cast<Function &>(function).materialize());
    taken.push_back(&function);
    return !problem;
  };
  ValueToValueMapTy copies;
  std::unique_ptr<Module> part = extract(module, named, words.number("depth"), read_body, copies);
  if (problem)
    return problem;
  SmallVector<GlobalValue *> in_use;
  for (const Function *function : taken)
    if (function->isDiscardableIfUnused() && !deletable.contains(function))
      in_use.push_back(cast<Function>(copies[function]));
  appendToCompilerUsed(*part, in_use);
  return part;
}

Expected<std::unique_ptr<Module>> load(const Words &words, LLVMContext &context) {
  SMDiagnostic problem;
  std::unique_ptr<Module> module = getLazyIRFileModule(words.last("input"), problem, context);
  if (!module)
    return createStringError(inconvertibleErrorCode(), problem.getMessage());
  if (words.last("extract").empty()) {
    if (Error failure = module->materializeAll())
      return failure;
    return module;
  }
  auto part = cut_down(*module, words);
  if (part)
    if (Error failure = writeToOutput(words.last("extract"), [&](raw_ostream &file) {
          WriteBitcodeToFile(**part, file, /*ShouldPreserveUseListOrder=*/true);
          return Error::success();
        }))
      return failure;
  return part;
}

Error run(const Words &words, raw_ostream &report) {
  LLVMContext context;
  auto handler = std::make_unique<Listener>(words, report);
  const Listener &listener = *handler;
  context.setDiagnosticHandler(std::move(handler));
  auto module = load(words, context);
  if (!module)
    return module.takeError();
  if (unsigned detail = words.number("describe"))
    describe_owner(**module, words.last("root"), Place(words.last("at")), detail > 1, report);
  for (const auto &edit : enumerate(words.all("edit")))
    if (!apply_edit(**module, edit.value()))
      report << "idle\t" << edit.index() << '\n';
  if (Error failure = compile_again(words.words, **module))
    return failure;
  if (const Function *root = (*module)->getFunction(words.last("root"));
      root && listener.vectorized)
    report << "ir\n" << *root;
  return Error::success();
}

} // namespace

Function *find_function(Module &module, StringRef symbol) {
  for (;; symbol = symbol.rsplit('.').first) {
    Function *function = module.getFunction(symbol);
    function = function ? function : module.getFunction(("\1" + symbol).str());
    if (function || !symbol.contains('.'))
      return function;
  }
}

} // namespace optscope

bool llvm_experiment(const char *const *words, error *error) {
  optscope::Words given = {words};
  Error problem = writeToOutput(given.last("report"),
                                [&](raw_ostream &report) { return optscope::run(given, report); });
  return !problem || error_set(error, "%s", toString(std::move(problem)).c_str());
}
