#include "formats/time_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int longest_first(const void *first, const void *second) {
  const struct time_row *a = first, *b = second;
  if (a->is_analysis != b->is_analysis)
    return a->is_analysis ? 1 : -1;
  if (a->self_ns != b->self_ns)
    return a->self_ns < b->self_ns ? 1 : -1;
  return strcmp(a->name, b->name);
}

// With integers alone: the host may have chosen a locale with a decimal comma.
static void write_seconds(FILE *out, int width, uint64_t ns) {
  uint64_t units = ns / 100000 + (ns % 100000 >= 50000);
  fprintf(out, "%*" PRIu64 ".%04" PRIu64, width, units / 10000, units % 10000);
}

static void write_row(FILE *out, const char *name, uint64_t ns, uint64_t total_ns) {
  enum { COLUMNS = 3 };
  unsigned tenths = total_ns ? (unsigned)((1000.0 * (double)ns / (double)total_ns) + 0.5) : 0;
  for (int column = 0; column < COLUMNS; column++) {
    fputs("  ", out);
    write_seconds(out, 2, ns);
    fprintf(out, " (%3u.%u%%)", tenths / 10, tenths % 10);
  }
  fputs("  ", out);
  for (; *name; name++)
    fputc((unsigned char)*name < ' ' || *name == 0x7f ? ' ' : *name, out);
  fputc('\n', out);
}

static void write_table(FILE *out, const char *title, const struct time_row *rows, size_t count) {
  static const char rule[] =
      "===-------------------------------------------------------------------------===\n";
  uint64_t total_ns = 0;
  for (size_t i = 0; i < count; i++)
    total_ns += rows[i].self_ns;
  fprintf(out, "%s%*s%s\n%s  Total Execution Time: ", rule, (80 - (int)strlen(title)) / 2, "",
          title, rule);
  write_seconds(out, 1, total_ns);
  fputs(" seconds (", out);
  write_seconds(out, 1, total_ns);
  fputs(" wall clock)\n\n   ---User Time---   --User+System--   ---Wall Time---  --- Name ---\n",
        out);
  for (size_t i = 0; i < count; i++)
    write_row(out, rows[i].name, rows[i].self_ns, total_ns);
  write_row(out, "Total", total_ns, total_ns);
  fputc('\n', out);
}

void time_report_write(FILE *out, struct time_row *rows, size_t count) {
  size_t passes = 0;
  if (count)
    qsort(rows, count, sizeof *rows, longest_first);
  while (passes < count && !rows[passes].is_analysis)
    passes++;
  write_table(out, "Pass execution timing report", rows, passes);
  if (passes < count)
    write_table(out, "Analysis execution timing report", rows + passes, count - passes);
}
