// A change that may make the build faster, and the functions that propose such changes.
//
// A proposer reads a recording and appends changes, each with an estimate. It runs no build.
// `why --build` (ask/why_build.h) ranks them, takes out what they would save twice, tries the best
// in a scratch tree, and drops those that save less than LEAST_BUILD_SHARE.
#pragma once

#include "advise/build_files.h"
#include "rerun/replay.h"

// A smaller share of the build is not worth a change, and cannot be measured.
#define LEAST_BUILD_SHARE 0.01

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
struct change {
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
  // touches its source, and takes it that the build no longer needs a process that then stays away.
  VECTOR(struct claim) claims;
  int64_t added_ns; // CPU time of new work, such as precompiling a header
  int64_t wall_ns;  // for a change to the schedule: what it takes off the wait

  bool keeps_code;  // the trial fails if a compile has other functions than before
  bool needs_cache; // it pays from the second run of a script on, so the trial times that run

  // May be NULL. Called with the output of a trial's build that failed. If it can avoid the errors,
  // it changes the splices and returns true, and the build goes on.
  bool (*repair)(struct build_survey *survey, struct change *change, const char *output);
  void *data; // for `repair`
};

#define CHANGE_KINDS "include pch unity template inline constant function cache setting schedule"

// What the proposers are given.
struct build_survey {
  struct database *recording;
  const struct replay_options *replay;
  struct row_notes *notes; // for warnings
  struct arena *arena;
  const char *root;
  int64_t build_ns; // the CPU time of the whole build, which every share is of

  // Whether this user made the recording on this machine. If not, no file that it names may be
  // read, and so no change has splices.
  bool is_local;
  struct editable_files files;
  struct build_files build_files; // all zeros unless it `is_local`

  VECTOR(struct change) changes;
};

static inline bool survey_is_worth(const struct build_survey *survey, int64_t ns) {
  return (double)ns >= LEAST_BUILD_SHARE * (double)survey->build_ns;
}

// The file at a path as the recording has it, for splices. NULL if it may not be changed: it is
// missing, it is a system's or a dependency's, the build generates it, or the survey is not local.
const struct source *survey_source(struct build_survey *survey, const char *path);

// Takes over the change's lists.
void survey_add(struct build_survey *survey, struct change change);

// Runs every proposer that can give one of `kinds`, which has spaces around each.
void survey_propose(struct build_survey *survey, const char *kinds);

void build_survey_free(struct build_survey *survey);

// ---- The proposers. survey.c has the table of them.
