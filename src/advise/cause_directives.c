// Finds where the author has forbidden an optimization: by a flag of the build, which gives the
// kind "disabled", or by a pragma or an attribute, which gives "pragma". LLVM seldom says so. After
// `vectorize(disable)` it blames its cost model, and under FENV_ACCESS a call.
#include "advise/cause.h"
#include "advise/pragmas.h"
#include "base/text.h"

// ---- Flags

const char *cause_blame_flag(struct verdict *verdict, const char *undoing_flag, const char *cause) {
  verdict->kind = "disabled";
  verdict->undoing_flag = undoing_flag;
  return cause;
}

// `level` is as in the table `module`, such as "O1".
static const char *flag_of_level(struct verdict *verdict, const char *level) {
  return verdict->language == LANGUAGE_RUST ? SAY("-Copt-level=%s", level + 1)
         : verdict->language == LANGUAGE_ZIG
             ? (level[1] == '2' ? "-OReleaseFast" : "-OReleaseSmall")
             : SAY("-%s", level);
}

static const char *in_level(struct verdict *verdict) {
  const char *level = SQL_TEXT(&verdict->arena, verdict->sources->database,
                               "SELECT printf('%s', opt_level) FROM module WHERE process_id = ? "
                               "ORDER BY id = ? DESC LIMIT 1",
                               verdict_process(verdict), verdict->module->id);
  bool is_off = verdict->obstacle == OBSTACLE_NONE || cause_has_reason(verdict, "MissedForceOnly");
  bool is_small = level && (strcmp(level, "Os") == 0 || strcmp(level, "Oz") == 0);
  if (is_off && level && (strcmp(level, "O1") == 0 || strcmp(level, "Oz") == 0))
    return cause_blame_flag(
        verdict, flag_of_level(verdict, "O2"),
        SAY("the build has `%s`, at which the vectorizer is off", flag_of_level(verdict, level)));
  if (is_off && verdict_has_flag(verdict, "-emit-obj -emit-llvm* -S") &&
      !verdict_has_flag(verdict, "-vectorize-loops"))
    return cause_blame_flag(verdict, "-fvectorize",
                            "the build turns the vectorizer off, with `-fno-vectorize`");
  if (is_off && verdict_has_flag(verdict, "?(-C)no-vectorize-loops"))
    return cause_blame_flag(verdict, NULL,
                            "the build turns the vectorizer off, with `-Cno-vectorize-loops`");
  if (is_small && (verdict->obstacle == OBSTACLE_SIZE || verdict->obstacle == OBSTACLE_COST))
    return cause_blame_flag(
        verdict, flag_of_level(verdict, "O2"),
        SAY("the build has `%s`, so LLVM adds neither checks at run time nor a second loop for the "
            "last iterations, and without those it expects no gain",
            flag_of_level(verdict, level)));
  return NULL;
}

const char *cause_in_flags(struct verdict *verdict) {
  const struct note *site = verdict->site;
  if (!outcome_is_miss(site->outcome))
    return NULL;
  if (!outcome_is_of_call(site->outcome))
    return in_level(verdict);
  // These flags have clang mark functions as the attribute would.
  if (!strstr(site->message, "noinline function attribute") ||
      cause_callee_is_marked(verdict, site))
    return NULL;
  const char *name = short_name(&verdict->arena, site->callee ? site->callee : "?");
  if (verdict_has_flag(verdict, "-fno-inline"))
    return cause_blame_flag(verdict, NULL,
                            SAY("`%s` stays a call, because the build has `-fno-inline`", name));
  if (verdict_has_flag(verdict, "-fno-inline-functions"))
    return cause_blame_flag(
        verdict, "-finline-functions",
        SAY("`%s` stays a call, because the build has `-fno-inline-functions`", name));
  return NULL;
}

// ---- Pragmas and attributes

static const char *blame_pragma(struct verdict *verdict, struct pragma pragma, const char *effect) {
  verdict->kind = "pragma";
  verdict->obstacle = OBSTACLE_DISABLED;
  const char *where = cause_point_at(verdict, pragma.place, "the author's choice");
  verdict->guess = SAY("if its reason no longer holds, remove `%s`%s", pragma.text, where);
  return SAY("`%s`%s %s", pragma.text, where, effect);
}

// Looks where the operation of a reason is written, which may be in an inlined function.
static struct pragma pragma_on(struct verdict *verdict, const struct note *reason, const char *on,
                               const char *off) {
  struct spot place = reason->places[0];
  const struct source *source = source_cache_get(verdict->sources, place.file);
  if (!source || !place.line)
    return (struct pragma){0};
  // A reason without a place of its own has the loop's, and the pragma may be in the loop's body.
  size_t at = spot_equals(place, verdict->place) && verdict->loop.whole.end
                  ? verdict->loop.body
                  : source_offset(source, place.line, place.column);
  return pragma_in_force(verdict, source, at, on, off);
}

const char *cause_in_float_pragma(struct verdict *verdict, const struct note *reason) {
  struct pragma pragma =
      pragma_on(verdict, reason, "*@(clangfp*reassociate?off|float_control?precise,on)*",
                "*@(clangfp*reassociate?on|float_control?precise,off|float_control?pop)*");
  return pragma.text
             ? blame_pragma(
                   verdict, pragma,
                   "forbids another order of floating-point operations, which vectors would need")
             : NULL;
}

#define STRICT_FLOATS                                                                              \
  "makes each floating-point operation keep its exceptions or rounding mode, and LLVM does not "   \
  "vectorize those"

// Each such operation is a call of an intrinsic in the IR.
const char *cause_in_strict_floats(struct verdict *verdict, const struct note *reason) {
  static const char *const flags[][2] = {
      {"-ffp-model=strict", "-ffp-model=precise"},
      {"-frounding-math", "-fno-rounding-math"},
      {"-ftrapping-math", "-fno-trapping-math"},
      {"-ffp-exception-behavior=strict", "-ffp-exception-behavior=ignore"},
      {"-ffp-exception-behavior=maytrap", "-ffp-exception-behavior=ignore"}};
  struct pragma pragma = pragma_on(verdict, reason,
                                   "*@(FENV_ACCESSON|fenv_access?on|FENV_ROUNDFE_[DTU][OP]|clangfp*"
                                   "exceptions?[ms]|float_control?except,on)*",
                                   "*@(FENV_ACCESSOFF|fenv_access?off|exceptions?ignore|float_"
                                   "control?except,off|float_control?pop)*");
  if (pragma.text)
    return blame_pragma(verdict, pragma, STRICT_FLOATS);
  for (size_t i = 0; i < COUNT_OF(flags); i++)
    if (verdict_has_flag(verdict, flags[i][0]))
      return cause_blame_flag(verdict, flags[i][1],
                              SAY("the build has `%s`, which " STRICT_FLOATS, flags[i][0]));
  return NULL;
}

struct node cause_attribute_of(struct node function, const char *names) {
  struct node mark = node_find_name(function, names);
  return node_span(mark).end <= node_span(node_field(function, "body")).start ? mark
                                                                              : (struct node){0};
}

static const char *in_size_attribute(struct verdict *verdict, size_t at) {
  struct node mark =
      cause_attribute_of(node_around(tree_node_at(verdict->source, at), "function_definition"),
                         "cold __cold__ minsize __minsize__");
  return node_exists(mark)
             ? blame_pragma(
                   verdict, (struct pragma){node_text(&verdict->arena, mark), cause_spot_of(mark)},
                   "has its function optimized for size, so LLVM adds neither checks at run "
                   "time nor a second loop for the last iterations")
             : NULL;
}

const char *cause_in_directives(struct verdict *verdict) {
  enum outcome outcome = verdict->site->outcome;
  if (!outcome_is_miss(outcome) || outcome_is_of_call(outcome))
    return NULL;
  if (verdict->loop.whole.end) {
    size_t at = verdict->loop.whole.start;
    struct pragma pragma = pragma_before(verdict, verdict->source, at,
                                         "*@(clangloop*vectorize?disable[)]|clangloop*vectorize_"
                                         "width?1?(,fixed)[)]|omp*simd*simdlen?1[)])*");
    if (pragma.text)
      return blame_pragma(verdict, pragma,
                          outcome == OUTCOME_INTERLEAVED
                              ? "allows interleaving only, and no vectors"
                              : "turns vectorizing off");
    const char *cause = verdict->obstacle == OBSTACLE_SIZE || verdict->obstacle == OBSTACLE_COST
                            ? in_size_attribute(verdict, at)
                            : NULL;
    if (cause)
      return cause;
  }
  if (cause_has_reason(verdict, "MissedExplicitlyDisabled") ||
      cause_has_reason(verdict, "AllDisabled"))
    verdict->kind = "pragma";
  return NULL;
}
