// The commands that ask questions. Their options, help and tables come from the table in ask/, so a
// question needs nothing here unless it has a text form of its own.
#pragma once

#include "ask/question.h"
#include "front/cli/output.h"

// A command's question, checked and with its recordings open.
struct asking {
  struct invocation *invocation;
  struct request *request;
  struct output output;
  const char *recording; // the path that suggested commands are to name
};

// How a command shows its answers, if not just as a table. Each is listed in asking.c.
struct text_form {
  const char *command;
  const struct parameter *options;        // besides those of the questions; may be NULL
  bool (*check)(struct request *request); // like a question's; may be NULL
  int (*run)(struct asking *asking);      // returns the exit status
};

extern const struct text_form text_form_summary, text_form_annotate, text_form_why, text_form_ir,
    text_form_blame, text_form_diff, text_form_probes, text_form_tune, text_form_bisect,
    text_form_results;

// The `run` of every command that is a question.
int asking_run(struct invocation *invocation);

// Answers the question, and prints the answer. For a terminal, the rows go to `prose` in place of a
// table, unless that is NULL. Returns the exit status.
int asking_print(struct asking *asking, struct row_sink *prose);

// The two steps of asking_print(), for a text form that has work to do between them.
bool asking_answer(struct asking *asking, struct row_sink *prose);
int asking_finish(struct asking *asking, bool answered);
