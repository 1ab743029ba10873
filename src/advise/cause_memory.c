// Explains which loads and stores keep a loop from being vectorized.
#include "advise/cause.h"
#include "advise/loop_variables.h"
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

// A store inside a macro is located at the macro's use, so its operand ends with ")". And LLVM
// calls it a call where the source copies a struct.
static const char *name_clobber(struct verdict *verdict, const struct note *clobber) {
  const char *operand = cause_operand_at(verdict, clobber->other);
  const char *kind = !operand || !text_ends_with(operand, ")") ? "store to"
                     : strcmp(clobber->name, "store") == 0     ? "store in"
                                                               : "call of";
  return SAY("the %s %s", kind,
             cause_mention(verdict, clobber->other, "memory", "might write there"));
}

static bool holds(const string_list *names, const char *name) {
  VECTOR_FOR_EACH(other, names)
    if (strcmp(*other, name) == 0)
      return true;
  return false;
}

// A reloaded value has the same address in every iteration: for `im->px[i]`, it is `im->px`. But
// for `end[k]` it is the element, if the loop does not change `k`.
static const char *reloaded_at(struct verdict *verdict, struct spot place) {
  const char *operand = cause_operand_at(verdict, place);
  SCOPED(loop_variables) variables = loop_variables_of(verdict);
  struct node element = node_around(
      tree_node_at(verdict->source, source_offset(verdict->source, place.line, place.column)),
      "subscript_expression");
  if (!operand || (node_holds(variables.loop, element) &&
                   strcmp(node_text(&verdict->arena, element), operand) == 0 &&
                   !loop_variable_in(&variables, element)))
    return operand;
  return arena_copy(&verdict->arena, operand, strcspn(operand, "["));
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
    const char *name = verdict->source ? reloaded_at(verdict, place) : NULL;
    if (name && name[0] && !holds(&names, name)) {
      VECTOR_PUSH(&names, name);
      cause_point_at(verdict, place, "loaded again in every iteration");
    }
  }
  const char *values = names.count ? verdict_join(verdict, &names) : "a value that it needs";
  if (!is_any || (!names.count && cause_has_reason(verdict, "NoInductionVariable")))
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

// LLVM locates the load of `table->items[i]` at `table`, and of `(*out)[i]` inside the brackets.
static struct node element_at(struct verdict *verdict, struct spot place) {
  const struct source *source = source_cache_get(verdict->sources, place.file);
  if (!source || !(source->language & LANGUAGES_OF_CLANG))
    return (struct node){0};
  size_t at = source_offset(source, place.line, place.column);
  struct node node = tree_node_at(source, at), element = node_around(node, "subscript_expression");
  if (node_exists(c_target(node)))
    element = c_target(node);
  else if (node_span(element).start != at)
    return (struct node){0};
  return node_is(element, "subscript_expression") ? element : (struct node){0};
}

const char *cause_in_address(struct verdict *verdict, const struct note *reason) {
  struct spot place = cause_place(verdict, reason);
  const char *operand = cause_operand_at(verdict, place);
  if (!operand || strcmp(reason->name, "CantIdentifyArrayBounds") != 0)
    return NULL;
  struct node element = element_at(verdict, place);
  operand = node_exists(element) ? node_text(&verdict->arena, element) : operand;
  const char *array = arena_copy(&verdict->arena, operand, strcspn(operand, "["));
  const char *access =
      SAY("`%s`%s", operand, cause_point_at(verdict, place, "its range is not known"));
  if (node_is_same(c_target(node_parent(element)), element)
          ? node_exists(element)
          : verdict->loop.whole.end &&
                syntax_stores_to(verdict->source, verdict->loop.whole, array)) {
    verdict->kind = "dependence";
    return SAY(
        "there may be a dependence between iterations: the loop writes `%s`, and %s may be an "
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
  const char *one = cause_operand_at(verdict, reason->other),
             *other = cause_operand_at(verdict, cause_place(verdict, reason));
  if (!verdict->has_proven_dependence && one && other && strcmp(one, other) == 0)
    return SAY("there may be a dependence between iterations: several may update the same element "
               "through %s",
               cause_mention(verdict, cause_place(verdict, reason), "", "read and written"));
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
