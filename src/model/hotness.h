// How many samples a remark, a line or a function has.
#pragma once

#include "model/rows.h"
#include "model/source.h"

struct hotness {
  struct remark_reader *reader;
  struct source_cache *sources;
  int64_t total; // 0 if the recording has no samples

  int64_t first_rebuilt_run; // 0 until it is looked up; UNKNOWN if there is none
  bool is_loaded;
  VECTOR(struct hot_sample) samples;
  VECTOR(struct hot_frame) frames;
  struct map files;                // pointers, by the hash of the path
  struct map by_key, lineless;     // samples of each function: all, and those without a file
  struct map names, answers, keys; // caches
  uint32_t question;               // numbers the calls of count_in()
  struct buffer text;
  struct arena arena;
};

void hotness_start(struct hotness *hotness, struct remark_reader *reader,
                   struct source_cache *sources);
void hotness_free(struct hotness *hotness);

struct remark_samples {
  int64_t count;  // UNKNOWN if the recording has no samples, or none since the code was rebuilt
  const char *of; // "loop", "line", "function" or "callee"; NULL if `count` is UNKNOWN
};

// ABOUT_LIBRARY_LOOP is a loop in a library, shown at the user's call. It gets the samples of that
// line or, if a loop of the user's starts there (it is then the iterator), those of that loop.
enum remark_reach { ABOUT_LINE, ABOUT_LOOP, ABOUT_LIBRARY_LOOP };

// The samples on the remark's line or in its loop, with code inlined there, within the remark's
// function or a copy. If the remark or the samples lack lines, all samples of the function. `file`
// and `function` are ids, or 0.
struct remark_samples hotness_of_remark(struct hotness *hotness, int64_t file, uint32_t line,
                                        enum remark_reach reach, int64_t function);

// For a call that was not inlined, where only the samples of its whole function are known: inlining
// it can gain no more than the callee takes.
int64_t hotness_of_callee(struct hotness *hotness, const char *symbol);

// The samples on a line, with those of what was inlined there; UNKNOWN if the file has none at all.
int64_t hotness_of_line(struct hotness *hotness, int64_t file, uint32_t line);

// The file's hottest lines, as "12 (40.1%), 7 (3.0%)"; NULL if it has no samples.
const char *hotness_hottest_lines(struct hotness *hotness, int64_t file, struct arena *arena);

// ---- hotness_notes.c

int64_t hotness_total(struct database *database);

// Fails, saying how to get them, if the recording has no samples.
bool hotness_require(struct database *database, struct error *error);

// One line on where the samples fell, with the unattributed share; NULL if there are none.
const char *hotness_overview(struct database *database, struct arena *arena);

// Adds the warnings about the samples.
void hotness_warnings(struct database *database, struct row_notes *notes);

// The samples in the function with this symbol, without those in copies that were inlined.
int64_t hotness_of_symbol(struct database *database, const char *symbol);
