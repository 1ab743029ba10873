// Keeps the locations that we had clang track from changing the code of loops.
//
// clang puts a loop's first and last line into the llvm.loop metadata of its back branch. A loop
// such as `for (;;)`, and any loop in C99, has that metadata only for the lines. But SimplifyCFG
// and LoopSimplify act on whether there is any, so the machine code would differ from a plain
// build's. Such metadata is therefore removed before the first pass. LLVM then takes a loop's
// location from the branch that enters it, so that branch is given the location which the metadata
// had.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace optscope {

class LoopLocations {
public:
  // Named metadata in a recorded module, which asks a replay to do as the build did. The module is
  // recorded with all its llvm.loop metadata, by which the experiments of `why` find a loop.
  static constexpr const char *MARK = "optscope.own_locations";

  // Removes the metadata that holds nothing but locations. Without MARK, it only forgets the last
  // module.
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

  // All loops of each function that had some removed, in the order of their starts.
  llvm::DenseMap<const llvm::DISubprogram *, llvm::SmallVector<SourceLoop, 2>> loops;
};

} // namespace optscope
