// Finding a sampled program's functions and source files in the recording of its build.
#pragma once

#include "binary/elf.h"
#include "store/database.h"

struct sample_matcher {
  struct database *database;
  const char *root;
  VECTOR(struct recorded_function) functions;
  struct map by_symbol; // the latest function of each name, from 1
  size_t names_with_code;
  string_list files;
  struct map paths; // answers so far
  struct arena arena;
};

void sample_matcher_start(struct sample_matcher *matcher, struct database *database);
void sample_matcher_free(struct sample_matcher *matcher);

// How a file's symbols compare with the functions that the build generated.
struct build_likeness {
  bool in_build;              // it shares enough of them to be taken for a product of the build
  size_t compared, differing; // in size
  const struct elf_symbol *example;
  int64_t example_bytes; // in the recording
};

struct build_likeness sample_matcher_compare(const struct sample_matcher *matcher,
                                             const struct elf_file *file);

// The id of the function that the symbol's code is, or 0. `symbol` may be NULL.
int64_t sample_matcher_function(const struct sample_matcher *matcher, const char *name,
                                const struct elf_symbol *symbol);

// DWARF's path as the recording would write it. It lasts as long as the matcher.
const char *sample_matcher_path(struct sample_matcher *matcher, const char *path, bool in_build);
