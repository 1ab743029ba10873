// The root cause, from the remarks alone. The vectorizer often names only a symptom: that it cannot
// count a loop's iterations, say, where LICM knows that the bound is loaded again each time, and
// GVN knows which store is to blame for that.
#include "advise/cause.h"
#include "base/path.h"
#include "base/text.h"
#include "model/remark_rank.h"

// ---- Pointing at the source

const struct function_notes *cause_notes(const struct verdict *verdict) {
  return evidence_of_function(verdict->evidence, verdict->function->symbol);
}

struct spot cause_place(const struct verdict *verdict, const struct note *note) {
  return note_place(note, verdict->place.file);
}

struct spot cause_spot_of(struct node node) {
  size_t at = node_span(node).start;
  return (struct spot){node.source->file, source_line_at(node.source, at),
                       source_column_at(node.source, at)};
}

bool cause_has_reason(const struct verdict *verdict, const char *name) {
  for (size_t i = 0; i < verdict->site->reason_count; i++)
    if (strcmp(verdict->site->reasons[i]->name, name) == 0)
      return true;
  return false;
}

struct spot cause_place_in_loop(const struct verdict *verdict, const struct note *note) {
  for (size_t i = 0; verdict->loop.whole.end && i < note->place_count; i++)
    if (cause_is_in_loop(verdict, note->places[i]))
      return note->places[i];
  return cause_place(verdict, note);
}

bool cause_is_in_loop(const struct verdict *verdict, struct spot place) {
  if (!place.line || place.file != verdict->place.file)
    return false;
  if (verdict->loop.whole.end) {
    size_t at = source_offset(verdict->source, place.line, place.column);
    return at >= verdict->loop.whole.start && at < verdict->loop.whole.end;
  }
  for (size_t i = 0; i < verdict->site->reason_count; i++)
    if (cause_place(verdict, verdict->site->reasons[i]).line == place.line)
      return true;
  return place.line == verdict->place.line;
}

// In Rust and Zig, LLVM's place for a loop may be that of an operand in it. A remark at that place
// is about the whole loop, and must not blame the operand.
static bool is_loop_itself(const struct verdict *verdict, struct spot place) {
  return spot_equals(place, verdict->place) &&
         !(verdict->kind && strcmp(verdict->kind, "check") == 0);
}

const char *cause_operand_at(struct verdict *verdict, struct spot place) {
  const struct source *source = source_cache_get(verdict->sources, place.file);
  if (!source || !place.line || !place.column || is_loop_itself(verdict, place) ||
      (place.file != verdict->place.file && remark_file_is_foreign(place.file)))
    return NULL;
  struct span span = syntax_operand(source, source_offset(source, place.line, place.column));
  return span.end ? source_quote(&verdict->arena, source, span) : NULL;
}

const char *cause_point_at(struct verdict *verdict, struct spot place, const char *role) {
  if (!place.line || !place.file || is_loop_itself(verdict, place))
    return "";
  bool is_known = false;
  VECTOR_FOR_EACH(blamed, &verdict->blamed_places)
    is_known |= spot_equals(blamed->place, place);
  if (!is_known)
    VECTOR_PUSH(&verdict->blamed_places, (struct blamed_place){place, role});
  return place.file == verdict->place.file
             ? SAY(" on line %u", place.line)
             : SAY(" at %s:%u", path_basename(place.file->path), place.line);
}

const char *cause_mention(struct verdict *verdict, struct spot place, const char *otherwise,
                          const char *role) {
  const char *operand = cause_operand_at(verdict, place);
  return SAY("%s%s", operand ? SAY("`%s`", operand) : otherwise,
             cause_point_at(verdict, place, role));
}

// ---- Loops

static enum obstacle obstacle_of(const struct note *reason) {
  return reason->entry                       ? reason->entry->obstacle
         : strstr(reason->name, "EarlyExit") ? OBSTACLE_EXIT
                                             : OBSTACLE_OTHER;
}

// The reason whose obstacle is first in enum obstacle, among those after `above`. May be NULL.
static const struct note *main_reason(const struct note *site, enum obstacle above) {
  const struct note *best = NULL;
  for (size_t i = 0; i < site->reason_count; i++)
    if (obstacle_of(site->reasons[i]) > above &&
        (!best || obstacle_of(site->reasons[i]) < obstacle_of(best)))
      best = site->reasons[i];
  return best;
}

static const char *meaning_of(const struct note *reason) {
  const char *said = text_after(reason->message, "loop not vectorized: ");
  return reason->entry ? reason->entry->meaning : said ? said : reason->message;
}

static const char *in_general(struct verdict *verdict, const struct note *reason) {
  const char *meaning = meaning_of(reason);
  const char *where = cause_point_at(
      verdict, cause_place(verdict, reason),
      obstacle_of(reason) == OBSTACLE_FLOAT_ORDER ? "must be done in order" : "here");
  return where[0] ? SAY("%s (%s)", meaning, where + strlen(" on ")) : meaning;
}

static const char *blame(struct verdict *verdict, const struct note *reason) {
  const struct note *address = main_reason(verdict->site, OBSTACLE_ADDRESS - 1);
  bool has_address = address && obstacle_of(address) == OBSTACLE_ADDRESS;
  const char *cause = NULL;
  switch (verdict->obstacle) {
  case OBSTACLE_CALL:
    return cause_in_calls(verdict, reason);
  case OBSTACLE_DEPENDENCE:
    return cause_in_dependence(verdict, reason);
  case OBSTACLE_FLOAT_ORDER:
    return verdict->language & LANGUAGES_OF_CLANG ? cause_in_float_pragma(verdict, reason) : NULL;
  case OBSTACLE_EXIT:
    cause = cause_in_check(verdict);
    return cause ? cause : cause_in_exits(verdict, meaning_of(reason));
  case OBSTACLE_COUNT:
    cause = cause_in_aliasing(verdict, has_address);
    cause = cause ? cause : cause_in_check(verdict);
    return cause ? cause : cause_in_exits(verdict, meaning_of(reason));
  case OBSTACLE_CARRIED:
    return cause_in_carried(verdict, reason);
  case OBSTACLE_COST:
    return cause_in_cost(verdict, meaning_of(reason));
  case OBSTACLE_SIZE: // the build does not optimize for size, or cause_in_flags() would have said
                      // so
    return "LLVM expects it to run rarely, or only a few iterations, and so adds neither checks at "
           "run time nor a second loop for the last iterations";
  case OBSTACLE_ADDRESS:
    cause = cause_in_aliasing(verdict, true);
    return cause ? cause : cause_in_address(verdict, reason);
  default:
    return NULL;
  }
}

// Sets the obstacle and the kind of a missed loop from its main reason.
static void classify_missed_loop(struct verdict *verdict) {
  static const char *const kinds[] = {[OBSTACLE_DISABLED] = "disabled",
                                      [OBSTACLE_CALL] = "call",
                                      [OBSTACLE_DEPENDENCE] = "dependence",
                                      [OBSTACLE_FLOAT_ORDER] = "float-order",
                                      [OBSTACLE_VOLATILE] = "volatile",
                                      [OBSTACLE_EXIT] = "early-exit",
                                      [OBSTACLE_COUNT] = "trip-count",
                                      [OBSTACLE_CARRIED] = "dependence",
                                      [OBSTACLE_ADDRESS] = "alias",
                                      [OBSTACLE_CONTROL] = "control-flow",
                                      [OBSTACLE_SIZE] = "size",
                                      [OBSTACLE_OTHER] = "other",
                                      [OBSTACLE_COST] = "cost"};
  const struct note *reason = main_reason(verdict->site, OBSTACLE_NONE);
  verdict->obstacle = reason ? obstacle_of(reason) : OBSTACLE_NONE;
  verdict->kind = kinds[reason ? verdict->obstacle : OBSTACLE_DISABLED];
}

static const char *explain_missed_loop(struct verdict *verdict) {
  const struct note *reason = main_reason(verdict->site, OBSTACLE_NONE);
  if (!reason)
    return "the vectorizer gave no reason, as when it is off: at -O1 and -Oz, or by a flag";
  const char *cause = blame(verdict, reason);
  return cause ? cause : in_general(verdict, reason);
}

static const char *explain_replaced_loop(struct verdict *verdict) {
  if (strcmp(verdict->site->name, "NeverExecutes") == 0)
    return "it is never reached, and was removed";
  VECTOR_FOR_EACH(note, &cause_notes(verdict)->notes) {
    struct spot place =
        (*note)->kind == NOTE_IDIOM ? cause_place(verdict, *note) : (struct spot){0};
    // Without the source, accept a loop-idiom remark up to two lines below the loop's first line.
    if (!cause_is_in_loop(verdict, place) &&
        (verdict->loop.whole.end || !place.line || place.line - verdict->place.line > 2))
      continue;
    const char *callee = (*note)->callee ? (*note)->callee : "";
    callee = text_after(callee, "llvm.") ? callee + strlen("llvm.") : callee[0] ? callee : "strlen";
    return SAY("it became a call of %.*s", (int)strcspn(callee, "."), callee);
  }
  return "its result is computed in closed form, or is not needed";
}

// A loop that came with a library's function is shown at the user's call, where no loop is written.
static void note_library_loop(struct verdict *verdict) {
  struct spot own = verdict->site->places[0];
  if (outcome_is_of_call(verdict->site->outcome) || verdict->loop.whole.end || !own.file ||
      own.file == verdict->place.file || !verdict->source)
    return;
  verdict->library_loop = own;
  struct span call = syntax_operand(
      verdict->source, source_offset(verdict->source, verdict->shown.line, verdict->shown.column));
  const char *callee =
      call.end && verdict->shown.column ? source_quote(&verdict->arena, verdict->source, call) : "";
  verdict->cause =
      SAY("this loop is in a library (%s:%u), and was inlined %s; %s",
          path_basename(own.file->path), own.line,
          text_ends_with(callee, ")") ? SAY("with `%s`", callee) : "on this line", verdict->cause);
}

void verdict_explain(struct verdict *verdict) {
  const struct note *site = verdict->site;
  verdict->source = source_cache_get(verdict->sources, verdict->place.file);
  verdict->language =
      verdict->place.file ? language_of_path(verdict->place.file->path) : LANGUAGE_OTHER;
  if (verdict->source && verdict->shown.line && !outcome_is_of_call(site->outcome))
    verdict->loop = syntax_loop(verdict->source, source_offset(verdict->source, verdict->shown.line,
                                                               verdict->shown.column));
  if (outcome_is_miss(site->outcome) && !outcome_is_of_call(site->outcome))
    classify_missed_loop(verdict);
  else if (site->outcome == OUTCOME_NOT_INLINED)
    cause_classify_call(verdict);
  const char *cause = cause_in_language(verdict);
  verdict->cause = cause                               ? cause
                   : outcome_is_of_call(site->outcome) ? cause_of_call(verdict)
                   : outcome_is_miss(site->outcome)    ? explain_missed_loop(verdict)
                   : site->outcome == OUTCOME_REPLACED ? explain_replaced_loop(verdict)
                                                       : site->message;
  note_library_loop(verdict);
}
