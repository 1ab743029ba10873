// Judges a trial. An adapter that does not fit need not crash: it may read the wrong field, or
// write one. So its log must say what is known to be true of the trial, and the output must be
// unchanged.
#include "canary/trial.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/attach/rebind.h"
#include "ingest/log_reader.h"

#include <unistd.h>

struct findings {
  bool has_inliner, has_loop_pass, has_remark, has_bitcode, has_ir, has_codegen_pass;
  bool has_triple;
  int64_t code_bytes;
  size_t ended_stages;
  bool is_damaged, is_cut_short;
};

static const struct logged_unit *find_caller(const struct logged_stage *stage) {
  VECTOR_FOR_EACH(unit, &stage->units)
    if (unit->symbol && strcmp(unit->symbol, TRIAL_CALLER) == 0)
      return unit;
  return NULL;
}

static bool ran_on(const struct log_reader *reader, const struct logged_unit *unit,
                   const char *pass) {
  for (uint32_t next = unit->first_group; next;) {
    const struct span_group *group = &reader->stage.span_groups.items[next - 1];
    for (uint32_t i = 0; i < group->count; i++)
      if (log_word_is_span(group->words[i]) &&
          strcmp(reader->passes.items[log_span_pass(group->words[i]) - 1].name, pass) == 0)
        return true;
    next = group->next;
  }
  return false;
}

static bool is_inlining_remark(struct cursor remark) {
  struct log_remark head;
  struct log_place place;
  cursor_read(&remark, &head, sizeof head);
  cursor_read(&remark, &place, sizeof place);
  size_t length = cursor_left(&remark);
  const char *rest = (const char *)cursor_take(&remark, length).at;
  return place.line == TRIAL_LINE && memmem(rest, length, "Inlined", strlen("Inlined")) &&
         memmem(rest, length, "Callee\6" TRIAL_CALLEE, strlen("Callee\6" TRIAL_CALLEE));
}

static void see_stage(const struct log_reader *reader, struct findings *found) {
  const struct logged_stage *stage = &reader->stage;
  const struct logged_unit *caller = find_caller(stage);
  if (!caller)
    return;
  found->ended_stages += stage->ended;
  if (stage->begin.stage == LOG_OPTIMIZER) {
    found->has_inliner |= ran_on(reader, caller, "InlinerPass");
    found->has_loop_pass |= ran_on(reader, caller, "LICMPass");
    found->has_bitcode |= text_starts_with(stage->bitcode, "BC\xc0\xde");
    found->has_ir |= stage->ir.count > 0;
    VECTOR_FOR_EACH(run, &stage->remarks)
      for (struct cursor rest = *run; cursor_left(&rest);)
        found->has_remark |= is_inlining_remark(log_take_record(&rest));
    return;
  }
  found->has_codegen_pass |= ran_on(reader, caller, "CodeGen Prepare");
  found->code_bytes = caller->code_bytes;
  VECTOR_FOR_EACH(word, &stage->recipe) {
    const char *triple = text_after(*word, "triple=");
    found->has_triple |= triple && strcmp(triple, stage->target) == 0;
  }
}

static void see_log(const char *path, struct findings *found) {
  SCOPED_MAPPING bytes = {0};
  SCOPED(log_reader) reader = {0};
  bool is_log = file_map(path, &bytes, IGNORE_ERROR) &&
                log_reader_start(&reader, bytes.bytes, bytes.length, IGNORE_ERROR);
  while (is_log && log_reader_next_stage(&reader))
    see_stage(&reader, found);
  // The trial links one module, and not by ThinLTO.
  found->is_damaged |= !is_log || reader.damage || reader.process.link.thin_modules;
  found->is_cut_short |= reader.header.stop_errno != 0;
}

// Whether the symbol table gives the caller this size. True for an output that is not 64-bit ELF.
static bool has_size(struct image *output, int64_t bytes) {
  if (!text_starts_with((struct slice){output->bytes, output->length}, ELFMAG "\2") ||
      !image_choose_table(output, SHT_SYMTAB))
    return true;
  for (size_t i = 0; i < output->symbol_count; i++)
    if (strcmp(image_name(output, i), TRIAL_CALLER) == 0)
      return (int64_t)output->symbols[i].st_size == bytes;
  return false;
}

// What the log lacks, or NULL.
static const char *find_fault(const struct findings *found, struct image *output) {
  const struct {
    bool holds;
    const char *subject;
  } facts[] = {
      {!found->is_damaged && found->ended_stages == 2, "stages"},
      {found->has_inliner && found->has_loop_pass, "optimizer passes"},
      {found->has_codegen_pass, "code generator passes"},
      {found->has_remark, "remarks"},
      {found->has_bitcode && found->has_ir, "IR"},
      {found->has_triple, "target"},
      {has_size(output, found->code_bytes), "code size"},
  };
  for (size_t i = 0; i < COUNT_OF(facts); i++)
    if (!facts[i].holds)
      return facts[i].subject;
  return NULL;
}

enum canary_outcome trial_judge(struct arena *arena, const char *folder, struct error *error) {
  struct findings found = {0};
  SCOPED_LIST(string_list) logs = {0};
  file_list(arena, folder, LOG_SUFFIX, &logs, error);
  VECTOR_FOR_EACH(log, &logs) {
    see_log(*log, &found);
    unlink(*log);
  }
  bool has_log = logs.count > 0;
  if (!has_log || found.is_cut_short) {
    error_set(error, "there is no room for its log");
    return CANARY_UNTRIED;
  }
  struct image plain, recorded;
  image_map(&plain, arena_format(arena, "%s/" PLAIN_OUTPUT, folder));
  image_map(&recorded, arena_format(arena, "%s/" RECORDED_OUTPUT, folder));
  bool is_same = plain.length && plain.length == recorded.length &&
                 memcmp(plain.bytes, recorded.bytes, plain.length) == 0;
  const char *fault = is_same ? find_fault(&found, &plain) : NULL;
  image_unmap(&plain);
  image_unmap(&recorded);
  if (!is_same)
    error_set(error, "the adapter changed the output of a trial compile");
  else if (fault)
    error_set(error, "the adapter recorded the wrong %s in a trial compile", fault);
  return is_same && !fault ? CANARY_FITS : CANARY_UNFIT;
}
