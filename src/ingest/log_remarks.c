#include "ingest/log_remarks.h"

#include "base/text.h"

static inline struct remark_place read_place(struct cursor *places,
                                             const struct stage_files *files) {
  struct log_place place = CURSOR_READ(places, struct log_place);
  places->failed |= place.file >= files->count;
  return (struct remark_place){files->paths[places->failed ? 0 : place.file], place.line,
                               place.column};
}

static inline struct slice read_text(struct cursor *texts) {
  struct cursor text = cursor_take(texts, cursor_varint(texts));
  return cursor_slice(&text);
}

static bool read_remark(struct log_remarks *remarks, struct cursor texts,
                        const struct stage_files *files, uint32_t *unit, struct remark *remark) {
  struct log_remark head = CURSOR_READ(&texts, struct log_remark);
  struct cursor places = cursor_take(
      &texts, (UINT64_C(1) + head.argument_count + head.frame_count) * sizeof(struct log_place));
  if (texts.failed || head.type >= REMARK_TYPES)
    return false;
  *unit = head.unit;
  *remark = (struct remark){.type = (enum remark_type)head.type,
                            .has_hotness = head.has_hotness != 0,
                            .hotness = head.hotness,
                            .argument_count = head.argument_count,
                            .frame_count = head.frame_count};
  remark->place = read_place(&places, files);
  remark->pass = read_text(&texts);
  remark->name = read_text(&texts);
  remarks->arguments.count = remarks->frames.count = 0;
  for (uint32_t i = 0; i < head.argument_count; i++) {
    struct slice key = read_text(&texts);
    VECTOR_PUSH(&remarks->arguments,
                (struct remark_argument){key, read_text(&texts), read_place(&places, files)});
  }
  for (uint32_t i = 0; i < head.frame_count; i++)
    VECTOR_PUSH(&remarks->frames,
                (struct remark_frame){read_text(&texts), read_place(&places, files)});
  remark->arguments = remarks->arguments.items;
  remark->frames = remarks->frames.items;
  return !texts.failed && !places.failed;
}

// A JIT's symbol says nothing without its process, so a remark that quotes one gets the name.
static void name_arguments(struct log_remarks *remarks, const struct map *names) {
  VECTOR_FOR_EACH(argument, &remarks->arguments) {
    uint64_t name = map_get(names, map_hash(argument->value.bytes, argument->value.length, 0));
    argument->value = name ? slice_of((const char *)(uintptr_t)name) : argument->value;
  }
}

// Returns how many of its remarks have a place.
static int64_t store_batch(struct log_remarks *remarks, struct store *store,
                           const struct stage_files *files) {
  SCOPED(remark_batch) batch = remark_builder_take(&remarks->builder);
  int64_t *ids = arena_allocate(&batch.arena, batch.files.count * sizeof *ids);
  for (size_t i = 0; i < batch.files.count; i++)
    ids[i] = (int64_t)map_get(&files->ids, map_hash_string(batch.files.items[i], 0));
  store_add_remarks(store, &batch, ids);
  return batch.located;
}

void log_remarks_store(struct log_remarks *remarks, struct store *store,
                       const struct log_reader *reader, const struct job *job,
                       const struct stage_files *files, const struct slice *symbols,
                       const struct given_name *names) {
  const struct logged_stage *stage = &reader->stage;
  if (!stage->remarks.count || job->drops_result)
    return;
  int64_t located = 0;
  SCOPED(map) named = {0};
  for (size_t i = 0; i < stage->units.count; i++)
    if (names[i].name)
      map_put(&named, map_hash(symbols[i].bytes, symbols[i].length, 0), (uintptr_t)names[i].name);
  VECTOR_FOR_EACH(run, &stage->remarks)
    for (struct cursor rest = *run; cursor_left(&rest) && !rest.failed;) {
      pages_visit(reader->pages, rest.at);
      struct remark remark;
      uint32_t unit;
      if (!read_remark(remarks, log_take_record(&rest), files, &unit, &remark) ||
          unit - 1 >= stage->units.count) {
        remarks->damaged++;
        continue;
      }
      remark.symbol = symbols[unit - 1];
      if (named.count)
        name_arguments(remarks, &named);
      remark_builder_add(&remarks->builder, &remark);
      if (remark_builder_is_full(&remarks->builder))
        located += store_batch(remarks, store, files);
    }
  if (remarks->builder.batch.row_count)
    located += store_batch(remarks, store, files);
  SCOPED(arena) arena = {0};
  const char *advice =
      located || (stage->begin.facts & LOG_HAS_LOCATIONS) ? NULL : job_location_advice(&arena, job);
  if (advice)
    store_note_unlocated(store, advice);
}

void log_remarks_finish(const struct log_remarks *remarks, struct store *store) {
  if (remarks->damaged)
    store_warn_gap(store, GAP_REMARKS, "%lld damaged remark%s in the logs left out",
                   COUNTED(remarks->damaged));
  log_files_finish(&remarks->files, &remarks->sources, store);
}

void log_remarks_free(struct log_remarks *remarks) {
  sources_free(&remarks->sources);
  log_files_free(&remarks->files);
  remark_builder_free(&remarks->builder);
  VECTOR_FREE(&remarks->arguments);
  VECTOR_FREE(&remarks->frames);
}
