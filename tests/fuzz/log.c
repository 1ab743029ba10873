// An input is a compiler's log, which is read and folded into a store as `record` would.
#include "fuzz.h"

#include "base/workspace.h"
#include "ingest/log.h"

#include <unistd.h>

static struct arena arena;
static const char *folder;

static void remove_folder(void) {
  workspace_remove(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  struct error error;
  if (!folder && (!(folder = workspace_create(&arena, &error)) || atexit(remove_folder) != 0))
    abort();
  struct store_options options = {.path = "unused", .scratch_folder = folder, .root = "/"};
  struct log_ingest ingest = {.store = store_open(&options, &error)};
  struct store_outcome outcome;
  if (!ingest.store)
    abort();
  ingest.remarks.sources.skip_text = true;
  log_ingest_bytes(&ingest, "log", bytes, length, false, &error);
  log_ingest_finish(&ingest);
  // No log may cost the recording what other logs gave it.
  if (store_failed(ingest.store) ||
      !store_finish(ingest.store, &(struct run_record){0}, &outcome, &error))
    abort();
  unlink(outcome.scratch_path);
  store_close(ingest.store);
  log_ingest_free(&ingest);
  return 0;
}
