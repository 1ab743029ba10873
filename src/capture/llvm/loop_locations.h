// Keeps the locations that optscope turns on in clang from changing the code of loops.
//
// clang puts a loop's first and last line into the llvm.loop metadata of its back branch. A loop
// such as `for (;;)`, and any loop in C99, has that metadata only for the lines. But SimplifyCFG
// and LoopSimplify check whether it exists, so the machine code would differ from a plain build's.
// We therefore remove such metadata before the first pass. LLVM then takes a loop's location from
// the preheader's branch, so restore() gives that branch the location which the metadata had.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace optscope {

class LoopLocations {
public:
  // Named metadata that tells a replay to remove the loop metadata too, as the build did. The
  // bitcode is saved before the removal, because `why` finds loops by their llvm.loop metadata.
  static constexpr const char *MARK = "optscope.own_locations";

  // Removes llvm.loop metadata that holds only locations, if the module has MARK. In any case it
  // forgets the previous module's loops.
  void take_from(llvm::Module &module);

  // Call before a pass runs on `loop`.
  void restore(const llvm::Loop &loop) const;

private:
  struct SourceLoop {
    const llvm::DILocation *start, *end;
    bool was_removed;
    int outer; // the index of the loop around it, or -1
  };

  const SourceLoop *find_around(const llvm::DILocation &place, const llvm::Loop &loop) const;

  // For each function that lost some loop metadata: all of its loops, sorted by start.
  llvm::DenseMap<const llvm::DISubprogram *, llvm::SmallVector<SourceLoop, 2>> loops;
};

} // namespace optscope
