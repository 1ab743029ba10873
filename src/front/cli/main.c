// The optscope program: finds the command, runs it, and reports its error.
#include "base/progress.h"
#include "front/cli/command.h"
#include "front/cli/generate.h"
#include "front/cli/input.h"
#include "front/cli/output.h"

#include <string.h>

static const struct command *const commands[] = {
    &command_record,   &command_summary,
    &command_top,      &command_remarks,
    &command_annotate, &command_history,
    &command_ir,       &command_blame,
    &command_dump,     &command_repro,
    &command_replay,   &command_size,
    &command_why,      &command_diff,
    &command_view,     &command_profile,
    &command_probes,   &command_guid,
    &command_sql,      &command_import,
    &command_merge,    &command_export,
    &command_compile,  &command_flags,
    &command_doctor,   NULL,
};

static const char examples[] =
    "Examples:\n"
    "  optscope record -- make -j8          record a build, unchanged\n"
    "  optscope record -- cargo build --release\n"
    "  optscope top                         which pass, on which function, took the time\n"
    "  optscope why src/image.c:41          why this loop is not vectorized, and a tried fix\n"
    "  optscope blame src/auth.c:88         which pass deleted this line\n"
    "  optscope diff main.db branch.db      what a change did to time, size and optimizations\n"
    "  optscope view                        all of it in a browser\n";

static void print_usage(FILE *stream) {
  fputs("optscope: a flight recorder for LLVM\n\n"
        "Usage: optscope COMMAND [OPTIONS]\n\n"
        "Commands:\n",
        stream);
  for (const struct command *const *command = commands; *command; command++)
    fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->purpose);
  fprintf(stream,
          "\n%s\n`optscope COMMAND --help` describes a command; `optscope --version` prints the "
          "version.\n`optscope --generate man|bash|zsh|fish` prints the manual page, or a shell's "
          "completions.\n",
          examples);
}

static int generate(struct invocation *invocation, const char *what) {
  if (strcmp(what, "man") == 0)
    generate_manual(commands, examples);
  else if (!generate_completions(commands, what))
    error_set(&invocation->error, "--generate takes man, bash, zsh or fish");
  return options_status(invocation);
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
  if (strcmp(words[0], "--generate") == 0)
    return generate(invocation, words[1] && !words[2] ? words[1] : "");
  for (const struct command *const *command = commands; *command; command++) {
    if (strcmp(words[0], (*command)->name) == 0) {
      invocation->command = *command;
      invocation->arguments = words + 1;
      int status = (*command)->run(invocation);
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
  progress_clear();
  if ((fflush(stdout) != 0 || ferror(stdout)) && !invocation.error.message[0]) {
    error_from_errno(&invocation.error, "standard output");
    status = STATUS_ERROR;
  }
  input_print_warnings(&invocation);
  if (invocation.error.message[0])
    output_line(stderr, "optscope: %s", invocation.error.message);
  if (invocation.error.message[0] && invocation.error.lines[0])
    fprintf(stderr, "%s\n", invocation.error.lines + 1);
  VECTOR_FREE(&invocation.given);
  arena_free(&invocation.arena);
  return status;
}
