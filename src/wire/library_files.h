// The names of the libraries in lib/optscope. %u is an LLVM major version.
#pragma once

#define PRELOAD_FILE "optscope-preload.so"
#define ADAPTER_FILE_PREFIX "optscope-llvm-"
#define ADAPTER_FILE_FORMAT ADAPTER_FILE_PREFIX "%u.so"

// The program that tries an adapter on an LLVM: see wire/canary.h.
#define CANARY_FILE "optscope-canary"

// What `optscope setup` builds an adapter from.
#define SETUP_FOLDER "setup"

// The module with the C++ of the worker, which replays.
#define WORKER_FILE_FORMAT "optscope-worker-%u.so"

// The portable tier, which records any LLVM that has no adapter.
#define PORTABLE_FILE "optscope-portable.so"

// The library behind optscope_run_passes(). It is separate from the adapter because it needs LLVM
// functions that a compiler may not export.
#define PIPELINE_FILE_FORMAT "optscope-pipeline-%u.so"

// The LLVM majors that an adapter can be built for.
enum { OLDEST_ADAPTER = 15, NEWEST_ADAPTER = 22 };
