#include "store/remark_reader.h"

#include "base/json.h"
#include "base/path.h"
#include "names/names.h"

bool remark_reader_fail(struct remark_reader *reader) {
  struct error cause;
  error_set(&cause, "block %lld of remarks is damaged; record the build again",
            (long long)reader->block->id);
  database_fail(reader->database, cause.message);
  return false;
}

static void *find(const struct map *pointers, int64_t id) {
  return map_pointer(pointers, (uint64_t)id);
}

static void *add(struct remark_reader *reader, struct map *pointers, int64_t id, size_t size) {
  void *item = memset(arena_allocate(&reader->arena, size), 0, size);
  map_put(pointers, (uint64_t)id, (uintptr_t)item);
  return item;
}

void remark_reader_load(struct remark_reader *reader, int64_t block_id) {
  struct remark_block *block = find(&reader->kept_blocks, block_id);
  if (block) {
    remark_block_seek(reader->block = block, 0);
    return;
  }
  reader->block = block = reader->keeps_blocks
                              ? add(reader, &reader->kept_blocks, block_id, sizeof *block)
                              : &reader->only_block;
  block->id = block_id;
  remark_block_clear(block);
  SQL_FOR_EACH(row, reader->database,
               "SELECT module_id, data, functions, files FROM remark_block"
               " WHERE id = ?",
               block_id) {
    block->module = column_integer(row, 0);
    if (!remark_block_decode(block, &reader->packer, column_bytes(row, 1), column_bytes(row, 2),
                             column_bytes(row, 3)))
      remark_reader_fail(reader);
  }
}

const struct stored_file *remark_reader_file(struct remark_reader *reader, int64_t id) {
  struct stored_file *file = find(&reader->files, id);
  if (file)
    return file;
  file = add(reader, &reader->files, id, sizeof *file);
  *file = (struct stored_file){.id = id, .path = "", .shown = ""};
  SQL_FOR_EACH(row, reader->database,
               "SELECT text, root, standing FROM source"
               " JOIN file ON id = file_id, recording WHERE file_id = ?",
               id) {
    file->shown = column_copy(row, 0, &reader->arena);
    file->standing = (enum source_standing)column_integer(row, 2);
    file->path = file->standing == SOURCE_UNRESOLVED
                     ? file->shown
                     : path_resolve(&reader->arena, column_text(row, 1), file->shown);
  }
  return file;
}

const struct stored_module *remark_reader_module(struct remark_reader *reader, int64_t id) {
  struct stored_module *module = find(&reader->modules, id);
  if (module)
    return module;
  module = add(reader, &reader->modules, id, sizeof *module);
  *module = (struct stored_module){id, "", "", ""};
  SQL_FOR_EACH(row, reader->database, "SELECT name, phase, target FROM module WHERE id = ?", id)
    *module = (struct stored_module){id, column_copy(row, 0, &reader->arena),
                                     column_copy(row, 1, &reader->arena),
                                     column_copy(row, 2, &reader->arena)};
  return module;
}

static const struct stored_function *read_function(struct remark_reader *reader, int64_t id,
                                                   bool with_name) {
  struct stored_function *function = find(&reader->functions, id);
  if (function && (function->is_name_read || !with_name))
    return function;
  function = function ? function : add(reader, &reader->functions, id, sizeof *function);
  function->is_name_read = with_name;
  // A function from an imported file has no known linkage. Treat it as static, and so as one of its
  // module alone, unless its mangled name shows that it is not.
  SQL_FOR_EACH(row, reader->database,
               "SELECT iif(?, function, NULL), symbol, key, iif(linkage IS NULL AND symbol NOT"
               " GLOB '_[ZR][^L]*', module, guid) FROM functions"
               " WHERE function_id = ? AND symbol NOT NULL",
               with_name, id) {
    function->name = with_name ? column_copy(row, 0, &reader->arena) : NULL;
    function->symbol = column_copy(row, 1, &reader->arena);
    function->key = column_copy(row, 2, &reader->arena);
    function->identity = map_hash_string(column_text(row, 3), map_hash_string(function->key, 0));
  }
  return function;
}

const struct stored_function *remark_reader_function(struct remark_reader *reader, int64_t id) {
  return read_function(reader, id, true);
}

const struct stored_function *remark_reader_unnamed_function(struct remark_reader *reader,
                                                             int64_t id) {
  return read_function(reader, id, false);
}

static struct remark_place expand_place(struct remark_reader *reader, struct stored_place place) {
  if (!place.file)
    return (struct remark_place){0};
  const char *path = remark_reader_file(reader, reader->block->files.items[place.file])->path;
  return (struct remark_place){slice_of(path), place.line, place.column};
}

void remark_reader_expand(struct remark_reader *reader, const struct stored_remark *row,
                          struct remark *remark) {
  const struct remark_block *block = reader->block;
  const struct slice *texts = block->texts.items;
  struct cursor details = row->details;
  reader->arguments.count = reader->frames.count = 0;
  for (size_t left = remark_block_count(&details); left && !details.failed; left--) {
    struct stored_detail detail = remark_block_detail(block, &details, true);
    VECTOR_PUSH(&reader->arguments, (struct remark_argument){texts[detail.key], texts[detail.value],
                                                             expand_place(reader, detail.place)});
  }
  for (size_t left = remark_block_count(&details); left && !details.failed; left--) {
    struct stored_detail detail = remark_block_detail(block, &details, false);
    VECTOR_PUSH(&reader->frames,
                (struct remark_frame){texts[detail.value], expand_place(reader, detail.place)});
  }
  if (details.failed)
    remark_reader_fail(reader);
  *remark = (struct remark){.type = row->type,
                            .pass = texts[row->pass],
                            .name = texts[row->name],
                            .symbol = slice_of(""),
                            .place = expand_place(reader, row->place),
                            .has_hotness = row->has_hotness,
                            .hotness = row->hotness,
                            .arguments = reader->arguments.items,
                            .argument_count = reader->arguments.count,
                            .frames = reader->frames.items,
                            .frame_count = reader->frames.count};
}

void remark_reader_free(struct remark_reader *reader) {
  remark_block_free(&reader->only_block);
  for (size_t i = 0; i < reader->kept_blocks.capacity; i++)
    if (reader->kept_blocks.entries[i].value)
      remark_block_free((struct remark_block *)(uintptr_t)reader->kept_blocks.entries[i].value);
  map_free(&reader->kept_blocks);
  map_free(&reader->files);
  map_free(&reader->modules);
  map_free(&reader->functions);
  packer_free(&reader->packer);
  arena_free(&reader->arena);
  VECTOR_FREE(&reader->arguments);
  VECTOR_FREE(&reader->frames);
}

void remark_append_message(struct buffer *out, const struct remark *remark, bool demangled) {
  for (size_t i = 0; i < remark->argument_count; i++) {
    struct slice value = remark->arguments[i].value;
    if (demangled && names_is_mangled(value.bytes))
      names_source(out, value.bytes);
    else
      buffer_append(out, value.bytes, value.length);
  }
}

static void end_with_place(struct buffer *out, const struct remark_place *place) {
  if (place->file.bytes) {
    json_append_member(out, "file", value_text(place->file.bytes));
    json_append_member(out, "line", value_integer(place->line));
    json_append_member(out, "column", value_integer(place->column));
  }
  buffer_append_byte(out, '}');
}

void remark_append_arguments(struct buffer *out, const struct remark *remark) {
  buffer_append_byte(out, '[');
  for (size_t i = 0; i < remark->argument_count; i++) {
    buffer_append_string(out, i ? ", {" : "{");
    json_append_member(out, "key", value_text(remark->arguments[i].key.bytes));
    json_append_member(out, "value", value_text(remark->arguments[i].value.bytes));
    end_with_place(out, &remark->arguments[i].place);
  }
  buffer_append_byte(out, ']');
}

void remark_append_frames(struct buffer *out, const struct remark *remark) {
  SCOPED(buffer) name = {0};
  buffer_append_byte(out, '[');
  for (size_t i = 0; i < remark->frame_count; i++) {
    name.length = 0;
    names_source(&name, remark->frames[i].function.bytes);
    buffer_append_string(out, i ? ", {" : "{");
    json_append_member(out, "function", value_text(buffer_string(&name)));
    json_append_member(out, "symbol", value_text(remark->frames[i].function.bytes));
    end_with_place(out, &remark->frames[i].place);
  }
  buffer_append_byte(out, ']');
}
