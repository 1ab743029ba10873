#include "cli/destination.h"

#include "base/file.h"
#include "base/progress.h"
#include "base/workspace.h"

#include <signal.h>

struct store *destination_open(struct invocation *invocation, struct store_options *where) {
  if (!options_check_output(invocation, where->path, where->update) ||
      !file_can_replace(where->path, &invocation->error) ||
      !(where->scratch_folder = workspace_create(&invocation->arena, &invocation->error)))
    return NULL;
  progress_enable();
  signal(SIGXFSZ, SIG_IGN);
  workspace_remove_on_signal(where->scratch_folder);
  return store_open(where, &invocation->error);
}

void destination_close(struct store *store, const struct store_options *where) {
  store_close(store);
  if (where->scratch_folder)
    workspace_remove(where->scratch_folder);
  workspace_remove_on_signal(NULL);
}
