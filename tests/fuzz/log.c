// An input is a compiler's log, which is read and folded into a store as `record` would.
//
// Making and finishing a store takes longer than reading a log, so many inputs share one. If a
// finding does not come back from its input alone, it needed those before it.
#include "fuzz.h"

#include "base/workspace.h"
#include "ingest/log.h"

#include <unistd.h>

enum { LOGS_IN_A_STORE = 100 };

static struct arena arena;
static const char *folder;
static struct log_ingest ingest;
static uint64_t log_count;

static void finish_store(void) {
  struct store_outcome outcome;
  log_ingest_finish(&ingest);
  if (!store_finish(ingest.store, &(struct run_record){0}, &outcome, IGNORE_ERROR))
    abort();
  unlink(outcome.scratch_path);
  store_close(ingest.store);
  log_ingest_free(&ingest);
  ingest = (struct log_ingest){0};
}

static void finish_run(void) {
  if (ingest.store)
    finish_store();
  workspace_remove(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  if (!folder && (!(folder = workspace_create(&arena, IGNORE_ERROR)) || atexit(finish_run) != 0))
    abort();
  struct store_options options = {.path = "unused", .scratch_folder = folder, .root = "/"};
  if (!ingest.store && !(ingest.store = store_open(&options, IGNORE_ERROR)))
    abort();
  ingest.remarks.sources.skip_text = true;
  // Each is the log of another process, so that none adds to the modules of the one before.
  SCOPED_MEMORY char *log = memcpy(memory_allocate(length + !length, 1), bytes, length);
  log_count++;
  if (length >= sizeof(struct log_header))
    memcpy(log + offsetof(struct log_header, process), &log_count, sizeof log_count);
  log_ingest_bytes(&ingest, "log", log, length, false, IGNORE_ERROR);
  // No log may cost the recording what other logs gave it.
  if (store_failed(ingest.store))
    abort();
  if (log_count % LOGS_IN_A_STORE == 0)
    finish_store();
  return 0;
}
