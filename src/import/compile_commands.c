#include "import/compile_commands.h"

#include "base/path.h"
#include "base/stream.h"
#include "base/text.h"
#include "ingest/job.h"

#include <yajl/yajl_parse.h>

enum member { DIRECTORY, SOURCE, OUTPUT, COMMAND, ARGUMENTS, OTHER };

struct reading {
  struct compile_commands *commands;
  const char *folder; // of the file
  enum member member;
  const char *texts[ARGUMENTS];
  string_list words;
  struct arena arena; // of the current entry
};

static int on_key(void *context, const unsigned char *key, size_t length) {
  static const char *const names[] = {"directory", "file", "output", "command", "arguments"};
  struct reading *reading = context;
  for (reading->member = DIRECTORY; reading->member < OTHER; reading->member++)
    if (slice_is((struct slice){(const char *)key, length}, names[reading->member]))
      break;
  return true;
}

static int on_string(void *context, const unsigned char *bytes, size_t length) {
  struct reading *reading = context;
  const char *text = arena_copy(&reading->arena, (const char *)bytes, length);
  if (reading->member == ARGUMENTS)
    VECTOR_PUSH(&reading->words, text);
  else if (reading->member != OTHER)
    reading->texts[reading->member] = text;
  return true;
}

static const char *output_of(struct reading *reading) {
  if (reading->texts[COMMAND])
    job_split_command(&reading->arena, reading->texts[COMMAND], &reading->words);
  for (size_t i = 0; i + 1 < reading->words.count; i++)
    if (strcmp(reading->words.items[i], "-o") == 0)
      return reading->words.items[i + 1];
  return reading->texts[OUTPUT] ? reading->texts[OUTPUT] : path_basename(reading->texts[SOURCE]);
}

static void add_entry(struct reading *reading) {
  struct compile_commands *commands = reading->commands;
  const char *directory =
      path_resolve(&commands->arena, reading->folder, reading->texts[DIRECTORY]);
  const char *source = path_resolve(&commands->arena, directory, reading->texts[SOURCE]);
  const char *output = path_resolve(&reading->arena, directory, output_of(reading));
  const char *extension = strrchr(path_basename(output), '.');
  VECTOR_PUSH(&commands->entries, (struct compile_command){directory, source});
  map_put(&commands->by_output,
          map_hash(output, extension ? (size_t)(extension - output) : strlen(output), 0),
          commands->entries.count);
  // The entry's "file" is often absolute while the command names it relatively, so index both.
  const char *names[] = {reading->texts[SOURCE], path_inside(directory, source)};
  for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
    uint64_t key = map_hash_string(names[i], 0), earlier = map_get(&commands->by_source, key);
    bool clashes = earlier == MAP_AMBIGUOUS ||
                   (earlier && strcmp(commands->entries.items[earlier - 1].source, source) != 0);
    map_put(&commands->by_source, key, clashes ? MAP_AMBIGUOUS : commands->entries.count);
  }
}

static int on_end_of_entry(void *context) {
  struct reading *reading = context;
  if (reading->texts[DIRECTORY] && reading->texts[SOURCE])
    add_entry(reading);
  memset((void *)reading->texts, 0, sizeof reading->texts);
  reading->words.count = 0;
  reading->member = OTHER;
  arena_free(&reading->arena);
  return true;
}

static bool parse(yajl_handle parser, struct stream *stream, const char *path,
                  struct error *error) {
  char bytes[16384];
  for (size_t offset = 0, got = 1; got; offset += got) {
    got = stream_read(stream, bytes, sizeof bytes);
    size_t mark = !offset && text_starts_with((struct slice){bytes, got}, "\xef\xbb\xbf") ? 3 : 0;
    if ((got ? yajl_parse(parser, (unsigned char *)bytes + mark, got - mark)
             : yajl_complete_parse(parser)) == yajl_status_ok)
      continue;
    unsigned char *cause = yajl_get_error(parser, false, NULL, 0);
    error_set(error, "%s, byte %zu: %.*s", path,
              offset + (got ? yajl_get_bytes_consumed(parser) : 0),
              (int)strcspn((char *)cause, "\n"), cause);
    yajl_free_error(parser, cause);
    return false;
  }
  return true;
}

bool compile_commands_load(struct compile_commands *commands, const char *path,
                           struct error *error) {
  static const yajl_callbacks callbacks = {
      .yajl_string = on_string, .yajl_map_key = on_key, .yajl_end_map = on_end_of_entry};
  struct stream *stream = stream_open(path, error);
  if (!stream)
    return false;
  struct reading reading = {commands, path_folder(&commands->arena, path), .member = OTHER};
  yajl_handle parser = yajl_alloc(&callbacks, NULL, &reading);
  if (!parser)
    memory_exhausted();
  yajl_config(parser, yajl_dont_validate_strings, 1); // paths are bytes
  bool parsed = parse(parser, stream, path, error);
  yajl_free(parser);
  stream_close(stream);
  VECTOR_FREE(&reading.words);
  arena_free(&reading.arena);
  return parsed;
}

static const struct compile_command *find(const struct compile_commands *commands,
                                          const struct map *index, const char *key) {
  return VECTOR_FIND(&commands->entries, index, map_hash_string(key, 0));
}

const struct compile_command *compile_commands_for_output(const struct compile_commands *commands,
                                                          const char *stem) {
  return find(commands, &commands->by_output, stem);
}

const struct compile_command *compile_commands_for_source(const struct compile_commands *commands,
                                                          const char *written) {
  return find(commands, &commands->by_source, written);
}

void compile_commands_free(struct compile_commands *commands) {
  VECTOR_FREE(&commands->entries);
  map_free(&commands->by_output);
  map_free(&commands->by_source);
  arena_free(&commands->arena);
}
