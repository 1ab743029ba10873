// The passes that ran on a function, and its texts: from live IR where the recording has that, and
// else from a replay.
#pragma once

#include "formats/ir_rows.h"
#include "formats/ir_text.h"
#include "model/subject.h"
#include "rerun/replay.h"
#include "store/history.h"

// Where the histories of a module's functions are. It must not move while it is open.
struct history_source {
  struct database *database; // the recording, or the result of `replay`
  int64_t module;            // its id in `database`; 0 in a replay's, which has only one
  struct replay replay;
  const char *doubt; // why the replay is approximate, in the notes' arena; NULL if it is exact
  struct function_instance where;
};

// Opens it for the functions that `wanted` selects, and warns if it is approximate. `is_live` tells
// that the recording has their IR.
bool history_source_open(struct history_source *source, struct database *recording,
                         const struct function_instance *where, bool is_live,
                         const struct ir_settings *wanted, const struct replay_options *options,
                         struct row_notes *notes, struct error *error);
void history_source_close(struct history_source *source);

// One entry of a timeline: a run of a pass, a change of the IR, or both.
struct moment {
  struct history_entry entry;
  const char *pass, *pipeline_name; // the second may be NULL
  int64_t run;                      // which run of this pass it is, from 1; 0 if it is no run
  bool is_change;
  int64_t step; // the number of changes so far, this one included
  size_t stage; // an index into the timeline's `stages`
  size_t state; // the index of the latest moment, up to this one, that has a text
};

// The moments from one run of the optimizer or of the code generator.
struct stage_history {
  const struct history_source *source;
  int64_t row;
  bool is_codegen;
  size_t first_moment;
  struct history_list list;
  struct buffer bytes;
};

// All zeros is an empty one.
struct timeline {
  VECTOR(struct moment) moments;
  VECTOR(struct stage_history) stages;
  struct map runs;
  struct arena arena;

  struct packer packer; // reads the texts of one stage, from start to end
  struct buffer packed, marks, printed, decoded;
  struct ir_rows rows;
  size_t next_unread; // the index of a moment, plus one; 0 before any is read
};

// Appends the history of a function of the source's database.
void timeline_extend(struct timeline *timeline, const struct history_source *source,
                     int64_t function);

// Reads the function's IR at a moment; fastest in order. Damage marks the database as failed.
void timeline_read(struct timeline *timeline, size_t moment, unsigned style, struct ir_text *text);

// Reads two moments so that they can be compared, even if they are of different stages.
void timeline_read_pair(struct timeline *timeline, size_t from, size_t to, unsigned style,
                        struct ir_text *before, struct ir_text *after);

static inline const struct history_source *timeline_source(const struct timeline *timeline,
                                                           const struct moment *moment) {
  return timeline->stages.items[moment->stage].source;
}

// The moment of the optimizer's last change to the IR, or 0 if it made none.
size_t timeline_optimized(const struct timeline *timeline);

void timeline_free(struct timeline *timeline);

// ---- The history of the function that a user names, before and after an LTO link

struct history_request {
  struct subject_request subject;
  struct replay_options replay;
};

// It must not move while it is open.
struct function_history {
  struct subject subject;
  struct history_source sources[2];
  size_t source_count;
  struct timeline timeline;
};

// Close it even if this fails. Closing fails if a history was damaged.
bool function_history_open(struct function_history *history, struct database *recording,
                           const struct history_request *request, struct row_notes *notes,
                           struct error *error);
bool function_history_close(struct function_history *history, struct error *error);

static inline const char *history_form_name(enum log_ir_form form) {
  return form == LOG_FORM_IR ? "ir" : form == LOG_FORM_MIR ? "mir" : "deleted";
}

// Whether opening it would be tried, and not refused. For "Next:" hints.
bool function_history_is_available(struct database *recording,
                                   const struct subject_request *request);
