// The verdict on one loop or call: what happened, why, and what would change it.
#pragma once

#include "advise/dossier.h"
#include "model/syntax.h"
#include "rerun/replay.h"

// A piece of source that is to blame.
struct exhibit {
  struct spot place;
  const char *role; // a few words
};

struct experiment {
  string_list assumptions; // none: it checked that the build's outcome comes again
  const char *change;      // in words
  const char *scope;       // "extract" or "module"
  bool works;
  const char *result; // LLVM's word
};

struct verdict {
  // Given.
  const struct dossier *dossier;
  const struct note *site;
  struct spot place; // in the user's own code, if it is anywhere there
  const struct stored_function *function;
  const struct stored_module *module;
  struct source_cache *sources;

  // verdict_explain() sets these.
  enum language language;
  const struct source *source; // of the place, or NULL
  struct loop_syntax loop;
  enum obstacle obstacle;
  const char *kind; // of the cause, as one word; NULL unless it is a miss
  const char *cause;
  VECTOR(struct exhibit) exhibits;
  VECTOR(const struct note *) calls; // not inlined: the site itself, or those that block its loop
  bool has_proven_dependence;

  // verdict_advise() sets these.
  VECTOR(struct experiment) experiments;
  bool is_verified, has_no_fix; // neither: the advice could not be tried
  const char *advice, *promise; // NULL if there is none
  const char *result;           // LLVM's word once the advice is taken
  const char *hint;             // a rewrite to think about, where nothing works
  const char *caveat;           // why nothing is verified
  bool has_edit;                // whether these two are all of the advice
  string_list flags;
  const char *patch;

  struct arena arena;
};

// cause.c. The statement that a loop's site belongs to, or none.
struct loop_syntax verdict_find_loop(const struct source *source, const struct note *site,
                                     struct spot place);
void verdict_explain(struct verdict *verdict);

// From 0 to 100: how likely a miss is to have a cheap fix that matters.
unsigned verdict_prospect(const struct note *site);

// search.c. With no experiments, the advice is not tried. Only for a miss.
struct experiments;
void verdict_advise(struct verdict *verdict, struct experiments *experiments);

void verdict_free(struct verdict *verdict);

// A symbol's source name without its parameters, and if it is long without its template arguments.
const char *short_name(struct arena *arena, const char *symbol);

// "`a`, `b` and `c`".
const char *verdict_join(struct verdict *verdict, const string_list *names);
