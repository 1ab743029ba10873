#include "store/history.h"

#include "base/cursor.h"
#include "store/relative.h"

enum { IS_RUN = 1, HAS_TEXT = 2, IS_RELATIVE = 4, IS_ROWS = 8, MAX_LIST_BYTES = 256 << 20 };

static void append_string(struct buffer *out, const char *text) {
  buffer_append(out, text, strlen(text) + 1);
}

void history_encode_steps(struct packer *packer, const struct history_list *list,
                          struct buffer *steps) {
  SCOPED(buffer) plain = {0};
  buffer_append_varint(&plain, list->files.count);
  VECTOR_FOR_EACH(file, &list->files)
    append_string(&plain, *file);
  VECTOR_FOR_EACH(entry, &list->entries) {
    buffer_append_varint(&plain, (uint64_t)entry->pass);
    buffer_append_varint(&plain, (entry->is_run ? IS_RUN : 0) | (entry->has_text ? HAS_TEXT : 0) |
                                     (entry->is_relative ? IS_RELATIVE : 0) |
                                     (entry->is_rows ? IS_ROWS : 0));
    if (!entry->has_text)
      continue;
    uint64_t numbers[] = {entry->form, entry->blocks, entry->instructions, entry->text.length,
                          entry->hash};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
      buffer_append_varint(&plain, numbers[i]);
    append_string(&plain, entry->inlined);
  }
  packer_pack(packer, buffer_slice(&plain), steps);
}

void history_encode(struct packer *packer, const struct history_list *list, struct buffer *steps,
                    struct buffer *texts) {
  struct history_list coded = {.files = list->files};
  SCOPED(buffer) bytes = {0};
  size_t longest = 0;
  VECTOR_FOR_EACH(given, &list->entries) {
    struct history_entry entry = *given;
    if (entry.is_rows) {
      buffer_append(&bytes, entry.text.bytes, entry.text.length);
    } else if ((entry.is_relative = entry.has_text)) {
      relative_encode_marks(entry.marks, &bytes);
      size_t start = bytes.length;
      relative_encode(entry.text, entry.form == LOG_FORM_MIR, &bytes);
      entry.text.length = bytes.length - start;
      longest = MAX(longest, entry.text.length);
      buffer_append_byte(&bytes, '\0');
    }
    VECTOR_PUSH(&coded.entries, entry);
  }
  history_encode_steps(packer, &coded, steps);
  struct slice all = {buffer_string(&bytes), bytes.length};
  if (longest)
    packer_pack_versions(packer, all, longest, texts);
  else
    packer_pack(packer, all, texts);
  VECTOR_FREE(&coded.entries);
}

bool history_decode(struct packer *packer, struct slice steps, struct buffer *bytes,
                    struct history_list *list) {
  if (!packer_unpack(packer, steps, MAX_LIST_BYTES, bytes))
    return false;
  struct cursor rest = cursor_over(bytes->bytes, bytes->length);
  for (uint64_t count = cursor_varint(&rest); count && !rest.failed; count--)
    VECTOR_PUSH(&list->files, cursor_string(&rest));
  while (cursor_left(&rest) && !rest.failed) {
    struct history_entry entry = {.pass = (int64_t)cursor_varint(&rest), .inlined = ""};
    uint64_t flags = cursor_varint(&rest);
    entry.is_run = flags & IS_RUN;
    entry.is_relative = flags & IS_RELATIVE;
    entry.is_rows = flags & IS_ROWS;
    if ((entry.has_text = flags & HAS_TEXT)) {
      uint64_t form = cursor_varint(&rest);
      entry.form = form < LOG_FORM_GONE ? (enum log_ir_form)form : LOG_FORM_GONE;
      entry.blocks = (uint32_t)cursor_varint(&rest);
      entry.instructions = (uint32_t)cursor_varint(&rest);
      entry.marks.length = entry.instructions * sizeof(struct log_mark);
      entry.text.length = cursor_varint(&rest);
      entry.hash = cursor_varint(&rest);
      entry.inlined = cursor_string(&rest);
      rest.failed |= entry.text.length > HISTORY_MAX_TEXT || entry.marks.length > HISTORY_MAX_TEXT;
    }
    VECTOR_PUSH(&list->entries, entry);
  }
  return !rest.failed;
}

void history_list_free(struct history_list *list) {
  VECTOR_FREE(&list->files);
  VECTOR_FREE(&list->entries);
}
