// Printing the rows of an answer as a table, JSON or CSV.
#pragma once

#include "front/cli/command.h"
#include "front/cli/table.h"

struct output {
  struct row_sink stream; // of JSON and CSV, which are printed as they come
  struct table table;
  struct row_sink *sink; // give this to the query
  enum { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_CSV } format;
  bool is_terminal;
  bool is_prose; // the command has printed its answer itself, in place of a table
  struct request *request;

  size_t column_count, row_count;
  struct buffer text;
  struct buffer keys; // in JSON, what stands before each value of a row
  VECTOR(size_t) key_ends;
  struct buffer cell, escaped_cell; // of CSV
};

// Takes the format from the request's "json" and "csv", and sets its audience and default limit to
// match.
void output_start(struct output *output, struct request *request);

// If it `succeeded`, prints the rest of the answer, and takes the warnings out of the notes. Then
// it frees the output.
void output_finish(struct output *output, bool succeeded);

// Prints a line in which nothing can be taken for a terminal's control code.
void output_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2);
void output_warnings(FILE *stream, const char *prefix, const string_list *warnings);

// Appends a word of a command that the user is to paste into a shell.
void output_append_word(struct buffer *out, const char *word);

// The optscope command with these words, up to a NULL, on that recording, ready to paste. Options
// must be in their long form, and no operand may directly follow one that takes no value.
const char *output_next_command(struct arena *arena, const char *recording,
                                const char *const words[]);
