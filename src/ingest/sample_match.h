// Matches a sampled program's functions and source files with those in the recording of its build.
#pragma once

#include "binary/elf.h"
#include "store/database.h"

struct sample_matcher {
  struct database *database;
  const char *root;
  VECTOR(struct recorded_function) functions;
  struct map by_symbol; // hash of a symbol -> its last index in `functions`, plus 1
  size_t names_with_code;
  string_list files;
  struct map paths; // caches sample_matcher_path()
  struct arena arena;
};

void sample_matcher_start(struct sample_matcher *matcher, struct database *database);
void sample_matcher_free(struct sample_matcher *matcher);

// How a file's symbols compare with the functions that the build generated.
struct build_match {
  bool in_build;              // enough functions match to assume that the build made this file
  size_t compared, differing; // functions whose sizes were compared, and that differ
  const struct elf_symbol *example;
  int64_t example_bytes; // the size of `example`, which differs, in the recording
};

struct build_match sample_matcher_compare(const struct sample_matcher *matcher,
                                          const struct elf_file *file);

// The id of the recorded function called `name`, or 0. `symbol`, if not NULL, breaks ties.
int64_t sample_matcher_function(const struct sample_matcher *matcher, const char *name,
                                const struct elf_symbol *symbol);

// Converts a path from DWARF to the recording's form. The result lasts as long as the matcher.
const char *sample_matcher_path(struct sample_matcher *matcher, const char *path, bool in_build);
