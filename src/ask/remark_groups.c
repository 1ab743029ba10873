#include "ask/remark_groups.h"

#include "model/catalogue.h"
#include "model/remark_digests.h"

enum { MOST_LABELS = 5, COUNTS = 5 };

// A group's key is `identity` or, if that is 0, a hash of the texts in `values`.
struct labels {
  struct value values[MOST_LABELS];
  uint64_t identity;
};

// Remarks that are in one group, whatever the grouping.
struct alike {
  struct remark_total total;
  int64_t file, function; // ids, or 0
};

static struct labels by_pass(struct remark_reader *reader, const struct alike *remarks) {
  (void)reader;
  return (struct labels){{value_text(remarks->total.pass)}, 0};
}

static struct labels by_name(struct remark_reader *reader, const struct alike *remarks) {
  (void)reader;
  return (struct labels){{value_text(remarks->total.pass), value_text(remarks->total.name)}, 0};
}

// Given a pass in labels[0] and a remark name in labels[1], fills the rest from the catalogue.
static void explain_name(struct value *labels) {
  const struct catalogue_entry *entry = catalogue_find(labels[0].text, labels[1].text);
  if (!entry)
    return;
  labels[2] = value_text(catalogue_worth(entry->worth));
  labels[3] = value_text(entry->meaning);
  labels[4] = value_text(entry->advice);
}

static struct labels by_kind(struct remark_reader *reader, const struct alike *remarks) {
  (void)reader;
  return (struct labels){{value_text(remark_type_kind(remarks->total.type))}, 0};
}

static struct labels by_file(struct remark_reader *reader, const struct alike *remarks) {
  if (!remarks->file)
    return (struct labels){0};
  const struct stored_file *file = remark_reader_file(reader, remarks->file);
  return (struct labels){{value_text(file->shown), value_text(file->path)}, (uint64_t)file->id};
}

static struct labels by_function(struct remark_reader *reader, const struct alike *remarks) {
  const struct stored_function *function = remark_reader_function(reader, remarks->function);
  return (struct labels){
      {value_text(function->name), value_text(function->symbol), value_text(function->key)},
      function->identity};
}

static struct labels by_module(struct remark_reader *reader, const struct alike *remarks) {
  const struct stored_module *module = remark_reader_module(reader, remarks->total.module);
  return (struct labels){
      {value_text(module->name), value_text(module->phase), value_integer(module->id)},
      (uint64_t)module->id};
}

// In the order of REMARK_GROUPINGS.
static const struct grouping_rule {
  struct labels (*label)(struct remark_reader *reader, const struct alike *remarks);
  struct column columns[MOST_LABELS];
} rules[] = {
    {by_pass, {{"pass", "pass", COLUMN_TEXT, OR_NULL}}},
    {by_name,
     {{"pass", "pass", COLUMN_TEXT, OR_NULL},
      {"name", "name", COLUMN_TEXT, OR_NULL},
      {"worth", "act?", COLUMN_TEXT, OR_NULL},
      {"meaning", "meaning", COLUMN_PROSE, OR_NULL},
      {"advice", NULL, COLUMN_TEXT, OR_NULL}}},
    {by_kind, {{"kind", "kind", COLUMN_TEXT, OR_NULL}}},
    {by_file, {{"location", "file", COLUMN_TEXT, OR_NULL}, {"file", NULL, COLUMN_TEXT, OR_NULL}}},
    {by_function,
     {{"function", "function", COLUMN_TEXT, OR_NULL},
      {"symbol", NULL, COLUMN_TEXT, OR_NULL},
      {"key", NULL, COLUMN_TEXT, OR_NULL}}},
    {by_module,
     {{"module", "module", COLUMN_TEXT, OR_NULL},
      {"phase", "phase", COLUMN_TEXT, OR_NULL},
      {"module_id", NULL, COLUMN_INTEGER, OR_NULL}}},
};

size_t remark_group_columns(size_t by, struct column columns[MOST_QUESTION_COLUMNS]) {
  static const struct column counts[COUNTS] = {{"count", "remarks", COLUMN_COUNT, NEVER_NULL},
                                               {"passed", "passed", COLUMN_COUNT, NEVER_NULL},
                                               {"missed", "missed", COLUMN_COUNT, NEVER_NULL},
                                               {"analysis", "analysis", COLUMN_COUNT, NEVER_NULL},
                                               {"failure", "failure", COLUMN_COUNT, NEVER_NULL}};
  const struct grouping_rule *rule = &rules[by];
  size_t count = COUNTS;
  memcpy(columns, counts, sizeof counts);
  for (size_t i = 0; i < MOST_LABELS && rule->columns[i].key; i++)
    columns[count++] = rule->columns[i];
  return count;
}

struct group {
  size_t sequence;
  struct value values[COUNTS + MOST_LABELS];
};

struct groups {
  struct remark_total_visitor visitor;
  const struct grouping_rule *rule;
  struct remark_reader *reader;
  struct arena *arena;
  VECTOR(struct group) all;
  struct map numbers; // group key to 1 + its index in `all`
};

static void count(struct groups *groups, const struct alike *remarks) {
  struct labels labels = groups->rule->label(groups->reader, remarks);
  uint64_t key = labels.identity;
  for (size_t i = 0; !labels.identity && i < MOST_LABELS; i++)
    key = labels.values[i].type == VALUE_TEXT ? map_hash_string(labels.values[i].text, key) : key;
  if (!map_get(&groups->numbers, key)) {
    struct group group = {.sequence = groups->all.count};
    for (size_t i = 0; i < COUNTS; i++)
      group.values[i] = value_integer(0);
    for (size_t i = 0; i < MOST_LABELS; i++)
      group.values[COUNTS + i] =
          labels.values[i].type == VALUE_TEXT
              ? value_text(arena_string(groups->arena, labels.values[i].text))
              : labels.values[i];
    VECTOR_PUSH(&groups->all, group);
    map_put(&groups->numbers, key, groups->all.count);
  }
  struct value *values = groups->all.items[map_get(&groups->numbers, key) - 1].values;
  enum remark_type type = remarks->total.type;
  values[0].integer += remarks->total.count;
  values[type == REMARK_FAILURE    ? 4
         : type >= REMARK_ANALYSIS ? 3
                                   : 1 + type]
      .integer += remarks->total.count;
}

static void count_total(struct remark_total_visitor *visitor, const struct remark_total *total) {
  count((struct groups *)visitor, &(struct alike){.total = *total});
}

static void count_all(struct groups *groups, struct remark_scan *scan) {
  if (groups->rule->label != by_file && groups->rule->label != by_function &&
      remark_digests_count(scan, &groups->visitor))
    return;
  for (struct scanned_remark remark; remark_scan_next(scan, &remark);) {
    const struct remark_block *block = scan->reader.block;
    const struct slice *texts = block->texts.items;
    count(groups, &(struct alike){{block->module, 1, remark.row.type, texts[remark.row.pass].bytes,
                                   texts[remark.row.name].bytes},
                                  block->files.items[remark.place.file],
                                  block->functions.items[remark.row.function]});
  }
}

DEFINE_ORDER(largest_first, struct group, DOWN(values[0].integer), UP(sequence))

bool remark_groups_answer(struct request *request) {
  size_t by = request_choice(request, "by", 0);
  struct row_notes *notes = &request->notes;
  struct remark_filters filters = request_remark_filters(request);
  struct remark_scan scan;
  struct groups groups = {{count_total}, &rules[by], &scan.reader, .arena = &notes->arena};
  bool started = remark_scan_start(&scan, request->database, &filters, notes, request->error);
  if (started)
    count_all(&groups, &scan);
  remark_scan_end(&scan, notes);
  VECTOR_SORT(&groups.all, largest_first);
  struct column columns[MOST_QUESTION_COLUMNS];
  request->sink->begin(request->sink, columns, remark_group_columns(by, columns));
  for (size_t i = 0, shown = request_limit(request, groups.all.count);
       i < shown && i < groups.all.count && !request->database->failed; i++) {
    if (rules[by].label == by_name)
      explain_name(groups.all.items[i].values + COUNTS);
    request_send(request, groups.all.items[i].values);
  }
  VECTOR_FREE(&groups.all);
  map_free(&groups.numbers);
  return started;
}
