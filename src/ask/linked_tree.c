// One linked file as a tree, for the viewer's treemap: the groups of `size`, and their symbols.
#include "ask/linked_tree.h"

#include "ask/sharing.h"
#include "ask/size.h"
#include "base/text.h"
#include "names/names.h"
#include "store/reader.h"

enum { MOST_SYMBOLS = 10000 };

// A row of the kind "code" or "data" is a symbol, and has its name in `function`.
// clang-format off
#define TREE_COLUMN_LIST(column)                                                                   \
  column(KIND, "kind", NULL, COLUMN_TEXT, NEVER_NULL)                                              \
  column(NAME, "name", NULL, COLUMN_TEXT, NEVER_NULL)                                              \
  column(BYTES, "bytes", NULL, COLUMN_COUNT, NEVER_NULL)                                           \
  column(COUNT, "count", NULL, COLUMN_COUNT, OR_NULL)                                              \
  column(FUNCTION, "function", NULL, COLUMN_TEXT, OR_NULL)                                         \
  column(SYMBOL, "symbol", NULL, COLUMN_TEXT, OR_NULL)                                             \
  column(MODULE_ID, "module_id", NULL, COLUMN_INTEGER, OR_NULL)
// clang-format on
enum { TREE_COLUMN_LIST(COLUMN_NAME) COLUMNS };
static const struct column columns[COLUMNS] = {TREE_COLUMN_LIST(COLUMN_ITEM)};

DEFINE_ORDER(largest_first, struct size_part, DOWN(bytes))
DEFINE_ORDER(by_group, struct size_part, UP(group), DOWN(bytes))

// Sets `id` to the rowid of the file to show, or to 0 if the build linked none.
static bool choose_file(struct request *request, int64_t *id) {
  const char *wanted = request_text(request, "binary"), *chosen = NULL;
  SCOPED_LIST(string_list) paths = {0};
  SQL_FOR_EACH(row, request->database, LARGEST_LINKED_FILES,
               request->sharing ? LINKED_FILES_IN_REPORT : -1) {
    VECTOR_PUSH(&paths, column_copy(row, 0, &request->notes.arena));
    if (!chosen && (!wanted || strcmp(wanted, *VECTOR_LAST(&paths)) == 0)) {
      chosen = *VECTOR_LAST(&paths);
      *id = column_integer(row, 1);
    }
  }
  json_append_strings(request_member(request, "binaries"), &paths);
  request_put(request, "binary", value_text(chosen));
  return chosen || !wanted || error_set(request->error, "The build did not link `%s`.", wanted);
}

static void describe_file(struct request *request, const struct link *link) {
  int64_t file_bytes = 0;
  VECTOR_FOR_EACH(section, &link->file.sections)
    file_bytes += section->file_bytes;
  request_put(request, "file_bytes", value_integer(file_bytes));
  if (link->file.is_stripped)
    row_notes_warn(&request->notes, "the build strips %s, so only its exports have names",
                   link->record.path);
  if (link->outdated_by)
    row_notes_warn(&request->notes, "%s was linked before %s was compiled again", link->record.path,
                   link->outdated_by);
}

// With a link, the code that went into other files is no part of the tree.
static void keep_linked_parts(struct size_query *query) {
  size_t kept = 0;
  VECTOR_FOR_EACH(part, &query->parts)
    if (part->link)
      query->parts.items[kept++] = *part;
  query->parts.count = kept;
}

static void send_symbol(struct size_query *query, const struct size_part *part) {
  SCOPED(arena) arena = {0};
  const struct emitted_function *function = part->function;
  const char *symbol =
      function ? SQL_TEXT(&arena, query->database,
                          "SELECT text FROM function f JOIN symbol s ON s.id = symbol_id"
                          " WHERE f.id = ?",
                          function->id)
               : NULL;
  const char *name = part->symbol ? part->symbol->name : symbol ?: "?";
  request_send(
      query->request,
      (struct value[COLUMNS]){
          [KIND] = value_text(part->kind == BYTES_CODE ? "code" : "data"),
          [NAME] = value_text(""),
          [FUNCTION] = value_text(ARENA_TEXT(&arena, names_source, name)),
          [BYTES] = value_integer(part->bytes),
          [SYMBOL] = value_text(symbol),
          [MODULE_ID] = value_id(symbol ? query->set.modules.items[function->module - 1].id : 0)});
}

static void send_sum(struct request *request, const char *kind, const char *name, int64_t bytes,
                     int64_t count) {
  if (bytes > 0)
    request_send(request, (struct value[COLUMNS]){VALUES_OF(kind, name, bytes, value_id(count))});
}

// Sends the group, and then parts that add up to it. `parts` are its own, the largest first.
static void send_group(struct size_query *query, const struct size_part *parts, size_t count,
                       int64_t least_bytes, size_t *room) {
  const struct size_group *group = &query->groups.items[parts->group];
  int64_t left = group->bytes, small_bytes = 0, small_count = 0;
  if (left <= 0)
    return;
  send_sum(query->request, "group", group->label, left, 0);
  for (const struct size_part *part = parts; part < parts + count; part++) {
    if (size_part_is_rest(part))
      continue;
    add_wrapping(&left, -part->bytes);
    if (part->bytes > least_bytes || (part->bytes == least_bytes && *room)) {
      *room -= part->bytes == least_bytes;
      send_symbol(query, part);
    } else {
      add_wrapping(&small_bytes, part->bytes);
      small_count++;
    }
  }
  send_sum(query->request, "rest", "symbol", small_bytes, small_count);
  if (left != group->bytes)
    send_sum(query->request, "other",
             size_counts_entries(query->grouping) ? "(unwind entries and relocations)"
                                                  : "(without a symbol)",
             left, 0);
}

static void send_tree(struct size_query *query) {
  const char *wanted = request_text(query->request, "group");
  size_t kept = 0;
  VECTOR_FOR_EACH(part, &query->parts)
    if (!wanted || strcmp(query->groups.items[part->group].label, wanted) == 0)
      query->parts.items[kept++] = *part;
  query->parts.count = kept;
  // Of the symbols of exactly `least_bytes`, there is room for only so many.
  VECTOR_SORT(&query->parts, largest_first);
  const struct size_part *parts = query->parts.items;
  int64_t least_bytes = kept > MOST_SYMBOLS ? parts[MOST_SYMBOLS - 1].bytes : 0;
  size_t room = MOST_SYMBOLS;
  VECTOR_FOR_EACH(part, &query->parts)
    room -= part->bytes > least_bytes;
  VECTOR_SORT(&query->parts, by_group);
  for (size_t first = 0, end = 0; first < kept; first = end) {
    while (end < kept && parts[end].group == parts[first].group)
      end++;
    send_group(query, parts + first, end - first, least_bytes, &room);
  }
}

static bool answer(struct request *request) {
  static const enum size_grouping groupings[] = {SIZE_BY_MODULE, SIZE_BY_PACKAGE, SIZE_BY_SECTION};
  struct database *database = request->database;
  struct size_query query = {request, database, store_read_root(database, &request->notes.arena),
                             .grouping = groupings[request_choice(request, "by", 0)]};
  int64_t id = 0;
  if (!choose_file(request, &id))
    return false;
  if (id)
    links_read(&query.set, database, id);
  links_match(&query.set, database);
  size_list_parts(&query);
  if (query.set.links.count) {
    describe_file(request, query.set.links.items);
    keep_linked_parts(&query);
  }
  size_group_parts(&query);
  send_tree(&query);
  size_query_free(&query);
  return true;
}

const struct question question_linked_tree = {
    .name = "linked-tree",
    .purpose = "the groups of a linked file's bytes, each followed by its largest symbols",
    QUESTION_PARAMETERS(
        {"binary", "PATH", .help = "one of the recording's linked files (default: the largest)"},
        {"by", "KEY", "module, package or section", .choices = LINKED_TREE_CHOICES},
        {"group", "NAME", .help = "only this group, with more of its symbols"}),
    QUESTION_COLUMNS(columns),
    .members = "binary: string | null; binaries: string[]; file_bytes?: number",
    QUESTION_IN_REPORT("by=module", "by=package", "by=section"),
    .answer = answer,
};
