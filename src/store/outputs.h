// The files that a build wrote. From them a later build tells which recorded modules are still a
// part of the program: after `make clean` none is, and after a small edit nearly all are.
#pragma once

#include "store/database.h"

// What the table `output` holds for one process.
struct output_state {
  const char *path; // from the root; NULL if no output was found
  int64_t bytes, modified_ns, hash;
  bool had_source;
};

// The path from the root of the file that a process wrote, if it exists now. A `product` is not
// always that path: rustc adds "lib" and a suffix, and clang's ends in "-" when it also links.
const char *outputs_find(struct arena *arena, const char *root, const char *host,
                         const char *product);

// Fills the table `output` for the processes of one run.
void outputs_note(struct database *database, const char *root, int64_t run);

bool outputs_exist(struct arena *arena, const char *root, const char *path);

// Whether an output that exists has other contents than when it was noted.
bool outputs_changed(struct arena *arena, const char *root, const struct output_state *output);
