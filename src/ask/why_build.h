// `why --build`: the changes that shorten the build.
//
//   advise/build/        proposes them, with estimates
//   why_build_trial.c    builds in a scratch tree, and measures what a change saves
//   why_build.c          the options, and the order in which changes are tried
//   why_build_answer.c   the rows and the patch
#pragma once

#include "advise/build/change.h"
#include "ask/saved.h"
#include "rerun/ledger.h"

// What the text form gives as `text_form_data`, and gets back besides the rows.
struct build_report {
  void (*log)(const char *line); // is called with a line for each finished step
  const char *next;              // the command that applies the patch, or NULL
};

// docs/build-time.md describes them.
#define BUILD_COLUMN_LIST(X)                                                                       \
  X(BUILD_SAVING_NS, "saving_ns", "saves", COLUMN_NANOSECONDS, NEVER_NULL)                         \
  X(BUILD_SHARE, "share", "of build", COLUMN_SHARE, NEVER_NULL)                                    \
  X(BUILD_WALL_NS, "wall_saving_ns", NULL, COLUMN_NANOSECONDS, OR_NULL)                            \
  X(BUILD_MEASURED, "measured", "measured", COLUMN_BOOLEAN, NEVER_NULL)                            \
  X(BUILD_KIND, "kind", "kind", COLUMN_TEXT, NEVER_NULL)                                           \
  X(BUILD_FILE, "file", NULL, COLUMN_TEXT, OR_NULL)                                                \
  X(BUILD_LINE, "line", NULL, COLUMN_INTEGER, OR_NULL)                                             \
  X(BUILD_LOCATION, "location", "location", COLUMN_TEXT, NEVER_NULL)                               \
  X(BUILD_CAUSE, "cause", NULL, COLUMN_TEXT, NEVER_NULL)                                           \
  X(BUILD_ADVICE, "advice", "advice", COLUMN_TEXT, NEVER_NULL)                                     \
  X(BUILD_PROMISE, "promise", NULL, COLUMN_TEXT, OR_NULL)                                          \
  X(BUILD_PATCH, "patch", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(BUILD_EDIT, "edit", NULL, COLUMN_JSON, NEVER_NULL)                                             \
  X(BUILD_NOTE, "note", NULL, COLUMN_TEXT, OR_NULL)
enum build_column { BUILD_COLUMN_LIST(COLUMN_NAME) BUILD_COLUMNS };

struct build_trials {
  struct request *request;
  struct build_report *report;
  const char *root; // the folder that files are named from
  struct build build;
  struct scratch scratch;
  string_list variables;
  unsigned build_count;

  // The build without changes.
  const char *recording_path;
  struct database recording;
  struct ledger first;
  struct map first_by_process;
  uint64_t start_ns, wall_ns, sources_stamp;
  double plain_share; // of a recorded compile's time, what it takes unrecorded; 0 if unknown

  // The build with the changes that were kept.
  struct scratch_tree tree;
  struct ledger ledger;
  splice_list splices; // those in the tree, sorted
  bool shares_headers; // one of them lets a file see headers that it does not include
};

void build_trials_log(struct build_trials *trials, const char *line);

// Runs `build` and opens its `recording`. If the request's recording `is_local`, all that it has is
// compiled again.
bool build_trials_start(struct build_trials *trials, bool is_local, struct error *error);

// Sets `plain_share` from a sample of the compiles. Tracing clang can add a third to its time.
void build_trials_calibrate(struct build_trials *trials);

// How many clean builds a try of the change is expected to cost.
double build_trials_cost(const struct build_survey *survey, const struct build_change *change);

// Builds with the change on top of those that were kept, and keeps it if it saves enough. If not,
// the error says why.
bool build_trials_try(struct build_trials *trials, struct build_survey *survey,
                      struct build_change *change, int64_t *saving_ns, struct error *error);

void build_trials_free(struct build_trials *trials);

struct build_row {
  const struct build_change *change;
  int64_t saving_ns;
  bool is_measured;
  const char *note; // or NULL
};

// One call of `why --build`.
struct build_search {
  struct request *request;
  struct arena *arena;
  const char *kinds; // with a space on each side of each
  struct build_trials trials;
  struct database cached; // an earlier call's recording of the build without changes
  struct build_survey survey;
  struct map closed; // the changes that have a row, or will get none
  VECTOR(struct build_row) measured, estimated, rejected;
  const char *untried_note;
  struct saving saving;
};

// If the recording has no trace of clang's front end, `why --build` records the build again with
// one. This opens that recording, unless a source has changed since. Close `traced` either way.
bool build_open_traced(struct database *recording, struct database *traced, struct arena *arena);

// ---- why_build_answer.c

// Returns the folder in which all patches apply. Call it before the other two.
const char *build_name_files(struct build_search *search);

// The patch of the measured changes; "" if there are none.
const char *build_make_patch(struct build_search *search);

// Sends the rows, and adds them to `saving`. `patch_path` is NULL if no patch was written.
void build_answer(struct build_search *search, const char *folder, const char *patch,
                  const char *patch_path);
