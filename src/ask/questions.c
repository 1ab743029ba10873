// The table of questions, and the steps common to checking and answering any of them.
#include "ask/question.h"
#include "model/warnings.h"

// Commands are in the order in which `optscope --help` lists them.
// clang-format off
#define EACH_QUESTION(row)                                                                         \
  row(summary)                                                                                     \
  row(top) row(hot) row(inclusive) row(includes) row(critical_path)                                \
  row(remarks)                                                                                     \
  row(annotate)                                                                                    \
  row(why) row(slow) row(why_build) row(catalogue)                                                 \
  row(tune) row(bisect) row(results)                                                               \
  row(history)                                                                                     \
  row(ir)                                                                                          \
  row(blame)                                                                                       \
  row(replay)                                                                                      \
  row(size) row(size_binary)                                                                       \
  row(diff) row(diff_function)                                                                     \
  row(probes) row(probe_descriptors) row(probe_check) row(discriminator)                           \
  row(guid)                                                                                        \
  row(sql)                                                                                         \
  row(doctor)                                                                                      \
  /* Only the viewer asks these. */                                                                \
  row(functions) row(function) row(search) row(modules)                                            \
  row(breakdown) row(compilers) row(long_passes)                                                   \
  row(estimates) row(header_graph) row(linked_tree)                                                \
  row(files) row(text) row(annotations) row(line_pairs)                                            \
  row(step) row(step_pair) row(line) row(assembly)
// clang-format on

#define DECLARE(name) extern const struct question question_##name;
#define ADDRESS(name) &question_##name,

EACH_QUESTION(DECLARE)
const struct question *const questions[] = {EACH_QUESTION(ADDRESS) NULL};

const struct parameter row_parameters[] = {
    {"sort", "COLUMN", .help = "order by this key of the JSON rows; add :asc or :desc to choose"},
    {"filter", "TEXT", .help = "only rows that show this text, in any case"},
    {"offset", "N", "skip the first N rows", .is_number = true},
    {"limit", "N", "print at most N rows; 0 for all, as JSON and CSV do by default", .letter = 'n',
     .is_number = true},
    {0},
};

const struct question *question_find(const char *name) {
  const struct question *const *question = questions;
  while (*question && strcmp((*question)->name, name) != 0)
    question++;
  return *question;
}

bool question_is_of_command(const struct question *question, const char *command) {
  const char *own = question->usage ? question->name : question->command;
  return own && strcmp(own, command) == 0;
}

bool question_check(struct request *request) {
  const struct question *question = request->question;
  for (const struct parameter *each = question->parameters; each && each->name; each++) {
    if (each->is_required && !request_text(request, each->name))
      return question->operand_advice ? request_misuse(request, "%s", question->operand_advice)
                                      : request_misuse(request, "no %s was named", each->name);
  }
  return request_check_values(request, question->parameters) &&
         request_check_values(request, row_parameters) &&
         (!question->check || question->check(request));
}

static struct arrangement read_arrangement(struct request *request) {
  struct arrangement wanted = {
      .sort = request_text(request, "sort"),
      .filter = request_text(request, "filter"),
      .filtered_keys = request->filtered_keys,
      .offset = (size_t)request_number(request, "offset", 0, INT64_MAX / 4),
      .limit =
          (size_t)request_number(request, "limit", (int64_t)request->default_limit, INT64_MAX / 4)};
  const char *colon = wanted.sort ? strrchr(wanted.sort, ':') : NULL;
  if (colon && (strcmp(colon, ":asc") == 0 || strcmp(colon, ":desc") == 0)) {
    wanted.direction = colon[1] == 'a' ? SORT_ASCENDING : SORT_DESCENDING;
    wanted.sort = arena_copy(&request->notes.arena, wanted.sort, (size_t)(colon - wanted.sort));
  }
  return wanted;
}

bool question_answer(struct request *request, struct row_sink *sink) {
  const struct question *question = request->question;
  struct database *database = request->database;
  struct arranger *arranger = &request->arranger;
  struct arrangement wanted = read_arrangement(request);
  const struct column *columns = question->columns;
  size_t column_count = question->column_count;
  request->sink = &arranger->sink;
  if (request->audience == FOR_THE_PAGE) {
    struct short_columns *adder = &request->short_columns;
    short_columns_start(adder, columns, column_count, request->sink);
    request->sink = &adder->sink;
    columns = columns ? adder->columns.items : NULL;
    column_count = adder->columns.count;
  }
  arranger_start(arranger, wanted, columns, column_count, sink, &request->notes);
  request->limit = wanted.sort || wanted.filter || !wanted.limit ? 0 : wanted.offset + wanted.limit;

  // A comparison gives the warnings of both recordings itself, each with its side.
  SCOPED(row_notes) of_recording = {0};
  unsigned warnings = request->knows_warnings ? 0 : question->warnings;
  if (question->input == READS_A_RECORDING && !request->knows_warnings)
    query_warnings(database, &of_recording);
  if (warnings & WARNS_OF_TIMES)
    query_time_warnings(database, &request->notes);
  if (warnings & WARNS_OF_REMARKS)
    query_remark_warnings(database, true, &request->notes);
  bool answered = (!database || database_check(database, request->error)) &&
                  question->answer(request) &&
                  (!database || database_check(database, request->error));
  arranger_finish(arranger, answered);
  row_notes_warn_first(&request->notes, &of_recording.warnings);
  if (answered && arranger->known_keys)
    return request_misuse(request, "there is no column '%s' to sort by, only %s", wanted.sort,
                          arranger->known_keys);
  if (answered && question->suggest && request->audience == FOR_A_TERMINAL)
    question->suggest(request);
  return answered;
}
