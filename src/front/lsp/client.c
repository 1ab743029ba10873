// The handshake with the client, and what the server tells it unasked.
#include "front/lsp/session.h"

#include "base/text.h"

#include <limits.h>
#include <unistd.h>

// ---- The handshake

static bool lists(yajl_val array, const char *wanted) {
  for (size_t i = 0; i < rpc_count(array); i++)
    if (strcmp(rpc_text(array->u.array.values[i]) ?: "", wanted) == 0)
      return true;
  return false;
}

static const char *const encoding_names[] = {
    [COUNTS_UTF8] = "utf-8", [COUNTS_UTF16] = "utf-16", [COUNTS_UTF32] = "utf-32"};

// The client lists its favourite first. Every client knows UTF-16.
static enum position_encoding choose_encoding(yajl_val offered) {
  for (size_t i = 0; i < rpc_count(offered); i++)
    for (enum position_encoding each = COUNTS_UTF8; each <= COUNTS_UTF32; each++)
      if (strcmp(rpc_text(offered->u.array.values[i]) ?: "", encoding_names[each]) == 0)
        return each;
  return COUNTS_UTF16;
}

static bool is_true(yajl_val value) {
  return YAJL_IS_TRUE(value);
}

static struct client_abilities read_abilities(yajl_val all) {
  yajl_val document = RPC_GET(all, "textDocument"), workspace = RPC_GET(all, "workspace");
  bool has_versions = is_true(RPC_GET(workspace, "workspaceEdit", "documentChanges"));
  return (struct client_abilities){
      choose_encoding(RPC_GET(all, "general", "positionEncodings")),
      .reads_markdown = lists(RPC_GET(document, "hover", "contentFormat"), "markdown"),
      .refreshes_hints = is_true(RPC_GET(workspace, "inlayHint", "refreshSupport")),
      .refreshes_lenses = is_true(RPC_GET(workspace, "codeLens", "refreshSupport")),
      .shows_progress = is_true(RPC_GET(all, "window", "workDoneProgress")),
      .takes_versioned_edits = has_versions,
      .creates_files = has_versions &&
                       lists(RPC_GET(workspace, "workspaceEdit", "resourceOperations"), "create"),
  };
}

static void add_folder(struct session *session, yajl_val uri) {
  const char *folder = uri_to_path(&session->arena, rpc_text(uri));
  if (folder)
    VECTOR_PUSH(&session->folders, folder);
}

static void add_folders(struct session *session, yajl_val folders) {
  for (size_t i = 0; i < rpc_count(folders); i++)
    add_folder(session, RPC_GET(folders->u.array.values[i], "uri"));
}

void client_change_folders(struct session *session, yajl_val params) {
  yajl_val removed = RPC_GET(params, "event", "removed");
  for (size_t i = 0; i < rpc_count(removed); i++) {
    const char *gone =
        uri_to_path(&session->arena, rpc_text(RPC_GET(removed->u.array.values[i], "uri")));
    for (size_t j = session->folders.count; gone && j-- > 0;)
      if (strcmp(session->folders.items[j], gone) == 0)
        session->folders.items[j] = session->folders.items[--session->folders.count];
  }
  add_folders(session, RPC_GET(params, "event", "added"));
}

void client_initialize(struct session *session, const struct rpc_message *message) {
  session->client = read_abilities(RPC_GET(message->params, "capabilities"));
  add_folders(session, RPC_GET(message->params, "workspaceFolders"));
  if (!session->folders.count)
    add_folder(session, RPC_GET(message->params, "rootUri"));
  char here[PATH_MAX];
  if (!session->folders.count && getcwd(here, sizeof here))
    VECTOR_PUSH(&session->folders, arena_string(&session->arena, here));
  rpc_reply(&session->rpc, message->id,
            arena_format(&session->arena,
                         "{\"capabilities\": {\"positionEncoding\": \"%s\", "
                         "\"textDocumentSync\": {\"openClose\": true, \"change\": 2}, "
                         "\"hoverProvider\": true, \"inlayHintProvider\": true, "
                         "\"codeLensProvider\": {\"resolveProvider\": false}, "
                         "\"codeActionProvider\": true, "
                         "\"executeCommandProvider\": {\"commands\": [\"" SHOW_COMMAND
                         "\", \"" TRY_COMMAND "\"]}, "
                         "\"workspace\": {\"workspaceFolders\": "
                         "{\"supported\": true, \"changeNotifications\": true}}}, "
                         "\"serverInfo\": {\"name\": \"optscope\", "
                         "\"version\": \"" OPTSCOPE_VERSION "\"}}",
                         encoding_names[session->client.encoding]));
}

// ---- Messages

// A message is plain text, but VS Code makes a link of "[label](target)" in it.
static void send_text(struct session *session, enum message_type type, const char *text) {
  SCOPED(buffer) safe = {0}, message = {0}, params = {0};
  text_append_printable(&safe, text);
  buffer_append_string(&message, "optscope: ");
  for (const char *at = buffer_string(&safe); *at; at++)
    buffer_format(&message, text_after(at, "](") ? "%c " : "%c", *at);
  buffer_format(&params, "{\"type\": %d", (int)type);
  json_append_member(&params, "message", value_text(buffer_string(&message)));
  buffer_append_byte(&params, '}');
  rpc_notify(&session->rpc, type == MESSAGE_NOTE ? "window/logMessage" : "window/showMessage",
             buffer_string(&params));
}

void client_tell(struct session *session, enum message_type type, const char *format, ...) {
  SCOPED(arena) arena = {0};
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_vformat(&arena, format, arguments);
  va_end(arguments);
  if (map_add(&session->told, map_hash_string(text, 0)))
    send_text(session, type, text);
}

void append_message_command(struct buffer *out, const char *title, const char *message) {
  buffer_append_string(out, ", \"command\": {\"command\": \"" SHOW_COMMAND "\"");
  json_append_member(out, "title", value_text(title));
  buffer_append_string(out, ", \"arguments\": [");
  json_append_string(out, message);
  buffer_append_string(out, "]}");
}

void client_execute_command(struct session *session, const struct rpc_message *message) {
  const char *command = rpc_text(RPC_GET(message->params, "command")) ?: "";
  yajl_val arguments = RPC_GET(message->params, "arguments");
  const char *text = rpc_count(arguments) ? rpc_text(arguments->u.array.values[0]) : NULL;
  SCOPED(attempt) attempt = {session, .document = document_find(session, text)};
  if (strcmp(command, SHOW_COMMAND) == 0 && text) {
    send_text(session, MESSAGE_INFO, text);
  } else if (strcmp(command, TRY_COMMAND) == 0 && attempt.document && rpc_count(arguments) == 2) {
    trial_start(&attempt, rpc_integer(arguments->u.array.values[1], -1));
  } else {
    rpc_fail(&session->rpc, message->id, RPC_INVALID_PARAMS,
             "the commands are " SHOW_COMMAND ", which takes a text, and " TRY_COMMAND
             ", which takes the URI of an open file and a line");
    return;
  }
  rpc_reply(&session->rpc, message->id, "null");
}

// ---- Requests to the client, whose responses do not matter

static void send_request(struct session *session, const char *method, const char *params) {
  char id[32];
  snprintf(id, sizeof id, "%lld", (long long)++session->requests_sent);
  rpc_request(&session->rpc, id, method, params);
}

void client_refresh(struct session *session) {
  if (session->client.refreshes_hints)
    send_request(session, "workspace/inlayHint/refresh", NULL);
  if (session->client.refreshes_lenses)
    send_request(session, "workspace/codeLens/refresh", NULL);
}

void client_show_progress(struct session *session, const struct answer *answer) {
  if (!session->client.shows_progress || !answer->query.activity || answer->pid < 0)
    return;
  SCOPED(arena) arena = {0};
  SCOPED(buffer) params = {0};
  buffer_format(&params, "{\"token\": %d", (int)answer->pid);
  if (answer->state == ANSWER_RUNNING) {
    send_request(session, "window/workDoneProgress/create",
                 arena_format(&arena, "%s}", buffer_string(&params)));
    buffer_append_string(&params, ", \"value\": {\"kind\": \"begin\", \"title\": \"optscope\", "
                                  "\"cancellable\": true");
    json_append_member(
        &params, "message",
        value_text(ARENA_TEXT(&arena, text_append_printable, answer->query.activity)));
  } else {
    buffer_append_string(&params, ", \"value\": {\"kind\": \"end\"");
  }
  buffer_append_string(&params, "}}");
  rpc_notify(&session->rpc, "$/progress", buffer_string(&params));
}
