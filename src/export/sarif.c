// SARIF 2.1.0, for editors and code review: the rows of `optscope remarks`, in their order.
#include "export/export.h"

#include "base/json.h"
#include "query/remark_rank.h"

#include <ctype.h>

struct writer {
  struct remark_visitor visitor;
  const struct export_job *job;
  struct remark_reader *reader;
  struct map rule_numbers; // from 1
  int64_t results;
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

static void append_location(struct writer *writer, const struct listed_remark *listed) {
  struct buffer *out = &writer->out;
  const struct stored_function *function = remark_reader_function(writer->reader, listed->function);
  const struct stored_file *file = listed->file;
  buffer_append_string(out, ", \"locations\": [{\"logicalLocations\": [{\"kind\": \"function\"");
  json_append_member(out, "fullyQualifiedName", value_text(function->name ? function->name : ""));
  json_append_member(out, "decoratedName", value_text(function->symbol ? function->symbol : ""));
  buffer_append_string(out, "}]");
  if (file) {
    bool in_root = file->shown[0] != '/' && strncmp(file->shown, "../", 3) != 0;
    buffer_append_string(out, ", \"physicalLocation\": {\"artifactLocation\": {");
    append_uri(out, in_root ? file->shown : file->path, "");
    buffer_append_string(out, in_root ? ", \"uriBaseId\": \"SRCROOT\"}" : "}");
    if (listed->line)
      buffer_format(out, ", \"region\": {\"startLine\": %u, \"startColumn\": %u}", listed->line,
                    listed->column ? listed->column : 1);
    buffer_append_byte(out, '}');
  }
  buffer_append_string(out, "}]");
}

// Leaves its id in `writer->text`, and returns its index.
static int64_t find_rule(struct writer *writer, const struct remark *remark) {
  writer->text.length = 0;
  buffer_format(&writer->text, "%s/%s",
                remark_pass_of(remark->pass.bytes,
                               remark->argument_count ? remark->arguments[0].value.bytes : ""),
                remark->name.bytes);
  uint64_t key = map_hash_string(buffer_string(&writer->text), 0);
  if (!map_get(&writer->rule_numbers, key)) {
    buffer_append_string(&writer->rules, writer->rule_numbers.count ? ",\n{" : "\n{");
    json_append_member(&writer->rules, "id", value_text(writer->text.bytes));
    buffer_append_byte(&writer->rules, '}');
    map_put(&writer->rule_numbers, key, writer->rule_numbers.count + 1);
  }
  return (int64_t)map_get(&writer->rule_numbers, key) - 1;
}

static void write_result(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct writer *writer = (struct writer *)visitor;
  const struct remark *remark = &listed->remark;
  struct buffer *out = &writer->out;
  bool is_miss = remark->type == REMARK_MISSED || remark->type == REMARK_FAILURE;
  buffer_append_string(out, writer->results++ ? ",\n{" : "\n{");
  json_append_member(out, "ruleIndex", value_integer(find_rule(writer, remark)));
  json_append_member(out, "ruleId", value_text(buffer_string(&writer->text)));
  json_append_member(out, "level", value_text(is_miss ? "warning" : "note"));
  json_append_member(out, "occurrenceCount", value_integer(listed->count));
  writer->text.length = 0;
  remark_append_text(&writer->text, listed);
  buffer_append_string(out, ", \"message\": {");
  json_append_member(out, "text", value_text(buffer_string(&writer->text)));
  buffer_append_byte(out, '}');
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
  buffer_append_string(out, "{\"version\": \"2.1.0\", \"$schema\": \"https://docs.oasis-open.org/"
                            "sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json\",\n"
                            "\"runs\": [{\"originalUriBaseIds\": {\"SRCROOT\": {");
  sqlite3_stmt *row = SQL_ROWS(database, "SELECT root FROM recording LIMIT 1");
  while (database_next(database, row))
    append_uri(out, column_text(row, 0), strcmp(column_text(row, 0), "/") != 0 ? "/" : "");
  buffer_append_string(out, "}},\n\"results\": [");
  remark_list(scan, 0, &writer->visitor);
  buffer_format(
      out,
      "],\n\"tool\": {\"driver\": {\"name\": \"optscope\", \"version\": \"" OPTSCOPE_VERSION
      "\", \"rules\": [%s]}}}]}\n",
      buffer_string(&writer->rules));
  export_flush(writer->job, out, true);
}

bool export_sarif(const struct export_job *job, struct error *error) {
  struct remark_scan scan;
  struct writer writer = {{write_result}, job, .reader = &scan.reader};
  bool started = remark_scan_start(&scan, job->database, &job->filters, job->notes, error);
  if (started)
    write_log(&writer, &scan);
  remark_scan_end(&scan, job->notes);
  map_free(&writer.rule_numbers);
  buffer_free(&writer.out);
  buffer_free(&writer.rules);
  buffer_free(&writer.text);
  return started && database_check(job->database, error);
}
