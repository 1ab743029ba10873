// What the searches for the causes of a slow compile have in common. `why --slow` and the proposers
// of `why --build` both use them.
#pragma once

#include "model/cost.h"
#include "model/rows.h"
#include "model/source.h"
#include "rerun/replay.h"

struct study {
  struct database *recording;
  const struct replay_options *options;
  struct row_notes *notes; // its arena holds the strings of every result
  const char *root;
  struct build_cost cost;
  struct map sources; // struct source *, by the hash of the path
};

struct study study_of(struct database *recording, const struct replay_options *options,
                      struct row_notes *notes);
void study_free(struct study *study);

// Compiles a module again to collect `settings`. With `needs_compiler` that is done by the build's
// own compiler, which is asked for source locations if the build had none. A failure becomes a
// warning. Free the replay either way.
bool study_compile_again(struct study *study, int64_t module, const struct settings *settings,
                         bool needs_compiler, struct replay *replay);

// Whether the recording has the module's remarks, with their source locations.
bool study_has_locations(const struct study *study, int64_t module);

// A path that `from` holds, as the study's recording would have it. `from` may be a replay's
// result.
const char *study_path(struct study *study, struct database *from, const char *path);

// The recorded text of a file that `process` compiled or, if the user recorded that process on this
// machine, the file itself. NULL if there is neither.
const struct source *study_source(struct study *study, int64_t process, const char *path);

// The word by which the source names a function or a variable: "table" for "ns::table<3>".
const char *study_bare_name(struct arena *arena, const char *name);

// An LTO link, which rustc makes too, gets functions whose calls are mostly inlined already. This
// gives the same function before the link, or `function` itself if there is no such one.
int64_t study_function_before_link(const struct study *study, int64_t function);
