// A request to answer a question: its arguments, and the parts of the answer that are not rows.
#pragma once

#include "ask/arrange.h"
#include "ask/short_columns.h"
#include "base/json.h"
#include "compare/comparison.h"
#include "model/remark_scan.h"
#include "model/timeline.h"

#define DEFAULT_RECORDING "optscope.db"

// On the command line it is an option or an operand; for the server, a part of the query string.
// A list of parameters ends with one that has no name.
struct parameter {
  const char *name;
  const char *placeholder; // stands for the value in help; NULL for a flag, which has no value
  const char *help;
  const char *choices; // the values that it takes, with spaces between; NULL for any
  char letter;         // of the short option, or 0
  bool is_number;
  bool is_list; // its value is several choices, with commas between
  bool is_operand, is_required;
  bool repeats;  // a last operand that takes all the remaining words
  bool is_local; // it names a file or a folder on this machine, so a server refuses it
};

// NULL if the list, which may be NULL itself, has none of this name.
const struct parameter *parameter_find(const struct parameter *list, const char *name);

struct argument {
  const char *name, *value;
};

struct request {
  // ---- Set by the front end
  const struct question *question;
  VECTOR(struct argument) arguments;
  struct database *database;         // the recording that is asked about
  struct database *databases[SIDES]; // for a comparison; else OLD is NULL
  enum { FOR_A_PROGRAM, FOR_A_TERMINAL, FOR_THE_PAGE, FOR_AN_AGENT } audience;
  size_t default_limit;
  const char *filtered_keys; // see `struct arrangement`
  struct replay_options replay;
  const char *scratch;     // a folder for what is worth keeping between requests, or NULL
  struct sharing *sharing; // NULL unless the answer goes into an export: see sharing.h
  // A server with many requests reads the recording's own warnings and its cost only once.
  bool knows_warnings;
  const struct build_cost *known_cost; // may be NULL
  void *text_form_data; // extra data from a `struct text_form`; each question defines its type
  struct error *error;

  // ---- For the question's `answer` function
  struct row_sink *sink;
  size_t limit; // the question may stop after this many rows; 0 for no limit
  struct arranger arranger;
  struct short_columns short_columns; // before the arranger, if the answer is FOR_THE_PAGE

  // ---- The answer
  struct row_notes notes; // its arena is for all to use
  struct buffer members;  // of a JSON object, each after a comma
  struct buffer text;     // an answer that is plain text, or a part of one
  string_list next;       // the words of the command to run next, up to a NULL; may be empty
  bool check_failed;      // the command's exit status is to be 1
  bool is_misuse;         // the error is about the arguments

  struct member_table {
    struct row_sink sink;
    struct buffer *out;
    const struct column *columns;
    size_t column_count;
    struct short_columns short_columns;
  } member_table;
};

void request_free(struct request *request);

// ---- Arguments

void request_add(struct request *request, const char *name, const char *value);

// The last value given, or NULL. A flag that was given has some value.
const char *request_text(const struct request *request, const char *name);
const char *request_text_or(const struct request *request, const char *name, const char *otherwise);

// For a parameter that `is_number`. A value over `most` is taken as `most`.
int64_t request_number(const struct request *request, const char *name, int64_t otherwise,
                       int64_t most);

// The position of the value among the `choices` of the question's parameter.
size_t request_choice(const struct request *request, const char *name, size_t otherwise);

// The id in a value such as "#12", "function_id#12" or "12". 0 if there is none.
int64_t request_id(const struct request *request, const char *name);

// Every value given, with lists split at their commas if `splits`. It ends with a NULL, and is in
// the arena.
const char **request_all(struct request *request, const char *name, bool splits);

// Whether "sort", "filter" or "offset" is given.
bool request_is_arranged(const struct request *request);

// Checks the numbers and choices among the arguments.
bool request_check_values(struct request *request, const struct parameter *parameters);

// Sets the error to a complaint about the arguments, and returns false.
bool request_misuse(struct request *request, const char *format, ...) PRINTF_LIKE(2);

// ---- Parameters that several questions and commands share

#define PHASE_CHOICES "compile pre-link thin-lto full-lto jit"

#define FORCE_PARAMETER                                                                            \
  {"force", .is_local = true,                                                                      \
   .help = "replace a file that optscope did not make, or that was changed since"}

#define TIME_LIMIT_PARAMETER                                                                       \
  {"time-limit", "SECONDS", .is_number = true,                                                     \
   .help = "for a replay (default: 120, and 20 times its time in the build)"}

#define FUNCTION_OPERAND                                                                           \
  {"function", "FUNCTION", "its name, its symbol, or a part of one", .is_operand = true,           \
   .is_required = true}
#define FUNCTION_OPERAND_ADVICE "give one function: its name, its symbol, or a part of one"

// clang-format off
#define HISTORY_PARAMETERS                                                                         \
  {"module", "PATH", .help = "in this module: its path, the end of that, or #ID"},                 \
  {"phase", "PHASE", "only this phase: under LTO, pre-link, thin-lto or full-lto", .choices = PHASE_CHOICES},  \
  TIME_LIMIT_PARAMETER

#define REMARK_PARAMETERS                                                                          \
  {"kind", "LIST", "only passed, missed, analysis or failure",                                     \
   .choices = "passed missed analysis failure", .is_list = true},                                  \
  {"pass", "PASS", .help = "only this pass, such as loop-vectorize"},                              \
  {"name", "NAME", .help = "only remarks of this name, such as TooCostly"},                        \
  {"function", "NAME", .help = "only in this function"},                                           \
  {"module", "PATH", .help = "only from this module"},                                             \
  {"phase", "PHASE", "only compile, pre-link, thin-lto, full-lto or jit", .choices = PHASE_CHOICES},    \
  {"min-hotness", "N", "only with a profile count of at least N", .is_number = true},              \
  {"min-samples", "N", "only with at least N samples from `optscope profile`", .is_number = true}, \
  {"hidden", .help = "also system headers, dependencies and routine remarks"}
// clang-format on

// From "pass", "function" and "module".
struct filters request_filters(const struct request *request);

// The front end's options, with "time-limit".
struct replay_options request_replay(const struct request *request);

// From "function" and HISTORY_PARAMETERS.
struct history_request request_history(struct request *request);

// From "file", which is PATH[:LINE[-LAST]].
struct place_filter request_place(struct request *request);

// A `check` function (see struct question) that validates "file".
bool request_check_place(struct request *request);

// From REMARK_PARAMETERS, "file" and "all".
struct remark_filters request_remark_filters(struct request *request);

// ---- Writing the answer

static inline void request_send(struct request *request, const struct value *row) {
  request->sink->row(request->sink, row);
}

// How many of the next `count` rows can be shown. It counts the others as omitted.
size_t request_limit(struct request *request, size_t count);

// Sends each row of a query as it is.
void request_send_all(struct request *request, sqlite3_stmt *row, struct row_sink *sink);

// Starts a member of the answer's JSON object, and returns the buffer to append its value to.
struct buffer *request_member(struct request *request, const char *key);
void request_put(struct request *request, const char *key, struct value value);

// A member that is a list of objects, one for each row. The sink is valid until the next member.
struct row_sink *request_table(struct request *request, const char *key);

// Appends a number to a JSON array that is being written.
void request_append_number(struct buffer *out, int64_t number);

// Says how many samples the recording has, and how many of them are unattributed, if it has any.
void request_note_samples(struct request *request);

enum { LONGEST_SUGGESTED_NAME = 70 };

// Appends words, up to a NULL, to the command to run next. Options must be in their long form, and
// no operand may directly follow one that takes no value.
void request_suggest(struct request *request, const char *const words[]);
#define SUGGEST(request, ...) request_suggest(request, (const char *const[]){__VA_ARGS__, NULL})

// Appends an option to that command with the value that it has in this request, if it has any.
void request_suggest_again(struct request *request, const char *name);
