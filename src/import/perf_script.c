// The fields depend on how perf was called, and names have spaces. So a line is read from its ends:
//
//   lua 11185 24421.750648: 250000 cpu-clock:u:  5612f7077581 addstr2buff+0x111 (/home/me/lua)
//   lua 11185 24421.700432: PERF_RECORD_MMAP2 11185/11185: [0x5612f706a000(0x30000) @ 0x7000 ...]:
//   r-xp /home/me/lua
//
// With call chains the first line ends after the event, and the frames follow, each after a tab.
// Only the first of them is where the sample fell. ingest/perf_places.h finds its file and offset.
#include "import/perf_script.h"

#include "base/text.h"
#include "ingest/perf_places.h"
#include "ingest/sources.h"

#include <ctype.h>

static const char hexadecimal[] = "0123456789abcdef";

struct sample_line {
  const char *event;
  struct sample_hit hit;
  const char *path; // or NULL
};

struct reader {
  struct perf_script *script;
  const string_list *maps;
  struct map files; // pointers, by the hash of the path as it is written
  struct perf_places places;
  const char *event_name; // of the chosen event, without the kind of core
  string_list events;     // as perf names it on each kind of core
  bool awaits_frame, skips_frames;
  uint64_t inlined_at; // the number in the "(inlined)" frames that the chain began with, or 0
  size_t other_events, bad_lines, first_bad_line;
};

// ---- Lines

static char *skip_spaces(char *at) {
  return at + strspn(at, " \t");
}

static char *skip_word(char *at) {
  return at + strcspn(at, " \t");
}

// Cuts "+0xNUMBER" off the end, and returns the number; or else SAMPLE_UNKNOWN.
static uint64_t take_offset(char *text) {
  char *plus = strrchr(text, '+');
  if (!plus || !text_after(plus, "+0x") || plus[3 + strspn(plus + 3, hexadecimal)])
    return SAMPLE_UNKNOWN;
  *plus = '\0';
  return strtoull(plus + 3, NULL, 16);
}

// Cuts "(path)" off the end. The path may have brackets of its own, and so may a name before it.
static char *take_path(char *text) {
  size_t length = strlen(text);
  if (!length || text[length - 1] != ')')
    return NULL;
  char *open = NULL;
  for (char *at = text; (at = strstr(at, " (")); at++) {
    if (at[2] == '/' || at[2] == '[') {
      open = at;
      break;
    }
    open = strcmp(at, " (inlined)") == 0 || text_after(at, " (./") ? at : open;
  }
  if (!open)
    return NULL;
  text[length - 1] = *open = '\0';
  return open + 2;
}

// "ADDRESS [SYMBOL[+0xOFFSET]] [(PATH[+0xOFFSET])]"
static bool read_place(char *text, struct sample_line *line) {
  size_t digits = strspn(text, hexadecimal);
  if (!digits || digits > 16 || (text[digits] && text[digits] != ' '))
    return false;
  line->hit = (struct sample_hit){SAMPLE_UNKNOWN, strtoull(text, NULL, 16), NULL, SAMPLE_UNKNOWN,
                                  .count = 1};
  char *path = take_path(text + digits), *symbol = skip_spaces(text + digits);
  line->path = path;
  line->hit.offset = path ? take_offset(path) : SAMPLE_UNKNOWN;
  line->hit.symbol_offset = take_offset(symbol);
  line->hit.symbol = *symbol && strcmp(symbol, "[unknown]") != 0 ? symbol : NULL;
  return true;
}

// The first word that ends in a colon and is, or is not, a time. NULL if there is none.
static char *find_label(char *text, bool is_time) {
  for (char *word = text, *end; *word; word = skip_spaces(end)) {
    end = skip_word(word);
    if (end[-1] == ':' && is_time == (word + strspn(word, "0123456789.") == end - 1))
      return word;
  }
  return NULL;
}

// Skips the command, thread, time, period and event, and returns what follows.
static char *read_header(char *text, struct sample_line *line) {
  enum { SHORTEST_ADDRESS = 4 };
  char *time = find_label(skip_spaces(text), true);
  char *rest = skip_spaces(time ? skip_word(time) : text), *event = find_label(rest, false);
  if (event) {
    line->event = event;
    rest = skip_word(event);
    rest[-1] = '\0';
    return skip_spaces(rest);
  }
  char *second = skip_spaces(skip_word(rest));
  size_t digits = strspn(second, hexadecimal);
  bool has_period = rest + strspn(rest, "0123456789") == skip_word(rest) &&
                    digits >= SHORTEST_ADDRESS && second + digits == skip_word(second);
  return has_period ? second : rest;
}

bool perf_script_recognize(struct slice head) {
  head = text_file_opening(head);
  if (memchr(head.bytes, 0, head.length))
    return false;
  SCOPED(arena) arena = {0};
  char *rest = arena_copy(&arena, head.bytes, head.length), *text;
  bool is_perf = text_after(rest, "# ========\n# captured on") != NULL, after_header = false;
  for (int left = 2; !is_perf && left && (text = strsep(&rest, "\n")); left--) {
    struct sample_line line = {0};
    text_trim_end(text);
    is_perf = strstr(text, " PERF_RECORD_") || text_after(skip_spaces(text), "PERF_RECORD_");
    char *place = after_header ? skip_spaces(text) : read_header(text, &line);
    is_perf |= read_place(place, &line) && line.path;
    if (!is_perf && !(after_header = line.event && !*place))
      break;
  }
  return is_perf;
}

// ---- Samples

static struct sampled_file *file_at(struct reader *reader, const char *written) {
  uint64_t key = map_hash_string(written, 0);
  struct sample_set *set = &reader->script->set;
  if (!map_get(&reader->files, key)) {
    const char *path = NULL;
    VECTOR_FOR_EACH(map, reader->maps) {
      const char *equals = strchr(*map, '=');
      path = path ? path
                  : sources_remap(&set->arena, written,
                                  (struct slice){*map, (size_t)(equals - *map)}, equals + 1);
    }
    struct sampled_file *plain = sample_set_file(set, written, 0);
    map_put(&reader->files, key,
            (uintptr_t)(path && !plain->unattributed ? sample_set_file(set, path, 0) : plain));
  }
  return map_pointer(&reader->files, key);
}

// "[0xSTART(0xLENGTH) @ 0xOFFSET ...]: r-xp PATH". A sample names its thread and not its process,
// so all mappings are kept as if of one.
static bool read_mapping(struct reader *reader, char *text) {
  struct sample_mapping mapping = {0};
  char *at = strstr(text, ": ["), *end = at ? strstr(at, "]: ") : NULL;
  if (!end)
    return false;
  mapping.start = strtoull(at + strlen(": ["), &at, 16);
  mapping.length = *at == '(' ? strtoull(at + 1, &at, 16) : 0;
  if (!text_after(at, ") @ "))
    return false;
  mapping.offset = strtoull(at + strlen(") @ "), NULL, 16);
  char *permissions = end + strlen("]: "), *path = skip_word(permissions);
  mapping.file = file_at(reader, skip_spaces(path));
  if (memchr(permissions, 'x', (size_t)(path - permissions)))
    perf_places_map(&reader->places, mapping);
  return true;
}

// A processor with several kinds of core has one event for each kind: "cpu_core/cycles/u" and
// "cpu_atom/cycles/u" are both "cycles/u".
static const char *without_core_kind(const char *event) {
  const char *slash = strchr(event, '/');
  bool is_core = text_after(event, "cpu_") || text_after(event, "armv") ||
                 text_after(event, "apple_") || text_after(event, "cpu/");
  return slash && is_core ? slash + 1 : event;
}

// Whether the event is a measure of time, as "cycles" is and "stalled-cycles-frontend" is not.
static bool measures_time(const char *name) {
  static const char *const names[] = {"cycles",    "cpu-cycles", "cpu_cycles",      "ref-cycles",
                                      "cpu-clock", "task-clock", "cpu_clk_unhalted"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *rest = text_after(name, names[i]);
    if (rest && (!*rest || strchr(":/,.", *rest)))
      return true;
  }
  return false;
}

// Samples of different events cannot be added up, so only one event is kept: the first that
// measures time or, if none does, the first of all.
static bool is_chosen_event(struct reader *reader, const char *event) {
  if (!event)
    return true;
  VECTOR_FOR_EACH(chosen, &reader->events)
    if (strcmp(event, *chosen) == 0)
      return true;
  struct sample_set *set = &reader->script->set;
  const char *name = without_core_kind(event);
  if (!reader->event_name || strcmp(name, reader->event_name) != 0) {
    if (reader->event_name && (measures_time(reader->event_name) || !measures_time(name))) {
      reader->other_events++;
      return false;
    }
    reader->other_events += (size_t)set->count;
    sample_set_drop_hits(set);
    reader->places.matched = reader->places.ambiguous = 0;
    reader->events.count = 0;
    reader->event_name = arena_string(&set->arena, name);
  }
  VECTOR_PUSH(&reader->events, arena_string(&set->arena, event));
  const char **shown = &reader->script->profile.event;
  *shown = reader->events.count == 1 ? reader->events.items[0]
                                     : arena_format(&set->arena, "%s and %s", *shown, event);
  return true;
}

// False if this is not a line that `perf script` prints.
static bool read_line(struct reader *reader, char *text) {
  struct sample_line line = {0};
  char *record = strstr(text, "PERF_RECORD_");
  if (reader->skips_frames && isspace((unsigned char)*text) && !record) {
    perf_places_add_caller(&reader->places, strtoull(text, NULL, 16));
    return true;
  }
  perf_places_end_chain(&reader->places);
  if (!*text || *text == '#') {
    reader->awaits_frame = reader->skips_frames = false;
    reader->inlined_at = 0;
    return true;
  }
  if (record)
    return !text_after(record, "PERF_RECORD_MMAP") || read_mapping(reader, record);
  bool is_frame = reader->awaits_frame ? isspace((unsigned char)*text) : *text == '\t';
  char *place = is_frame ? skip_spaces(text) : read_header(text, &line);
  bool wanted = is_chosen_event(reader, line.event);
  if (!*place) {
    reader->awaits_frame = wanted;
    reader->skips_frames = !wanted;
    return true;
  }
  if (!read_place(place, &line))
    return false;
  // An "(inlined)" frame has no path; the next frame with the same number has it. There is none if
  // the function's symbol differs from its name in DWARF, and the next frame is then its caller.
  if (is_frame && reader->inlined_at && reader->inlined_at != line.hit.pointer)
    line = (struct sample_line){
        .hit = {SAMPLE_UNKNOWN, reader->inlined_at, NULL, SAMPLE_UNKNOWN, .count = 1}};
  reader->awaits_frame = is_frame && line.path && strcmp(line.path, "inlined") == 0;
  reader->inlined_at = reader->awaits_frame ? line.hit.pointer : 0;
  reader->skips_frames = is_frame && !reader->awaits_frame;
  if (wanted && !reader->awaits_frame)
    perf_places_add(&reader->places, line.hit, line.path ? file_at(reader, line.path) : NULL,
                    is_frame);
  return true;
}

void perf_script_read(struct perf_script *script, struct text_file *file, const string_list *maps) {
  struct reader reader = {script, .maps = maps, .places.set = &script->set};
  struct arena *arena = &script->set.arena;
  script->profile.rate = UNKNOWN;
  for (char *text; (text = text_file_next(file));) {
    text_trim_end(text);
    bool is_cut = file->is_unended && *text && !text_ends_with(text, ")");
    bool is_run_together = strchr(text, '\r') != NULL; // lines that end in a bare CR
    if ((is_cut || is_run_together || !read_line(&reader, text)) && !reader.bad_lines++)
      reader.first_bad_line = file->line;
  }
  perf_places_end_chain(&reader.places);
  const char *doubt = perf_places_warning(&reader.places, file->name);
  if (doubt)
    VECTOR_PUSH(&script->profile.warnings, doubt);
  if (reader.bad_lines)
    VECTOR_PUSH(&script->profile.warnings,
                arena_format(arena, "%s:%zu: not a complete sample; %zu such line%s left out",
                             file->name, reader.first_bad_line, reader.bad_lines,
                             reader.bad_lines == 1 ? " is" : "s are"));
  if (reader.other_events)
    VECTOR_PUSH(&script->profile.warnings,
                arena_format(arena,
                             "%s: only the samples of %s count; %zu of other events are left out",
                             file->name, script->profile.event, reader.other_events));
  map_free(&reader.files);
  perf_places_free(&reader.places);
  VECTOR_FREE(&reader.events);
}

void perf_script_free(struct perf_script *script) {
  VECTOR_FREE(&script->profile.warnings);
  sample_set_free(&script->set);
}
