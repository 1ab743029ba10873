// The assembly of a recorded module, from a replay.
#pragma once

#include "formats/ir_text.h"
#include "model/subject.h"
#include "rerun/replay.h"

// Runs a replay that has not run yet, or takes its result from the cache.
bool assembly_of_module(struct replay *replay, struct buffer *text, struct error *error);

// Appends the lines of one function. False if the module has no code for it.
bool assembly_cut_function(const char *module, const char *symbol, bool with_debug,
                           struct buffer *out);

// The assembly of the function that a user names. All zeros is an empty one.
struct function_assembly {
  struct subject subject;
  const struct function_instance *where; // the part of `subject` that was emitted
  bool is_exact;
  struct buffer text;
};

enum assembly_style { ASSEMBLY_PLAIN, ASSEMBLY_WITH_DEBUG, ASSEMBLY_WITH_PLACES };

// Replays the module that emitted the function. Free `text` even if this fails.
bool assembly_of_function(struct function_assembly *assembly, struct database *recording,
                          const struct subject_request *subject,
                          const struct replay_options *options, enum assembly_style style,
                          struct row_notes *notes, struct error *error);

// Turns a text made with ASSEMBLY_WITH_PLACES into lines that have their places and inlined calls.
// Their files are numbered from 1 in `files`, whose strings go into `arena`.
void assembly_read_places(const char *commented, struct ir_text *text, string_list *files,
                          struct arena *arena);
