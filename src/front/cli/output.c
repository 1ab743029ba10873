#include "front/cli/output.h"

#include "ask/question.h"
#include "base/progress.h"
#include "base/text.h"

#include <unistd.h>

void output_line(FILE *stream, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  SCOPED(arena) arena = {0};
  const char *line = arena_vformat(&arena, format, arguments);
  va_end(arguments);
  fprintf(stream, "%s\n", ARENA_TEXT(&arena, text_append_printable, line));
}

void output_warnings(FILE *stream, const char *prefix, const string_list *warnings) {
  VECTOR_FOR_EACH(warning, warnings)
    output_line(stream, "%swarning: %s", prefix, *warning);
}

// Whether a spreadsheet would take a cell that starts so for a formula, and run it.
static bool starts_formula(char first) {
  return first == '=' || first == '+' || first == '-' || first == '@' || first == '\t' ||
         first == '\r';
}

// The first `plain` bytes of the text are known to need no escaping.
static void escape_csv(struct buffer *out, const char *text, size_t length, size_t plain) {
  bool quoted = plain < length && strpbrk(text + plain, ",\"\r\n");
  if (quoted)
    buffer_append_byte(out, '"');
  if (starts_formula(text[0]))
    buffer_append_byte(out, '\'');
  buffer_append(out, text, plain);
  text_append_doubling(out, text + plain, '"');
  if (quoted)
    buffer_append_byte(out, '"');
}

// Neighbouring rows often repeat a long cell, so the last escaped cell is cached.
static void append_csv_cell(struct output *output, const char *text) {
  size_t length = strlen(text), plain = text_span_plain(text, length, ',', '"');
  if (plain == length && !starts_formula(text[0])) {
    buffer_append(&output->text, text, length);
    return;
  }
  if (length != output->cell.length || memcmp(text, output->cell.bytes, length) != 0) {
    output->cell.length = output->escaped_cell.length = 0;
    buffer_append(&output->cell, text, length);
    escape_csv(&output->escaped_cell, text, length, plain);
  }
  buffer_append(&output->text, output->escaped_cell.bytes, output->escaped_cell.length);
}

// A file or a pipe gets the text as it is, but a terminal would obey control codes in it.
static void append_csv_text(struct output *output, const char *text) {
  if (!output->is_terminal) {
    append_csv_cell(output, text);
    return;
  }
  SCOPED(buffer) printable = {0};
  text_append_printable(&printable, text);
  append_csv_cell(output, buffer_string(&printable));
}

static void begin_stream(struct row_sink *sink, const struct column *columns, size_t count) {
  struct output *output = (struct output *)sink;
  output->column_count = count;
  if (output->format == OUTPUT_JSON) {
    buffer_append_string(&output->text, "{\"rows\": [");
    for (size_t i = 0; i < count; i++) {
      buffer_append_string(&output->keys, i ? ", " : "");
      json_append_string(&output->keys, columns[i].key);
      buffer_append_string(&output->keys, ": ");
      VECTOR_PUSH(&output->key_ends, output->keys.length);
    }
    return;
  }
  for (size_t i = 0; i < count; i++) {
    append_csv_text(output, columns[i].key);
    buffer_append_byte(&output->text, i + 1 < count ? ',' : '\n');
  }
}

static void stream_row(struct row_sink *sink, const struct value *values) {
  struct output *output = (struct output *)sink;
  struct buffer *out = &output->text;
  size_t count = output->column_count;
  if (output->format == OUTPUT_JSON) {
    buffer_append_string(out, output->row_count ? ",\n{" : "\n{");
    for (size_t i = 0, start = 0; i < count; start = output->key_ends.items[i++]) {
      buffer_append(out, output->keys.bytes + start, output->key_ends.items[i] - start);
      json_append_value(out, &values[i]);
    }
    buffer_append_byte(out, '}');
  } else {
    for (size_t i = 0; i < count; i++) {
      if (values[i].type == VALUE_TEXT || values[i].type == VALUE_JSON)
        append_csv_text(output, values[i].text);
      else
        json_append_bare(out, &values[i]);
      buffer_append_byte(out, i + 1 < count ? ',' : '\n');
    }
  }
  output->row_count++;
  if (out->length > 8 * BUFSIZ)
    buffer_flush(&output->text, stdout);
}

void output_start(struct output *output, struct request *request) {
  *output = (struct output){.stream = {begin_stream, stream_row}, .request = request};
  output->format = request_text(request, "json")  ? OUTPUT_JSON
                   : request_text(request, "csv") ? OUTPUT_CSV
                                                  : OUTPUT_TABLE;
  output->sink = output->format == OUTPUT_TABLE ? &output->table.sink : &output->stream;
  request->audience = output->format == OUTPUT_TABLE ? FOR_A_TERMINAL : FOR_A_PROGRAM;
  request->default_limit = output->format == OUTPUT_TABLE ? request->question->table_rows : 0;
  output->is_terminal = isatty(STDOUT_FILENO);
  table_start(&output->table);
  if (output->format == OUTPUT_TABLE ||
      !output->is_terminal) // progress would mix with streamed rows on a terminal
    progress_enable();
}

static void finish_table(struct output *output) {
  const struct row_notes *notes = &output->request->notes;
  bool empty = !output->is_prose && output->table.cells.count == output->table.columns.count;
  if (notes->title)
    output_line(stdout, "%s", notes->title);
  table_print(&output->table, stdout, "");
  if (empty)
    puts("(no rows)");
  if (notes->omitted)
    printf("(%s more row%s; --limit 0 shows all)\n", text_count(notes->omitted).text,
           text_plural(notes->omitted));
  if (notes->hidden_note)
    printf("(%s)\n", notes->hidden_note);
  fflush(stdout);
  output_warnings(stderr, "", &notes->warnings);
  if (empty)
    output->request->next.count = 0; // there is nothing to follow up
}

void output_finish(struct output *output, bool succeeded) {
  struct row_notes *notes = &output->request->notes;
  progress_clear();
  if (succeeded && output->format == OUTPUT_JSON) {
    buffer_append_string(&output->text, "\n]");
    json_append_member(&output->text, "omitted", value_integer(notes->omitted));
    if (notes->counts_hidden)
      json_append_member(&output->text, "hidden", value_integer(notes->hidden));
    buffer_append_string(&output->text, ", \"warnings\": ");
    json_append_strings(&output->text, &notes->warnings);
    buffer_format(&output->text, "%s}\n", buffer_string(&output->request->members));
    buffer_flush(&output->text, stdout);
  } else if (succeeded && output->format == OUTPUT_CSV) {
    buffer_flush(&output->text, stdout);
    if (notes->hidden_note)
      fprintf(stderr, "(%s)\n", notes->hidden_note);
    output_warnings(stderr, "", &notes->warnings);
  } else if (succeeded) {
    finish_table(output);
  }
  table_free(&output->table);
  buffer_free(&output->text);
  buffer_free(&output->keys);
  buffer_free(&output->cell);
  buffer_free(&output->escaped_cell);
  VECTOR_FREE(&output->key_ends);
  if (succeeded)
    notes->warnings.count = 0;
}

// Printing would change a control character or a byte that is not UTF-8, so a word that has one is
// written as "$(printf 'caf\351.c')".
void output_append_word(struct buffer *out, const char *word) {
  SCOPED(buffer) printed = {0};
  text_append_printable(&printed, word);
  bool prints_unchanged = strcmp(buffer_string(&printed), word) == 0;
  if (prints_unchanged) {
    text_append_shell_word(out, word);
    return;
  }
  buffer_append_string(out, "\"$(printf '");
  for (const unsigned char *at = (const unsigned char *)word; *at; at++)
    buffer_format(out, *at < ' ' || *at > '~' || strchr("%\\'-!", *at) ? "\\%03o" : "%c", *at);
  buffer_append_string(out, "')\"");
}

// "--" counts too, as in `optscope record -- make`.
static bool is_long_option(const char *word) {
  const char *name = text_after(word, "--");
  return name && name[0] != '-' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz-")];
}

// The first word is the command's name, and the word after an option is that option's value.
static bool is_operand(const char *const words[], size_t index) {
  return index && !is_long_option(words[index]) && !is_long_option(words[index - 1]);
}

const char *output_next_command(struct arena *arena, const char *recording,
                                const char *const words[]) {
  // An operand such as "-a.c" or "-[View draw]" would be read as options, unless it follows "--".
  bool operands_go_last = false;
  for (size_t i = 0; words[i]; i++)
    operands_go_last |= is_operand(words, i) && words[i][0] == '-';
  SCOPED(buffer) text = {0}, operands = {0};
  buffer_append_string(&text, "optscope");
  for (size_t i = 0; words[i]; i++) {
    struct buffer *out = operands_go_last && is_operand(words, i) ? &operands : &text;
    buffer_append_byte(out, ' ');
    output_append_word(out, words[i]);
  }
  if (strcmp(recording, DEFAULT_RECORDING) != 0) {
    buffer_append_string(&text, " -i ");
    output_append_word(&text, recording);
  }
  if (operands_go_last)
    buffer_format(&text, " --%s", buffer_string(&operands));
  return arena_string(arena, buffer_string(&text));
}
