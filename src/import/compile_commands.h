// compile_commands.json, for the one thing that a remarks file does not say: where its compiler
// ran.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

struct compile_command {
  const char *directory, *source; // absolute
};

// All zeros is an empty list.
struct compile_commands {
  VECTOR(struct compile_command) entries;
  struct map by_output, by_source;
  struct arena arena;
};

// Adds the entries of a file. If it is damaged, those before the damage are kept.
bool compile_commands_load(struct compile_commands *commands, const char *path,
                           struct error *error);

// The command whose output is this absolute path and one extension, or NULL.
const struct compile_command *compile_commands_for_output(const struct compile_commands *commands,
                                                          const char *stem);

// The command whose source is spelled exactly `written`. NULL if there is none, or if that could
// mean different files.
const struct compile_command *compile_commands_for_source(const struct compile_commands *commands,
                                                          const char *written);

void compile_commands_free(struct compile_commands *commands);
