// The columns, rows and totals of `size`.
#include "ask/size.h"

#include "base/path.h"
#include "base/text.h"
#include "names/names.h"

enum { MOST_COLUMNS = 16 };

#define SYMBOL_COLUMNS                                                                             \
  {                                                                                                \
    {"kind", "kind", COLUMN_PROSE, OR_NULL}, {"function", "name", COLUMN_TEXT, OR_NULL},           \
        {"symbol", NULL, COLUMN_TEXT, OR_NULL}, {"key", NULL, COLUMN_TEXT, OR_NULL},               \
        {"module", "module", COLUMN_PROSE, OR_NULL}, {"module_id", NULL, COLUMN_INTEGER, OR_NULL}, \
        {"linkage", NULL, COLUMN_TEXT, OR_NULL}, {"section", NULL, COLUMN_TEXT, OR_NULL},          \
        {"unwind_bytes", NULL, COLUMN_COUNT, OR_NULL}, {"binary", NULL, COLUMN_PROSE, OR_NULL},    \
        {"fate", NULL, COLUMN_PROSE, OR_NULL}, {                                                   \
      "folded_into", NULL, COLUMN_PROSE, OR_NULL                                                   \
    }                                                                                              \
  }

// In the same order.
enum {
  KIND,
  NAME,
  SYMBOL,
  KEY,
  MODULE,
  MODULE_ID,
  LINKAGE,
  SECTION,
  UNWIND,
  BINARY,
  FATE,
  FOLDED_INTO
};

#define OWNER_COLUMNS(key)                                                                         \
  {                                                                                                \
    {"code_bytes", "code", COLUMN_COUNT, NEVER_NULL},                                              \
        {"data_bytes", "data", COLUMN_COUNT, NEVER_NULL},                                          \
        {"unwind_bytes", "unwind", COLUMN_COUNT, NEVER_NULL}, {                                    \
      key, key, COLUMN_TEXT, NEVER_NULL                                                            \
    }                                                                                              \
  }

// The columns after the figures that all rows have, up to the first without a key.
static const struct column grouping_columns[][MOST_COLUMNS] = {
    [SIZE_BY_FUNCTION] = SYMBOL_COLUMNS,
    [SIZE_BY_TEMPLATE] = {{"copies", "copies", COLUMN_COUNT, OR_NULL},
                          {"template", "template", COLUMN_TEXT, OR_NULL}},
    [SIZE_BY_FILE] = {{"location", "file", COLUMN_TEXT, OR_NULL},
                      {"file", NULL, COLUMN_TEXT, OR_NULL}},
    [SIZE_BY_LINE] = {{"location", "line", COLUMN_TEXT, OR_NULL},
                      {"file", NULL, COLUMN_TEXT, OR_NULL},
                      {"line", NULL, COLUMN_INTEGER, OR_NULL}},
    [SIZE_BY_INLINEE] = {{"total_bytes", "with callees", COLUMN_COUNT, OR_NULL},
                         {"places", "places", COLUMN_COUNT, OR_NULL},
                         {"excess_bytes", "excess", COLUMN_COUNT, OR_NULL},
                         {"inlinee", "inlined function", COLUMN_TEXT, OR_NULL},
                         {"location", "defined at", COLUMN_PROSE, OR_NULL},
                         {"file", NULL, COLUMN_TEXT, OR_NULL},
                         {"line", NULL, COLUMN_INTEGER, OR_NULL}},
    [SIZE_BY_SYMBOL] = SYMBOL_COLUMNS,
    [SIZE_BY_SECTION] = {{"section", "section", COLUMN_TEXT, NEVER_NULL},
                         {"kind", "kind", COLUMN_TEXT, NEVER_NULL}},
    [SIZE_BY_MODULE] = OWNER_COLUMNS("module"),
    [SIZE_BY_PACKAGE] = OWNER_COLUMNS("package"),
};

size_t size_columns(enum size_grouping grouping, bool is_whole_file,
                    struct column columns[MOST_QUESTION_COLUMNS]) {
  size_t count = 0;
  columns[count++] = (struct column){"bytes", "bytes", COLUMN_COUNT, NEVER_NULL};
  columns[count++] =
      (struct column){"share", is_whole_file ? "of file" : "of total", COLUMN_SHARE, NEVER_NULL};
  if (is_whole_file)
    columns[count++] = (struct column){"memory_bytes", "in memory", COLUMN_COUNT, NEVER_NULL};
  for (const struct column *column = grouping_columns[grouping]; column->key; column++)
    columns[count++] = *column;
  return count;
}

// ---- Rows

static struct value source_name(struct arena *arena, const char *symbol) {
  return value_text(ARENA_TEXT(arena, names_source, symbol));
}

static void describe_symbol(const struct size_query *query, const struct size_group *group,
                            struct arena *arena, struct value *out) {
  const struct size_part *part = group->part;
  const struct linked_symbol *symbol = part->symbol;
  if (size_part_is_rest(part)) {
    out[NAME] = value_text(group->label);
    out[SYMBOL] = value_text(query->grouping == SIZE_BY_SYMBOL ? group->label : NULL);
    return;
  }
  if (part->function)
    SQL_VALUES(
        out + NAME, arena, query->database,
        "SELECT function, symbol, key, NULL, NULL, linkage FROM functions WHERE function_id = ?",
        part->function->id);
  if (!part->function || (symbol && query->grouping == SIZE_BY_SYMBOL &&
                          map_hash_string(symbol->name, 0) != part->function->name)) {
    out[NAME] = source_name(arena, symbol->name);
    out[SYMBOL] = value_text(symbol->name);
  }
  out[KIND] = value_text(byte_kind_words[part->kind].name);
  out[MODULE] = value_text(part->module   ? part->module->name
                           : part->source ? part->source->name
                                          : NULL);
  out[MODULE_ID] = value_id(part->function ? query->set.modules.items[part->function->module - 1].id
                            : part->module ? part->module->id
                                           : 0);
  out[SECTION] = value_text(part->section);
  out[UNWIND] = value_count(symbol ? group->unwind_bytes : UNKNOWN);
  out[BINARY] = value_text(part->link ? part->link->record.path : NULL);
  out[FATE] = value_text(symbol ? (symbol->same_as ? "folded" : "kept")
                         : part->function->fate == FATE_DUPLICATE ? "duplicate"
                         : part->function->fate == FATE_UNUSED    ? "unused"
                                                                  : "not linked");
  if (part->link && symbol && symbol->same_as)
    out[FOLDED_INTO] = source_name(arena, part->link->file.symbols.items[symbol->same_as - 1].name);
}

static void describe_place(struct arena *arena, const char *root, const struct size_group *group,
                           struct value *out) {
  const char *file = group->file;
  out[0] = value_text(file && group->line ? arena_format(arena, "%s:%u", file, group->line) : file);
  out[1] = value_text(file ? path_resolve(arena, root, file) : NULL);
  out[2] = value_count(file ? group->line : UNKNOWN);
}

static void describe(const struct size_query *query, const struct size_group *group,
                     struct arena *arena, struct value *out) {
  switch (query->grouping) {
  case SIZE_BY_FUNCTION:
  case SIZE_BY_SYMBOL:
    describe_symbol(query, group, arena, out);
    break;
  case SIZE_BY_TEMPLATE:
    out[0] = value_count(group->count ? group->count : UNKNOWN);
    out[1] = value_text(group->label);
    break;
  case SIZE_BY_SECTION:
    out[0] = value_text(group->label);
    out[1] = value_text(byte_kind_words[group->part->kind].name);
    break;
  case SIZE_BY_MODULE:
  case SIZE_BY_PACKAGE:
    out[0] = value_integer(group->code_bytes);
    out[1] = value_integer(group->data_bytes);
    out[2] = value_integer(group->unwind_bytes);
    out[3] = value_text(group->label);
    break;
  case SIZE_BY_INLINEE:
    out[0] = value_count(group->is_remainder ? UNKNOWN : group->total_bytes);
    out[1] = value_count(group->is_remainder ? UNKNOWN : group->count);
    out[2] = value_count(group->is_remainder ? UNKNOWN : group->excess_bytes);
    out[3] = source_name(arena, group->label);
    describe_place(arena, query->root, group, out + 4);
    break;
  case SIZE_BY_FILE:
  case SIZE_BY_LINE:
    describe_place(arena, query->root, group, out);
    out[0] = group->is_remainder ? value_text(group->label) : out[0];
  }
}

// A table has these columns only where they differ from row to row.
static void show_columns_that_vary(const struct size_query *query, struct column *columns) {
  if (query->set.links.count > 1)
    columns[BINARY].heading = "in";
  if (request_text(query->request, "discarded")) {
    columns[KIND].heading = NULL;
    columns[FATE].heading = "fate";
    columns[FOLDED_INTO].heading = query->folded_bytes ? "into" : NULL;
  }
}

static void send_rows(const struct size_query *query, int64_t total_bytes) {
  struct request *request = query->request;
  struct column columns[MOST_QUESTION_COLUMNS];
  size_t count = size_columns(query->grouping, query->is_whole_file, columns);
  size_t figures = 2 + query->is_whole_file;
  if (query->grouping == SIZE_BY_FUNCTION || query->grouping == SIZE_BY_SYMBOL)
    show_columns_that_vary(query, columns + figures);
  request->sink->begin(
      request->sink,
      memcpy(arena_allocate(&request->notes.arena, sizeof columns), columns, sizeof columns),
      count);
  SCOPED(arena) arena = {0};
  VECTOR_FOR_EACH(group, &query->groups) {
    struct value values[MOST_COLUMNS] = {
        value_integer(group->bytes),
        value_real(total_bytes > 0 ? (double)group->bytes / (double)total_bytes : 0),
        query->is_whole_file ? value_integer(group->memory_bytes) : (struct value){0}};
    describe(query, group, &arena, values + figures);
    request_send(request, values);
    arena_free(&arena);
  }
}

// ---- Totals

struct totals {
  int64_t bytes, memory_bytes, unlinked_bytes;
  int64_t kinds[BYTE_KINDS]; // without `unlinked_bytes`
};

static struct totals add_up(const struct size_query *query) {
  struct totals totals = {0};
  VECTOR_FOR_EACH(part, &query->parts) {
    int64_t unwind = 0, relocations = 0;
    if (part->symbol && size_counts_entries(query->grouping)) {
      add_wrapping(&totals.kinds[BYTES_UNWIND], unwind = part->symbol->unwind_bytes);
      add_wrapping(&totals.kinds[BYTES_LINKING], relocations = part->symbol->relocation_bytes);
    }
    add_wrapping(&totals.bytes, part->bytes + unwind + relocations);
    add_wrapping(&totals.memory_bytes, part->memory_bytes + unwind + relocations);
    add_wrapping(part->link ? &totals.kinds[part->kind] : &totals.unlinked_bytes, part->bytes);
  }
  return totals;
}

static void append_title(struct buffer *out, const struct size_query *query,
                         const struct totals *totals) {
  const struct link_set *set = &query->set;
  buffer_format(out, "%s bytes", text_count(totals->bytes).text);
  if (request_text(query->request, "discarded") || !set->links.count) {
    buffer_append_string(out, request_text(query->request, "discarded")
                                  ? " of code that was discarded or folded"
                                  : " of code in object files");
    return;
  }
  buffer_format(out, " in %s", set->links.items[0].record.path);
  if (set->links.count == 2)
    buffer_format(out, " and %s", set->links.items[1].record.path);
  else if (set->links.count > 2)
    buffer_format(out, " and %zu more linked files", set->links.count - 1);
  if (query->is_whole_file) {
    buffer_format(out, "; %s in memory", text_count(totals->memory_bytes).text);
    return;
  }
  const char *separator = ": ";
  for (size_t kind = 0; kind < PROGRAM_KINDS; kind++)
    if (totals->kinds[kind]) {
      buffer_format(out, "%s%s %s", separator, byte_kind_words[kind].name,
                    text_count(totals->kinds[kind]).text);
      separator = ", ";
    }
  if (totals->unlinked_bytes)
    buffer_format(out, "%scode of objects that no link took %s", separator,
                  text_count(totals->unlinked_bytes).text);
}

static void append_left_out(struct buffer *out, const struct size_query *query) {
  buffer_append_string(out, "not in the file: ");
  if (query->discarded_bytes)
    buffer_format(out, "%s bytes of discarded code%s", text_count(query->discarded_bytes).text,
                  query->folded_bytes ? ", and " : "");
  if (query->folded_bytes)
    buffer_format(out, "%s bytes of folded code", text_count(query->folded_bytes).text);
  buffer_append_string(out, "; --discarded lists them");
}

// Names the first inlinee that is defined under the root, where the user can change it.
static void note_inlinee_to_change(const struct size_query *query) {
  struct row_notes *notes = &query->request->notes;
  VECTOR_FOR_EACH(group, &query->groups)
    if (group->excess_bytes && group->file && group->file[0] != '/') {
      notes->hidden_note = arena_format(
          &notes->arena, "marking the function at %s:%u %s may save about %s bytes", group->file,
          group->line, text_ends_with(group->file, ".rs") ? "#[inline(never)]" : "noinline",
          text_count(group->excess_bytes).text);
      return;
    }
}

static void note_totals(const struct size_query *query, const struct totals *totals) {
  struct request *request = query->request;
  struct row_notes *notes = &request->notes;
  notes->title = ARENA_TEXT(&notes->arena, append_title, query, totals);
  request_put(request, "bytes", value_integer(totals->bytes));
  if (query->is_whole_file)
    request_put(request, "memory_bytes", value_integer(totals->memory_bytes));
  request_put(request, "folded_bytes", value_integer(query->folded_bytes));
  bool knows_discarded = query->set.functions.count;
  VECTOR_FOR_EACH(link, &query->set.links)
    knows_discarded &= !link->file.is_stripped;
  request_put(
      request, "discarded_bytes",
      value_count(knows_discarded || query->discarded_bytes ? query->discarded_bytes : UNKNOWN));
  if ((query->folded_bytes || query->discarded_bytes) && !request_text(request, "discarded"))
    notes->hidden_note = ARENA_TEXT(&notes->arena, append_left_out, query);
  if (!request_text(request, "discarded"))
    note_inlinee_to_change(query);
  VECTOR_FOR_EACH(link, &query->set.links) {
    if (link->outdated_by)
      row_notes_warn(notes,
                     "%s is out of date: %s was compiled again, and no later link was recorded",
                     link->record.path, link->outdated_by);
    if (link->file.is_stripped && query->grouping != SIZE_BY_SECTION)
      row_notes_warn(
          notes,
          "%s is stripped, so only its exported symbols have names. Build it without -s or "
          "`strip` (for cargo, set CARGO_PROFILE_RELEASE_STRIP=false), which changes no code%s",
          link->record.path,
          query->is_whole_file ? "" : "; or count the object files with --objects");
  }
}

// Only inlinees have the first two. Bss counts, although it has no bytes in the file.
DEFINE_ORDER(largest_first, struct size_group, DOWN(excess_bytes), DOWN(total_bytes),
             ASCENDING(MAX(b->bytes, b->memory_bytes), MAX(a->bytes, a->memory_bytes)),
             UP(sequence))

void size_answer(struct size_query *query) {
  struct request *request = query->request;
  size_list_parts(query);
  if (size_is_by_origin(query->grouping))
    size_group_by_origin(query);
  else
    size_group_parts(query);
  for (size_t i = 0; i < query->groups.count; i++)
    query->groups.items[i].sequence = i;
  VECTOR_SORT(&query->groups, largest_first);
  query->groups.count = request_limit(request, query->groups.count);
  struct totals totals = add_up(query);
  note_totals(query, &totals);
  request->arranger.first.key = query->grouping == SIZE_BY_FILE ? "location" : "function";
  request->arranger.first.needed_key = query->grouping == SIZE_BY_FILE ? "file" : "key";
  if (!query->database || !query->database->failed)
    send_rows(query, totals.bytes);
  size_query_free(query);
}

void size_query_free(struct size_query *query) {
  VECTOR_FREE(&query->parts);
  VECTOR_FREE(&query->groups);
  map_free(&query->group_numbers);
  link_set_free(&query->set);
}
