#include "testing.h"

#include "front/rpc/rpc.h"

#include <sys/mman.h>
#include <unistd.h>

// A server whose input is a pipe that the test writes to, and whose output is kept in memory.
struct served {
  struct rpc rpc;
  int feed;
  struct buffer texts; // each message's parameter "text", with a comma after it
};

static struct served serve(enum rpc_framing framing) {
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  return (struct served){{framing, .input = ends[0], .output = memfd_create("replies", 0)},
                         .feed = ends[1]};
}

static void served_free(struct served *served) {
  close(served->feed);
  close(served->rpc.input);
  close(served->rpc.output);
  rpc_free(&served->rpc);
  buffer_free(&served->texts);
}

static void feed(struct served *served, const char *bytes, size_t length) {
  assert_int_equal(write(served->feed, bytes, length), length);
  rpc_wait(&served->rpc, NULL, 0, 0);
  for (struct rpc_message message; rpc_take(&served->rpc, &message); rpc_message_free(&message))
    buffer_format(&served->texts, "%s,", rpc_text(RPC_GET(message.params, "text")));
}

static void append_message(struct buffer *out, enum rpc_framing framing, const char *text,
                           bool is_unusual) {
  SCOPED(buffer) body = {0};
  buffer_append_string(&body, "{\"method\": \"say\", \"params\": {\"text\": ");
  json_append_string(&body, text);
  buffer_append_string(&body, "}}");
  if (framing == RPC_HEADERS)
    buffer_format(out,
                  is_unusual ? "Content-Type: x\r\ncontent-length:%zu\r\n\r\n"
                             : "Content-Length: %zu\r\n\r\n",
                  body.length);
  buffer_append_string(out, buffer_string(&body));
  if (framing == RPC_LINES)
    buffer_append_string(out, is_unusual ? "\r\n\n" : "\n");
}

TEST(messages_come_out_whole_however_the_input_is_cut) {
  static const char *const parts[] = {"a", "é", "😀", "\r\n\r\n", "\"", "\\", "[{", "//"};
  for (uint64_t round = 1; round <= 300; round++) {
    uint64_t seed = round;
    enum rpc_framing framing = round % 2 ? RPC_HEADERS : RPC_LINES;
    SCOPED(buffer) input = {0}, expected = {0};
    for (size_t count = 1 + random_below(&seed, 6); count; count--) {
      SCOPED(buffer) text = {0};
      for (size_t length = random_below(&seed, 300); length; length--)
        buffer_append_string(&text, parts[random_below(&seed, COUNT_OF(parts))]);
      append_message(&input, framing, buffer_string(&text), random_below(&seed, 2));
      buffer_format(&expected, "%s,", buffer_string(&text));
    }
    SCOPED(served) served = serve(framing);
    for (size_t done = 0, piece; done < input.length; done += piece) {
      piece = 1 + random_below(&seed, random_below(&seed, 2) ? 5 : 3000);
      piece = MIN(piece, input.length - done);
      feed(&served, input.bytes + done, piece);
    }
    assert_string_equal(buffer_string(&served.texts), buffer_string(&expected));
    assert_int_equal(lseek(served.rpc.output, 0, SEEK_END), 0); // no error was sent
  }
}

TEST(headers_without_a_usable_length_end_the_input) {
  static const char *const inputs[] = {"Content-Type: x\r\n\r\n{}", "Content-Length: -1\r\n\r\n",
                                       "Content-Length: 2x\r\n\r\n{}",
                                       "Content-Length: 268435457\r\n\r\n"};
  for (size_t i = 0; i < COUNT_OF(inputs); i++) {
    SCOPED(served) served = serve(RPC_HEADERS);
    feed(&served, inputs[i], strlen(inputs[i]));
    assert_true(served.rpc.has_ended);
    assert_non_null(strstr(served.rpc.error.message, "Content-Length"));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(messages_come_out_whole_however_the_input_is_cut),
      cmocka_unit_test(headers_without_a_usable_length_end_the_input),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
