// The viewer in one file, with the answers to the questions that need no replay.
//
// Each answer is deflated and in base64, and so is its question. Nothing of the user's can then be
// taken for markup, and the page unpacks only what it shows. web/src/report/ reads them, and
// makes from whole tables the answers that sort, filter or add up their rows.
#include "ask/files.h"
#include "ask/linked_tree.h"
#include "base/text.h"
#include "front/export/export.h"
#include "front/html/answers.h"
#include "front/html/page.h"
#include "front/html/sharing.h"
#include "model/ranking.h"

#include <sha2.h>
#include <zlib.h>

enum {
  // A browser can still sort this many at once. The page says so if a recording has more.
  TABLE_ROWS = 200000,
  MOST_PAIRS = 2000000,
  MOST_FILES = 500,
  MOST_MODULES = 150, // that get their own tables of the front end and of code size
  // `why` reads every remark, and `why --slow` every (pass, function) pair. Above this count, the
  // export leaves that answer out.
  MOST_STUDIED = 20000000,
};

struct report {
  const struct export_job *job;
  struct viewer viewer;
  struct buffer text, answer, packed;
  struct arena arena;
};

// Writes `report->answer` as the answer to the question `key`.
static void write_element(struct report *report, struct slice key, enum answer_form form) {
  report->packed.length = 0;
  uLongf length = compressBound(report->answer.length);
  if (compress2((Bytef *)buffer_reserve(&report->packed, length), &length,
                (const Bytef *)buffer_string(&report->answer), report->answer.length,
                Z_BEST_SPEED) != Z_OK)
    memory_exhausted();
  buffer_format(&report->text,
                "<script type=\"application/zlib\" data-form=\"%s\" data-question=\"",
                form == ANSWER_TEXT ? "text" : "json");
  text_append_base64(&report->text, key.bytes, key.length);
  buffer_append_string(&report->text, "\">");
  text_append_base64(&report->text, report->packed.bytes, length);
  buffer_append_string(&report->text, "</script>\n");
  export_flush(report->job, &report->text, false);
}

// `words` are names and values, in the order of the names, up to a NULL.
static void include_answer(struct report *report, const char *name, const char *const words[]) {
  SCOPED_LIST(string_list) parameters = {0};
  SCOPED(buffer) key = {0};
  buffer_append_string(&key, name);
  for (; *words; words++) {
    buffer_append_byte(&key, parameters.count % 2 ? '=' : parameters.count ? '&' : '?');
    size_t start = key.length;
    text_append_utf8(&key, *words);
    VECTOR_PUSH(&parameters, arena_copy(&report->arena, key.bytes + start, key.length - start));
  }
  report->answer.length = 0;
  enum answer_form form = page_answer(&report->viewer, name, &parameters, &report->answer);
  write_element(report, buffer_slice(&key), form);
}

#define INCLUDE_(report, name, ...) include_answer(report, name, (const char *[]){__VA_ARGS__})
#define INCLUDE(...) INCLUDE_(__VA_ARGS__, NULL)

static void include_tables(struct report *report) {
  for (const struct question *const *question = questions; *question; question++) {
    for (const char *const *query = (*question)->in_report; query && *query; query++) {
      SCOPED_LIST(string_list) words = {0};
      for (char *rest = arena_string(&report->arena, *query); rest && *rest;)
        VECTOR_PUSH(&words, strsep(&rest, "=&"));
      VECTOR_PUSH(&words, NULL);
      include_answer(report, (*question)->name, words.items);
    }
  }
  struct database *database = report->job->database;
  if (SQL_RUN(database, "SELECT total(row_count) FROM block") <= MOST_STUDIED)
    INCLUDE(report, "slow", "try", "0");
  if (SQL_RUN(database, "SELECT total(row_count) FROM remark_block") <= MOST_STUDIED)
    INCLUDE(report, "why", "try", "0");
}

// A large file has half a million pairs, so they are varints and not JSON. From the slowest pair
// on, it has all their function ids, then each pass's position in `top --by pass`, then their runs,
// and then by how much each is slower than the next.
static void include_pairs(struct report *report) {
  struct database *database = report->job->database;
  struct ranking passes = ranking_compute(database, BY_PASS, &(struct selection){0}, 0);
  struct ranking pairs = ranking_compute(database, BY_PAIR, &(struct selection){0}, MOST_PAIRS);
  SCOPED(map) positions = {0}; // from 1
  VECTOR_FOR_EACH(pass, &passes.rows)
    map_put(&positions, (uint64_t)pass->id, positions.count + 1);
  struct buffer *out = &report->answer;
  out->length = 0;
  VECTOR_FOR_EACH(pair, &pairs.rows)
    buffer_append_varint(out, (uint64_t)pair->id);
  VECTOR_FOR_EACH(pair, &pairs.rows)
    buffer_append_varint(out, map_get(&positions, (uint64_t)pair->pass) - 1);
  VECTOR_FOR_EACH(pair, &pairs.rows)
    buffer_append_varint(out, (uint64_t)pair->count);
  VECTOR_FOR_EACH(pair, &pairs.rows) {
    bool is_last = pair == pairs.rows.items + pairs.rows.count - 1;
    buffer_append_varint(out, (uint64_t)pair->self_ns - (is_last ? 0 : (uint64_t)pair[1].self_ns));
  }
  write_element(report, slice_of("pairs"), ANSWER_TEXT);
  VECTOR_FREE(&passes.rows);
  VECTOR_FREE(&pairs.rows);
}

// The tables of one module that the page cannot make from those of the whole build.
static void include_costliest_modules(struct report *report) {
  struct database *database = report->job->database;
  bool has_frontend = SQL_RUN(database, "SELECT 1 FROM frontend LIMIT 1");
  bool has_bytes = SQL_RUN(database, "SELECT 1 FROM code_block LIMIT 1");
  if (SQL_RUN(database, "SELECT count(*) FROM module") < 2)
    return;
  SQL_FOR_EACH(row, database,
               "SELECT m.id FROM module m LEFT JOIN frontend ON module_id = m.id"
               " ORDER BY optimizer_ns + codegen_ns + coalesce(total_ns, 0) DESC LIMIT ?",
               MOST_MODULES) {
    const char *module = column_text(row, 0);
    if (has_frontend) {
      INCLUDE(report, "top", "by", "header", "module", module);
      INCLUDE(report, "top", "by", "instantiation", "module", module);
      INCLUDE(report, "top", "by", "template-set", "module", module);
    }
    if (has_bytes) {
      INCLUDE(report, "size", "by", "file", "module", module);
      INCLUDE(report, "size", "by", "inlinee", "module", module);
    }
  }
}

// The largest is the question's default, and so among the tables.
static void include_linked_files(struct report *report) {
  SCOPED_LIST(string_list) paths = {0};
  SQL_FOR_EACH(row, report->job->database, LARGEST_LINKED_FILES, LINKED_FILES_IN_REPORT)
    VECTOR_PUSH(&paths, column_copy(row, 0, &report->arena));
  for (size_t i = 1; i < paths.count; i++)
    for (char *rest = arena_string(&report->arena, LINKED_TREE_CHOICES); rest;)
      INCLUDE(report, "linked-tree", "binary", paths.items[i], "by", strsep(&rest, " "));
}

// ---- Sources

struct own_files {
  struct row_sink sink;
  struct arena *arena;
  string_list paths;
};

static void take_own_file(struct row_sink *sink, const struct value *values) {
  struct own_files *files = (struct own_files *)sink;
  if (values[FILES_IS_OWN].integer)
    VECTOR_PUSH(&files->paths, arena_string(files->arena, values[FILES_LOCATION].text));
}

static void include_sources(struct report *report) {
  struct database *database = report->job->database;
  struct row_notes *notes = report->job->notes;
  struct own_files files = {{row_sink_ignore_columns, take_own_file}, .arena = &report->arena};
  query_files(database, NULL, 0, &files.sink);
  bool has_bytes = SQL_RUN(database, "SELECT 1 FROM code_block LIMIT 1");
  for (size_t i = 0; i < files.paths.count && i < MOST_FILES; i++) {
    INCLUDE(report, "text", "file", files.paths.items[i]);
    INCLUDE(report, "annotations", "file", files.paths.items[i]);
    if (has_bytes)
      INCLUDE(report, "size", "by", "line", "file", files.paths.items[i], "limit", "0");
  }
  if (files.paths.count > MOST_FILES)
    row_notes_warn(notes,
                   "the report has the first %d of %zu source files; `optscope view` "
                   "shows all",
                   MOST_FILES, files.paths.count);
  VECTOR_FREE(&files.paths);
}

// ---- The document

static void append_allowed(struct buffer *out, const char *directive, struct slice code) {
  SHA2_CTX context;
  uint8_t digest[SHA256_DIGEST_LENGTH];
  SHA256Init(&context);
  SHA256Update(&context, (const uint8_t *)code.bytes, code.length);
  SHA256Final(digest, &context);
  buffer_format(out, "; %s 'sha256-", directive);
  text_append_base64(out, digest, sizeof digest);
  buffer_append_byte(out, '\'');
}

static void append_element(struct buffer *out, const char *tag, struct slice code) {
  buffer_format(out, "<%s>", tag);
  buffer_append(out, code.bytes, code.length);
  buffer_format(out, "</%s>\n", tag);
}

bool export_html(const struct export_job *job, struct error *error) {
  SCOPED(report_sharing) sharing = {0};
  if (!page_check(error) || !report_sharing_start(&sharing, job, error))
    return false;
  struct report report = {
      job,
      .viewer = {.databases[NEW] = job->database, .shares_texts = true, .table_rows = TABLE_ROWS}};
  report.viewer.sharing = &sharing.sharing;
  buffer_append_string(&report.text, PAGE_HEAD
                       "<meta http-equiv=\"Content-Security-Policy\" content=\"" PAGE_POLICY);
  append_allowed(&report.text, "script-src", page_script());
  append_allowed(&report.text, "style-src", page_style());
  buffer_append_string(&report.text, "\">\n");
  append_element(&report.text, "style", page_style());
  buffer_append_string(&report.text, PAGE_BODY);
  include_tables(&report);
  include_pairs(&report);
  include_costliest_modules(&report);
  include_linked_files(&report);
  include_sources(&report);
  append_element(&report.text, "script", page_script());
  export_flush(job, &report.text, true);
  buffer_free(&report.text);
  buffer_free(&report.answer);
  buffer_free(&report.packed);
  arena_free(&report.arena);
  return database_check(job->database, error);
}

bool export_is_html(struct slice contents) {
  return text_starts_with(contents, PAGE_HEAD);
}
