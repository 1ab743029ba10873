// A command's options: parsing them, and --help.
#pragma once

#include "base/slice.h"
#include "base/vector.h"

struct command;
struct invocation;
struct parameter;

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

// The same, with the options among `parameters` after those of `specs`. Their values go to
// `invocation->request`, which gets a way to show the progress of replays too. The caller checks
// them with request_check_values().
bool options_parse_with(struct invocation *invocation, const struct option_spec *specs,
                        const struct parameter *parameters, enum options_style style);

// Gives a command's options to `listener`, and does not run it.
typedef void options_listener(struct invocation *invocation, const struct option_spec *specs);
void options_describe(const struct command *command, options_listener *listener);

// Sets the error to a complaint about the command line, and returns STATUS_ERROR.
int options_misuse(struct invocation *invocation, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

int options_status(const struct invocation *invocation);

// The real, absolute path of a folder; NULL with the error set if there is no such folder.
const char *options_folder(struct invocation *invocation, const char *folder);

// Leaves `number` alone if `text` is NULL. False, with the error set, if it is no number.
bool options_number(struct invocation *invocation, const char *option, const char *text,
                    uint64_t *number);

// Checks the value of WITH_COMMANDS_OPTION, which may be NULL.
bool options_check_with_commands(struct invocation *invocation, const char *value);

// The first item of a list with commas. Moves `list` to the next, or to NULL.
struct slice options_next_item(const char **list);

// Every value given for the option that fills `value`. The list is in the arena.
string_list options_all(struct invocation *invocation, const char **value);

#define INPUT_OPTION(value)                                                                        \
  {"input", 'i', "FILE", "the recording to read (default: " DEFAULT_RECORDING ")", value}
#define OUTPUT_OPTION(value)                                                                       \
  {"output", 'o', "FILE", "the recording to write (default: " DEFAULT_RECORDING ")", value}
#define FORCE_OPTION(value)                                                                        \
  {"force", 0, NULL, "replace a file that optscope did not make, or that was changed since", value}
#define WITH_COMMANDS_OPTION(value)                                                                \
  {"with", 0, "commands", "keep the command lines and -D values that are in the IR", value}
#define ROOT_OPTION(value)                                                                         \
  {"root", 0, "DIR", "name files and local functions relative to DIR (default: .)", value}
#define KEEP_PROBES_OPTION(value)                                                                  \
  {"keep-probes", 0, NULL, "keep the test programs of CMake, Autoconf and Meson", value}
#define NO_SOURCES_OPTION(value)                                                                   \
  {"no-sources", 0, NULL, "do not store the source files that remarks point to", value}
