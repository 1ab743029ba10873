// Decides whether an adapter that a compiler's flag has loaded as a plugin may record.
#pragma once

#include "capture/recorder/adapter.h"

#ifdef __cplusplus
extern "C" {
#endif

// `self` is that adapter, for LLVM `major`, and `in_llvm` is the address of anything in LLVM.
bool plugin_may_enter(const struct adapter *self, unsigned major, const void *in_llvm,
                      const char *log_folder);

#ifdef __cplusplus
}
#endif
