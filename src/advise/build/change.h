// A change that may make the build faster, and the functions that propose such changes.
//
// A proposer reads a recording and appends changes, each with an estimate. It runs no build.
// `why --build` (ask/why_build.h) ranks them, takes out what they would save twice, tries the best
// in a scratch tree, and drops those that save less than LEAST_CAUSE_SHARE.
#pragma once

#include "advise/build_files.h"
#include "model/include_graph.h"
#include "rerun/replay.h"

// A process's CPU time is the sum of these parts.
enum cost_part {
  COST_HEADERS,   // parsing headers, if the front end was traced
  COST_FRONT_END, // all else outside LLVM's passes
  COST_LLVM,
  COST_PARTS
};

// What a change would save in one process if it were the only change.
struct claim {
  int64_t process;
  enum cost_part part;
  int64_t ns;
};

struct build_survey;

// Its strings live in the survey's arena.
struct build_change {
  const char *kind; // one of CHANGE_KINDS
  const char *file; // as it is shown; NULL for a change to the whole build
  int64_t line;     // or 0
  const char *cause, *advice;
  const char *promise; // what the user gives up or must check; NULL if nothing
  uint64_t subject;    // changes with the same subject, unless it is 0, are alternatives

  // Of the survey's `files`. Without any, the user must follow the advice by hand, and the change
  // cannot be tried.
  splice_list splices;

  // Every process that must run again to try the change needs a claim, if only of 0 ns. The trial
  // removes its output and touches its source.
  VECTOR(struct claim) claims;
  int64_t added_ns; // CPU time of new work, such as precompiling a header
  int64_t wall_ns;  // for a change to the schedule: what it takes off the wait

  bool keeps_code;  // its splices are whole lines of C or C++, and must not change any code
  bool needs_cache; // it pays from the second run of a script on, so the trial times that run

  // May be NULL. Called with the output of a trial's build that failed. If it can avoid the errors,
  // it changes the splices and returns true, and the build goes on.
  bool (*repair)(struct build_survey *survey, struct build_change *change, const char *output);
  // May be NULL. Called when another change has been taken, if that may call for another plan.
  void (*revise)(struct build_survey *survey, struct build_change *change);
  void *data; // for those two, in the survey's arena
};

#define CHANGE_KINDS                                                                               \
  "include pch unity template inline constant function library cache setting schedule"

// What the proposers are given.
struct build_survey {
  struct database *recording;
  const struct replay_options *replay;
  struct row_notes *notes; // for warnings
  struct arena *arena;
  const char *root;
  struct build_cost cost;
  int64_t build_ns; // the CPU time of the whole build, which every share is of
  struct include_graph graph;

  // Whether this user made the recording on this machine. If not, no file that it names may be
  // read, and so no change has splices.
  bool is_local;
  bool only_reads; // no module may be compiled again for a closer look
  struct editable_files files;
  struct build_files build_files;    // all zeros unless it `is_local`
  const struct build_system *system; // see compiles_list()

  VECTOR(struct build_change) changes;

  // For each part of each process: its time, and the share of it that the changes taken have left.
  VECTOR(struct part_costs {
    int64_t ns[COST_PARTS];
    double left[COST_PARTS];
    bool is_claimed;
  })
  parts;
  struct map part_numbers;
};

static inline bool survey_is_worth(const struct build_survey *survey, int64_t ns) {
  return (double)ns >= LEAST_CAUSE_SHARE * (double)survey->build_ns;
}

// The real path of a file that the recording names. NULL if it may not be changed: it is missing,
// it is a system's or a dependency's, the build generates it, or the survey is not local.
const char *survey_owns(struct build_survey *survey, const char *path);

// Such a file, for splices; or NULL.
const struct source *survey_source(struct build_survey *survey, const char *path);

// Sets `files` to the user's files that the errors in a build's output are in, were included from
// or were instantiated for: their numbers in the graph. For each error, the innermost comes first.
void survey_failed_files(struct build_survey *survey, const char *output, number_list *files);

// Takes over the change's lists.
void survey_add(struct build_survey *survey, struct build_change change);

// Reads the costs and the graph, and runs every proposer that can give one of `kinds`, which has a
// space on each side of each.
void survey_propose(struct build_survey *survey, const char *kinds);

// The share of a part of a process that the changes taken so far have left.
double survey_left(const struct build_survey *survey, int64_t process, enum cost_part part);

// What the change would save after those, and the CPU time of the processes that it would rerun.
int64_t survey_estimate(const struct build_survey *survey, const struct build_change *change);
int64_t survey_cost_of_trial(const struct build_survey *survey, const struct build_change *change);

// Takes the change, so that no other counts its saving again.
void survey_take(struct build_survey *survey, const struct build_change *change, int64_t saving_ns);

void build_survey_free(struct build_survey *survey);

// ---- The proposers. survey.c has the table of them.

void propose_constants(struct build_survey *survey);
void propose_functions(struct build_survey *survey);
void propose_schedule(struct build_survey *survey);
void propose_includes(struct build_survey *survey);
void propose_precompiled_headers(struct build_survey *survey);
void propose_unity_groups(struct build_survey *survey);
void propose_shared_code(struct build_survey *survey);
void propose_inner_functions(struct build_survey *survey);
void propose_less_inlining(struct build_survey *survey);
void propose_cargo_settings(struct build_survey *survey);
void propose_unused_crates(struct build_survey *survey);
void propose_less_library_code(struct build_survey *survey);
void propose_nospecialize(struct build_survey *survey);
void propose_precompile_statements(struct build_survey *survey);
void propose_numba_cache(struct build_survey *survey);
