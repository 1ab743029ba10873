// Remarks of optscope's own on the loops of Julia and Numba code.
//
// What makes such a loop slow is often nothing that LLVM reports: a call whose method is looked up
// at run time, an allocation, or an array that is walked across its layout. A JIT's module cannot
// be replayed to look for those later, so they are noted here, in the IR that the code generator is
// about to get. wire/jit_remarks.h lists the remarks.
#include "capture/llvm/compat.h"
#include "capture/llvm/hooks.h"
#include "capture/llvm/stage.h"
#include "names/julia.h"
#include "wire/jit_remarks.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace optscope {
namespace {

// ---- How an address changes from one iteration of a loop to the next

enum Motion : unsigned {
  MOVES = 1,         // it depends on the loop's counter
  BY_VARIABLE = 2,   // its step is not a constant, as along a row of a column-major matrix
  WRAPS = 4,         // it tests whether the counter is negative, as Python's indexing does
  UNPREDICTABLE = 8, // it depends on data
};

class Motions {
public:
  explicit Motions(const Loop &loop) : loop(loop) {}

  unsigned of(const Value *value, unsigned depth = 0) {
    constexpr unsigned DEEPEST = 32;
    const auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || !loop.contains(instruction->getParent()))
      return 0;
    if (auto found = known.find(value); found != known.end())
      return found->second;
    unsigned motion = depth < DEEPEST ? work_out(*instruction, depth + 1) : UNPREDICTABLE;
    return known[value] = motion;
  }

private:
  bool is_fixed(const Value *value) const {
    const auto *instruction = dyn_cast<Instruction>(value);
    return !instruction || !loop.contains(instruction->getParent());
  }

  // Follows the additions that lead from a counter to its value in the next iteration.
  unsigned of_counter(const PHINode &counter) const {
    const Value *next = nullptr;
    for (unsigned i = 0; i < counter.getNumIncomingValues(); i++)
      if (loop.contains(counter.getIncomingBlock(i)))
        next = counter.getIncomingValue(i);
    unsigned motion = MOVES;
    while (next != &counter) {
      const auto *step = dyn_cast_or_null<Instruction>(next);
      if (!step || (step->getOpcode() != Instruction::Add && !isa<GetElementPtrInst>(step)))
        return UNPREDICTABLE;
      next = nullptr;
      for (const Value *operand : step->operands())
        if (!is_fixed(operand) && std::exchange(next, operand))
          return UNPREDICTABLE;
        else if (is_fixed(operand) && !isa<Constant>(operand))
          motion |= BY_VARIABLE;
    }
    return motion;
  }

  unsigned work_out(const Instruction &instruction, unsigned depth) {
    if (const auto *phi = dyn_cast<PHINode>(&instruction))
      return phi->getParent() == loop.getHeader() ? of_counter(*phi) : UNPREDICTABLE;
    if (isa<CallBase>(instruction))
      return UNPREDICTABLE;
    unsigned motion = 0;
    bool has_variable_operand = false;
    for (const Value *operand : instruction.operands()) {
      motion |= of(operand, depth);
      has_variable_operand |= !of(operand, depth) && !isa<Constant>(operand);
    }
    const auto *constant = instruction.getNumOperands() == 2
                               ? dyn_cast<ConstantInt>(instruction.getOperand(1))
                               : nullptr;
    const auto *test = dyn_cast<ICmpInst>(&instruction);
    if (!motion) // this includes a load of an array's size that could not be moved out of the loop
      return 0;
    if (isa<LoadInst>(instruction))
      return UNPREDICTABLE;
    if (instruction.getOpcode() == Instruction::Mul && has_variable_operand)
      return motion | BY_VARIABLE;
    bool tests_sign =
        constant && (test ? test->isSigned() && (constant->isZero() || constant->isMinusOne())
                          : instruction.getOpcode() == Instruction::AShr &&
                                constant->equalsInt(constant->getBitWidth() - 1));
    return tests_sign ? motion | WRAPS : motion;
  }

  const Loop &loop;
  DenseMap<const Value *, unsigned> known;
};

// ---- Calls

// "j_zeros_123" is Julia's symbol for a method of `zeros`, and "zeros;" its name once inlined.
StringRef plain_name(StringRef symbol) {
  if (symbol.consume_front("j_") || symbol.consume_front("j1_") || symbol.consume_front("julia_"))
    return symbol.rsplit('_').first;
  return symbol.split(';').first;
}

StringRef callee_of(const CallBase &call) {
  const auto *callee = dyn_cast<Function>(call.getCalledOperand());
  return callee ? callee->getName() : "";
}

StringRef function_at(const DILocation *at) {
  const DISubprogram *function = at ? at->getScope()->getSubprogram() : nullptr;
  return function ? plain_name(function->getName()) : "";
}

bool has_any(StringRef text, std::initializer_list<StringRef> parts) {
  return any_of(parts, [&](StringRef part) { return text.contains(part); });
}

bool is_any(StringRef text, std::initializer_list<StringRef> words) {
  return is_contained(words, text);
}

bool allocates(const CallBase &call) {
  StringRef callee = callee_of(call);
  if (has_any(callee, {"jl_gc_pool_alloc", "jl_gc_small_alloc", "jl_gc_big_alloc", "jl_alloc_",
                       "jl_gc_alloc_typed", "NRT_MemInfo_alloc", "__numba_array_expr"}))
    return true;
  if (callee.contains("5numba2np8arrayobj"))
    return has_any(callee, {"zeros", "ones", "empty", "full", "copy"});
  if (!call.getType()->isPointerTy())
    return false;
  // Julia calls its runtime's array constructors by their addresses.
  if (callee.empty())
    return is_any(function_at(call.getDebugLoc().get()), {"Array", "GenericMemory", "copy"});
  return callee != plain_name(callee) &&
         is_any(plain_name(callee),
                {"_unsafe_getindex", "copy", "similar", "zeros", "ones", "fill", "collect",
                 "_collect", "materialize", "vcat", "hcat", "+", "-", "*", "/"});
}

const char *remark_on_call(const CallBase &call) {
  StringRef callee = callee_of(call);
  return has_any(callee, {"jl_apply_generic", "jl_f__apply_iterate"}) ? JIT_REMARK_DISPATCH
         : callee.contains("jl_box_")                                 ? JIT_REMARK_BOX
         : allocates(call)                                            ? JIT_REMARK_ALLOCATION
                                                                      : nullptr;
}

// The call that throws, if that is all that happens after a loop is left through `exit`.
const CallBase *throw_after(const BasicBlock *exit) {
  constexpr unsigned MOST_BLOCKS = 4;
  for (unsigned i = 0; exit && i < MOST_BLOCKS; i++) {
    for (const Instruction &instruction : *exit)
      if (const auto *call = dyn_cast<CallBase>(&instruction))
        if (has_any(callee_of(*call), {"throw", "_error"}))
          return call;
    exit = succ_size(exit) == 1 ? *succ_begin(exit) : nullptr;
  }
  return nullptr;
}

// ---- Remarks

class LoopNotes {
public:
  explicit LoopNotes(Stage &stage) : stage(stage) {}

  void look_at(const Function &function) {
    DominatorTree dominators(const_cast<Function &>(function));
    LoopInfo loops(dominators);
    noted.clear();
    for (const BasicBlock &block : function)
      if (const Loop *loop = loops.getLoopFor(&block))
        look_at(block, *loop);
  }

private:
  // The innermost place in the user's own code, and the library's function that is called there.
  struct OwnPlace {
    const DILocation *at = nullptr;
    StringRef calls;
  };

  OwnPlace own_place(const Instruction &instruction) {
    const DILocation *inner = nullptr;
    for (const DILocation *at = instruction.getDebugLoc().get(); at;
         inner = std::exchange(at, at->getInlinedAt())) {
      auto [file, is_new] = own_files.try_emplace(at->getFile());
      if (is_new)
        file->second = julia_is_users_file(at->getFilename().str().c_str());
      if (file->second && at->getLine())
        return {at, function_at(inner)};
    }
    return {};
  }

  void look_at(const BasicBlock &block, const Loop &loop) {
    Motions motions(loop);
    for (const Instruction &instruction : block) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (const char *name = call ? remark_on_call(*call) : nullptr) {
        note(name, instruction);
        if (is_on_several_lines(loop))
          note(JIT_REMARK_CALLS_RUNTIME, instruction);
      }
      const Value *address =
          loop.isInnermost() ? getLoadStorePointerOperand(&instruction) : nullptr;
      unsigned motion = address ? motions.of(address) : 0;
      if ((motion & BY_VARIABLE) && !(motion & UNPREDICTABLE))
        note(JIT_REMARK_STRIDE, instruction);
      if ((motion & WRAPS) && !(motion & UNPREDICTABLE))
        note(JIT_REMARK_SIGNED_INDEX, instruction);
    }
    for (const BasicBlock *exit : successors(&block))
      if (const CallBase *call = loop.contains(exit) ? nullptr : throw_after(exit))
        note(callee_of(*call).contains("bounds")   ? JIT_REMARK_BOUNDS_CHECK
             : callee_of(*call).contains("domain") ? JIT_REMARK_DOMAIN_CHECK
                                                   : JIT_REMARK_OTHER_CHECK,
             *call);
  }

  // All of a library's loop is on the one line of the user's that calls the library.
  bool is_on_several_lines(const Loop &loop) {
    unsigned line = 0;
    for (const BasicBlock *block : loop.blocks())
      if (const DILocation *at = own_place(*block->getTerminator()).at)
        if (unsigned earlier = std::exchange(line, at->getLine()); earlier && earlier != line)
          return true;
    return false;
  }

  void note(const char *name, const Instruction &instruction) {
    OwnPlace own = own_place(instruction);
    const jit_remark &remark = *jit_remark_find(name);
    if (const auto *call = dyn_cast<CallBase>(&instruction); call && own.calls.empty())
      own.calls =
          callee_of(*call) != plain_name(callee_of(*call)) ? plain_name(callee_of(*call)) : "";
    if (!own.at || !noted.insert({own.at, &remark, own.calls.data()}).second ||
        !recorder_wants_remark(stage.log(), slice_of(JIT_REMARK_PASS), slice_of(name), 0))
      return;
    auto place_of = [&](const DILocation *at) {
      return log_place{stage.file_of(at->getFile()), at->getLine(), at->getColumn()};
    };
    SmallVector<log_place, 8> places = {place_of(own.at), {}};
    SmallVector<slice, 16> texts = {slice_of(JIT_REMARK_PASS), slice_of(name), slice_of("String"),
                                    slice_of(remark.message)};
    if (!own.calls.empty()) {
      places.append(2, {});
      texts.append({slice_of("String"), slice_of(", in "), slice_of("Callee"), text_of(own.calls)});
    }
    log_remark head = {};
    head.unit = stage.unit_of(*instruction.getFunction());
    head.argument_count = uint32_t(places.size() - 1);
    head.type = uint8_t(remark.type);
    for (const DILocation *call = own.at->getInlinedAt(); call && head.frame_count < UINT8_MAX;
         call = call->getInlinedAt(), head.frame_count++) {
      places.push_back(place_of(call));
      texts.push_back(text_of(function_at(call)));
    }
    recorder_note_remark(stage.log(), &head, places.data(), texts.data());
  }

  Stage &stage;
  DenseMap<const DIFile *, bool> own_files;
  // In the current function: each place, remark and callee.
  DenseSet<std::tuple<const DILocation *, const jit_remark *, const void *>> noted;
};

} // namespace

void jit_loops_note(Stage &stage) {
  if (!recorder_host_is_julia_or_numba() || !(recorder_collecting() & COLLECT_REMARKS))
    return;
  LoopNotes notes(stage);
  for (const Function &function : *stage.module())
    if (!function.empty() && &function.front() != &function.back() && function.getSubprogram())
      notes.look_at(function);
}

} // namespace optscope
