#include "model/assembly.h"

#include "base/text.h"
#include "store/packing.h"
#include "store/writer.h"
#include "wire/assembly_places.h"

#include <ctype.h>

bool assembly_of_module(struct replay *replay, struct buffer *text, struct error *error) {
  replay->settings.collect |= COLLECT_DIGESTS;
  replay->is_cached = replay->emits_assembly = true;
  if (!rerun_run(&replay->job, error))
    return false;
  SCOPED(packer) packer = {0};
  SQL_FOR_EACH(row, &replay->result, "SELECT data FROM asset")
    packer_unpack(&packer, column_bytes(row, 0), INPUT_MAX_BYTES, text);
  return true;
}

// The label may be in quotes, and the target may put "_" or "." before it.
static bool is_label_of(const char *line, const char *symbol) {
  line += *line == '"';
  for (int prefixed = 0; prefixed < 2; prefixed++, line += *line == '_' || *line == '.') {
    const char *rest = text_after(line, symbol);
    if (rest && (rest[*rest == '"'] == ':'))
      return true;
  }
  return false;
}

static bool is_debug_directive(const char *line) {
  const char *word = line + strspn(line, " \t");
  const char *comment = word + strspn(word, "#/; ");
  return text_after(word, ".loc\t") || text_after(word, ".file\t") || text_after(word, ".cv_") ||
         text_after(line, ".Ltmp") || text_after(line, ".Lfunc_begin") ||
         (comment > word && text_after(comment, "DEBUG_"));
}

bool assembly_cut_function(const char *module, const char *symbol, bool with_debug,
                           struct buffer *out) {
  bool inside = false;
  const char *at = module;
  for (size_t length; *at; at += length + (at[length] != '\0')) {
    length = strcspn(at, "\n");
    if (inside &&
        (text_after(at + (*at == '.'), "Lfunc_end") || memmem(at, length, "-- End function", 15)))
      break;
    inside = inside || is_label_of(at, symbol);
    if (inside && (with_debug || !is_debug_directive(at))) {
      buffer_append(out, at, length);
      buffer_append_byte(out, '\n');
    }
  }
  return inside;
}

// ---- One function

static bool refuse_jit(struct database *recording, const struct function_assembly *assembly,
                       struct error *error) {
  bool has_ir =
      SQL_RUN(recording, "SELECT 1 FROM history WHERE function_id = ?", assembly->where->function);
  return error_set(error,
                   "%s was compiled by a JIT, whose assembly cannot be made again. %s last step of "
                   "its history has its machine instructions",
                   assembly->subject.name,
                   has_ir ? "The" : "If you record with --collect +ir, the");
}

bool assembly_of_function(struct function_assembly *assembly, struct database *recording,
                          const struct subject_request *subject,
                          const struct replay_options *options, enum assembly_style style,
                          struct row_notes *notes, struct error *error) {
  if (!subject_find(&assembly->subject, recording, subject, notes, error))
    return false;
  const struct function_instance *where = assembly->where =
      &assembly->subject.parts[assembly->subject.part_count - 1];
  if (strcmp(where->phase, "jit") == 0 &&
      !SQL_RUN(recording, "SELECT 1 FROM input WHERE module_id = ? AND length(bitcode)",
               where->module))
    return refuse_jit(recording, assembly, error);
  if (!SQL_RUN(recording, "SELECT generates_code FROM module WHERE id = ?", where->module))
    return error_set(error, "no code was generated for it in %s (%s), and no recorded link has it",
                     where->module_name, where->phase);
  SCOPED(replay) replay = replay_of(recording, where->module, options);
  SCOPED(buffer) whole = {0};
  replay.settings.collect = style == ASSEMBLY_WITH_PLACES ? COLLECT_BYTES : 0;
  if (!assembly_of_module(&replay, &whole, error))
    return false;
  const char *doubt = replay.job.doubt;
  assembly->is_exact = !doubt;
  if (doubt)
    VECTOR_PUSH(&notes->warnings, replay_warning(&notes->arena, &replay));
  return assembly_cut_function(buffer_string(&whole), where->symbol, style == ASSEMBLY_WITH_DEBUG,
                               &assembly->text) ||
         error_set(error, "%s has no code in %s: %s", where->symbol, where->module_name,
                   whole.length || !doubt
                       ? "it was inlined or deleted; `optscope history` shows how"
                       : doubt);
}

// ---- Places

struct place_reader {
  struct ir_text *text;
  string_list *files;
  struct map numbers; // of the files, by the hash of the path
  struct arena *arena;
};

static uint32_t number_file(struct place_reader *reader, const char *path, size_t length) {
  uint64_t key = map_hash(path, length, 0);
  if (!map_get(&reader->numbers, key)) {
    VECTOR_PUSH(reader->files, arena_format(reader->arena, "%.*s", (int)length, path));
    map_put(&reader->numbers, key, reader->files->count);
  }
  return (uint32_t)map_get(&reader->numbers, key);
}

// Returns a line that has only the places of a comment.
static struct ir_line read_places(struct place_reader *reader, const char *at) {
  struct ir_line line = {.first_call = (uint32_t)reader->text->calls.count};
  for (char *path; *at == '\t'; at = path + strcspn(path, "\t\n")) {
    struct ir_place place = {.line = (uint32_t)strtoul(at + 1, &path, 10)};
    path += *path == ' ';
    place.file = number_file(reader, path, strcspn(path, "\t\n"));
    if (line.mark.file) {
      VECTOR_PUSH(&reader->text->calls, place);
      line.call_count++;
    } else {
      line.mark = (struct log_mark){.file = place.file, .line = place.line};
    }
  }
  return line;
}

void assembly_read_places(const char *commented, struct ir_text *text, string_list *files,
                          struct arena *arena) {
  struct place_reader reader = {text, files, .arena = arena};
  size_t first = 0; // the first line that the next comment can be about
  for (struct slice rest = slice_of(commented); rest.length;) {
    struct slice line = text_next_line(&rest);
    const char *word = memmem(line.bytes, line.length, ASSEMBLY_PLACES, strlen(ASSEMBLY_PLACES));
    if (!word) {
      buffer_append(&text->bytes, line.bytes, line.length);
      buffer_append_byte(&text->bytes, '\n');
      VECTOR_PUSH(&text->lines, (struct ir_line){0});
      // A label, a directive or a comment. Inline assembly, which has no places, ends in one.
      if (line.length < 2 || line.bytes[0] != '\t' || !isalpha((unsigned char)line.bytes[1]))
        first = text->lines.count;
      continue;
    }
    struct ir_line placed = read_places(&reader, word + strlen(ASSEMBLY_PLACES));
    for (; first < text->lines.count; first++)
      text->lines.items[first] = placed;
  }
  struct slice kept = slice_of(buffer_string(&text->bytes));
  VECTOR_FOR_EACH(line, &text->lines)
    line->text = text_next_line(&kept);
  map_free(&reader.numbers);
}
