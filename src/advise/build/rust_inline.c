// A large Rust function with #[inline] is compiled in each codegen unit that uses it, and one with
// #[inline(always)] at each call. Without the attribute it is compiled once.
#include "advise/build/crates.h"

#include "base/text.h"
#include "model/syntax.h"

enum { LARGE_INSTRUCTIONS = 200 };

static struct node inline_attribute(struct node function) {
  for (struct node above = node_previous(function);
       node_is(above, "attribute_item line_comment block_comment"); above = node_previous(above))
    if (node_text_is(above, "#[inline] #[inline(always)]"))
      return above;
  return (struct node){0};
}

// A generic function is compiled where it is used, whatever its attributes.
static bool is_generic(struct node function) {
  struct node lists[] = {node_field(function, "type_parameters"),
                         node_field(node_around(function, "impl_item"), "type_parameters")};
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    NODE_FOR_EACH_CHILD(generic, lists[i])
      if (!node_is(generic, "lifetime"))
        return true;
  return node_exists(node_find(node_field(function, "parameters"), "abstract_type")) ||
         node_exists(node_around(function, "trait_item"));
}

// The name of the type whose `impl` a node is in, or none.
static struct node type_around(struct node node) {
  return node_find(node_field(node_around(node, "impl_item"), "type"), "type_identifier");
}

// Counts the calls of the function in its own file, since the recording has no count. A call of a
// method on another value than `self` is left out, because that may be of any type.
static int64_t count_calls(struct arena *arena, struct node function) {
  const struct source *source = function.source;
  const char *name = node_text(arena, node_field(function, "name"));
  const char *type = node_text(arena, type_around(function));
  int64_t count = 0;
  for (struct span found = {0};
       (found = syntax_find(source, (struct span){found.end, source->text.length}, name)).end;) {
    struct node word = tree_node_at(source, found.start), outer = node_parent(word);
    if (source->code[found.end] != '(' || node_is(outer, "function_item"))
      continue;
    const char *owner =
        node_is(outer, "scoped_identifier")  ? node_text(arena, node_field(outer, "path"))
        : node_is(outer, "field_expression") ? node_text(arena, node_field(outer, "value"))
                                             : "";
    if (text_is_listed(" self Self ", owner, strlen(owner)))
      owner = node_text(arena, type_around(word));
    count += strcmp(owner, type) == 0;
  }
  return count;
}

static double time_per_instruction(struct build_survey *survey, int64_t process) {
  int64_t instructions =
      SQL_RUN(survey->recording,
              "SELECT total(instructions_before) FROM module m JOIN function ON"
              " module_id = m.id WHERE process_id = ? AND phase NOT GLOB '*-lto'",
              process);
  return (double)cost_of_process(&survey->cost, process)->llvm_ns / (double)MAX(instructions, 1);
}

static void propose_removal(struct build_survey *survey, int64_t symbol, const char *name,
                            struct node function) {
  struct node attribute = inline_attribute(function);
  if (!node_exists(attribute) || is_generic(function))
    return;
  const struct source *source = function.source;
  uint32_t line = source_line_at(source, node_span(attribute).start);
  struct build_change change = {
      "inline", source->file->shown, line,
      .advice = arena_format(survey->arena, "remove %s", node_text(survey->arena, attribute)),
      .promise = "its callers may no longer inline it, so time the program if it is hot"};
  int64_t calls = node_text_is(attribute, "#[inline]") ? 0 : count_calls(survey->arena, function);
  int64_t copies = 0;
  SQL_FOR_EACH(row, survey->recording,
               "SELECT process_id, count(*), avg(self_ns), max(instructions_before) FROM function"
               " JOIN module m ON m.id = module_id WHERE symbol_id = ? AND cycle_size = 0"
               " AND phase NOT GLOB '*-lto' GROUP BY process_id ORDER BY 1",
               symbol) {
    int64_t process = column_integer(row, 0);
    int64_t count = MAX(column_integer(row, 1), copies ? 0 : calls);
    // The time for an inlined copy is charged to its caller, so that goes by the size.
    double each_ns = calls ? (double)column_integer(row, 3) * time_per_instruction(survey, process)
                           : (double)column_integer(row, 2);
    VECTOR_PUSH(&change.claims,
                (struct claim){process, COST_LLVM, (int64_t)(each_ns * (double)(count - !copies))});
    copies += count;
  }
  change.cause =
      arena_format(survey->arena, "`%s` is compiled %s%lld times because of %s", name,
                   calls ? "about " : "", (long long)copies, node_text(survey->arena, attribute));
  struct span whole = {source_line(source, line).start, source_line(source, line + 1).start};
  const char *rest = source->text.bytes + node_span(attribute).end;
  bool is_alone = source_offset(source, line, 0) == node_span(attribute).start &&
                  strchr("\r\n", rest[strspn(rest, " \t")]);
  VECTOR_PUSH(&change.splices,
              (struct splice){source, is_alone ? whole : node_span(attribute), ""});
  survey_add(survey, change);
}

void propose_less_inlining(struct build_survey *survey) {
  SCOPED_CRATES crates = {0};
  if (survey->is_local)
    crate_list_read(&crates, survey);
  if (!crates.count)
    return;
  // Those that have several copies, or that were inlined into all their callers.
  SQL_FOR_EACH(
      row, survey->recording,
      "SELECT symbol_id, source_name(s.text) FROM function JOIN module m ON m.id = module_id"
      " JOIN symbol s ON s.id = symbol_id WHERE instructions_before >= ?"
      " AND phase NOT GLOB '*-lto' GROUP BY symbol_id"
      " HAVING count(*) > 1 OR max(instructions_after) IS NULL",
      LARGE_INSTRUCTIONS)
    propose_removal(survey, column_integer(row, 0), column_text(row, 1),
                    crate_find_function(survey, &crates, column_text(row, 1)));
}
