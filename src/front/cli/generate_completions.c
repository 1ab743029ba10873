#include "front/cli/generate.h"

#include "base/text.h"

#include <regex.h>

// `words` has a space before and after each.
static bool is_among(const char *word, const char *words) {
  return text_is_listed(words, word, strlen(word));
}

// The words that an option takes, with spaces between, or NULL. A parameter from ask/ declares
// them. Any other option lists them in its help, as in "pic (the default) or static".
static const char *choices_of(struct invocation *invocation, const struct option_spec *spec) {
  const struct parameter *declared = parameter_find(invocation->parameters, spec->name);
  if (declared)
    return declared->choices;
  struct arena *arena = &invocation->arena;
#define CHOICE "[a-z0-9-]+( \\([^)]*\\))?"
  bool is_list = strcmp(spec->placeholder, "LIST") == 0;
  regex_t list;
  regmatch_t match;
  if (!(is_list || is_among(spec->placeholder, " KEY WHEN PHASE ENCODING WHAT LEVEL MODEL ")) ||
      regcomp(
          &list,
          arena_format(arena, CHOICE "(, " CHOICE ")%s,? (or|and) [a-z-]+", is_list ? "+" : "*"),
          REG_EXTENDED) != 0)
    return NULL;
  bool found = regexec(&list, spec->help, 1, &match, 0) == 0;
  regfree(&list);
  const char *choices = NULL, *at = found ? spec->help + match.rm_so : NULL;
  for (; at && at < spec->help + match.rm_eo; at += strspn(at, "),;: ")) {
    const char *word = arena_copy(arena, at, strcspn(at, *at == '(' ? ")" : ",;: "));
    at += strlen(word);
    if (*word != '(' && !is_among(word, " or and "))
      choices = choices ? arena_format(arena, "%s %s", choices, word) : word;
  }
  return choices;
}

// If the usage starts with KIND, returns the kinds, read from the table that opens `details`.
static const char *kinds_of(struct arena *arena, const struct command *command) {
  const char *kinds = NULL, *end = strstr(command->details, "\n\n");
  for (const char *at = command->details;
       text_after(command->usage, "KIND") && (at = strstr(at, "\n  ")) && at < end; at++) {
    const char *word = arena_copy(arena, at + 3, strcspn(at + 3, " "));
    kinds = !*word ? kinds : kinds ? arena_format(arena, "%s %s", kinds, word) : word;
  }
  return kinds;
}

static bool runs_a_program(const struct command *command) {
  return strstr(command->usage, " -- ") != NULL;
}

static bool takes_a_file(const struct option_spec *spec) {
  return is_among(spec->placeholder, " FILE PATH DIR ");
}

// Escapes `text` for use in single quotes, and puts a backslash before each of `special`.
static const char *escaped(struct arena *arena, const char *text, const char *special) {
  SCOPED(buffer) out = {0};
  for (; *text; text++) {
    buffer_append_string(&out, *text == '\'' ? "'\\'" : strchr(special, *text) ? "\\" : "");
    buffer_append_byte(&out, *text);
  }
  return arena_string(arena, buffer_string(&out));
}

// ---- bash

static void describe_to_bash(struct invocation *invocation, const struct option_spec *specs) {
  struct arena *arena = &invocation->arena;
  const char *kinds = kinds_of(arena, invocation->command);
  printf("    %s)\n      options='--help", invocation->command->name);
  for (const struct option_spec *spec = specs; spec->name; spec++)
    printf(" --%s", spec->name);
  printf("' kinds='%s' runs=%s\n      case $previous in\n", kinds ? kinds : "",
         runs_a_program(invocation->command) ? "yes" : "''");
  for (const struct option_spec *spec = specs; spec->name; spec++) {
    if (!spec->placeholder)
      continue;
    const char *choices = choices_of(invocation, spec);
    printf("        --%s%s) ", spec->name,
           spec->letter ? arena_format(arena, " | -%c", spec->letter) : "");
    if (takes_a_file(spec))
      puts("value=file ;;");
    else
      printf("value=word choices='%s' ;;\n", choices ? choices : "");
  }
  puts("      esac ;;");
}

static void generate_bash(const struct command *const *commands) {
  puts("_optscope() {\n"
       "  local word=$2 previous=$3 options='' kinds='' choices='' value='' runs='' i\n"
       "  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
       "  case ${COMP_WORDS[1]} in");
  for (const struct command *const *command = commands; *command; command++)
    options_describe(*command, describe_to_bash);
  fputs("  esac\n"
        "  for ((i = 2; i < COMP_CWORD; i++)); do\n"
        "    [[ $runs && ${COMP_WORDS[i]} == -- ]] || continue\n"
        "    if declare -F _command_offset >/dev/null; then\n"
        "      _command_offset $((i + 1))\n"
        "    elif ((i + 1 == COMP_CWORD)); then\n"
        "      mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
        "    fi\n"
        "    return\n"
        "  done\n"
        "  if ((COMP_CWORD == 1)); then\n"
        "    choices='--help --version",
        stdout);
  for (; *commands; commands++)
    printf(" %s", (*commands)->name);
  puts("'\n"
       "  elif [[ ! $value && $word == -* ]]; then\n"
       "    choices=$options\n"
       "  elif ((COMP_CWORD == 2)); then\n"
       "    choices=$kinds\n"
       "  fi\n"
       "  mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
       "}\n"
       "complete -o bashdefault -o default -F _optscope optscope");
}

// ---- zsh

static void describe_to_zsh(struct invocation *invocation, const struct option_spec *specs) {
  struct arena *arena = &invocation->arena;
  const char *kinds = kinds_of(arena, invocation->command);
  printf("  %s) _arguments -S '--help[describe the command]'", invocation->command->name);
  for (const struct option_spec *spec = specs; spec->name; spec++) {
    const char *choices = spec->placeholder ? choices_of(invocation, spec) : NULL;
    const char *value = !spec->placeholder
                            ? ""
                            : arena_format(arena, ":%s:%s", spec->placeholder,
                                           choices ? arena_format(arena, "(%s)", choices)
                                           : takes_a_file(spec) ? "_files"
                                                                : " ");
    const char *help = escaped(arena, spec->help, "[]:\\");
    printf(" \\\n    '*--%s%s[%s]%s'", spec->name, *value ? "=" : "", help, value);
    if (spec->letter)
      printf(" '*-%c%s[%s]%s'", spec->letter, *value ? "+" : "", help, value);
  }
  if (kinds)
    printf(" \\\n    '1:kind:(%s)'", kinds);
  printf(" \\\n    '%s' ;;\n",
         runs_a_program(invocation->command) ? "*::command:_normal" : "*:file:_files");
}

static void generate_zsh(const struct command *const *commands) {
  SCOPED(arena) arena = {0};
  puts("#compdef optscope\nlocal -a commands=(");
  for (const struct command *const *command = commands; *command; command++)
    printf("  '%s:%s'\n", (*command)->name, escaped(&arena, (*command)->purpose, ":\\"));
  puts(")\nif ((CURRENT == 2)); then\n  _describe command commands\n  return\nfi\n"
       "shift words\n((CURRENT--))\ncase $words[1] in");
  for (; *commands; commands++)
    options_describe(*commands, describe_to_zsh);
  puts("esac");
}

// ---- fish

static void describe_to_fish(struct invocation *invocation, const struct option_spec *specs) {
  struct arena *arena = &invocation->arena;
  const struct command *command = invocation->command;
  const char *kinds = kinds_of(arena, command);
  const char *start =
      arena_format(arena, "complete -c optscope -n '__optscope_is %s'", command->name);
  printf("complete -c optscope -n __fish_use_subcommand -f -a %s -d '%s'\n", command->name,
         escaped(arena, command->purpose, "\\"));
  if (kinds)
    printf("%s -n 'test (count (commandline -opc)) = 2' -f -a '%s'\n", start, kinds);
  for (const struct option_spec *spec = specs; spec->name; spec++) {
    const char *choices = spec->placeholder ? choices_of(invocation, spec) : NULL;
    printf("%s -l %s -d '%s'", start, spec->name, escaped(arena, spec->help, "\\"));
    if (spec->letter)
      printf(" -s %c", spec->letter);
    if (choices)
      printf(" -a '%s'", choices);
    puts(!spec->placeholder ? "" : takes_a_file(spec) ? " -r" : " -x");
  }
}

bool generate_completions(const struct command *const *commands, const char *shell) {
  if (strcmp(shell, "bash") == 0) {
    generate_bash(commands);
  } else if (strcmp(shell, "zsh") == 0) {
    generate_zsh(commands);
  } else if (strcmp(shell, "fish") == 0) {
    puts("function __optscope_is\n  set -l words (commandline -opc)\n"
         "  test \"$words[2]\" = $argv[1]; and not contains -- -- $words\nend");
    for (; *commands; commands++)
      options_describe(*commands, describe_to_fish);
  } else {
    return false;
  }
  return true;
}
