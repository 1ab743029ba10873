#include "capture/recorder/plugin.h"

#include "base/loaded.h"
#include "wire/canary.h"
#include "wire/command.h"
#include "wire/notices.h"

#include <dlfcn.h>

bool plugin_may_enter(const struct adapter *self, unsigned major, const void *in_llvm,
                      const char *log_folder) {
  const struct adapter *(*preloaded)(void) =
      (__typeof__(preloaded))dlsym(RTLD_DEFAULT, PRELOADED_ADAPTER_SYMBOL);
  dlerror();
  if (preloaded && preloaded()) // the preload library has already chosen
    return preloaded() == self;
  char program[PATH_MAX];
  command_program(program);
  const char *library = loaded_file_at(in_llvm).dlpi_name;
  struct canary_verdict verdict = canary_check(&(struct canary_subject){
      loaded_file_at(self).dlpi_name, library[0] ? library : program, program, NULL, log_folder});
  // The preload library, if it can reach this LLVM, is yet to choose and to post a notice.
  if (verdict.outcome == CANARY_UNFIT && !(preloaded && library[0]))
    notices_post(log_folder, NOTICE_ADAPTER_FAILED, major, verdict.reason);
  // The user has asked for this adapter, so it enters unless a trial shows that it does not fit.
  return verdict.outcome != CANARY_UNFIT;
}
