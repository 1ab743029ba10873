// What the arguments of `clang -cc1` tell, and what optscope adds to them.
#pragma once

#include "capture/recorder/adapter.h"

// The same as an llvm::ArrayRef<const char *>. The first is "-cc1".
struct clang_arguments {
  const char *const *items;
  size_t count;
};

// Preprocessing, precompiling and the tools built on clang never reach LLVM.
bool clang_generates_code(struct clang_arguments arguments);

// A precompiled header or module has no code, but the time that it takes is a part of the build's.
bool clang_precompiles(struct clang_arguments arguments);

// See struct adapter_clang.
bool clang_hides_analyses(struct clang_arguments arguments);

// The feature that copies the arguments into the output, such as "CodeView"; or NULL.
const char *clang_stores_arguments(struct clang_arguments arguments);

// The argument after the last `flag`, or NULL.
const char *clang_value_after(struct clang_arguments job, const char *flag);

// The file that the job compiles; "-" for standard input.
const char *clang_source(struct clang_arguments job);

// clang_bisect.c: the arguments to add in a trial of `optscope bisect`. There are none outside one.
struct clang_arguments clang_bisect_prepare(struct clang_arguments job);

// Tells the adapter of the job, and returns its arguments with ours after them. The copy is never
// freed: clang may keep pointers into it.
struct clang_arguments clang_prepare_job(const struct adapter *adapter,
                                         struct clang_arguments arguments);
