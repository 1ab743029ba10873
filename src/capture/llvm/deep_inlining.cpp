#include "capture/llvm/deep_inlining.h"

#include "capture/recorder/recorder.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include <mutex>

using namespace llvm;

namespace optscope {
namespace {

// A truncated inline stack keeps its innermost call and this many of the outermost. It is under
// half of MAX_INLINE_DEPTH, so that inlining one truncated function into another stays below that.
constexpr unsigned KEPT_CALLS = 40;

// No remark is skipped until deep remarks have printed FREE_CALLS frames, which takes some 50 ms.
// After that, a remark with N frames makes us skip the next N / CALLS_PER_SKIP remarks.
constexpr unsigned FREE_CALLS = 50000, CALLS_PER_SKIP = 16;

// Truncates inline stacks in place, which is safe because the inliner makes their nodes distinct.
void truncate_inline_stacks(const Function &function) {
  struct Known {
    unsigned depth;
    DILocation *last_kept;
  };
  DenseMap<const DILocation *, Known> known = {{nullptr, {0, nullptr}}};
  SmallVector<DILocation *> unknown;
  for (const BasicBlock &block : function)
    for (const Instruction &instruction : block) {
      const DILocation *location = instruction.getDebugLoc();
      DILocation *call = location ? location->getInlinedAt() : nullptr;
      for (; call && !known.count(call); call = call->getInlinedAt())
        unknown.push_back(call);
      for (Known outer = known[call]; !unknown.empty(); known[call] = outer) {
        call = unknown.pop_back_val();
        if (++outer.depth <= KEPT_CALLS)
          outer.last_kept = call;
        else if (call->isDistinct())
          call->MDNode::replaceOperandWith(1, outer.last_kept); // operand 1 is inlinedAt
      }
    }
}

// The shift avoids the two highest keys, which DenseMap reserves.
uint64_t key_of(StringRef name) {
  return std::hash<std::string_view>()(name) >> 1;
}

} // namespace

void DeepInlining::note_inlined(const DiagnosticInfoOptimizationBase &remark, StringRef callee,
                                bool may_truncate) {
  auto calls = unsigned(
      count_if(remark.getArgs(), [](const auto &argument) { return argument.Key == "Line"; }));
  if (!may_truncate) {
    if (calls > MAX_INLINE_DEPTH && (frames_printed += calls) > FREE_CALLS)
      remarks_to_skip = calls / CALLS_PER_SKIP;
    return;
  }
  const Function &caller = remark.getFunction();
  unsigned reached = calls + depths.lookup(key_of(callee));
  unsigned &depth = depths[key_of(caller.getName())];
  depth = std::max(depth, reached);
  if (depth <= MAX_INLINE_DEPTH)
    return;
  truncate_inline_stacks(caller);
  depth = KEPT_CALLS + 1;
  // Truncate the callee too, or each further call to it would make us walk the caller again.
  if (const Function *function = caller.getParent()->getFunction(callee)) {
    truncate_inline_stacks(*function);
    depths[key_of(callee)] = KEPT_CALLS + 1;
  }
}

bool DeepInlining::skips_remark() {
  if (!remarks_to_skip)
    return false;
  remarks_to_skip--;
  static std::once_flag told;
  std::call_once(told, recorder_post, NOTICE_DEEP_INLINING);
  return true;
}

} // namespace optscope
