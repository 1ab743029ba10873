// What takes the space in the files that a build linked, from the recording alone.
#include "ask/size.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "store/reader.h"

enum size_grouping size_grouping_of(const struct request *request) {
  return (enum size_grouping)request_choice(
      request, "by",
      request_text(request, "file")                                     ? SIZE_BY_LINE
      : request_text(request, "binary") && !size_needs_symbols(request) ? SIZE_BY_SECTION
                                                                        : SIZE_BY_FUNCTION);
}

bool size_check(struct request *request) {
  if (request_text(request, "objects") && request_text(request, "discarded"))
    return request_misuse(request, "choose one of --objects and --discarded");
  return !request_text(request, "file") || size_is_by_origin(size_grouping_of(request)) ||
         request_misuse(request, "a PATH goes with --by file, line or inlinee; try --module");
}

static size_t columns_by(size_t by, struct column columns[MOST_QUESTION_COLUMNS]) {
  return size_columns((enum size_grouping)by, false, columns);
}

static bool answer(struct request *request) {
  struct database *database = request->database;
  struct size_query query = {request, database, store_read_root(database, &request->notes.arena),
                             .grouping = size_grouping_of(request)};
  if (!request_text(request, "objects"))
    links_read(&query.set, database, 0);
  links_match(&query.set, database);
  long long unsized =
      SQL_RUN(database, "SELECT count(*) FROM module WHERE NOT sized_code AND phase <> 'pre-link'");
  if (unsized)
    row_notes_warn(&request->notes, "%lld module%s gave no object file, and so no sizes", unsized,
                   text_plural(unsized));
  if (request_text(request, "discarded") && !query.set.links.count)
    row_notes_warn(&request->notes, "the recording has no linked file; name one with --binary");
  size_answer(&query);
  return true;
}

// The largest linked file, as the user would name it here, if it has debug information; or NULL.
static const char *file_with_debug_information(struct request *request) {
  struct database *database = request->database;
  struct arena *arena = &request->notes.arena;
  SCOPED(link_set) set = {0};
  links_read(&set, database,
             SQL_RUN(database, "SELECT rowid FROM linked_file WHERE NOT is_tool"
                               " ORDER BY length(data) DESC LIMIT 1"));
  if (!set.links.count || set.links.items[0].record.is_tool)
    return NULL;
  const char *root = store_read_root(database, arena), *path = set.links.items[0].record.path;
  VECTOR_FOR_EACH(section, &set.links.items[0].file.sections)
    if (strcmp(section->name, ".debug_line") == 0)
      return file_is_same(root, ".") ? arena_string(arena, path) : path_resolve(arena, root, path);
  return NULL;
}

// The recording knows no file or line. Templates come next, and then inlining, which debug
// information can tell.
static void suggest_without_origins(struct request *request) {
  enum size_grouping grouping = size_grouping_of(request);
  if (grouping != SIZE_BY_TEMPLATE && !size_is_by_origin(grouping) &&
      SQL_RUN(request->database, "SELECT 1 FROM template LIMIT 1")) {
    SUGGEST(request, "size", "--by", "template");
    return;
  }
  const char *binary = file_with_debug_information(request);
  if (binary)
    SUGGEST(request, "size", "--binary", binary, "--by",
            size_is_by_origin(grouping) ? request_text_or(request, "by", "line") : "inlinee");
  else if (!size_is_by_origin(grouping))
    SUGGEST(request, "size", "--by", "inlinee"); // which says how to record them
}

// Suggests a closer look: the first function's or file's lines, and after lines, the inlinees.
static void suggest(struct request *request) {
  enum size_grouping grouping = size_grouping_of(request);
  const char *first = request->arranger.first.text;
  bool is_usable = first && strlen(first) <= LONGEST_SUGGESTED_NAME;
  if (!SQL_RUN(request->database, "SELECT 1 FROM code_block LIMIT 1")) {
    suggest_without_origins(request);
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
    .purpose = "what takes the space in a program, and where it came from",
    .usage = "[--binary FILE] [--by KEY] [--function NAME] [--module PATH] [PATH[:LINE]]",
    .details =
        "It counts the code, data and unwind tables of the files that the build linked, and the "
        "code\n"
        "of objects that no link took. With --binary, it counts every byte of one ELF file, on "
        "disk\n"
        "and in memory, and needs no recording.\n"
        "\n"
        "Files, lines and inlinees need `optscope record --collect +bytes`, or with --binary "
        "debug\n"
        "information. An inlinee's `bytes` are its own, `with callees` adds all that was inlined\n"
        "into it, and `excess` estimates what calling one copy would save.\n"
        "\n"
        "Examples:\n"
        "  optscope size --by template                what the copies of each template cost\n"
        "  optscope size --by inlinee                 what inlining each function cost\n"
        "  optscope size --binary app --by package    each library's or crate's part of a file\n"
        "  optscope size --discarded                  what the linker left out\n"
        "  optscope size --by line --function parse\n"
        "  optscope size src/vm.c:100-200             the lines of one file\n",
    QUESTION_PARAMETERS(SIZE_PARAMETERS,
                        {"objects", .help = "count all code in the object files, before any link"}),
    .columns_by = columns_by,
    .members = "bytes: number; folded_bytes: number; discarded_bytes: number | null",
    .table_rows = 20,
    .page_omits = "key",
    QUESTION_IN_REPORT("by=file", "by=inlinee"),
    .check = size_check,
    .answer = answer,
    .suggest = suggest,
};
