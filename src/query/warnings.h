// What a reader of a recording must know: what was cut short, and what was not seen.
#pragma once

#include "query/rows.h"
#include "store/database.h"

void query_warnings(struct database *database, struct row_notes *notes);

// Which remarks lack locations, and how to get them. If they were `asked` for, also which were not
// recorded.
void query_remark_warnings(struct database *database, bool asked, struct row_notes *notes);

// That there are no times, in a recording of imported remarks.
void query_time_warnings(struct database *database, struct row_notes *notes);

// That some times are wall times and others CPU times. query_warnings() includes it.
void query_clock_warnings(struct database *database, struct row_notes *notes);

// Yields the work that a compiler never finished, latest and longest first: module, pass, symbol,
// function, key, module_id, stack, cpu_ns, running, host. The pass is null if it was in none.
sqlite3_stmt *query_interruptions(struct database *database);
