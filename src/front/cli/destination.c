#include "front/cli/destination.h"

#include "base/progress.h"
#include "base/workspace.h"
#include "store/publish.h"

#include <signal.h>

struct store *destination_open(struct invocation *invocation, struct store_options *where,
                               char *const *inputs) {
  struct output_rules rules = {where->force, (const char *const *)inputs};
  if (!publish_check(where->path, where->mode == STORE_UPDATE, rules, &invocation->error) ||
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
}
