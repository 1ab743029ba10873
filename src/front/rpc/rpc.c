#include "front/rpc/rpc.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, LONGEST_HEADERS = 4096 };

// Unlike SIG_IGN, a handler does not pass on to the programs that a server starts.
static void ignore_signal(int number) {
  (void)number;
}

void rpc_start(struct rpc *rpc, enum rpc_framing framing) {
  *rpc = (struct rpc){framing, .input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
                      .output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)};
  int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
  rpc->has_ended = rpc->input < 0 || rpc->output < 0 || nothing < 0;
  if (rpc->has_ended) {
    error_from_errno(&rpc->error, "standard input and output");
    return;
  }
  dup2(nothing, STDIN_FILENO);
  close(nothing);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  signal(SIGPIPE, ignore_signal);
}

void rpc_free(struct rpc *rpc) {
  buffer_free(&rpc->received);
}

// ---- Sending

static void send_message(struct rpc *rpc, const char *members) {
  SCOPED(buffer) body = {0}, framed = {0};
  buffer_format(&body, "{\"jsonrpc\": \"2.0\", %s}", members);
  if (rpc->framing == RPC_HEADERS) {
    buffer_format(&framed, "Content-Length: %zu\r\n\r\n%s", body.length, buffer_string(&body));
  } else {
    // In JSON, a line break can only be white space.
    for (size_t i = 0; i < body.length; i++)
      buffer_append_byte(&framed, (char)(body.bytes[i] == '\n' ? ' ' : body.bytes[i]));
    buffer_append_byte(&framed, '\n');
  }
  for (size_t done = 0; done < framed.length;) {
    ssize_t written = write(rpc->output, framed.bytes + done, framed.length - done);
    if (written < 0 && errno == EAGAIN) { // the client has made the pipe non-blocking
      poll(&(struct pollfd){rpc->output, .events = POLLOUT}, 1, -1);
    } else if (written < 0 && errno != EINTR) {
      rpc->has_ended = true;
      return;
    }
    done += (size_t)MAX(written, 0);
  }
}

void rpc_reply(struct rpc *rpc, const char *id, const char *result) {
  SCOPED(arena) arena = {0};
  if (id)
    send_message(rpc, arena_format(&arena, "\"id\": %s, \"result\": %s", id, result));
}

void rpc_fail_with(struct rpc *rpc, const char *id, int code, const char *text, const char *data) {
  SCOPED(buffer) members = {0};
  if (!id)
    return;
  buffer_format(&members, "\"id\": %s, \"error\": {\"code\": %d, \"message\": ", id, code);
  json_append_string(&members, text);
  buffer_format(&members, "%s%s}", data ? ", \"data\": " : "", data ? data : "");
  send_message(rpc, buffer_string(&members));
}

void rpc_fail(struct rpc *rpc, const char *id, int code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  SCOPED(arena) arena = {0};
  rpc_fail_with(rpc, id, code, arena_vformat(&arena, format, arguments), NULL);
  va_end(arguments);
}

void rpc_request(struct rpc *rpc, const char *id, const char *method, const char *params) {
  SCOPED(buffer) members = {0};
  if (id)
    buffer_format(&members, "\"id\": %s, ", id);
  buffer_format(&members, "\"method\": \"%s\"", method);
  if (params)
    buffer_format(&members, ", \"params\": %s", params);
  send_message(rpc, buffer_string(&members));
}

void rpc_notify(struct rpc *rpc, const char *method, const char *params) {
  rpc_request(rpc, NULL, method, params);
}

// ---- Splitting the input into messages

static void receive(struct rpc *rpc) {
  struct buffer *received = &rpc->received;
  if (rpc->taken) {
    memmove(received->bytes, received->bytes + rpc->taken, received->length - rpc->taken);
    received->length -= rpc->taken;
    rpc->taken = 0;
  }
  ssize_t count = read(rpc->input, buffer_reserve(received, READ_SIZE), READ_SIZE);
  if (count > 0)
    received->length += (size_t)count;
  else if (count == 0 || (errno != EINTR && errno != EAGAIN))
    rpc->has_ended = true;
}

void rpc_wait(struct rpc *rpc, struct pollfd *others, size_t count, int milliseconds) {
  SCOPED_VECTOR(struct pollfd) all = {0};
  for (size_t i = 0; i < count; i++)
    VECTOR_PUSH(&all, (struct pollfd){others[i].fd, .events = others[i].events});
  VECTOR_PUSH(&all, (struct pollfd){rpc->has_ended ? -1 : rpc->input, .events = POLLIN});
  poll(all.items, all.count, milliseconds);
  for (size_t i = 0; i < count; i++)
    others[i].revents = all.items[i].revents;
  if (all.items[count].revents)
    receive(rpc);
}

// Nothing tells where the next message would start, so the rest of the input is dropped.
static bool give_up(struct rpc *rpc, const char *cause) {
  rpc->has_ended = true;
  rpc->taken = rpc->received.length;
  rpc->scanned = 0;
  return error_set(&rpc->error, "standard input: %s", cause);
}

static bool next_line(struct rpc *rpc, struct slice rest, struct slice *text) {
  const char *end = memchr(rest.bytes + rpc->scanned, '\n', rest.length - rpc->scanned);
  *text = (struct slice){rest.bytes, end ? (size_t)(end - rest.bytes) : rest.length};
  if (text->length > RPC_LONGEST_MESSAGE)
    return give_up(rpc, "a message is longer than 256 MB");
  if (!end && !rpc->has_ended) {
    rpc->scanned = rest.length;
    return false;
  }
  rpc->scanned = 0;
  rpc->taken += text->length + (end != NULL);
  return true;
}

// The value of a header line if it is "Content-Length: N", and otherwise `length`.
static uint64_t read_length(struct slice line, uint64_t length) {
  static const char name[] = "Content-Length:";
  char text[64] = {0}, *end;
  memcpy(text, line.bytes, MIN(line.length, sizeof text - 1));
  if (strncasecmp(text, name, strlen(name)) != 0)
    return length;
  const char *digits = text + strlen(name) + strspn(text + strlen(name), " \t");
  length = strtoull(digits, &end, 10);
  return *digits >= '0' && *digits <= '9' && !end[strspn(end, " \t\r")] ? length : UINT64_MAX;
}

static bool next_after_headers(struct rpc *rpc, struct slice rest, struct slice *text) {
  const char *end = memmem(rest.bytes, MIN(rest.length, LONGEST_HEADERS), "\r\n\r\n", 4);
  if (!end)
    return rest.length >= LONGEST_HEADERS && give_up(rpc, "a message's headers have no end");
  struct slice headers = {rest.bytes, (size_t)(end - rest.bytes)};
  size_t start = headers.length + 4;
  uint64_t length = UINT64_MAX;
  while (headers.length)
    length = read_length(text_next_line(&headers), length);
  if (length > RPC_LONGEST_MESSAGE)
    return give_up(rpc, "a message needs the header Content-Length, of at most 256 MB");
  if (rest.length - start < length)
    return false;
  *text = (struct slice){rest.bytes + start, length};
  rpc->taken += start + length;
  return true;
}

static bool next_text(struct rpc *rpc, struct slice *text) {
  if (rpc->taken == rpc->received.length)
    return false;
  struct slice rest = {rpc->received.bytes + rpc->taken, rpc->received.length - rpc->taken};
  return rpc->framing == RPC_LINES ? next_line(rpc, rest, text)
                                   : next_after_headers(rpc, rest, text);
}

// ---- Reading a message

// yajl frees a tree by recursion, so a deep one would overflow the stack. It also accepts comments,
// in which a quote could hide brackets from this count; JSON has no '/' outside a string.
static bool is_safe_to_parse(const char *json) {
  int depth = 0;
  bool is_in_string = false;
  for (; *json && depth <= RPC_DEEPEST_NESTING; json++) {
    if (*json == '"')
      is_in_string = !is_in_string;
    else if (is_in_string)
      json += *json == '\\' && json[1];
    else if (*json == '/')
      return false;
    else
      depth += (*json == '[' || *json == '{') - (depth && (*json == ']' || *json == '}'));
  }
  return !*json;
}

// An editor's buffer may hold a NUL, which would end its string here, or a byte that is not UTF-8,
// for which yajl would reject the message. After either, the server would count other lines than
// the editor. So each becomes a character of the same length in every encoding.
static void replace_unreadable_characters(char *json) {
  for (const char *next = json; *next;) {
    char *at = json + (next - json);
    if (text_after(at, "\\u0000"))
      at[5] = '1';
    next += at[0] == '\\' && at[1] == '\\';
    if (text_next_character(&next) >= 0x80 && next == at + 1)
      *at = '?';
  }
}

static bool read_message(struct rpc *rpc, struct slice text, struct rpc_message *message) {
  SCOPED(arena) arena = {0};
  char *json = arena_copy(&arena, text.bytes, text.length);
  if (rpc->framing == RPC_HEADERS)
    replace_unreadable_characters(json);
  if (strspn(json, " \t\r") == text.length)
    return false;
  char cause[256] = "it is nested too deeply, or has a comment or a NUL";
  bool is_safe = strlen(json) == text.length && is_safe_to_parse(json);
  *message =
      (struct rpc_message){.tree = is_safe ? yajl_tree_parse(json, cause, sizeof cause) : NULL};
  if (!message->tree) {
    rpc_fail(rpc, "null", RPC_PARSE_ERROR, "not JSON: %.*s", (int)strcspn(cause, "\n"), cause);
    return false;
  }
  yajl_val id = RPC_GET(message->tree, "id");
  message->id = rpc_append_id(&message->id_text, id) ? buffer_string(&message->id_text) : NULL;
  message->method = rpc_text(RPC_GET(message->tree, "method"));
  message->params = RPC_GET(message->tree, "params");
  bool is_response = RPC_GET(message->tree, "result") || RPC_GET(message->tree, "error");
  if (message->method ? !id || message->id : is_response && message->id)
    return true;
  if (!is_response) // answering an error with an error could go on for ever
    rpc_fail(rpc, message->id ? message->id : "null", RPC_INVALID_REQUEST,
             "a message must be an object with a \"method\", and any \"id\" a number or a string");
  rpc_message_free(message);
  return false;
}

bool rpc_take(struct rpc *rpc, struct rpc_message *message) {
  for (struct slice text = {0}; next_text(rpc, &text);)
    if (read_message(rpc, text, message))
      return true;
  return false;
}

void rpc_message_free(struct rpc_message *message) {
  yajl_tree_free(message->tree);
  buffer_free(&message->id_text);
  *message = (struct rpc_message){0};
}

// ---- Reading parameters

yajl_val rpc_get(yajl_val value, const char *const keys[]) {
  return value ? yajl_tree_get(value, (const char **)keys, yajl_t_any) : NULL;
}

const char *rpc_text(yajl_val value) {
  return YAJL_GET_STRING(value);
}

int64_t rpc_integer(yajl_val value, int64_t otherwise) {
  return YAJL_IS_INTEGER(value) ? YAJL_GET_INTEGER(value) : otherwise;
}

size_t rpc_count(yajl_val value) {
  return YAJL_IS_ARRAY(value) ? value->u.array.len : 0;
}

bool rpc_append_id(struct buffer *out, yajl_val value) {
  if (YAJL_IS_STRING(value))
    json_append_string(out, value->u.string);
  else if (YAJL_IS_NUMBER(value))
    buffer_append_string(out, YAJL_GET_NUMBER(value));
  return YAJL_IS_STRING(value) || YAJL_IS_NUMBER(value);
}
