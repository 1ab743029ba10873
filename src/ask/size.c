// Where the bytes of machine code came from. Without a PATH, the rows add up to the bytes of the
// selected functions.
#include "ask/question.h"
#include "ask/size_groups.h"
#include "base/path.h"
#include "base/text.h"
#include "model/ranking.h"
#include "names/names.h"
#include "store/reader.h"

enum { FIGURES = 2, MAX_COLUMNS = 10 };

// The columns after "bytes" and "share", up to the first without a key.
static const struct column grouping_columns[][MAX_COLUMNS] = {
    [SIZE_BY_FUNCTION] = {{"function", "function", COLUMN_TEXT, OR_NULL},
                          {"symbol", NULL, COLUMN_TEXT, OR_NULL},
                          {"key", NULL, COLUMN_TEXT, OR_NULL},
                          {"module", "module", COLUMN_TEXT, OR_NULL},
                          {"module_id", NULL, COLUMN_INTEGER, OR_NULL},
                          {"linkage", NULL, COLUMN_TEXT, OR_NULL}},
    [SIZE_BY_TEMPLATE] = {{"copies", "copies", COLUMN_COUNT, OR_NULL},
                          {"template", "template", COLUMN_TEXT, OR_NULL}},
    [SIZE_BY_FILE] = {{"location", "file", COLUMN_TEXT, OR_NULL},
                      {"file", NULL, COLUMN_TEXT, OR_NULL}},
    [SIZE_BY_LINE] = {{"location", "line", COLUMN_TEXT, OR_NULL},
                      {"file", NULL, COLUMN_TEXT, OR_NULL},
                      {"line", NULL, COLUMN_INTEGER, OR_NULL}},
    [SIZE_BY_INLINEE] = {{"total_bytes", "with callees", COLUMN_COUNT, OR_NULL},
                         {"places", "places", COLUMN_COUNT, OR_NULL},
                         {"inlinee", "inlined function", COLUMN_TEXT, OR_NULL},
                         {"location", "defined at", COLUMN_PROSE, OR_NULL},
                         {"file", NULL, COLUMN_TEXT, OR_NULL},
                         {"line", NULL, COLUMN_INTEGER, OR_NULL}},
};

static enum size_grouping grouping_of(const struct request *request) {
  return (enum size_grouping)request_choice(
      request, "by", request_text(request, "file") ? SIZE_BY_LINE : SIZE_BY_FUNCTION);
}

static size_t columns_by(size_t by, struct column columns[MOST_QUESTION_COLUMNS]) {
  size_t count = 0;
  columns[count++] = (struct column){"bytes", "bytes", COLUMN_COUNT, NEVER_NULL};
  columns[count++] = (struct column){"share", "share", COLUMN_SHARE, NEVER_NULL};
  for (const struct column *column = grouping_columns[by]; column->key; column++)
    columns[count++] = *column;
  return count;
}

// Returns the bytes of all the selected functions. `groups` is NULL if only that is wanted.
static int64_t list_functions(struct database *database, const struct selection *selection,
                              size_group_list *groups) {
  int64_t total = 0;
  SQL_FOR_EACH(row, database,
               "SELECT id, module_id, code_bytes FROM function WHERE code_bytes > 0") {
    if (!id_set_holds(&selection->functions, column_integer(row, 0)) ||
        !id_set_holds(&selection->modules, column_integer(row, 1)))
      continue;
    add_wrapping(&total, column_integer(row, 2));
    if (groups)
      VECTOR_PUSH(groups, (struct size_group){.id = column_integer(row, 0),
                                              .bytes = column_integer(row, 2)});
  }
  return total;
}

static void list_templates(struct database *database, const struct selection *selection,
                           size_group_list *groups) {
  struct ranking ranking = ranking_compute(database, BY_TEMPLATE, selection, 0);
  VECTOR_FOR_EACH(row, &ranking.rows)
    if (row->code_bytes > 0)
      VECTOR_PUSH(groups, (struct size_group){
                              .id = row->id, .bytes = row->code_bytes, .count = row->count});
  VECTOR_FREE(&ranking.rows);
}

// Sorts by `total_bytes` (an inlinee with its callees; 0 for code not inlined), then by `bytes`.
DEFINE_ORDER(largest_first, struct size_group, DOWN(total_bytes), DOWN(bytes), UP(sequence))

static void describe_place(struct arena *arena, const char *root, const struct size_group *group,
                           struct value *out) {
  const char *file = group->file;
  out[0] = value_text(file && group->line ? arena_format(arena, "%s:%u", file, group->line) : file);
  out[1] = value_text(file ? path_resolve(arena, root, file) : NULL);
  out[2] = value_count(file ? group->line : UNKNOWN);
}

static void describe(struct database *database, enum size_grouping grouping, const char *root,
                     const struct size_group *group, struct arena *arena, struct value *out) {
  struct value id = value_integer(group->id);
  if (grouping == SIZE_BY_FUNCTION) {
    SQL_VALUES(out, arena, database,
               "SELECT function, symbol, key, module, module_id, linkage FROM functions"
               " WHERE function_id = ?",
               id);
  } else if (grouping == SIZE_BY_TEMPLATE) {
    SQL_VALUES(out, arena, database,
               "SELECT ?, coalesce((SELECT text FROM template WHERE id = ?), '(not a template)')",
               group->count, id);
  } else if (grouping == SIZE_BY_INLINEE) {
    SCOPED(buffer) name = {0};
    names_source(&name, group->label);
    out[0] = value_count(group->is_remainder ? UNKNOWN : group->total_bytes);
    out[1] = value_count(group->is_remainder ? UNKNOWN : group->count);
    out[2] = value_text(arena_string(arena, buffer_string(&name)));
    describe_place(arena, root, group, out + 3);
  } else {
    describe_place(arena, root, group, out);
    out[0] = group->is_remainder ? value_text(group->label) : out[0];
  }
}

static void send_rows(struct request *request, enum size_grouping grouping,
                      const size_group_list *groups, int64_t total_bytes) {
  struct database *database = request->database;
  struct column columns[MOST_QUESTION_COLUMNS];
  const char *root = store_read_root(database, &request->notes.arena);
  request->sink->begin(request->sink, columns, columns_by(grouping, columns));
  VECTOR_FOR_EACH(group, groups) {
    SCOPED(arena) arena = {0};
    struct value values[MAX_COLUMNS] = {
        value_integer(group->bytes),
        value_real(total_bytes > 0 ? (double)group->bytes / (double)total_bytes : 0)};
    describe(database, grouping, root, group, &arena, values + FIGURES);
    request_send(request, values);
  }
}

static void describe_total(struct database *database, int64_t total_bytes,
                           struct row_notes *notes) {
  notes->title = arena_format(&notes->arena, "%s bytes of code", text_count(total_bytes).text);
  long long unsized =
      SQL_RUN(database, "SELECT count(*) FROM module WHERE NOT sized_code AND phase <> 'pre-link'");
  if (unsized)
    row_notes_warn(notes, "%lld module%s gave no object file, and so no sizes", unsized,
                   text_plural(unsized));
}

static bool check(struct request *request) {
  return !request_text(request, "file") || grouping_of(request) >= SIZE_BY_FILE ||
         request_misuse(request, "a PATH goes with --by file, line or inlinee; try --module");
}

static bool answer(struct request *request) {
  struct database *database = request->database;
  struct row_notes *notes = &request->notes;
  struct size_request size = {grouping_of(request), request_filters(request),
                              request_place(request)};
  SCOPED(selection) selection;
  SCOPED_LIST(size_group_list) groups = {0};
  selection_load(&selection, database, &size.filters, notes);
  int64_t total_bytes =
      list_functions(database, &selection, size.grouping == SIZE_BY_FUNCTION ? &groups : NULL);
  if (size.grouping == SIZE_BY_TEMPLATE)
    list_templates(database, &selection, &groups);
  else if (size.grouping != SIZE_BY_FUNCTION)
    size_groups_by_origin(database, &size, &selection, total_bytes, &groups, notes);
  for (size_t i = 0; i < groups.count; i++)
    groups.items[i].sequence = i;
  VECTOR_SORT(&groups, largest_first);
  groups.count = request_limit(request, groups.count);
  describe_total(database, total_bytes, notes);
  request->arranger.first.key = size.grouping == SIZE_BY_FILE ? "location" : "function";
  if (!database->failed)
    send_rows(request, size.grouping, &groups, total_bytes);
  return true;
}

// Suggests a closer look: the first function's or file's lines, and after lines, the inlinees.
static void suggest(struct request *request) {
  enum size_grouping grouping = grouping_of(request);
  const char *first = request->arranger.first.text;
  bool is_usable = first && strlen(first) <= LONGEST_SUGGESTED_NAME;
  if (!SQL_RUN(request->database, "SELECT 1 FROM code_block LIMIT 1")) { // no file or line is known
    SUGGEST(request, "size", "--by", grouping == SIZE_BY_TEMPLATE ? "function" : "template");
    return;
  }
  if (is_usable && grouping == SIZE_BY_FUNCTION) {
    SUGGEST(request, "size", "--by", "line", "--function", first);
    return;
  }
  if (is_usable && grouping == SIZE_BY_FILE)
    SUGGEST(request, "size", "--by", "line", first);
  else
    SUGGEST(request, "size", "--by", grouping == SIZE_BY_INLINEE ? "file" : "inlinee");
  request_suggest_again(request, "function");
}

const struct question question_size = {
    .name = "size",
    .purpose = "where the bytes of machine code came from",
    .usage = "[--by KEY] [--function NAME] [--module PATH] [PATH[:LINE]]",
    .details =
        "The rows add up to the sizes of the functions' symbols in the object files. Files, lines\n"
        "and inlinees need `optscope record --collect +bytes`, and no debug information. A byte\n"
        "belongs to the line that it came from, wherever that was inlined. An inlinee's `bytes`\n"
        "are its own, and `with callees` adds all that was inlined into it.\n"
        "\n"
        "Examples:\n"
        "  optscope size --by template                what the copies of each template cost\n"
        "  optscope size --by inlinee                 what inlining each function cost\n"
        "  optscope size --by line --function parse\n"
        "  optscope size src/vm.c:100-200             the lines of one file\n",
    QUESTION_PARAMETERS(
        {"file", "PATH[:LINE]", "only the code from this place", .is_operand = true},
        {"by", "KEY", "function (the default), template, file, line or inlinee",
         .choices = "function template file line inlinee"},
        {"function", "NAME", .help = "only the code of this function"},
        {"module", "PATH", .help = "only the code of this module"}),
    .columns_by = columns_by,
    .table_rows = 20,
    .page_omits = "key",
    QUESTION_IN_REPORT("by=file", "by=inlinee"),
    .check = check,
    .answer = answer,
    .suggest = suggest,
};
