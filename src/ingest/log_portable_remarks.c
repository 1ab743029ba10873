// Makes LOG_REMARK payloads of LLVM's remarks YAML.
#include "ingest/log_portable.h"

#include "formats/yaml_reader.h"
#include "ingest/log_locations.h"

struct converter {
  struct yaml_sink sink;
  struct log_portable *portable;
  struct logged_stage *stage;
  // YAML has only a file's name. The log has the folder and checksum of each file of the module.
  struct map logged_files, used_files; // numbers, by the hash of the name
  VECTOR(struct logged_file) files;
  struct log_locations locations;
  int64_t damaged;
};

static struct log_place convert_place(struct converter *converter, struct remark_place place) {
  if (!place.file.bytes)
    return (struct log_place){0};
  uint64_t key = map_hash(place.file.bytes, place.file.length, 0);
  uint64_t number = map_get(&converter->used_files, key);
  if (!number) {
    uint64_t logged = map_get(&converter->logged_files, key);
    VECTOR_PUSH(&converter->files,
                logged ? converter->stage->files.items[logged - 1]
                       : (struct logged_file){"",
                                              arena_copy(&converter->portable->arena,
                                                         place.file.bytes, place.file.length),
                                              .checksum = ""});
    map_put(&converter->used_files, key, number = converter->files.count);
  }
  return (struct log_place){(uint32_t)number, place.line, place.column};
}

static void append_place(struct converter *converter, struct remark_place place) {
  struct log_place logged = convert_place(converter, place);
  buffer_append(&converter->portable->remarks, &logged, sizeof logged);
}

static void append_text(struct buffer *out, struct slice text) {
  buffer_append_varint(out, text.length);
  buffer_append(out, text.bytes, text.length);
}

// Appends the payload's length as 32 bits, and the payload.
static void convert_remark(struct yaml_sink *sink, const struct remark *read) {
  struct converter *converter = (struct converter *)sink;
  struct buffer *out = &converter->portable->remarks;
  uint32_t unit = log_portable_unit(converter->portable, converter->stage, read->symbol, 0);
  struct remark with_frames = *read, *remark = &with_frames;
  log_locations_add_frames(&converter->locations, unit, remark);
  struct log_remark head = {.hotness = remark->hotness,
                            .unit = unit,
                            .frame_count = (uint16_t)remark->frame_count,
                            .argument_count = (uint32_t)remark->argument_count,
                            .type = (uint8_t)remark->type,
                            .has_hotness = remark->has_hotness};
  size_t start = out->length;
  uint64_t word = 0;
  buffer_append(out, &word, sizeof word);
  buffer_append(out, &head, sizeof head);
  append_place(converter, remark->place);
  for (size_t i = 0; i < remark->argument_count; i++)
    append_place(converter, remark->arguments[i].place);
  for (size_t i = 0; i < remark->frame_count; i++)
    append_place(converter, remark->frames[i].place);
  append_text(out, remark->pass);
  append_text(out, remark->name);
  for (size_t i = 0; i < remark->argument_count; i++) {
    append_text(out, remark->arguments[i].key);
    append_text(out, remark->arguments[i].value);
  }
  for (size_t i = 0; i < remark->frame_count; i++)
    append_text(out, remark->frames[i].function);
  size_t length = out->length - start - sizeof word;
  buffer_append(out, &word, log_padded(length) - length);
  word = log_record_word(LOG_REMARK, length);
  memcpy(out->bytes + start, &word, sizeof word);
}

static void ignore_module(struct yaml_sink *sink, const char *name, const char *phase) {
  (void)sink, (void)name, (void)phase;
}

static void count_problem(struct yaml_sink *sink, size_t line, const char *cause, bool lost) {
  (void)line, (void)cause;
  ((struct converter *)sink)->damaged += lost;
}

static void read_records(struct converter *converter) {
  enum { PIECE_BYTES = 128 * 1024 };
  static const char padding[YAML_PADDING];
  const struct logged_stage *stage = converter->stage;
  struct yaml_piece piece = {0};
  VECTOR_FOR_EACH(record, &stage->remarks_yaml) {
    buffer_append(&piece.text, record->at, cursor_left(record));
    if (piece.text.length < PIECE_BYTES &&
        record + 1 < stage->remarks_yaml.items + stage->remarks_yaml.count)
      continue;
    buffer_append(&piece.text, padding, sizeof padding);
    piece.text.length -= sizeof padding;
    yaml_read_piece(&piece, &converter->sink);
    piece.text.length = 0;
  }
  buffer_free(&piece.text);
}

int64_t log_portable_remarks(struct log_portable *portable, struct logged_stage *stage) {
  if (!stage->remarks_yaml.count)
    return 0;
  struct converter converter = {{convert_remark, ignore_module, count_problem},
                                portable,
                                .stage = stage,
                                .locations = log_locations_read(stage)};
  for (size_t number = stage->files.count; number > 0; number--)
    map_put(&converter.logged_files, map_hash_string(stage->files.items[number - 1].name, 0),
            number);
  portable->remarks.length = 0;
  read_records(&converter);
  if (portable->remarks.length)
    VECTOR_PUSH(&stage->remarks, cursor_over(portable->remarks.bytes, portable->remarks.length));
  // As with an adapter, only the files that remarks name are stored.
  stage->files.count = stage->sites.count = stage->code.count = 0;
  VECTOR_APPEND(&stage->files, &converter.files);
  VECTOR_FREE(&converter.files);
  map_free(&converter.logged_files);
  map_free(&converter.used_files);
  log_locations_free(&converter.locations);
  return converter.damaged;
}
