// The causes that only one language has. Each function is asked first, about every loop and call of
// its language, when verdict->obstacle and verdict->kind have been set from LLVM's reasons. It
// returns the cause, or NULL to leave the verdict to the explanations that all languages share.
#include "advise/cause.h"

static const struct {
  unsigned languages;
  const char *(*explain)(struct verdict *verdict);
} explainers[] = {
    {LANGUAGES_OF_CLANG, cause_in_directives},
    {LANGUAGES_OF_CLANG | LANGUAGE_RUST | LANGUAGE_ZIG, cause_in_flags},
    {LANGUAGE_RUST | LANGUAGE_ZIG, cause_in_rust_or_zig},
    {LANGUAGE_JULIA | LANGUAGE_PYTHON, cause_in_jit},
};

const char *cause_in_language(struct verdict *verdict) {
  const char *cause = NULL;
  for (size_t i = 0; !cause && i < COUNT_OF(explainers); i++)
    cause = explainers[i].languages & verdict->language ? explainers[i].explain(verdict) : NULL;
  return cause;
}
