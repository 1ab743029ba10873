// JSON-RPC 2.0 over a pair of descriptors, as the language server and the MCP server speak it. One
// thread reads and writes, and waits for the client and for its own children together.
#pragma once

#include "base/json.h"

#include <poll.h>
#include <yajl/yajl_tree.h>

enum rpc_framing {
  RPC_HEADERS, // "Content-Length: N", an empty line, and N bytes: the Language Server Protocol
  RPC_LINES,   // one message on each line: the Model Context Protocol
};

enum { RPC_LONGEST_MESSAGE = 256 << 20, RPC_DEEPEST_NESTING = 200 };

enum rpc_code {
  RPC_PARSE_ERROR = -32700,
  RPC_INVALID_REQUEST = -32600,
  RPC_METHOD_NOT_FOUND = -32601,
  RPC_INVALID_PARAMS = -32602,
  RPC_INTERNAL_ERROR = -32603,
};

struct rpc {
  enum rpc_framing framing;
  int input, output;
  // The input has ended, or cannot be split into messages any more, or the output was closed.
  // Messages that were received before can still be taken.
  bool has_ended;
  struct error error; // why, unless the client simply went away

  struct buffer received;
  size_t taken;   // the bytes of `received` that belong to earlier messages
  size_t scanned; // after `taken`, the bytes that are known not to end a line
};

// A request has an `id` and a `method`, a notification only a `method`, and the client's response
// to a request of ours only an `id`.
struct rpc_message {
  yajl_val tree;
  const char *id; // as JSON: a number, or a string with its quotes
  const char *method;
  yajl_val params; // may be NULL
  struct buffer id_text;
};

// Starts on standard input and output. From then on, descriptor 0 reads nothing and descriptor 1
// is standard error, so neither a stray printf nor a child process can disturb the protocol.
void rpc_start(struct rpc *rpc, enum rpc_framing framing);
void rpc_free(struct rpc *rpc);

// Waits until the client sends something, or one of `others` is ready (see their `revents`), or
// `milliseconds` have passed (-1 for no limit). It receives what the client has sent.
void rpc_wait(struct rpc *rpc, struct pollfd *others, size_t count, int milliseconds);

// Takes the next message that was received whole, or returns false. It never waits. What is not a
// JSON-RPC message is answered with an error here, and skipped.
bool rpc_take(struct rpc *rpc, struct rpc_message *message);
void rpc_message_free(struct rpc_message *message);

// `result` and `params` are JSON; `params` may be NULL. With a NULL `id`, rpc_reply() and
// rpc_fail() send nothing, as a notification needs.
void rpc_reply(struct rpc *rpc, const char *id, const char *result);
void rpc_fail(struct rpc *rpc, const char *id, int code, const char *format, ...) PRINTF_LIKE(4);
// The same with the error's member "data", which is JSON.
void rpc_fail_with(struct rpc *rpc, const char *id, int code, const char *text, const char *data);
void rpc_notify(struct rpc *rpc, const char *method, const char *params);
void rpc_request(struct rpc *rpc, const char *id, const char *method, const char *params);

// ---- Reading parameters. `value` may be NULL, or of any type.

// The value at a path of keys, as in RPC_GET(params, "position", "line"). NULL if there is none.
yajl_val rpc_get(yajl_val value, const char *const keys[]);
#define RPC_GET(value, ...) rpc_get(value, (const char *const[]){__VA_ARGS__, NULL})

// NULL unless it is a string. A string ends at its first NUL character.
const char *rpc_text(yajl_val value);
int64_t rpc_integer(yajl_val value, int64_t otherwise);

// The length of an array, and 0 for anything else. Its items are `value->u.array.values`.
size_t rpc_count(yajl_val value);

// Appends a number or a string as a message's `id` has it, and returns false for anything else.
bool rpc_append_id(struct buffer *out, yajl_val value);
