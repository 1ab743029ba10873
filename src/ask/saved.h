// The last answers of `why --build`, `tune` and `bisect`.
//
// Those commands run the user's build, so the viewer and the editor never start them. Each saves
// its answer in the user's cache when it ends, and the question `results` reads it from there.
//
// An answer belongs to the compiles that the recording had when the command started. `profile` and
// moving the file keep those, and `record` replaces them. Without a recording, an answer belongs to
// the working folder. No path is ever taken from a recording: only from what was saved here.
#pragma once

#include "advise/patch.h"
#include "ask/request.h"

enum saved_command { SAVED_BUILD, SAVED_TUNE, SAVED_BISECT, SAVED_COMMANDS };
extern const char *const saved_command_names[SAVED_COMMANDS]; // "why --build", "tune", "bisect"

// docs/results.md describes them. Most have the value of the command's own column of that key.
#define SAVED_COLUMN_LIST(X)                                                                       \
  X(SAVED_COMMAND, "command", "from", COLUMN_TEXT, NEVER_NULL)                                     \
  X(SAVED_GAIN, "gain", "gain", COLUMN_PROSE, OR_NULL)                                             \
  X(SAVED_KIND, "kind", "kind", COLUMN_PROSE, OR_NULL)                                             \
  X(SAVED_MEASURED, "measured", NULL, COLUMN_BOOLEAN, NEVER_NULL)                                  \
  X(SAVED_KEPT, "kept", NULL, COLUMN_BOOLEAN, NEVER_NULL)                                          \
  X(SAVED_STATE, "state", "state", COLUMN_TEXT, NEVER_NULL)                                        \
  X(SAVED_SAVING_NS, "saving_ns", NULL, COLUMN_NANOSECONDS, OR_NULL)                               \
  X(SAVED_WALL_NS, "wall_saving_ns", NULL, COLUMN_NANOSECONDS, OR_NULL)                            \
  X(SAVED_SHARE, "share", NULL, COLUMN_SHARE, OR_NULL)                                             \
  X(SAVED_SPEEDUP, "speedup", NULL, COLUMN_REAL, OR_NULL)                                          \
  X(SAVED_SPEEDUP_LOW, "speedup_low", NULL, COLUMN_REAL, OR_NULL)                                  \
  X(SAVED_SPEEDUP_HIGH, "speedup_high", NULL, COLUMN_REAL, OR_NULL)                                \
  X(SAVED_FILE, "file", NULL, COLUMN_TEXT, OR_NULL)                                                \
  X(SAVED_LINE, "line", NULL, COLUMN_INTEGER, OR_NULL)                                             \
  X(SAVED_LOCATION, "location", "location", COLUMN_TEXT, NEVER_NULL)                               \
  X(SAVED_FUNCTION, "function", NULL, COLUMN_TEXT, OR_NULL)                                        \
  X(SAVED_CAUSE, "cause", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(SAVED_ADVICE, "advice", "advice", COLUMN_PROSE, OR_NULL)                                       \
  X(SAVED_PROMISE, "promise", NULL, COLUMN_TEXT, OR_NULL)                                          \
  X(SAVED_NOTE, "note", NULL, COLUMN_TEXT, OR_NULL)                                                \
  X(SAVED_PATCH, "patch", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(SAVED_FLAGS, "flags", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(SAVED_APPLY, "apply", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(SAVED_MODULE, "module", NULL, COLUMN_TEXT, OR_NULL)                                            \
  X(SAVED_PASS, "pass", NULL, COLUMN_TEXT, OR_NULL)                                                \
  X(SAVED_PHASE, "phase", NULL, COLUMN_TEXT, OR_NULL)                                              \
  X(SAVED_PASS_RUN, "pass_run", NULL, COLUMN_COUNT, OR_NULL)                                       \
  X(SAVED_PASS_SYMBOL, "pass_symbol", NULL, COLUMN_TEXT, OR_NULL)                                  \
  X(SAVED_LINES, "lines", NULL, COLUMN_JSON, OR_NULL)                                              \
  X(SAVED_EVIDENCE, "evidence", NULL, COLUMN_TEXT, OR_NULL)                                        \
  X(SAVED_IR_DIFF, "ir_diff", NULL, COLUMN_TEXT, OR_NULL)
enum saved_column { SAVED_COLUMN_LIST(COLUMN_NAME) SAVED_COLUMNS };
extern const struct column saved_columns[SAVED_COLUMNS];

// Puts `text` in place of the bytes from `start` up to `end` of the file as it was then.
struct saved_edit {
  const char *path; // absolute
  size_t start, end;
  const char *text;
};

// A file that a result edits or is about. The hashes are map_hash(text, length, 0).
struct saved_file {
  const char *path;
  uint64_t hash, edited_hash; // before the result's edits, and after them
};

// How the result's files are on the disk now. Only the edits of a current result fit them.
enum saved_state { SAVED_CURRENT, SAVED_APPLIED, SAVED_OUTDATED };

struct saved_result {
  // SAVED_FILE is absolute. SAVED_KEPT is true if the change was measured and is in the command's
  // whole patch. SAVED_GAIN, SAVED_STATE and SAVED_APPLY are null: `results` works them out.
  struct value values[SAVED_COLUMNS];
  VECTOR(struct saved_edit) edits; // by file, and then by place
  VECTOR(struct saved_file) files;
  enum saved_state state;
};

// All zeros is empty. Its texts are in the arena that it was made or read with.
struct saved_answer {
  const char *command_line; // NULL if nothing was saved
  int64_t time;             // in seconds since 1970
  const char *patch_folder; // where its patches apply, or NULL
  bool only_estimates;      // the command did not set out to try anything
  string_list warnings;
  struct saved_result whole; // all kept changes together. Its SAVED_ADVICE is a summary
  VECTOR(struct saved_result) results;
};

void saved_answer_free(struct saved_answer *answer);

// ---- Reading

// The command's file for this recording or, if that is NULL, for the working folder. It need not
// exist, and is replaced whole, so file_stamp() tells when to read it again. NULL without a cache.
const char *saved_path(struct database *recording, enum saved_command command, struct arena *arena);

// Fills the empty `answer`, and sets its states. False if the file is missing or damaged.
bool saved_read(const char *path, struct saved_answer *answer, struct arena *arena);

// results.c. A result's gain as text, such as "1.80x"; NULL if it has none.
const char *saved_gain(const struct value *values, struct arena *arena);

// ---- Saving

struct saving {
  struct request *request;
  const struct question *question; // whose rows are added
  enum saved_command command;
  const char *path;
  struct saved_answer answer;
};

// Call it before the work begins, since the recording may be replaced meanwhile.
void saving_start(struct saving *saving, struct request *request, enum saved_command command);

// Adds a result with the cells of the row whose keys are among `saved_columns`. Its file is named
// from `root`. `splices` may be NULL. The pointer is valid until the next call.
struct saved_result *saving_add(struct saving *saving, const struct value *row, const char *root,
                                const splice_list *splices);

// Sets the answer's `whole`. `patch` may be NULL or empty.
struct saved_result *saving_summarize(struct saving *saving, const char *summary, const char *patch,
                                      const char *patch_folder, const splice_list *splices);

// A failure is a warning. An answer with `only_estimates` replaces no other kind.
void saving_write(struct saving *saving);

static inline void saving_free(struct saving *saving) {
  saved_answer_free(&saving->answer);
}
