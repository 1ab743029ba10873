#include "ask/probes.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>

static const struct column columns[] = {
    {"address", NULL, COLUMN_TEXT, NEVER_NULL},
    {"guid", NULL, COLUMN_TEXT, NEVER_NULL},
    {"symbol", NULL, COLUMN_TEXT, OR_NULL},
    {"function", NULL, COLUMN_TEXT, OR_NULL},
    {"key", NULL, COLUMN_TEXT, OR_NULL},
    {"index", NULL, COLUMN_INTEGER, NEVER_NULL},
    {"type", NULL, COLUMN_TEXT, OR_NULL},
    {"discriminator", NULL, COLUMN_INTEGER, OR_NULL},
    {"inline_stack", NULL, COLUMN_JSON, NEVER_NULL},
    {"in_symbol", NULL, COLUMN_TEXT, OR_NULL},
    {"offset", NULL, COLUMN_INTEGER, OR_NULL},
    {"doubtful", NULL, COLUMN_BOOLEAN, NEVER_NULL},
};

static const struct column people_columns[PROBES_PEOPLE_COLUMNS] = {
    {"address", "address", COLUMN_TEXT, NEVER_NULL},
    {"place", "in", COLUMN_TEXT, OR_NULL},
    {"type", "type", COLUMN_TEXT, OR_NULL},
    {"discriminator", "discriminator", COLUMN_PROSE, OR_NULL},
    {"index", "probe", COLUMN_COUNT, NEVER_NULL},
    {"function", "of", COLUMN_TEXT, OR_NULL},
    {"inline_stack", "inlined at", COLUMN_PROSE, NEVER_NULL},
};

struct lister {
  const struct probe_set *set;
  struct probe_functions functions;
  struct row_sink *sink;
  struct column columns[COUNT_OF(people_columns)];
  struct buffer address, index, place, discriminator, stack;
  uint32_t stack_frame; // whose text is in `stack`
};

const char *probe_type_name(enum probe_type type) {
  static const char *const names[] = {"block", "indirect-call", "direct-call", NULL};
  return names[type];
}

static void append_hexadecimal(struct buffer *out, uint64_t number) {
  buffer_append(out, "0x", 2);
  buffer_append_digits(out, number, 16);
}

// Innermost first: "mid:2 < main:5", or the same as a JSON list.
static const char *stack_text(struct lister *lister, const struct probe *probe, bool as_json) {
  struct buffer *out = &lister->stack;
  if (lister->stack_frame == probe->frame)
    return buffer_string(out);
  lister->stack_frame = probe->frame;
  out->length = 0;
  buffer_append_string(out, as_json ? "[" : "");
  const struct probe_frame *frame = probes_frame(lister->set, probe), *caller;
  for (bool is_first = true; (caller = probes_caller(lister->set, frame)); is_first = false) {
    const struct probe_function *function = probe_functions_get(&lister->functions, caller->guid);
    if (as_json) {
      buffer_append_string(out, is_first ? "{\"guid\": \"" : ", {\"guid\": \"");
      buffer_append_string(out, function->guid);
      buffer_append_string(out, "\", \"symbol\": ");
      struct value symbol = value_text(function->symbol);
      json_append_value(out, &symbol);
      buffer_append_string(out, ", \"index\": ");
    } else {
      buffer_append_string(out, is_first ? "" : " < ");
      buffer_append_string(out, function->label);
      buffer_append_byte(out, ':');
    }
    buffer_append_digits(out, frame->call_site, 10);
    buffer_append_string(out, as_json ? "}" : "");
    frame = caller;
  }
  buffer_append_string(out, as_json ? "]" : "");
  return buffer_string(out);
}

static void emit_data(struct lister *lister, const struct probe *probe,
                      const struct probe_function *function) {
  const struct elf_symbol *symbol = probe->symbol;
  const struct value row[COUNT_OF(columns)] = {
      value_text(buffer_string(&lister->address)),
      value_text(function->guid),
      value_text(function->symbol),
      value_text(function->source),
      value_text(function->key),
      value_integer(probe->index),
      value_text(probe_type_name(probe->type)),
      value_integer(probe->discriminator),
      value_json(stack_text(lister, probe, true)),
      value_text(symbol ? symbol->name : NULL),
      symbol ? value_unsigned(probe->address - symbol->address) : (struct value){0},
      value_boolean(probe->is_doubtful || probe->is_outside),
  };
  lister->sink->row(lister->sink, row);
}

// "0x2c01 (base 1, pass1 44)"
static void explain(struct buffer *out, uint32_t discriminator) {
  struct fs_discriminator fields = discriminator_as_fs(discriminator);
  buffer_format(out, "%#x (base %u", discriminator, fields.base);
  for (int pass = 0; pass < DISCRIMINATOR_FS_PASSES; pass++)
    if (fields.passes[pass])
      buffer_format(out, ", pass%d %u", pass + 1, fields.passes[pass]);
  buffer_append_byte(out, ')');
}

static void emit_for_people(struct lister *lister, const struct probe *probe,
                            const struct probe_function *function) {
  struct buffer *place = &lister->place;
  place->length = lister->index.length = lister->discriminator.length = 0;
  buffer_append_digits(&lister->index, probe->index, 10);
  if (probe->symbol) {
    uint64_t offset = probe->address - probe->symbol->address;
    buffer_append_string(place,
                         probe_functions_get(&lister->functions, probe->symbol->hash)->label);
    buffer_append_byte(place, offset >> 63 ? '-' : '+');
    append_hexadecimal(place, offset >> 63 ? -offset : offset);
  }
  buffer_append_string(place, probe->is_doubtful || probe->is_outside ? " (?)" : "");
  if (probe->discriminator)
    explain(&lister->discriminator, probe->discriminator);
  const struct value row[COUNT_OF(people_columns)] = {
      value_text(buffer_string(&lister->address)),
      value_text(place->length ? buffer_string(place) : NULL),
      value_text(probe_type_name(probe->type)),
      value_text(buffer_string(&lister->discriminator)),
      value_text(buffer_string(&lister->index)),
      value_text(function->label),
      value_text(stack_text(lister, probe, false)),
  };
  lister->sink->row(lister->sink, row);
}

static bool is_in_function(struct lister *lister, const struct probe *probe) {
  struct probe_functions *functions = &lister->functions;
  if (!functions->is_filtered ||
      (probe->symbol && probe_functions_get(functions, probe->symbol->hash)->is_selected))
    return true;
  for (const struct probe_frame *frame = probes_frame(lister->set, probe); frame;
       frame = probes_caller(lister->set, frame))
    if (probe_functions_get(functions, frame->guid)->is_selected)
      return true;
  return false;
}

// If `address` has no probe, as a sample's may not, returns the previous probe's in its function.
static uint64_t nearest_address(const struct probe_set *set, uint64_t address,
                                struct row_notes *notes) {
  size_t next = probes_first_from(set, address);
  if (set->file->is_object ||
      (next < set->probes.count && set->probes.items[next].address == address))
    return address;
  const struct elf_symbol *symbol = elf_file_symbol_at(set->file, address);
  bool found = next && (symbol ? set->probes.items[next - 1].address >= symbol->address
                               : set->file->is_stripped && next < set->probes.count);
  const char *outcome =
      found    ? "; these are the nearest before it, which need not be in its block"
      : symbol ? arena_format(&notes->arena, ", nor before it in %s", symbol->name)
               : ", which is in no function. Give the address that objdump shows, not that of a "
                 "running process";
  row_notes_warn(notes, "no probe is at 0x%" PRIx64 "%s", address, outcome);
  return found ? set->probes.items[next - 1].address : address;
}

static void describe_set(const struct probe_set *set, struct row_notes *notes) {
  size_t absolute = 0, troubled = 0;
  VECTOR_FOR_EACH(record, &set->records) {
    absolute += record->encoding == PROBES_ABSOLUTE;
    troubled += record->state != RECORD_PLACED;
  }
  VECTOR_FOR_EACH(probe, &set->probes)
    troubled += probe->is_outside || probe->is_garbled;
  int64_t count = (int64_t)set->probes.count;
  notes->title = arena_format(&notes->arena, "%s: %s probe%s, with %s addresses", set->file->path,
                              text_count(count).text, text_plural(count),
                              absolute == set->records.count ? "absolute"
                              : absolute                     ? "absolute and function-relative"
                                                             : "function-relative");
  if (troubled)
    row_notes_warn(notes, "some probes are left out or doubtful; --check tells which, and why");
}

static void begin_for_people(struct lister *lister) {
  enum { DISCRIMINATOR = 3 };
  bool has_discriminators = false;
  VECTOR_FOR_EACH(probe, &lister->set->probes)
    has_discriminators |= probe->discriminator != 0;
  memcpy(lister->columns, people_columns, sizeof people_columns);
  if (!has_discriminators)
    lister->columns[DISCRIMINATOR].heading = NULL;
  lister->sink->begin(lister->sink, lister->columns, COUNT_OF(people_columns));
}

// Hexadecimal, with or without 0x, as objdump and perf print addresses.
static bool take_address(const char **text, uint64_t *address) {
  if (!strspn(*text, "0123456789abcdefABCDEF"))
    return false;
  char *end;
  errno = 0;
  *address = strtoull(*text, &end, 16);
  *text = end;
  return !errno;
}

// Reads "address", which is one address or a range, as objdump shows them. Both ends are included.
static bool read_addresses(const struct request *request, uint64_t *first, uint64_t *last) {
  const char *text = request_text(request, "address");
  *first = 0;
  *last = UINT64_MAX;
  if (!text || !take_address(&text, first))
    return !text;
  *last = *first;
  const char *end = text_after(text, "-");
  return !*text || (end && take_address(&end, last) && !*end && *first <= *last);
}

static bool check(struct request *request) {
  uint64_t first, last;
  return read_addresses(request, &first, &last) ||
         request_misuse(request,
                        "--address takes a hexadecimal address, or a range such as 0x1130-0x11ff");
}

static bool list_probes(struct request *request, const struct probe_set *set) {
  if (request->text_form_data)
    *(size_t *)request->text_form_data = set->probes.count;
  struct lister lister = {.set = set, .sink = request->sink, .stack_frame = PROBE_NO_FRAME};
  describe_set(set, &request->notes);
  probe_functions_start(&lister.functions, set, request);
  uint64_t first, last;
  read_addresses(request, &first, &last);
  if (first == last)
    first = last = nearest_address(set, first, &request->notes);
  if (request->audience == FOR_A_TERMINAL)
    begin_for_people(&lister);
  VECTOR_FOR_EACH(probe, &set->probes) {
    uint64_t address = elf_file_shown_address(set->file, probe->address);
    if (address < first || address > last || !is_in_function(&lister, probe) ||
        !request_limit(request, 1))
      continue;
    lister.address.length = 0;
    append_hexadecimal(&lister.address, address);
    (request->audience == FOR_A_TERMINAL ? emit_for_people : emit_data)(
        &lister, probe, probe_functions_get(&lister.functions, probes_frame(set, probe)->guid));
  }
  probe_functions_free(&lister.functions);
  buffer_free(&lister.address);
  buffer_free(&lister.index);
  buffer_free(&lister.place);
  buffer_free(&lister.discriminator);
  buffer_free(&lister.stack);
  return true;
}

bool probes_answer(struct request *request,
                   bool (*list)(struct request *request, const struct probe_set *set)) {
  SCOPED_BY(elf_file_close) struct elf_file file;
  if (!elf_file_open(&file, request_text(request, "binary"), request->error))
    return false;
  SCOPED_BY(probes_free) struct probe_set set;
  request->arranger.first.key = "guid";
  return probes_read(&set, &file, request->error) && list(request, &set);
}

void probes_suggest_function(struct request *request) {
  if (request->arranger.first.text)
    SUGGEST(request, "probes", request_text(request, "binary"), "--function",
            request->arranger.first.text);
}

static bool answer_probes(struct request *request) {
  return probes_answer(request, list_probes);
}

static void suggest_check(struct request *request) {
  SUGGEST(request, "probes", request_text(request, "binary"), "--check");
}

const struct question question_probes = {
    .name = "probes",
    .purpose = "list, check or re-encode the pseudo probes of a binary",
    .usage = "BINARY [--function NAME] [--address HEX] [--descriptors]\n"
             "       optscope probes BINARY --check [OLD-BINARY | PROFILE]\n"
             "       optscope probes BINARY --rewrite absolute|relative -o FILE\n"
             "       optscope probes --discriminator N",
    .details =
        "BINARY is an executable, a shared library or an object file, built with\n"
        "`clang -g -fpseudo-probe-for-profiling`. In `inlined at`, `mid:2 < main:5` is a call at\n"
        "probe 2 of mid, which is itself inlined at probe 5 of main. (?) marks a doubtful probe.\n"
        "\n"
        "Examples:\n"
        "  optscope probes lua --function luaH_get\n"
        "  optscope probes lua --address 0x1f4a3         the probes for a sampled address\n"
        "  optscope probes lua --check lua.prof          does the profile still fit?\n"
        "  optscope probes lua --rewrite absolute -o out  a copy that may be stripped\n"
        "  optscope probes --discriminator 0x1b200017\n",
    QUESTION_PARAMETERS(BINARY_OPERAND, PROBES_OF_FUNCTION,
                        {"address", "HEX[-HEX]",
                         .help = "only at this address (or the nearest before it), or in a range"}),
    .operand_advice = ONE_BINARY,
    .input = READS_NO_RECORDING,
    .is_local = true,
    .table_rows = PROBES_TABLE_ROWS,
    QUESTION_COLUMNS(columns),
    .check = check,
    .answer = answer_probes,
    .suggest = suggest_check,
};
