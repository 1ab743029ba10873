//   ===-------------------------------------------------------------------------===
//                             Pass execution timing report
//   ===-------------------------------------------------------------------------===
//     Total Execution Time: 0.0108 seconds (0.0304 wall clock)
//
//      ---User Time---   --User+System--   ---Wall Time---  --- Name ---
//      0.0015 ( 14.4%)   0.0015 ( 14.2%)   0.0115 ( 37.9%)  InstCombinePass
//      0.0103 (100.0%)   0.0108 (100.0%)   0.0304 (100.0%)  Total
//
// A column whose total is zero is left out. A CI log puts a time stamp before each line.
#include "import/time_tables.h"

#include "base/text.h"
#include "import/time_reports.h"

#include <ctype.h>

// Half a unit of the last digit that is printed.
#define TIME_ROUNDING_NS 50000.0
#define SHARE_ROUNDING 0.0005

struct table_reader {
  struct timer_tables *tables;
  struct timer_table *table; // NULL between tables
  size_t margin;             // what the log has put before each line
  bool after_rule, lost_row;
  int times, counts, wanted; // numbers of columns, and the index of the one to read
  double cpu_seconds, wall_seconds;
};

// Not strtod(), which also takes "nan", "1e999" and hexadecimal.
static bool read_decimal(const char **text, double *number) {
  const char *at = *text + strspn(*text, " \t");
  size_t whole = strspn(at, "0123456789");
  if (!whole || whole > 9 || at[whole] != '.' || !isdigit((unsigned char)at[whole + 1]))
    return false;
  double unit = 1;
  for (*number = 0; *at != '.'; at++)
    *number = *number * 10 + (*at - '0');
  for (at++; isdigit((unsigned char)*at); at++)
    *number += (unit /= 10) * (*at - '0');
  *text = at;
  return true;
}

// "0.0015 ( 14.4%)", or dashes where the column's total is next to nothing.
static bool read_cell(const char **text, double *seconds, double *percent) {
  const char *dashes = text_after(*text + strspn(*text, " \t"), "-----");
  *seconds = *percent = 0;
  if (dashes) {
    *text = dashes;
    return true;
  }
  return read_decimal(text, seconds) && (*text = text_after(*text + strspn(*text, " \t"), "(")) &&
         read_decimal(text, percent) && (*text = text_after(*text, "%)"));
}

static bool shares_are_finer(const struct timer_table *table) {
  return table->total_ns * SHARE_ROUNDING < TIME_ROUNDING_NS;
}

// Makes the rows add up to the table's total. A difference that rounding explains is spread over
// the rows; a larger one becomes `missing_ns`.
static void end_table(struct table_reader *reader) {
  struct timer_table *table = reader->table;
  reader->table = NULL;
  if (!table)
    return;
  double sum = 0;
  double rounding = shares_are_finer(table) ? table->total_ns * SHARE_ROUNDING : TIME_ROUNDING_NS;
  VECTOR_FOR_EACH(row, &table->rows)
    sum += row->ns;
  if (!reader->cpu_seconds && !reader->wall_seconds)
    table->total_ns = sum;
  double rest = table->total_ns - sum, count = (double)table->rows.count;
  if (rest > (reader->lost_row || !count ? 0 : rounding * (count + 1))) {
    table->missing_ns = rest;
    return;
  }
  VECTOR_FOR_EACH(row, &table->rows)
    row->ns += rest * (rest >= 0 ? 1 / count : row->ns / sum);
}

static void read_row(struct table_reader *reader, const char *line) {
  struct timer_table *table = reader->table;
  double ns = 0;
  bool is_row = strstr(line, "%)") != NULL;
  for (int column = 0; column < reader->times; column++) {
    double seconds, percent;
    if (!read_cell(&line, &seconds, &percent)) {
      reader->lost_row |= is_row; // or else another process wrote to the same log
      return;
    }
    if (column == reader->wanted)
      ns = table->total_ns && shares_are_finer(table) ? table->total_ns * percent / 100
                                                      : seconds * 1e9;
  }
  for (int column = 0; column < reader->counts; column++) {
    line += strspn(line, " \t");
    line += strspn(line, "-0123456789");
  }
  line += strspn(line, " \t");
  if (strcmp(line, "Total") == 0)
    end_table(reader);
  else if (*line)
    VECTOR_PUSH(&table->rows, (struct timer_row){arena_string(&reader->tables->arena, line), ns});
}

static void read_heading(struct table_reader *reader, const char *line) {
  const char *total = strstr(line, "Total Execution Time:");
  const char *cpu = total ? strchr(total, ':') + 1 : NULL,
             *wall = total ? strchr(total, '(') : NULL;
  if (wall && read_decimal(&cpu, &reader->cpu_seconds))
    read_decimal(&(const char *){wall + 1}, &reader->wall_seconds);
  if (!strstr(line, "Wall Time") || !strstr(line, "Name"))
    return;
  bool has_cpu = strstr(line, "User+System") != NULL;
  reader->wanted = (strstr(line, "User Time") != NULL) + (strstr(line, "System Time") != NULL);
  reader->times = reader->wanted + has_cpu + 1;
  reader->counts = (strstr(line, "-Mem-") != NULL) + (strstr(line, "-Instr-") != NULL);
  reader->table->on_wall_clock = !has_cpu;
  reader->table->total_ns = (has_cpu ? reader->cpu_seconds : reader->wall_seconds) * 1e9;
}

static void read_title(struct table_reader *reader, const char *line, size_t number) {
  static const struct {
    const char *title;
    int kind;
  } titles[] = {{TIME_REPORT_TITLE, TABLE_PASSES},
                {"Analysis execution timing report", TABLE_ANALYSES},
                {"Clang time report", TABLE_CLANG},
                {"Clang front-end time report", TABLE_CLANG}};
  for (size_t i = 0; i < COUNT_OF(titles); i++) {
    if (!strstr(line, titles[i].title))
      continue;
    end_table(reader);
    VECTOR_PUSH(&reader->tables->all, (struct timer_table){titles[i].kind, .line = number,
                                                           .is_before_16 = strstr(line, "...")});
    *reader = (struct table_reader){.tables = reader->tables, .margin = reader->margin};
    reader->table = VECTOR_LAST(&reader->tables->all);
  }
}

void time_tables_read(struct timer_tables *tables, struct text_file *file) {
  struct table_reader reader = {.tables = tables};
  for (char *line; (line = text_file_next(file));) {
    size_t length = text_trim_end(line);
    const char *rule = strstr(line, "===------");
    if (rule) {
      reader.margin = (size_t)(rule - line);
      reader.after_rule = true;
      if (reader.table && reader.table->line + 1 != file->line)
        end_table(&reader);
      continue;
    }
    tables->has_self_times |= strstr(line, TIME_REPORT_SELF_NOTE) != NULL;
    if (reader.after_rule)
      read_title(&reader, line, file->line);
    reader.after_rule = false;
    if (reader.table && !reader.times)
      read_heading(&reader, line);
    else if (reader.table && length > reader.margin &&
             (!file->is_unended || text_ends_with(line, " Total"))) // else its name may be cut
      read_row(&reader, line + reader.margin);
  }
  end_table(&reader);
}

void time_tables_free(struct timer_tables *tables) {
  VECTOR_FOR_EACH(table, &tables->all)
    VECTOR_FREE(&table->rows);
  VECTOR_FREE(&tables->all);
  arena_free(&tables->arena);
}
