#include "model/timeline.h"

#include "formats/ir_diff.h"
#include "store/relative.h"

bool history_source_open(struct history_source *source, struct database *recording,
                         const struct function_instance *where, bool is_live,
                         const struct ir_settings *wanted, const struct replay_options *options,
                         struct row_notes *notes, struct error *error) {
  *source = (struct history_source){recording, where->module, .where = *where};
  if (is_live)
    return true;
  struct replay *replay = &source->replay;
  *replay = replay_of(recording, where->module, options);
  replay->settings = (struct settings){.collect = COLLECT_IR | COLLECT_DIGESTS, .ir = *wanted};
  replay->is_cached = true;
  if (where->symbol && wanted->symbols[0] == map_hash_string(where->symbol, 0) &&
      !wanted->symbols[1])
    replay->only_code_of = where->symbol;
  if (!replay_run(replay, error)) {
    replay_free(replay);
    return false;
  }
  source->database = &replay->result;
  source->module = 0;
  if ((source->doubt = arena_string(&notes->arena, replay->job.doubt)))
    VECTOR_PUSH(&notes->warnings, replay_warning(&notes->arena, replay));
  return true;
}

void history_source_close(struct history_source *source) {
  replay_free(&source->replay);
}

static void name_pass(struct timeline *timeline, const struct history_source *source,
                      struct map *names, struct moment *moment) {
  uint64_t earlier = map_get(names, (uint64_t)moment->entry.pass);
  if (earlier) {
    moment->pass = timeline->moments.items[earlier - 1].pass;
    moment->pipeline_name = timeline->moments.items[earlier - 1].pipeline_name;
    return;
  }
  moment->pass = !timeline->moments.count ? "(input)" : "(between stages)";
  if (timeline->moments.count &&
      timeline->stages.items[moment->stage - (moment->stage > 0)].source != source)
    moment->pass = "(link)";
  SQL_FOR_EACH(row, source->database, "SELECT name, pipeline_name FROM pass WHERE id = ?",
               moment->entry.pass) {
    moment->pass = column_copy(row, 0, &timeline->arena);
    moment->pipeline_name = column_value(row, 1, &timeline->arena).text;
  }
  map_put(names, (uint64_t)moment->entry.pass, timeline->moments.count + 1);
}

static void add_moments(struct timeline *timeline, const struct stage_history *stage) {
  SCOPED(map) names = {0};
  VECTOR_FOR_EACH(entry, &stage->list.entries) {
    size_t count = timeline->moments.count;
    const struct moment *last = count ? &timeline->moments.items[count - 1] : NULL;
    struct moment moment = {*entry, .stage = timeline->stages.count - 1};
    moment.is_change =
        last && entry->has_text && entry->hash != timeline->moments.items[last->state].entry.hash;
    moment.step = last ? last->step + moment.is_change : 0;
    moment.state = entry->has_text || !last ? count : last->state;
    name_pass(timeline, stage->source, &names, &moment);
    if (entry->is_run) {
      uint64_t key = map_hash_string(moment.pass, 0);
      moment.run = (int64_t)map_count(&timeline->runs, key);
    }
    VECTOR_PUSH(&timeline->moments, moment);
  }
}

static void fail_as_damaged(struct database *database) {
  database_fail(database, "the history of a function is damaged");
}

void timeline_extend(struct timeline *timeline, const struct history_source *source,
                     int64_t function) {
  struct database *database = source->database;
  SQL_FOR_EACH(row, database,
               "SELECT rowid, stage, steps FROM history WHERE function_id = ? ORDER BY stage",
               function) {
    struct stage_history stage = {source, column_integer(row, 0), column_integer(row, 1) != 0,
                                  .first_moment = timeline->moments.count};
    if (!history_decode(&timeline->packer, column_bytes(row, 2), &stage.bytes, &stage.list))
      fail_as_damaged(database);
    VECTOR_PUSH(&timeline->stages, stage);
    if (!database->failed)
      add_moments(timeline, &stage);
  }
  timeline->next_unread = 0;
}

static void rewind_to(struct timeline *timeline, const struct stage_history *stage) {
  struct database *database = stage->source->database;
  timeline->packed.length = 0;
  SQL_FOR_EACH(row, database, "SELECT texts FROM history WHERE rowid = ?", stage->row)
    buffer_append(&timeline->packed, column_bytes(row, 0).bytes, column_bytes(row, 0).length);
  packer_start_reading(&timeline->packer,
                       (struct slice){buffer_string(&timeline->packed), timeline->packed.length});
  timeline->next_unread = stage->first_moment + 1;
  ir_rows_free(&timeline->rows);
}

static bool read_next(struct timeline *timeline, const struct history_entry *entry) {
  struct packer *packer = &timeline->packer;
  if (entry->is_rows)
    return packer_read(packer, entry->text.length, &timeline->printed) &&
           ir_rows_apply(&timeline->rows, buffer_slice(&timeline->printed));
  bool is_whole = packer_read(packer, entry->marks.length, &timeline->marks) &&
                  packer_read(packer, entry->text.length + 1, &timeline->printed);
  if (entry->is_relative)
    relative_decode_marks(&timeline->marks);
  return is_whole;
}

void timeline_read(struct timeline *timeline, size_t moment, unsigned style, struct ir_text *text) {
  size_t wanted = timeline->moments.items[moment].state;
  const struct stage_history *stage =
      &timeline->stages.items[timeline->moments.items[wanted].stage];
  // Texts can only be read forwards. Rewind unless `wanted` lies ahead, or was the last one read.
  if (timeline->next_unread <= stage->first_moment + 1 || timeline->next_unread > wanted + 2)
    rewind_to(timeline, stage);
  for (; timeline->next_unread <= wanted + 1; timeline->next_unread++) {
    const struct history_entry *entry = &timeline->moments.items[timeline->next_unread - 1].entry;
    if (!entry->has_text || stage->source->database->failed)
      continue;
    if (!read_next(timeline, entry))
      fail_as_damaged(stage->source->database);
  }
  const struct history_entry *entry = &timeline->moments.items[wanted].entry;
  struct buffer *printed = &timeline->decoded;
  struct slice stored = {buffer_string(&timeline->printed), timeline->printed.length};
  if (stage->source->database->failed)
    printed->length = 0;
  else if (!entry->is_rows && !entry->is_relative)
    printed = &timeline->printed;
  else if (entry->is_rows
               ? !ir_rows_print(&timeline->rows, HISTORY_MAX_TEXT, printed, &timeline->marks)
               : !relative_decode(stored, HISTORY_MAX_TEXT, printed))
    fail_as_damaged(stage->source->database);
  ir_text_parse(text, buffer_string(printed), buffer_slice(&timeline->marks), style);
  size_t length = strlen(buffer_string(printed));
  if (length + 1 < printed->length)
    ir_text_add_calls(text, printed->bytes + length + 1);
}

void timeline_read_pair(struct timeline *timeline, size_t from, size_t to, unsigned style,
                        struct ir_text *before, struct ir_text *after) {
  const struct moment *moments = timeline->moments.items;
  const struct moment *old = &moments[moments[from].state], *new = &moments[moments[to].state];
  timeline_read(timeline, from, style, before);
  timeline_read(timeline, to, style, after);
  if (old->stage != new->stage && !(style & IR_LITERAL) && old->entry.form == LOG_FORM_IR &&
      new->entry.form == LOG_FORM_IR)
    ir_carry_numbers(before, after);
}

size_t timeline_optimized(const struct timeline *timeline) {
  size_t found = 0;
  for (size_t i = 0; i < timeline->moments.count; i++) {
    const struct moment *moment = &timeline->moments.items[i];
    if (moment->is_change && moment->entry.form == LOG_FORM_IR &&
        !timeline->stages.items[moment->stage].is_codegen)
      found = i;
  }
  return found;
}

void timeline_free(struct timeline *timeline) {
  VECTOR_FOR_EACH(stage, &timeline->stages) {
    history_list_free(&stage->list);
    buffer_free(&stage->bytes);
  }
  VECTOR_FREE(&timeline->stages);
  VECTOR_FREE(&timeline->moments);
  map_free(&timeline->runs);
  arena_free(&timeline->arena);
  packer_free(&timeline->packer);
  ir_rows_free(&timeline->rows);
  buffer_free(&timeline->packed);
  buffer_free(&timeline->decoded);
  buffer_free(&timeline->marks);
  buffer_free(&timeline->printed);
  *timeline = (struct timeline){0};
}

bool function_history_open(struct function_history *history, struct database *recording,
                           const struct history_request *request, struct row_notes *notes,
                           struct error *error) {
  *history = (struct function_history){0};
  if (!subject_find(&history->subject, recording, &request->subject, notes, error))
    return false;
  for (size_t i = 0; i < history->subject.part_count; i++) {
    const struct function_instance *where = &history->subject.parts[i];
    struct history_source *source = &history->sources[i];
    struct ir_settings wanted = {.symbols = {map_hash_string(where->symbol, 0)}};
    bool is_live =
        SQL_RUN(recording, "SELECT 1 FROM history WHERE function_id = ?", where->function);
    if (!history_source_open(source, recording, where, is_live, &wanted, &request->replay, notes,
                             error))
      return false;
    history->source_count++;
    timeline_extend(&history->timeline, source,
                    is_live ? where->function
                            : SQL_RUN(source->database, "SELECT function_id FROM history LIMIT 1"));
    if (!database_check(source->database, error))
      return false;
  }
  const char *doubt = history->sources[0].doubt;
  return history->timeline.moments.count ||
         error_set(error, "the replay of %s did not come to %s%s%s",
                   history->subject.parts[0].module_name, history->subject.name, doubt ? ": " : "",
                   doubt ? doubt : "");
}

bool function_history_close(struct function_history *history, struct error *error) {
  bool whole = true;
  for (size_t i = 0; i < history->source_count; i++) {
    whole = whole && database_check(history->sources[i].database, error);
    history_source_close(&history->sources[i]);
  }
  timeline_free(&history->timeline);
  return whole;
}

bool function_history_is_available(struct database *recording,
                                   const struct subject_request *request) {
  SCOPED(row_notes) notes = {0};
  struct subject subject;
  bool is_available = subject_find(&subject, recording, request, &notes, IGNORE_ERROR);
  for (size_t i = 0; is_available && i < subject.part_count; i++) {
    const struct function_instance *where = &subject.parts[i];
    SCOPED(replay) replay = replay_of(recording, where->module, &(struct replay_options){0});
    replay.settings =
        (struct settings){.collect = COLLECT_IR, .ir.symbols = {map_hash_string(where->symbol, 0)}};
    is_available =
        SQL_RUN(recording, "SELECT 1 FROM history WHERE function_id = ?", where->function) ||
        rerun_identify(&replay.job, IGNORE_ERROR);
  }
  return is_available;
}
