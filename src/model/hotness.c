#include "model/hotness.h"

#include "base/sorted.h"
#include "base/text.h"
#include "model/syntax.h"
#include "names/names.h"
#include "store/samples.h"

struct hot_sample {
  int64_t count;
  uint32_t end_frame;     // its frames end before this one
  uint32_t last_question; // the last count_in() that counted it
};

struct hot_frame {
  const char *symbol;
  uint64_t identity; // the same for a function and its clones, such as f.llvm.1 and f.cold
};

struct hot_place {
  uint32_t line, sample, frame;
};

struct hot_file {
  VECTOR(struct hot_place) places; // by line
};

void hotness_start(struct hotness *hotness, struct remark_reader *reader,
                   struct source_cache *sources) {
  *hotness = (struct hotness){reader, sources, .total = hotness_total(reader->database)};
  hotness->total = MAX(hotness->total, 0);
}

static struct hot_file *as_file(uint64_t map_value) {
  return (struct hot_file *)(uintptr_t)map_value;
}

void hotness_free(struct hotness *hotness) {
  MAP_FOR_EACH(file, &hotness->files)
    VECTOR_FREE(&as_file(file->value)->places);
  struct map *maps[] = {&hotness->files, &hotness->by_key,  &hotness->lineless,
                        &hotness->names, &hotness->answers, &hotness->keys};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    map_free(maps[i]);
  VECTOR_FREE(&hotness->samples);
  VECTOR_FREE(&hotness->frames);
  buffer_free(&hotness->text);
  arena_free(&hotness->arena);
}

// ---- Loading

static const struct hot_frame *frame_named(struct hotness *hotness, const char *symbol) {
  uint64_t key = map_hash_string(symbol, 0);
  struct hot_frame *frame = map_pointer(&hotness->names, key);
  if (frame)
    return frame;
  frame = arena_allocate(&hotness->arena, sizeof *frame);
  hotness->text.length = 0;
  names_stable_key(&hotness->text, symbol, NULL);
  const char *stable = buffer_string(&hotness->text);
  *frame = (struct hot_frame){arena_string(&hotness->arena, symbol),
                              map_hash(stable, strcspn(stable, "."), 0)};
  map_put(&hotness->names, key, (uintptr_t)frame);
  return frame;
}

static void load_frames(struct hotness *hotness) {
  struct database *database = hotness->reader->database;
  SQL_FOR_EACH(row, database,
               "SELECT depth, count, n.text, p.text, line FROM sample_frame f"
               " CROSS JOIN sample s ON s.id = sample_id LEFT JOIN sample_text n ON n.id ="
               " f.symbol_id LEFT JOIN sample_text p ON p.id = path_id ORDER BY sample_id, depth") {
    if (!column_integer(row, 0) || !hotness->samples.count)
      VECTOR_PUSH(&hotness->samples, (struct hot_sample){.count = column_integer(row, 1)});
    uint64_t key = column_hash(row, 3);
    struct hot_file *file =
        MAP_CACHED_POINTER(&hotness->files, key, ARENA_NEW(&hotness->arena, (struct hot_file){0}));
    VECTOR_PUSH(&file->places, (struct hot_place){(uint32_t)column_integer(row, 4),
                                                  (uint32_t)hotness->samples.count - 1,
                                                  (uint32_t)hotness->frames.count});
    VECTOR_PUSH(&hotness->frames, *frame_named(hotness, column_text(row, 2)));
    VECTOR_LAST(&hotness->samples)->end_frame = (uint32_t)hotness->frames.count;
  }
}

DEFINE_ORDER(by_line, struct hot_place, UP(line))

static void load(struct hotness *hotness) {
  struct database *database = hotness->reader->database;
  if (hotness->is_loaded)
    return;
  hotness->is_loaded = true;
  load_frames(hotness);
  MAP_FOR_EACH(file, &hotness->files)
    VECTOR_SORT(&as_file(file->value)->places, by_line);
  SQL_FOR_EACH(row, database,
               "SELECT key, total(every), total(lineless) FROM (SELECT function_id, total(count)"
               "  AS every, total(count * NOT EXISTS (SELECT 1 FROM sample_frame WHERE sample_id ="
               "  id)) AS lineless FROM sample WHERE function_id GROUP BY function_id)"
               " CROSS JOIN functions USING (function_id) GROUP BY key") {
    struct map *maps[] = {&hotness->by_key, &hotness->lineless};
    for (int i = 0; i < 2; i++)
      if (column_integer(row, i + 1) > 0)
        map_put(maps[i], column_hash(row, 0), (uint64_t)column_integer(row, i + 1));
  }
}

static struct hot_file *find_file(struct hotness *hotness, int64_t id) {
  load(hotness);
  return id ? as_file(map_get(&hotness->files,
                              map_hash_string(remark_reader_file(hotness->reader, id)->shown, 0)))
            : NULL;
}

// ---- Counting

// With -gline-tables-only, DWARF knows an inlined function only by its plain name.
static bool is_plain_name_of(const char *name, const char *symbol) {
  char mangled[256];
  int length = (int)strcspn(name, "<");
  if (symbol[0] != '_' || text_after(name, "_Z") || text_after(name, "_R"))
    return false;
  if (text_after(name, "operator")) // mangled as a code, such as "pl" for +
    return true;
  snprintf(mangled, sizeof mangled, "%d%.*s", length, length, name);
  return strstr(symbol, mangled) != NULL;
}

// Whether the place's frame is the function, or was inlined into it.
static bool is_within(const struct hotness *hotness, const struct hot_place *place,
                      const struct hot_frame *function) {
  uint32_t end = hotness->samples.items[place->sample].end_frame;
  for (uint32_t i = place->frame; i < end; i++) {
    const struct hot_frame *frame = &hotness->frames.items[i];
    if (frame->identity == function->identity ||
        (i + 1 < end && is_plain_name_of(frame->symbol, function->symbol)))
      return true;
  }
  return false;
}

// Sums the samples on `lines`, each once. If `function` is not NULL, only those within it.
static int64_t count_in(struct hotness *hotness, const struct hot_file *file,
                        struct line_range lines, const struct hot_frame *function) {
  size_t index = COUNT_LEADING(i, file->places.count, file->places.items[i].line < lines.first);
  int64_t sum = 0;
  hotness->question++;
  for (; index < file->places.count && file->places.items[index].line <= lines.last; index++) {
    const struct hot_place *place = &file->places.items[index];
    struct hot_sample *sample = &hotness->samples.items[place->sample];
    if (sample->last_question != hotness->question &&
        (!function || is_within(hotness, place, function))) {
      sample->last_question = hotness->question;
      add_wrapping(&sum, sample->count);
    }
  }
  return sum;
}

static int64_t count_of_function(struct hotness *hotness, const struct map *counts,
                                 int64_t function) {
  if (!counts->count)
    return 0;
  if (!map_get(&hotness->keys, (uint64_t)function)) {
    const char *key = remark_reader_function(hotness->reader, function)->key;
    map_put(&hotness->keys, (uint64_t)function, key ? map_hash_string(key, 0) : 1);
  }
  return (int64_t)map_get(counts, map_get(&hotness->keys, (uint64_t)function));
}

// A rebuild detaches the samples of the modules that it replaces. Nothing is then known of the runs
// after the last that still has samples.
static bool was_rebuilt(struct hotness *hotness, int64_t function) {
  struct database *database = hotness->reader->database;
  if (!hotness->first_rebuilt_run)
    hotness->first_rebuilt_run =
        SQL_RUN(database,
                "SELECT 1 FROM sample WHERE unattributed = '" UNATTRIBUTED_REBUILT "' LIMIT 1")
            ? 1 + SQL_RUN(database,
                          "SELECT max(run_id) FROM sample JOIN function f ON f.id = function_id"
                          " JOIN module m ON m.id = module_id JOIN process p ON p.id = process_id")
            : UNKNOWN;
  return hotness->first_rebuilt_run != UNKNOWN &&
         SQL_RUN(database,
                 "SELECT run_id >= ? FROM function f JOIN module m ON m.id = module_id"
                 " JOIN process p ON p.id = process_id WHERE f.id = ?",
                 hotness->first_rebuilt_run, function);
}

struct remark_samples hotness_of_remark(struct hotness *hotness, int64_t file_id, uint32_t line,
                                        enum remark_reach reach, int64_t function) {
  if (!hotness->total || was_rebuilt(hotness, function))
    return (struct remark_samples){UNKNOWN, NULL};
  struct hot_file *file = find_file(hotness, file_id);
  if (!file_id || !line ||
      (hotness->lineless.count && count_of_function(hotness, &hotness->lineless, function) * 2 >
                                      count_of_function(hotness, &hotness->by_key, function)) ||
      !hotness->samples.count)
    return (struct remark_samples){count_of_function(hotness, &hotness->by_key, function),
                                   "function"};
  if (!file)
    return (struct remark_samples){0, reach == ABOUT_LOOP ? "loop" : "line"};
  uint64_t question[] = {(uint64_t)file_id, line, reach, (uint64_t)function};
  uint64_t key = map_hash(question, sizeof question, 0);
  const struct source *source =
      reach == ABOUT_LINE
          ? NULL
          : source_cache_get(hotness->sources, remark_reader_file(hotness->reader, file_id));
  bool is_loop = source && (reach == ABOUT_LOOP || syntax_loop_on_line(source, line).whole.end);
  if (!map_get(&hotness->answers, key)) {
    struct line_range lines =
        is_loop ? syntax_lines_of_loop(source, line) : (struct line_range){line, line};
    int64_t count = count_in(hotness, file, lines, NULL); // usually 0, which skips the lookup
    const char *symbol = count ? remark_reader_function(hotness->reader, function)->symbol : NULL;
    count = symbol ? count_in(hotness, file, lines, frame_named(hotness, symbol)) : count;
    map_put(&hotness->answers, key, count > 0 ? (uint64_t)count + 1 : 1);
  }
  return (struct remark_samples){(int64_t)(map_get(&hotness->answers, key) - 1),
                                 is_loop ? "loop" : "line"};
}

int64_t hotness_of_callee(struct hotness *hotness, const char *symbol) {
  return (int64_t)(MAP_CACHED(
                       &hotness->answers, map_hash_string(symbol, 0),
                       (uint64_t)MAX(hotness_of_symbol(hotness->reader->database, symbol), 0) + 1) -
                   1);
}

int64_t hotness_of_line(struct hotness *hotness, int64_t file_id, uint32_t line) {
  const struct hot_file *file = hotness->total ? find_file(hotness, file_id) : NULL;
  return file ? count_in(hotness, file, (struct line_range){line, line}, NULL) : UNKNOWN;
}

const char *hotness_hottest_lines(struct hotness *hotness, int64_t file_id, struct arena *arena) {
  enum { SHOWN = 5 };
  const struct hot_file *file = hotness->total ? find_file(hotness, file_id) : NULL;
  struct {
    uint32_t line;
    int64_t count;
  } best[SHOWN + 1] = {0};
  for (size_t i = 0; file && i < file->places.count; i++) {
    uint32_t line = file->places.items[i].line;
    if (!line || (i && line == file->places.items[i - 1].line))
      continue;
    int64_t count = hotness_of_line(hotness, file_id, line);
    size_t rank = SHOWN;
    for (; rank && best[rank - 1].count < count; rank--)
      best[rank] = best[rank - 1];
    best[rank].line = line;
    best[rank].count = count;
  }
  const char *text = NULL;
  for (size_t i = 0; i < SHOWN && best[i].count > 0; i++)
    text = arena_format(arena, "%s%s%u (%.1f%%)", text ? text : "", text ? ", " : "", best[i].line,
                        100.0 * (double)best[i].count / (double)hotness->total);
  return text;
}
