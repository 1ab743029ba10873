// The hover on a loop or a call: its outcome, its hotness, the cause, and what is known of a fix.
#include "front/lsp/session.h"

#include "base/text.h"
#include "front/export/markdown.h"
#include "names/short.h"

enum { MOST_SITES = 4, LONGEST_NAME = 60 };

struct description {
  struct buffer text;
  bool is_markdown;
};

// optscope's sentences have code between backquotes. That stays code, and all else is escaped, so
// that no text from a recording becomes a link, an image or HTML.
static void add_sentence(struct description *description, const char *sentence) {
  struct buffer *out = &description->text;
  SCOPED(buffer) safe = {0};
  text_append_printable(description->is_markdown ? &safe : out, sentence);
  buffer_string(&safe);
  bool is_code = false;
  for (char *rest = safe.bytes; rest; is_code = !is_code) {
    const char *part = strsep(&rest, "`");
    if (!is_code)
      markdown_append_text(out, part);
    else if (part[0])
      buffer_format(out, "`%s`", part);
  }
}

static void add_paragraph(struct description *description, const char *label, const char *text) {
  const char *bold = description->is_markdown ? "**" : "";
  if (!text)
    return;
  buffer_format(&description->text, "%s%s%s:%s ", description->text.length ? "\n\n" : "", bold,
                label, bold);
  add_sentence(description, text);
}

static void add_patch(struct description *description, const char *patch) {
  const char *hunks = patch ? strstr(patch, "\n@@") : NULL;
  if (!hunks)
    return;
  buffer_append_string(&description->text, "\n\n");
  if (description->is_markdown)
    markdown_append_block(&description->text, "diff", hunks + 1);
  else
    buffer_append_string(&description->text, hunks + 1);
}

static const char *heading_of(struct attempt *attempt, const struct value *site) {
  SCOPED(buffer) text = {0};
  const char *callee = value_as_text(site[SITE_CALLEE]), *heat = site_heat(attempt, site);
  if (callee)
    buffer_format(&text, "call of `%s`", callee);
  else
    buffer_append_string(&text, site[SITE_LIBRARY].type ? "a library's loop" : "loop");
  buffer_append_string(&text, " in `");
  const char *function = value_as_text(site[SITE_FUNCTION]) ?: "?";
  if (strlen(function) > LONGEST_NAME)
    names_short(&text, function);
  else
    buffer_append_string(&text, function);
  buffer_append_byte(&text, '`');
  if (site[SITE_COPIES].integer > 1)
    buffer_format(&text, ", %lld copies", (long long)site[SITE_COPIES].integer);
  if (heat)
    buffer_format(&text, ", %s", heat);
  return arena_string(&attempt->arena, buffer_string(&text));
}

// The site's row after fixes were tried for its line, or NULL if they were not.
static const struct value *find_tried(struct attempt *attempt, const struct value *site) {
  struct query query = sites_trial(attempt, site[SITE_LINE].integer);
  const struct answer *trial = answers_find(&attempt->session->answers, &query);
  for (size_t i = 0; trial && i < trial->row_count; i++) {
    const struct value *row = answer_row(trial, i);
    if (row[SITE_LINE].integer == site[SITE_LINE].integer &&
        row[SITE_COLUMN].integer == site[SITE_COLUMN].integer &&
        site_is(row, SITE_OUTCOME, site[SITE_OUTCOME].text) &&
        (!site[SITE_CALLEE].type || site_is(row, SITE_CALLEE, site[SITE_CALLEE].text)))
      return row;
  }
  return NULL;
}

static void add_advice(struct description *description, const struct value *site) {
  const char *advice = value_as_text(site[SITE_ADVICE]);
  if (site_is(site, SITE_STATUS, "no-fix"))
    add_paragraph(description, "No fix", "nothing that can be tried works");
  add_paragraph(description,
                site_is(site, SITE_STATUS, "verified")       ? "Verified"
                : site_is(site, SITE_STATUS, "needs-timing") ? "Needs timing"
                : site_is(site, SITE_STATUS, "ir-only")      ? "Works on the IR"
                                                             : "Not tried",
                advice);
  add_patch(description, value_as_text(site[SITE_PATCH]));
  add_paragraph(description, "Promise", value_as_text(site[SITE_PROMISE]));
  add_paragraph(description, "Idea", value_as_text(site[SITE_HINT]));
}

// What `tune` has timed for the site's line.
static void add_timings(struct attempt *attempt, struct description *description,
                        const struct value *site) {
  VECTOR_FOR_EACH(result, &attempt_saved(attempt, SAVED_TUNE)->results) {
    const struct value *values = result->values;
    if (values[SAVED_SPEEDUP].type && values[SAVED_LINE].integer == site[SITE_LINE].integer &&
        document_is_subject(attempt->document, result))
      add_paragraph(description, "Timed",
                    arena_format(&attempt->arena, "%s (%s): %s",
                                 saved_gain(values, &attempt->arena),
                                 value_as_text(values[SAVED_KIND]) ?: "?",
                                 value_as_text(values[SAVED_ADVICE]) ?: "?"));
  }
}

static void add_site(struct attempt *attempt, struct description *description,
                     const struct value *site) {
  struct document *document = attempt->document;
  const struct value *tried = find_tried(attempt, site);
  site = tried ? tried : site;
  char *outcome = arena_string(&attempt->arena, site_outcome(&attempt->arena, site));
  outcome[0] = (char)(outcome[0] - 'a' + 'A');
  add_paragraph(description, outcome, heading_of(attempt, site));
  add_paragraph(description, site[SITE_STATUS].type ? "Cause" : "Details",
                value_as_text(site[SITE_CAUSE]));
  add_advice(description, site);
  if (site_may_have_fix(site))
    add_timings(attempt, description, site);
  const char *note = NULL;
  if (site_was_edited(document, site))
    note = "the code was edited since; record the build again";
  else if (tried || !site_is(site, SITE_STATUS, "untried"))
    note = value_as_text(site[SITE_CAVEAT]);
  else if (site_is_missed(site))
    note = site_can_be_tried(document, site)
               ? "ask for code actions here to try fixes with your compiler"
               : "you did not record this on this machine, so no fix is tried";
  add_paragraph(description, "Note", note);
}

void append_site_descriptions(struct attempt *attempt, const struct value *const *sites,
                              size_t count) {
  struct description description = {.is_markdown = attempt->session->client.reads_markdown};
  for (size_t i = 0; i < MIN(count, MOST_SITES); i++) {
    buffer_append_string(&description.text, i ? "\n\n---" : "");
    add_site(attempt, &description, sites[i]);
  }
  if (count > MOST_SITES)
    add_paragraph(&description, "More",
                  arena_format(&attempt->arena, "`optscope why %s:%lld` lists all %zu",
                               attempt->document->recorded.file->shown,
                               (long long)sites[0][SITE_LINE].integer, count));
  struct buffer *out = &attempt->out;
  buffer_append_byte(out, '{');
  json_append_member(out, "kind", value_text(description.is_markdown ? "markdown" : "plaintext"));
  json_append_member(out, "value", value_text(buffer_string(&description.text)));
  buffer_append_byte(out, '}');
  buffer_free(&description.text);
}

void reply_hover(struct attempt *attempt) {
  struct document *document = attempt->document;
  enum position_encoding encoding = attempt->session->client.encoding;
  const struct answer *sites = sites_of_document(attempt);
  int64_t line = rpc_integer(RPC_GET(attempt->params, "position", "line"), -1);
  int64_t character = rpc_integer(RPC_GET(attempt->params, "position", "character"), 0);
  const char *at =
      document->lines.text.bytes + lines_offset(&document->lines, line, character, encoding);

  // Of a loop's header and a call in it, the innermost is meant. Several sites share one text if a
  // macro makes them, or if their copies had different outcomes.
  SCOPED_VECTOR(const struct value *) found = {0};
  struct slice innermost = {0};
  for (size_t i = 0; sites && line < LINE_GONE && i < sites->row_count; i++) {
    const struct value *site = answer_row(sites, i);
    if (document_line(document, site[SITE_LINE].integer) != line)
      continue;
    struct slice text = site_text(document, site, (uint32_t)line);
    if (at < text.bytes || at >= text.bytes + text.length ||
        (found.count && text.bytes < innermost.bytes))
      continue;
    if (text.bytes != innermost.bytes)
      found.count = 0;
    innermost = text;
    VECTOR_PUSH(&found, site);
  }
  if (!found.count)
    return;
  buffer_append_string(&attempt->out, "{\"contents\": ");
  append_site_descriptions(attempt, found.items, found.count);
  buffer_append_string(&attempt->out, ", \"range\": ");
  lines_append_range(&attempt->out, &document->lines, (size_t)line, innermost, encoding);
  buffer_append_byte(&attempt->out, '}');
}
