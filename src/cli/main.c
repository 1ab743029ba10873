// The optscope program: finds the command, runs it, and reports its error.
#include "cli/command.h"
#include "cli/output.h"

#include <string.h>

static const struct command *const commands[] = {
    &command_record,  &command_summary, &command_top,    &command_remarks, &command_annotate,
    &command_history, &command_ir,      &command_blame,  &command_dump,    &command_repro,
    &command_replay,  &command_size,    &command_why,    &command_diff,    &command_profile,
    &command_probes,  &command_guid,    &command_sql,    &command_import,  &command_export,
    &command_compile, &command_flags,   &command_doctor,
};

static void print_usage(FILE *stream) {
  fputs("optscope: a flight recorder for LLVM\n\n"
        "Usage: optscope COMMAND [OPTIONS]\n\n"
        "Commands:\n",
        stream);
  for (size_t i = 0; i < COUNT_OF(commands); i++)
    fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->purpose);
  fputs(
      "\nExamples:\n"
      "  optscope record -- make -j8          record a build, unchanged\n"
      "  optscope record -- cargo build --release\n"
      "  optscope top                         which pass, on which function, took the time\n"
      "  optscope remarks                     which optimizations failed, and why\n"
      "  optscope annotate src/image.c        the same, on the source\n"
      "  optscope history parse               the passes that changed a function\n"
      "  optscope blame src/auth.c:88         which pass deleted this line\n"
      "\n`optscope COMMAND --help` describes a command; `optscope --version` prints the version.\n",
      stream);
}

static bool is_one_of(const char *word, const char *first, const char *second) {
  return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

static int dispatch(struct invocation *invocation, char **words) {
  static char help_option[] = "--help";
  char *help[] = {NULL, help_option, NULL};
  if (words[0] && words[1] && strcmp(words[0], "help") == 0) {
    help[0] = words[1];
    words = help;
  }
  if (!words[0] || is_one_of(words[0], "--help", "-h") || strcmp(words[0], "help") == 0) {
    print_usage(words[0] ? stdout : stderr);
    return words[0] ? STATUS_DONE : STATUS_ERROR;
  }
  if (is_one_of(words[0], "--version", "-V")) {
    puts("optscope " OPTSCOPE_VERSION);
    return STATUS_DONE;
  }
  for (size_t i = 0; i < COUNT_OF(commands); i++) {
    if (strcmp(words[0], commands[i]->name) == 0) {
      invocation->command = commands[i];
      invocation->arguments = words + 1;
      int status = commands[i]->run(invocation);
      invocation->arguments = NULL;
      return status;
    }
  }
  error_set(&invocation->error, "there is no command '%s'; `optscope --help` lists them", words[0]);
  return STATUS_ERROR;
}

int main(int argc, char **argv) {
  struct invocation invocation = {0};
  int status = dispatch(&invocation, argv + (argc > 0));
  if ((fflush(stdout) != 0 || ferror(stdout)) && !invocation.error.message[0]) {
    error_from_errno(&invocation.error, "standard output");
    status = STATUS_ERROR;
  }
  if (invocation.error.message[0])
    output_line(stderr, "optscope: %s", invocation.error.message);
  if (invocation.error.message[0] && invocation.error.lines[0])
    fprintf(stderr, "%s\n", invocation.error.lines + 1);
  VECTOR_FREE(&invocation.given);
  arena_free(&invocation.arena);
  return status;
}
