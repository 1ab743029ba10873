// What Julia and Numba tell `optscope profile` about the code that they generate, and how a script
// that is run again is stopped.
#pragma once

#include <stdint.h>

// The environment variable that names the folder for these files. Each process appends to a file of
// its own, "PID.jit". The writers are capture/attach/julia_code.c and the Python package's
// _profile.py.
#define JIT_CODE_VARIABLE "OPTSCOPE_JIT_CODE"
#define JIT_CODE_SUFFIX ".jit"

// A file is a sequence of these headers, each followed by `length` bytes.
struct jit_code_record {
  uint32_t type, length;
};

enum jit_code_type {
  // An ELF object file with DWARF, whose relocations have not been applied. Its section headers
  // hold
  // the addresses that the sections were loaded at, unless JIT_CODE_ADDRESS records follow.
  JIT_CODE_OBJECT = 1,
  JIT_CODE_ADDRESS,    // 64 bits, and then a function of the last object that was loaded there
  JIT_CODE_JULIA_NAME, // a symbol, and its signature
  JIT_CODE_NAME,       // a symbol, its source name, and the kind of wrapper that it is or ""
};
// Each text ends with a NUL.

// "N NAME": once the JIT has generated code N times for the function that it calls NAME, the
// recorder makes the file JIT_STOPPED_FILE in the log folder, and kills its process group.
#define JIT_STOP_VARIABLE "OPTSCOPE_STOP_AFTER"
#define JIT_STOPPED_FILE "stopped"
