// Interprets a compiler's command line: which compiler it is, what it compiles and what it writes.
#pragma once

#include "base/arena.h"
#include "ingest/log_reader.h"

// The strings are in the arena or the log.
struct job {
  const char *host; // "clang", "lld", "rustc", "opt", or another program's name
  const char *root, *directory, *program;
  bool is_jit;
  const char *command, *frontend_command; // quoted for a shell; the second may be NULL
  const char *subject;                    // the source, crate or program that it works on
  const char *product; // its output; a rebuild has the same, which `record --update` goes by
  bool whole;          // it compiles every module of `product`, and takes none from a cache
  const char *device;  // the GPU that a CUDA or HIP file is compiled for here, or NULL
  const char *incremental_cache; // rustc's, or NULL
  bool prepares_lto, uses_lto_cache;
  bool drops_result;        // it optimizes, and then writes only the unoptimized IR
  const char *const *words; // the arguments that this struct was read from
  size_t word_count;
  const char *location_advice; // see job_location_advice()
  bool may_get_locations;      // from optscope, if none of its flags is in the way
  bool is_probe;               // a test that a configure step compiles
};

struct job job_describe(struct arena *arena, const struct logged_process *process,
                        const char *root);

// Converts a path from the job's command line to its stored form, relative to the root if possible.
const char *job_shown_path(struct arena *arena, const struct job *job, const char *path);

struct job_module {
  const char *name;
  const char *object; // the file that ThinLTO read it from, or NULL
  const char *phase, *opt_level;
};

// `saw_lto_pass` tells that the stage ran a pass that prepares a module for LTO.
struct job_module job_describe_module(struct arena *arena, const struct job *job,
                                      const struct logged_stage *stage, bool saw_lto_pass);

const char *job_name_codegen_unit(struct arena *arena, const struct job *job,
                                  const char *identifier);

// Appends the words of a command, split and unquoted as by GNU tools.
void job_split_command(struct arena *arena, const char *command, string_list *words);

// How to give the job's remarks source locations, or NULL.
const char *job_location_advice(struct arena *arena, const struct job *job);
