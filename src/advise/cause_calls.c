// Explains why a call was not inlined.
#include "advise/cause.h"
#include "advise/rust/rewrites.h"
#include "base/text.h"
#include "model/hotness.h"

#include "model/function_syntax.h"
const char *cause_why_not_inlined(struct verdict *verdict, const struct note *call) {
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

bool cause_callee_is_marked(struct verdict *verdict, const struct note *call) {
  return node_exists(
      cause_attribute_of(function_defined_at(source_cache_get(verdict->sources, call->other.file),
                                             call->other.line, call->callee ? call->callee : ""),
                         "noinline __noinline__"));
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
  callee.line = function_name_line(source, callee.line, call->callee ? call->callee : "");
  cause_point_at(verdict, callee, "the callee");
  struct database *database = verdict->sources->database;
  verdict->is_idle = call->other.file && call->callee &&
                     SQL_RUN(database, "SELECT 1 FROM sample WHERE count > 0 LIMIT 1") &&
                     !hotness_of_symbol(database, call->callee);
  return SAY("`%s` stays a call, because %s%s", name, cause_why_not_inlined(verdict, call),
             verdict->is_idle ? ". The profile has no sample in it, so it ran rarely or never"
                              : "");
}
