// What the page asks, and the answer: one JSON object, which the queries of the command line fill.
// Nothing here knows of HTTP, since `export html` asks the same questions ahead of time.
#pragma once

#include "base/json.h"
#include "compare/comparison.h"
#include "model/timeline.h"

// What is being viewed.
struct exhibition {
  struct database *databases[SIDES]; // OLD is NULL unless two are compared
  struct replay_options replay;
  size_t table_rows;   // unless a question says how many it wants
  const char *scratch; // a folder for what is worth keeping between questions, or NULL
};

// Rows are written as {"keys": [...], "rows": [[...], ...]}.
struct json_table {
  struct row_sink sink;
  struct buffer *out;
  const char *left_out; // keys, each between spaces
  uint64_t kept;        // a bit for each column
  size_t column_count, row_count;
  bool is_open;
};

struct question {
  const struct exhibition *exhibition;
  const string_list *parameters; // a name, its value, and so on
  struct database *database;     // NEW, or OLD given "side=old"
  struct buffer *out;
  bool is_text; // the answer is a file's bytes
  struct json_table table;
  struct row_notes notes; // its arena is for all to use
  struct error error;
};

// Fills the empty `out`. A question that fails has the answer {"error": "..."}.
enum answer_form { ANSWER_UNKNOWN, ANSWER_JSON, ANSWER_TEXT };
enum answer_form question_answer(const struct exhibition *exhibition, const char *name,
                                 const string_list *parameters, struct buffer *out);

// ---- For those who answer

// NULL if it is missing or empty.
const char *question_text(const struct question *question, const char *name);

// `otherwise` if it is missing, or is not a number from 0 up.
int64_t question_number(const struct question *question, const char *name, int64_t otherwise);

// How many rows are wanted; 0 for all.
size_t question_limit(const struct question *question);

// The "module" parameter, an id, as a filter; or NULL.
const char *question_module(struct question *question);

// The function that "symbol" and "module" name. 0, with the error set, if there is none.
int64_t question_function(struct question *question);

// The same, as a request for its history.
bool question_history(struct question *question, struct history_request *request);

// These add a member to the answer. The rows of a table end at the next member.
struct buffer *question_member(struct question *question, const char *key);
void question_put(struct question *question, const char *key, struct value value);
struct row_sink *question_table(struct question *question, const char *key, const char *left_out);

// Adds the result of ir_match_lines(), with -1 for no partner, and frees it.
void question_put_partners(struct question *question, size_t *partners, size_t count);

// Appends a number to an array that is being written.
void question_append_number(struct buffer *out, int64_t number);

// Each returns false with the question's error set.
typedef bool answerer(struct question *question);

// answer_build.c
answerer answer_summary, answer_top, answer_functions, answer_size, answer_hot, answer_slow,
    answer_breakdown, answer_compilers, answer_long_passes, answer_search;

// answer_source.c
answerer answer_files, answer_text, answer_annotations, answer_remarks, answer_why;

// answer_function.c
answerer answer_function, answer_history, answer_step, answer_line, answer_assembly,
    answer_step_pair;

// answer_compare.c
answerer answer_diff, answer_parting, answer_line_pairs;
