// An input is a file of remarks. It is read in pieces and made into blocks, as `import` does. Then
// each of its documents that the fast reader accepts, libyaml must read the same way.
#include "fuzz.h"

#include "formats/yaml_reader.h"
#include "formats/yaml_writer.h"
#include "store/remark_block.h"

static struct buffer written;
static struct remark_builder with_ids, without_ids;

static void write_remark(struct yaml_sink *sink, const struct remark *remark) {
  (void)sink;
  written.length = 0;
  yaml_write_comments(&written, remark, NULL, NULL);
  yaml_write_remark(&written, remark, slice_of(""));
  struct remark bare = *remark;
  bare.argument_ids = NULL;
  remark_builder_add(&with_ids, remark);
  remark_builder_add(&without_ids, &bare);
}

static bool is_same(struct slice a, struct slice b) {
  return a.length == b.length && (!a.length || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static void compare_the_two_blocks(void) {
  if (!with_ids.batch.row_count)
    return;
  SCOPED(remark_batch) first = remark_builder_take(&with_ids);
  SCOPED(remark_batch) second = remark_builder_take(&without_ids);
  if (!is_same(buffer_slice(&first.data), buffer_slice(&second.data)))
    abort();
}

static size_t count_lines(struct slice text) {
  size_t lines = 0;
  for (size_t i = 0; i < text.length; i++)
    lines += text.bytes[i] == '\n';
  return lines;
}

static void write_module(struct yaml_sink *sink, const char *name, const char *phase) {
  (void)sink;
  written.length = 0;
  buffer_format(&written, "%s %s", name, phase);
}

static void write_problem(struct yaml_sink *sink, size_t line, const char *cause, bool lost) {
  (void)sink;
  written.length = 0;
  buffer_format(&written, "%zu %s %d", line, cause, lost);
}

static void read_in_pieces(struct slice text) {
  struct yaml_sink sink = {write_remark, write_module, write_problem};
  struct yaml_cutter cutter = {.stream = stream_over(text)};
  struct yaml_piece piece = {0};
  yaml_looks_like_remarks(text, false);
  size_t lines = 0;
  do {
    yaml_cut_piece(&cutter, 1 + text.length % 700, &piece);
    lines += yaml_read_piece(&piece, &sink);
    compare_the_two_blocks();
  } while (!piece.is_last);
  if (lines != count_lines(text))
    abort();
  buffer_free(&piece.text);
  buffer_free(&cutter.rest);
  stream_close(cutter.stream);
}

static void compare_with_libyaml(const struct yaml_document *fast, struct slice text) {
  static struct yaml_document general;
  struct yaml_problem problem;
  if (yaml_read_general(&general, text, &problem) != YAML_REMARK ||
      fast->lines != count_lines(text))
    abort();
  SCOPED(buffer) first = {0}, second = {0};
  yaml_write_remark(&first, &fast->remark, slice_of(""));
  yaml_write_remark(&second, &general.remark, slice_of(""));
  if (!is_same(buffer_slice(&first), buffer_slice(&second)))
    abort();
}

// It tries every line as the start of a document. The fast reader remembers the earlier ones.
static void compare_the_two_readers(struct slice text) {
  static struct yaml_document fast;
  SCOPED_MEMORY char *padded = memory_allocate(text.length + YAML_PADDING, 1);
  memcpy(padded, text.bytes, text.length);
  for (const char *at = padded; at < padded + text.length;) {
    const char *end = yaml_read_fast(&fast, at);
    if (end)
      compare_with_libyaml(&fast, (struct slice){at, (size_t)(end - at)});
    at = end ? end : strchrnul(at, '\n') + 1;
  }
  yaml_document_free(&fast);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  struct slice text = {(const char *)bytes, length};
  read_in_pieces(text);
  compare_the_two_readers(text);
  return 0;
}
