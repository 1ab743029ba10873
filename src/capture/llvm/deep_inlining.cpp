#include "capture/llvm/deep_inlining.h"

#include "capture/recorder/recorder.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include <mutex>

using namespace llvm;

namespace optscope {
namespace {

// A cut location keeps its innermost call and this many of the outermost. Inlining one cut function
// into another must not exceed MAX_INLINE_DEPTH again.
constexpr unsigned KEPT_CALLS = 40;

// No remark is skipped until this many calls have been spelled out, which takes some 50 ms. After
// that, one remark is skipped for every CALLS_PER_SKIP of them.
constexpr unsigned FREE_CALLS = 50000, CALLS_PER_SKIP = 16;

// The inliner makes a distinct node for each call in a list, so these can be changed in place.
void cut_locations(const Function &function) {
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
      for (; !known.count(call); call = call->getInlinedAt())
        unknown.push_back(call);
      for (Known outer = known[call]; !unknown.empty(); known[call] = outer) {
        call = unknown.pop_back_val();
        if (++outer.depth <= KEPT_CALLS)
          outer.last_kept = call;
        else if (call->isDistinct())
          call->MDNode::replaceOperandWith(1, outer.last_kept); // its inlinedAt
      }
    }
}

// The map keeps its two highest keys for itself.
uint64_t key_of(StringRef name) {
  return std::hash<std::string_view>()(name) >> 1;
}

} // namespace

void DeepInlining::note_inlined(const DiagnosticInfoOptimizationBase &remark, StringRef callee,
                                bool may_cut) {
  auto calls = unsigned(
      count_if(remark.getArgs(), [](const auto &argument) { return argument.Key == "Line"; }));
  if (!may_cut) {
    if (calls > MAX_INLINE_DEPTH && (calls_spelled_out += calls) > FREE_CALLS)
      remarks_to_skip = calls / CALLS_PER_SKIP;
    return;
  }
  const Function &caller = remark.getFunction();
  unsigned reached = calls + depths.lookup(key_of(callee));
  unsigned &depth = depths[key_of(caller.getName())];
  depth = std::max(depth, reached);
  if (depth <= MAX_INLINE_DEPTH)
    return;
  cut_locations(caller);
  depth = KEPT_CALLS + 1;
  // Or else each further call of the same callee would have the whole caller cut again.
  if (const Function *function = caller.getParent()->getFunction(callee)) {
    cut_locations(*function);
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
