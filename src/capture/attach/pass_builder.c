// Attaches to clang, rustc, Zig, Julia and opt, which all call registerModuleAnalyses() on their
// PassBuilder before they optimize. (Its constructor's signature differs between LLVM majors.)
#include "capture/attach/preload.h"

#define SYMBOL "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE"

EXPORTED void register_module_analyses(void *builder, void *analyses) __asm__(SYMBOL);

struct callee {
  void *function;
  const struct adapter *adapter;
};

// Caches one call site: a JIT calls for every function, and a lookup costs as much as a small pass.
static struct callee callee_of(const void *site) {
  static const void *known_site;
  static struct callee known;
  static bool claimed;
  if (__atomic_load_n(&known_site, __ATOMIC_ACQUIRE) == site)
    return known;
  struct interposed call = interpose_resolve(SYMBOL, site);
  struct callee callee = {call.function, interpose_adapter(&call, NULL)};
  // The cached address stays valid, because a loaded adapter keeps its LLVM from being unloaded.
  if (callee.adapter && !__atomic_exchange_n(&claimed, true, __ATOMIC_RELAXED)) {
    known = callee;
    __atomic_store_n(&known_site, site, __ATOMIC_RELEASE);
  }
  return callee;
}

void register_module_analyses(void *builder, void *analyses) {
  struct callee callee = callee_of(__builtin_return_address(0));
  julia_collect_names();
  if (callee.adapter)
    callee.adapter->attach_pass_builder(builder);
  ((void (*)(void *, void *))callee.function)(builder, analyses);
}
