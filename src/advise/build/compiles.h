// The compiles that could share work, through a precompiled header or a unity group, and the lines
// that tell CMake, Meson or make to do that.
#pragma once

#include "advise/build/change.h"

struct compile {
  const struct translation_unit *unit;
  const struct graph_file *source;
  const char *target; // see package_of_process()
  uint64_t flags;     // a hash of all its arguments but the names of its own files
  bool is_cxx;
  bool is_fixed;  // it already shares work, or is not the user's, or no build file could name it
  unsigned group; // for a unity build; 0 for none
};

typedef VECTOR(struct compile *) compile_list;

// Appends those of C and C++, sorted by flags and then by target. They are in the survey's arena.
// Sets the survey's `system`, to NULL if no build file can be edited for any of them.
void compiles_list(struct build_survey *survey, compile_list *compiles);

static inline bool compiles_share_target(const struct compile *a, const struct compile *b) {
  return strcmp(a->target, b->target) == 0;
}

// Names up to three targets: "a, b, c and 4 more".
const char *compiles_name_targets(struct build_survey *survey, const compile_list *compiles);

// ---- lines.c, with a file for each build system

struct precompiled_header {
  const char *path;            // of the new header
  compile_list users, skipped; // both are of the same targets
};

struct build_system {
  bool treats_files_alike; // all sources of a target get the same header, or are grouped in order

  // The folder for a new header that a compile is to use; NULL if it cannot be given one.
  const char *(*folder_for)(struct build_survey *survey, const struct compile *compile);

  // Each appends splices, or returns false if it cannot make the edit.
  bool (*precompile)(struct build_survey *survey, const struct precompiled_header *header,
                     splice_list *splices);
  // `members` are of one target, sorted by group.
  bool (*unite)(struct build_survey *survey, const compile_list *members, splice_list *splices);
};

extern const struct build_system lines_for_cmake, lines_for_meson, lines_for_make;

// `to` as seen from the folder `from`, with as many ".." as it takes. Both are absolute.
const char *lines_relative(struct arena *arena, const char *from, const char *to);

// Whether a build file can have the path without quotes.
bool lines_can_name(const char *path);

// Adds whole lines after an empty one, with the file's own line breaks. The file may be new.
void lines_append(struct build_survey *survey, const char *path, const char *lines,
                  splice_list *splices);
