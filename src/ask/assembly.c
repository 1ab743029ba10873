#include "ask/ir.h"

#include "base/text.h"
#include "store/writer.h"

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

static bool cut_function(const char *at, const char *symbol, bool with_debug, struct buffer *out) {
  bool inside = false;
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

bool query_assembly(struct database *database, const struct function_instance *where,
                    const struct ir_request *request, struct buffer *out, const char **doubt,
                    struct row_notes *notes, struct error *error) {
  if (!SQL_RUN(database, "SELECT generates_code FROM module WHERE id = ?",
               value_integer(where->module)))
    return error_set(error, "no code was generated for it in %s (%s), and no recorded link has it",
                     where->module_name, where->phase);
  SCOPED(replay) replay = replay_of(database, where->module, &request->history.replay);
  replay.settings.collect = COLLECT_DIGESTS;
  replay.is_cached = replay.emits_assembly = true;
  if (!rerun_run(&replay.job, error)) {
    replay_free(&replay);
    return false;
  }
  SCOPED(packer) packer = {0};
  SCOPED(buffer) whole = {0};
  SQL_FOR_EACH(row, &replay.result, "SELECT data FROM asset")
    packer_unpack(&packer, column_bytes(row, 0), INPUT_MAX_BYTES, &whole);
  if ((*doubt = arena_string(&notes->arena, replay.job.doubt)))
    VECTOR_PUSH(&notes->warnings, replay_warning(&notes->arena, &replay));
  bool found =
      cut_function(buffer_string(&whole), where->symbol, request->style & IR_WITH_DEBUG, out);
  if (!found)
    error_set(error, "%s has no code in %s: %s", where->symbol, where->module_name,
              whole.length || !*doubt ? "it was inlined or deleted; `optscope history` shows how"
                                      : *doubt);
  return found;
}
