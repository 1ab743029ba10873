// The passes that ran on a function, and its texts: from live IR where the recording has that, and
// else from a replay.
#pragma once

#include "formats/ir_text.h"
#include "model/subject.h"
#include "rerun/replay.h"
#include "store/history.h"

// Where the histories of a module's functions are. It must not move while it is open.
struct history_source {
  struct database *database; // the recording, or the result of `replay`
  int64_t module;            // there; 0 if it has no other
  struct replay replay;
  struct {
    const char *doubt; // why it is approximate, in the notes' arena; NULL if it is exact
  } trace;
  struct incarnation where;
};

// Opens it for the functions that `wanted` selects, and warns if it is approximate. `is_live` tells
// that the recording has their IR.
bool history_source_open(struct history_source *source, struct database *recording,
                         const struct incarnation *where, bool is_live,
                         const struct ir_settings *wanted, const struct replay_options *options,
                         struct row_notes *notes, struct error *error);
void history_source_close(struct history_source *source);

// A run of a pass, or a change, or both.
struct moment {
  struct history_entry entry;
  const char *pass, *pipeline_name; // the second may be NULL
  int64_t run;                      // counts those of this pass, from 1; 0 if it is none
  bool is_change;
  int64_t step;          // the changes up to and with this moment; the first text is step 0
  size_t stretch, state; // `state` is the moment that has the text as of this one
};

// The history of one stage.
struct stretch_of_history {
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
  VECTOR(struct stretch_of_history) stretches;
  struct map runs;
  struct arena arena;

  struct packer packer; // reads the texts of one stretch, from start to end
  struct buffer packed, marks, printed, decoded;
  size_t next_unread; // a moment, plus one; 0 before any is read
};

// Appends the history of a function of the source's database.
void timeline_extend(struct timeline *timeline, const struct history_source *source,
                     int64_t function);

// The function as of a moment. Reading in order is cheap. Damage fails the source's database.
void timeline_read(struct timeline *timeline, size_t moment, unsigned style, struct ir_text *text);

static inline const struct history_source *timeline_source(const struct timeline *timeline,
                                                           const struct moment *moment) {
  return timeline->stretches.items[moment->stretch].source;
}

// The moment of the last text that the optimizer left or, if it never saw the function, the first.
size_t timeline_optimized(const struct timeline *timeline);

void timeline_free(struct timeline *timeline);

// ---- The whole life of the function that a user names

struct history_request {
  struct subject_request subject;
  struct replay_options replay;
};

// It must not move while it is open.
struct life {
  struct subject subject;
  struct history_source sources[2];
  size_t source_count;
  struct timeline timeline;
};

// Close it even if this fails. Closing fails if a history was damaged.
bool life_open(struct life *life, struct database *recording, const struct history_request *request,
               struct row_notes *notes, struct error *error);
bool life_close(struct life *life, struct error *error);
