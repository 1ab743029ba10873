// `size --binary FILE`: every byte of one file. A recording is optional, and tells which module
// each symbol is from and what the linker left out. The only file that is read is the one that the
// user names, with the debug files that it names in turn.
#include "ask/size.h"

#include "base/path.h"
#include "binary/layout.h"
#include "binary/symbolize.h"
#include "model/warnings.h"
#include "store/reader.h"

#include <errno.h>
#include <unistd.h>

// The rowid of the recorded link whose path is `wanted`, or ends so. 0 if there is not just one.
static int64_t link_named(struct database *database, const char *wanted, const char *from_root) {
  int64_t found = 0, count = 0;
  SQL_FOR_EACH(row, database, "SELECT rowid, path FROM linked_file ORDER BY path = ?", from_root) {
    bool is_exact = strcmp(column_text(row, 1), from_root) == 0;
    if (is_exact || path_has_suffix(column_text(row, 1), wanted)) {
      found = column_integer(row, 0);
      count = is_exact ? 1 : count + 1;
    }
  }
  return count == 1 ? found : 0;
}

static bool read_from_recording(struct size_query *query, const char *path, const char *absolute) {
  struct request *request = query->request;
  int64_t id = query->database
                   ? link_named(query->database, path_resolve(&request->notes.arena, "/", path) + 1,
                                path_from_root(&request->notes.arena, query->root, absolute))
                   : 0;
  if (!id)
    return error_set(request->error, "%s: there is no such file%s", path,
                     query->database ? ", and the recording has no link of that name" : "");
  links_read(&query->set, query->database, id);
  row_notes_warn(&request->notes, "there is no file %s, so this is how it was when it was recorded",
                 path);
  return true;
}

// If the recording has the same program, its symbols are better: they have their sources, and they
// are there even if the file has since been stripped. Only the other sections are taken from
// `file`.
static bool join_recorded_link(struct size_query *query, const struct symbolizer *files,
                               const struct linked_file *file) {
  struct database *database = query->database;
  int64_t id = database && SQL_RUN(database, "SELECT 1 FROM linked_file LIMIT 1")
                   ? SQL_RUN(database, "SELECT max(rowid) FROM linked_file WHERE hash = ?",
                             layout_hash(&files->program))
                   : 0;
  if (id)
    links_read(&query->set, database, id);
  if (!query->set.links.count)
    return false;
  struct linked_file *stored = &query->set.links.items[0].file;
  if (stored->is_stripped && !files->named->is_stripped) {
    link_set_free(&query->set);
    return false;
  }
  while (stored->sections.count && VECTOR_LAST(&stored->sections)->kind >= PROGRAM_KINDS)
    stored->sections.count--;
  VECTOR_FOR_EACH(section, &file->sections)
    if (section->kind >= PROGRAM_KINDS)
      VECTOR_PUSH(&stored->sections, *section);
  return true;
}

static void read_dwarf(struct size_query *query, struct symbolizer *files) {
  struct linked_file *file = &query->set.links.items[0].file;
  enum size_grouping grouping = query->grouping;
  bool wants_units = grouping == SIZE_BY_FILE || grouping >= SIZE_BY_MODULE ||
                     request_text(query->request, "module");
  // libdw does not apply the relocations of an object file.
  if (files->program.is_object || !(wants_units || size_is_by_origin(grouping)))
    return;
  symbolizer_read_dwarf(files);
  query->frames = &files->frames;
  query->first_unit = file->sources.count;
  if (wants_units) // a recorded link knows the archives too, which DWARF does not
    layout_add_units(file, query->frames, query->root, grouping != SIZE_BY_FILE);
}

static bool read_from_disk(struct size_query *query, struct symbolizer *files, const char *path) {
  struct error *error = query->request->error;
  struct link link = {.record = {.path = path, .output = ""}};
  bool is_read = layout_read_sections(&link.file, &files->program, error);
  if (is_read && (query->grouping != SIZE_BY_SECTION || size_needs_symbols(query->request))) {
    symbolizer_find_debug_file(files);
    if (join_recorded_link(query, files, &link.file)) {
      query->set.links.items[0].record.path = path;
      linked_file_free(&link.file);
      return true;
    }
    is_read = layout_read_symbols(&link.file, &files->program, files->named, error);
  }
  VECTOR_PUSH(&query->set.links, link);
  return is_read;
}

static void warn_of_debug_files(struct row_notes *notes, const struct symbolizer *files) {
  if (files->wrong_debug_file)
    row_notes_warn(notes, "%s was not used: it is of another build", files->wrong_debug_file);
  if (files->frames.lacks_split)
    row_notes_warn(notes,
                   "split debug information was not found, in %s.dwp or in .dwo files of the same "
                   "build, so some inlined calls and variables are not known",
                   files->program.path);
  if (files->frames.is_damaged)
    row_notes_warn(notes, "%s: its debug information is damaged", files->named->path);
}

// The recording may be of anything, and is only of use if it has some of the file's functions.
static void warn_of_recording(struct size_query *query) {
  struct request *request = query->request;
  bool is_related = query->set.links.count && query->set.links.items[0].record.output[0];
  VECTOR_FOR_EACH(function, &query->set.functions)
    is_related |= function->fate == FATE_KEPT;
  if (is_related)
    query_warnings(query->database, &request->notes);
  else if (request_text(request, "discarded"))
    row_notes_warn(&request->notes, "only folded code is listed: what the linker discarded is "
                                    "known only from a recording of the build");
  else if (query->set.modules.count && request_text(request, "input"))
    row_notes_warn(&request->notes, "%s has none of the file's functions", query->database->name);
}

static bool answer_with(struct request *request, struct database *database) {
  struct arena *arena = &request->notes.arena;
  const char *path = request_text(request, "binary");
  SCOPED_MEMORY char *here = getcwd(NULL, 0);
  struct size_query query = {request, database,
                             database ? store_read_root(database, arena)
                             : here   ? here
                                      : "/",
                             size_grouping_of(request), .is_whole_file = true};
  struct symbolizer files = {0};
  bool is_gone = access(path, F_OK) != 0 && errno == ENOENT;
  if (!is_gone && !elf_file_open_sections(&files.program, path, request->error))
    return false;
  bool is_read =
      is_gone ? read_from_recording(&query, path, path_resolve(arena, here ? here : "/", path))
              : read_from_disk(&query, &files, path);
  if (is_read && query.set.links.count) {
    if (!is_gone)
      read_dwarf(&query, &files);
    links_match(&query.set, query.set.links.items[0].file.symbols.count ? database : NULL);
    warn_of_recording(&query);
    size_answer(&query);
    warn_of_debug_files(&request->notes, &files);
  }
  link_set_free(&query.set);
  if (!is_gone)
    symbolizer_close(&files);
  return is_read && (!database || database_check(database, request->error));
}

static bool answer(struct request *request) {
  const char *path = request_text_or(request, "input", DEFAULT_RECORDING);
  if (!request_text(request, "input") && access(path, F_OK) != 0)
    return answer_with(request, NULL);
  SCOPED_DATABASE database = {0};
  if (store_read(&database, path, request->error))
    return answer_with(request, &database);
  if (request_text(request, "input"))
    return false;
  row_notes_warn(&request->notes, "the recording was not used: %s", request->error->message);
  *request->error = (struct error){0};
  return answer_with(request, NULL);
}

static void suggest(struct request *request) {
  enum size_grouping grouping = size_grouping_of(request);
  SUGGEST(request, "size", "--by",
          grouping == SIZE_BY_SECTION || grouping == SIZE_BY_PACKAGE   ? "module"
          : grouping == SIZE_BY_SYMBOL || grouping == SIZE_BY_FUNCTION ? "template"
          : grouping == SIZE_BY_TEMPLATE                               ? "inlinee"
                                                                       : "symbol");
  request_suggest_again(request, "binary");
}

static size_t columns_by(size_t by, struct column columns[MOST_QUESTION_COLUMNS]) {
  return size_columns((enum size_grouping)by, true, columns);
}

const struct question question_size_binary = {
    .name = "size-binary",
    .purpose = "every byte of a linked file, on disk and in memory",
    .command = "size",
    .selected_by = "binary",
    QUESTION_PARAMETERS(
        {"binary", "FILE", .help = "account for every byte of this program, library or object"},
        SIZE_PARAMETERS),
    .input = READS_NO_RECORDING,
    .is_local = true,
    .columns_by = columns_by,
    .table_rows = 20,
    .check = size_check,
    .answer = answer,
    .suggest = suggest,
};
