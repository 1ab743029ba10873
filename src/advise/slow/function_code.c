#include "advise/slow/function_code.h"

#include "advise/slow/wide_operations.h"
#include "advise/verdict.h"
#include "base/text.h"
#include "model/remark_rank.h"
#include "model/syntax.h"
#include "model/timeline.h"
#include "model/tree.h"
#include "store/code_block.h"
#include "store/trust.h"

enum {
  LEAST_EXPANDED_BYTES = 2000,
  BYTES_IF_EXPANDED = 30, // for each IR instruction; ordinary code has 3 to 6
  LEAST_PIECES = 16,
  LEAST_RECORDS = 1000,
  LEAST_DEBUG_NS = 50000000,
};

struct examination {
  struct study *study;
  struct arena *arena;
  int64_t module, process, instructions, code_bytes;
  const char *symbol;
  bool is_rust;

  // In the result of compiling it again.
  struct database *result;
  int64_t function;
  uint32_t heaviest_line; // where most of its code is from, in whatever file

  struct code_findings findings;
};

// ---- The line that most of the code is from

static bool is_own(struct examination *examination, const char *path) {
  const char *shown = path ? study_path(examination->study, examination->result, path) : NULL;
  return shown && !remark_file_is_foreign(&(struct stored_file){.path = shown, .shown = shown});
}

// The operation is in a library's function that was inlined. The block does not have the line of
// that call, so this looks for the function's name in the user's function that made the call.
static void place_call(struct examination *examination, const struct code_block *block,
                       const struct code_site *library) {
  VECTOR_FOR_EACH(row, &block->rows) {
    const char *path = code_block_text(block, row->file);
    if (row->function != examination->function || row->site != library->parent || !row->line ||
        !is_own(examination, path))
      continue;
    struct code_findings *findings = &examination->findings;
    findings->path = study_path(examination->study, examination->result, path);
    findings->line = row->line;
    const struct source *source =
        study_source(examination->study, examination->process, findings->path);
    const char *callee = code_block_text(block, library->callee);
    if (!source || !callee)
      return;
    struct node caller =
        node_around(tree_node_at(source, source_offset(source, row->line, 0)), FUNCTION_TYPES);
    struct span call =
        syntax_find(source, node_span(node_field(caller, "body")),
                    study_bare_name(examination->arena, short_name(examination->arena, callee)));
    findings->line = call.end ? source_line_at(source, call.start) : row->line;
    return;
  }
}

static void place_in_block(struct examination *examination, const struct code_block *block) {
  const struct code_row *heaviest = NULL;
  VECTOR_FOR_EACH(row, &block->rows)
    if (row->function == examination->function && row->file && row->line &&
        (!heaviest || row->bytes > heaviest->bytes))
      heaviest = row;
  if (!heaviest)
    return;
  examination->heaviest_line = heaviest->line;
  const char *path = code_block_text(block, heaviest->file);
  if (is_own(examination, path) || !heaviest->site) {
    examination->findings.path = study_path(examination->study, examination->result, path);
    examination->findings.line = heaviest->line;
    return;
  }
  const struct code_site *site = &block->sites.items[heaviest->site - 1];
  while (site->parent &&
         !is_own(examination, code_block_text(block, block->sites.items[site->parent - 1].file)))
    site = &block->sites.items[site->parent - 1];
  place_call(examination, block, site);
}

static void find_heaviest_line(struct examination *examination) {
  SCOPED(packer) packer = {0};
  SCOPED(code_block) block = {0};
  SQL_FOR_EACH(row, examination->result,
               "SELECT data FROM code_block JOIN function f USING (module_id) WHERE f.id = ?",
               examination->function)
    if (code_block_decode(&packer, column_bytes(row, 0), &block))
      place_in_block(examination, &block);
}

// ---- The findings

static struct wide_operation widest_operation(struct examination *examination,
                                              const struct ir_text *text) {
  struct wide_operation widest = {0};
  VECTOR_FOR_EACH(line, &text->lines) {
    if (!ir_starts_instruction(line->text.bytes) ||
        (examination->heaviest_line && line->mark.line != examination->heaviest_line))
      continue;
    struct wide_operation operation = wide_operation_of(examination->arena, line->text);
    widest = operation.pieces > widest.pieces ? operation : widest;
  }
  return widest.pieces >= LEAST_PIECES || examination->heaviest_line ? widest
                                                                     : (struct wide_operation){0};
}

static void describe_expansion(struct examination *examination, struct wide_operation operation) {
  struct code_findings *findings = &examination->findings;
  const char *where =
      findings->path ? arena_format(examination->arena, " at %s:%u", findings->path, findings->line)
                     : "";
  findings->expansion = arena_format(
      examination->arena,
      "%s%s expands in the back end: %s IR instruction%s became %s bytes of machine code",
      operation.name   ? operation.name
      : findings->path ? "the code"
                       : "its code",
      where, text_count(examination->instructions).text, text_plural(examination->instructions),
      text_count(examination->code_bytes).text);
  findings->expansion_advice = operation.name
                                   ? operation.advice
                                   : "look for a very wide value, and work on its parts in a loop";
}

static void count_debug_records(struct examination *examination, const struct ir_text *text) {
  int64_t records = 0, instructions = 0;
  VECTOR_FOR_EACH(line, &text->lines) {
    records += ir_is_debug_record(line->text.bytes);
    instructions += ir_starts_instruction(line->text.bytes);
  }
  if (records < LEAST_RECORDS || records <= instructions)
    return;
  struct code_findings *findings = &examination->findings;
  findings->debug_share = (double)records / (double)(records + instructions);
  findings->debug = arena_format(examination->arena,
                                 "it has %s debug records for %s instructions: they track the "
                                 "values of its variables, and of those in every inlined call",
                                 text_count(records).text, text_count(instructions).text);
  findings->debug_advice =
      examination->is_rust
          ? "build this crate with `debug = \"line-tables-only\"`"
          : "mark it `__attribute__((nodebug))`, or compile this file with -gline-tables-only";
}

// Reads the function as the optimizer left it. False if the result does not have it.
static bool read_optimized(struct examination *examination, struct ir_text *text) {
  examination->function =
      SQL_RUN(examination->result,
              "SELECT function_id FROM history ORDER BY stage DESC, rowid DESC LIMIT 1");
  struct history_source source = {.database = examination->result};
  SCOPED(timeline) timeline = {0};
  timeline_extend(&timeline, &source, examination->function);
  if (timeline.moments.count)
    timeline_read(&timeline, timeline_optimized(&timeline), IR_WITH_DEBUG | IR_LITERAL, text);
  return timeline.moments.count;
}

static bool describes_variables(const char *command) {
  const char *kind = strstr(command, "-debug-info-kind=");
  return (kind && !text_after(kind, "-debug-info-kind=line-")) || strstr(command, "debuginfo=2") ||
         strstr(command, "debuginfo=full") || (!kind && strstr(command, " -g "));
}

struct code_findings function_code_examine(struct study *study, int64_t function, size_t *tries) {
  struct examination examination = {study, .arena = &study->notes->arena};
  bool may_have_records = false, can_compile = false, has_input = false;
  SQL_FOR_EACH(
      row, study->recording,
      "SELECT module_id, process_id, s.text, instructions_after, code_bytes, host = 'rustc',"
      " coalesce(frontend_command, command), self_ns, host IN ('clang', 'rustc'),"
      " module_id IN (SELECT module_id FROM input WHERE bytes) FROM function f"
      " JOIN symbol s ON s.id = symbol_id JOIN module m ON m.id = module_id"
      " JOIN process p ON p.id = process_id WHERE f.id = ? AND cycle_size = 0",
      function) {
    examination.module = column_integer(row, 0);
    examination.process = column_integer(row, 1);
    examination.symbol = column_copy(row, 2, examination.arena);
    examination.instructions = column_integer(row, 3);
    examination.code_bytes = column_integer(row, 4);
    examination.is_rust = column_integer(row, 5);
    may_have_records = examination.instructions > 0 && describes_variables(column_text(row, 6)) &&
                       column_integer(row, 7) >= LEAST_DEBUG_NS;
    can_compile = column_integer(row, 8) && trust_process(study->recording, examination.process);
    has_input = column_integer(row, 9);
  }
  bool expands = examination.instructions > 0 && examination.code_bytes >= LEAST_EXPANDED_BYTES &&
                 examination.code_bytes / BYTES_IF_EXPANDED >= examination.instructions;
  struct wide_operation operation = {0};
  if ((expands || may_have_records) && *tries && (can_compile || has_input)) {
    --*tries;
    struct settings settings = {.collect = COLLECT_IR | (expands ? COLLECT_BYTES : 0),
                                .ir.symbols = {map_hash_string(examination.symbol, 0)}};
    bool needs_compiler =
        can_compile && (!has_input || (expands && !study_has_locations(study, examination.module)));
    SCOPED(replay) replay = {0};
    SCOPED(ir_text) text = {0};
    examination.result = &replay.result;
    if (study_compile_again(study, examination.module, &settings, needs_compiler, &replay) &&
        read_optimized(&examination, &text)) {
      find_heaviest_line(&examination);
      operation = expands ? widest_operation(&examination, &text) : operation;
      count_debug_records(&examination, &text);
    }
  }
  if (expands)
    describe_expansion(&examination, operation);
  return examination.findings;
}
