// The verdict on one loop or call: what happened, why, and what would change it.
#pragma once

#include "advise/checks.h"
#include "advise/evidence.h"
#include "advise/fix.h"
#include "advise/vector_quality.h"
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
  const char *scope;       // "extract", "module" or "compiler"
  bool works;
  const char *result; // LLVM's message
};

// How far a miss's advice has been checked.
enum advice_status {
  ADVICE_UNTRIED,
  ADVICE_NO_FIX,       // there is none: nothing that was tried works
  ADVICE_ON_IR,        // it works on the stored IR, and the compiler could not be run
  ADVICE_NEEDS_TIMING, // the compiler makes vectors with it, but poor ones
  ADVICE_VERIFIED,     // the user's compiler does the optimization with it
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
  const char *kind; // of the cause, as one word; NULL if there is nothing to fix
  const char *cause;
  VECTOR(struct blamed_place) blamed_places;
  VECTOR(const struct note *) calls; // not inlined: the site itself, or those that block its loop
  bool has_proven_dependence;
  bool is_idle; // the profile has no sample in the call's callee
  struct spot
      library_loop; // where the loop is written, if that is in a library that the user calls
  const char *undoing_flag; // if a flag of the build is the cause: the one that undoes it
  const char *guess;        // advice that follows from this very cause, or NULL

  struct vector_quality quality; // verdict_judge_vectors() sets it
  struct checks checks;          // verdict_explain() guesses; verdict_count_checks() counts

  // verdict_advise() sets these.
  VECTOR(struct experiment) experiments;
  enum advice_status status;
  struct fix fix;     // its advice is NULL if there is none
  const char *result; // LLVM's message once the advice is taken
  const char *hint;   // a rewrite to think about, where nothing works
  const char *caveat; // why nothing is verified
  const char
      *overlap_place; // of a call for which a promise that pointers do not overlap is withheld

  fix_list fixes; // verdict_list_fixes() sets it

  string_list command;           // the compile's words, once verdict_command() has read them
  struct c_expansion *expansion; // once c_expansion_of() has made it
  struct arena arena;
};

// cause.c: finds the cause, from the remarks alone.
void verdict_explain(struct verdict *verdict);

// cause_vectors.c. If a vectorized loop has flaws, gives it a kind and adds them to its cause. This
// may replay the module.
struct experiments;
void verdict_judge_vectors(struct verdict *verdict, const struct experiments *experiments);
struct vector_subject verdict_vector_subject(const struct verdict *verdict);

// cause_checks.c. Adds to the cause which bounds and overflow checks are left in a loop of Rust or
// Zig. This may replay the module.
void verdict_count_checks(struct verdict *verdict, const struct experiments *experiments);

// From 0 to 100: how likely a miss is to have a cheap fix that matters.
unsigned verdict_prospect(const struct note *site);

// search.c. Call it only if it has a kind. If `experiments` is NULL, the advice is not tried.
void verdict_advise(struct verdict *verdict, struct experiments *experiments);

// search.c: lists all fixes that are worth timing, the most promising first. Some are not verified,
// and may not even compile. It may be called for a loop that was vectorized, too.
void verdict_list_fixes(struct verdict *verdict, struct experiments *experiments);

// The process that compiled the verdict's source, which under LTO is not the link. And the words of
// its command, followed by those of clang's front end.
int64_t verdict_process(const struct verdict *verdict);
const string_list *verdict_command(struct verdict *verdict);

// Whether a word of verdict_command() matches one of the `patterns`. They are separated by spaces,
// and are for fnmatch() with FNM_EXTMATCH.
bool verdict_has_flag(struct verdict *verdict, const char *patterns);

void verdict_free(struct verdict *verdict);

// A symbol's source name without its parameters, and if it is long without its template arguments.
const char *short_name(struct arena *arena, const char *symbol);

// Joins names as "`a`, `b` and `c`".
const char *verdict_join(struct verdict *verdict, const string_list *names);
