// Saved answers, and estimates in the same form, as the rows of a question.
#pragma once

#include "ask/saved.h"

// The member "answers" has an object for each command that has an answer.
#define RESULTS_MEMBERS                                                                            \
  "answers: { command: string; command_line: string; time: number; summary: string;"               \
  " note: string | null; only_estimates: boolean;"                                                 \
  " measured: boolean; gain: string | null; state: string; patch: string | null;"                  \
  " patch_folder: string | null; flags: string | null; apply: string | null; warnings: string[] "  \
  "}[]"

// What the text form of `results` gives as `text_form_data`, to get the answers besides the rows.
struct results_report {
  struct saved_answer answers[SAVED_COMMANDS]; // the caller frees them
};

// Fills in the columns that are worked out, and sends the rows and the member "answers". Answers
// without a `command_line` are skipped.
void results_send(struct request *request, struct saved_answer *answers, size_t count);
