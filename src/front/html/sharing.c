#include "front/html/sharing.h"

#include "ask/saved.h"
#include "base/text.h"
#include "front/export/redact.h"
#include "store/reader.h"
#include "store/trust.h"

#include <ctype.h>

struct redactor {
  struct report_sharing *sharing;
  struct arena *arena;
  bool has_sources;
  string_list own_values; // those that were hidden in the answer's own command line
};

// A short value occurs within other words by chance, so it counts only as a whole word.
static const char *find_value(const char *text, const char *value) {
  size_t length = strlen(value);
  for (const char *at = text; length >= HIDDEN_SHORTEST && (at = strstr(at, value)); at++)
    if (length >= HIDDEN_SHORTEST_PART ||
        ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length])))
      return at;
  return NULL;
}

static const char *without_value(struct arena *arena, const char *text, const char *value) {
  SCOPED(buffer) out = {0};
  const char *rest = text;
  for (const char *at; (at = find_value(rest, value)); rest = at + strlen(value))
    buffer_format(&out, "%.*s...", (int)(at - rest), rest);
  return rest == text ? text : arena_format(arena, "%s%s", buffer_string(&out), rest);
}

// Returns `text` itself if it has none of the values that are hidden in command lines.
static const char *without_hidden_values(struct redactor *redactor, const char *text) {
  struct hidden_values *hidden = &redactor->sharing->hidden;
  VECTOR_FOR_EACH(value, &hidden->values)
    if (find_value(text, (*value)->text) && hidden_value_is_secret(hidden, *value))
      text = without_value(redactor->arena, text, (*value)->text);
  VECTOR_FOR_EACH(value, &redactor->own_values)
    if (find_value(text, *value) && strspn(*value, "0123456789.") < strlen(*value) &&
        hidden_value_is_secret(hidden, &(struct hidden_value){.text = *value}))
      text = without_value(redactor->arena, text, *value);
  return text;
}

// Advice quotes the source between backquotes.
static void append_without_quotes(struct buffer *out, const char *text) {
  for (bool is_quoted = false; *text; text++) {
    if (*text == '`')
      buffer_append_string(out, (is_quoted = !is_quoted) ? "`...`" : "");
    else if (!is_quoted)
      buffer_append_byte(out, *text);
  }
}

// The comments between a patch's files quote the benchmark's command. No line of a hunk starts so.
static void append_without_comments(struct buffer *out, const char *patch) {
  for (size_t length; *patch; patch += length) {
    length = strcspn(patch, "\n");
    length += patch[length] == '\n';
    buffer_append(out, patch, *patch == '#' ? 0 : length);
  }
}

static void redact_result(struct redactor *redactor, struct saved_result *result) {
  static const enum saved_column sentences[] = {SAVED_CAUSE, SAVED_ADVICE, SAVED_PROMISE,
                                                SAVED_EVIDENCE};
  struct arena *arena = redactor->arena;
  struct value *values = result->values;
  bool has_sources = redactor->has_sources;
  // A note may quote the output of a compiler or of the benchmark.
  values[SAVED_NOTE] = values[SAVED_IR_DIFF] = (struct value){0};
  for (size_t i = 0; i < COUNT_OF(sentences); i++) {
    const char *text = value_as_text(values[sentences[i]]);
    text = text && !has_sources ? ARENA_TEXT(arena, append_without_quotes, text) : text;
    values[sentences[i]] = value_text(text ? without_hidden_values(redactor, text) : NULL);
  }
  if (!has_sources)
    values[SAVED_LINES] = (struct value){0};
  if (!values[SAVED_PATCH].type)
    return;
  const char *patch = ARENA_TEXT(arena, append_without_comments, values[SAVED_PATCH].text);
  bool is_allowed = has_sources && without_hidden_values(redactor, patch) == patch;
  values[SAVED_PATCH] = value_text(is_allowed ? patch : NULL);
  if (!is_allowed)
    values[SAVED_NOTE] =
        value_text(has_sources ? "The patch is left out of this report: it has the value of a "
                                 "macro or variable of a command line."
                               : "The patch is left out of this report, since it is source text.");
}

// A recording that was itself exported has the same saved answers. It may lack its sources on
// purpose, and no longer tells which values are to be hidden.
static bool may_quote_sources(struct report_sharing *sharing) {
  return !(sharing->parts.left_out & PART_SOURCES) && trust_recording(&sharing->whole) &&
         SQL_RUN(&sharing->whole, "SELECT count(*) = 0 OR count(data) > 0 FROM source");
}

static void redact(struct sharing *base, struct saved_answer *answer, struct arena *arena) {
  struct report_sharing *sharing = (struct report_sharing *)base;
  struct redactor redactor = {sharing, arena, .has_sources = may_quote_sources(sharing)};
  if (!(sharing->parts.asked_for & PART_COMMANDS)) {
    if (!sharing->hidden.database)
      hidden_values_load(&sharing->hidden, &sharing->whole);
    // redact_command() would hide the name of optscope's own command too.
    const char *own = arena_format(arena, "optscope %s", answer->whole.values[SAVED_COMMAND].text);
    redact_command(arena, answer->command_line, &redactor.own_values);
    answer->command_line =
        strcmp(own, answer->command_line) == 0 ? own : arena_format(arena, "%s ...", own);
  }
  if (answer->warnings.count) {
    answer->warnings.items[0] =
        arena_format(arena, "the command gave %lld warning%s, which a report does not hold",
                     COUNTED(answer->warnings.count));
    answer->warnings.count = 1;
  }
  redact_result(&redactor, &answer->whole);
  VECTOR_FOR_EACH(result, &answer->results)
    redact_result(&redactor, result);
  VECTOR_FREE(&redactor.own_values);
}

bool report_sharing_start(struct report_sharing *sharing, const struct export_job *job,
                          struct error *error) {
  *sharing = (struct report_sharing){{&sharing->whole, redact}, .parts = job->parts};
  return store_read(&sharing->whole, job->database->name, error);
}

void report_sharing_free(struct report_sharing *sharing) {
  hidden_values_free(&sharing->hidden);
  database_close(&sharing->whole);
}
