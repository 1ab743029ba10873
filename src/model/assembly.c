#include "model/assembly.h"

#include "base/text.h"
#include "store/packing.h"
#include "store/writer.h"

bool assembly_of_module(struct replay *replay, struct buffer *text, struct error *error) {
  replay->settings.collect = COLLECT_DIGESTS;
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
