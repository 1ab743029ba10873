// Inlay hints: a few words at the end of the line of a loop or a call.
#include "front/lsp/session.h"

#include "base/text.h"

static bool gets_hint(struct attempt *attempt, const struct value *site) {
  enum hint_choice choice = attempt->session->options->hints;
  if (choice == HINTS_ALL)
    return !site_is(site, SITE_CAUSE_KIND, "no-definition");
  return site_is_missed(site) && (choice == HINTS_MISSED || site_is_hot(attempt, site));
}

// As in "not vectorized (alias), 41.0% of samples".
static const char *label_of(struct attempt *attempt, const struct value *site) {
  SCOPED(buffer) label = {0};
  const char *heat = site_heat(attempt, site);
  if (site[SITE_CALLEE].type)
    buffer_format(&label, "%s ", site[SITE_CALLEE].text);
  buffer_append_string(&label, site_outcome(&attempt->arena, site));
  if (site[SITE_CAUSE_KIND].type)
    buffer_format(&label, " (%s)", site[SITE_CAUSE_KIND].text);
  if (heat)
    buffer_format(&label, ", %s", heat);
  if (site_was_edited(attempt->document, site))
    buffer_append_string(&label, ", before your edit");
  return ARENA_TEXT(&attempt->arena, text_append_printable, buffer_string(&label));
}

void reply_hints(struct attempt *attempt) {
  struct session *session = attempt->session;
  struct document *document = attempt->document;
  if (session->options->hints == HINTS_NONE)
    return;
  const struct answer *sites = sites_of_document(attempt);
  int64_t first = rpc_integer(RPC_GET(attempt->params, "range", "start", "line"), 0);
  int64_t last = rpc_integer(RPC_GET(attempt->params, "range", "end", "line"), INT64_MAX);
  bool has_profile = false;
  SCOPED(map) shown = {0};
  for (size_t i = 0; sites && i < sites->row_count; i++) {
    const struct value *site = answer_row(sites, i);
    has_profile |= site[SITE_SAMPLES].type || site[SITE_HOTNESS].type;
    if (!gets_hint(attempt, site))
      continue;
    uint32_t line = document_line(document, site[SITE_LINE].integer);
    if (line == LINE_GONE || line < first || line > last)
      continue;
    const char *label = label_of(attempt, site);
    if (!map_add(&shown, map_hash_string(label, line))) // the same call, twice on a line
      continue;
    struct slice text = lines_get(&document->lines, line);
    open_list_item(&attempt->out);
    json_append_member(&attempt->out, "label", value_text(label));
    buffer_append_string(&attempt->out, ", \"paddingLeft\": true, \"position\": ");
    lines_append_position(&attempt->out, &document->lines, line, text.bytes + text.length,
                          session->client.encoding);
    if (session->options->hints == HINTS_HOT) { // with thousands of hints, these would be slow
      buffer_append_string(&attempt->out, ", \"tooltip\": ");
      append_site_descriptions(attempt, &site, 1);
    }
    buffer_append_byte(&attempt->out, '}');
  }
  if (sites && sites->row_count && !has_profile && session->options->hints == HINTS_HOT)
    client_tell(session, MESSAGE_NOTE,
                "hints are for hot code, and this code has not been profiled since it was built. "
                "Run `optscope profile -- COMMAND`, or start the server with `--hints missed`");
}
