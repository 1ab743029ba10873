// Explains which loads and stores keep a loop from being vectorized.
#include "advise/cause.h"
#include "base/text.h"

enum { MOST_NAMED = 3 };

static const struct note *clobber_of(const struct verdict *verdict, const struct note *reload) {
  const struct note *found = NULL;
  VECTOR_FOR_EACH(note, &cause_notes(verdict)->notes)
    if ((*note)->kind == NOTE_CLOBBER && spot_equals((*note)->places[0], reload->places[0]) &&
        (*note)->other.line && !(found && cause_is_in_loop(verdict, found->other)))
      found = *note;
  return found && (cause_is_in_loop(verdict, found->other) ||
                   found->other.file != verdict->place.file)
             ? found
             : NULL;
}

// A store inside a macro is located at the macro's use, so its operand ends with ")".
static const char *name_clobber(struct verdict *verdict, const struct note *clobber) {
  const char *operand = cause_operand_at(verdict, clobber->other);
  const char *kind = strcmp(clobber->name, "store") != 0       ? "call of"
                     : operand && text_ends_with(operand, ")") ? "store in"
                                                               : "store to";
  return SAY("the %s %s", kind,
             cause_mention(verdict, clobber->other, "memory", "might write there"));
}

static bool holds(const string_list *names, const char *name) {
  VECTOR_FOR_EACH(other, names)
    if (strcmp(*other, name) == 0)
      return true;
  return false;
}

// A reloaded value has the same address in every iteration: for `im->px[i]`, it is `im->px`.
static const char *reloaded_at(struct verdict *verdict, struct spot place) {
  const char *operand = cause_operand_at(verdict, place);
  return operand ? arena_copy(&verdict->arena, operand, strcspn(operand, "[")) : NULL;
}

const char *cause_in_aliasing(struct verdict *verdict, bool has_address) {
  SCOPED_LIST(string_list) names = {0};
  const struct note *clobber = NULL;
  bool is_bound = false, is_any = false;
  VECTOR_FOR_EACH(note, &cause_notes(verdict)->notes) {
    struct spot place =
        (*note)->kind == NOTE_RELOAD ? cause_place(verdict, *note) : (struct spot){0};
    bool in_head = place.line == verdict->place.line;
    if (!cause_is_in_loop(verdict, place) || !(has_address || in_head) || names.count == MOST_NAMED)
      continue;
    is_any = true;
    is_bound |= in_head && verdict->obstacle == OBSTACLE_COUNT;
    clobber = clobber ? clobber : clobber_of(verdict, *note);
    const char *name = reloaded_at(verdict, place);
    if (name && name[0] && !holds(&names, name)) {
      VECTOR_PUSH(&names, name);
      cause_point_at(verdict, place, "loaded again in every iteration");
    }
  }
  const char *values = names.count ? verdict_join(verdict, &names) : "a value that it needs";
  if (!is_any)
    return NULL;
  verdict->kind = "alias";
  const char *culprit = clobber && cause_is_in_loop(verdict, clobber->other)
                            ? name_clobber(verdict, clobber)
                            : "a store in the loop";
  return SAY("%s may alias %s, so %s loaded again in every iteration, and %s", culprit, values,
             names.count > 1 ? "they are" : "it is",
             is_bound ? "the number of iterations is not known"
                      : "the addresses are not known ahead");
}

const char *cause_in_address(struct verdict *verdict, const struct note *reason) {
  struct spot place = cause_place(verdict, reason);
  const char *operand = cause_operand_at(verdict, place);
  if (!operand || strcmp(reason->name, "CantIdentifyArrayBounds") != 0)
    return NULL;
  const char *array = arena_copy(&verdict->arena, operand, strcspn(operand, "["));
  const char *access = cause_mention(verdict, place, "", "its range is not known");
  if (verdict->loop.whole.end && syntax_stores_to(verdict->source, verdict->loop.whole, array)) {
    verdict->kind = "dependence";
    return SAY("there is a dependence between iterations: the loop writes `%s`, and %s may be an "
               "element that an earlier iteration wrote",
               array, access);
  }
  verdict->kind = "alias";
  return SAY(
      "%s may alias another access in the loop, and no check at run time can tell, because its "
      "address does not move by a fixed step",
      access);
}

const char *cause_in_dependence(struct verdict *verdict, const struct note *reason) {
  if (strcmp(reason->name, "UnsafeDep") != 0)
    return NULL;
  verdict->has_proven_dependence = strstr(reason->message, "loop carried") != NULL;
  const char *first =
      cause_mention(verdict, reason->other, "an access", "one end of the dependence");
  const char *second =
      cause_mention(verdict, cause_place(verdict, reason), "another", "the other end");
  return verdict->has_proven_dependence ? SAY("there is a real dependence between iterations: %s "
                                              "and %s reach the same memory, "
                                              "too few iterations apart",
                                              first, second)
                                        : SAY("there may be a dependence between iterations: %s "
                                              "and %s are in the same object, "
                                              "at a distance that is not known",
                                              first, second);
}
