// Runs the user's build command in a scratch tree, with edited sources and added flags.
//
// No such build uses a compiler cache. One with flags, even an empty set of them, has line tables
// and is not stripped, so that remarks and samples have lines.
#pragma once

#include "rerun/scratch.h"

enum compiler { COMPILER_CLANG, COMPILER_RUSTC, COMPILER_ZIG, COMPILERS };

// Flags for every compile and link, as the user would give them to each compiler.
struct build_flags {
  string_list of[COMPILERS];
};

void build_flags_free(struct build_flags *flags);
uint64_t build_flags_hash(const struct build_flags *flags); // 0 if there are none

struct build {
  const char *command; // for the shell; NULL for a script, which needs no build
  const char *folder;
  string_list variables;     // as for struct scratch_command
  const char *cargo_profile; // such as "release"; NULL unless cargo is known to run
  string_list sources, objects;
  uint64_t last_cpu_ns; // of the latest build_run()
  struct arena arena;
};

void build_free(struct build *build);

// Adds to `sources` and `objects` those that are in the folder or below it.
void build_find_files(struct build *build, const char *folder);

// The value that the build gets for a variable, or NULL.
const char *build_variable(const struct build *build, const char *name);

// Whether cargo takes this flag for rustc as a setting of its profile, as it does -Clto=fat.
bool build_is_cargo_setting(const char *flag);

// Where the caches go that a build in a tree cannot do without, such as Zig's.
const char *build_private_folder(struct build *build);

// Appends the variables of a build that is as the user's own.
void build_add_plain_variables(struct build *build, string_list *variables);

// Appends those too, and the ones that pass the flags on, whatever the build system is.
void build_add_variables(struct build *build, const struct build_flags *flags,
                         string_list *variables);

// Makes all `sources` in the tree newer than the `objects`, so that the next build compiles them.
bool build_outdate(const struct build *build, const struct scratch_tree *tree, struct error *error);

struct build_step {
  const struct scratch_tree *tree;
  const struct build_flags *flags; // NULL for a plain build
  const string_list *variables;    // from build_add_variables()
  const char *const *prefix;       // words to put before the command, up to a NULL; may be NULL
  uint64_t limit_ns;
};

// If the build fails, the error has the line that says why, and the end of the build's output.
bool build_run(struct build *build, const struct build_step *step, struct error *error);

// The file that has the output of the latest build.
const char *build_log(struct build *build, const struct scratch_tree *tree);

// The programs and libraries that were built in a tree.
struct built_programs {
  uint64_t fingerprint; // a hash of their code and data, without their names and debug information
  uint64_t stamp;       // a hash of the times at which they were written
};

struct built_programs build_programs(const struct scratch_tree *tree);
