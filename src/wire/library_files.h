// The names of the libraries in lib/optscope. %u is an LLVM major version.
#pragma once

#define PRELOAD_FILE "optscope-preload.so"
#define ADAPTER_FILE_PREFIX "optscope-llvm-"
#define ADAPTER_FILE_FORMAT ADAPTER_FILE_PREFIX "%u.so"

// Runs a pass pipeline for liboptscope. It is not a part of the adapter, because it needs functions
// of LLVM that a compiler may not have.
#define PIPELINE_FILE_FORMAT "optscope-pipeline-%u.so"
