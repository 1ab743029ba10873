#include "ask/files.h"

#include "ask/question.h"
#include "base/path.h"
#include "model/remark_rank.h"
#include "model/remark_scan.h"
#include "store/source_lines.h"

static const struct column columns[FILES_COLUMNS] = {{"location", "file", COLUMN_TEXT, NEVER_NULL},
                                                     {"bytes", NULL, COLUMN_COUNT, OR_NULL},
                                                     {"own", NULL, COLUMN_BOOLEAN, NEVER_NULL}};

int64_t query_files(struct database *database, const char *part, size_t limit,
                    struct row_sink *sink) {
  sink->begin(sink, columns, FILES_COLUMNS);
  size_t count = 0;
  for (int wants_own = true; wants_own >= 0; wants_own--) {
    SQL_FOR_EACH(row, database,
                 "SELECT text, bytes, standing FROM source JOIN file ON id ="
                 " file_id WHERE instr(lower(text), lower(?)) ORDER BY text",
                 part ? part : "") {
      struct stored_file file = {.shown = column_text(row, 0),
                                 .standing = (enum source_standing)column_integer(row, 2)};
      if (remark_file_is_foreign(&file) == wants_own)
        continue;
      if (++count <= limit || !limit)
        sink->row(sink, (struct value[]){value_text(file.shown), column_value(row, 1, NULL),
                                         value_boolean(wants_own)});
    }
  }
  return limit && count > limit ? (int64_t)(count - limit) : 0;
}

bool query_file_text(struct database *database, const char *path, struct buffer *text,
                     struct error *error) {
  struct remark_scan scan;
  SCOPED(row_notes) ignored = {0};
  struct remark_filters filters = {.place.path = path};
  bool found = remark_scan_start(&scan, database, &filters, &ignored, error) &&
               (source_text_read(database, scan.file, text) ||
                error_set(error, "the recording lacks the text of %s", path));
  remark_scan_end(&scan, &ignored);
  return database_check(database, error) && found;
}

// How much of its end a compiler's name for a file shares with a stored file, or 0 if that is too
// little. The same base name is not enough: each Rust library has a mod.rs.
static size_t likeness(struct arena *arena, const char *name, const char *path, const char *shown) {
  const char *base = path_basename(path);
  if (strcmp(base, path_basename(name)) != 0)
    return 0;
  name = path_resolve(arena, "/", name);
  size_t shared = path_shared_ending(name, path);
  const char *ending = path + strlen(path) - shared, *slash = strchr(ending, '/');
  bool shares_folder = slash && slash + 1 < base;
  bool is_all_of_one = shared == strlen(name) || shared >= strlen(path_resolve(arena, "/", shown));
  return shares_folder || is_all_of_one ? shared : 0;
}

const char **files_as_shown(struct database *database, const string_list *names,
                            struct arena *arena) {
  const char **shown = (const char **)arena_allocate(arena, (names->count + 1) * sizeof *shown);
  SCOPED_MEMORY size_t *best = memory_allocate(names->count + 1, sizeof *best);
  SCOPED(map) wanted = {0};
  for (size_t i = 0; i < names->count; i++) {
    map_add(&wanted, map_hash_string(path_basename(names->items[i]), 0));
    shown[i] = NULL;
  }
  SQL_FOR_EACH(row, database,
               "SELECT text, root FROM source JOIN file ON id = file_id, recording") {
    const char *text = column_text(row, 0), *base = path_basename(text);
    if (!map_get(&wanted, map_hash_string(base, 0)))
      continue;
    const char *path = path_resolve(arena, column_text(row, 1), text);
    size_t most = 0; // a stored file stands only for the names that are most like it
    for (size_t i = 0; i < names->count; i++)
      most = MAX(most, likeness(arena, names->items[i], path, text));
    for (size_t i = 0; i < names->count; i++) {
      size_t shared = likeness(arena, names->items[i], path, text);
      if (shared == most && shared > best[i]) {
        best[i] = shared;
        shown[i] = arena_string(arena, text);
      }
    }
  }
  return shown;
}

// ---- The questions

static bool answer_files(struct request *request) {
  request->notes.omitted = query_files(request->database, NULL, request->limit, request->sink);
  return true;
}

const struct question question_files = {
    .name = "files",
    .purpose = "the source files that the recording knows, the user's own first",
    QUESTION_COLUMNS(columns),
    QUESTION_IN_REPORT(""),
    .answer = answer_files,
};

static bool answer_text(struct request *request) {
  return query_file_text(request->database, request_text(request, "file"), &request->text,
                         request->error);
}

const struct question question_text = {
    .name = "text",
    .purpose = "the stored text of a source file",
    QUESTION_PARAMETERS({"file", "PATH", "the file", .is_required = true}),
    .has_no_rows = true,
    .is_plain_text = true,
    .answer = answer_text,
};
