// `probes --check`: a row for each problem, the gravest first.
#include "ask/probe_problems.h"
#include "base/text.h"

#include <inttypes.h>

static const char *const kind_names[] = {
    [PROBLEM_CHECKSUM] = "checksum-mismatch",
    [PROBLEM_RENAMED] = "renamed",
    [PROBLEM_SCHEME] = "scheme-mismatch",
    [PROBLEM_OUTSIDE] = "outside-symbol",
    [PROBLEM_SPLIT] = "split-function",
    [PROBLEM_GARBLED] = "garbled-call",
    [PROBLEM_MIXED] = "mixed-encodings",
    [PROBLEM_NO_SYMBOL] = "missing-symbol",
    [PROBLEM_COLLISION] = "guid-collision",
    [PROBLEM_STALE] = "stale-record",
    [PROBLEM_AMBIGUOUS] = "ambiguous-record",
    [PROBLEM_NO_DESCRIPTOR] = "missing-descriptor",
    [PROBLEM_DISCRIMINATOR] = "unexpected-discriminator",
};

static const struct column columns[] = {
    {"problem", "problem", COLUMN_TEXT, NEVER_NULL},
    {"probes", "probes", COLUMN_COUNT, OR_NULL},
    {"function", "function", COLUMN_PROSE, OR_NULL},
    {"symbol", NULL, COLUMN_TEXT, OR_NULL},
    {"guid", NULL, COLUMN_TEXT, OR_NULL},
    {"key", NULL, COLUMN_TEXT, OR_NULL},
    {"message", "what it means", COLUMN_TEXT, NEVER_NULL},
};

struct checker {
  const struct probe_set *set;
  struct probe_problems problems;
  struct map known; // from a kind and a GUID to its place in the list
};

static uint64_t key_of(enum probe_problem_kind kind, uint64_t guid) {
  return map_hash(&guid, sizeof guid, kind);
}

static bool is_known(const struct checker *checker, enum probe_problem_kind kind, uint64_t guid) {
  return map_get(&checker->known, key_of(kind, guid));
}

// Adds a problem. A repeat of the same kind and GUID only adds to the first one's probe count.
static void add(struct checker *checker, enum probe_problem_kind kind, uint64_t guid,
                uint64_t probes, const char *message) {
  VECTOR_FIND_OR_PUSH(&checker->problems.list, &checker->known, key_of(kind, guid),
                      (struct probe_problem){kind, guid, .message = message})
      ->probes += probes;
}

static void check_probes(struct checker *checker) {
  const struct probe_set *set = checker->set;
  struct map *counts = &checker->problems.probes_of;
  VECTOR_FOR_EACH(probe, &set->probes) {
    const struct probe_frame *frame = probes_frame(set, probe);
    const struct probe_record *record = &set->records.items[frame->record];
    map_count(counts, frame->guid);
    if (probe->is_outside)
      add(checker, PROBLEM_OUTSIDE, record->anchor, 1,
          record->state == RECORD_SPLIT
              ? "they are past its end, since the compiler ignored that it is split"
          : probe->symbol ? "they are outside its symbol, so their addresses are wrong"
                          : "they are in no function: its symbol or its code was removed");
    if (probe->is_garbled)
      add(checker, PROBLEM_GARBLED, frame->guid, 1,
          "LLVM 14's -enable-fs-discriminator overwrote the index or type of these calls, and "
          "maybe of others; build with a newer LLVM");
    if (probe->discriminator && !set->file->has_fs_marker && !set->file->is_stripped)
      add(checker, PROBLEM_DISCRIMINATOR, frame->guid, 1,
          "they have discriminators, but no __llvm_fs_discriminator__ symbol marks the file as "
          "flow-sensitive, so llvm-profgen will not mark its profile so");
  }
  VECTOR_FOR_EACH(frame, &set->frames)
    if (!probes_descriptor(set, frame->guid) &&
        !is_known(checker, PROBLEM_NO_DESCRIPTOR, frame->guid))
      add(checker, PROBLEM_NO_DESCRIPTOR, frame->guid, map_get(counts, frame->guid),
          "it has no descriptor, so no checksum tells whether a profile of it is stale");
}

static void check_records(struct checker *checker) {
  static const struct {
    enum probe_problem_kind kind;
    const char *message;
  } by_state[] = {
      [RECORD_GUESSED] = {PROBLEM_AMBIGUOUS, "several bodies or symbols of this name fit; the pair "
                                             "that is closest in size was taken"},
      [RECORD_SPLIT] = {PROBLEM_SPLIT,
                        "it is split, but all its probes are relative to the first part; build "
                        "without -fsplit-machine-functions and -fbasic-block-sections"},
      [RECORD_STALE] = {PROBLEM_STALE, "they are of a weak body that the linker replaced, and are "
                                       "left out; llvm-profgen counts them"},
      [RECORD_NO_SYMBOL] = {PROBLEM_NO_SYMBOL,
                            "the symbol that they are relative to was removed or renamed, as by "
                            "strip -x, so they are left out"},
  };
  uint64_t probes[] = {[PROBES_RELATIVE] = 0, [PROBES_ABSOLUTE] = 0};
  VECTOR_FOR_EACH(record, &checker->set->records) {
    probes[record->encoding] += record->probe_count;
    uint64_t root = checker->set->frames.items[record->frame].guid;
    if (record->state != RECORD_PLACED)
      add(checker, by_state[record->state].kind,
          probes_name(checker->set, record->anchor) ? record->anchor : root, record->probe_count,
          by_state[record->state].message);
  }
  if (!probes[PROBES_RELATIVE] || !probes[PROBES_ABSOLUTE])
    return;
  const char *message = arena_format(&checker->problems.arena,
                                     "%" PRIu64 " probes are absolute and %" PRIu64
                                     " relative, from old and new compilers; "
                                     "llvm-profgen may misplace them, but not after --rewrite",
                                     probes[PROBES_ABSOLUTE], probes[PROBES_RELATIVE]);
  VECTOR_PUSH(&checker->problems.list,
              (struct probe_problem){PROBLEM_MIXED, 0, probes[0] + probes[1], message, true});
}

static void add_collision(struct checker *checker, uint64_t guid, const char *message) {
  if (!is_known(checker, PROBLEM_COLLISION, guid))
    add(checker, PROBLEM_COLLISION, guid, map_get(&checker->problems.probes_of, guid), message);
}

static void check_collisions(struct checker *checker) {
  const struct probe_set *set = checker->set;
  VECTOR_FOR_EACH(descriptor, &set->descriptors) {
    const struct probe_descriptor *first = probes_descriptor(set, descriptor->guid);
    if (strcmp(first->name, descriptor->name) != 0)
      add_collision(
          checker, first->guid,
          arena_format(&checker->problems.arena, "%s has the same GUID", descriptor->name));
    // A weak function that the linker replaced still leaves its descriptor behind.
    else if (first->checksum != descriptor->checksum &&
             !is_known(checker, PROBLEM_STALE, first->guid))
      add_collision(checker, first->guid,
                    "functions of this name differ in control flow, and a profile would mix them; "
                    "if they are static, build with -funique-internal-linkage-names");
  }
  SCOPED(map) symbol_of = {0};
  VECTOR_FOR_EACH(probe, &set->probes) {
    const struct elf_symbol *symbol = probe->symbol;
    if (!symbol)
      continue;
    uint64_t other = map_get(&symbol_of, symbol->hash);
    if (!other)
      map_put(&symbol_of, symbol->hash, (uintptr_t)symbol);
    else if (other != (uintptr_t)symbol)
      add_collision(checker, symbol->hash,
                    "several functions have this name, and a profile would mix them; build with "
                    "-funique-internal-linkage-names, and give their sources different paths");
  }
}

DEFINE_ORDER(compare_problems, struct probe_problem, UP(kind), DOWN(probes), UP(guid))

static bool list_problems(struct request *request, const struct probe_set *set) {
  struct row_notes *notes = &request->notes;
  const char *path = request_text(request, "other");
  SCOPED(probe_inventory) other = {0};
  if (path && !probe_inventory_read(&other, path, request->error))
    return false;
  struct checker checker = {.set = set};
  struct probe_problems *problems = &checker.problems;
  check_probes(&checker);
  check_records(&checker);
  check_collisions(&checker);
  if (path)
    probe_match(set, &other, problems, notes);
  VECTOR_SORT(&problems->list, compare_problems);

  SCOPED(probe_functions) functions;
  probe_functions_start(&functions, set, request);
  size_t count = 0;
  VECTOR_FOR_EACH(problem, &problems->list) {
    static const struct probe_function none = {.is_selected = true};
    const struct probe_function *function =
        problem->is_of_file ? &none : probe_functions_get(&functions, problem->guid);
    count += function->is_selected;
    if (!function->is_selected)
      continue;
    const struct value row[COUNT_OF(columns)] = {
        value_text(kind_names[problem->kind]),
        value_unsigned(problem->probes),
        value_text(request->audience == FOR_A_TERMINAL ? function->label : function->source),
        value_text(function->symbol),
        value_text(function->guid),
        value_text(function->key),
        value_text(problem->message),
    };
    request_send(request, row);
  }
  const char *against = path ? arena_format(&notes->arena, ", against %s", other.path) : "";
  notes->title = arena_format(&notes->arena, "%s%s: %s problem%s", set->file->path, against,
                              count ? arena_format(&notes->arena, "%zu", count) : "no",
                              text_plural((int64_t)count));
  map_free(&checker.known);
  map_free(&problems->probes_of);
  VECTOR_FREE(&problems->list);
  arena_free(&problems->arena);
  request->check_failed = count > 0;
  return true;
}

static bool answer_check(struct request *request) {
  return probes_answer(request, list_problems);
}

const struct question question_probe_check = {
    .name = "probe-check",
    .purpose = "what is wrong with the pseudo probes of a binary",
    .command = "probes",
    .selected_by = "check",
    QUESTION_PARAMETERS(
        BINARY_OPERAND,
        {"other", "OLD-BINARY|PROFILE", "what the probes should match", .is_operand = true},
        PROBES_OF_FUNCTION,
        {"check", .help = "list what would spoil a profile; the status is 1 if anything would"}),
    .operand_advice = ONE_BINARY,
    .input = READS_NO_RECORDING,
    .is_local = true,
    .table_rows = PROBES_TABLE_ROWS,
    QUESTION_COLUMNS(columns),
    .answer = answer_check,
    .suggest = probes_suggest_function,
};
