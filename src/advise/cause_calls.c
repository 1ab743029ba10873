// Explains why a call was not inlined, and which calls keep a loop from being vectorized.
#include "advise/cause.h"
#include "advise/rust_rewrites.h"
#include "base/text.h"
#include "model/function_syntax.h"

static const char *why_not_inlined(struct verdict *verdict, const struct note *call) {
  static const char *const reasons[][2] = {
      {"definition is unavailable", "its body is not in this module"},
      {"noinline call site", "this call is marked not to be inlined"},
      {"noinline", "it is marked not to be inlined"},
      {"recursive", "it is recursive"},
      {"varargs", "it takes a variable number of arguments"},
      {"conflicting attributes", "it is built for another CPU, or with other sanitizers"},
      {"interposable", "the linker may replace it with another definition"},
      {"optnone", "optimization is off for it or for its caller"},
      {"dynamic alloca", "it allocates a variable amount of stack"},
      {"indirect branch", "it has a computed goto"},
      {"returns twice", "it calls setjmp"},
  };
  const char *features = rust_features_of_callee(verdict, call);
  if (features)
    return SAY("it needs the target feature %s, which its caller is not compiled with", features);
  if (note_is_cold_call(call))
    return SAY("the call is on a path that LLVM takes for cold, where the threshold is only %lld",
               (long long)call->threshold);
  if (strcmp(call->name, "TooCostly") == 0)
    return SAY("it is too large: its cost reached %lld, and the threshold here is %lld",
               (long long)call->cost, (long long)call->threshold);
  const char *because = strstr(call->message, " because ");
  for (size_t i = 0; i < COUNT_OF(reasons); i++)
    if (strstr(because ? because : call->message, reasons[i][0]))
      return reasons[i][1];
  return call->entry ? call->entry->meaning : call->message;
}

void cause_classify_call(struct verdict *verdict) {
  const struct note *call = verdict->site;
  verdict->kind = strcmp(call->name, "TooCostly") == 0      ? "size"
                  : strcmp(call->name, "NoDefinition") == 0 ? "no-definition"
                                                            : "never";
  VECTOR_PUSH(&verdict->calls, call);
}

const char *cause_of_call(struct verdict *verdict) {
  const struct note *call = verdict->site;
  const char *name = short_name(&verdict->arena, call->callee ? call->callee : "?");
  if (call->outcome == OUTCOME_INLINED)
    return strcmp(call->name, "AlwaysInline") == 0
               ? SAY("`%s` is marked to be inlined always", name)
               : SAY("`%s` costs %lld, below the threshold of %lld", name, (long long)call->cost,
                     (long long)call->threshold);
  struct spot callee = call->other;
  const struct source *source = source_cache_get(verdict->sources, callee.file);
  struct span head = node_span(
      function_name(function_defined_at(source, callee.line, call->callee ? call->callee : "")));
  callee.line = head.end ? source_line_at(source, head.start) : callee.line;
  cause_point_at(verdict, callee, "the callee");
  return SAY("`%s` stays a call, because %s", name, why_not_inlined(verdict, call));
}

static const struct note *call_at(const struct verdict *verdict, struct spot place) {
  const struct note *found = NULL;
  VECTOR_FOR_EACH(note, &cause_notes(verdict)->notes)
    if ((*note)->outcome == OUTCOME_NOT_INLINED && (*note)->callee && place.line &&
        spot_equals((*note)->places[0], place))
      found = *note;
  return found;
}

const char *cause_in_calls(struct verdict *verdict, const struct note *first) {
  const struct note *site = verdict->site;
  size_t count = 0;
  for (size_t i = 0; i < site->reason_count; i++) {
    if (site->reasons[i]->entry != first->entry)
      continue;
    const struct note *call = call_at(verdict, site->reasons[i]->places[0]);
    if (call)
      VECTOR_PUSH(&verdict->calls, call);
    count++;
  }
  const struct note *call = call_at(verdict, first->places[0]);
  struct spot place = cause_place(verdict, first);
  const char *more =
      count > 1 ? SAY("; it has %zu more call%s", count - 1, text_plural((int64_t)count - 1)) : "";
  // A call with no inliner remark is an intrinsic, which may compile to instructions, not a call.
  const char *name = call ? SAY("`%s`%s", short_name(&verdict->arena, call->callee),
                                cause_point_at(verdict, place, "stays a call"))
                          : cause_mention(verdict, place, "a function", "has no vector form");
  if (strstr(first->message, "library call")) {
    verdict->kind = "errno";
    return SAY("%s may set errno or has no vector form, so it stays a call%s", name, more);
  }
  return call ? SAY("it calls %s, which was not inlined because %s%s", name,
                    why_not_inlined(verdict, call), more)
              : SAY("it calls %s, which has no vector form%s", name, more);
}
