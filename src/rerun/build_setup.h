// What every command that builds in a scratch does first: it finds the build command, and the
// folders that this may write to.
#pragma once

#include "rerun/build.h"
#include "store/database.h"

#define GIVE_BUILD "give the build command with --with, as in `--with 'make CC=clang'`"

// Sets the build's command, folder and variables to those of the recording's latest run. It leaves
// them alone if there is no such run, and fails if store/trust.h does not vouch for it.
bool build_from_recording(struct build *build, struct database *recording, struct error *error);

// Whether all that the recording's latest run compiled was for a JIT, so that its command is a
// script and no build.
bool build_is_script(struct database *recording);

// Appends the place that a word of a command may name, such as `/data/out.bin`, `--out=../x` or
// `build`. `folder` is where the command runs.
void build_add_place(struct build *build, const char *folder, const char *word,
                     string_list *folders);

// Appends the folders that the command may write to, for scratch_create(). Unless the command is a
// single call of a compiler, it also finds the `sources` and `objects` for build_outdate().
void build_list_folders(struct build *build, string_list *folders);

// Such as "release". NULL unless cargo ran the recorded compiles.
const char *build_find_cargo_profile(struct database *recording, struct arena *arena);

// A hash that changes when a source that the recording names is saved.
uint64_t build_stamp_sources(struct database *recording);
