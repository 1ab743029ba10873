// What a remarks file leaves unsaid: which module it is of, and what its paths are relative to.
#pragma once

#include "import/compile_commands.h"
#include "ingest/sources.h"

#include <time.h>

struct path_options {
  const char *directory;   // the working directory
  const char *source_root; // absolute, or NULL
  const char *commands;    // a compile_commands.json, or NULL
  string_list maps;        // each "OLD=NEW"
  bool skip_text;
};

// All zeros but the first two members is a valid start.
struct remark_paths {
  struct store *store;
  const struct path_options *options;
  struct sources sources;
  struct compile_commands commands;
  struct map searched; // folders in which compile_commands.json was looked for
  struct map unresolved;
  char example[256]; // of those
  struct map newer;  // files that have changed since their remarks were written
  char newer_example[256];

  // The remarks file at hand.
  const char *folder, *compiled_in; // the second may be NULL
  time_t written;                   // 0 if that is not known
  struct map ids;                   // by path as written
  struct arena arena;
};

struct remark_origin {
  const char *file; // the remarks file, as the recording names it
  const char *module, *phase;
};

// Begins a remarks file; "-" is standard input. The result is valid until the next call.
struct remark_origin remark_paths_enter(struct remark_paths *paths, const char *file);

// Stores the file that a remark names so, and returns its id.
int64_t remark_paths_resolve(struct remark_paths *paths, const char *written);

// Warns of the paths that were not found, and frees all.
void remark_paths_finish(struct remark_paths *paths);
