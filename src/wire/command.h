// Finds the running program's path and arguments, as the program itself sees them.
//
// `ld.so --library-path lib ./clang @flags` is the program ./clang, with the words in `flags`.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct command {
  char *bytes; // the arguments one after another, each with its NUL
  size_t length;
  char **arguments; // the same, as a list that ends with NULL
};

// Reads the command line, with each "@file" replaced by the words in that response file. Build
// tools delete such a file as soon as its command ends, so only the process itself can do this.
// False, and `command` is empty, if the command line is unknown or memory is short.
bool command_read(struct command *command);
void command_free(struct command *command);

// The path of the running program, with links resolved; empty if it is unknown.
void command_program(char path[PATH_MAX]);

// Given the arguments of a dynamic loader that is run as a program, returns those of the program
// that it loads, starting with its path. They are empty if it loads none. Allocates nothing.
char *const *command_skip_loader(char *const arguments[]);

// Whether `word` ends in a source file extension, such as ".c" or ".rs".
bool command_is_source_file(const char *word);

// The first source file among a compiler's or linker's arguments, or else the value of -o, or else
// NULL. Messages use it to name the compile. Allocates nothing.
const char *command_source(char *const arguments[]);
