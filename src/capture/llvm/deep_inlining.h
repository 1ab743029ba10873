// Keeps very long chains of inlined calls from making a recorded compile quadratic.
//
// A location lists every call through which its code was inlined. The inliner copies that list at
// each step, and prints it in each of its remarks. If locations exist only because optscope turned
// them on, we truncate long lists. If they are the user's debug info, they must not change, so we
// skip some of the inliner's remarks instead.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DiagnosticInfo.h>

namespace optscope {

// Real code stays well below this.
constexpr unsigned MAX_INLINE_DEPTH = 100;

class DeepInlining {
public:
  // Call with each remark that says that a call was inlined. `may_truncate` allows changing
  // locations.
  void note_inlined(const llvm::DiagnosticInfoOptimizationBase &remark, llvm::StringRef callee,
                    bool may_truncate);

  // Call each time that the inliner asks whether remarks are enabled. True means answer no.
  bool skips_remark();

private:
  // Hash of a function's name -> an upper bound on the inline depth of its locations.
  llvm::DenseMap<uint64_t, unsigned> depths;
  uint64_t frames_printed = 0; // inline frames printed in remarks deeper than MAX_INLINE_DEPTH
  unsigned remarks_to_skip = 0;
};

} // namespace optscope
