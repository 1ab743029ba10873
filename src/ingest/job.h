// What a compiler's command line says about its work.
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
  const char *product;                    // what it makes, the same in every rebuild
  bool whole;                             // it compiles all of that, and reuses nothing
  const char *incremental_cache;          // rustc's, or NULL
  bool prepares_lto, uses_lto_cache;
  bool drops_result;        // it optimizes, and then writes only the unoptimized IR
  const char *const *words; // the arguments that all this was read from
  size_t word_count;
  const char *location_advice; // how to give its remarks source locations, or NULL
  bool is_probe;               // a test that a configure step compiles
};

struct job job_describe(struct arena *arena, const struct logged_process *process,
                        const char *root);

// A path that the job was given, as the recording holds it.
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
