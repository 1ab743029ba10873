#include "advise/checks.h"

#include "advise/remedy.h"
#include "base/path.h"
#include "base/text.h"
#include "model/timeline.h"

#include <ctype.h>

enum check_kind checks_kind_of(struct slice callee) {
  static const struct {
    const char *part;
    enum check_kind kind;
  } panics[] = {
      {"panic_bounds_check", CHECK_BOUNDS}, {"slice_index_fail", CHECK_BOUNDS},
      {"index_len_fail", CHECK_BOUNDS},     {"index_order_fail", CHECK_BOUNDS},
      {".outOfBounds", CHECK_BOUNDS},       {".startGreaterThanEnd", CHECK_BOUNDS},
      {"add_overflow", CHECK_OVERFLOW},     {"sub_overflow", CHECK_OVERFLOW},
      {"mul_overflow", CHECK_OVERFLOW},     {"neg_overflow", CHECK_OVERFLOW},
      {"shl_overflow", CHECK_OVERFLOW},     {"shr_overflow", CHECK_OVERFLOW},
      {".integerOverflow", CHECK_OVERFLOW}, {".integerOutOfBounds", CHECK_OVERFLOW},
  };
  for (size_t i = 0; i < COUNT_OF(panics); i++)
    if (memmem(callee.bytes, callee.length, panics[i].part, strlen(panics[i].part)))
      return panics[i].kind;
  return CHECK_KINDS;
}

// ---- The blocks of a function

struct block {
  VECTOR(struct block *) successors, predecessors;
  enum check_kind panic; // of the function that it calls
  bool is_here;          // it has an instruction from the subject's lines
  uint32_t branch_line;  // of its last instruction, if that is from those lines
  enum { UNSEEN, OPEN, DONE } visit;
  VECTOR(struct block *) latches; // the blocks that branch back to it, if it heads a loop
  const struct block *loop;       // the header of the last loop that it was found to be in
};

struct graph {
  VECTOR(struct block *) blocks; // the entry first
  struct map by_label;
};

static void graph_free(struct graph *graph) {
  VECTOR_FOR_EACH(block, &graph->blocks) {
    VECTOR_FREE(&(*block)->successors);
    VECTOR_FREE(&(*block)->predecessors);
    VECTOR_FREE(&(*block)->latches);
    free(*block);
  }
  VECTOR_FREE(&graph->blocks);
  map_free(&graph->by_label);
}

static struct block *block_named(struct graph *graph, const char *label) {
  size_t length = *label == '"' ? 1 + strcspn(label + 1, "\"\n") : strcspn(label, " ,:\n");
  struct block *block = map_pointer(&graph->by_label, map_hash(label, length, 0));
  if (!block) {
    block = memory_allocate(1, sizeof *block);
    block->panic = CHECK_KINDS;
    VECTOR_PUSH(&graph->blocks, block);
    map_put(&graph->by_label, map_hash(label, length, 0), (uintptr_t)block);
  }
  return block;
}

static void read_graph(struct graph *graph, const struct ir_text *text, const string_list *files,
                       const struct vector_subject *subject) {
  struct block *block = NULL;
  VECTOR_FOR_EACH(line, &text->lines) {
    const char *at = line->text.bytes, *end = at + line->text.length;
    if (at == end || *at == ';' || *at == '}' || text_after(at, "define "))
      continue;
    if (*at != ' ' || !block) // the entry block may have no label
      block = block_named(graph, at);
    struct log_mark mark = line->mark;
    bool is_here =
        mark.file && mark.file <= files->count && mark.line >= subject->lines.first &&
        mark.line <= subject->lines.last &&
        strcmp(path_basename(files->items[mark.file - 1]), path_basename(subject->path)) == 0;
    block->is_here |= is_here;
    block->branch_line = mark.instruction ? (is_here ? mark.line : 0) : block->branch_line;
    const char *callee = memchr(at, '@', line->text.length);
    if (callee && block->panic == CHECK_KINDS)
      block->panic = checks_kind_of((struct slice){callee, (size_t)(end - callee)});
    while ((at = memmem(at, (size_t)(end - at), "label %", strlen("label %")))) {
      struct block *successor = block_named(graph, at += strlen("label %"));
      VECTOR_PUSH(&block->successors, successor);
      VECTOR_PUSH(&successor->predecessors, block);
    }
  }
}

// A depth-first search, without recursion since a function may have very many blocks.
static void find_latches(struct block *entry) {
  struct step {
    struct block *block;
    size_t next;
  };
  SCOPED_VECTOR(struct step) path = {0};
  VECTOR_PUSH(&path, (struct step){entry, 0});
  while (path.count) {
    struct step *step = VECTOR_LAST(&path);
    struct block *block = step->block;
    block->visit = step->next < block->successors.count ? OPEN : DONE;
    if (block->visit == DONE) {
      path.count--;
      continue;
    }
    struct block *successor = block->successors.items[step->next++];
    if (successor->visit == OPEN)
      VECTOR_PUSH(&successor->latches, block);
    else if (successor->visit == UNSEEN)
      VECTOR_PUSH(&path, (struct step){successor, 0});
  }
}

// ---- Counting

static void count_exit(struct checks *checks, const struct block *from, const struct block *to) {
  // Loops that share a panic each have a block or two of their own on the way to it.
  for (int step = 0; step < 4 && to->panic == CHECK_KINDS && to->successors.count == 1; step++)
    to = to->successors.items[0];
  if (to->panic == CHECK_KINDS)
    return;
  checks->counts[to->panic]++;
  size_t slot = 0;
  while (slot < COUNT_OF(checks->lines) - 1 && checks->lines[slot] &&
         checks->lines[slot] != from->branch_line)
    slot++;
  checks->lines[slot] = from->branch_line;
}

// Nothing is counted unless it is an innermost loop from the subject's lines.
static struct checks count_in_loop(struct block *header) {
  SCOPED_VECTOR(struct block *) body = {0};
  bool is_here = false;
  header->loop = header;
  VECTOR_PUSH(&body, header);
  for (size_t i = 0; i < body.count; i++) {
    struct block *block = body.items[i];
    if (i && block->latches.count)
      return (struct checks){0};
    is_here |= block->is_here;
    size_t count = i ? block->predecessors.count : block->latches.count;
    for (struct block **earlier = i ? block->predecessors.items : block->latches.items; count--;
         earlier++)
      if ((*earlier)->loop != header) {
        (*earlier)->loop = header;
        VECTOR_PUSH(&body, *earlier);
      }
  }
  struct checks checks = {.is_counted = is_here};
  VECTOR_FOR_EACH(block, &body)
    VECTOR_FOR_EACH(successor, &(*block)->successors)
      if (is_here && (*successor)->loop != header)
        count_exit(&checks, *block, *successor);
  return checks;
}

static unsigned total_of(const struct checks *checks) {
  return checks->counts[CHECK_BOUNDS] + checks->counts[CHECK_OVERFLOW];
}

// The IR is taken as the vectorizer got it. Later, unrolling would copy the checks.
static void count_in_history(struct checks *most, struct timeline *timeline,
                             const struct vector_subject *subject) {
  size_t before = 0;
  for (size_t i = 1; i < timeline->moments.count; i++)
    if (strcmp(timeline->moments.items[i].pass, "LoopVectorizePass") == 0)
      before = i - 1;
  if (!before)
    return;
  SCOPED(ir_text) text = {0};
  SCOPED(graph) graph = {0};
  timeline_read(timeline, before, IR_LITERAL, &text);
  read_graph(&graph, &text,
             &timeline->stages.items[timeline->moments.items[before].stage].list.files, subject);
  if (graph.blocks.count)
    find_latches(graph.blocks.items[0]);
  VECTOR_FOR_EACH(block, &graph.blocks) {
    struct checks each = (*block)->latches.count ? count_in_loop(*block) : (struct checks){0};
    if (each.is_counted && (!most->is_counted || total_of(&each) > total_of(most)))
      *most = each;
  }
}

// ThinLTO adds ".llvm.HASH" to a symbol, and any edit changes that hash. So the function is
// selected by a pattern for the end of the rest.
static void select_function(struct ir_settings *wanted, const char *symbol, size_t length) {
  enum { ENOUGH = 40 };
  size_t count = 0;
  for (size_t at = length - MIN(length, ENOUGH); at < length; at++)
    wanted->filter[count++] = isalnum((unsigned char)symbol[at]) ? symbol[at] : '.';
  snprintf(wanted->filter + count, sizeof wanted->filter - count, "(\\.llvm\\.[0-9]+)?$");
}

struct checks checks_by_replay(struct replay *replay, const struct vector_subject *subject) {
  const char *suffix = strstr(subject->symbol, ".llvm.");
  size_t length = suffix ? (size_t)(suffix - subject->symbol) : strlen(subject->symbol);
  replay->settings = (struct settings){.collect = COLLECT_IR | COLLECT_DIGESTS};
  select_function(&replay->settings.ir, subject->symbol, length);
  replay->is_cached = replay->recompile.accepts_other_modules = true;
  struct checks most = {0};
  // The IR that the portable tier has LLVM print has no lines.
  if (!rerun_identify(&replay->job, IGNORE_ERROR) || replay->is_portable ||
      !rerun_run(&replay->job, IGNORE_ERROR) || !replay->result.handle)
    return most;
  struct history_source source = {.database = &replay->result};
  SQL_FOR_EACH(
      row, &replay->result,
      "SELECT DISTINCT f.id FROM history JOIN function f ON f.id = function_id"
      " JOIN symbol s ON s.id = symbol_id WHERE text = ?1 OR instr(text, ?1 || '.llvm.') = 1",
      arena_copy(&replay->job.arena, subject->symbol, length)) {
    SCOPED(timeline) timeline = {0};
    timeline_extend(&timeline, &source, column_integer(row, 0));
    count_in_history(&most, &timeline, subject);
  }
  return most;
}

// ---- In words

const char *checks_describe(struct arena *arena, const unsigned counts[CHECK_KINDS]) {
  static const char *const names[] = {[CHECK_BOUNDS] = "bounds", [CHECK_OVERFLOW] = "overflow"};
  const char *text = NULL;
  for (size_t kind = 0; kind < CHECK_KINDS; kind++)
    if (counts[kind])
      text = arena_format(arena, "%s%s%u %s check%s", text ? text : "", text ? " and " : "",
                          counts[kind], names[kind], text_plural(counts[kind]));
  return text;
}

const char *checks_removed(const struct trial *trial) {
  struct verdict *verdict = trial->draft->verdict;
  const struct replay *first = trial->after;
  if (!verdict->checks.is_counted || !total_of(&verdict->checks))
    return NULL;
  SCOPED(replay) replay = recompile_of(first->recording, first->module, first->job.options);
  replay.recompile.cached_under = first->recompile.cached_under;
  VECTOR_APPEND(&replay.recompile.edits, &first->recompile.edits);
  VECTOR_APPEND(&replay.recompile.flags, &first->recompile.flags);
  struct vector_subject subject = verdict_vector_subject(verdict);
  subject.lines = draft_lines(trial->draft);
  struct checks now = checks_by_replay(&replay, &subject);
  if (!now.is_counted || total_of(&now) >= total_of(&verdict->checks))
    return NULL;
  const char *left = checks_describe(&verdict->arena, now.counts);
  return arena_format(&verdict->arena, "%s in each iteration, where it had %s",
                      left ? left : "no checks",
                      checks_describe(&verdict->arena, verdict->checks.counts));
}
