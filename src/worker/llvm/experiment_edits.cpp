// The edits of an experiment. Each does to the IR exactly what a front end would do for one flag or
// one source change. It must do no more, or advice would wrongly be reported as verified.
#include "capture/llvm/compat.h"
#include "worker/llvm/experiment.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace optscope {
namespace {

// A source function is named by the place of its definition, so that an edit reaches all instances
// of a template.
bool is_defined_at(const Function &function, const Place &place) {
  const DISubprogram *source = function.getSubprogram();
  return source && !function.isDeclaration() && source->getLine() == place.line &&
         place.is_in(source->getFilename());
}

// "noalias INDEX ARGUMENTS PLACE": restrict.
bool mark_noalias(Module &module, StringRef text) {
  unsigned index = take_number(text), count = take_number(text);
  Place place(text);
  bool changed = false;
  for (Function &function : module)
    if (is_defined_at(function, place) && index < function.arg_size() &&
        function.arg_size() - function.hasStructRetAttr() == count &&
        function.getArg(index)->getType()->isPointerTy()) {
      function.addParamAttr(index, Attribute::NoAlias);
      changed = true;
    }
  return changed;
}

FastMathFlags take_flags(StringRef &text) {
  auto [names, rest] = text.split(' ');
  text = rest;
  FastMathFlags flags;
  flags.setFast(names == "fast");
  for (StringRef name : split(names, ',')) {
    flags.setAllowReassoc(flags.allowReassoc() || name == "reassoc");
    flags.setNoSignedZeros(flags.noSignedZeros() || name == "nsz");
    flags.setNoNaNs(flags.noNaNs() || name == "nnan");
    flags.setNoInfs(flags.noInfs() || name == "ninf");
  }
  return flags;
}

// "relax FLAGS [LAST_LINE LAST_COLUMN PLACE]": fast-math flags, by a pragma if a range is given.
bool relax_math(Module &module, StringRef text) {
  FastMathFlags flags = take_flags(text);
  bool everywhere = text.empty(), changed = false;
  unsigned last_line = take_number(text), last_column = take_number(text);
  Place first(text);
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      const DILocation *at = instruction.getDebugLoc();
      if (!isa<FPMathOperator>(instruction) ||
          !(everywhere ||
            (at && first.is_in(at->getFilename()) &&
             std::pair(at->getLine(), at->getColumn()) >= std::pair(first.line, first.column) &&
             std::pair(at->getLine(), at->getColumn()) <= std::pair(last_line, last_column))))
        continue;
      FastMathFlags before = instruction.getFastMathFlags();
      instruction.setFastMathFlags(flags);
      changed |= before != instruction.getFastMathFlags();
    }
  return changed;
}

// "finite": -ffinite-math-only -fno-signed-zeros. The vectorizer reads the function's attributes.
bool assume_finite(Module &module, StringRef) {
  for (Function &function : module)
    for (const char *name : {"no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math"})
      function.addFnAttr(name, "true");
  return relax_math(module, "nnan,ninf,nsz");
}

// The functions of libm that clang writes as intrinsics if errno does not matter.
Intrinsic::ID intrinsic_for(const CallInst &call) {
  const Function *callee = call.getCalledFunction();
  Type *type = call.getType();
  if (!callee || !callee->isDeclaration() || call.isNoBuiltin() || call.isStrictFP() ||
      !(type->isFloatTy() || type->isDoubleTy()) ||
      any_of(call.args(), [&](const Use &value) { return value->getType() != type; }))
    return Intrinsic::not_intrinsic;
  StringRef name = callee->getName();
  if (type->isFloatTy() && !name.consume_back("f"))
    return Intrinsic::not_intrinsic;
  if (call.arg_size() != 1)
    return name == "pow" && call.arg_size() == 2   ? Intrinsic::pow
           : name == "fma" && call.arg_size() == 3 ? Intrinsic::fma
                                                   : Intrinsic::not_intrinsic;
  return StringSwitch<Intrinsic::ID>(name)
      .Case("sqrt", Intrinsic::sqrt)
      .Case("sin", Intrinsic::sin)
      .Case("cos", Intrinsic::cos)
      .Case("exp", Intrinsic::exp)
      .Case("exp2", Intrinsic::exp2)
      .Case("log", Intrinsic::log)
      .Case("log2", Intrinsic::log2)
      .Case("log10", Intrinsic::log10)
      .Default(Intrinsic::not_intrinsic);
}

// "no-errno": -fno-math-errno.
bool drop_errno(Module &module, StringRef) {
  SmallVector<CallInst *> calls;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction); call && intrinsic_for(*call))
        calls.push_back(call);
  for (CallInst *call : calls) {
    IRBuilder<> builder(call);
    SmallVector<Value *> arguments(call->args());
    call->replaceAllUsesWith(
        builder.CreateIntrinsic(intrinsic_for(*call), {call->getType()}, arguments, call));
    call->eraseFromParent();
  }
  return !calls.empty();
}

// A front end refuses always_inline into a function that is built for another CPU.
bool fits_its_callers(const Function &callee) {
  return all_of(callee.users(), [&](const User *user) {
    const auto *call = dyn_cast<CallBase>(user);
    return !call || call->getFunction()->getFnAttribute("target-features") ==
                        callee.getFnAttribute("target-features");
  });
}

// "inline SYMBOL": always_inline, in place of any noinline.
bool inline_always(Module &module, StringRef symbol) {
  Function *callee = find_function(module, symbol);
  if (!callee || callee->isDeclaration() || callee->hasOptNone() || !fits_its_callers(*callee))
    return false;
  // rustc and Zig repeat the callee's attribute on its calls.
  if (callee->hasFnAttribute(Attribute::NoInline))
    for (User *user : callee->users())
      if (auto *call = dyn_cast<CallBase>(user))
        call->removeFnAttr(Attribute::NoInline);
  callee->removeFnAttr(Attribute::NoInline);
  callee->addFnAttr(Attribute::AlwaysInline);
  return true;
}

bool has_vectorize_hint(const MDNode &loop) {
  return any_of(drop_begin(loop.operands()), [](const MDOperand &operand) {
    const auto *hint = dyn_cast_or_null<MDTuple>(operand.get());
    const auto *name =
        hint && hint->getNumOperands() ? dyn_cast_or_null<MDString>(hint->getOperand(0)) : nullptr;
    return name && name->getString().starts_with("llvm.loop.vectorize");
  });
}

// "force PLACE": #pragma clang loop vectorize(enable), on a loop that has no such pragma.
bool force_vectorizing(Module &module, StringRef text) {
  Place place(text);
  LLVMContext &context = module.getContext();
  DenseMap<MDNode *, MDNode *> forced; // all branches of a loop must have the same node
  for (Function &function : module)
    for (Instruction &branch : instructions(function)) {
      MDNode *loop = branch.getMetadata(LLVMContext::MD_loop);
      if (!place.is(start_of_loop(branch)) || has_vectorize_hint(*loop))
        continue;
      MDNode *&marked = forced[loop];
      if (!marked) {
        SmallVector<Metadata *> hints(loop->op_begin(), loop->op_end());
        hints.push_back(
            MDNode::get(context, {MDString::get(context, "llvm.loop.vectorize.enable"),
                                  ConstantAsMetadata::get(ConstantInt::getTrue(context))}));
        marked = MDNode::getDistinct(context, hints);
        marked->replaceOperandWith(0, marked);
      }
      branch.setMetadata(LLVMContext::MD_loop, marked);
    }
  return !forced.empty();
}

bool has_feature(StringRef cpu, StringRef features, StringRef wanted) {
  SmallVector<StringRef> implied;
  if (X86::parseArchX86(cpu) != X86::CK_None)
    X86::getFeaturesForCPU(cpu, implied);
  return is_contained(implied, wanted) || is_contained(split(features, ','), ("+" + wanted).str());
}

// "cpu NEW FEATURE KEEPS_FEATURES OLD": -march, unless the old CPU has the new one's main feature.
// A function with a CPU of its own keeps it.
bool change_cpu(Module &module, StringRef text) {
  SmallVector<StringRef, 4> parts(split(text, ' '));
  parts.resize(4);
  bool changed = false;
  for (Function &function : module) {
    StringRef cpu = function.getFnAttribute("target-cpu").getValueAsString();
    StringRef features = function.getFnAttribute("target-features").getValueAsString();
    if (function.isDeclaration() || (!cpu.empty() && cpu != parts[3]) ||
        has_feature(parts[3], features, parts[1]))
      continue;
    function.addFnAttr("target-cpu", parts[0]);
    function.removeFnAttr("tune-cpu");
    if (parts[2] != "1")
      function.addFnAttr("target-features", "+sse2");
    changed = true;
  }
  return changed;
}

// "feature +NAME [MAX_VSCALE]": a flag that adds one feature to the CPU, such as -msimd128.
bool add_feature(Module &module, StringRef text) {
  auto [feature, rest] = text.split(' ');
  unsigned max_vscale = take_number(rest);
  bool changed = false;
  for (Function &function : module) {
    StringRef old = function.getFnAttribute("target-features").getValueAsString();
    if (function.isDeclaration() || is_contained(split(old, ','), feature))
      continue;
    function.addFnAttr("target-features", (old + (old.empty() ? "" : ",") + feature).str());
    if (max_vscale)
      function.addFnAttr(Attribute::getWithVScaleRangeArgs(module.getContext(), 1, max_vscale));
    changed = true;
  }
  return changed;
}

} // namespace

bool apply_edit(Module &module, StringRef edit) {
  auto [name, text] = edit.split(' ');
  auto *apply = StringSwitch<bool (*)(Module &, StringRef)>(name)
                    .Case("noalias", mark_noalias)
                    .Case("relax", relax_math)
                    .Case("finite", assume_finite)
                    .Case("no-errno", drop_errno)
                    .Case("inline", inline_always)
                    .Case("force", force_vectorizing)
                    .Case("cpu", change_cpu)
                    .Case("feature", add_feature)
                    .Default(nullptr);
  return apply && apply(module, text);
}

} // namespace optscope
