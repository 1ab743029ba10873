// A recorded command of rustc, taken apart.
#pragma once

#include "rerun/rerun.h"

struct rustc_command {
  const char *directory;
  const char *source;          // the crate's root file, as an absolute path; "" if it has none
  const char *library;         // the absolute path of its .rlib or .rmeta, without that extension
  const char *output;          // the file name that -o gives, or NULL
  const char *dependency_file; // the absolute path at which `--emit dep-info` writes
  bool links_with_lto;
  string_list externs; // the values of --extern: "NAME=PATH", or only "NAME"
  string_list words;   // all other arguments, changed so that they write nothing outside the job
};

// The strings are in the job's arena.
void rustc_command_read(struct rustc_command *command, struct rerun *job, const char *directory,
                        const char *text);
void rustc_command_free(struct rustc_command *command);

// The library that one of `externs` names, in the form of `library`; "" if it names no file.
const char *rustc_command_extern(const struct rustc_command *command, struct arena *arena,
                                 const char *value);

// Whether rustc reads the file at an absolute path, as a source of this crate.
bool rustc_command_reads(const struct rustc_command *command, struct arena *arena,
                         const char *path);

// Adds the variables that cargo and the build script had set, as "NAME=value".
void rustc_command_variables(const struct rustc_command *command, struct arena *arena,
                             string_list *variables);
