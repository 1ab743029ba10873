#include "front/lsp/session.h"

#include "base/text.h"
#include "store/trust.h"

#include <ctype.h>

#define LEAST_HOT_SHARE 0.01

static const char *const keys[] = {SITE_KEY_LIST(KEY_TEXT) NULL};

const struct answer *sites_of_document(struct attempt *attempt) {
  const struct recorded_file *recorded = &attempt->document->recorded;
  if (!recorded->source.code)
    return NULL;
  // With a range of lines, `why` cannot take the path for the name of a function.
  const char *place = arena_format(&attempt->arena, "%s:1-", recorded->file->path);
  return attempt_ask(attempt, &(struct query){&recorded->recording->database,
                                              "why",
                                              {"subject", place, "try", "0", "hidden", "1"},
                                              keys,
                                              .owner = attempt->document});
}

struct query sites_trial(struct attempt *attempt, int64_t line) {
  const struct recorded_file *recorded = &attempt->document->recorded;
  struct arena *arena = &attempt->arena;
  return (struct query){
      &recorded->recording->database,
      "why",
      {"subject", arena_format(arena, "%s:%lld", recorded->file->path, (long long)line)},
      keys,
      .activity =
          arena_format(arena, "trying fixes for %s:%lld", recorded->file->shown, (long long)line)};
}

bool site_is_missed(const struct value *site) {
  return site[SITE_STATUS].type && !site_is(site, SITE_CAUSE_KIND, "no-definition");
}

bool site_may_have_fix(const struct value *site) {
  return site_is_missed(site) ||
         (site_is(site, SITE_OUTCOME, "vectorized") && site[SITE_SAMPLES].integer > 0);
}

// Under PGO there are counts and no total, so a site is compared with the hottest remark.
static bool has_high_count(struct attempt *attempt, int64_t count) {
  static const char *const hotness[] = {"hotness", NULL};
  const struct answer *hottest =
      attempt_ask(attempt, &(struct query){&attempt->document->recorded.recording->database,
                                           "remarks",
                                           {"limit", "1"},
                                           .keys = hotness});
  return hottest && hottest->row_count &&
         (double)count >= LEAST_HOT_SHARE * (double)answer_row(hottest, 0)->integer;
}

static double share_of_samples(const struct attempt *attempt, const struct value *site) {
  return (double)site[SITE_SAMPLES].integer /
         (double)MAX(attempt->document->recorded.recording->samples, 1);
}

bool site_is_hot(struct attempt *attempt, const struct value *site) {
  if (site[SITE_SAMPLES].type)
    return share_of_samples(attempt, site) >= LEAST_HOT_SHARE;
  return site[SITE_HOTNESS].integer > 0 && has_high_count(attempt, site[SITE_HOTNESS].integer);
}

const char *site_heat(struct attempt *attempt, const struct value *site) {
  if (!site[SITE_SAMPLES].type)
    return site[SITE_HOTNESS].type ? arena_format(&attempt->arena, "hotness %s",
                                                  text_count(site[SITE_HOTNESS].integer).text)
                                   : NULL;
  if (!site[SITE_SAMPLES].integer)
    return "no samples";
  return arena_format(&attempt->arena, "%.1f%% of samples%s", 100 * share_of_samples(attempt, site),
                      site_is(site, SITE_SAMPLES_OF, "function") ? " in the whole function"
                      : site_is(site, SITE_SAMPLES_OF, "callee") ? " in the callee"
                                                                 : "");
}

bool site_can_be_tried(const struct document *document, const struct value *site) {
  struct database *database = &document->recorded.recording->database;
  int64_t process =
      SQL_RUN(database, "SELECT process_id FROM module WHERE id = ?", site[SITE_MODULE_ID]);
  return trust_process(database, process) && trust_source(database, document->recorded.file->id);
}

static bool is_at_call(const struct value *site) {
  return site[SITE_CALLEE].type || site[SITE_LIBRARY].type;
}

struct line_range site_lines(const struct document *document, const struct value *site) {
  uint32_t line = (uint32_t)site[SITE_LINE].integer;
  struct line_range lines = {line, line};
  if (!is_at_call(site))
    lines.last = MAX(line, syntax_lines_of_loop(&document->recorded.source, line).last);
  return lines;
}

// The function is taken to start at the nearest line above that begins with a word.
bool site_was_edited(struct document *document, const struct value *site) {
  enum { MOST_LINES_ABOVE = 200 };
  const struct source *source = &document->recorded.source;
  struct line_range lines = site_lines(document, site);
  for (uint32_t line = lines.first; line && lines.first - line < MOST_LINES_ABOVE; line--) {
    struct span span = source_line(source, line);
    bool has_code = syntax_skip(source, span.start) < span.end;
    if (has_code && document_line(document, line) == LINE_GONE)
      return true;
    if (has_code && isalpha((unsigned char)source->code[span.start]))
      break;
  }
  return !document_keeps_lines(document, lines);
}

// How many characters of its line come before the site. Its column counts bytes, with those of a
// byte order mark.
static int64_t characters_before(const struct recorded_file *recorded, const struct value *site) {
  int64_t before = site[SITE_COLUMN].integer - 1, count = 0;
  size_t line = (size_t)site[SITE_LINE].integer - 1;
  struct slice text = lines_get(&recorded->lines, line);
  const char *start = recorded->lines.text.bytes + recorded->lines.starts.items[line];
  for (const char *at = text.bytes; at - start < before && at < text.bytes + text.length; count++)
    text_next_character(&at);
  return count;
}

// The end of a name such as `std::min<int>`, or else of an operator such as `+=`.
static const char *end_of_name(const char *at, const char *end) {
  const char *start = at;
  while (at < end && (isalnum((unsigned char)*at) || (unsigned char)*at >= 0x80 ||
                      strchr("_$:.<>", *at) || text_after(at, "->")))
    at++;
  if (at == start)
    while (at < end && ispunct((unsigned char)*at))
      at++;
  return at;
}

struct slice site_text(const struct document *document, const struct value *site, uint32_t line) {
  struct slice text = lines_get(&document->lines, line);
  const char *at = text.bytes, *end = at + text.length;
  for (int64_t left = characters_before(&document->recorded, site); left > 0 && at < end; left--)
    text_next_character(&at);
  while (at < end && isblank((unsigned char)*at))
    at++;
  if (is_at_call(site) && site[SITE_COLUMN].type) // a JIT gives no columns
    end = end_of_name(at, end);
  return (struct slice){at, (size_t)(end - at)};
}

const char *site_outcome(struct arena *arena, const struct value *site) {
  char *outcome = arena_string(arena, site[SITE_OUTCOME].text);
  for (char *dash; (dash = strchr(outcome, '-'));)
    *dash = ' ';
  return outcome;
}
