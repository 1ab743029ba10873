// The viewer in one file, with the answers to the questions that need no replay.
//
// Each answer is deflated and in base64, and so is its question. Nothing of the user's can then be
// taken for markup, and the page unpacks only what it shows. web/src/offline.ts reads them.
#include "ask/files.h"
#include "base/text.h"
#include "front/export/export.h"
#include "front/html/answers.h"
#include "front/html/page.h"

#include <sha2.h>
#include <zlib.h>

enum {
  TABLE_ROWS = 20000,
  MOST_FILES = 500,
  MOST_MODULES = 150,
  MOST_FUNCTIONS = 300,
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
  report->answer.length = report->packed.length = 0;
  enum answer_form form = page_answer(&report->viewer, name, &parameters, &report->answer);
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

static void include_costliest(struct report *report) {
  struct database *database = report->job->database;
  SQL_FOR_EACH(row, database,
               "SELECT id FROM module ORDER BY optimizer_ns + codegen_ns DESC LIMIT ?",
               MOST_MODULES) {
    INCLUDE(report, "breakdown", "by", "time", "module", column_text(row, 0));
    INCLUDE(report, "breakdown", "by", "bytes", "module", column_text(row, 0));
  }
  SQL_FOR_EACH(row, database,
               "SELECT f.id, module_id, text FROM (SELECT * FROM function WHERE cycle_size = 0"
               " ORDER BY self_ns DESC LIMIT ?) f JOIN symbol s ON s.id = symbol_id",
               MOST_FUNCTIONS) {
    const char *module = column_text(row, 1);
    INCLUDE(report, "breakdown", "by", "time", "function", column_text(row, 0), "module", module);
    INCLUDE(report, "function", "module", module, "symbol", column_text(row, 2));
  }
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
  if (!page_check(error))
    return false;
  struct report report = {job,
                          .viewer = {.databases[NEW] = job->database, .table_rows = TABLE_ROWS}};
  buffer_append_string(&report.text, PAGE_HEAD
                       "<meta http-equiv=\"Content-Security-Policy\" content=\"" PAGE_POLICY);
  append_allowed(&report.text, "script-src", page_script());
  append_allowed(&report.text, "style-src", page_style());
  buffer_append_string(&report.text, "\">\n");
  append_element(&report.text, "style", page_style());
  buffer_append_string(&report.text, PAGE_BODY);
  include_tables(&report);
  include_costliest(&report);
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
