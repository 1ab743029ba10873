// Hashes functions, to tell cheaply whether they have changed. The hashes are of addresses, so they
// hold only within a process.
#pragma once

#include "capture/llvm/hasher.h"
#include "capture/llvm/printer.h"
#include "capture/llvm/watcher.h"

#include <llvm/IR/Instructions.h>

namespace optscope {

// A hash that changes when the printed text would.
uint64_t fingerprint(const Body &body, bool with_debug);

// Twice as fast for a large function, if `trail` was last used for the same one.
using Trail = std::vector<const void *>;
uint64_t fingerprint(const Body &body, bool with_debug, Trail &trail);

// The same for the IR that a loop pass works on: the loop's blocks, and those just before and
// after.
uint64_t fingerprint_loop(const llvm::Loop &loop);

// Parts of that hash. The first is of the linkage, attributes and so on, without the metadata.
uint64_t fingerprint_signature(const llvm::Function &function);
uint64_t fingerprint_properties(const llvm::MachineFunction &code);
uint64_t fingerprint_tables(const llvm::MachineFunction &code);

// Starts loading an instruction of IR or MIR into the cache. It may have been freed.
inline void prefetch_instruction(const void *instruction) {
  for (int offset : {-64, 0, 64}) // the operands of IR lie before it
    __builtin_prefetch(static_cast<const char *>(instruction) + offset);
}

// The opcode and the flags, such as `nsw`, an alignment or a predicate.
inline uint64_t flags_of(const llvm::Instruction &instruction) {
  return uint64_t(instruction.getValueID()) << 32 | instruction.getSubclassDataFromValue() << 8 |
         instruction.getRawSubclassOptionalData();
}

// The first word of a MachineOperand has its kind and its target flags. For a register it has the
// subregister, the tie, and flags such as `killed`.
inline uint32_t flags_of(const llvm::MachineOperand &operand) {
  uint32_t word;
  memcpy(&word, &operand, sizeof word);
  return word;
}

// Calls `add` with the words that an instruction holds besides its operands and flags.
template <typename Add> void for_each_field(const llvm::Instruction &instruction, Add add) {
  using namespace llvm;
  if (const auto *call = dyn_cast<CallBase>(&instruction)) {
    add(call->getAttributes().getRawPointer(), call->getFunctionType());
  } else if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction)) {
    add(address->getSourceElementType());
  } else if (const auto *slot = dyn_cast<AllocaInst>(&instruction)) {
    add(slot->getAllocatedType());
  } else if (const auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
    add(shuffle->getShuffleMaskForBitcode());
  } else if (const auto *extract = dyn_cast<ExtractValueInst>(&instruction)) {
    for (unsigned index : extract->indices())
      add(index);
  } else if (const auto *insert = dyn_cast<InsertValueInst>(&instruction)) {
    for (unsigned index : insert->indices())
      add(index);
  }
}

} // namespace optscope
