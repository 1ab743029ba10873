#include "capture/llvm/loop_locations.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace optscope {
namespace {

std::pair<unsigned, unsigned> position_of(const DILocation &location) {
  return {location.getLine(), location.getColumn()};
}

// The operands of llvm.loop are: the node itself, the start, the end, and then properties.
const DILocation *location_in(const MDNode *metadata, unsigned operand) {
  return metadata && operand < metadata->getNumOperands()
             ? dyn_cast_or_null<DILocation>(metadata->getOperand(operand).get())
             : nullptr;
}

} // namespace

void LoopLocations::take_from(Module &module) {
  loops.clear();
  NamedMDNode *mark = module.getNamedMetadata(MARK);
  if (!mark)
    return;
  module.eraseNamedMetadata(mark);
  for (Function &function : module) {
    SmallVector<SourceLoop, 2> found;
    for (BasicBlock &block : function) {
      Instruction *branch = block.getTerminator();
      const MDNode *metadata = branch ? branch->getMetadata(LLVMContext::MD_loop) : nullptr;
      const DILocation *start = location_in(metadata, 1), *end = location_in(metadata, 2);
      if (!start)
        continue;
      found.push_back({start, end ? end : start, metadata->getNumOperands() == (end ? 3 : 2), -1});
      if (found.back().was_removed)
        branch->setMetadata(LLVMContext::MD_loop, nullptr);
    }
    if (none_of(found, [](const SourceLoop &loop) { return loop.was_removed; }))
      continue;
    // Of two loops with the same start, as from a macro, the one that ends later comes first.
    llvm::sort(found, [](const SourceLoop &a, const SourceLoop &b) {
      return std::tuple(position_of(*a.start), position_of(*b.end), a.was_removed) <
             std::tuple(position_of(*b.start), position_of(*a.end), b.was_removed);
    });
    for (int i = 1; i < int(found.size()); i++) {
      int outer = i - 1;
      while (outer >= 0 && position_of(*found[outer].end) < position_of(*found[i].start))
        outer = found[outer].outer;
      found[i].outer = outer;
    }
    loops[function.getSubprogram()] = std::move(found);
  }
}

// The innermost source loop that holds `place`, other than those that are inside `loop`.
const LoopLocations::SourceLoop *LoopLocations::find_around(const DILocation &place,
                                                            const Loop &loop) const {
  auto entry = loops.find(place.getScope()->getSubprogram());
  if (entry == loops.end())
    return nullptr;
  ArrayRef<SourceLoop> all = entry->second;
  const SourceLoop *later = partition_point(all, [&](const SourceLoop &source) {
    return position_of(*source.start) <= position_of(place);
  });
  for (int i = int(later - all.begin()) - 1; i >= 0; i = all[i].outer) {
    auto starts_there = [&](const Loop *inner) {
      DebugLoc start = inner->getStartLoc();
      return start && position_of(*start) == position_of(*all[i].start);
    };
    if (position_of(place) <= position_of(*all[i].end) &&
        all[i].start->getFile() == place.getFile() && none_of(loop.getSubLoops(), starts_there))
      return &all[i];
  }
  return nullptr;
}

// Finds the source loop by the latch's location: passes move blocks, but that stays in the loop.
void LoopLocations::restore(const Loop &loop) const {
  if (loops.empty())
    return;
  BasicBlock *preheader = loop.getLoopPreheader(), *latch = loop.getLoopLatch();
  if (!preheader || !latch || location_in(loop.getLoopID(), 1))
    return;
  for (const DILocation *place = latch->getTerminator()->getDebugLoc(); place;
       place = place->getInlinedAt()) {
    const SourceLoop *source = find_around(*place, loop);
    if (!source)
      continue;
    if (!source->was_removed)
      return;
    DebugLoc start =
        DILocation::get(place->getContext(), source->start->getLine(), source->start->getColumn(),
                        place->getScope(), place->getInlinedAt());
    preheader->getTerminator()->setDebugLoc(start);
    // If a later pass makes a new preheader, it copies the location of the header's branch, so set
    // that too. Not if the branch is unconditional: it may be an inner loop's preheader.
    if (Instruction *branch = loop.getHeader()->getTerminator();
        branch->getNumSuccessors() > 1 && isa<BranchInst>(branch))
      branch->setDebugLoc(start);
    return;
  }
}

} // namespace optscope
