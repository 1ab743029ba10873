// Code actions: the fixes that the user's own compiler has verified, and the changes that `tune`
// and `why --build` have measured and kept.
#include "front/lsp/session.h"

#include "base/text.h"

#define ACTION_KIND "quickfix"

struct menu {
  struct attempt *attempt;
  int64_t first, last; // the selected lines
  struct map offered;
};

struct offer {
  struct patch_request patch;    // its `text` may be NULL
  const char *advice, *evidence; // the second says how it was checked
  const char *promise, *flags;   // each may be NULL
  bool is_here;                  // if not, it is offered only if it changes a selected line
};

// The server cannot put a flag into the build, so the action tells the user to.
static bool add_action(struct menu *menu, const struct offer *offer) {
  struct attempt *attempt = menu->attempt;
  struct arena *arena = &attempt->arena;
  SCOPED(buffer) edit = {0};
  SCOPED_LIST(line_list) changed = {0};
  if (offer->patch.text ? !edit_of_patch(attempt, &offer->patch, &edit, &changed) : !offer->flags)
    return false;
  bool is_here = offer->is_here;
  VECTOR_FOR_EACH(line, &changed)
    is_here |= *line >= menu->first && *line <= menu->last;
  uint64_t key = map_hash_string(buffer_string(&edit), map_hash_string(offer->flags ?: "", 0));
  if (!is_here || !map_add(&menu->offered, key))
    return false;
  const char *title =
      ARENA_TEXT(arena, text_append_printable,
                 arena_format(arena, "%s: %s%s%s", offer->evidence, offer->advice,
                              offer->promise ? ". Promise: " : "", offer->promise ?: ""));
  struct buffer *out = &attempt->out;
  open_list_item(out);
  json_append_member(out, "title", value_text(title));
  json_append_member(out, "kind", value_text(ACTION_KIND));
  if (edit.length)
    json_append_member(out, "edit", value_json(buffer_string(&edit)));
  if (offer->flags)
    append_message_command(
        out, title,
        arena_format(arena, "this fix needs `%s` among the compiler's flags in your build",
                     offer->flags));
  buffer_append_byte(out, '}');
  return true;
}

// ---- Changes from `tune` and `why --build`

// Whether the result is for a selected line or a loop around one, and that is still as it was.
static bool is_for_selection(struct menu *menu, const struct saved_result *result) {
  struct document *document = menu->attempt->document;
  const struct value *values = result->values;
  uint32_t recorded = (uint32_t)values[SAVED_LINE].integer,
           line = document_line(document, recorded);
  if (line == LINE_GONE || line > menu->last || !document_is_subject(document, result))
    return false;
  struct line_range lines = {recorded, recorded};
  if (syntax_loop_on_line(&document->recorded.source, recorded).whole.end)
    lines = syntax_lines_of_loop(&document->recorded.source, recorded);
  return line + (lines.last - recorded) >= menu->first && document_keeps_lines(document, lines);
}

static void add_saved(struct menu *menu, enum saved_command command) {
  struct arena *arena = &menu->attempt->arena;
  const struct saved_answer *answer = attempt_saved(menu->attempt, command);
  bool has_offered = false;
  VECTOR_FOR_EACH(result, &answer->results) {
    const struct value *values = result->values;
    bool is_here = values[SAVED_KEPT].integer && is_for_selection(menu, result);
    // A gain in run time was measured for the loop as it was. One in build time has no such loop.
    if (!values[SAVED_KEPT].integer || (!is_here && command == SAVED_TUNE))
      continue;
    has_offered |= add_action(
        menu,
        &(struct offer){{value_as_text(values[SAVED_PATCH]), result,
                         .site_line = is_here ? values[SAVED_LINE].integer : 0},
                        value_as_text(values[SAVED_ADVICE]) ?: "",
                        arena_format(arena, "Measured, %s", saved_gain(values, arena) ?: "faster"),
                        value_as_text(values[SAVED_PROMISE]),
                        value_as_text(values[SAVED_FLAGS]),
                        is_here});
  }
  // Only this one also puts the flags into the build files.
  const struct value *whole = answer->whole.values;
  if (has_offered && whole[SAVED_PATCH].type)
    add_action(menu,
               &(struct offer){
                   {whole[SAVED_PATCH].text, .saved = &answer->whole},
                   arena_format(arena, "all that `optscope %s` kept", saved_command_names[command]),
                   arena_format(arena, "Measured, %s", saved_gain(whole, arena) ?: "faster"),
                   "see `optscope results`",
                   value_as_text(whole[SAVED_FLAGS]),
                   true});
}

// ---- Fixes from `why`

// The first site that starts on the selected lines, or else the hottest loop around them.
static const struct value *find_site(struct attempt *attempt, int64_t first, int64_t last) {
  struct document *document = attempt->document;
  const struct answer *sites = sites_of_document(attempt);
  const struct value *around = NULL;
  for (size_t i = 0; sites && i < sites->row_count; i++) {
    const struct value *site = answer_row(sites, i);
    uint32_t line = document_line(document, site[SITE_LINE].integer);
    if (line == LINE_GONE || line > last || !site_may_have_fix(site) ||
        (line < first && (around || !site_is_hot(attempt, site))))
      continue;
    struct line_range lines = site_lines(document, site);
    if (line + (lines.last - lines.first) < first || !document_keeps_lines(document, lines))
      continue;
    if (line >= first)
      return site;
    around = site;
  }
  return around;
}

// A JIT's fixes are tried by running the user's script, which may do anything.
static bool trial_runs_script(const struct document *document, const struct value *site) {
  return (document->recorded.source.language & (LANGUAGE_JULIA | LANGUAGE_PYTHON)) ||
         SQL_RUN(&document->recorded.recording->database,
                 "SELECT phase = 'jit' FROM module WHERE id = ?", site[SITE_MODULE_ID]);
}

static void add_trial_command(struct attempt *attempt, const struct value *site) {
  struct document *document = attempt->document;
  const char *title = trial_runs_script(document, site) ? "Try fixes (runs your script)"
                                                        : "Try fixes (runs your compiler)";
  struct buffer *out = &attempt->out;
  open_list_item(out);
  json_append_member(out, "title", value_text(title));
  json_append_member(out, "kind", value_text(ACTION_KIND));
  buffer_append_string(out, ", \"command\": {\"command\": \"" TRY_COMMAND "\"");
  json_append_member(out, "title", value_text(title));
  buffer_append_string(out, ", \"arguments\": [");
  json_append_string(out, document->uri);
  buffer_format(out, ", %u]}}", document_line(document, site[SITE_LINE].integer));
}

// An editor also asks by itself, whenever the cursor moves, and some do not say who asked. So only
// a request that is known to be the user's starts the compiler, and none starts a script. Where the
// user may have asked, the menu gets a command that starts the trial.
static const struct answer *try_fixes(struct attempt *attempt, const struct value *site) {
  enum { ASKED_BY_THE_USER = 1, ASKED_BY_THE_EDITOR = 2 };
  struct document *document = attempt->document;
  struct query query = sites_trial(attempt, site[SITE_LINE].integer);
  int64_t asker = rpc_integer(RPC_GET(attempt->params, "context", "triggerKind"), 0);
  const struct answer *trial = answers_find(&attempt->session->answers, &query);
  // VS Code may send a request of its own and then cancel the user's. By waiting for the same
  // trial, that request keeps it running. But once the user has been told to wait, it must not:
  // the editor would cancel it when the cursor moves, and that would stop the trial.
  if (trial)
    return trial->state == ANSWER_READY || !trial->was_missed || asker == ASKED_BY_THE_USER
               ? attempt_ask(attempt, &query)
               : NULL;
  if (asker == ASKED_BY_THE_EDITOR || !site_can_be_tried(document, site))
    return NULL;
  if (asker == ASKED_BY_THE_USER && !trial_runs_script(document, site))
    return attempt_ask(attempt, &query);
  add_trial_command(attempt, site);
  return NULL;
}

void trial_start(struct attempt *attempt, int64_t line) {
  const struct value *site = find_site(attempt, line, line);
  if (!site || !site_can_be_tried(attempt->document, site)) {
    client_tell(attempt->session, MESSAGE_INFO, "there is nothing to try at %s:%llu now",
                attempt->document->path, (unsigned long long)line + 1);
    return;
  }
  struct query query = sites_trial(attempt, site[SITE_LINE].integer);
  attempt->is_last = true;
  if (!attempt_ask(attempt, &query))
    client_tell(attempt->session, MESSAGE_INFO, "%s", query.activity);
}

static bool has_fix(const struct value *row) {
  return site_is(row, SITE_STATUS, "verified") && row[SITE_EDIT].type;
}

void trial_report(struct session *session, const struct answer *trial) {
  bool has_found = false;
  for (size_t i = 0; i < trial->row_count; i++)
    has_found |= has_fix(answer_row(trial, i));
  if (!has_found || trial->was_missed)
    client_tell(session, MESSAGE_INFO, "done %s. %s", trial->query.activity,
                has_found ? "Ask for code actions there again"
                          : "None was verified; the hover there says more");
}

// The flags in the `edit` of a row, as a shell takes them; NULL if it has none.
static const char *flags_of(struct arena *arena, const struct value *site) {
  SCOPED(buffer) text = {0};
  yajl_val edit = yajl_tree_parse(site[SITE_EDIT].text, NULL, 0), flags = RPC_GET(edit, "flags");
  for (size_t i = 0; i < rpc_count(flags); i++) {
    buffer_append_string(&text, i ? " " : "");
    text_append_shell_word(&text, rpc_text(flags->u.array.values[i]) ?: "");
  }
  yajl_tree_free(edit);
  return text.length ? arena_string(arena, buffer_string(&text)) : NULL;
}

static void add_verified(struct menu *menu) {
  struct attempt *attempt = menu->attempt;
  struct document *document = attempt->document;
  const struct value *site = find_site(attempt, menu->first, menu->last);
  const struct answer *trial = site ? try_fixes(attempt, site) : NULL;
  for (size_t i = 0; trial && i < trial->row_count; i++) {
    const struct value *row = answer_row(trial, i);
    if (has_fix(row) && document_keeps_lines(document, site_lines(document, row)))
      add_action(menu, &(struct offer){{value_as_text(row[SITE_PATCH]),
                                        .folder = value_as_text(row[SITE_PATCH_FOLDER]),
                                        .site_line = row[SITE_LINE].integer},
                                       row[SITE_ADVICE].text,
                                       "Verified",
                                       value_as_text(row[SITE_PROMISE]),
                                       flags_of(&attempt->arena, row),
                                       true});
  }
}

// ---- The request

// On saving, for one, an editor asks only for the actions that sort the imports.
static bool wants_fixes(yajl_val params) {
  yajl_val only = RPC_GET(params, "context", "only");
  for (size_t i = 0; i < rpc_count(only); i++) {
    const char *kind = rpc_text(only->u.array.values[i]);
    if (kind && (!kind[0] || strcmp(kind, ACTION_KIND) == 0))
      return true;
  }
  return !rpc_count(only);
}

void reply_actions(struct attempt *attempt) {
  if (!wants_fixes(attempt->params))
    return;
  int64_t first = rpc_integer(RPC_GET(attempt->params, "range", "start", "line"), 0);
  int64_t last = rpc_integer(RPC_GET(attempt->params, "range", "end", "line"), first);
  // A selection of whole lines ends at the start of the next.
  last -= last > first && !rpc_integer(RPC_GET(attempt->params, "range", "end", "character"), 0);
  struct menu menu = {attempt, first, .last = last};
  add_saved(&menu, SAVED_TUNE);
  add_saved(&menu, SAVED_BUILD);
  add_verified(&menu);
  map_free(&menu.offered);
}
