// Julia prints names as they are, with any quotes, tabs and line breaks in them. So its YAML is not
// for a YAML parser, and a record of either file may take several lines.
//
//   -                                julia_work_76<TAB>Tuple{typeof(Main.work), Int64}
//     before:
//       "julia_work_76":
//           instructions: 610
//           basicblocks: 129
//     time_ns: 13484716
//     optlevel: 2
//     after:
//       ...
#include "import/julia_dumps.h"

#include "base/path.h"
#include "base/text.h"
#include "names/julia.h"

#include <ctype.h>

enum { PROBLEMS_NAMED = 5, NAME_MAX_LINES = 100 };

struct reader {
  struct store *store;
  struct text_file *text;
  struct julia_file *file;
  struct arena *arena;
  size_t problems;
  struct buffer pending; // a table row or a YAML name that may go on in the next line
  size_t first_line;     // of the current record, or 0

  struct julia_module module;
  struct map numbers; // of the module's functions, from 1
  size_t function;    // the one whose sizes come next, from 1
  int side;           // 0 before, 1 after; -1 until either
  bool is_damaged;
};

bool julia_recognize_table(struct slice head, const char *path) {
  head = text_file_opening(head);
  if (memchr(head.bytes, 0, head.length) || !memchr(head.bytes, '\t', head.length))
    return false;
  // `export julia` gives its table this name, also when the functions are not Julia's.
  return strcmp(path_basename(path), "func_names.csv") == 0 ||
         (head.length > strlen("julia_") && julia_is_method(head.bytes) &&
          memmem(head.bytes, head.length, "\tTuple{", strlen("\tTuple{")));
}

bool julia_recognize_timings(struct slice head) {
  head = text_file_opening(head);
  for (; text_starts_with(head, "#") || text_starts_with(head, "---");
       head = text_file_opening(head)) {
    struct slice line = text_next_line(&head);
    if (memchr(line.bytes, '!', line.length))
      return false;
  }
  if (!text_starts_with(head, "-"))
    return false;
  head = text_file_opening((struct slice){head.bytes + 1, head.length - 1});
  return text_starts_with(head, "before:");
}

static void warn_of_record(struct reader *reader, size_t line, const char *cause) {
  if (++reader->problems <= PROBLEMS_NAMED)
    store_warn_gap(reader->store, GAP_RECORDING, "%s:%zu: %s; its record is left out",
                   reader->text->name, line, cause);
}

// ---- The table

// A symbol of Julia's ends in a number, and its type starts with "Tuple{".
static char *find_separator(char *record) {
  if (!julia_is_method(record))
    return strchr(record, '\t');
  for (char *at = record; (at = strstr(at, "\tTuple{")); at++)
    if (isdigit((unsigned char)at[-1]))
      return at;
  char *last = strrchr(record, '\t'); // `export julia` has a plain name where it knows no type
  return last && isdigit((unsigned char)last[-1]) ? last : NULL;
}

static bool is_balanced(const char *type) {
  int64_t depth = 0;
  for (; *type; type++)
    depth += (*type == '{') - (*type == '}');
  return depth <= 0;
}

static void end_entry(struct reader *reader, bool may_be_cut) {
  if (!reader->pending.length)
    return;
  char *symbol = arena_string(reader->arena, buffer_string(&reader->pending));
  char *tab = find_separator(symbol);
  text_trim_end(symbol);
  reader->pending.length = 0;
  if (!tab || !*tab || tab == symbol || (may_be_cut && !is_balanced(tab))) {
    warn_of_record(reader, reader->first_line, "expected a symbol, a tab and a whole type");
    return;
  }
  *tab = '\0';
  VECTOR_PUSH(&reader->file->functions, (struct julia_function){symbol, .type = tab + 1});
  uint64_t key = map_hash_string(symbol, 0);
  const char *type = tab + 1, *earlier = map_pointer(&reader->file->types, key);
  if (earlier && strcmp(earlier, type) != 0)
    type = JULIA_UNSURE_SIGNATURE;
  map_put(&reader->file->types, key, (uintptr_t)type);
}

static void read_table(struct reader *reader) {
  for (const char *line; (line = text_file_next(reader->text));) {
    buffer_string(&reader->pending);
    const char *type = find_separator(reader->pending.bytes);
    if (julia_is_method(line) || (type && is_balanced(type)) ||
        reader->text->line - reader->first_line > NAME_MAX_LINES)
      end_entry(reader, false);
    if (reader->pending.length)
      buffer_append_byte(&reader->pending, '\n');
    else if (!line[strspn(line, " \t")])
      continue;
    else
      reader->first_line = reader->text->line;
    buffer_append_string(&reader->pending, line);
  }
  end_entry(reader, reader->text->is_unended);
}

// ---- The YAML

static void damage(struct reader *reader, const char *cause) {
  if (!reader->is_damaged)
    warn_of_record(reader, reader->text->line, cause);
  reader->is_damaged = true;
}

static void end_module(struct reader *reader) {
  struct julia_file *file = reader->file;
  struct julia_module *module = &reader->module;
  module->function_count = file->functions.count - module->first_function;
  bool is_whole = module->time_ns != UNKNOWN && reader->side == 1 && !reader->pending.length;
  for (size_t i = module->first_function; i < file->functions.count; i++)
    for (const struct function_size *size = file->functions.items[i].sizes, *end = size + 2;
         size < end; size++)
      is_whole &= (size->instructions == UNKNOWN) == (size->blocks == UNKNOWN);
  if (reader->first_line && !is_whole && !reader->is_damaged)
    warn_of_record(reader, reader->first_line, "this module is cut short");
  if (is_whole && !reader->is_damaged)
    VECTOR_PUSH(&file->modules, *module);
  else
    file->functions.count = module->first_function;
  *module = (struct julia_module){file->functions.count, 0, UNKNOWN, UNKNOWN};
  map_free(&reader->numbers);
  reader->function = reader->pending.length = 0;
  reader->side = -1;
  reader->is_damaged = false;
  reader->first_line = reader->text->line;
}

// Takes the pending name if it has its closing quote. In single quotes, which only optscope writes,
// a quote is doubled.
static void try_name(struct reader *reader, bool needs_colon) {
  const char *text = buffer_string(&reader->pending);
  size_t length = reader->pending.length;
  while (length && text[length - 1] == ' ')
    length--;
  if (length < 2U + needs_colon || (needs_colon && text[length - 1] != ':'))
    return;
  length -= 1U + needs_colon;
  if (text[length] != text[0])
    return;
  char *symbol = arena_copy(reader->arena, text + 1, length - 1), *out = symbol;
  for (const char *at = symbol; *at; at += 1 + (text[0] == '\'' && at[0] == '\'' && at[1] == '\''))
    *out++ = *at;
  *out = '\0';
  reader->pending.length = 0;
  reader->function = VECTOR_INTERN(
      &reader->file->functions, &reader->numbers, map_hash_string(symbol, 0),
      (struct julia_function){symbol, .sizes = {{UNKNOWN, UNKNOWN}, {UNKNOWN, UNKNOWN}}});
}

// False if the line does not have that key.
static bool read_number(struct reader *reader, const char *line, const char *key, int64_t *number) {
  if (!(line = text_after(line, key)))
    return false;
  line += strspn(line, " \t");
  size_t digits = strspn(line, "0123456789");
  if (digits && digits <= 18 && strchr("#", line[digits + strspn(line + digits, " \t")]))
    *number = strtoll(line, NULL, 10);
  else if (!text_after(line, "null"))
    damage(reader, "expected a whole number of at most 18 digits");
  return true;
}

static void read_member(struct reader *reader, const char *line) {
  struct function_size *size =
      reader->function && reader->side >= 0
          ? &reader->file->functions.items[reader->function - 1].sizes[reader->side]
          : NULL;
  const char *long_name = text_after(line, "? "), *name = long_name ? long_name : line;
  if (*name == '"' || *name == '\'') {
    buffer_append_string(&reader->pending, name);
    try_name(reader, !long_name);
  } else if (text_after(line, "before:") || text_after(line, "after:")) {
    reader->side = line[0] == 'a';
    reader->function = 0;
  } else if (!read_number(reader, line, "time_ns:", &reader->module.time_ns) &&
             !read_number(reader, line, "optlevel:", &reader->module.level) &&
             !(size && read_number(reader, line, "instructions:", &size->instructions)) &&
             !(size && read_number(reader, line, "basicblocks:", &size->blocks)) && *line &&
             *line != '#' && strcmp(line, ":") != 0 && !text_after(line, "---") &&
             !text_after(line, "...")) {
    damage(reader, "jl_dump_llvm_opt does not write a line like this");
  }
}

static void read_timings(struct reader *reader) {
  end_module(reader);
  for (const char *line; (line = text_file_next(reader->text));) {
    bool starts_module = line[0] == '-' && (!line[1] || line[1] == ' ');
    if (starts_module && (!reader->pending.length || !line[1 + strspn(line + 1, " ")])) {
      end_module(reader);
      line++;
    }
    if (reader->pending.length) {
      buffer_format(&reader->pending, "\n%s", line);
      try_name(reader, true);
    } else {
      read_member(reader, line + strspn(line, " \t"));
    }
  }
  end_module(reader);
}

void julia_read(struct julia_dumps *dumps, struct store *store, struct text_file *text,
                const char *subject, bool is_table) {
  struct julia_file file = {arena_string(&dumps->arena, subject), .is_table = is_table};
  struct reader reader = {store, text, &file, .arena = &dumps->arena};
  (is_table ? read_table : read_timings)(&reader);
  if (reader.problems > PROBLEMS_NAMED)
    store_warn_gap(store, GAP_RECORDING, "%s: %zu more damaged records are left out", text->name,
                   reader.problems - PROBLEMS_NAMED);
  buffer_free(&reader.pending);
  VECTOR_PUSH(&dumps->files, file);
}
