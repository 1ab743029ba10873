// Code lenses: what each function and each #include line costs the build.
#include "front/lsp/session.h"

#include "base/path.h"
#include "base/sorted.h"
#include "base/text.h"
#include "model/outline.h"
#include "names/short.h"

static void add_lens(struct attempt *attempt, uint32_t line, const char *title,
                     const char *details) {
  struct buffer *out = &attempt->out;
  const struct lines *lines = &attempt->document->lines;
  struct slice text = lines_get(lines, line);
  size_t indentation = strspn(text.bytes, " \t"); // an editor shows the lens above its start
  open_list_item(out);
  buffer_append_string(out, "\"range\": ");
  lines_append_range(out, lines, line,
                     (struct slice){text.bytes + indentation, text.length - indentation},
                     attempt->session->client.encoding);
  append_message_command(out, ARENA_TEXT(&attempt->arena, text_append_printable, title), details);
  buffer_append_byte(out, '}');
}

// As in "12.3 ms, 4.1% of the build". `share` is that of `of_ns`.
static const char *cost_text(struct arena *arena, int64_t ns, double share, int64_t of_ns) {
  double percent = of_ns > 0 ? 100 * share * (double)ns / (double)of_ns : 0;
  return percent < 0.05
             ? arena_string(arena, text_duration(ns).text)
             : arena_format(arena, "%s, %.1f%% of the build", text_duration(ns).text, percent);
}

// ---- Functions, from `top --inclusive`. It has a row for each definition, and one for each line
// that pulls in library code.

// clang-format off
#define ORIGIN_KEY_LIST(X)                                                                         \
  X(ORIGIN_LINE, "line") X(ORIGIN_FUNCTION, "function") X(ORIGIN_NS, "total_ns")                   \
  X(ORIGIN_SHARE, "share") X(ORIGIN_OWN_NS, "own_ns") X(ORIGIN_FUNCTION_NS, "function_ns")         \
  X(ORIGIN_INSTANCES, "instances") X(ORIGIN_PULLED_IN, "pulled_in") X(ORIGIN_CALLEE, "callee")
// clang-format on
enum { ORIGIN_KEY_LIST(KEY_NAME) };

static void add_function_lens(struct attempt *attempt, const struct value *row, uint32_t line,
                              bool shares_line) {
  struct arena *arena = &attempt->arena;
  const char *name = ARENA_TEXT(arena, names_short, row[ORIGIN_FUNCTION].text);
  int64_t ns = row[ORIGIN_FUNCTION_NS].integer, instances = row[ORIGIN_INSTANCES].integer;
  add_lens(
      attempt, line,
      arena_format(arena, "%s%scompiles in %s%s", shares_line ? name : "", shares_line ? " " : "",
                   cost_text(arena, ns, row[ORIGIN_SHARE].real, row[ORIGIN_NS].integer),
                   instances > 1 ? arena_format(arena, ", %lld instances", (long long)instances)
                                 : ""),
      arena_format(arena,
                   "%s takes %s of CPU time to compile, and %s with the library code that "
                   "only it needs. See `optscope top --inclusive`",
                   name, text_duration(row[ORIGIN_OWN_NS].integer).text, text_duration(ns).text));
}

static void add_library_lens(struct attempt *attempt, const struct value *row, uint32_t line) {
  struct arena *arena = &attempt->arena;
  int64_t ns = row[ORIGIN_NS].integer;
  const char *callee = value_as_text(row[ORIGIN_CALLEE]);
  add_lens(attempt, line,
           arena_format(arena, "pulls in %s: %s",
                        callee ? ARENA_TEXT(arena, names_short, callee) : "library code",
                        cost_text(arena, ns, row[ORIGIN_SHARE].real, ns)),
           arena_format(arena,
                        "this line makes the compiler compile %lld library function%s. See "
                        "`optscope why --slow`",
                        COUNTED(row[ORIGIN_PULLED_IN].integer)));
}

static void add_functions(struct attempt *attempt) {
  static const char *const keys[] = {ORIGIN_KEY_LIST(KEY_TEXT) NULL};
  struct document *document = attempt->document;
  const struct recorded_file *recorded = &document->recorded;
  const struct answer *origins =
      attempt_ask(attempt, &(struct query){&recorded->recording->database,
                                           "inclusive",
                                           {"file", recorded->file->path},
                                           keys,
                                           document,
                                           .cost = &recorded->recording->cost});
  SCOPED(map) definitions = {0}; // how many are on each line
  for (size_t i = 0; origins && i < origins->row_count; i++)
    if (answer_row(origins, i)[ORIGIN_OWN_NS].integer > 0)
      map_count(&definitions, (uint64_t)answer_row(origins, i)[ORIGIN_LINE].integer);
  for (size_t i = 0; origins && i < origins->row_count; i++) {
    const struct value *row = answer_row(origins, i);
    uint32_t line = document_line(document, row[ORIGIN_LINE].integer);
    if (line == LINE_GONE)
      continue;
    if (row[ORIGIN_OWN_NS].integer > 0)
      add_function_lens(attempt, row, line,
                        map_get(&definitions, (uint64_t)row[ORIGIN_LINE].integer) > 1);
    else if (row[ORIGIN_SHARE].real >= LEAST_CAUSE_SHARE)
      add_library_lens(attempt, row, line);
  }
}

// ---- Includes, from `top --includes`. Its line numbers are those of the file on the disk, or are
// missing. So a row is placed by the name of its header, in the #include lines of the buffer.

// clang-format off
#define INCLUDE_KEY_LIST(X)                                                                        \
  X(INCLUDE_FILE, "file") X(INCLUDE_HEADER, "header") X(INCLUDE_NS, "total_ns")                    \
  X(INCLUDE_SHARE, "share") X(INCLUDE_COMPILES, "modules")
// clang-format on
enum { INCLUDE_KEY_LIST(KEY_NAME) };

// The line whose name is the longest ending of the header's path. NULL if none is, or two are.
static const struct include_line *find_include(struct arena *arena, const struct outline *outline,
                                               const char *header) {
  const struct include_line *best = NULL;
  size_t longest = 0;
  VECTOR_FOR_EACH(line, &outline->includes) {
    const char *ending = path_resolve(arena, "/", line->name) + 1; // without any "../"
    size_t length = strlen(ending);
    if (length < longest || !path_has_suffix(header, ending))
      continue;
    best = length > longest ? line : NULL;
    longest = length;
  }
  return best;
}

// A source file needs only its own compiles read. All headers share one answer for the whole build.
static const struct answer *ask_for_includes(struct attempt *attempt) {
  static const char *const keys[] = {INCLUDE_KEY_LIST(KEY_TEXT) NULL};
  const struct recorded_file *recorded = &attempt->document->recorded;
  struct recording *recording = recorded->recording;
  struct query query = {&recording->database, "includes", .keys = keys, .cost = &recording->cost};
  if (recorded->is_module) {
    query.arguments[0] = "module";
    query.arguments[1] = recorded->file->shown;
  }
  return attempt_ask(attempt, &query);
}

static void add_includes(struct attempt *attempt) {
  struct document *document = attempt->document;
  struct arena *arena = &attempt->arena;
  const struct answer *costs = ask_for_includes(attempt);
  if (!costs || !costs->row_count)
    return;
  SCOPED(outline) outline = {0};
  outline_read(&outline, document->lines.text.bytes, false, arena);
  SCOPED(map) rows = {0}; // from 1, by the offset of the line
  for (size_t i = 0; i < costs->row_count; i++) {
    const struct value *row = answer_row(costs, i);
    const char *file = row[INCLUDE_FILE].text, *name = path_basename(file);
    if ((!path_has_suffix(document->path, name) && !path_has_suffix(document->real_path, name)) ||
        !document_has_path(document, file))
      continue;
    const struct include_line *line = find_include(
        arena, &outline, path_resolve(arena, document->recorded.root, row[INCLUDE_HEADER].text));
    if (line)
      map_offer(&rows, line->span.start, i + 1);
  }
  VECTOR_FOR_EACH(line, &outline.includes) {
    uint64_t number = map_get_unique(&rows, line->span.start);
    if (!number)
      continue;
    const struct value *row = answer_row(costs, number - 1);
    const char *cost =
        cost_text(arena, row[INCLUDE_NS].integer, row[INCLUDE_SHARE].real, row[INCLUDE_NS].integer);
    int64_t compiles = row[INCLUDE_COMPILES].integer;
    const size_t *starts = document->lines.starts.items;
    add_lens(
        attempt,
        (uint32_t)COUNT_LEADING(i, document->lines.starts.count, starts[i] <= line->span.start) - 1,
        compiles > 1 ? arena_format(arena, "costs %s, in %lld compiles", cost, (long long)compiles)
                     : arena_format(arena, "costs %s", cost),
        arena_format(arena,
                     "without this line, the build would save the parsing of %s and of the headers "
                     "that only it includes: %s. See `optscope why --build`",
                     row[INCLUDE_HEADER].text, cost));
  }
}

void reply_lenses(struct attempt *attempt) {
  if (attempt->document->recorded.source.code)
    add_functions(attempt);
  if (language_of_path(attempt->document->path) & LANGUAGES_OF_CLANG)
    add_includes(attempt);
}
