// The tables of LLVM's timers, wherever they stand in a text.
#pragma once

#include "ingest/text_file.h"

struct timer_row {
  const char *name;
  double ns;
};

struct timer_table {
  enum { TABLE_PASSES, TABLE_ANALYSES, TABLE_CLANG } kind; // other tables are parts of a pass
  bool is_before_16;                                       // LLVM before 16 has "..." in the title
  bool on_wall_clock;                                      // it has no CPU times
  size_t line;
  double total_ns, missing_ns; // `missing_ns` is the time of rows that were lost
  VECTOR(struct timer_row) rows;
};

struct timer_tables {
  VECTOR(struct timer_table) all;
  bool has_self_times; // optscope wrote them
  struct arena arena;
};

// Reads the file to its end. Each table's rows and `missing_ns` add up to its total.
void time_tables_read(struct timer_tables *tables, struct text_file *file);
void time_tables_free(struct timer_tables *tables);
