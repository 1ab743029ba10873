// A command's options: parsing them, and --help.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct invocation;

// A list of these ends with one that has no name.
struct option_spec {
  const char *name;
  char letter;             // or 0
  const char *placeholder; // NULL for an option without a value
  const char *help;
  const char **value; // receives the value, or the name of an option without one
};

enum options_style {
  OPTIONS_NO_OPERANDS,
  OPTIONS_ANYWHERE,
  OPTIONS_BEFORE_OPERANDS, // the first operand starts another program's command line
};

// Leaves the operands in `invocation->arguments`. False if the command is not to run: after --help,
// or with the error set. Then return options_status().
bool options_parse(struct invocation *invocation, const struct option_spec *specs,
                   enum options_style style);

// Sets the error to a complaint about the command line, and returns STATUS_ERROR.
int options_misuse(struct invocation *invocation, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

int options_status(const struct invocation *invocation);

// The real, absolute path of a folder; NULL with the error set if there is no such folder.
const char *options_folder(struct invocation *invocation, const char *folder);

#define DEFAULT_RECORDING "optscope.db"

#define INPUT_OPTION(value)                                                                        \
  {"input", 'i', "FILE", "the recording to read (default: " DEFAULT_RECORDING ")", value}
#define OUTPUT_OPTION(value)                                                                       \
  {"output", 'o', "FILE", "the recording to write (default: " DEFAULT_RECORDING ")", value}
#define ROOT_OPTION(value)                                                                         \
  {"root", 0, "DIR", "name files and local functions relative to DIR (default: .)", value}
#define KEEP_PROBES_OPTION(value)                                                                  \
  {"keep-probes", 0, NULL, "keep the test programs of CMake, Autoconf and Meson", value}
