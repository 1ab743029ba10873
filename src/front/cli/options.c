#include "front/cli/options.h"

#include "base/text.h"
#include "front/cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { FIRST_LONG_CODE = 256, FORM_WIDTH = 20 };

int options_misuse(struct invocation *invocation, const char *format, ...) {
  char complaint[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(complaint, sizeof complaint, format, arguments);
  va_end(arguments);
  request_misuse(&invocation->request, "%s", complaint);
  return STATUS_ERROR;
}

int options_status(const struct invocation *invocation) {
  return invocation->error.message[0] ? STATUS_ERROR : STATUS_DONE;
}

static void print_help(struct invocation *invocation, const struct option_spec *specs) {
  const struct command *command = invocation->command;
  printf("optscope %s: %s\n\nUsage: optscope %s %s\n\nOptions:\n", command->name, command->purpose,
         command->name, command->usage);
  for (const struct option_spec *spec = specs; spec->name; spec++) {
    const char *letter = spec->letter ? arena_format(&invocation->arena, "-%c,", spec->letter) : "";
    const char *form = arena_format(&invocation->arena, "--%s %s", spec->name,
                                    spec->placeholder ? spec->placeholder : "");
    bool fits = strlen(form) < FORM_WIDTH;
    printf("  %-3s %-*s%s%*s%s\n", letter, FORM_WIDTH, form, fits ? "" : "\n",
           fits ? 0 : FORM_WIDTH + 6, "", spec->help);
  }
  printf("\n%s", command->details);
}

void options_describe(const struct command *command, options_listener *listener) {
  char *none[] = {NULL};
  struct invocation invocation = {.command = command, .arguments = none, .listener = listener};
  command->run(&invocation);
  request_free(&invocation.request);
  arena_free(&invocation.arena);
}

static int code_of(const struct option_spec *specs, size_t index) {
  return specs[index].letter ? specs[index].letter : FIRST_LONG_CODE + (int)index;
}

static bool reject(struct invocation *invocation, int code, const char *word) {
  if (code == ':')
    options_misuse(invocation, "%s needs a value", word);
  else if (optopt && strncmp(word, "--", 2) != 0)
    options_misuse(invocation, "there is no option -%c", optopt);
  else
    options_misuse(invocation, "there is no option %s", word);
  return false;
}

bool options_parse(struct invocation *invocation, const struct option_spec *specs,
                   enum options_style style) {
  if (invocation->listener) {
    invocation->listener(invocation, specs);
    return false;
  }
  size_t count = 0;
  while (specs[count].name)
    count++;
  struct option *table = arena_allocate(&invocation->arena, (count + 2) * sizeof *table);
  const char *letters = style == OPTIONS_BEFORE_OPERANDS ? "+:h" : ":h";
  for (size_t i = 0; i < count; i++) {
    table[i] =
        (struct option){specs[i].name, specs[i].placeholder ? required_argument : no_argument, NULL,
                        code_of(specs, i)};
    if (specs[i].letter)
      letters = arena_format(&invocation->arena, "%s%c%s", letters, specs[i].letter,
                             specs[i].placeholder ? ":" : "");
  }
  table[count] = (struct option){"help", no_argument, NULL, 'h'};
  table[count + 1] = (struct option){0};

  char **words = invocation->arguments - 1; // getopt skips the first, which is the command's name
  int word_count = 0;
  while (words[word_count])
    word_count++;
  for (int code; (code = getopt_long(word_count, words, letters, table, NULL)) != -1;) {
    if (code == 'h') {
      print_help(invocation, specs);
      return false;
    }
    size_t i = 0;
    while (i < count && code_of(specs, i) != code)
      i++;
    if (i == count)
      return reject(invocation, code, words[optind - 1]);
    if (specs[i].placeholder && !optarg[0])
      return reject(invocation, ':', arena_format(&invocation->arena, "--%s", specs[i].name));
    *specs[i].value = specs[i].placeholder ? optarg : specs[i].name;
    VECTOR_PUSH(&invocation->given, (struct given_option){specs[i].value, *specs[i].value});
  }
  invocation->arguments = words + optind;
  if (style == OPTIONS_NO_OPERANDS && invocation->arguments[0]) {
    options_misuse(invocation, "unexpected argument '%s'", invocation->arguments[0]);
    return false;
  }
  return true;
}

static void show_progress(const char *text) {
  static bool is_shown;
  struct winsize size = {0};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  SCOPED(buffer) line = {0};
  text_append_printable(&line, text ? text : "");
  text_shorten(&line, 0, size.ws_col ? size.ws_col - 1U : 79);
  if (text || is_shown)
    fprintf(stderr, "\r\033[K%s", buffer_string(&line));
  is_shown = text != NULL;
}

bool options_parse_with(struct invocation *invocation, const struct option_spec *specs,
                        const struct parameter *parameters, enum options_style style) {
  SCOPED_VECTOR(struct option_spec) all = {0};
  for (; specs->name; specs++)
    VECTOR_PUSH(&all, *specs);
  size_t first_parameter = all.count;
  for (const struct parameter *each = parameters; each->name; each++)
    if (!each->is_operand)
      VECTOR_PUSH(&all,
                  (struct option_spec){
                      each->name, each->letter, each->placeholder, each->help,
                      (const char **)arena_allocate(&invocation->arena, sizeof(const char *))});
  VECTOR_PUSH(&all, (struct option_spec){0});
  invocation->parameters = parameters;
  bool parsed = options_parse(invocation, all.items, style);
  invocation->parameters = NULL;
  VECTOR_FOR_EACH(given, &invocation->given)
    for (size_t i = first_parameter; i < all.count; i++)
      if (given->option == all.items[i].value)
        request_add(&invocation->request, all.items[i].name, given->value);
  const char *terminal = getenv("TERM");
  if (isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0))
    invocation->request.replay.progress = show_progress;
  return parsed;
}

const char *options_folder(struct invocation *invocation, const char *folder) {
  char absolute[PATH_MAX];
  if (realpath(arena_format(&invocation->arena, "%s/.", folder), absolute))
    return arena_string(&invocation->arena, absolute);
  error_from_errno(&invocation->error, "%s", folder);
  return NULL;
}

bool options_number(struct invocation *invocation, const char *option, const char *text,
                    uint64_t *number) {
  if (!text)
    return true;
  errno = 0;
  *number = strtoull(text, NULL, 10);
  if (errno || text[strspn(text, "0123456789")])
    return !options_misuse(invocation, "%s takes a number, not '%s'", option, text);
  return true;
}

bool options_check_with_commands(struct invocation *invocation, const char *value) {
  return !value || strcmp(value, "commands") == 0 ||
         !options_misuse(invocation, "--with takes only commands, not '%s'", value);
}

struct slice options_next_item(const char **list) {
  struct slice item = {*list, strcspn(*list, ",")};
  *list = item.bytes[item.length] ? item.bytes + item.length + 1 : NULL;
  return item;
}

string_list options_all(struct invocation *invocation, const char **value) {
  string_list all = {.items = (const char **)arena_allocate(
                         &invocation->arena, invocation->given.count * sizeof *all.items)};
  VECTOR_FOR_EACH(given, &invocation->given)
    if (given->option == value)
      all.items[all.count++] = given->value;
  return all;
}
