// Builds each function's IR history from one stage of a log, dropping texts that did not change.
#include "ingest/log_inputs.h"

#include "formats/ir_rows.h"
#include "formats/ir_text.h"

typedef VECTOR(uint32_t) index_list;

struct history_builder {
  const struct logged_stage *stage;
  const int64_t *pass_ids;
  struct history_list list;
  struct ir_rows rows;
  size_t stored;    // how many of the rows' bytes belong to entries
  size_t last_text; // the latest entry that has a text, counted from 1; or 0
  struct buffer printed, marks, plain;
  bool is_alive;
};

static uint64_t hash_plain(struct history_builder *builder, const char *printed) {
  builder->plain.length = 0;
  ir_append_plain(&builder->plain, printed);
  return map_hash(buffer_string(&builder->plain), builder->plain.length, 0);
}

static uint64_t hash_rows(struct history_builder *builder) {
  ir_rows_print(&builder->rows, HISTORY_MAX_TEXT, &builder->printed, &builder->marks);
  return hash_plain(builder, buffer_string(&builder->printed));
}

// Printing and hashing every text would take as long as the build. So a text is compared with the
// one before, and only the first and the last are hashed. Returns the last hash if nothing has
// changed.
static uint64_t hash_text(struct history_builder *builder, const struct logged_ir *event) {
  const struct history_entry *last =
      builder->last_text ? &builder->list.entries.items[builder->last_text - 1] : NULL;
  if (!event->is_rows)
    return hash_plain(builder, event->text.length ? event->text.bytes : "");
  if (!last)
    return hash_rows(builder);
  return last->hash +
         (last->form != event->head.form || last->blocks != event->head.blocks ||
          last->instructions != event->head.mark_count ||
          ir_rows_differ(&builder->rows, last->form == LOG_FORM_MIR, HISTORY_MAX_TEXT));
}

// False if the text is damaged.
static bool add_text(struct history_builder *builder, const struct logged_ir *event) {
  if (event->is_rows && !ir_rows_apply(&builder->rows, event->text))
    return false;
  uint64_t hash = hash_text(builder, event);
  if (builder->last_text && hash == builder->list.entries.items[builder->last_text - 1].hash)
    return true;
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
      .is_rows = event->is_rows,
  };
  if (entry.is_rows) { // it also takes the changes of the texts that were dropped
    entry.text.length = builder->rows.bytes.length - builder->stored;
    builder->stored = builder->rows.bytes.length;
  }
  // If the previous entry is this pass's LOG_IR_RUN, replace it: the two are one run.
  size_t count = builder->list.entries.count;
  const struct history_entry *last = count ? &builder->list.entries.items[count - 1] : NULL;
  entry.is_run = last && !last->has_text && last->pass == entry.pass;
  builder->list.entries.count -= entry.is_run;
  VECTOR_PUSH(&builder->list.entries, entry);
  builder->last_text = builder->list.entries.count;
  return true;
}

static void finish_history(struct history_builder *builder) {
  const char *changes = builder->rows.bytes.bytes; // they no longer move
  VECTOR_FOR_EACH(entry, &builder->list.entries)
    if (entry->is_rows) {
      entry->text.bytes = changes;
      changes += entry->text.length;
    }
  struct history_entry *last =
      builder->last_text ? &builder->list.entries.items[builder->last_text - 1] : NULL;
  if (last && last->is_rows && last->form == LOG_FORM_IR)
    last->hash = hash_rows(builder);
}

// False if a text is damaged.
static bool build_history(struct history_builder *builder, const index_list *own,
                          const index_list *of_module) {
  builder->list.entries.count = 0;
  builder->stored = builder->last_text = 0;
  ir_rows_free(&builder->rows);
  builder->is_alive = false;
  for (size_t i = 0, m = 0; i < own->count || m < of_module->count;) {
    bool is_own = m == of_module->count || (i < own->count && own->items[i] < of_module->items[m]);
    const struct logged_ir *event =
        &builder->stage->ir.items[is_own ? own->items[i++] : of_module->items[m++]];
    if (event->text.bytes && is_own) {
      if (!add_text(builder, event))
        return false;
    } else if (builder->is_alive && event->head.pass) {
      VECTOR_PUSH(&builder->list.entries,
                  (struct history_entry){builder->pass_ids[event->head.pass - 1], .is_run = true});
    }
  }
  finish_history(builder);
  return true;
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
    if (build_history(&builder, &events[unit], &events[0]))
      store_add_history(store, function_ids[unit], &builder.list);
    else
      store_warn(store, "the IR of %s is damaged in its log, and was left out",
                 stage->units.items[unit].symbol);
    VECTOR_FREE(&events[unit]);
  }
  VECTOR_FREE(&events[0]);
  history_list_free(&builder.list);
  ir_rows_free(&builder.rows);
  buffer_free(&builder.printed);
  buffer_free(&builder.marks);
  buffer_free(&builder.plain);
}
