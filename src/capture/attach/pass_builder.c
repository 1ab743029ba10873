// Attaches to clang, rustc, Zig, Julia and opt, which all call registerModuleAnalyses() on their
// PassBuilder before they optimize. (Its constructor's signature differs between LLVM majors.)
#include "capture/attach/preload.h"

#define SYMBOL "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE"

EXPORTED void register_module_analyses(void *builder, void *analyses) __asm__(SYMBOL);

void register_module_analyses(void *builder, void *analyses) {
  static struct callee_cache cache;
  struct callee callee = interpose_callee(&cache, SYMBOL, __builtin_return_address(0));
  julia_collect_names();
  if (callee.adapter)
    callee.adapter->attach_pass_builder(builder);
  ((void (*)(void *, void *))callee.function)(builder, analyses);
}
