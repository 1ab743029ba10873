// One call of a tool: from its JSON arguments to its result.
#pragma once

#include "front/mcp/tools.h"
#include "front/rpc/rpc.h"

// Appends the members of the result, without braces. A question that fails has a result too, which
// says why. It opens the recordings anew, and may forbid this process to start any other, so it is
// for a process of its own.
void call_answer(struct buffer *out, const struct question *question, yajl_val arguments,
                 const struct mcp_options *options);

// The same for a call that could not be answered.
void call_append_failure(struct buffer *out, const char *message);
