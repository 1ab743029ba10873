#include "ingest/log_remarks.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

// ---- Files

// The compiler may have been told to write other paths than it read.
static const char *undo_prefix_maps(struct arena *arena, const struct job *job, const char *path) {
  for (size_t i = job->word_count; i-- > 0;) {
    const char *word = job->words[i], *map = text_after(word, "-fdebug-prefix-map=");
    map = map ? map : text_after(word, "--remap-path-prefix=");
    map = !map && i && strcmp(job->words[i - 1], "--remap-path-prefix") == 0 ? word : map;
    const char *written = map ? strrchr(map, '=') : NULL;
    const char *real = written ? sources_remap(arena, path, slice_of(written + 1),
                                               arena_copy(arena, map, (size_t)(written - map)))
                               : NULL;
    if (real && file_is_regular(real = sources_locate(arena, job->directory, real)))
      return real;
  }
  return NULL;
}

static const char *find_file(struct arena *arena, const struct job *job,
                             const struct logged_file *file) {
  const char *written = file->name[0] == '/' || !file->directory[0]
                            ? file->name
                            : arena_format(arena, "%s/%s", file->directory, file->name);
  const char *path = sources_locate(arena, job->directory, written);
  if (file_is_regular(path))
    return path;
  const char *other = undo_prefix_maps(arena, job, written);
  if (!other && strstr(job->command, "-compilation-dir"))
    other = sources_locate(arena, job->directory, file->name);
  return other && file_is_regular(other) ? other : path;
}

static bool is_system_header(struct arena *arena, const struct job *job, const char *path) {
  for (size_t i = 1; i < job->word_count; i++)
    if (job->words[i - 1][0] == '-' && text_ends_with(job->words[i - 1], "-isystem") &&
        path_inside(path_resolve(arena, job->directory, job->words[i]), path))
      return strcmp(job_shown_path(arena, job, path), job->subject) != 0;
  return false;
}

struct stage_files {
  struct slice *paths; // by number in the stage; item 0 has no bytes
  size_t count;
  struct map ids; // by the hash of the path
};

static struct stage_files store_files(struct log_remarks *remarks, struct store *store,
                                      struct arena *arena, const struct log_reader *reader,
                                      const struct job *job) {
  struct stage_files files = {.count = 1};
  files.paths = arena_allocate(arena, (reader->stage.files.count + 1) * sizeof *files.paths);
  files.paths[0] = (struct slice){0};
  VECTOR_FOR_EACH(logged, &reader->stage.files) {
    struct source_file file = {.local = find_file(arena, job, logged),
                               .compiled_ns = (int64_t)reader->header.start_realtime_ns};
    file.path = job_shown_path(arena, job, file.local);
    uint64_t key = map_hash_string(file.path, 0);
    if (!map_get(&remarks->sources.ids, key) && is_system_header(arena, job, file.local))
      file.standing = SOURCE_SYSTEM;
    map_put(&files.ids, key, (uint64_t)sources_add(&remarks->sources, store, &file));
    files.paths[files.count++] = slice_of(file.path);
  }
  return files;
}

// ---- Remarks

static inline struct remark_place read_place(struct cursor *places,
                                             const struct stage_files *files) {
  struct log_place place;
  cursor_read(places, &place, sizeof place);
  places->failed |= place.file >= files->count;
  return (struct remark_place){files->paths[places->failed ? 0 : place.file], place.line,
                               place.column};
}

static inline struct slice read_text(struct cursor *texts) {
  struct cursor text = cursor_take(texts, cursor_varint(texts));
  return (struct slice){(const char *)text.at, cursor_left(&text)};
}

static bool read_remark(struct log_remarks *remarks, struct cursor texts,
                        const struct stage_files *files, uint32_t *unit, struct remark *remark) {
  struct log_remark head;
  cursor_read(&texts, &head, sizeof head);
  struct cursor places = cursor_take(
      &texts, (UINT64_C(1) + head.argument_count + head.frame_count) * sizeof(struct log_place));
  if (texts.failed || head.type >= REMARK_TYPES)
    return false;
  *unit = head.unit;
  *remark = (struct remark){.type = (enum remark_type)head.type,
                            .has_hotness = head.has_hotness != 0,
                            .hotness = head.hotness,
                            .argument_count = head.argument_count,
                            .frame_count = head.frame_count};
  remark->place = read_place(&places, files);
  remark->pass = read_text(&texts);
  remark->name = read_text(&texts);
  remarks->arguments.count = remarks->frames.count = 0;
  for (uint32_t i = 0; i < head.argument_count; i++) {
    struct slice key = read_text(&texts);
    VECTOR_PUSH(&remarks->arguments,
                (struct remark_argument){key, read_text(&texts), read_place(&places, files)});
  }
  for (uint32_t i = 0; i < head.frame_count; i++)
    VECTOR_PUSH(&remarks->frames,
                (struct remark_frame){read_text(&texts), read_place(&places, files)});
  remark->arguments = remarks->arguments.items;
  remark->frames = remarks->frames.items;
  return !texts.failed && !places.failed;
}

// Returns how many of its remarks have a place.
static int64_t store_batch(struct log_remarks *remarks, struct store *store,
                           const struct stage_files *files) {
  struct remark_batch batch = remark_builder_take(&remarks->builder);
  int64_t *ids = arena_allocate(&batch.arena, batch.files.count * sizeof *ids);
  for (size_t i = 0; i < batch.files.count; i++)
    ids[i] = (int64_t)map_get(&files->ids, map_hash_string(batch.files.items[i], 0));
  store_add_remarks(store, &batch, ids);
  int64_t located = batch.located;
  remark_batch_free(&batch);
  return located;
}

void log_remarks_store(struct log_remarks *remarks, struct store *store,
                       const struct log_reader *reader, const struct job *job,
                       const struct slice *symbols) {
  const struct logged_stage *stage = &reader->stage;
  if (!stage->remarks.count || job->drops_result)
    return;
  struct arena arena = {0};
  struct stage_files files = store_files(remarks, store, &arena, reader, job);
  int64_t located = 0;
  VECTOR_FOR_EACH(payload, &stage->remarks) {
    struct remark remark;
    uint32_t unit;
    if (!read_remark(remarks, *payload, &files, &unit, &remark) || unit - 1 >= stage->units.count) {
      remarks->damaged++;
      continue;
    }
    remark.symbol = symbols[unit - 1];
    remark_builder_add(&remarks->builder, &remark);
    if (remark_builder_is_full(&remarks->builder))
      located += store_batch(remarks, store, &files);
  }
  if (remarks->builder.batch.row_count)
    located += store_batch(remarks, store, &files);
  if (!located && !(stage->begin.facts & LOG_HAS_LOCATIONS))
    store_note_unlocated(store, job->location_advice);
  map_free(&files.ids);
  arena_free(&arena);
}

void log_remarks_finish(const struct log_remarks *remarks, struct store *store) {
  if (remarks->damaged)
    store_warn(store, "%lld damaged remark%s in the logs left out", (long long)remarks->damaged,
               text_plural(remarks->damaged));
  if (remarks->sources.changed)
    store_warn(store, "the text of %lld source file%s is left out: it changed after the compile",
               (long long)remarks->sources.changed, text_plural(remarks->sources.changed));
}

void log_remarks_free(struct log_remarks *remarks) {
  sources_free(&remarks->sources);
  remark_builder_free(&remarks->builder);
  VECTOR_FREE(&remarks->arguments);
  VECTOR_FREE(&remarks->frames);
}
