// Explains what is wrong with a loop that LLVM did vectorize.
#include "advise/cause.h"
#include "advise/experiments.h"
#include "advise/vector_samples.h"
#include "base/clock.h"
#include "store/trust.h"

#define CHEAP_REPLAY_NS (5 * (int64_t)SECOND)

struct vector_subject verdict_vector_subject(const struct verdict *verdict) {
  struct span loop = verdict->loop.whole;
  uint32_t line = verdict->shown.line;
  return (struct vector_subject){
      verdict->function->symbol,
      verdict->module->target,
      verdict->place.file->path,
      {line, loop.end ? source_line_at(verdict->source, loop.end - 1) : line}};
}

// Returns why it cannot, or NULL.
static const char *read_quality(struct verdict *verdict, const struct experiments *experiments,
                                const struct vector_subject *subject) {
  verdict->quality = vector_quality_in(experiments->database, subject);
  if (verdict->quality.lanes)
    return NULL;
  SCOPED(replay) replay =
      replay_of(experiments->database, verdict->module->id, experiments->options);
  if (!experiments->uses_whole_modules &&
      SQL_RUN(experiments->database, "SELECT optimizer_ns + codegen_ns FROM module WHERE id = ?",
              verdict->module->id) > CHEAP_REPLAY_NS)
    return "its module takes long to replay; --whole-module allows that";
  verdict->quality = vector_quality_by_replay(&replay, subject);
  return verdict->quality.lanes ? NULL
         : replay.result.handle ? "a replay does not show a vector loop there"
                                : "its module cannot be replayed; see `optscope replay`";
}

void verdict_judge_vectors(struct verdict *verdict, const struct experiments *experiments) {
  if (verdict->site->outcome != OUTCOME_VECTORIZED || verdict->kind || !verdict->place.file ||
      !verdict->function->symbol || strcmp(verdict->module->phase, "jit") == 0)
    return;
  struct vector_subject subject = verdict_vector_subject(verdict);
  const char *obstacle = read_quality(verdict, experiments, &subject);
  if (obstacle) {
    verdict->caveat = SAY("its vector code was not examined: %s", obstacle);
    return;
  }
  struct vector_quality *quality = &verdict->quality;
  if (trust_source(experiments->database, verdict->place.file->id))
    vector_samples_judge(experiments->database, &subject, verdict->place.file->shown, quality);
  if (!quality->flaws)
    return;
  verdict->kind = vector_flaw_name((enum vector_flaw)__builtin_ctz(quality->flaws));
  verdict->cause =
      SAY("%s, but %s", verdict->cause, vector_quality_describe(&verdict->arena, quality));
  for (enum vector_flaw flaw = 0; flaw < VECTOR_FLAWS; flaw++)
    if (quality->flaws >> flaw & 1)
      cause_point_at(verdict, (struct spot){verdict->place.file, quality->details[flaw].line, 0},
                     vector_flaw_name(flaw));
}
