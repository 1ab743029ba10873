// An input is what a client sends, in either framing. All that is sent back must be messages too.
#include "fuzz.h"

#include "front/rpc/rpc.h"

#include <sys/mman.h>
#include <unistd.h>

static int empty_file(void) {
  int file = memfd_create("rpc", 0);
  if (file < 0)
    abort();
  return file;
}

// Answers every request in `input`, and returns the file of those answers.
static int serve(enum rpc_framing framing, int input) {
  struct rpc rpc = {framing, .input = input, .output = empty_file()};
  lseek(input, 0, SEEK_SET);
  while (!rpc.has_ended) {
    rpc_wait(&rpc, NULL, 0, 0);
    for (struct rpc_message message; rpc_take(&rpc, &message); rpc_message_free(&message))
      if (message.method)
        rpc_fail(&rpc, message.id, RPC_METHOD_NOT_FOUND, "%s %lld", message.method,
                 (long long)rpc_integer(RPC_GET(message.params, "a", "b"), 0));
  }
  rpc_free(&rpc);
  close(input);
  return rpc.output;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  for (enum rpc_framing framing = RPC_HEADERS; framing <= RPC_LINES; framing++) {
    int input = empty_file();
    if (write(input, bytes, length) != (ssize_t)length)
      abort();
    int complaints = serve(framing, serve(framing, input));
    if (lseek(complaints, 0, SEEK_END) != 0)
      abort();
    close(complaints);
  }
  return 0;
}
