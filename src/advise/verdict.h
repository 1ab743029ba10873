// The verdict on one loop or call: what happened, why, and what would change it.
#pragma once

#include "advise/evidence.h"
#include "model/syntax.h"
#include "rerun/replay.h"

// A piece of source that is to blame.
struct blamed_place {
  struct spot place;
  const char *role; // a few words
};

struct experiment {
  string_list assumptions; // empty for the run that only repeats the build
  const char *change;      // in words
  const char *scope;       // "extract" or "module"
  bool works;
  const char *result; // LLVM's message
};

struct verdict {
  // The caller sets these.
  const struct evidence *evidence;
  const struct note *site;
  struct spot place; // LLVM's location, moved into the user's code if possible
  struct spot shown; // the location to print: for a loop, its keyword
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
  VECTOR(struct blamed_place) blamed_places;
  VECTOR(const struct note *) calls; // not inlined: the site itself, or those that block its loop
  bool has_proven_dependence;

  // verdict_advise() sets these.
  VECTOR(struct experiment) experiments;
  bool is_verified, has_no_fix; // both false if the advice could not be tried
  const char *advice, *promise; // NULL if there is none
  const char *result;           // LLVM's message once the advice is taken
  const char *hint;             // a rewrite to think about, where nothing works
  const char *caveat;           // why nothing is verified
  bool has_edit;                // whether `flags` and `patch` are all of the advice
  string_list flags;
  const char *patch;

  struct arena arena;
};

// cause.c: finds the cause, from the remarks alone.
void verdict_explain(struct verdict *verdict);

// From 0 to 100: how likely a miss is to have a cheap fix that matters.
unsigned verdict_prospect(const struct note *site);

// search.c. Call it only for a miss. If `experiments` is NULL, the advice is not tried.
struct experiments;
void verdict_advise(struct verdict *verdict, struct experiments *experiments);

void verdict_free(struct verdict *verdict);

// A symbol's source name without its parameters, and if it is long without its template arguments.
const char *short_name(struct arena *arena, const char *symbol);

// Joins names as "`a`, `b` and `c`".
const char *verdict_join(struct verdict *verdict, const string_list *names);
