// The root cause, from the remarks alone. The vectorizer often names only a symptom: that it cannot
// count a loop's iterations, say, where LICM knows that the bound is loaded again each time, and
// GVN knows which store is to blame for that.
#include "advise/cause.h"
#include "base/path.h"
#include "base/text.h"

struct loop_syntax verdict_find_loop(const struct source *source, const struct note *site,
                                     struct spot place) {
  if (!source || !place.line || outcome_is_of_call(site->outcome))
    return (struct loop_syntax){0};
  size_t at = source_offset(source, place.line, place.column);
  if (source->language & LANGUAGES_OF_CLANG)
    return syntax_loop(source, at);
  // Other front ends leave a loop at the place of any of its instructions. That of an iterator
  // belongs to a `for` on the same line, or else is a loop of the library's.
  const struct stored_file *own = site->places[0].file;
  return own && own != place.file && strstr(own->path, "/iter")
             ? syntax_loop_on_line(source, place.line)
             : syntax_loop_around(source, at);
}

// ---- Pointing at the source

const struct function_notes *cause_notes(const struct verdict *verdict) {
  return dossier_function(verdict->dossier, verdict->function->symbol);
}

struct spot cause_place(const struct verdict *verdict, const struct note *note) {
  return note_place(note, verdict->place.file);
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

// Rust and Zig may place a loop at one of its operands, and then so are the remarks on all of it.
static bool is_loop_itself(const struct verdict *verdict, struct spot place) {
  return spot_equals(place, verdict->place) &&
         !(verdict->kind && strcmp(verdict->kind, "check") == 0);
}

const char *cause_operand_at(struct verdict *verdict, struct spot place) {
  const struct source *source = source_cache_get(verdict->sources, place.file);
  if (!source || !place.line || !place.column || is_loop_itself(verdict, place))
    return NULL;
  struct span span = syntax_operand(source, source_offset(source, place.line, place.column));
  return span.end ? source_quote(&verdict->arena, source, span) : NULL;
}

const char *cause_point_at(struct verdict *verdict, struct spot place, const char *role) {
  if (!place.line || !place.file || is_loop_itself(verdict, place))
    return "";
  bool is_known = false;
  VECTOR_FOR_EACH(exhibit, &verdict->exhibits)
    is_known |= spot_equals(exhibit->place, place);
  if (!is_known)
    VECTOR_PUSH(&verdict->exhibits, (struct exhibit){place, role});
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

// The most telling of the reasons that come after `above`, or NULL.
static const struct note *main_reason(const struct note *site, enum obstacle above) {
  const struct note *best = NULL;
  for (size_t i = 0; i < site->reason_count; i++)
    if (obstacle_of(site->reasons[i]) > above &&
        (!best || obstacle_of(site->reasons[i]) < obstacle_of(best)))
      best = site->reasons[i];
  return best;
}

static const char *in_general(struct verdict *verdict, const struct note *reason) {
  const char *said = text_after(reason->message, "loop not vectorized: ");
  const char *meaning = reason->entry ? reason->entry->meaning : said ? said : reason->message;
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
  case OBSTACLE_EXIT:
    return cause_in_check(verdict);
  case OBSTACLE_COUNT:
    cause = cause_in_aliasing(verdict, has_address);
    return cause ? cause : cause_in_check(verdict);
  case OBSTACLE_ADDRESS:
    cause = cause_in_aliasing(verdict, true);
    return cause ? cause : cause_in_address(verdict, reason);
  default:
    return NULL;
  }
}

static const char *explain_missed_loop(struct verdict *verdict) {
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
  if (!reason) {
    verdict->kind = "disabled";
    return "the vectorizer gave no reason, as when it is off: at -O1 and -Oz, or by a flag";
  }
  verdict->obstacle = obstacle_of(reason);
  verdict->kind = kinds[verdict->obstacle];
  const char *cause = blame(verdict, reason);
  return cause ? cause : in_general(verdict, reason);
}

static const char *explain_replaced_loop(struct verdict *verdict) {
  if (strcmp(verdict->site->name, "NeverExecutes") == 0)
    return "it is never reached, and was removed";
  VECTOR_FOR_EACH(note, &cause_notes(verdict)->notes) {
    struct spot place =
        (*note)->kind == NOTE_IDIOM ? cause_place(verdict, *note) : (struct spot){0};
    // Without the source, a store just below the loop's first line will do.
    if (!cause_is_in_loop(verdict, place) &&
        (verdict->loop.whole.end || !place.line || place.line - verdict->place.line > 2))
      continue;
    const char *callee = (*note)->callee ? (*note)->callee : "";
    callee = text_after(callee, "llvm.") ? callee + strlen("llvm.") : callee[0] ? callee : "strlen";
    return SAY("it became a call of %.*s", (int)strcspn(callee, "."), callee);
  }
  return "its result is computed in closed form, or is not needed";
}

void verdict_explain(struct verdict *verdict) {
  const struct note *site = verdict->site;
  verdict->source = source_cache_get(verdict->sources, verdict->place.file);
  verdict->language =
      verdict->place.file ? language_of_path(verdict->place.file->path) : LANGUAGE_OTHER;
  verdict->loop = verdict_find_loop(verdict->source, site, verdict->place);
  verdict->cause = outcome_is_of_call(site->outcome)         ? cause_of_call(verdict)
                   : site->outcome == OUTCOME_NOT_VECTORIZED ? explain_missed_loop(verdict)
                   : site->outcome == OUTCOME_REPLACED       ? explain_replaced_loop(verdict)
                                                             : site->message;
}
