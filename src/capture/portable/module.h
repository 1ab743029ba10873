// Reads a module through LLVM's C API, and logs what is in it.
#pragma once

#include "capture/recorder/recorder.h"

// Fills in the module's names, and whether it has locations.
void module_describe(void *module, struct recorder_stage *stage);

// Logs each function with its size. `when` is LOG_SIZE_BEFORE or LOG_SIZE_AFTER.
void module_log_sizes(void *module, struct recorder *log, enum log_type when);

// Logs each function, and returns how many of them go into an object file.
size_t module_log_functions(void *module, struct recorder *log);

// The unit of a function that was logged, by its name in an object file; or 0.
uint32_t module_find_unit(const struct recorder *log, struct slice symbol);

// Logs the source files that its code comes from.
void module_log_files(void *module, struct recorder *log);

void module_log_bitcode(void *module, struct recorder *log);

// Whether a pragma demands a transformation of one of its loops. LLVM warns if that fails.
bool module_has_forced_loop(void *module);

// Removes each llvm.loop that holds only locations: see capture/llvm/loop_locations.h.
void module_remove_loop_locations(void *module);
