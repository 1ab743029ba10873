// Attaches to llc, which runs no optimizer. It is the only tool that calls codegen::getFileType(),
// and does so before it creates the code generator.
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
