// One verdict for each loop or call, with advice that has been tried.
#pragma once

#include "model/places.h"
#include "model/rows.h"
#include "rerun/replay.h"

// With neither a path nor a function: the misses that matter most.
struct why_request {
  struct place_filter place;
  const char *function, *module;
  bool loops_only, calls_only;
  size_t tries; // how many of the first misses to run experiments on
  bool uses_whole_modules;
  struct replay_options replay;
};

// docs/why.md describes them.
enum why_column {
  WHY_FILE,
  WHY_LINE,
  WHY_COLUMN,
  WHY_LOCATION,
  WHY_FUNCTION,
  WHY_CALLEE,
  WHY_OUTCOME,
  WHY_CAUSE,
  WHY_CAUSE_KIND,
  WHY_ADVICE,
  WHY_VERIFIED,
  WHY_STATUS,
  WHY_RESULT,
  WHY_PROMISE,
  WHY_EDIT,
  WHY_HINT,
  WHY_CAVEAT,
  WHY_EXCERPT,
  WHY_BLAME,
  WHY_REASONS,
  WHY_EXPERIMENTS,
  WHY_COPIES,
  WHY_HOTNESS,
  WHY_SAMPLES,
  WHY_SYMBOL,
  WHY_KEY,
  WHY_MODULE,
  WHY_MODULE_ID,
  WHY_PHASE,
  WHY_PATCH,
  WHY_TRIED,
  WHY_PATCH_BASE64,
  WHY_COLUMNS,
};

// Misses come first, the hottest and most promising first. A `limit` of 0 gives all.
bool query_why(struct database *database, const struct why_request *request, size_t limit,
               struct row_sink *sink, struct row_notes *notes, struct error *error);

// ---- why_row.c

struct verdict;

struct why_figures {
  int64_t copies, hotness, samples;
};

extern const struct column why_columns[WHY_COLUMNS];

void why_begin_rows(struct row_sink *sink);
void why_send_row(struct row_sink *sink, struct verdict *verdict, struct why_figures figures);
