// Makes a function's history of the IR that LLVM prints after each pass.
#include "rerun/printed_ir.h"

#include "base/text.h"
#include "formats/ir_text.h"

// ---- Reading

void printed_history_begin_step(struct printed_ir *printed) {
  VECTOR_PUSH(&printed->steps,
              (struct printed_step){printed->heading, {.is_run = true, .inlined = ""}});
  printed->end_line = NULL;
}

static void count_parts(struct history_entry *entry, const char *plain) {
  bool has_unlabelled_block = false;
  for (const char *line = plain; *line; line = strchr(line, '\n') + 1) {
    size_t word = *line == '"' ? 2 + strcspn(line + 1, "\"\n") : strcspn(line, " :\n");
    entry->blocks +=
        entry->form == LOG_FORM_MIR ? text_after(line, "bb.") != NULL : word && line[word] == ':';
    entry->instructions += ir_starts_instruction(line);
    has_unlabelled_block |= entry->instructions && !entry->blocks;
  }
  entry->blocks += has_unlabelled_block;
}

static void end_text(struct printed_ir *printed) {
  struct history_entry *entry = &printed->steps.items[printed->steps.count - 1].entry;
  SCOPED(buffer) plain = {0};
  const char *text = buffer_string(&printed->text);
  ir_append_plain(&plain, text);
  uint64_t hash = map_hash(buffer_string(&plain), plain.length, 0);
  if (hash != printed->hash && !entry->has_text) {
    entry->has_text = true;
    entry->hash = printed->hash = hash;
    entry->form = text[0] == '#' ? LOG_FORM_MIR : LOG_FORM_IR;
    entry->text = slice_of(arena_string(&printed->arena, text));
    count_parts(entry, buffer_string(&plain));
  }
  printed->text.length = 0;
  printed->end_line = NULL;
}

// If the function starts on this line, returns how the line starts on which it ends.
static const char *end_line_for(const char *line, const char *symbol) {
  const char *rest = text_after(line, "# Machine code for function ");
  if (rest && (rest = text_after(rest, symbol)) && *rest == ':')
    return "# End machine code";
  rest = text_after(line, "define ") ? strchr(line, '@') : NULL;
  if (rest && (rest = text_after(rest + 1 + (rest[1] == '"'), symbol)) && strchr("(\"", *rest))
    return "}";
  return NULL;
}

void printed_history_read(struct printed_ir *printed, const char *line) {
  if (!printed->end_line && !(printed->end_line = end_line_for(line, printed->symbols.items[0]))) {
    printed->text.length = 0;
    if (text_after(line, "; Function Attrs:")) // of whichever function comes next
      buffer_format(&printed->text, "%s\n", line);
    return;
  }
  // During register allocation, each line of machine code starts with a slot index and a tab.
  const char *tab = line + strspn(line, "0123456789B");
  buffer_format(&printed->text, "%s\n", *tab == '\t' ? tab + 1 : line);
  if (text_after(line, printed->end_line))
    end_text(printed);
}

// ---- Storing

static void store_stage(struct printed_ir *printed, struct store *store, int64_t process,
                        enum store_stage stage) {
  store_begin_stage(store, &(struct stage_record){process, 1, stage, "(printed)", "", .target = "",
                                                  .phase = "printed", .defines_module = true});
  struct function_record function = store_whole_module;
  function.symbol = printed->symbols.items[0];
  int64_t id = store_add_function(store, &function, NULL, 0);
  SCOPED(history_list) list = {0};
  struct history_entry latest = {0};
  VECTOR_FOR_EACH(step, &printed->steps) {
    struct history_entry entry = step->entry;
    size_t size = entry.instructions * sizeof(struct log_mark);
    entry.marks = (struct slice){memset(arena_allocate(&printed->arena, size), 0, size), size};
    if (!latest.has_text && entry.has_text) { // the first text stands for the input
      latest = entry;
      entry.has_text = false;
    }
    if (step->heading.is_codegen == (stage == STORE_CODEGEN) && latest.has_text) {
      latest.is_run = false;
      if (!list.entries.count)
        VECTOR_PUSH(&list.entries, latest);
      entry.pass = store_add_pass(
          store, step->heading.pass,
          step->heading.pipeline_name[0] ? step->heading.pipeline_name : NULL, stage, "transform");
      VECTOR_PUSH(&list.entries, entry);
    }
    latest = entry.has_text ? entry : latest;
  }
  if (list.entries.count)
    store_add_history(store, id, &list);
  store_end_stage(store, &(struct stage_result){.complete = true});
}

void printed_history_store(struct printed_ir *printed, struct store *store) {
  int64_t process = store_add_process(store, &(struct process_record){.host = "optscope"});
  store_stage(printed, store, process, STORE_OPTIMIZER);
  store_stage(printed, store, process, STORE_CODEGEN);
}
