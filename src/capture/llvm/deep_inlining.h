// Keeps very long chains of inlined calls from making a recorded compile quadratic.
//
// A location lists every call through which its code was inlined. The inliner copies that list at
// each step, and spells it out in each of its remarks. Where the locations are ours, long lists are
// cut short. Where they are the user's debug information, they must stay as they are, and some of
// the inliner's remarks are skipped instead.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DiagnosticInfo.h>

namespace optscope {

// Real code stays well below this.
constexpr unsigned MAX_INLINE_DEPTH = 100;

class DeepInlining {
public:
  // Call with each remark that says that a call was inlined. `may_cut` allows changing locations.
  void note_inlined(const llvm::DiagnosticInfoOptimizationBase &remark, llvm::StringRef callee,
                    bool may_cut);

  // Call once for each remark that the inliner offers to make.
  bool skips_remark();

private:
  // By the hash of a function's name: no location in it has more calls than this.
  llvm::DenseMap<uint64_t, unsigned> depths;
  uint64_t calls_spelled_out = 0; // in remarks beyond MAX_INLINE_DEPTH
  unsigned remarks_to_skip = 0;
};

} // namespace optscope
