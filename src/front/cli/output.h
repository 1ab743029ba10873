// Printing a query's rows as a table, JSON or CSV, by the options that every table takes.
#pragma once

#include "front/cli/command.h"
#include "front/cli/table.h"

struct output_options {
  const char *json, *csv, *limit;
};

#define OUTPUT_OPTIONS(options)                                                                    \
  {"json", 0, NULL, "print JSON: {\"rows\": [...], \"omitted\": N, \"warnings\": [...]}",          \
   &(options)->json},                                                                              \
      {"csv", 0, NULL, "print CSV", &(options)->csv}, {                                            \
    "limit", 'n', "N", "print at most N rows; 0 for all, as JSON and CSV do by default",           \
        &(options)->limit                                                                          \
  }

struct output {
  struct row_sink stream; // of JSON and CSV, which are printed as they come
  struct table table;
  struct row_sink *sink; // give this to the query
  enum { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_CSV } format;
  size_t limit;
  bool is_terminal;
  bool is_prose; // the command has printed its answer itself, in place of a table
  struct row_notes notes;
  struct row_notes *input_notes; // the invocation's: see input.h
  const char *more_json;         // more members of the JSON object, each after a comma; or NULL

  size_t column_count, row_count;
  struct buffer text;
  struct buffer keys; // in JSON, what stands before each value of a row
  VECTOR(size_t) key_ends;
  struct buffer cell, escaped_cell; // of CSV
};

// `table_limit` is the default number of rows in a table. False, with the error set, on misuse.
bool output_start(struct output *output, struct invocation *invocation,
                  const struct output_options *options, size_t table_limit);

// Prints the rest and frees the output. A table ends with `next`, if that is not NULL. Returns the
// command's exit status.
int output_finish(struct output *output, bool succeeded, const char *next);

// Prints a line in which nothing can be taken for a terminal's control code.
void output_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2);
void output_warnings(FILE *stream, const char *prefix, const string_list *warnings);

// Appends a word of a command that the user is to paste into a shell.
void output_append_word(struct buffer *out, const char *word);

// The optscope command with these words, up to a NULL, on that recording, ready to paste. Options
// must be in their long form, and no operand may directly follow one that takes no value.
const char *output_next_command(struct arena *arena, const char *recording,
                                const char *const words[]);

// Passes rows on, and keeps what names the first, for the suggestion that ends the table.
struct leader {
  struct row_sink sink;
  struct row_sink *next;
  struct arena *arena;
  const char *key; // the column to keep
  size_t column;
  const char *name;
};

// Returns the sink to give to the query.
struct row_sink *leader_start(struct leader *leader, struct arena *arena, struct row_sink *next,
                              const char *key);

// The `begin` of a sink that knows its columns.
void output_ignore_columns(struct row_sink *sink, const struct column *columns, size_t count);
