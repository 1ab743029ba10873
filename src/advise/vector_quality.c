// Gets the IR of a vectorized loop's function, and puts the loop's flaws into words.
#include "advise/vector_quality.h"

#include "model/timeline.h"

// The IR is taken as the vectorizer left it. Later, unrolling may remove the vector loop, and the
// SLP vectorizer may put vectors into scalar loops.
static struct vector_quality judge_history(struct timeline *timeline,
                                           const struct vector_subject *subject) {
  size_t vectorized = 0, emitted = 0;
  for (size_t i = 0; i < timeline->moments.count; i++) {
    const struct moment *moment = &timeline->moments.items[i];
    if (moment->is_change && (strcmp(moment->pass, "LoopVectorizePass") == 0 ||
                              strcmp(moment->pass, "Loop Vectorization") == 0))
      vectorized = i;
    if (moment->is_change && moment->entry.form == LOG_FORM_MIR)
      emitted = i;
  }
  if (!vectorized)
    return (struct vector_quality){0};
  SCOPED(ir_text) text = {0}, code = {0};
  timeline_read(timeline, vectorized, IR_LITERAL, &text);
  if (emitted)
    timeline_read(timeline, emitted, IR_LITERAL, &code);
  return vector_quality_of_text(
      &text, &timeline->stages.items[timeline->moments.items[vectorized].stage].list.files,
      emitted ? buffer_string(&code.bytes) : NULL, subject);
}

// Several modules may have the function. Under LTO, only the link vectorizes it.
struct vector_quality vector_quality_in(struct database *recording,
                                        const struct vector_subject *subject) {
  struct vector_quality quality = {0};
  struct history_source source = {.database = recording};
  SQL_FOR_EACH(row, recording,
               "SELECT DISTINCT f.id FROM history JOIN function f ON f.id = function_id"
               " JOIN symbol s ON s.id = symbol_id WHERE text = ? ORDER BY f.id",
               subject->symbol) {
    if (quality.lanes)
      continue;
    SCOPED(timeline) timeline = {0};
    timeline_extend(&timeline, &source, column_integer(row, 0));
    quality = judge_history(&timeline, subject);
  }
  return quality;
}

struct vector_quality vector_quality_by_replay(struct replay *replay,
                                               const struct vector_subject *subject) {
  replay->settings = (struct settings){.collect = COLLECT_IR | COLLECT_DIGESTS,
                                       .ir.symbols = {map_hash_string(subject->symbol, 0)}};
  replay->is_cached = replay->recompile.accepts_other_modules = true;
  replay->recompile.wants_only_vectorizer = true;
  return rerun_run(&replay->job, IGNORE_ERROR) && replay->result.handle
             ? vector_quality_in(&replay->result, subject)
             : (struct vector_quality){0};
}

// ---- In words

const char *vector_flaw_name(enum vector_flaw flaw) {
  static const char *const names[] = {
      [VECTOR_CALLS] = "scalar-call",    [VECTOR_LANEWISE] = "lane-by-lane",
      [VECTOR_BRANCHES] = "lane-branch", [VECTOR_GATHERS] = "gather",
      [VECTOR_SCATTERS] = "scatter",     [VECTOR_REMAINDER] = "remainder",
      [VECTOR_NARROW] = "narrow"};
  return names[flaw];
}

const char *vector_flaw_describe(struct arena *arena, const struct vector_quality *quality,
                                 enum vector_flaw flaw) {
  static const char *const around[][2] = {
      [VECTOR_CALLS] = {"it calls `", "` once for each lane"},
      [VECTOR_LANEWISE] = {"this CPU does ", " one lane at a time"},
      [VECTOR_BRANCHES] = {"it branches for each lane, to do what is under a condition", ""},
      [VECTOR_GATHERS] = {"it gathers elements that are not adjacent, with ", ""},
      [VECTOR_SCATTERS] = {"it scatters elements that are not adjacent, with ", ""},
      [VECTOR_REMAINDER] = {"",
                            " of its samples are outside the vector loop, in the scalar copy that "
                            "runs the last iterations, or all of them if the arrays overlap"},
      [VECTOR_NARROW] = {"its vectors have ", ""}};
  const struct vector_detail *detail = &quality->details[flaw];
  if (!(quality->flaws >> flaw & 1))
    return NULL;
  return arena_format(arena, "%s%s%s%s", around[flaw][0], detail->what, around[flaw][1],
                      detail->line ? arena_format(arena, " (line %u)", detail->line) : "");
}

const char *vector_quality_describe(struct arena *arena, const struct vector_quality *quality) {
  const char *all = NULL;
  for (enum vector_flaw flaw = 0; flaw < VECTOR_FLAWS; flaw++) {
    const char *one = vector_flaw_describe(arena, quality, flaw);
    all = all && one ? arena_format(arena, "%s; %s", all, one) : one ? one : all;
  }
  return all;
}
