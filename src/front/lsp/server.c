// The server's one thread never waits for an answer. A request that lacks one is put aside, and is
// tried again whenever something has happened, until it is complete or its patience has run out.
#include "front/lsp/session.h"

#include "base/clock.h"

#include <signal.h>

enum { NOT_INITIALIZED = -32002, REQUEST_CANCELLED = -32800, CONTENT_MODIFIED = -32801 };
enum { SEARCH_EVERY_MS = 1000 };

struct document_request {
  const char *method;
  void (*reply)(struct attempt *attempt);
  bool is_list;
  // After this long it gets what is known, because an editor shows nothing from its other servers
  // until all have replied. Hints and lenses wait least, since a refresh brings the rest. Emacs
  // gives up on a request after 10 s.
  int64_t patience_ms;
};

static const struct document_request document_requests[] = {
    {"textDocument/hover", reply_hover, false, 3000},
    {"textDocument/inlayHint", reply_hints, true, 30},
    {"textDocument/codeLens", reply_lenses, true, 30},
    {"textDocument/codeAction", reply_actions, true, 9000},
};

struct waiting_request {
  const struct document_request *kind;
  struct rpc_message message;
  struct document *document;
  int64_t deadline_ms;
  struct answer *missing; // as of its latest attempt
};

static int64_t now_ms(void) {
  return (int64_t)(clock_read(CLOCK_MONOTONIC) / MILLISECOND);
}

// ---- Requests about a document

const struct answer *attempt_ask(struct attempt *attempt, const struct query *query) {
  struct answer *answer = answers_ask(&attempt->session->answers, query);
  if (answer->state == ANSWER_READY)
    return answer;
  attempt->missing = answer;
  answer->was_missed |= attempt->is_last;
  return NULL;
}

const struct saved_answer *attempt_saved(struct attempt *attempt, enum saved_command command) {
  if (!attempt->has_read[command])
    saved_read(attempt->document->recorded.recording->saved_paths[command],
               &attempt->saved[command], &attempt->arena);
  attempt->has_read[command] = true;
  return &attempt->saved[command];
}

void attempt_free(struct attempt *attempt) {
  for (size_t i = 0; i < SAVED_COMMANDS; i++)
    saved_answer_free(&attempt->saved[i]);
  buffer_free(&attempt->out);
  arena_free(&attempt->arena);
}

// Returns whether it has replied.
static bool try_request(struct session *session, struct waiting_request *request) {
  SCOPED(attempt)
  attempt = {session, request->document, request->message.params,
             .is_last = now_ms() >= request->deadline_ms};
  if (request->document && request->document->recorded.recording)
    request->kind->reply(&attempt);
  request->missing = attempt.missing;
  if (attempt.missing && !attempt.is_last)
    return false;
  if (attempt.missing && attempt.missing->query.activity)
    client_tell(session, MESSAGE_INFO, "still %s", attempt.missing->query.activity);
  const char *result = buffer_string(&attempt.out);
  rpc_reply(&session->rpc, request->message.id,
            request->kind->is_list ? arena_format(&attempt.arena, "[%s]", result)
            : result[0]            ? result
                                   : "null");
  return true;
}

static void remove_waiting(struct session *session, size_t index) {
  struct waiting_request *request = &session->waiting.items[index];
  rpc_message_free(&request->message);
  memmove(request, request + 1, (--session->waiting.count - index) * sizeof *request);
}

static void try_waiting(struct session *session) {
  for (size_t i = 0; i < session->waiting.count;) {
    if (try_request(session, &session->waiting.items[i]))
      remove_waiting(session, i);
    else
      i++;
  }
}

// Takes over the message.
static void add_waiting(struct session *session, const struct document_request *kind,
                        struct rpc_message *message, struct document *document) {
  // A client that cannot be asked to refresh would never get what it has missed.
  bool must_be_whole = (kind->reply == reply_hints && !session->client.refreshes_hints) ||
                       (kind->reply == reply_lenses && !session->client.refreshes_lenses);
  struct waiting_request request = {kind, *message, document,
                                    .deadline_ms =
                                        must_be_whole ? INT64_MAX : now_ms() + kind->patience_ms};
  if (try_request(session, &request))
    return;
  VECTOR_PUSH(&session->waiting, request);
  *message = (struct rpc_message){0};
}

// Fails the requests about a document that has changed or, if it is NULL, all. What they have
// started goes on, since the client is likely to ask again.
static void fail_waiting(struct session *session, const struct document *document, int code,
                         const char *reason) {
  for (size_t i = session->waiting.count; i-- > 0;)
    if (!document || session->waiting.items[i].document == document) {
      rpc_fail(&session->rpc, session->waiting.items[i].message.id, code, "%s", reason);
      remove_waiting(session, i);
    }
}

// Fails the waiting request with this id, and stops the compiler if it ran only for that.
static void cancel_request(struct session *session, yajl_val id) {
  SCOPED(buffer) wanted = {0};
  struct answer *unwanted = NULL;
  rpc_append_id(&wanted, id);
  for (size_t i = session->waiting.count; i-- > 0;) {
    struct waiting_request *request = &session->waiting.items[i];
    if (strcmp(request->message.id, buffer_string(&wanted)) != 0)
      continue;
    unwanted = request->missing;
    rpc_fail(&session->rpc, request->message.id, REQUEST_CANCELLED, "cancelled");
    remove_waiting(session, i);
  }
  VECTOR_FOR_EACH(request, &session->waiting)
    unwanted = request->missing == unwanted ? NULL : unwanted;
  VECTOR_FOR_EACH(answer, &session->answers.all) // `unwanted` may have been freed already
    if (unwanted && *answer == unwanted && unwanted->query.activity &&
        unwanted->state != ANSWER_READY) {
      answers_forget(&session->answers, unwanted);
      return;
    }
}

// The user has pressed the button beside the progress of the process with this id.
static void cancel_progress(struct session *session, int64_t pid) {
  struct answer *found = NULL;
  VECTOR_FOR_EACH(answer, &session->answers.all)
    found = (*answer)->state == ANSWER_RUNNING && (*answer)->pid == pid ? *answer : found;
  for (size_t i = session->waiting.count; found && i-- > 0;)
    if (session->waiting.items[i].missing == found) {
      rpc_reply(&session->rpc, session->waiting.items[i].message.id, "null");
      remove_waiting(session, i);
    }
  if (found)
    answers_forget(&session->answers, found);
}

// ---- Events

static void on_answer(void *data, struct answer *answer) {
  struct session *session = data;
  client_show_progress(session, answer);
  if (answer->state != ANSWER_READY || answer->is_forgotten)
    return;
  session->has_news = true;
  VECTOR_FOR_EACH(warning, &answer->warnings)
    client_tell(session, MESSAGE_NOTE, "%s", *warning);
  if (answer->error)
    client_tell(session, MESSAGE_ERROR, "%s", answer->error);
  else if (answer->query.activity)
    trial_report(session, answer);
  else if (answer->was_missed)
    client_refresh(session);
}

static bool update_recordings(struct session *session, bool searches) {
  bool has_changed = recordings_update(session, searches);
  if (has_changed || recordings_have_new_results(session)) {
    session->has_news = true;
    if (session->documents.count)
      client_refresh(session);
  }
  return has_changed;
}

static void close_document(struct session *session, struct document *document) {
  fail_waiting(session, document, CONTENT_MODIFIED, "the document was closed");
  document_close(session, document);
}

static void open_document(struct session *session, yajl_val params) {
  struct document *document = document_open(session, params);
  if (!document)
    return;
  if (!update_recordings(session, true))
    document_join(session, document);
  if (!session->recordings.count)
    client_tell(session, MESSAGE_NOTE,
                "there is no recording%s%s yet; make one with `optscope record -- COMMAND`",
                session->options->input ? " " : "", session->options->input ?: "");
  SCOPED(attempt) attempt = {session, .document = document};
  sites_of_document(&attempt); // so that they are ready for the first hover
}

static void handle_notification(struct session *session, const char *method, yajl_val params,
                                struct document *document) {
  bool opens = strcmp(method, "textDocument/didOpen") == 0;
  if (document && (opens || strcmp(method, "textDocument/didClose") == 0)) {
    close_document(session, document);
  } else if (document && strcmp(method, "textDocument/didChange") == 0) {
    fail_waiting(session, document, CONTENT_MODIFIED, "the document has changed");
    document_change(session, document, params);
  } else if (strcmp(method, "$/cancelRequest") == 0) {
    cancel_request(session, RPC_GET(params, "id"));
  } else if (strcmp(method, "window/workDoneProgress/cancel") == 0) {
    cancel_progress(session, rpc_integer(RPC_GET(params, "token"), 0));
  } else if (strcmp(method, "initialized") == 0) {
    recordings_update(session, true);
    if (session->recordings.count && recording_open(session, session->recordings.items[0]))
      recording_prepare(session, session->recordings.items[0]);
  } else if (strcmp(method, "workspace/didChangeWorkspaceFolders") == 0) {
    client_change_folders(session, params);
  }
  if (opens)
    open_document(session, params);
}

static void handle_request(struct session *session, struct rpc_message *message,
                           struct document *document) {
  const char *method = message->method;
  for (size_t i = 0; i < COUNT_OF(document_requests); i++)
    if (strcmp(method, document_requests[i].method) == 0) {
      update_recordings(session, !document || !document->recorded.recording);
      add_waiting(session, &document_requests[i], message, document);
      return;
    }
  if (strcmp(method, "shutdown") == 0) {
    fail_waiting(session, NULL, REQUEST_CANCELLED, "the server is shutting down");
    answers_free(&session->answers);
    session->state = SESSION_SHUT_DOWN;
    rpc_reply(&session->rpc, message->id, "null");
  } else if (strcmp(method, "workspace/executeCommand") == 0) {
    client_execute_command(session, message);
  } else {
    rpc_fail(&session->rpc, message->id, RPC_METHOD_NOT_FOUND, "no method '%.100s'", method);
  }
}

static void handle(struct session *session, struct rpc_message *message) {
  struct rpc *rpc = &session->rpc;
  bool initializes = message->id && strcmp(message->method, "initialize") == 0;
  struct document *document =
      document_find(session, rpc_text(RPC_GET(message->params, "textDocument", "uri")));
  if (session->state == SESSION_NEW && initializes) {
    client_initialize(session, message);
    session->state = SESSION_RUNNING;
  } else if (session->state == SESSION_NEW) {
    rpc_fail(rpc, message->id, NOT_INITIALIZED, "send `initialize` first");
  } else if (session->state == SESSION_SHUT_DOWN || initializes) {
    rpc_fail(rpc, message->id, RPC_INVALID_REQUEST, "the server %s",
             session->state == SESSION_SHUT_DOWN ? "has shut down" : "is initialized already");
  } else if (message->id) {
    handle_request(session, message, document);
  } else {
    handle_notification(session, message->method, message->params, document);
  }
}

// ---- The loop

// False once the client has left.
static bool handle_messages(struct session *session) {
  for (struct rpc_message message; rpc_take(&session->rpc, &message);) {
    bool exits = message.method && strcmp(message.method, "exit") == 0;
    if (message.method && !exits)
      handle(session, &message);
    rpc_message_free(&message);
    if (exits)
      return false;
  }
  return !session->rpc.has_ended;
}

static void run(struct session *session) {
  for (int64_t next_search_ms = 0; handle_messages(session);) {
    int64_t now = now_ms();
    if (now >= next_search_ms) {
      if (session->state == SESSION_RUNNING && session->documents.count)
        update_recordings(session, true);
      // In a huge or remote workspace, searching gets at most a hundredth of the time.
      next_search_ms = now + MAX(SEARCH_EVERY_MS, 100 * (now_ms() - now));
    }
    int64_t next_ms = next_search_ms;
    VECTOR_FOR_EACH(request, &session->waiting)
      next_ms = MIN(next_ms, request->deadline_ms);
    if (session->has_news || now >= next_ms) {
      session->has_news = false;
      try_waiting(session);
    }
    struct pollfd pipes[MOST_RUNNING_ANSWERS];
    size_t count = answers_start(&session->answers, pipes);
    rpc_wait(&session->rpc, pipes, count, session->has_news ? 0 : (int)MAX(next_ms - now, 0));
    answers_receive(&session->answers, pipes, count);
  }
}

bool lsp_serve(const struct lsp_options *options, struct error *error) {
  struct session session = {options, .answers = {on_answer, .listener_data = &session}};
  signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status to wait for
  rpc_start(&session.rpc, RPC_HEADERS);
  run(&session);
  while (session.waiting.count)
    remove_waiting(&session, 0);
  while (session.documents.count)
    document_close(&session, session.documents.items[0]);
  recordings_drop_all(&session);
  answers_free(&session.answers);
  VECTOR_FREE(&session.waiting);
  VECTOR_FREE(&session.documents);
  VECTOR_FREE(&session.folders);
  map_free(&session.told);
  arena_free(&session.arena);
  *error = session.rpc.error;
  rpc_free(&session.rpc);
  return session.state == SESSION_SHUT_DOWN;
}
