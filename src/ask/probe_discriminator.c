// Decodes a discriminator in every encoding: the number alone does not show which one was used.
#include "ask/guid.h"
#include "ask/probes.h"

static const struct column columns[] = {
    {"kind", "kind", COLUMN_TEXT, NEVER_NULL},     {"field", "field", COLUMN_TEXT, NEVER_NULL},
    {"bits", "bits", COLUMN_PROSE, OR_NULL},       {"value", "value", COLUMN_INTEGER, NEVER_NULL},
    {"meaning", "meaning", COLUMN_PROSE, OR_NULL},
};

struct explainer {
  struct row_sink *sink;
  const char *kind;
};

static void emit(struct explainer *explainer, const char *field, const char *bits, uint32_t value,
                 const char *meaning) {
  explainer->sink->row(explainer->sink,
                       (struct value[]){value_text(explainer->kind), value_text(field),
                                        value_text(bits), value_integer(value),
                                        value_text(meaning)});
}

static void explain_call(struct explainer *explainer, const struct call_discriminator *call) {
  explainer->kind = "call-probe";
  emit(explainer, "index", call->has_base ? "3-15" : "3-18", call->index, "the call's probe");
  if (call->has_base)
    emit(explainer, "base", "16-18", call->base, "tells the blocks of one line apart");
  emit(explainer, "percent", "19-25", call->percent, "this copy's share of the call's count");
  emit(explainer, "type", "26-27", call->type, probe_type_name(call->type));
  emit(explainer, "attributes", "29-31", call->attributes, NULL);
}

static void explain_flow_sensitive(struct explainer *explainer, uint32_t value) {
  static const char *const passes[DISCRIMINATOR_FS_PASSES][3] = {
      {"pass1", "8-13", "copies made before register allocation"},
      {"pass2", "14-19", "copies made before block placement"},
      {"pass3", "20-25", "not used by LLVM's own pipeline"},
      {"pass4", "26-31", "copies made after that"},
  };
  struct fs_discriminator fields = discriminator_as_fs(value);
  explainer->kind = "flow-sensitive";
  emit(explainer, "base", "0-7", fields.base, "tells the blocks of one line apart");
  for (int i = 0; i < DISCRIMINATOR_FS_PASSES; i++)
    emit(explainer, passes[i][0], passes[i][1], fields.passes[i], passes[i][2]);
}

static void explain_plain(struct explainer *explainer, uint32_t value) {
  struct plain_discriminator fields = discriminator_as_plain(value);
  explainer->kind = "plain";
  emit(explainer, "base", NULL, fields.base, "tells the blocks of one line apart");
  emit(explainer, "duplication", NULL, fields.duplication, "how often unrolling repeated it");
  emit(explainer, "copy", NULL, fields.copy, "tells copies apart");
}

static bool answer_discriminator(struct request *request) {
  const char *text = request_text(request, "discriminator");
  uint64_t number;
  if (!guid_parse(text, &number) || number > UINT32_MAX)
    return request_misuse(request, "--discriminator takes a 32-bit number, not '%s'", text);
  uint32_t value = (uint32_t)number;
  struct explainer explainer = {.sink = request->sink};
  struct call_discriminator call;
  bool is_call = discriminator_as_call(value, &call);
  request->notes.title =
      arena_format(&request->notes.arena,
                   "0x%x is %sflow-sensitive in a build with -enable-fs-discriminator, else plain",
                   value, is_call ? "a call probe in a build with probes, else " : "");
  if (is_call)
    explain_call(&explainer, &call);
  explain_flow_sensitive(&explainer, value);
  explain_plain(&explainer, value);
  return true;
}

const struct question question_discriminator = {
    .name = "discriminator",
    .purpose = "the fields of a discriminator, in each of the ways in which it can be meant",
    .command = "probes",
    .selected_by = "discriminator",
    QUESTION_PARAMETERS({"discriminator", "N",
                         "explain this number from a probe, a line table or a profile",
                         .is_required = true}),
    .operand_advice = "--discriminator takes a number, and no file",
    .input = READS_NO_RECORDING,
    .table_rows = PROBES_TABLE_ROWS,
    QUESTION_COLUMNS(columns),
    .answer = answer_discriminator,
};
