#include "rerun/same_output.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <sys/wait.h>

enum { MOST_TEXT_BYTES = 64 << 20, LONGEST_LINE_WITH_TIMINGS = 400, QUOTED_BYTES = 70 };

void run_output_add(struct run_output *output, const char *name, struct slice contents) {
  const char *bytes = contents.bytes ?: "";
  bool is_text = contents.length <= MOST_TEXT_BYTES && !memchr(bytes, 0, contents.length);
  VECTOR_PUSH(
      &output->parts,
      (struct output_part){arena_string(&output->arena, name), map_hash(bytes, contents.length, 0),
                           is_text ? arena_copy(&output->arena, bytes, contents.length) : NULL});
}

void run_output_free(struct run_output *output) {
  VECTOR_FREE(&output->parts);
  arena_free(&output->arena);
}

void expected_output_free(struct expected_output *expected) {
  run_output_free(&expected->first);
  map_free(&expected->varying);
}

// ---- Lines and words

#define NUMBER "[0-9][0-9.,:]*(e[-+]?[0-9]+)?"
#define UNIT                                                                                       \
  " ?((n|u|µ|μ|m|nano|micro|milli)?(s|secs?|seconds?)|min|fps|[kmgt]?flops?(/s)?|cycles|ticks|"    \
  "[kmgt]?i?(b|bits?|bytes|ops|it|iters?|items|frames|pixels|samples)/s(ec)?)\\b"
#define LABEL                                                                                      \
  "\\b([a-z]+_)?(time|elapsed|took|duration|seconds|secs|ms|runtime|throughput|fps|[mg]flops)"     \
  "( taken| used| elapsed|_[a-z]+| ?[[(][a-z]+[])])?\"?[:= \t]+"
#define JULIA_DETAILS " \\([^)]*(allocation|compilation)[^)]*\\)"

// Copies a line to `out` without its timings. Returns whether it had any.
static bool remove_timings(struct slice line, struct buffer *out) {
  static regex_t timing;
  static bool is_compiled;
  if (!is_compiled)
    is_compiled =
        !regcomp(&timing, "(" LABEL NUMBER "(" UNIT ")?|\\b" NUMBER UNIT ")(" JULIA_DETAILS ")?",
                 REG_EXTENDED | REG_ICASE);
  out->length = 0;
  buffer_append(out, line.bytes, line.length);
  char *text = (char *)buffer_string(out);
  for (regmatch_t match;
       line.length <= LONGEST_LINE_WITH_TIMINGS && !regexec(&timing, text, 1, &match, 0);)
    memmove(text + match.rm_so, text + match.rm_eo, strlen(text + match.rm_eo) + 1);
  out->length = strlen(text);
  return out->length < line.length;
}

// A word is a run of letters, digits and what numbers have in them, or any other one character.
static struct slice next_word(const char **at) {
  const char *start = *at + strspn(*at, " \t\r"), *end = start;
  while (isalnum((unsigned char)*end) || (*end && strchr("._+-", *end)) ||
         (*end == ':' && end > start && isdigit((unsigned char)end[-1]) &&
          isdigit((unsigned char)end[1]))) // as in a time of day
    end++;
  *at = end + (end == start && *end);
  return (struct slice){start, (size_t)(*at - start)};
}

static bool read_number(struct slice word, double *number) {
  char *end;
  *number = strtod(word.bytes, &end);
  return word.length && end == word.bytes + word.length && isfinite(*number);
}

static bool are_equal(struct slice a, struct slice b) {
  return a.length == b.length && !memcmp(a.bytes, b.bytes, a.length);
}

static size_t count_lines(const char *text) {
  size_t count = 0;
  for (struct slice rest = slice_of(text); rest.length; text_next_line(&rest))
    count++;
  return count;
}

// ---- Comparing

// A key in `varying` stands for a word of a line of a part. Lines and words count from 1, and 0
// stands for all. ORDER in place of a line says that the part's lines do not keep their places.
#define ORDER SIZE_MAX

struct comparison {
  struct expected_output *expected;
  bool learns; // differences are noted as varying, and not reported
  const struct output_part *part;
  struct buffer old_line, new_line;
  struct output_difference difference;
};

static uint64_t key_of(const struct comparison *comparison, size_t line, size_t word) {
  return map_mix(map_mix(map_hash_string(comparison->part->name, 0), line), word);
}

static bool varies(const struct comparison *comparison, size_t line, size_t word) {
  return map_get(&comparison->expected->varying, key_of(comparison, line, word));
}

static void differ(struct comparison *comparison, size_t line, size_t word, const char *how) {
  struct output_difference *difference = &comparison->difference;
  if (comparison->learns)
    map_add(&comparison->expected->varying, key_of(comparison, line, word));
  else if (difference->kind != OUTPUT_DIFFERS) {
    *difference = (struct output_difference){.kind = OUTPUT_DIFFERS};
    snprintf(difference->text, sizeof difference->text, "%s %s", comparison->part->name, how);
  }
}

static void compare_words(struct comparison *comparison, size_t line, size_t word, struct slice old,
                          struct slice new) {
  struct output_difference *difference = &comparison->difference;
  char how[256];
  snprintf(how, sizeof how, "has `%.*s` in place of `%.*s` on line %zu",
           (int)MIN(new.length, QUOTED_BYTES), new.bytes, (int)MIN(old.length, QUOTED_BYTES),
           old.bytes, line);
  double a, b;
  if (comparison->learns || !read_number(old, &a) || !read_number(new, &b)) {
    differ(comparison, line, old.length && new.length ? word : 0, how);
    return;
  }
  // Long integers can differ, and yet be equal as doubles.
  double error = fmax(fabs(a - b) / fmax(fmax(fabs(a), fabs(b)), 1e-300), 1e-17);
  if (difference->kind != OUTPUT_DIFFERS && error > difference->error) {
    *difference = (struct output_difference){OUTPUT_NUMBERS_DIFFER, .error = error};
    snprintf(difference->text, sizeof difference->text, "%s %s", comparison->part->name, how);
  }
}

static void compare_line(struct comparison *comparison, size_t line, struct slice old,
                         struct slice new) {
  bool has_timings = remove_timings(old, &comparison->old_line);
  remove_timings(new, &comparison->new_line);
  const char *old_rest = buffer_string(&comparison->old_line);
  const char *new_rest = buffer_string(&comparison->new_line);
  bool is_explained = has_timings;
  for (size_t word = 1; *old_rest || *new_rest; word++) {
    struct slice a = next_word(&old_rest), b = next_word(&new_rest);
    is_explained |= !are_equal(a, b) || varies(comparison, line, word);
    if (!are_equal(a, b) && !varies(comparison, line, word))
      compare_words(comparison, line, word, a, b);
  }
  if (!is_explained)
    differ(comparison, line, 0, "has other white space");
}

// Counts each line of the text, without its timings.
static void count_each_line(struct comparison *comparison, const char *text, struct map *counts) {
  struct buffer *line = &comparison->new_line;
  for (struct slice rest = slice_of(text); rest.length;) {
    remove_timings(text_next_line(&rest), line);
    map_count(counts, map_hash_string(buffer_string(line), 0));
  }
}

// For progress reports, and the output of several threads: each line must be there, anywhere.
static void compare_in_any_order(struct comparison *comparison, const char *text) {
  SCOPED(map) counts = {0}, needed = {0};
  count_each_line(comparison, text, &counts);
  size_t line = 1;
  for (struct slice rest = slice_of(comparison->part->text); rest.length; line++) {
    remove_timings(text_next_line(&rest), &comparison->old_line);
    uint64_t key = map_hash_string(buffer_string(&comparison->old_line), 0);
    if (varies(comparison, line, 0) || map_count(&needed, key) <= map_get(&counts, key))
      continue;
    char how[128];
    snprintf(how, sizeof how, "lacks the line `%.*s`", QUOTED_BYTES, comparison->old_line.bytes);
    differ(comparison, line, 0, how);
  }
}

// Whether some line of the first run stands elsewhere in `text`.
static bool has_moved_line(struct comparison *comparison, const char *text) {
  SCOPED(map) displaced = {0};
  for (int round = 0; round < 2; round++)
    for (struct slice old = slice_of(comparison->part->text), new = slice_of(text); old.length;) {
      struct slice a = text_next_line(&old), b = text_next_line(&new);
      if (!round && !are_equal(a, b) && !remove_timings(a, &comparison->old_line))
        map_add(&displaced, map_hash(a.bytes, a.length, 0));
      if (round && !are_equal(a, b) && map_get(&displaced, map_hash(b.bytes, b.length, 0)))
        return true;
    }
  return false;
}

static void compare_part(struct comparison *comparison, const struct output_part *other) {
  const struct output_part *part = comparison->part;
  if (varies(comparison, 0, 0) || (other && other->hash == part->hash))
    return;
  if (!other || !other->text || !part->text) {
    differ(comparison, 0, 0, other ? "has other bytes" : "is missing");
    return;
  }
  if (!varies(comparison, ORDER, 0) &&
      (count_lines(part->text) != count_lines(other->text) ||
       (comparison->learns && has_moved_line(comparison, other->text))))
    differ(comparison, ORDER, 0, "has another number of lines");
  if (varies(comparison, ORDER, 0)) {
    compare_in_any_order(comparison, other->text);
    return;
  }
  size_t line = 1;
  for (struct slice old = slice_of(part->text), new = slice_of(other->text);
       old.length && new.length && comparison->difference.kind != OUTPUT_DIFFERS; line++) {
    struct slice a = text_next_line(&old), b = text_next_line(&new);
    if (!are_equal(a, b) && !varies(comparison, line, 0))
      compare_line(comparison, line, a, b);
  }
}

static const struct output_part *find_part(const struct run_output *output, const char *name) {
  VECTOR_FOR_EACH(part, &output->parts)
    if (strcmp(part->name, name) == 0)
      return part;
  return NULL;
}

static struct output_difference compare(struct expected_output *expected,
                                        const struct run_output *output, bool learns) {
  struct comparison comparison = {expected, .learns = learns};
  struct output_difference *difference = &comparison.difference;
  VECTOR_FOR_EACH(part, &expected->first.parts) {
    comparison.part = part;
    compare_part(&comparison, find_part(output, part->name));
  }
  VECTOR_FOR_EACH(part, &output->parts)
    if (!find_part(&expected->first, part->name) && !(expected->names_vary |= learns)) {
      comparison.part = part;
      differ(&comparison, 0, 0, "is written, unlike before");
    }
  if (output->status != expected->first.status && !(expected->status_varies |= learns)) {
    *difference = (struct output_difference){.kind = OUTPUT_DIFFERS};
    if (WIFSIGNALED(output->status))
      snprintf(difference->text, sizeof difference->text, "the benchmark crashed (%s)",
               strsignal(WTERMSIG(output->status)));
    else
      snprintf(difference->text, sizeof difference->text, "the exit code is %d in place of %d",
               WEXITSTATUS(output->status), WEXITSTATUS(expected->first.status));
  }
  buffer_free(&comparison.old_line);
  buffer_free(&comparison.new_line);
  return *difference;
}

void expected_output_learn(struct expected_output *expected, struct run_output *output) {
  if (expected->runs++) {
    compare(expected, output, true);
    run_output_free(output);
  } else {
    expected->first = *output;
  }
  *output = (struct run_output){0};
}

struct output_difference expected_output_compare(struct expected_output *expected,
                                                 const struct run_output *output) {
  return compare(expected, output, false);
}

// ---- Saying what is compared

// A line that varies has a result only if a number in it does not: the rest is just labels.
static bool has_result(struct comparison *comparison, size_t line, struct slice text,
                       bool *is_partial) {
  enum { LINES_SEARCHED_FOR_TIMINGS = 2000 }; // the search is slow, and only serves the report
  if (line > LINES_SEARCHED_FOR_TIMINGS && !comparison->expected->varying.count)
    return true;
  bool has_number = false, has_word = false;
  *is_partial = remove_timings(text, &comparison->old_line) || varies(comparison, line, 0);
  const char *rest = buffer_string(&comparison->old_line);
  for (size_t word = 1; *rest && !varies(comparison, line, 0); word++) {
    struct slice each = next_word(&rest);
    *is_partial |= varies(comparison, line, word);
    has_word |= each.length;
    for (size_t i = 0; i < each.length && !varies(comparison, line, word); i++)
      has_number |= isdigit((unsigned char)each.bytes[i]) != 0;
  }
  return *is_partial ? has_number : has_word;
}

static void add_item(struct buffer *list, size_t *count, const char *item) {
  enum { MOST_LISTED = 6 };
  if (++*count <= MOST_LISTED + 1)
    buffer_format(list, "%s%s", *count > 1 ? ", " : "", *count > MOST_LISTED ? "and more" : item);
}

struct output_coverage expected_output_coverage(struct expected_output *expected,
                                                struct arena *arena) {
  struct comparison comparison = {.expected = expected};
  SCOPED(buffer) compared = {0}, left_out = {0};
  size_t compared_count = 0, left_out_count = 0;
  VECTOR_FOR_EACH(part, &expected->first.parts) {
    comparison.part = part;
    if (varies(&comparison, 0, 0)) {
      add_item(&left_out, &left_out_count, part->name);
      continue;
    }
    bool has_results = !part->text;
    size_t line = 1;
    for (struct slice rest = slice_of(part->text); rest.length; line++) {
      struct slice text = text_next_line(&rest);
      bool is_partial = false;
      has_results |= has_result(&comparison, line, text, &is_partial);
      if (is_partial && left_out_count < 100)
        add_item(&left_out, &left_out_count,
                 arena_format(arena, "%s line %zu of %s (`%.*s`)",
                              varies(&comparison, line, 0) ? "all of" : "what varies on", line,
                              part->name, (int)MIN(text.length, QUOTED_BYTES), text.bytes));
    }
    if (has_results)
      add_item(&compared, &compared_count, part->name);
  }
  bool has_results = compared_count;
  add_item(expected->status_varies ? &left_out : &compared,
           expected->status_varies ? &left_out_count : &compared_count, "the exit status");
  buffer_free(&comparison.old_line);
  return (struct output_coverage){has_results, arena_string(arena, buffer_string(&compared)),
                                  left_out_count ? arena_string(arena, buffer_string(&left_out))
                                                 : NULL};
}
