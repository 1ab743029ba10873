// Proposes to change the lines that pull in much library code.
//
// Lines of one known kind need the same code, so it goes only if all of them change. They make one
// change together. Any other line stands alone, and claims only what no other line needs.
#include "advise/build/inclusive_claims.h"
#include "advise/library_uses.h"
#include "base/text.h"

// For a line of no known kind there is only general advice, which needs a larger reason.
#define LEAST_SHARE_WITHOUT_RULE 0.05

static void claim(struct build_change *change, const struct library_use *use) {
  VECTOR_FOR_EACH(part, &use->origin->parts) {
    double all_ns = (double)MAX(stage_costs_total(part->pulled_in), 1);
    change_claim_stages(change, part->process, part->pulled_in,
                        use->rule ? 1 - use->rule->kept_share : (double)part->only_ns / all_ns);
  }
}

static struct build_change change_for(const struct library_use *use) {
  return (struct build_change){
      "library",         use->origin->line ? use->function->node.file : NULL,
      use->origin->line, use->cause,
      use->advice,       .subject = jit_cache_subject(use->function->host, use->function_name)};
}

// Whether it has added an edit of the line.
static bool add_edit(struct build_survey *survey, const struct library_use *use,
                     splice_list *splices) {
  size_t before = splices->count;
  struct node place = use->rule->edit
                          ? survey_node_at(survey, use->function->node.file, use->origin->line)
                          : (struct node){0};
  if (node_exists(place))
    use->rule->edit(survey->arena, place, splices);
  return splices->count > before;
}

// If any line has an edit, the change is of those lines. Else it is advice on all of them.
static void propose_for_rule(struct build_survey *survey, const struct library_uses *uses,
                             const struct library_rule *rule) {
  SCOPED_VECTOR(const struct library_use *) all = {0}, edited = {0};
  splice_list splices = {0};
  VECTOR_FOR_EACH(use, &uses->all) {
    if (use->rule == rule)
      VECTOR_PUSH(&all, use);
    if (use->rule == rule && add_edit(survey, use, &splices))
      VECTOR_PUSH(&edited, use);
  }
  const __typeof__(all) *chosen = edited.count ? &edited : &all;
  struct build_change change = {0};
  VECTOR_FOR_EACH(use, chosen) {
    if (use == chosen->items)
      change = change_for(*use);
    claim(&change, *use);
  }
  if (chosen->count > 1)
    change.advice = arena_format(survey->arena, "%s, here and in %lld other place%s of this kind",
                                 change.advice, COUNTED(chosen->count - 1));
  change.splices = splices;
  change.promise = splices.count ? rule->promise : NULL;
  survey_add(survey, change);
}

void propose_less_library_code(struct build_survey *survey) {
  SCOPED(library_uses) uses;
  library_uses_find(&uses, survey->recording, &survey->cost, NULL, survey->arena);
  SCOPED(map) rules = {0};
  VECTOR_FOR_EACH(use, &uses.all) {
    int64_t only_ns = 0;
    VECTOR_FOR_EACH(part, &use->origin->parts)
      only_ns += part->only_ns;
    if (use->rule && map_add(&rules, (uintptr_t)use->rule)) {
      propose_for_rule(survey, &uses, use->rule);
    } else if (!use->rule && use->origin->line &&
               cost_share(&survey->cost, only_ns) >= LEAST_SHARE_WITHOUT_RULE) {
      struct build_change change = change_for(use);
      claim(&change, use);
      survey_add(survey, change);
    }
  }
}
