// The recorder's interface for JITs, used by liboptscope and capture/attach/julia.c. It is a table
// of function pointers because each adapter contains its own recorder. All of it is thread-safe.
#pragma once

#include "wire/log_format.h"

#include <optscope/optscope.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { EMBEDDING_MAX_FOLDERS = 16 };

struct embedding {
  // Marks the process's modules as a JIT's, which cannot be replayed. Only the first call counts.
  void (*declare_host)(const char *host);

  // Logs go to this folder too, which must be on the file system of the others, until it is
  // removed. False if there are too many.
  bool (*add_folder)(const char *folder, uint32_t collect);
  void (*remove_folder)(const char *folder);

  void (*pause)(int change); // +1 or -1; nothing is recorded while the sum is above 0
  void (*observe)(unsigned kinds, void (*observer)(const struct optscope_event *event));
  uint32_t (*collecting)(void);

  // See the optscope_ functions of the same names. The first two return false if memory ran out.
  bool (*name)(const char *symbol, const char *name, const char *wrapper);
  bool (*set_module)(uint64_t id, const char *name, int opt_level);
  void (*add_times)(const char *symbol, bool in_codegen, const struct optscope_time *times,
                    size_t count);
  void (*add_warning)(const char *text);

  // For a host that cannot tell the adapter its version. Call it before anything is logged.
  void (*set_llvm_version)(struct log_process version);

  bool (*add_source)(const char *path, const char *text); // see optscope_add_source()
};

extern const struct embedding recorder_embedding;

#ifdef __cplusplus
}
#endif
