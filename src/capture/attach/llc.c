// llc runs no optimizer. It is the one tool that asks for this flag before it makes its code
// generator.
#include "capture/attach/preload.h"

#define SYMBOL "_ZN4llvm7codegen11getFileTypeEv"

EXPORTED int get_file_type(void) __asm__(SYMBOL);

int get_file_type(void) {
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  const struct adapter *adapter = interpose_adapter(&call, NULL);
  if (adapter)
    adapter->attach_codegen();
  return ((int (*)(void))call.function)();
}
