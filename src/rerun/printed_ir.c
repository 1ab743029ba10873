#include "rerun/printed_ir.h"

#include "base/text.h"

// LLVM splits its option at commas, and rustc at any white space, which need not be ASCII.
static bool fits_in_option(const char *symbol) {
  while (*symbol > ' ' && *symbol <= '~' && *symbol != ',')
    symbol++;
  return !*symbol;
}

bool printed_ir_options(struct printed_ir *printed, unsigned llvm_major, string_list *options) {
  const struct dump_settings *dump = &printed->settings->dump;
  bool fits = true;
  VECTOR_FOR_EACH(symbol, &printed->symbols) {
    VECTOR_PUSH(options, arena_format(&printed->arena, "-filter-print-funcs=%s", *symbol));
    fits &= fits_in_option(*symbol);
  }
  if (printed->is_only_vectorizer) {
    VECTOR_PUSH(options, "-print-before=loop-vectorize");
    VECTOR_PUSH(options, "-print-after=loop-vectorize");
    VECTOR_PUSH(options, "-print-after=finalize-isel");
    return fits;
  }
  // -print-after=NAME wants a pass's name in pipelines, which the portable tier does not know.
  if (dump->before[0])
    VECTOR_PUSH(options, "-print-before-all");
  if (dump->after[0] || !printed->visitor)
    VECTOR_PUSH(options, "-print-after-all");
  // A loop pass prints only its loop, and a history needs the function. Before LLVM 20, that takes
  // the whole module.
  if (printed->visitor ? dump->scope == DUMP_MODULE : llvm_major < 20)
    VECTOR_PUSH(options, "-print-module-scope");
  else if (!printed->visitor)
    VECTOR_PUSH(options, "-print-loop-func-scope");
  return fits;
}

// ---- Dumps

// A heading from the code generator does not name its function, so it is taken from the text.
static const char *unit_in(struct printed_ir *printed, const char *text) {
  const char *code = text_after(text, "# Machine code for function ");
  if (code)
    return arena_copy(&printed->arena, code, strcspn(code, ":\n"));
  const char *head = text_after(text, "define ") ? text : strstr(text, "\ndefine ");
  const char *name = head && !strstr(head + 1, "\ndefine ") ? strchr(head, '@') : NULL;
  name = name ? name + 1 + (name[1] == '"') : "[module]";
  return arena_copy(&printed->arena, name, strcspn(name, "(\"\n"));
}

static void visit(struct printed_ir *printed, const struct dump_event *event) {
  if (!printed->failure.message[0])
    printed->visitor->visit(printed->visitor, event, &printed->failure);
}

// Gives the visitor the text below the latest heading.
static void end_dump(struct printed_ir *printed) {
  const struct printed_heading *heading = &printed->heading;
  const struct dump_settings *wanted = &printed->settings->dump;
  if (!heading->pass)
    return;
  bool has_begun =
      !heading->is_before && printed->running && strcmp(printed->running, heading->pass) == 0;
  printed->running = heading->is_before ? heading->pass : NULL;
  printed->runs += !has_begun;
  struct buffer *text = &printed->text;
  if (heading->is_before) { // the visitor keeps it until the pass has ended
    struct buffer spare = printed->before;
    printed->before = printed->text;
    printed->text = spare;
    text = &printed->before;
  }
  const char *ir = buffer_string(text) + strspn(buffer_string(text), "\n");
  struct dump_event event = {
      {.run = printed->runs,
       .event = LOG_DUMP_ENTER,
       .form = text_after(ir, "# Machine code") ? LOG_FORM_MIR : LOG_FORM_IR},
      heading->is_codegen ? LOG_CODEGEN : LOG_OPTIMIZER,
      heading->pass,
      heading->pipeline_name,
      heading->unit[0] ? heading->unit : unit_in(printed, ir),
      slice_of(ir)};
  if (!has_begun)
    visit(printed, &event);
  event.head.event = heading->is_before        ? LOG_DUMP_BEFORE
                     : heading->is_invalidated ? LOG_DUMP_INVALIDATED
                                               : LOG_DUMP_AFTER;
  if (settings_list_pass(heading->is_before ? wanted->before : wanted->after, slice_of(event.pass),
                         slice_of(event.pipeline_name)))
    visit(printed, &event);
}

bool printed_dumps_finish(struct printed_ir *printed, struct error *error) {
  end_dump(printed);
  return !printed->failure.message[0] || error_set(error, "%s", printed->failure.message);
}

// ---- Reading

// `text` is "PASS on UNIT ***" or, from the legacy pass manager, "PASS (PIPELINE_NAME) ***".
static void read_heading(struct printed_ir *printed, const char *text, bool is_before) {
  struct printed_heading *heading = &printed->heading;
  char *pass = arena_string(&printed->arena, text), *end = strstr(pass, " ***");
  char *mark = strstr(pass, " (invalidated)");
  if (mark || end)
    *(mark ? mark : end) = '\0';
  char *unit = strstr(pass, " on "), *name = unit ? NULL : strrchr(pass, '(');
  *heading =
      (struct printed_heading){pass,      name ? name + 1 : "", unit ? unit + strlen(" on ") : "",
                               is_before, mark != NULL,         heading->is_codegen || !unit};
  if (unit)
    *unit = '\0';
  if (name && name > pass) {
    name[strcspn(name, ")")] = '\0';
    name[-1] = '\0';
  }
}

bool printed_ir_read(struct printed_ir *printed, const char *line) {
  const char *rest = text_after(line + strspn(line, ";# "), "*** IR Dump ");
  const char *heading = rest ? strchr(rest, ' ') : NULL;
  if (heading) {
    if (printed->visitor)
      end_dump(printed);
    printed->text.length = 0;
    read_heading(printed, heading + 1, text_after(rest, "Before") != NULL);
    if (!printed->visitor)
      printed_history_begin_step(printed);
  } else if (printed->visitor) {
    buffer_format(&printed->text, "%s\n", line);
  } else if (printed->steps.count) {
    printed_history_read(printed, line);
  }
  return heading || line[0] == '@' || line[0] == '!' || line[0] == ' '; // those may hold any text
}

void printed_ir_free(struct printed_ir *printed) {
  VECTOR_FREE(&printed->symbols);
  VECTOR_FREE(&printed->steps);
  buffer_free(&printed->text);
  buffer_free(&printed->before);
  arena_free(&printed->arena);
}
