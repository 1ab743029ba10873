// The crates of a Rust build, as their recorded rustc commands describe them.
#pragma once

#include "advise/build/change.h"
#include "model/tree.h"

enum debug_level { DEBUG_NONE, DEBUG_LINES, DEBUG_FULL };

// One of the crates that --extern gives to another.
struct dependency {
  const char *name; // as the source calls it
  size_t crate;     // an index of the crates
};

struct crate {
  const struct compile_cost *cost; // its `id` is the process
  const char *name;
  const char *directory, *source; // absolute; `source` is the crate's root file
  const char *profile;            // cargo's, such as "dev"; NULL if cargo did not compile it
  char opt_level;                 // one of "0123sz"
  enum debug_level debug;
  bool is_member; // of the workspace, as opposed to a dependency
  bool is_incremental;
  bool is_test; // or a benchmark
  bool has_features;
  bool has_lto;      // across crates
  bool is_tool;      // a build script or a procedural macro
  bool is_for_tools; // it is a tool, or only tools need it
  VECTOR(struct dependency) dependencies;
};

typedef VECTOR(struct crate) crate_list;

void crate_list_read(crate_list *crates, struct build_survey *survey);
void crate_list_free(crate_list *crates);
#define SCOPED_CRATES SCOPED_BY(crate_list_free) crate_list

// Sets `is_needed` for a crate and all that it depends on, as if the dependency `without` were
// gone. It does not go into tools unless `with_tools`.
void crate_mark_needed(const crate_list *crates, size_t crate, const struct dependency *without,
                       bool with_tools, bool *is_needed);

// The folder of the crate's Cargo.toml, or NULL.
const char *crate_package_folder(struct arena *arena, const struct crate *crate);

// The definition of a function of the workspace, from its name: "app::io::File::open". It goes by
// the module's path, since a release build has no source locations. None if several functions fit.
struct node crate_find_function(struct build_survey *survey, const crate_list *crates,
                                const char *name);
