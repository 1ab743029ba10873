// What a large recording keeps so that `top` need not read every function and pair: for each
// module, the totals of each pass and of each template. Either all modules have them, or none.
//
// A list has five varints for each total, in the order of struct module_total, and then an 8-byte
// XXH3 of those. It is not compressed, since unpacking would take longer than all else.
#pragma once

#include "base/vector.h"
#include "store/database.h"

// In the order of the table's columns.
enum module_total_kind { TOTALS_OF_TEMPLATES, TOTALS_OF_PASSES };

struct module_total {
  int64_t id;    // of the pass or the template; 0 for all that is no template's
  int64_t count; // the pass's pairs, or the template's copies
  int64_t self_ns;
  union {
    int64_t largest_ns, instructions; // of the pass's slowest pair; of the copies' input
  };
  union {
    int64_t runs, code_bytes;
  };
};

// All zeros but the first two members is a valid start.
struct module_totals {
  struct database *database;
  enum module_total_kind kind;
  int64_t module;
  VECTOR(struct module_total) list;

  sqlite3_stmt *row;
};

bool module_totals_exist(struct database *database);

// Reads the next module's list. If that is damaged, the database has failed.
bool module_totals_next(struct module_totals *totals);
void module_totals_free(struct module_totals *totals);

// For a writer, when it has stored all else. If the recording is large, this adds the totals that
// are missing or that `run` may have changed, and the indexes that only a large one is worth.
void module_totals_update(struct database *database, int64_t run);
