// Builds each function's IR history from one stage of a log, dropping texts that did not change.
#include "ingest/log_inputs.h"

#include "formats/ir_text.h"

typedef VECTOR(uint32_t) index_list;

struct history_builder {
  const struct logged_stage *stage;
  const int64_t *pass_ids;
  struct history_list list;
  struct buffer plain;
  uint64_t hash; // of the latest text
  bool is_alive;
};

static void add_text(struct history_builder *builder, const struct logged_ir *event) {
  builder->plain.length = 0;
  ir_append_plain(&builder->plain, event->text.bytes);
  uint64_t hash = map_hash(buffer_string(&builder->plain), builder->plain.length, 0);
  if (hash == builder->hash)
    return;
  builder->hash = hash;
  builder->is_alive = event->head.form != LOG_FORM_GONE;
  struct history_entry entry = {
      .pass = event->head.pass ? builder->pass_ids[event->head.pass - 1] : 0,
      .has_text = true,
      .form = (enum log_ir_form)event->head.form,
      .blocks = event->head.blocks,
      .instructions = event->head.mark_count,
      .hash = hash,
      .inlined = event->inlined,
      .marks = event->marks,
      .text = event->text,
  };
  // If the previous entry is this pass's LOG_IR_RUN, replace it: the two are one run.
  size_t count = builder->list.entries.count;
  const struct history_entry *last = count ? &builder->list.entries.items[count - 1] : NULL;
  entry.is_run = last && !last->has_text && last->pass == entry.pass;
  builder->list.entries.count -= entry.is_run;
  VECTOR_PUSH(&builder->list.entries, entry);
}

static void build_history(struct history_builder *builder, const index_list *own,
                          const index_list *of_module) {
  builder->list.entries.count = 0;
  builder->hash = 0;
  builder->is_alive = false;
  for (size_t i = 0, m = 0; i < own->count || m < of_module->count;) {
    bool is_own = m == of_module->count || (i < own->count && own->items[i] < of_module->items[m]);
    const struct logged_ir *event =
        &builder->stage->ir.items[is_own ? own->items[i++] : of_module->items[m++]];
    if (event->text.bytes && is_own)
      add_text(builder, event);
    else if (builder->is_alive && event->head.pass)
      VECTOR_PUSH(&builder->list.entries,
                  (struct history_entry){builder->pass_ids[event->head.pass - 1], .is_run = true});
  }
}

void log_histories_store(struct store *store, const struct log_reader *reader,
                         const int64_t *function_ids, const int64_t *pass_ids) {
  const struct logged_stage *stage = &reader->stage;
  SCOPED_MEMORY index_list *events =
      memory_allocate(stage->units.count, sizeof *events); // item 0 is unit 1
  for (uint32_t i = 0; i < stage->ir.count; i++)
    VECTOR_PUSH(&events[stage->ir.items[i].head.unit - 1], i);
  struct history_builder builder = {stage, .pass_ids = pass_ids};
  SCOPED(arena) arena = {0};
  VECTOR_FOR_EACH(file, &stage->files)
    VECTOR_PUSH(&builder.list.files,
                file->name[0] == '/' || !file->directory[0]
                    ? file->name
                    : arena_format(&arena, "%s/%s", file->directory, file->name));
  for (size_t unit = 1; unit < stage->units.count; unit++) {
    if (!events[unit].count)
      continue;
    build_history(&builder, &events[unit], &events[0]);
    store_add_history(store, function_ids[unit], &builder.list);
    VECTOR_FREE(&events[unit]);
  }
  VECTOR_FREE(&events[0]);
  history_list_free(&builder.list);
  buffer_free(&builder.plain);
}
