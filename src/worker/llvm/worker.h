// What the worker needs of LLVM, for C. Each call is made once in a process.
//
// This folder is built for each LLVM major as the module optscope-worker-N.so. The module is not
// linked to libLLVM, whose soname and symbol versions differ from one build of a major to the next.
#pragma once

#include "capture/recorder/adapter.h"
#include "wire/remark.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "base/error.h"

// Reads the module "input", optimizes it and writes "output", as a recipe says (wire/recipe.h). The
// words end with NULL; the last with a key wins. `adapter` must be already started, or NULL.
bool llvm_compile(const char *const *recipe, const struct adapter *adapter, struct error *error);

// Optimizes a stored module, or a part of it, with some assumptions changed, and reports on one
// loop or call. worker/llvm/experiment.h has the words that it takes besides a recipe.
bool llvm_experiment(const char *const *words, struct error *error);

// Writes the name of what made a bitcode file to standard output, as in "LLVM19.1.7".
bool llvm_print_producer(const char *path, struct error *error);

// Calls `each` for every remark in a bitstream file, up to its end or the first damage.
bool llvm_read_bitstream(const char *path, void (*each)(const struct remark *remark),
                         struct error *error);

struct llvm_bitstream;

// Writes to standard output.
struct llvm_bitstream *llvm_bitstream_begin(void);
void llvm_bitstream_add(struct llvm_bitstream *bitstream, const struct remark *remark);
// `note` goes into the file's table of texts, where no remark refers to it.
bool llvm_bitstream_end(struct llvm_bitstream *bitstream, const char *note, struct error *error);

// How the worker's C calls one of the above, once worker/main.c has loaded the module.
#define IN_MODULE(function) ((__typeof__(function) *)dlsym(RTLD_DEFAULT, #function))

#ifdef __cplusplus
}
#endif
