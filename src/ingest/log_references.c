#include "ingest/log_stage.h"

#include "store/reference_block.h"

void log_references_store(const struct stage_ingest *ingest, struct arena *arena) {
  struct cursor payload = ingest->reader->stage.references;
  if (!payload.at)
    return;
  uint64_t count = CURSOR_READ(&payload, uint64_t);
  SCOPED(reference_block) block = {0};
  block.references = cursor_take(&payload, MIN(count, UINT32_MAX) * sizeof(struct log_reference));
  while (cursor_left(&payload) && !payload.failed) {
    const char *directory = cursor_string(&payload), *name = cursor_string(&payload);
    struct source_file file = log_files_name(&ingest->remarks->files, arena, ingest->job,
                                             &(struct logged_file){directory, name, "", NULL});
    VECTOR_PUSH(&block.files, (struct referring_file){file.path, file.standing});
  }
  if (!payload.failed)
    store_add_references(ingest->store, &block);
}
