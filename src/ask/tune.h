// `tune`: tries fixes on the user's build and benchmark, and keeps those that make it faster.
//
//   tune_baseline.c    builds, records and profiles the unchanged program in a scratch tree
//   tune_candidates.c  lists the fixes of its hot sites, and the flags for its whole build
//   tune_trial.c       builds a set of fixes, checks its output, and times it against another set
//   tune_search.c      chooses which sets to try, and confirms the best one
//   tune_patch.c       turns a set into edited files, flags and a patch
//   tune_answer.c      the rows and the summary
//   tune_question.c    the command's options, and these steps in order
#pragma once

#include "advise/build_files.h"
#include "ask/saved.h"
#include "rerun/benchmark.h"

// What the text form gives as `text_form_data`, and gets back besides the rows.
struct tune_report {
  void (*log)(const char *line); // is called with a line for each finished step
  string_list summary;           // paragraphs
  const char *patch;             // its text, or NULL if nothing is kept
  const char *next;              // the command that applies it
};

// docs/tune.md describes them.
#define TUNE_COLUMN_LIST(X)                                                                        \
  X(TUNE_FILE, "file", NULL, COLUMN_TEXT, OR_NULL)                                                 \
  X(TUNE_LINE, "line", NULL, COLUMN_INTEGER, OR_NULL)                                              \
  X(TUNE_FUNCTION, "function", NULL, COLUMN_TEXT, OR_NULL)                                         \
  X(TUNE_RESULT, "result", "result", COLUMN_TEXT, NEVER_NULL)                                      \
  X(TUNE_SPEEDUP, "speedup", "speed-up", COLUMN_REAL, OR_NULL)                                     \
  X(TUNE_SPEEDUP_LOW, "speedup_low", NULL, COLUMN_REAL, OR_NULL)                                   \
  X(TUNE_SPEEDUP_HIGH, "speedup_high", NULL, COLUMN_REAL, OR_NULL)                                 \
  X(TUNE_LOCATION, "location", "location", COLUMN_TEXT, NEVER_NULL)                                \
  X(TUNE_ADVICE, "advice", "advice", COLUMN_TEXT, NEVER_NULL)                                      \
  X(TUNE_PROMISE, "promise", NULL, COLUMN_TEXT, OR_NULL)                                           \
  X(TUNE_EDIT, "edit", NULL, COLUMN_JSON, NEVER_NULL)                                              \
  X(TUNE_SAME_OUTPUT, "same_output", NULL, COLUMN_BOOLEAN, OR_NULL)                                \
  X(TUNE_KEPT, "kept", NULL, COLUMN_BOOLEAN, NEVER_NULL)                                           \
  X(TUNE_FLOAT_ERROR, "float_error", NULL, COLUMN_REAL, OR_NULL)                                   \
  X(TUNE_PAIRS, "pairs", NULL, COLUMN_COUNT, NEVER_NULL)                                           \
  X(TUNE_SHARE, "share", NULL, COLUMN_SHARE, OR_NULL)                                              \
  X(TUNE_NOTE, "note", NULL, COLUMN_TEXT, OR_NULL)
enum tune_column { TUNE_COLUMN_LIST(COLUMN_NAME) TUNE_COLUMNS };

// In the order of the rows. tune_result_names has the words for them.
enum tune_result {
  RESULT_KEPT,
  RESULT_CHANGES_FLOATS, // it is faster, but its results are not within the tolerance
  RESULT_UNCHECKED,      // it is faster, but the benchmark gives nothing to compare
  RESULT_UNCONFIRMED,    // the kept fixes together were not faster when they were timed afresh
  RESULT_SUPERSEDED,     // it is no better than a fix that is kept in its place
  RESULT_UNDECIDED,      // its time ran out
  RESULT_NO_GAIN,
  RESULT_SAME_CODE,
  RESULT_WRONG_OUTPUT,
  RESULT_FAILED, // to build, or to end in time
  RESULT_UNTRIED,
};
extern const char *const tune_result_names[];

// A set of candidates, in which bit i stands for candidates.items[i].
typedef uint64_t candidate_set;
enum { MOST_CANDIDATES = 64 };

// The result of timing one set of candidates against another.
struct trial {
  enum tune_result result; // RESULT_KEPT if it may be kept
  enum { OUTPUT_UNKNOWN, OUTPUT_EQUAL, OUTPUT_UNEQUAL } output;
  double float_error; // the largest relative difference of a number; 0 if none is known
  double speedup, low, high;
  size_t pairs;
  bool uses_cpu_time;
  const char *note; // or NULL
};

struct candidate {
  const char *file, *function; // NULL for a flag of the whole build
  int64_t line;
  const char *advice, *promise;
  splice_list splices;
  enum compiler compiler;
  string_list flags;
  const char *training_flag; // see struct build_flag
  bool changes_floats;
  uint64_t key;    // a hash of its splices and flags
  uint64_t group;  // candidates of one group are alternatives, of which at most one is kept
  double share;    // of the samples that fall in its site; 0 for a flag of the whole build
  double prospect; // a guess of the share of the time that it saves
  size_t order;    // in which it was found

  struct trial trial;
  bool shares_gain;       // its trial is that of several, and counts for another of them
  candidate_set tried_on; // the fixes that were kept when it was last tried
};

// A set of fixes, built.
struct variant {
  struct contender contender; // its tree has no folder until it is built
  candidate_set set;
  uint64_t flags_hash;
  struct built_programs programs;
};

void variant_free(struct variant *variant);

struct tuning {
  // ---- From the command line
  struct request *request;
  struct arena *arena;
  struct tune_report *report;
  struct build build;
  struct benchmark benchmark;
  const char *root; // the folder that files are named from
  double tolerance; // negative if none is given
  bool keeps_unchecked;
  uint64_t deadline_ns;
  const char *activity;
  const char *patch_path, *profile_path; // absolute; the second is for PGO

  // ---- The unchanged program
  struct scratch scratch;
  struct variant baseline;
  const char *recording_path;
  struct database recording;
  struct expected_output expected;
  struct output_coverage coverage;
  uint64_t build_ns, run_ns; // about what a full build and a run take, with setting up the scratch
  uint64_t sources_stamp;
  struct map compiled; // the paths of the sources that clang is run on
  struct build_files build_files;

  // ---- The search
  const char *journal_path;
  struct database journal; // the candidates and the trials so far, from which a later run resumes
  struct editable_files files;
  VECTOR(struct candidate) candidates; // the most promising first
  string_list sites_without_fix;
  int64_t sites_cut_short; // sites at which the search for fixes ran out of time
  candidate_set kept;
  struct variant best;   // `kept`, once it has been built
  struct map built_as;   // by a program's fingerprint, the first trial that built it
  struct buffer profile; // for PGO
  candidate_set profiled_set;

  bool is_first_round, is_past_pgo, ran_out_of_time;

  // ---- The answer
  struct trial joint;             // of all that is kept, against the unchanged program
  splice_list build_file_splices; // empty if no flags are kept, or they are in no build file
  struct saving saving;
};

#define TUNE_TEXT(...) arena_format(tuning->arena, __VA_ARGS__)

// Declares `member` as a pointer to each candidate of a set in turn.
#define FOR_EACH_MEMBER(member, tuning, set)                                                       \
  VECTOR_FOR_EACH(member, &(tuning)->candidates)                                                   \
    if ((set) & tune_bit(tuning, member))

// 0 for a candidate beyond MOST_CANDIDATES, which is never tried.
static inline candidate_set tune_bit(const struct tuning *tuning,
                                     const struct candidate *candidate) {
  ptrdiff_t index = candidate - tuning->candidates.items;
  return index < MOST_CANDIDATES ? UINT64_C(1) << index : 0;
}

// ---- tune_question.c

uint64_t tune_time_left(const struct tuning *tuning);
// Updates a terminal's status line. NULL keeps the activity.
void tune_show(struct tuning *tuning, const char *activity);
void tune_log(struct tuning *tuning, const char *line);

// Such as "src/a.c:12", or "whole build".
const char *tune_location(struct tuning *tuning, const struct candidate *candidate);

// Such as "1.52x (1.48x to 1.57x)".
const char *tune_speedup(struct tuning *tuning, const struct trial *trial);

// ---- The steps. Each fails with the request's error set.

bool tune_find_build(struct tuning *tuning);
bool tune_measure_baseline(struct tuning *tuning);
bool tune_sources_are_unchanged(struct tuning *tuning);
bool tune_list_candidates(struct tuning *tuning);
bool tune_search(struct tuning *tuning);
void tune_answer(struct tuning *tuning, const char *patch, const char *folder);

// About what it takes to build a set and to time it against the kept one.
uint64_t tune_trial_cost(const struct tuning *tuning);

// ---- tune_trial.c

// Builds `variant->set`. `flag_splices`, if not NULL, are edits that write the set's flags into the
// build files. The flags are then not passed to the compilers directly.
bool tune_build(struct tuning *tuning, struct variant *variant, const splice_list *flag_splices,
                struct error *error);

// Checks the output of `new`, and times it against `old` until the test decides or `end_ns` comes.
// With `is_final` it takes more pairs where that is cheap, for more exact figures.
struct trial tune_compare(struct tuning *tuning, struct variant *old, struct variant *new,
                          uint64_t end_ns, bool is_final);

// The kept set, which is built if it has not been.
struct variant *tune_kept_variant(struct tuning *tuning, struct error *error);

// Tries a set against the kept one, unless the journal has the answer. The set's build, if one is
// made, is left in `variant`. If `end_ns` is 0, only the journal is asked.
struct trial tune_try(struct tuning *tuning, struct variant *variant, const char *name,
                      uint64_t end_ns);

// ---- tune_patch.c

// Whether two candidates cannot both be applied.
bool tune_conflict(const struct candidate *a, const struct candidate *b);

// Appends the set's splices, sorted and without repeats, and its flags.
void tune_gather(struct tuning *tuning, candidate_set set, splice_list *splices,
                 struct build_flags *flags);

// What a candidate is and promises, as lines of a comment.
void tune_describe(struct tuning *tuning, const struct candidate *candidate, string_list *lines);

// The patch of all that is kept, with each promise before its change.
const char *tune_make_patch(struct tuning *tuning, const char **folder);
