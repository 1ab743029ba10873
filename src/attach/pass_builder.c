// clang, rustc and opt: whoever runs LLVM's optimizer makes this call on its PassBuilder first. The
// constructor would do as well, but its signature changes between majors.
#include "attach/preload.h"

#define SYMBOL "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE"

EXPORTED void register_module_analyses(void *builder, void *analyses) __asm__(SYMBOL);

void register_module_analyses(void *builder, void *analyses) {
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  const struct adapter *adapter = interpose_adapter(&call, NULL);
  if (adapter)
    adapter->attach_pass_builder(builder);
  ((void (*)(void *, void *))call.function)(builder, analyses);
}
