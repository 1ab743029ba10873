#include "front/cli/asking.h"

#include "base/text.h"
#include "store/reader.h"

#include <errno.h>
#include <unistd.h>

static const struct text_form *const text_forms[] = {
    &text_form_summary, &text_form_annotate, &text_form_why,    &text_form_ir,
    &text_form_blame,   &text_form_diff,     &text_form_probes, &text_form_tune,
    &text_form_bisect,  &text_form_results};

static const struct parameter input_options[] = {
    {"input", "FILE", "the recording to read (default: " DEFAULT_RECORDING ")", .letter = 'i'},
    {0}};

static const struct parameter format_options[] = {
    {"json", .help = "print JSON: {\"rows\": [...], \"omitted\": N, \"warnings\": [...]}"},
    {"csv", .help = "print CSV"},
    {0}};

// ---- From the command line to a request

typedef VECTOR(struct parameter) parameter_list;

// Appends `options`, skipping operands and names already listed. The list keeps its terminator.
static void add_options(parameter_list *list, const struct parameter *options) {
  list->count -= list->count > 0;
  for (; options && options->name; options++) {
    bool is_known = options->is_operand;
    VECTOR_FOR_EACH(known, list)
      is_known |= strcmp(known->name, options->name) == 0;
    if (!is_known)
      VECTOR_PUSH(list, *options);
  }
  VECTOR_PUSH(list, (struct parameter){0});
}

// Adds the options that every mode of the command takes.
static void add_common_options(parameter_list *list, const struct question *question,
                               const struct text_form *form) {
  add_options(list, form->options);
  add_options(list, question->input == READS_A_RECORDING ? input_options : NULL);
  add_options(list, question->has_no_rows ? NULL : format_options);
  add_options(list, question->has_no_rows ? NULL : row_parameters);
}

// The first mode of the command whose option was given, or else the command's own question.
static const struct question *choose_mode(const struct request *request,
                                          const struct question *command) {
  for (const struct question *const *mode = questions; *mode; mode++)
    if ((*mode)->selected_by && question_is_of_command(*mode, command->name) &&
        request_text(request, (*mode)->selected_by))
      return *mode;
  return command;
}

static bool refuse_options_of_other_modes(struct request *request, const struct parameter *common) {
  const struct question *question = request->question;
  VECTOR_FOR_EACH(argument, &request->arguments) {
    if (parameter_find(common, argument->name) ||
        parameter_find(question->parameters, argument->name))
      continue;
    const char *name = argument->name, *selected = question->selected_by;
    for (const struct question *const *mode = questions; *mode; mode++) {
      const char *other = (*mode)->selected_by;
      if (!other || !question_is_of_command(*mode, selected ? question->command : question->name))
        continue;
      if (!selected && parameter_find((*mode)->parameters, name))
        return request_misuse(request, "--%s goes with --%s", name, other);
      if (selected && strcmp(other, name) == 0)
        return request_misuse(request, "choose one of --%s and --%s", selected, name);
    }
    return request_misuse(request, "--%s does not go with --%s", name, selected ? selected : "");
  }
  return true;
}

// How many words follow "--". If there is none, it is all of them.
static size_t count_last_words(char *const *words) {
  size_t count = 0, dashes = 0;
  for (; words[count]; count++)
    dashes = !dashes && strcmp(words[count], "--") == 0 ? count + 1 : dashes;
  return count - dashes;
}

// Adds the operands to `request`, and sets `paths` to the recordings to read. If the last operand
// is a command to run, as in `OLD NEW -- TEST...`, the others take none of its `last_words`.
static bool take_operands(struct request *request, char **words, size_t last_words,
                          const char *paths[SIDES]) {
  const struct question *question = request->question;
  size_t count = 0;
  while (words[count])
    count++;
  char **reserved = words + count;
  for (const struct parameter *each = question->parameters; each && each->name; each++)
    if (each->repeats && each->is_required)
      reserved = words + count - MIN(count, last_words);
  if (question->input == READS_TWO_RECORDINGS) {
    if (!words[0] || !words[1] || words[2])
      return request_misuse(request, "give two recordings: the old one, then the new one");
    paths[OLD] = *words++;
    paths[NEW] = *words++;
  }
  for (const struct parameter *each = question->parameters; each && each->name; each++) {
    for (bool takes = each->is_operand && (each->is_required || words < reserved); takes && *words;
         takes = each->repeats)
      request_add(request, each->name, *words++);
  }
  if (*words && question->operand_advice)
    return request_misuse(request, "%s", question->operand_advice);
  return !*words || request_misuse(request, "unexpected argument '%s'", *words);
}

static bool read_command_line(struct invocation *invocation, const struct text_form *form,
                              const char *paths[SIDES]) {
  struct request *request = &invocation->request;
  const struct question *command = question_find(invocation->command->name);
  // An SQL query may start with a "--" comment. Prefix a space, or it would parse as an option.
  for (char **word = invocation->arguments; *word && parameter_find(command->parameters, "query");
       word++)
    if (text_after(*word, "--") && strchr(*word, '\n'))
      *word = arena_format(&invocation->arena, " %s", *word);
  SCOPED_LIST(parameter_list) all = {0}, common = {0};
  for (const struct question *const *mode = questions; *mode; mode++)
    add_options(&all, question_is_of_command(*mode, command->name) ? (*mode)->parameters : NULL);
  add_common_options(&common, command, form);
  add_options(&all, common.items);
  size_t last_words = count_last_words(invocation->arguments);
  bool is_valid =
      options_parse_with(invocation, &(struct option_spec){0}, all.items, OPTIONS_ANYWHERE);
  request->question = choose_mode(request, command);
  paths[NEW] = request_text_or(request, "input", DEFAULT_RECORDING);
  return is_valid && refuse_options_of_other_modes(request, common.items) &&
         take_operands(request, invocation->arguments, last_words, paths) &&
         request_check_values(request, form->options) && (!form->check || form->check(request)) &&
         question_check(request) &&
         (!request_text(request, "json") || !request_text(request, "csv") ||
          request_misuse(request, "choose one of --json and --csv"));
}

static bool open_recording(struct request *request, enum side side, struct database *database,
                           const char *path) {
  // store_read() would advise -i, which a comparison does not take.
  if (request->question->input == READS_TWO_RECORDINGS && access(path, F_OK) != 0 &&
      errno == ENOENT)
    return error_set(request->error, "%s: " NO_SUCH_RECORDING, path);
  request->databases[side] = store_read(database, path, request->error) ? database : NULL;
  return request->databases[side];
}

// ---- Answering

bool asking_answer(struct asking *asking, struct row_sink *prose) {
  struct output *output = &asking->output;
  output->is_prose = prose && output->format == OUTPUT_TABLE;
  return question_answer(asking->request, output->is_prose ? prose : output->sink);
}

int asking_finish(struct asking *asking, bool answered) {
  struct request *request = asking->request;
  output_finish(&asking->output, answered);
  if (answered && request->next.count) {
    putchar('\n');
    output_line(stdout, "Next: %s",
                output_next_command(&request->notes.arena, asking->recording, request->next.items));
  }
  return !answered ? STATUS_ERROR : request->check_failed ? STATUS_CHECK_FAILED : STATUS_DONE;
}

int asking_print(struct asking *asking, struct row_sink *prose) {
  return asking_finish(asking, asking_answer(asking, prose));
}

int asking_run(struct invocation *invocation) {
  struct text_form form = {0};
  for (size_t i = 0; i < COUNT_OF(text_forms); i++)
    if (strcmp(text_forms[i]->command, invocation->command->name) == 0)
      form = *text_forms[i];
  const char *paths[SIDES] = {0};
  if (!read_command_line(invocation, &form, paths))
    return options_status(invocation);

  struct request *request = &invocation->request;
  struct database databases[SIDES];
  int status = STATUS_ERROR;
  if ((!paths[OLD] || open_recording(request, OLD, &databases[OLD], paths[OLD])) &&
      (request->question->input == READS_NO_RECORDING ||
       open_recording(request, NEW, &databases[NEW], paths[NEW]))) {
    struct asking asking = {invocation, request, .recording = paths[NEW]};
    request->database = request->databases[NEW];
    output_start(&asking.output, request);
    status = form.run ? form.run(&asking) : asking_print(&asking, NULL);
  }
  for (enum side side = OLD; side < SIDES; side++) {
    if (request->databases[side])
      database_close(request->databases[side]);
    request->database = request->databases[side] = NULL;
  }
  return status;
}
