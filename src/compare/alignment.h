// Lines up the passes that ran on a function in two builds, to find where its IR first differs.
#pragma once

#include "compare/comparison.h"
#include "model/timeline.h"

// A run of a pass on both sides, or on one.
struct joint_step {
  size_t moments[SIDES]; // for each build, the index of its latest moment up to this step
  bool ran[SIDES];
  bool has_same_text;
  bool has_same_operations; // the same instructions in the same order, whatever their operands
};

typedef VECTOR(struct joint_step) joint_step_list;

// The first step is the two inputs. Free the list.
joint_step_list alignment_make(struct timeline *const timelines[SIDES]);

// Hashes each line so that the same instruction matches across builds. Without `with_values`, the
// names of values such as %12 are ignored.
void alignment_identify_lines(struct ir_text *text, bool with_values);

// Appends the hunks of a unified diff between the two texts after a step.
void alignment_append_diff(struct buffer *out, struct timeline *const timelines[SIDES],
                           const struct joint_step *step);

// How many different !tbaa tags the function's input has. Accesses with different tags may be
// taken not to alias.
size_t alignment_count_alias_tags(struct timeline *timeline);
