// A single-threaded server. Each question is answered by a child process, and its connection is
// suspended until that process exits.
#include "front/http/server.h"

#include "base/text.h"
#include "front/html/page.h"
#include "front/http/access.h"
#include "front/http/answer_process.h"
#include "front/http/microhttpd.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
  MOST_CONNECTIONS = 64,
  REQUEST_BYTES = 1 << 20, // a URL can contain a very long symbol
  IDLE_SECONDS = 120,
};

struct http_request {
  struct MHD_Connection *connection;
  struct answer_process process;
  bool is_asked, is_abandoned;
};

struct server {
  struct microhttpd http;
  struct MHD_Daemon *daemon;
  struct recordings *recordings;
  struct access_secrets secrets;
  VECTOR(struct http_request *) sleeping;
};

// ---- Responses

static enum MHD_Result respond(struct server *server, struct MHD_Connection *connection,
                               unsigned status, const char *type, struct MHD_Response *response) {
  const char *const headers[][2] = {
      {"Content-Type", type},
      {"Content-Security-Policy",
       PAGE_POLICY "; script-src 'self'; style-src 'self'; connect-src 'self'; "
                   "frame-ancestors 'none'"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "no-referrer"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Cache-Control", "no-store"},
  };
  if (!response)
    return MHD_NO;
  for (size_t i = 0; i < COUNT_OF(headers); i++)
    server->http.add_response_header(response, headers[i][0], headers[i][1]);
  enum MHD_Result result = server->http.queue_response(connection, status, response);
  server->http.destroy_response(response);
  return result;
}

static struct MHD_Response *constant(struct server *server, struct slice bytes) {
  return server->http.create_response_from_buffer(bytes.length, (void *)bytes.bytes,
                                                  MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result say(struct server *server, struct MHD_Connection *connection,
                           unsigned status, const char *text) {
  return respond(server, connection, status, "text/plain", constant(server, slice_of(text)));
}

static enum MHD_Result redirect(struct server *server, struct MHD_Connection *connection) {
  char location[sizeof server->secrets.token + 2] = "/";
  stpcpy(stpcpy(location + 1, server->secrets.token), "/");
  struct MHD_Response *response = constant(server, slice_of(""));
  if (response)
    server->http.add_response_header(response, "Location", location);
  return respond(server, connection, MHD_HTTP_SEE_OTHER, "text/plain", response);
}

static enum MHD_Result send_page(struct server *server, struct MHD_Connection *connection,
                                 const char *name) {
  const struct {
    const char *name, *type;
    struct slice bytes;
  } files[] = {
      {"", "text/html; charset=utf-8",
       slice_of(PAGE_HEAD "<link rel=\"stylesheet\" href=\"app.css\">\n" PAGE_BODY
                          "<script src=\"app.js\"></script>\n")},
      {"app.js", "text/javascript; charset=utf-8", page_script()},
      {"app.css", "text/css; charset=utf-8", page_style()},
  };
  if (!name[0])
    recordings_refresh(server->recordings);
  for (size_t i = 0; i < COUNT_OF(files); i++)
    if (strcmp(name, files[i].name) == 0)
      return respond(server, connection, MHD_HTTP_OK, files[i].type,
                     constant(server, files[i].bytes));
  return say(server, connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

static enum MHD_Result send_answer(struct server *server, struct http_request *request) {
  struct answer_process *process = &request->process;
  struct stat status;
  if (process->has_failed || fstat(process->answer, &status) != 0)
    return say(server, request->connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
               "optscope could not finish this answer: it crashed, or memory ran out.\n");
  if (process->form == ANSWER_UNKNOWN)
    return say(server, request->connection, MHD_HTTP_NOT_FOUND, "There is no such question.\n");
  struct MHD_Response *response =
      server->http.create_response_from_fd((size_t)status.st_size, process->answer);
  process->answer = response ? -1 : process->answer;
  return respond(server, request->connection, MHD_HTTP_OK,
                 process->form == ANSWER_JSON ? "application/json" : "application/octet-stream",
                 response);
}

// ---- Requests

static enum MHD_Result add_parameter(void *data, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
  (void)kind;
  string_list *parameters = data;
  VECTOR_PUSH(parameters, name);
  VECTOR_PUSH(parameters, value ? value : "");
  return MHD_YES;
}

static enum MHD_Result ask(struct server *server, struct http_request *request, const char *name) {
  SCOPED_LIST(string_list) parameters = {0};
  server->http.get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                     &parameters);
  request->is_asked = true;
  answer_process_start(&request->process, &server->recordings->viewer, name, &parameters);
  if (request->process.has_failed)
    return send_answer(server, request);
  VECTOR_PUSH(&server->sleeping, request);
  server->http.suspend_connection(request->connection);
  return MHD_YES;
}

// libmicrohttpd calls this when the headers have arrived, when the whole request has, and again
// when a suspended connection is resumed.
static enum MHD_Result handle(void *data, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_length, void **state) {
  (void)version, (void)body;
  struct server *server = data;
  struct http_request *request = *state;
  if (strcmp(method, "GET") != 0)
    return say(server, connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n");
  if (!request) {
    *state = request = memory_allocate(1, sizeof *request);
    *request = (struct http_request){connection, .process.answer = -1};
    return MHD_YES;
  }
  if (*body_length || request->is_abandoned)
    return MHD_NO;
  if (request->is_asked)
    return send_answer(server, request);
  const char *host = server->http.lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
  const char *rest = "";
  enum admission admission = access_admit(&server->secrets, host, path, &rest);
  if (admission == ADMISSION_REFUSED)
    return say(server, connection, MHD_HTTP_FORBIDDEN,
               "Open the whole address that `optscope view` printed.\n");
  if (admission == ADMISSION_REDIRECTED)
    return redirect(server, connection);
  const char *question = text_after(rest, "api/");
  return question ? ask(server, request, question) : send_page(server, connection, rest);
}

static void forget(void *data, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode why) {
  (void)data, (void)connection, (void)why;
  struct http_request *request = *state;
  if (request && request->process.answer >= 0)
    close(request->process.answer);
  free(request);
  *state = NULL;
}

static void abandon(struct http_request *request) {
  request->is_abandoned = true;
  answer_process_stop(&request->process);
}

static void wake_answered(struct server *server, bool waits) {
  size_t kept = 0;
  VECTOR_FOR_EACH(request, &server->sleeping) {
    if (answer_process_collect(&(*request)->process, waits))
      server->http.resume_connection((*request)->connection);
    else
      server->sleeping.items[kept++] = *request;
  }
  server->sleeping.count = kept;
}

// ---- The loop

// Waits for anything to happen, and stops the answer processes of browsers that have hung up. False
// if it is time to end.
static bool await_event(struct server *server, int signals) {
  enum { SIGNALS, DAEMON, SLEEPERS };
  struct pollfd watched[SLEEPERS + MOST_CONNECTIONS] = {
      {signals, POLLIN, 0},
      {server->http.get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN,
       0}};
  size_t count = SLEEPERS;
  for (size_t i = 0; i < server->sleeping.count && i < MOST_CONNECTIONS; i++) {
    const struct http_request *request = server->sleeping.items[i];
    const union MHD_ConnectionInfo *about =
        server->http.get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    watched[count++] =
        (struct pollfd){request->is_abandoned ? -1 : about->connect_fd, POLLRDHUP, 0};
  }
  MHD_UNSIGNED_LONG_LONG timeout;
  poll(watched, count, server->http.get_timeout(server->daemon, &timeout) ? (int)timeout : -1);
  for (size_t i = SLEEPERS; i < count; i++)
    if (watched[i].revents)
      abandon(server->sleeping.items[i - SLEEPERS]);
  struct signalfd_siginfo caught;
  return !watched[SIGNALS].revents || read(signals, &caught, sizeof caught) != sizeof caught ||
         caught.ssi_signo == SIGCHLD;
}

// Returns the socket, or -1. Sets `port` to the port that was bound.
static int listen_on_loopback(uint16_t *port, struct error *error) {
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t length = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (listener >= 0 &&
      setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
      bind(listener, (struct sockaddr *)&address, length) == 0 &&
      listen(listener, MOST_CONNECTIONS) == 0 &&
      getsockname(listener, (struct sockaddr *)&address, &length) == 0) {
    *port = ntohs(address.sin_port);
    return listener;
  }
  error_from_errno(error, "cannot listen on 127.0.0.1:%u", *port);
  if (listener >= 0)
    close(listener);
  return -1;
}

static int catch_signals(void) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  signal(SIGCHLD, SIG_DFL);
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    struct sigaction old;
    if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) // nohup ignores SIGHUP
      sigaddset(&set, numbers[i]);
  }
  signal(SIGPIPE, SIG_IGN);
  sigprocmask(SIG_BLOCK, &set, NULL);
  return signalfd(-1, &set, SFD_CLOEXEC);
}

static void serve(struct server *server, int signals) {
  do {
    wake_answered(server, false);
    server->http.run(server->daemon);
  } while (await_event(server, signals));
  VECTOR_FOR_EACH(request, &server->sleeping)
    abandon(*request);
  wake_answered(server, true);
}

bool server_run(struct recordings *recordings, const struct server_options *options,
                struct error *error) {
  struct server server = {.recordings = recordings};
  uint16_t port = options->port;
  if (!microhttpd_load(&server.http, error) || !access_make_secrets(&server.secrets, error))
    return false;
  int listener = listen_on_loopback(&port, error);
  if (listener < 0)
    return false;
  server.daemon = server.http.start_daemon(
      MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, &server,
      MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, forget, NULL,
      MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
      (size_t)REQUEST_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
  if (!server.daemon)
    return error_from_errno(error, "cannot start the server");
  int signals = catch_signals();
  if (signals >= 0) {
    SCOPED(arena) arena = {0};
    options->announce(arena_format(&arena, "http://127.0.0.1:%u/%s/", port, server.secrets.token),
                      arena_format(&arena, "http://127.0.0.1:%u/%s", port, server.secrets.ticket),
                      options->data);
    serve(&server, signals);
    close(signals);
  } else {
    error_from_errno(error, "cannot start the server");
  }
  server.http.stop_daemon(server.daemon);
  VECTOR_FREE(&server.sleeping);
  return signals >= 0;
}
