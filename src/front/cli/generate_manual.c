#include "front/cli/generate.h"

// Prints `text` escaped for roff, keeping its line breaks.
static void print_text(const char *text) {
  for (const char *at = text; *at; at++) {
    if ((at == text || at[-1] == '\n') && *at == '.')
      fputs("\\&", stdout);
    const char *escape = *at == '\\'   ? "\\e"
                         : *at == '-'  ? "\\-"
                         : *at == '\'' ? "\\(aq"
                         : *at == '`'  ? "\\(ga"
                                       : NULL;
    escape ? fputs(escape, stdout) : putchar(*at);
  }
}

// Indented lines are tables or examples, and keep their layout; the others are filled.
static void print_details(struct arena *arena, const char *details) {
  bool is_verbatim = false, is_paragraph = false;
  for (const char *line = details; *line; line += *line == '\n') {
    size_t length = strcspn(line, "\n");
    if (is_verbatim != (*line == ' '))
      puts((is_verbatim = !is_verbatim) ? ".nf" : ".fi");
    if (length && !is_paragraph)
      puts(".PP");
    if ((is_paragraph = length != 0)) {
      print_text(arena_copy(arena, line, length));
      putchar('\n');
    }
    line += length;
  }
  if (is_verbatim)
    puts(".fi");
}

static void print_command(struct invocation *invocation, const struct option_spec *specs) {
  const struct command *command = invocation->command;
  struct arena *arena = &invocation->arena;
  printf(".SS %s\n.nf\n\\fBoptscope %s\\fR ", command->name, command->name);
  print_text(command->usage);
  puts("\n.fi\n.PP");
  print_text(arena_format(arena, "%s: %s.\n", command->name, command->purpose));
  for (const struct option_spec *spec = specs; spec->name; spec++) {
    fputs(".TP\n", stdout);
    if (spec->letter)
      printf("\\fB\\-%c\\fR, ", spec->letter);
    fputs("\\fB\\-\\-", stdout);
    print_text(spec->name);
    printf(spec->placeholder ? "\\fR \\fI%s\\fR\n" : "\\fR\n", spec->placeholder);
    print_text(arena_format(arena, "%s\n", spec->help));
  }
  print_details(arena, command->details);
}

void generate_manual(const struct command *const *commands, const char *examples) {
  SCOPED(arena) arena = {0};
  puts(".TH OPTSCOPE 1 \"\" \"optscope " OPTSCOPE_VERSION "\"\n.nh\n.ad l\n"
       ".SH NAME\noptscope \\- a flight recorder for LLVM\n"
       ".SH SYNOPSIS\n\\fBoptscope\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
       ".SH DESCRIPTION\n"
       "Put in front of an unmodified build or JIT, optscope records which pass spent how long\n"
       "on which function, and which optimizations worked or failed on which line.\n"
       "Its other commands ask that recording.");
  print_details(&arena, examples);
  puts(".SH COMMANDS");
  for (; *commands; commands++)
    options_describe(*commands, print_command);
  puts(".SH EXIT STATUS\n"
       "0 when done, 1 when a gate or a check failed, 2 for wrong usage or unreadable input.\n"
       "\\fBrecord\\fR and \\fBprofile\\fR pass on the status of their command.\n"
       ".SH ENVIRONMENT\n"
       ".TP\n.B TMPDIR\nholds the compilers' logs, and a recording until it is whole.\n"
       ".TP\n.B XDG_CACHE_HOME\nholds the results of replays, which may be deleted at any time.\n"
       ".SH FILES\n"
       ".TP\n.I " DEFAULT_RECORDING "\nthe recording, an SQLite file.\n"
       ".TP\n.I " DEFAULT_RECORDING ".old\nthe one that it replaced.\n"
       ".SH SEE ALSO\n"
       "The manual, in \\fIshare/doc/optscope\\fR under the prefix of the installation.");
}
