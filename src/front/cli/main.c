// The optscope program: finds the command, runs it, and reports its error.
#include "ask/digests.h"
#include "base/progress.h"
#include "front/cli/asking.h"
#include "front/cli/generate.h"
#include "front/cli/input.h"

// Commands that are not questions. --help lists `record`, then the questions, then the rest.
static const struct command *const other_commands[] = {
    &command_record, &command_view,   &command_lsp,   &command_profile, &command_dump,
    &command_repro,  &command_import, &command_merge, &command_export,  &command_compile,
    &command_flags,  &command_setup,  &command_mcp,
};

// All commands, up to a NULL.
static const struct command **list_commands(struct arena *arena) {
  size_t room = COUNT_OF(other_commands) + 1, count = 0;
  for (const struct question *const *question = questions; *question; question++)
    room++;
  const struct command **commands =
      (const struct command **)arena_allocate(arena, room * sizeof *commands);
  commands[count++] = other_commands[0];
  for (const struct question *const *question = questions; *question; question++) {
    if (!(*question)->usage)
      continue;
    struct command *command =
        ARENA_NEW(arena, (struct command){(*question)->name, (*question)->purpose,
                                          (*question)->usage, (*question)->details, asking_run});
    commands[count++] = command;
  }
  for (size_t i = 1; i < COUNT_OF(other_commands); i++)
    commands[count++] = other_commands[i];
  commands[count] = NULL;
  return commands;
}

static const char examples[] =
    "Examples:\n"
    "  optscope record -- make -j8          record a build, unchanged\n"
    "  optscope record -- cargo build --release\n"
    "  optscope top                         which pass, on which function, took the time\n"
    "  optscope why src/image.c:41          why this loop is not vectorized, and a tried fix\n"
    "  optscope tune -- ./app input         a patch that makes it faster, timed on this command\n"
    "  optscope why --build                 a patch that makes the build faster, measured\n"
    "  optscope bisect -- ./run-tests       the pass and the line that make this test fail\n"
    "  optscope blame src/auth.c:88         which pass deleted this line\n"
    "  optscope diff main.db branch.db      what a change did to time, size and optimizations\n"
    "  optscope view                        all of it in a browser\n";

static void print_usage(const struct command *const *commands, FILE *stream) {
  fputs("optscope: a flight recorder for LLVM\n\n"
        "Usage: optscope COMMAND [OPTIONS]\n\n"
        "Commands:\n",
        stream);
  for (const struct command *const *command = commands; *command; command++)
    fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->purpose);
  fprintf(stream,
          "\n%s\n`optscope COMMAND --help` describes a command; `optscope --version` prints the "
          "version.\n`optscope --generate man|reference|bash|zsh|fish` prints the manual page, a "
          "reference in\n"
          "Markdown, or a shell's completions.\n",
          examples);
}

static int generate(struct invocation *invocation, const struct command *const *commands,
                    const char *what) {
  if (strcmp(what, "man") == 0)
    generate_manual(commands, examples);
  else if (strcmp(what, "reference") == 0)
    generate_reference(commands);
  else if (strcmp(what, "typescript") == 0)
    generate_typescript();
  else if (!generate_completions(commands, what))
    error_set(&invocation->error, "--generate takes man, reference, bash, zsh, fish or typescript");
  return options_status(invocation);
}

static bool is_one_of(const char *word, const char *first, const char *second) {
  return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

static int dispatch(struct invocation *invocation, char **words) {
  const struct command *const *commands = list_commands(&invocation->arena);
  static char help_option[] = "--help";
  char *help[] = {NULL, help_option, NULL};
  if (words[0] && words[1] && strcmp(words[0], "help") == 0) {
    help[0] = words[1];
    words = help;
  }
  if (!words[0] || is_one_of(words[0], "--help", "-h") || strcmp(words[0], "help") == 0) {
    print_usage(commands, words[0] ? stdout : stderr);
    return words[0] ? STATUS_DONE : STATUS_ERROR;
  }
  if (is_one_of(words[0], "--version", "-V")) {
    puts("optscope " OPTSCOPE_VERSION);
    return STATUS_DONE;
  }
  if (strcmp(words[0], "--generate") == 0)
    return generate(invocation, commands, words[1] && !words[2] ? words[1] : "");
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
  struct invocation invocation = {.request.error = &invocation.error};
  digests_set_makers(digest_makers);
  int status = dispatch(&invocation, argv + (argc > 0));
  progress_clear();
  if ((fflush(stdout) != 0 || ferror(stdout)) && !invocation.error.message[0]) {
    error_from_errno(&invocation.error, "standard output");
    status = STATUS_ERROR;
  }
  input_print_warnings(&invocation);
  if (invocation.error.message[0] && invocation.request.is_misuse && invocation.command)
    output_line(stderr, "optscope: %s; see `optscope %s --help`", invocation.error.message,
                invocation.command->name);
  else if (invocation.error.message[0])
    output_line(stderr, "optscope: %s", invocation.error.message);
  if (invocation.error.message[0] && invocation.error.lines[0])
    fprintf(stderr, "%s\n", invocation.error.lines + 1);
  VECTOR_FREE(&invocation.given);
  request_free(&invocation.request);
  arena_free(&invocation.arena);
  return status;
}
