// Cutting a few functions out of a module, with just what they need. This is built both into the
// adapter, for `repro`, and into the worker, for the experiments of `why`.
#pragma once

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace optscope {

// Copies `functions`, `depth` levels of their callees, and the constants that all of those use. The
// rest of the module is only declared, as far as they refer to it. `copies` maps each original to
// its copy.
//
// `on_take` is called for each function before its body is read, so it can load a lazy one. If it
// returns false, the function is left out.
std::unique_ptr<llvm::Module> extract(const llvm::Module &module,
                                      llvm::ArrayRef<const llvm::Function *> functions,
                                      unsigned depth,
                                      llvm::function_ref<bool(const llvm::Function &)> on_take,
                                      llvm::ValueToValueMapTy &copies);

// Prints an extract that stock LLVM can optimize: these functions and, `with_callees`, all that
// they call, directly or not.
void print_extract(llvm::ArrayRef<const llvm::Function *> functions, bool with_callees,
                   llvm::raw_ostream &out);

} // namespace optscope
