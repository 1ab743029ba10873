// Attaches to lld (ELF, COFF, Mach-O or wasm), which calls lto::LTO::getMaxTasks() just before it
// runs LTO. Attaching here needs no change to its command line.
#include "capture/attach/static.h"

#include <string.h>

#define SYMBOL "_ZNK4llvm3lto3LTO11getMaxTasksEv"

bool lld_has_adapter(void) {
  struct interposed call = interpose_resolve(SYMBOL, NULL);
  const struct adapter *adapter = interpose_adapter(&call, unrecorded_links_with_lto);
  return adapter && adapter->attach_link;
}

EXPORTED unsigned get_max_tasks(const void *lto) __asm__(SYMBOL);

unsigned get_max_tasks(const void *lto) {
  struct interposed call = interpose_resolve(SYMBOL, __builtin_return_address(0));
  if (strstr(call.caller, "LLVMgold")) {
    preload_post(NOTICE_GNU_LD_LTO, 0);
  } else {
    // lld also calls this in a link without bitcode, where a missing adapter needs no warning.
    const struct adapter *adapter = interpose_adapter(&call, unrecorded_links_with_lto);
    if (adapter && adapter->attach_link)
      adapter->attach_link(lto);
    else if (adapter && unrecorded_links_with_lto())
      preload_post(NOTICE_NO_ADAPTER, static_llvm_version().llvm_major);
  }
  return ((unsigned (*)(const void *))call.function)(lto);
}
