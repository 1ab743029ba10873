// Writes flags into the user's build files: a makefile, CMakeLists.txt, meson.build, or Cargo.toml
// and .cargo/config.toml. An edit is only a proposal, since a build file can ignore a variable. The
// caller builds with it to see whether it works.
#pragma once

#include "advise/patch.h"
#include "rerun/build.h"

// The user's files that splices are made on. All zeros is an empty set.
struct editable_files {
  VECTOR(struct source *) all;
  struct arena arena;
};

// The file at an absolute path, as it was at the first call. One that is missing has no text.
const struct source *editable_files_get(struct editable_files *files, const char *path);

// Returns the folder in which a patch of these splices is to be applied, as patch_find_folder()
// finds it from `folder`. Makes the files' `shown` relative to that folder.
const char *editable_files_name(struct editable_files *files, const char *folder,
                                const splice_list *splices);

void editable_files_free(struct editable_files *files);

// Where the flags of a build can go. The paths are absolute, or NULL.
struct build_files {
  const char *makefile, *cmake_lists, *meson_build, *cargo_manifest;
  const char *cargo_profile;
  bool has_c, has_cxx;
};

// `recording` is of the build, which has run in `tree` or, if that is NULL, on the real files.
struct build_files build_files_find(const struct build *build, const struct scratch_tree *tree,
                                    struct database *recording, struct arena *arena);

// Appends the splices that add `flags`, under the lines of `comment`. There may be several ways to
// do that, such as CFLAGS or CCC_OVERRIDE_OPTIONS in a makefile. `way` counts them from 0, the
// plainest first. False if there is no such way.
bool build_files_edit(const struct build_files *files, unsigned way,
                      const struct build_flags *flags, const string_list *comment,
                      struct editable_files *sources, splice_list *splices);
