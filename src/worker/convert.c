#include "worker/convert.h"

#include "base/file.h"
#include "formats/yaml_reader.h"
#include "formats/yaml_writer.h"
#include "worker/llvm/worker.h"

#include <dlfcn.h>

// Starts that string table entry. Then come each remark's comments, each ended by an empty line.
#define NOTE_START "#optscope comments\n"

static struct slice unread_note;

static struct slice next_comments(void) {
  struct slice comments = {unread_note.bytes, 0};
  while (comments.length < unread_note.length && comments.bytes[comments.length] == '#') {
    const char *end =
        memchr(comments.bytes + comments.length, '\n', unread_note.length - comments.length);
    if (!end)
      break;
    comments.length = (size_t)(end + 1 - comments.bytes);
  }
  if (comments.length < unread_note.length)
    unread_note = (struct slice){comments.bytes + comments.length + 1,
                                 unread_note.length - comments.length - 1};
  return comments;
}

static void print_yaml(const struct remark *remark) {
  static struct buffer text;
  text.length = 0;
  yaml_write_remark(&text, remark, next_comments());
  fwrite(text.bytes, 1, text.length, stdout);
}

bool convert_bitstream_to_yaml(const char *const *arguments, struct error *error) {
  SCOPED_MAPPING file = {0};
  if (!file_map(arguments[0], &file, error))
    return false;
  const char *note = memmem(file.bytes, file.length, "\0" NOTE_START, sizeof NOTE_START);
  if (note) {
    note += sizeof NOTE_START;
    unread_note = (struct slice){note, strnlen(note, (size_t)(file.bytes + file.length - note))};
  }
  return IN_MODULE(llvm_read_bitstream)(arguments[0], print_yaml, error);
}

struct conversion {
  struct yaml_sink sink;
  struct llvm_bitstream *bitstream;
  struct buffer note;
  bool lost;
};

static void convert_remark(struct yaml_sink *sink, const struct remark *remark) {
  struct conversion *conversion = (struct conversion *)sink;
  IN_MODULE(llvm_bitstream_add)(conversion->bitstream, remark);
  yaml_write_comments(&conversion->note, remark, NULL, NULL);
  buffer_append_byte(&conversion->note, '\n');
}

static void convert_module(struct yaml_sink *sink, const char *name, const char *phase) {
  yaml_write_comments(&((struct conversion *)sink)->note, &(struct remark){0}, name, phase);
}

static void note_problem(struct yaml_sink *sink, size_t line, const char *cause, bool lost) {
  (void)line, (void)cause;
  ((struct conversion *)sink)->lost |= lost;
}

bool convert_yaml_to_bitstream(const char *const *arguments, struct error *error) {
  struct yaml_cutter cutter = {.stream = stream_open(arguments[0], error)};
  if (!cutter.stream)
    return false;
  struct conversion conversion = {{convert_remark, convert_module, note_problem},
                                  .bitstream = IN_MODULE(llvm_bitstream_begin)()};
  buffer_append_string(&conversion.note, NOTE_START);
  struct yaml_piece piece = {0};
  while (!piece.is_last) {
    yaml_cut_piece(&cutter, 1 << 20, &piece);
    yaml_read_piece(&piece, &conversion.sink);
  }
  bool converted =
      IN_MODULE(llvm_bitstream_end)(conversion.bitstream, buffer_string(&conversion.note), error) &&
      (!conversion.lost || error_set(error, "a remark could not be converted"));
  buffer_free(&conversion.note);
  buffer_free(&piece.text);
  buffer_free(&cutter.rest);
  stream_close(cutter.stream);
  return converted;
}
