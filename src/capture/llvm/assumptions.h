// Finds the places where the front end's IR lets the optimizer assume something, and takes those
// assumptions out. That does to one line what a flag such as -fwrapv does to a whole file.
#pragma once

#include "wire/bisect.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

#include <vector>

namespace optscope {

struct Site {
  llvm::Value *value;                   // an instruction, or a parameter
  const llvm::DILocation *at = nullptr; // null for a parameter
  uint32_t declared_line = 0;           // of a variable
  uint32_t variable = 0; // numbers the variables and parameters from 1; others go by their line
};

std::vector<Site> assumption_sites(assumption kind, llvm::Function &function);
void assumption_drop(assumption kind, llvm::Function &function, const Site &site);

} // namespace optscope
