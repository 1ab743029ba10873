// Finds where the author has forbidden an optimization in C or C++.
#include "advise/cause.h"

// LLVM blames its cost model even where a pragma on the line above asks for a width of 1.
static bool has_scalar_pragma(const struct verdict *verdict) {
  if (!verdict->source || verdict->shown.line < 2)
    return false;
  struct span line = source_line(verdict->source, verdict->shown.line - 1);
  const char *text = verdict->source->text.bytes + line.start;
  size_t length = line.end - line.start;
  return memmem(text, length, "pragma", strlen("pragma")) &&
         (memmem(text, length, "vectorize_width(1)", strlen("vectorize_width(1)")) ||
          memmem(text, length, "vectorize(disable)", strlen("vectorize(disable)")));
}

const char *cause_in_directives(struct verdict *verdict) {
  if (verdict->site->outcome != OUTCOME_INTERLEAVED || !has_scalar_pragma(verdict))
    return NULL;
  verdict->obstacle = OBSTACLE_DISABLED;
  verdict->kind = "disabled";
  return "its pragma allows interleaving only, and no vectors";
}
