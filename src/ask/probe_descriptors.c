// `probes --descriptors`: a row for each function and checksum, those with the most probes first.
#include "ask/guid.h"
#include "ask/probes.h"

static const struct column columns[] = {
    {"probes", "probes", COLUMN_COUNT, OR_NULL},
    {"inlined_copies", "inlined", COLUMN_COUNT, OR_NULL},
    {"guid", "GUID", COLUMN_TEXT, NEVER_NULL},
    {"checksum", "checksum", COLUMN_TEXT, OR_NULL},
    {"calls", "calls", COLUMN_COUNT, OR_NULL},
    {"edges", "edges", COLUMN_COUNT, OR_NULL},
    {"function", "function", COLUMN_TEXT, OR_NULL},
    {"symbol", NULL, COLUMN_TEXT, OR_NULL},
    {"key", NULL, COLUMN_TEXT, OR_NULL},
};

struct entry {
  const struct probe_descriptor *descriptor;
  uint64_t probes;
};

DEFINE_ORDER(compare_entries, struct entry, DOWN(probes), UP(descriptor->guid),
             UP(descriptor->checksum))

static bool list_descriptors(struct request *request, const struct probe_set *set) {
  SCOPED(map) probes = {0}, copies = {0};
  VECTOR_FOR_EACH(probe, &set->probes) {
    uint64_t guid = probes_frame(set, probe)->guid;
    map_count(&probes, guid);
  }
  VECTOR_FOR_EACH(frame, &set->frames)
    if (frame->parent != PROBE_NO_FRAME)
      map_count(&copies, frame->guid);
  SCOPED_VECTOR(struct entry) entries = {0};
  VECTOR_FOR_EACH(descriptor, &set->descriptors)
    VECTOR_PUSH(&entries, (struct entry){descriptor, map_get(&probes, descriptor->guid)});
  VECTOR_SORT(&entries, compare_entries);

  SCOPED(probe_functions) functions;
  probe_functions_start(&functions, set, request);
  VECTOR_FOR_EACH(entry, &entries) {
    uint64_t guid = entry->descriptor->guid, checksum = entry->descriptor->checksum;
    const struct probe_function *function = probe_functions_get(&functions, guid);
    if ((entry > entries.items && compare_entries(entry - 1, entry) == 0) ||
        !function->is_selected || !request_limit(request, 1))
      continue;
    const struct value row[COUNT_OF(columns)] = {
        value_unsigned(entry->probes),
        value_unsigned(map_get(&copies, guid)),
        value_text(function->guid),
        value_text(guid_format(&functions.arena, checksum)),
        value_unsigned(probes_shape(checksum).calls),
        value_unsigned(probes_shape(checksum).edges),
        value_text(function->source),
        value_text(function->symbol),
        value_text(function->key),
    };
    request_send(request, row);
  }
  return true;
}

static bool answer_descriptors(struct request *request) {
  return probes_answer(request, list_descriptors);
}

const struct question question_probe_descriptors = {
    .name = "probe-descriptors",
    .purpose = "the functions that have pseudo probes, with their GUIDs and checksums",
    .command = "probes",
    .selected_by = "descriptors",
    QUESTION_PARAMETERS(
        BINARY_OPERAND, PROBES_OF_FUNCTION,
        {"descriptors", .help = "list the functions, with their GUIDs and checksums"}),
    .operand_advice = ONE_BINARY,
    .input = READS_NO_RECORDING,
    .is_local = true,
    .table_rows = PROBES_TABLE_ROWS,
    QUESTION_COLUMNS(columns),
    .answer = answer_descriptors,
    .suggest = probes_suggest_function,
};
