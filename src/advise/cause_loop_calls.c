// Explains the "calls" that keep a loop from being vectorized. To LLVM, a copy of a struct and the
// guard of a local static are calls too. A cause names a call only if the source has it.
#include "advise/c/syntax.h"
#include "advise/cause.h"
#include "base/text.h"

#include <fnmatch.h>

// The inliner has a remark on each direct call. If the call came with an inlined function, and its
// callee has no body, only that function has the remark.
static const struct note *call_at(const struct verdict *verdict, struct spot place) {
  const struct note *found = NULL;
  VECTOR_FOR_EACH(note, &cause_notes(verdict)->notes)
    if ((*note)->outcome == OUTCOME_NOT_INLINED && (*note)->callee && place.line &&
        spot_equals((*note)->places[0], place))
      found = *note;
  const struct note *elsewhere = evidence_of_call(verdict->evidence, place);
  return found                                                       ? found
         : elsewhere && strcmp(elsewhere->name, "NoDefinition") == 0 ? elsewhere
                                                                     : NULL;
}

// Where a reason is: " on line 4". If `name` is not what the loop calls there, adds what it does
// call, which is an inlined function or a macro.
static const char *point_at_reason(struct verdict *verdict, const struct note *reason,
                                   const char *name, const char *role) {
  struct spot place = cause_place(verdict, reason), in_loop = cause_place_in_loop(verdict, reason);
  const char *where = cause_point_at(verdict, place, role),
             *operand = cause_operand_at(verdict, place);
  if (!spot_equals(place, in_loop))
    return SAY("%s (inlined with %s)", where,
               cause_mention(verdict, in_loop, "the call", "inlined"));
  const char *last = strrchr(name, ':');
  return operand && text_ends_with(operand, ")") && !strstr(operand, last ? last + 1 : name) &&
                 verdict->language & LANGUAGES_OF_CLANG
             ? SAY(" in `%s`%s", operand, where)
             : where;
}

// The calls that clang adds by itself, which the source does not have.
static const char *in_added_call(struct verdict *verdict, const struct note *reason,
                                 const char *callee) {
  static const struct {
    const char *symbols, *kind, *what, *guess;
  } added[] = {
      {"__cxa_guard_*", "guard",
       "the guard of a local static, which checks that it is initialized, runs in every iteration",
       "read the static into a local variable before the loop"},
      {"@(_ZT[HW]*|__tls_init)", "guard",
       "the check that a thread_local is initialized runs in every iteration",
       "read the thread_local into a local variable before the loop"},
      {"__@(mul|div)[sdxt]c3", "complex",
       "a product or quotient of complex numbers has a slow path for NaN and infinity",
       "if all values are finite, write it out on the real and imaginary parts"},
      {"__@(ub|a|m|t|hwa)san_*", "disabled", "the build has `-fsanitize`, which adds a check",
       NULL},
  };
  for (size_t i = 0; i < COUNT_OF(added); i++)
    if (fnmatch(added[i].symbols, callee, FNM_EXTMATCH) == 0) {
      verdict->kind = added[i].kind;
      verdict->guess = added[i].guess;
      return SAY("%s,%s", added[i].what,
                 point_at_reason(verdict, reason, "", "added by the compiler"));
    }
  return NULL;
}

static const char *in_math_call(struct verdict *verdict, const struct note *reason,
                                const char *callee) {
  if (!(verdict->language & LANGUAGES_OF_CLANG) ||
      fnmatch(
          "@(?(a)@(sin|cos|tan)?(h)|atan2|cbrt|erf?(c)|exp?(2|10|m1)|fmod|hypot|ldexp|[lt]gamma|"
          "log?(2|10|1p)|pow|sqrt|fabs|floor|ceil|?(l|ll)r@(int|ound)|trunc|fm@(a|ax|in))?([fl])",
          callee, FNM_EXTMATCH) != 0)
    return NULL;
  const char *name =
      SAY("`%s`%s", callee, point_at_reason(verdict, reason, callee, "stays a call"));
  if (verdict_has_flag(verdict, "-fno-builtin -ffreestanding"))
    return cause_blame_flag(
        verdict, verdict_has_flag(verdict, "-ffreestanding") ? NULL : "-fbuiltin",
        SAY("%s stays a call, because the build has `-fno-builtin` or `-ffreestanding`", name));
  bool may_set_errno =
      verdict_has_flag(verdict, "-fmath-errno") || !verdict_has_flag(verdict, "-emit-* -S");
  verdict->kind = may_set_errno ? "errno" : "math";
  return !may_set_errno
             ? SAY("%s has no vector form, unless a vector math library gives it one", name)
         : text_after(callee, "sqrt") ? SAY("%s may set errno, so it stays a call", name)
                                      : SAY("%s may set errno, so it stays a call, and only a "
                                            "vector math library has a vector form of it",
                                            name);
}

// The function that a loop at this place became a call of, such as "llvm.memcpy.p0.p0.i64"; or
// NULL.
static const char *idiom_at(const struct verdict *verdict, struct spot place) {
  VECTOR_FOR_EACH(function, &verdict->evidence->all)
    VECTOR_FOR_EACH(note, &(*function)->notes)
      if ((*note)->kind == NOTE_IDIOM && spot_equals((*note)->places[0], place))
        return (*note)->callee ? (*note)->callee : "strlen";
  return NULL;
}

// LLVM's "call" has no remark of the inliner, so it is an intrinsic or a call through a pointer.
// Only the source tells which.
static const char *in_operation(struct verdict *verdict, const struct note *reason) {
  struct spot place = reason->places[0];
  if (!place.line)
    return !verdict->place.line ? NULL
                                : "an operation that LLVM gives no line for, such as a copy of a "
                                  "struct, has no vector form";
  const struct source *source = source_cache_get(verdict->sources, place.file);
  struct node node =
      source && source->language & LANGUAGES_OF_CLANG
          ? node_around(tree_node_at(source, source_offset(source, place.line, place.column)),
                        "call_expression assignment_expression declaration gnu_asm_expression "
                        "binary_expression " LOOP_TYPES)
          : (struct node){0};
  struct node callee = node_field(node, "function");
  const char *name = node_text(&verdict->arena, callee);
  bool is_block = fnmatch("*mem@(cpy|move|set)*", name, FNM_EXTMATCH) == 0;
  const char *strict =
      node_exists(node) && !is_block ? cause_in_strict_floats(verdict, reason) : NULL;
  if (strict)
    return strict;
  // An imported file, or one with a filter, may lack the inliner's remarks.
  const char *math = in_math_call(verdict, reason, name);
  if (math)
    return math;
  const char *where = point_at_reason(verdict, reason, is_block ? name : "", "has no vector form");
  if (node_is(node, "gnu_asm_expression")) {
    verdict->kind = "other";
    return SAY("it has inline assembly%s, which has no vector form", where);
  }
  const char *idiom = node_exists(node) && !node_exists(callee) ? idiom_at(verdict, place) : NULL;
  if (idiom && !strstr(idiom, "mem"))
    return SAY("LLVM made a call of `%s` of the inner loop%s", idiom, where);
  if (is_block || idiom || node_is(node, "declaration") ||
      node_text_is(node_field(node, "operator"), "=")) {
    verdict->kind = "copy";
    verdict->guess = "if the size is small and constant, assign the bytes or members one by one";
    return SAY(
        "%s%s copies or fills a block of memory. That has no vector form, unless its size is "
        "a constant 1, 2, 4 or 8 bytes",
        is_block ? SAY("`%s`", name)
        : idiom  ? "the inner loop"
                 : "the assignment",
        where);
  }
  // A plain name is a pointer's if it is declared as a variable, and may else be a macro's. A
  // member of which the inliner says nothing is a pointer, or is virtual.
  bool is_pointer = node_is(callee, "identifier")
                        ? c_is_local(callee)
                        : verdict->evidence->calls.count && node_exists(callee) &&
                              !node_is(callee, "qualified_identifier template_function");
  if (is_pointer)
    return SAY("it calls `%s`%s through a pointer, so LLVM does not know what that does", name,
               where);
  if (fnmatch("*[a-z]*", name, 0) == 0)
    return SAY("it calls `%s`%s, which has no vector form", name, where);
  verdict->kind = "other";
  const char *operand = cause_operand_at(verdict, cause_place(verdict, reason));
  return SAY("%s%s has no vector form",
             operand && text_ends_with(operand, ")") ? SAY("an operation in `%s`", operand)
                                                     : "an operation",
             where);
}

const char *cause_in_calls(struct verdict *verdict, const struct note *first) {
  const struct note *site = verdict->site;
  for (size_t i = 0; i < site->reason_count; i++) {
    const struct note *call = site->reasons[i]->entry == first->entry
                                  ? call_at(verdict, site->reasons[i]->places[0])
                                  : NULL;
    if (call && !verdict->calls.count) // a call with a name tells more than an intrinsic
      first = site->reasons[i];
    if (call)
      VECTOR_PUSH(&verdict->calls, call);
  }
  const struct note *call = call_at(verdict, first->places[0]);
  if (!call)
    return in_operation(verdict, first);
  const char *cause = in_added_call(verdict, first, call->callee);
  if (cause)
    return cause;
  int64_t others = (int64_t)verdict->calls.count - 1;
  const char *more = others ? SAY("; it has %lld more call%s", COUNTED(others)) : "";
  if ((cause = in_math_call(verdict, first, call->callee)))
    return SAY("%s%s", cause, more);
  const char *name = short_name(&verdict->arena, call->callee);
  return SAY("it calls `%s`%s, which was not inlined because %s%s", name,
             point_at_reason(verdict, first, name, "stays a call"),
             cause_why_not_inlined(verdict, call), more);
}
