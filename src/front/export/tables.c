// Text is always quoted and never altered, and null is a bare \N, so that a warehouse reads back
// exactly what the recording holds.
#include "front/export/tables.h"

#include "ask/summary.h"
#include "base/json.h"
#include "base/progress.h"
#include "base/text.h"

#include <unistd.h>
#include <zlib.h>

enum type { INTEGER, TEXT, TIME, OPTIONAL = 4 };

struct field {
  const char *name;
  unsigned type;     // an enum type, and perhaps OPTIONAL
  const char *value; // in SQL, if that is not its name
};

static const struct table {
  const char *name, *from;
  struct field fields[20]; // up to the first without a name; each row has a build_id before them
} tables[] = {
    {"processes",
     "processes",
     {{"process_id", INTEGER, NULL},
      {"host", TEXT, NULL},
      {"llvm_version", TEXT | OPTIONAL, NULL},
      {"subject", TEXT, NULL},
      {"command", TEXT | OPTIONAL, NULL},
      {"start_ns", INTEGER, NULL},
      {"wall_ns", INTEGER, NULL},
      {"cpu_ns", INTEGER, NULL},
      {"peak_bytes", INTEGER, NULL}}},
    {"modules",
     "modules",
     {{"module_id", INTEGER, NULL},
      {"process_id", INTEGER, NULL},
      {"module", TEXT, NULL},
      {"host", TEXT, NULL},
      {"phase", TEXT, NULL},
      {"opt_level", TEXT | OPTIONAL, NULL},
      {"target", TEXT | OPTIONAL, NULL},
      {"clock", TEXT, NULL},
      {"self_ns", INTEGER, NULL},
      {"optimizer_ns", INTEGER, NULL},
      {"codegen_ns", INTEGER, NULL},
      {"frontend_wall_ns", INTEGER | OPTIONAL, NULL},
      {"functions", INTEGER, NULL}}},
    {"functions",
     "functions",
     {{"function_id", INTEGER, NULL},
      {"module_id", INTEGER, NULL},
      {"module", TEXT, NULL},
      {"kind", TEXT, NULL},
      {"function", TEXT, NULL},
      {"symbol", TEXT | OPTIONAL, NULL},
      {"key", TEXT, NULL},
      {"template", TEXT | OPTIONAL, NULL},
      {"linkage", TEXT | OPTIONAL, NULL},
      {"self_ns", INTEGER, NULL},
      {"instructions_before", INTEGER | OPTIONAL, NULL},
      {"instructions_after", INTEGER | OPTIONAL, NULL},
      {"blocks_before", INTEGER | OPTIONAL, NULL},
      {"blocks_after", INTEGER | OPTIONAL, NULL},
      {"code_bytes", INTEGER | OPTIONAL, NULL}}},
    {"passes",
     "passes WHERE self_ns OR runs",
     {{"pass", TEXT, NULL},
      {"stage", TEXT, NULL},
      {"kind", TEXT, NULL},
      {"self_ns", INTEGER, NULL},
      {"runs", INTEGER, NULL}}},
    {"pairs",
     "pair_block b CROSS JOIN pass ON pass.id = pass_id",
     {{"function_id", INTEGER, NULL},
      {"module_id", INTEGER, NULL},
      {"pass", TEXT, "name"},
      {"stage", TEXT, NULL},
      {"self_ns", INTEGER, "b.self_ns"},
      {"runs", INTEGER, "b.runs"}}},
    // A path below the root is the same in every checkout.
    {"remarks",
     "(SELECT root || '/' AS root FROM recording LIMIT 1) CROSS JOIN remark_row",
     {{"function_id", INTEGER, NULL},
      {"module_id", INTEGER, NULL},
      {"kind", TEXT, NULL},
      {"pass", TEXT, NULL},
      {"name", TEXT, NULL},
      {"file", TEXT | OPTIONAL, "iif(instr(file, root) = 1, substr(file, length(root) + 1), file)"},
      {"line", INTEGER | OPTIONAL, NULL},
      {"column", INTEGER | OPTIONAL, NULL},
      {"message", TEXT, NULL},
      {"hotness", INTEGER | OPTIONAL, NULL}}},
    {"headers",
     "headers",
     {{"module_id", INTEGER, NULL},
      {"header", TEXT, NULL},
      {"parent", TEXT | OPTIONAL, NULL},
      {"total_ns", INTEGER, NULL},
      {"self_ns", INTEGER, NULL},
      {"count", INTEGER, NULL}}},
    {"instantiations",
     "instantiations",
     {{"module_id", INTEGER, NULL},
      {"instantiation", TEXT, NULL},
      {"parent", TEXT | OPTIONAL, NULL},
      {"total_ns", INTEGER, NULL},
      {"self_ns", INTEGER, NULL},
      {"count", INTEGER, NULL}}},
    // Its parameters are those of select_build().
    {"builds",
     "recording LIMIT 1",
     {{"label", TEXT, "?"},
      {"started", TIME | OPTIONAL,
       "(SELECT datetime(min(start_ns) / 1e9, 'unixepoch') FROM process WHERE start_ns > 1e15)"},
      {"command", TEXT | OPTIONAL, "?"},
      {"wall_ns", INTEGER | OPTIONAL, "?"},
      {"cpu_ns", INTEGER, "?"},
      {"frontend_ns", INTEGER, "?"},
      {"llvm_ns", INTEGER, "?"},
      {"optimizer_ns", INTEGER, "?"},
      {"codegen_ns", INTEGER, "?"},
      {"modules", INTEGER, "?"},
      {"functions", INTEGER, "?"},
      {"remarks", INTEGER, "?"},
      {"warnings", INTEGER, "?"}}},
};

enum { BUILDS = COUNT_OF(tables) - 1 };

const char *export_table_name(size_t number) {
  return number < COUNT_OF(tables) ? tables[number].name : NULL;
}

bool export_leave_out_table(struct export_job *job, struct slice name) {
  for (size_t i = 0; i < BUILDS; i++)
    if (slice_is(name, tables[i].name))
      return job->empty_tables |= 1U << i;
  return false;
}

const char *export_build_id(struct arena *arena, struct database *database) {
  uint64_t sum = 0; // so that the order of a merge does not matter
  SQL_FOR_EACH(row, database, "SELECT identity FROM process")
    sum += column_hash(row, 0);
  return arena_format(arena, "%016llx", (unsigned long long)sum);
}

static void append_text(struct buffer *out, const char *text) {
  buffer_append_byte(out, '"');
  text_append_doubling(out, text, '"');
  buffer_append_byte(out, '"');
}

static void append_row(struct buffer *out, const struct table *table, sqlite3_stmt *row) {
  for (int i = 0; table->fields[i].name; i++) {
    unsigned type = table->fields[i].type;
    buffer_append_byte(out, ',');
    if ((type & OPTIONAL) && sqlite3_column_type(row, i) == SQLITE_NULL)
      buffer_append(out, "\\N", 2);
    else if ((type & ~(unsigned)OPTIONAL) == INTEGER)
      json_append_bare(out, &(struct value){VALUE_INTEGER, .integer = column_integer(row, i)});
    else
      append_text(out, column_text(row, i));
  }
  buffer_append_byte(out, '\n');
}

static sqlite3_stmt *select_build(const struct export_job *job, const char *sql) {
  SCOPED(summary) summary;
  query_summary(job->database, &summary, IGNORE_ERROR);
  const char *command = job->parts.left_out & PART_COMMANDS ? NULL : summary.command;
  return SQL_ROWS(job->database, sql, job->label, arena_string(&job->notes->arena, command),
                  value_count(summary.command ? summary.wall_ns : UNKNOWN), summary.cpu_ns,
                  summary.frontend_ns, summary.llvm_ns, summary.optimizer_ns, summary.codegen_ns,
                  summary.modules, summary.functions, summary.remarks,
                  summary.notes.warnings.count);
}

static sqlite3_stmt *select_rows(const struct export_job *job, const struct table *table) {
  struct arena *arena = &job->notes->arena; // which outlives the statement
  const char *list = NULL;
  for (const struct field *field = table->fields; field->name; field++) {
    const char *value = field->value ? field->value : arena_format(arena, "\"%s\"", field->name);
    list = list ? arena_format(arena, "%s, %s", list, value) : value;
  }
  const char *sql = arena_format(arena, "SELECT %s FROM %s", list, table->from);
  return job->table == BUILDS ? select_build(job, sql) : SQL_ROWS(job->database, sql);
}

static bool send(gzFile file, struct buffer *text) {
  size_t length = text->length;
  text->length = 0;
  return !length || gzfwrite(text->bytes, 1, length, file) == length;
}

bool export_table(const struct export_job *job, struct error *error) {
  enum { CHUNK_BYTES = 256 * 1024 };
  const struct table *table = &tables[job->table];
  const char *what = arena_format(&job->notes->arena, "rows of %s written", table->name);
  gzFile file = gzdopen(dup(fileno(job->out)), "w1");
  if (!file)
    return error_from_errno(error, "%s.csv.gz", table->name);
  SCOPED(buffer) text = {0}, build = {0};
  append_text(&build, job->build);
  buffer_append_string(&text, "build_id");
  for (const struct field *field = table->fields; field->name; field++)
    buffer_format(&text, ",%s", field->name);
  buffer_append_byte(&text, '\n');
  bool written = true;
  sqlite3_stmt *row = job->empty_tables >> job->table & 1 ? NULL : select_rows(job, table);
  for (int64_t count = 0; written && row && database_next(job->database, row); count++) {
    buffer_append(&text, build.bytes, build.length);
    append_row(&text, table, row);
    if (text.length >= CHUNK_BYTES) {
      written = send(file, &text);
      progress_show(what, count, 0);
    }
  }
  written = written && send(file, &text);
  written = (gzclose(file) == Z_OK && written) || error_from_errno(error, "%s.csv.gz", table->name);
  return written && database_check(job->database, error);
}

struct dialect {
  const char *types[TIME + 1];
  const char *optional[2], *required; // what stands around a type, and after one
  const char *ending;
};

static bool write_schema(FILE *out, const struct dialect *dialect) {
  for (const struct table *table = tables; table < tables + COUNT_OF(tables); table++) {
    fprintf(out, "CREATE TABLE IF NOT EXISTS %s (\n  \"build_id\" %s%s", table->name,
            dialect->types[TEXT], dialect->required);
    for (const struct field *field = table->fields; field->name; field++) {
      bool optional = field->type & OPTIONAL;
      fprintf(out, ",\n  \"%s\" %s%s%s", field->name, optional ? dialect->optional[0] : "",
              dialect->types[field->type & ~(unsigned)OPTIONAL],
              optional ? dialect->optional[1] : dialect->required);
    }
    fprintf(out, "\n)%s;\n", dialect->ending);
  }
  return true;
}

bool export_standard_schema(const struct export_job *job, struct error *error) {
  (void)error;
  return write_schema(
      job->out, &(struct dialect){{"BIGINT", "TEXT", "TIMESTAMP"}, {"", ""}, " NOT NULL", ""});
}

bool export_clickhouse_schema(const struct export_job *job, struct error *error) {
  (void)error;
  return write_schema(job->out, &(struct dialect){{"Int64", "String", "DateTime('UTC')"},
                                                  {"Nullable(", ")"},
                                                  "",
                                                  " ENGINE = MergeTree() ORDER BY build_id"});
}
