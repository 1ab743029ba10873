// A question that can be asked of a recording, such as `top` or `why`. Each is declared once, in
// its own file, and listed in questions.c. The command line, the server, the HTML export, help,
// completions, the reference and the page's TypeScript types all read these declarations.
#pragma once

#include "ask/request.h"

enum { MOST_QUESTION_COLUMNS = 48 };

enum question_input { READS_A_RECORDING, READS_TWO_RECORDINGS, READS_NO_RECORDING };

// What answering may start, from least to most.
enum question_effect {
  ONLY_READS,
  COMPILES_TO_TRY, // like COMPILES, but with "try=0" it answers without
  COMPILES,        // the worker or the recorded compiler, which can write only to a scratch folder
  RUNS_COMMANDS,   // the user's build, or a program that the request names
};

// Warnings that a question gives besides those of the recording itself. See model/warnings.h.
enum question_warnings { WARNS_OF_TIMES = 1, WARNS_OF_REMARKS = 2 };

struct question {
  const char *name;
  const char *purpose; // one line

  // A question with a `usage` is a command of that name. `details` follows the options in --help.
  const char *usage, *details;
  // A mode of another command sets these: the question "hot" has `command` "top", and --hot selects
  // it (`selected_by`). With neither `usage` nor `command`, only the viewer can ask it.
  const char *command, *selected_by;

  const struct parameter *parameters; // may be NULL
  const char *operand_advice;         // the error if there are too few operands or too many
  enum question_input input;
  enum question_effect effect;
  bool is_local; // it reads files or runs programs that the user names, so no server answers it
  unsigned warnings;

  // The columns are fixed, or depend on the position of "by" among its choices. Those of `sql` are
  // not known ahead.
  const struct column *columns;
  size_t column_count;
  size_t (*columns_by)(size_t by, struct column columns[MOST_QUESTION_COLUMNS]);
  bool has_no_rows;
  bool is_plain_text; // the whole answer is the request's `text`
  // What the answer holds besides rows (see request_member()), as members of a TypeScript type.
  const char *members;

  size_t table_rows;      // the default limit of a table on the command line; 0 for all rows
  size_t page_rows;       // the default limit in the viewer, if the usual one does not suit
  const char *page_omits; // the keys of columns that the page never shows, with spaces between
  // The parameters with which an HTML export holds the answer, up to a NULL. Each is a query string
  // such as "by=pass", with the names in alphabetical order.
  const char *const *in_report;

  // Rejects, with request_misuse(), parameters that do not go together. It runs before any
  // recording is opened, and may be NULL.
  bool (*check)(struct request *request);
  // Sends the rows to `request->sink`, in their natural order. That sink sorts, filters and limits
  // them. It needs a call of begin() only for other columns than `columns`. If rows are costly to
  // make, see request_limit().
  bool (*answer)(struct request *request);
  // Calls request_suggest() with the command to run next. It runs after `answer`, and may be NULL.
  void (*suggest)(struct request *request);
};

#define QUESTION_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)
#define QUESTION_PARAMETERS(...) .parameters = ((const struct parameter[]){__VA_ARGS__, {0}})
#define QUESTION_IN_REPORT(...) .in_report = ((const char *const[]){__VA_ARGS__, NULL})

// The table, up to a NULL.
extern const struct question *const questions[];

// --sort, --filter, --offset and --limit, which every question with rows takes.
extern const struct parameter row_parameters[];

// NULL if there is none of this name.
const struct question *question_find(const char *name);

// Whether the question is that command, or one of its modes.
bool question_is_of_command(const struct question *question, const char *command);

// Whether the request's arguments fit its question. Arguments that the question does not know are
// left for the front end to judge.
bool question_check(struct request *request);

// Sends the rows of a checked request to `sink`, and fills in the request's notes. The warnings are
// worth showing after a failure too, since they may be its cause.
bool question_answer(struct request *request, struct row_sink *sink);
