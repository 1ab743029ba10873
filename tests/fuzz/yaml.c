// An input is a file of remarks. It is read in pieces as `import` reads it, and whatever the fast
// reader accepts at its start, libyaml must read the same way.
#include "fuzz.h"

#include "formats/yaml_reader.h"
#include "formats/yaml_writer.h"

static struct buffer written;

static void write_remark(struct yaml_sink *sink, const struct remark *remark) {
  (void)sink;
  written.length = 0;
  yaml_write_comments(&written, remark, NULL, NULL);
  yaml_write_remark(&written, remark, slice_of(""));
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
  do {
    yaml_cut_piece(&cutter, 1 + text.length % 700, &piece);
    yaml_read_piece(&piece, &sink);
  } while (!piece.is_last);
  buffer_free(&piece.text);
  buffer_free(&cutter.rest);
  stream_close(cutter.stream);
}

static void compare_the_two_readers(struct slice text) {
  static struct yaml_document fast, general;
  SCOPED_MEMORY char *padded = memory_allocate(text.length + YAML_PADDING, 1);
  const char *end = yaml_read_fast(&fast, memcpy(padded, text.bytes, text.length));
  if (!end)
    return;
  struct yaml_problem problem;
  if (yaml_read_general(&general, (struct slice){padded, (size_t)(end - padded)}, &problem) !=
      YAML_REMARK)
    abort();
  SCOPED(buffer) first = {0}, second = {0};
  yaml_write_remark(&first, &fast.remark, slice_of(""));
  yaml_write_remark(&second, &general.remark, slice_of(""));
  if (strcmp(buffer_string(&first), buffer_string(&second)) != 0)
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  struct slice text = {(const char *)bytes, length};
  read_in_pieces(text);
  compare_the_two_readers(text);
  return 0;
}
