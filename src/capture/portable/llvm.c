#include "capture/portable/llvm.h"

#include <dlfcn.h>

struct llvm_functions llvm;

static void *find(void *library, const char *symbol, const char *older_symbol) {
  void *function = dlsym(library, symbol);
  return function || !older_symbol ? function : dlsym(library, older_symbol);
}

bool llvm_bind(const char *library) {
  // It is never closed, which keeps the host from unloading the functions.
  void *handle = dlopen(library[0] ? library : NULL, RTLD_LAZY | RTLD_NOLOAD);
  bool is_complete = handle != NULL;
#define REQUIRE(result, name, parameters)                                                          \
  is_complete = is_complete && (llvm.name = (__typeof__(llvm.name))dlsym(handle, "LLVM" #name));
  LLVM_C_FUNCTIONS(REQUIRE)
#define TRY(result, name, parameters, symbol, older_symbol)                                        \
  llvm.name = is_complete ? (__typeof__(llvm.name))find(handle, symbol, older_symbol) : NULL;
  LLVM_OPTIONAL_FUNCTIONS(TRY)
  return is_complete;
}
