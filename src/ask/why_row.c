// A verdict as a row.
#include "advise/verdict.h"
#include "ask/why.h"
#include "base/json.h"
#include "base/text.h"
#include "store/reader.h"

const struct column why_columns[WHY_COLUMNS] = {WHY_COLUMN_LIST(COLUMN_ITEM)};

// Copies `text` to the verdict's arena, and frees the buffer.
static const char *keep(struct verdict *verdict, struct buffer *text) {
  const char *kept = arena_string(&verdict->arena, buffer_string(text));
  buffer_free(text);
  return kept;
}

static void open_item(struct buffer *list) {
  buffer_append_string(list, list->length ? ", {" : "[{");
}

static struct value close_list(struct verdict *verdict, struct buffer *list) {
  buffer_append_string(list, list->length ? "]" : "[]");
  return value_json(keep(verdict, list));
}

static void append_place(struct buffer *out, struct spot place) {
  json_append_member(out, "file", value_text(place.file ? place.file->path : NULL));
  json_append_member(out, "line", value_id(place.line));
  json_append_member(out, "column", value_id(place.column));
}

static const char *line_at(struct verdict *verdict, struct spot place) {
  const struct source *source = source_cache_get(verdict->sources, place.file);
  if (!source || !place.line || place.line > source->lines.count)
    return NULL;
  struct span line = source_line(source, place.line);
  return arena_copy(&verdict->arena, source->text.bytes + line.start, line.end - line.start);
}

static struct value blame_of(struct verdict *verdict) {
  struct buffer list = {0};
  VECTOR_FOR_EACH(blamed, &verdict->blamed_places) {
    open_item(&list);
    append_place(&list, blamed->place);
    json_append_member(&list, "source", value_text(line_at(verdict, blamed->place)));
    json_append_member(&list, "role", value_text(blamed->role));
    buffer_append_byte(&list, '}');
  }
  return close_list(verdict, &list);
}

static struct value reasons_of(struct verdict *verdict) {
  struct buffer list = {0};
  const struct note *site = verdict->site;
  size_t count = site->outcome == OUTCOME_NOT_INLINED ? 1 : site->reason_count;
  for (size_t i = 0; i < count; i++) {
    const struct note *reason = site->reason_count ? site->reasons[i] : site;
    open_item(&list);
    json_append_member(&list, "name", value_text(reason->name));
    json_append_member(&list, "message", value_text(reason->message));
    json_append_member(&list, "meaning", value_text(reason->entry ? reason->entry->meaning : NULL));
    append_place(&list, note_place(reason, verdict->place.file));
    buffer_append_byte(&list, '}');
  }
  return close_list(verdict, &list);
}

static struct value experiments_of(struct verdict *verdict) {
  struct buffer list = {0};
  VECTOR_FOR_EACH(experiment, &verdict->experiments) {
    open_item(&list);
    json_append_member(&list, "change", value_text(experiment->change));
    json_append_member(&list, "scope", value_text(experiment->scope));
    json_append_member(&list, "works", value_boolean(experiment->works));
    json_append_member(&list, "result", value_text(experiment->result));
    buffer_append_string(&list, ", \"assumptions\": ");
    json_append_strings(&list, &experiment->assumptions);
    buffer_append_byte(&list, '}');
  }
  return close_list(verdict, &list);
}

static struct value flaws_of(struct verdict *verdict) {
  const struct vector_quality *quality = &verdict->quality;
  struct buffer list = {0};
  for (enum vector_flaw flaw = 0; flaw < VECTOR_FLAWS; flaw++) {
    if (!(quality->flaws >> flaw & 1))
      continue;
    open_item(&list);
    json_append_member(&list, "kind", value_text(vector_flaw_name(flaw)));
    json_append_member(&list, "text",
                       value_text(vector_flaw_describe(&verdict->arena, quality, flaw)));
    json_append_member(&list, "line", value_id(quality->details[flaw].line));
    buffer_append_byte(&list, '}');
  }
  return quality->lanes ? close_list(verdict, &list) : (struct value){0};
}

// The assumptions of all experiments, each once.
static const char *all_tried(struct verdict *verdict) {
  struct buffer text = {0};
  VECTOR_FOR_EACH(experiment, &verdict->experiments)
    VECTOR_FOR_EACH(name, &experiment->assumptions)
      if (!strstr(buffer_string(&text), *name))
        buffer_format(&text, "%s%s", text.length ? ", " : "", *name);
  const char *tried = keep(verdict, &text);
  return tried[0] ? tried : NULL;
}

static struct value edit_of(struct verdict *verdict, const char *patch) {
  if (!verdict->fix.is_complete)
    return (struct value){0};
  struct buffer object = {0};
  buffer_append_byte(&object, '{');
  json_append_member(&object, "patch", value_text(patch));
  buffer_append_string(&object, ", \"flags\": ");
  json_append_strings(&object, &verdict->fix.flags);
  buffer_append_byte(&object, '}');
  return value_json(keep(verdict, &object));
}

// The patch may have source lines that are not UTF-8, which a JSON string cannot hold.
static const char *patch_in_base64(struct verdict *verdict, const char *patch) {
  return patch ? ARENA_TEXT(&verdict->arena, text_append_base64, patch, strlen(patch)) : NULL;
}

// ---- The excerpt: the lines to blame, with carets

enum { WIDEST_LINE = 160 };

DEFINE_ORDER(by_place, struct spot, UP(file->id), UP(line), UP(column))

// A tab is shown as one space, so that the caret below can be placed.
static uint32_t next_shown_character(const char **text) {
  uint32_t character = text_next_character(text);
  return character == '\t' ? ' ' : character;
}

static void append_source_line(struct buffer *out, const char *line, uint32_t number) {
  buffer_format(out, "%6u | ", number);
  size_t width = 0;
  for (; *line && width < WIDEST_LINE;) {
    uint32_t character = next_shown_character(&line);
    text_append_character(out, character);
    width += text_character_width(character);
  }
  buffer_append_string(out, *line ? "...\n" : "\n");
}

static void append_caret(struct buffer *out, const char *line, const struct blamed_place *blamed) {
  size_t width = 0;
  for (const char *at = line; *at && (size_t)(at - line) + 1 < blamed->place.column;)
    width += text_character_width(next_shown_character(&at));
  width = blamed->place.column ? width : strspn(line, " \t");
  buffer_format(out, "%6s | %*s^ %s\n", "", width < WIDEST_LINE ? (int)width : 0, "", blamed->role);
}

static const char *excerpt_of(struct verdict *verdict, struct spot own) {
  SCOPED_VECTOR(struct blamed_place) all = {0};
  if (own.file)
    VECTOR_PUSH(&all, (struct blamed_place){own, NULL});
  VECTOR_APPEND(&all, &verdict->blamed_places);
  VECTOR_SORT(&all, by_place);
  struct buffer text = {0};
  struct spot last = {own.file, 0, 0};
  VECTOR_FOR_EACH(blamed, &all) {
    struct spot place = blamed->place;
    const char *line = line_at(verdict, place);
    if (!line)
      continue;
    if (place.file != last.file)
      buffer_format(&text, "  %s\n", place.file->shown);
    if (place.file != last.file || place.line != last.line)
      append_source_line(&text, line, place.line);
    if (blamed->role)
      append_caret(&text, line, blamed);
    last = place;
  }
  const char *excerpt = keep(verdict, &text);
  return excerpt[0] ? excerpt : NULL;
}

bool why_seeks_fix(const struct verdict *verdict) {
  unsigned flaws = verdict->quality.flaws;
  return verdict->kind && (!flaws || flaws & ~(1U << VECTOR_NARROW | 1U << VECTOR_REMAINDER));
}

void why_send_row(struct row_sink *sink, struct verdict *verdict, struct why_figures figures) {
  const struct note *site = verdict->site;
  const struct stored_file *file = verdict->place.file;
  static const char *const statuses[] = {[ADVICE_UNTRIED] = "untried",
                                         [ADVICE_NO_FIX] = "no-fix",
                                         [ADVICE_ON_IR] = "ir-only",
                                         [ADVICE_NEEDS_TIMING] = "needs-timing",
                                         [ADVICE_VERIFIED] = "verified"};
  const char *status = why_seeks_fix(verdict) ? statuses[verdict->status] : NULL;
  splice_list *splices = &verdict->fix.splices;
  const char *folder = NULL, *patch = NULL;
  if (splices->count) {
    const char *root = store_read_root(verdict->sources->database, &verdict->arena);
    folder = patch_find_folder(&verdict->arena, root, splices);
    patch = ARENA_TEXT(&verdict->arena, patch_append_in, folder, splices->items, splices->count);
  }
  struct spot library = verdict->library_loop;
  struct value values[WHY_COLUMNS] = {
      [WHY_FILE] = value_text(file ? file->path : NULL),
      [WHY_LINE] = value_id(verdict->shown.line),
      [WHY_COLUMN] = value_id(verdict->shown.column),
      [WHY_LOCATION] = value_text(
          file ? arena_format(&verdict->arena, "%s:%u", file->shown, verdict->shown.line) : NULL),
      [WHY_FUNCTION] = value_text(verdict->function->name),
      [WHY_CALLEE] = value_text(outcome_is_of_call(site->outcome) && site->callee
                                    ? short_name(&verdict->arena, site->callee)
                                    : NULL),
      [WHY_OUTCOME] = value_text(outcome_name(site->outcome)),
      [WHY_CAUSE] = value_text(verdict->cause),
      [WHY_CAUSE_KIND] = value_text(verdict->kind),
      [WHY_ADVICE] = value_text(verdict->fix.advice),
      [WHY_VERIFIED] = value_boolean(verdict->status == ADVICE_VERIFIED),
      [WHY_STATUS] = value_text(status),
      [WHY_RESULT] = value_text(verdict->result),
      [WHY_PROMISE] = value_text(verdict->fix.promise),
      [WHY_EDIT] = edit_of(verdict, patch),
      [WHY_HINT] = value_text(verdict->hint),
      [WHY_CAVEAT] = value_text(verdict->caveat),
      [WHY_EXCERPT] = value_text(excerpt_of(verdict, (struct spot){file, verdict->shown.line, 0})),
      [WHY_BLAME] = blame_of(verdict),
      [WHY_REASONS] = reasons_of(verdict),
      [WHY_EXPERIMENTS] = experiments_of(verdict),
      [WHY_COPIES] = value_integer(figures.copies),
      [WHY_HOTNESS] = value_count(figures.hotness),
      [WHY_SAMPLES] = value_count(figures.samples),
      [WHY_SAMPLES_OF] = value_text(figures.samples_of),
      [WHY_SYMBOL] = value_text(verdict->function->symbol),
      [WHY_KEY] = value_text(verdict->function->key),
      [WHY_MODULE] = value_text(verdict->module->name),
      [WHY_MODULE_ID] = value_integer(verdict->module->id),
      [WHY_PHASE] = value_text(verdict->module->phase),
      [WHY_PATCH] = value_text(patch),
      [WHY_PATCH_FOLDER] = value_text(folder),
      [WHY_TRIED] = value_text(all_tried(verdict)),
      [WHY_PATCH_BASE64] = value_text(patch_in_base64(verdict, patch)),
      [WHY_VECTOR_LANES] = value_id(verdict->quality.lanes),
      [WHY_VECTOR_BITS] = value_id(verdict->quality.bits),
      [WHY_VECTOR_FLAWS] = flaws_of(verdict),
      [WHY_LIBRARY] = value_text(
          library.file ? arena_format(&verdict->arena, "%s:%u", library.file->shown, library.line)
                       : NULL),
  };
  sink->row(sink, values);
}
