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
  bool shows_undefined; // also calls of functions that the module does not define
  size_t tries;         // how many of the first misses to run experiments on
  size_t skipped;       // rows before those, which will not be shown
  bool uses_whole_modules;
  struct replay_options replay;
};

// docs/why.md describes them.
#define WHY_COLUMN_LIST(X)                                                                         \
  X(WHY_FILE, "file", NULL, COLUMN_TEXT, OR_NULL)                                                  \
  X(WHY_LINE, "line", NULL, COLUMN_INTEGER, OR_NULL)                                               \
  X(WHY_COLUMN, "column", NULL, COLUMN_INTEGER, OR_NULL)                                           \
  X(WHY_LOCATION, "location", NULL, COLUMN_TEXT, OR_NULL)                                          \
  X(WHY_FUNCTION, "function", NULL, COLUMN_TEXT, OR_NULL)                                          \
  X(WHY_CALLEE, "callee", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(WHY_OUTCOME, "outcome", NULL, COLUMN_TEXT, NEVER_NULL)                                         \
  X(WHY_CAUSE, "cause", NULL, COLUMN_TEXT, OR_NULL)                                                \
  X(WHY_CAUSE_KIND, "cause_kind", NULL, COLUMN_TEXT, OR_NULL)                                      \
  X(WHY_ADVICE, "advice", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(WHY_VERIFIED, "verified", NULL, COLUMN_BOOLEAN, NEVER_NULL)                                    \
  X(WHY_STATUS, "status", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(WHY_RESULT, "result", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(WHY_PROMISE, "promise", NULL, COLUMN_TEXT, OR_NULL)                                            \
  X(WHY_EDIT, "edit", NULL, COLUMN_JSON, OR_NULL)                                                  \
  X(WHY_HINT, "hint", NULL, COLUMN_TEXT, OR_NULL)                                                  \
  X(WHY_CAVEAT, "caveat", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(WHY_EXCERPT, "excerpt", NULL, COLUMN_TEXT, OR_NULL)                                            \
  X(WHY_BLAME, "blame", NULL, COLUMN_JSON, NEVER_NULL)                                             \
  X(WHY_REASONS, "reasons", NULL, COLUMN_JSON, NEVER_NULL)                                         \
  X(WHY_EXPERIMENTS, "experiments", NULL, COLUMN_JSON, NEVER_NULL)                                 \
  X(WHY_COPIES, "copies", NULL, COLUMN_COUNT, NEVER_NULL)                                          \
  X(WHY_HOTNESS, "hotness", NULL, COLUMN_COUNT, OR_NULL)                                           \
  X(WHY_SAMPLES, "samples", NULL, COLUMN_COUNT, OR_NULL)                                           \
  X(WHY_SYMBOL, "symbol", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(WHY_KEY, "key", NULL, COLUMN_TEXT, OR_NULL)                                                    \
  X(WHY_MODULE, "module", NULL, COLUMN_TEXT, NEVER_NULL)                                           \
  X(WHY_MODULE_ID, "module_id", NULL, COLUMN_INTEGER, NEVER_NULL)                                  \
  X(WHY_PHASE, "phase", NULL, COLUMN_TEXT, NEVER_NULL)                                             \
  X(WHY_PATCH, "patch", NULL, COLUMN_TEXT, OR_NULL)                                                \
  X(WHY_TRIED, "tried", NULL, COLUMN_TEXT, OR_NULL)                                                \
  X(WHY_PATCH_BASE64, "patch_base64", NULL, COLUMN_TEXT, OR_NULL)                                  \
  X(WHY_VECTOR_LANES, "vector_lanes", NULL, COLUMN_INTEGER, OR_NULL)                               \
  X(WHY_VECTOR_BITS, "vector_bits", NULL, COLUMN_INTEGER, OR_NULL)                                 \
  X(WHY_VECTOR_FLAWS, "vector_flaws", NULL, COLUMN_JSON, OR_NULL)                                  \
  X(WHY_LIBRARY, "library", NULL, COLUMN_TEXT, OR_NULL)                                            \
  X(WHY_SAMPLES_OF, "samples_of", NULL, COLUMN_TEXT, OR_NULL)                                      \
  X(WHY_PATCH_FOLDER, "patch_folder", NULL, COLUMN_TEXT, OR_NULL)
enum why_column { WHY_COLUMN_LIST(COLUMN_NAME) WHY_COLUMNS };

// Misses come first, the hottest and most promising first. A `limit` of 0 gives all.
bool query_why(struct database *database, const struct why_request *request, size_t limit,
               struct row_sink *sink, struct row_notes *notes, struct error *error);

// ---- The user's loops, and the calls that were not inlined, by their samples

struct verdict;

// NULL on an error. `options` must outlive it.
struct hot_sites *hot_sites_open(struct database *database, const struct replay_options *options,
                                 struct row_notes *notes, struct error *error);
void hot_sites_close(struct hot_sites *sites);

// Of the site at `index`, where 0 is the hottest. 0 once no further site has samples.
int64_t hot_sites_samples(const struct hot_sites *sites, size_t index);

// Runs the experiments on a site that has samples, and gives its verdict with `fixes` set. That is
// valid until the close, but its `evidence` and `site` only until the next call. NULL if the
// recording is damaged. After `deadline_ns`, the remaining changes are listed without being tried.
const struct verdict *hot_sites_judge(struct hot_sites *sites, size_t index, uint64_t deadline_ns);

// ---- why_row.c

struct why_figures {
  int64_t copies, hotness, samples;
  const char *samples_of; // as in struct remark_samples
};

extern const struct column why_columns[WHY_COLUMNS];

// False for a success, and for a vector loop whose only flaws are its width and its remainder loop:
// only timing can show that a change helps there, so that loop gets a hint and no status.
bool why_seeks_fix(const struct verdict *verdict);

void why_send_row(struct row_sink *sink, struct verdict *verdict, struct why_figures figures);
