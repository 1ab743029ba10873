// SARIF 2.1.0, for editors and code review: the rows of `optscope remarks`, in their order.
//
// GitHub's code scanning asks for more than the standard does: a file and a line for every result,
// a description and help for every rule, and no more than SARIF_MOST_RESULTS.
#include "front/export/export.h"

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "model/remark_rank.h"
#include "model/source.h"
#include "store/reader.h"

#include <ctype.h>

#define DRIVER "\"tool\": {\"driver\": {\"name\": \"optscope\""
#define START "{\"version\": \"2.1.0\", "

struct writer {
  struct remark_visitor visitor;
  const struct export_job *job;
  struct remark_reader *reader;
  struct map rule_numbers; // from 1
  struct source_cache sources;
  const char *root;
  uint64_t results, over_limit, without_file;
  struct buffer out, rules, text;
};

static void append_uri(struct buffer *out, const char *path, const char *end) {
  buffer_append_string(out, path[0] == '/' ? "\"uri\": \"file://" : "\"uri\": \"");
  for (; *path; path++) {
    if (isalnum((unsigned char)*path) || strchr("/-._~", *path))
      buffer_append_byte(out, *path);
    else
      buffer_format(out, "%%%02X", (unsigned char)*path);
  }
  buffer_format(out, "%s\"", end);
}

// In a message, "{0}" is a placeholder and "[text](target)" a link. So braces are doubled, and
// brackets are escaped where they could make a link, as in "operator[](int)".
static void append_message(struct buffer *out, const char *key, const char *text) {
  SCOPED(buffer) escaped = {0};
  bool has_link = strstr(text, "](") != NULL;
  for (; *text; text++) {
    if (*text == '{' || *text == '}')
      buffer_append_byte(&escaped, *text);
    else if (has_link && strchr("[]\\", *text))
      buffer_append_byte(&escaped, '\\');
    buffer_append_byte(&escaped, *text);
  }
  buffer_format(out, ", \"%s\": {", key);
  json_append_member(out, "text", value_text(buffer_string(&escaped)));
  buffer_append_byte(out, '}');
}

// The UTF-16 code units in the bytes from `start` to `end`.
static uint32_t count_units(const char *start, const char *end) {
  uint32_t units = 0;
  while (start < end)
    units += text_next_character(&start) > 0xffff ? 2 : 1;
  return units;
}

// The region goes from the remark's column to the end of its line. LLVM's columns count bytes,
// which can be converted only if the recording has the file's text.
static void append_region(struct writer *writer, const struct listed_remark *listed) {
  const struct source *source =
      listed->line ? source_cache_get(&writer->sources, listed->file) : NULL;
  uint32_t line = listed->file && listed->line ? listed->line : 1;
  uint64_t start = listed->file && listed->line && listed->column ? listed->column : 1,
           end = start + 1;
  if (source && line <= source->lines.count) {
    struct span span = source_line(source, line);
    const char *text = source->text.bytes;
    if (line == 1 && text_after(text, "\xef\xbb\xbf") &&
        start > 3) { // a byte order mark is no column
      span.start += 3;
      start -= 3;
    }
    if (start <= span.end - span.start) {
      end = 1 + count_units(text + span.start, text + span.end);
      start = 1 + count_units(text + span.start, text + span.start + start - 1);
    }
  }
  buffer_format(&writer->out,
                ", \"region\": {\"startLine\": %u, \"startColumn\": %llu, \"endLine\": %u, "
                "\"endColumn\": %llu}",
                line, (unsigned long long)start, line, (unsigned long long)end);
}

static void append_location(struct writer *writer, const struct listed_remark *listed) {
  struct buffer *out = &writer->out;
  const struct stored_function *function = remark_reader_function(writer->reader, listed->function);
  buffer_append_string(out, ", \"locations\": [{\"logicalLocations\": [{\"kind\": \"function\"");
  json_append_member(out, "fullyQualifiedName", value_text(function->name ? function->name : ""));
  json_append_member(out, "decoratedName", value_text(function->symbol ? function->symbol : ""));
  buffer_append_string(out, "}]");
  SCOPED(arena) arena = {0};
  const char *shown = listed->file ? listed->file->shown : listed->module->name;
  bool in_root = shown[0] != '/' && !text_after(shown, "../");
  buffer_append_string(out, ", \"physicalLocation\": {\"artifactLocation\": {");
  append_uri(out,
             in_root
                 ? shown
                 : path_resolve(&arena, writer->root, listed->file ? listed->file->path : shown),
             "");
  buffer_append_string(out, in_root ? ", \"uriBaseId\": \"SRCROOT\"}" : "}");
  append_region(writer, listed);
  buffer_append_string(out, "}}]");
}

static void append_rule(struct buffer *out, const char *id, const char *pass, const char *name) {
  SCOPED(arena) arena = {0};
  const struct catalogue_entry *entry = catalogue_find(pass, name);
  const char *title = arena_format(&arena, "The remark %s of LLVM's pass %s", name, pass);
  const char *meaning = entry ? arena_format(&arena, "%s: %s.", title, entry->meaning)
                              : arena_format(&arena, "%s.", title);
  buffer_append_string(out, out->length ? ",\n{" : "\n{");
  json_append_member(out, "id", value_text(id));
  append_message(out, "shortDescription", title);
  append_message(out, "fullDescription", meaning);
  append_message(out, "help",
                 entry && entry->advice
                     ? arena_format(&arena, "%s What to try: %s.", meaning, entry->advice)
                     : meaning);
  buffer_append_byte(out, '}');
}

// Leaves its id in `writer->text`, and returns its index.
static int64_t find_rule(struct writer *writer, const struct remark *remark) {
  writer->text.length = 0;
  const char *pass = remark_pass_of(remark->pass.bytes,
                                    remark->argument_count ? remark->arguments[0].value.bytes : "");
  buffer_format(&writer->text, "%s/%s", pass, remark->name.bytes);
  uint64_t key = map_hash_string(buffer_string(&writer->text), 0);
  if (!map_get(&writer->rule_numbers, key)) {
    append_rule(&writer->rules, writer->text.bytes, pass, remark->name.bytes);
    map_put(&writer->rule_numbers, key, writer->rule_numbers.count + 1);
  }
  return (int64_t)map_get(&writer->rule_numbers, key) - 1;
}

static void write_result(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct writer *writer = (struct writer *)visitor;
  const struct remark *remark = &listed->remark;
  struct buffer *out = &writer->out;
  // A remark without a place goes on the first line of its module, if that is a source file.
  if (!listed->file && language_of_path(listed->module->name) == LANGUAGE_OTHER) {
    writer->without_file++;
    return;
  }
  if (writer->job->limit && writer->results == writer->job->limit) {
    writer->over_limit++;
    return;
  }
  bool is_miss = remark->type == REMARK_MISSED || remark->type == REMARK_FAILURE;
  buffer_append_string(out, writer->results++ ? ",\n{" : "\n{");
  json_append_member(out, "ruleIndex", value_integer(find_rule(writer, remark)));
  json_append_member(out, "ruleId", value_text(buffer_string(&writer->text)));
  json_append_member(out, "level", value_text(is_miss ? "warning" : "note"));
  json_append_member(out, "occurrenceCount", value_integer(listed->count));
  writer->text.length = 0;
  remark_append_text(&writer->text, listed);
  append_message(out, "message",
                 writer->text.length ? buffer_string(&writer->text) : remark->name.bytes);
  append_location(writer, listed);
  buffer_append_string(out, ", \"properties\": {");
  json_append_member(out, "kind", value_text(remark_type_kind(remark->type)));
  json_append_member(out, "phase", value_text(listed->module->phase));
  json_append_member(out, "hotness", remark_hotness_value(remark->has_hotness, remark->hotness));
  buffer_append_string(out, "}}");
  export_flush(writer->job, out, false);
}

static void write_log(struct writer *writer, struct remark_scan *scan) {
  struct database *database = writer->job->database;
  struct buffer *out = &writer->out;
  buffer_append_string(
      out, START
      "\"$schema\": \"https://docs.oasis-open.org/"
      "sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json\",\n"
      "\"runs\": [{\"columnKind\": \"utf16CodeUnits\",\n\"originalUriBaseIds\": {\"SRCROOT\": {");
  writer->root = store_read_root(database, &writer->job->notes->arena);
  append_uri(out, writer->root, strcmp(writer->root, "/") != 0 ? "/" : "");
  buffer_append_string(out, "}},\n\"results\": [");
  remark_list(scan, 0, &writer->visitor);
  buffer_format(out,
                "],\n" DRIVER ", \"version\": \"" OPTSCOPE_VERSION "\", \"rules\": [%s]}}}]}\n",
                buffer_string(&writer->rules));
  export_flush(writer->job, out, true);
}

static void warn_of_missing(const struct writer *writer, struct row_notes *notes) {
  if (writer->over_limit)
    row_notes_warn(notes,
                   "only the first %llu of %llu results are written (GitHub takes at most %d); "
                   "choose some with --kind or a path, or write all with --limit 0",
                   (unsigned long long)writer->results,
                   (unsigned long long)writer->results + writer->over_limit, SARIF_MOST_RESULTS);
  if (writer->without_file)
    row_notes_warn(notes, "left out %llu remark%s with no source file",
                   (unsigned long long)writer->without_file,
                   text_plural((int64_t)writer->without_file));
}

bool export_is_sarif(struct slice contents) {
  return text_starts_with(contents, START) &&
         memmem(contents.bytes, contents.length, DRIVER, strlen(DRIVER));
}

bool export_sarif(const struct export_job *job, struct error *error) {
  struct remark_scan scan;
  struct writer writer = {
      {write_result}, job, .reader = &scan.reader, .sources.database = job->database, .root = "/"};
  bool started = remark_scan_start(&scan, job->database, &job->filters, job->notes, error);
  if (started)
    write_log(&writer, &scan);
  remark_scan_end(&scan, job->notes);
  warn_of_missing(&writer, job->notes);
  source_cache_free(&writer.sources);
  map_free(&writer.rule_numbers);
  buffer_free(&writer.out);
  buffer_free(&writer.rules);
  buffer_free(&writer.text);
  return started && database_check(job->database, error);
}
