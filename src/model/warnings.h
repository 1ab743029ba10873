// What a reader of a recording must know: what was cut short, and what was not seen.
#pragma once

#include "model/rows.h"
#include "store/database.h"

// The warnings that go with every answer. A command gets them from input_open(), and a question of
// the viewer from question_answer().
void query_warnings(struct database *database, struct row_notes *notes);

// The warnings of two recordings, each prefixed with "OLD: ", "NEW: " or "OLD and NEW: ".
void query_warnings_of_both(struct database *old, struct database *new, struct row_notes *notes);

// The warning that says how the last build failed. NULL if it did not.
const char *query_build_failure(struct database *database, struct arena *arena);

// Warns of remarks that lack source locations. With `asked` (the user asked for remarks), also of
// remarks that were not recorded.
void query_remark_warnings(struct database *database, bool asked, struct row_notes *notes);

// Warns if the recording has no times, because it holds only imported remarks or only samples.
void query_time_warnings(struct database *database, struct row_notes *notes);

// Yields the work that a compiler never finished, latest and longest first: module, pass, symbol,
// function, key, module_id, stack, cpu_ns, running, host. The pass is null if it was in none.
sqlite3_stmt *query_interruptions(struct database *database);
