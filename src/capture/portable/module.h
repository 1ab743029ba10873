// Reads a module through LLVM's C API, and logs what is in it.
#pragma once

#include "capture/portable/llvm.h"
#include "capture/recorder/recorder.h"

// FOR_EACH_FUNCTION leaves out declarations.
// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared
#define FOR_EACH_FUNCTION(function, module)                                                        \
  for (void *function = defined_from(llvm.GetFirstFunction(module)); function;                     \
       (function) = defined_from(llvm.GetNextFunction(function)))
#define FOR_EACH_BLOCK(block, function)                                                            \
  for (void *block = llvm.GetFirstBasicBlock(function); block;                                     \
       (block) = llvm.GetNextBasicBlock(block))
#define FOR_EACH_INSTRUCTION(instruction, block)                                                   \
  for (void *instruction = llvm.GetFirstInstruction(block); instruction;                           \
       (instruction) = llvm.GetNextInstruction(instruction))
// NOLINTEND(bugprone-macro-parentheses)

static inline void *defined_from(void *function) {
  while (function && llvm.IsDeclaration(function))
    function = llvm.GetNextFunction(function);
  return function;
}

// Fills in the module's names, and whether it has locations.
void module_describe(void *module, struct recorder_stage *stage);

// Logs each function with its size. `when` is LOG_SIZE_BEFORE or LOG_SIZE_AFTER.
void module_log_sizes(void *module, struct recorder *log, enum log_type when);

// Logs each function, and returns how many of them go into an object file.
size_t module_log_functions(void *module, struct recorder *log);

// The unit of a function that was logged, by its name in an object file; or 0.
uint32_t module_find_unit(const struct recorder *log, struct slice symbol);

// The unit of a function, and the number of a DIFile. Each is logged if it is new.
uint32_t module_number_function(void *function, struct recorder *log);
uint32_t module_number_file(void *module, void *file, struct recorder *log);

// An operand of a metadata node. It has no bytes unless it is a string.
struct slice module_text_in(void *node, unsigned operand);

// Whether `function` is one of the module's, and has code from the DIFile. They may be any words.
bool module_has_code_from(void *module, const void *function, const void *file);

// Logs the source files that its code comes from.
void module_log_files(void *module, struct recorder *log);

void module_log_bitcode(void *module, struct recorder *log);

// Whether a pragma demands a transformation of one of its loops.
bool module_has_forced_loop(void *module);

// Removes each llvm.loop that holds only locations: see capture/llvm/loop_locations.h.
void module_remove_loop_locations(void *module);
