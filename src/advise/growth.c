#include "advise/growth.h"

#include "advise/slow/inline_graph.h"
#include "advise/verdict.h"
#include "base/path.h"
#include "base/text.h"

#include <math.h>

enum { MOST_NAMED = 3, LEAST_UNROLLING = 16, LEAST_GROWTH = 100, LEAST_FORCED = 1000 };

static const char *where(struct arena *arena, const struct note *note) {
  struct spot place = note_place(note, NULL);
  return place.file && place.line
             ? arena_format(arena, " at %s:%u", path_basename(place.file->path), place.line)
             : "";
}

static bool has_grown(const struct growth_subject *subject) {
  return subject->after - subject->before >= LEAST_GROWTH + subject->before / 4;
}

static const char *sizes_of(struct arena *arena, const struct growth_subject *subject) {
  return arena_format(arena, "from %s to %s instructions", text_count(subject->before).text,
                      text_count(subject->after).text);
}

static struct figure count_of(double count) {
  return text_count((int64_t)(count + 0.5));
}

static struct inlining_finding describe_tree(struct arena *arena, const char *growth,
                                             struct inline_tree tree) {
  double factor = pow(tree.leaf->copies / tree.top->copies, 1.0 / tree.levels);
  struct spot place = tree.cut->defined;
  return (struct inlining_finding){
      arena_format(arena,
                   "it grew %s by inlining a tree of calls, which %s at each of %u levels: from "
                   "`%s` down to %s copies of `%s`",
                   growth,
                   fabs(factor - 2) < 0.1 ? "doubles"
                                          : arena_format(arena, "grows %.2g times", factor),
                   tree.levels, short_name(arena, tree.top->symbol),
                   count_of(tree.leaf->copies).text, short_name(arena, tree.leaf->symbol)),
      arena_format(
          arena, "cut the tree in the middle: mark `%s`%s as never to be inlined",
          short_name(arena, tree.cut->symbol),
          place.file ? arena_format(arena, " at %s:%u", path_basename(place.file->path), place.line)
                     : ""),
      place};
}

struct share {
  const struct inlined_call *call;
  double weight;
};

DEFINE_ORDER(heaviest_first, struct share, DOWN(weight), UP(call->callee))

// Names the heaviest of the functions that the root calls itself.
static const char *list_callees(struct arena *arena, const struct inline_graph *graph) {
  const struct inlined_function *root = graph->functions.items;
  SCOPED_VECTOR(struct share) shares = {0};
  VECTOR_FOR_EACH(call, &root->calls)
    VECTOR_PUSH(&shares, (struct share){call, call->count * root[call->callee].weight});
  VECTOR_SORT(&shares, heaviest_first);
  const char *text = "";
  for (size_t i = 0;
       i < shares.count && i < MOST_NAMED && shares.items[i].weight >= root->weight / 50; i++) {
    const struct inlined_call *call = shares.items[i].call;
    const char *place = where(arena, call->first);
    text = arena_format(arena, "%s%s`%s` (%s call%s%s%s)", text, i ? ", " : ", most of all from ",
                        short_name(arena, call->first->callee), count_of(call->count).text,
                        text_plural((int64_t)call->count),
                        call->count > 1 && place[0] ? ", one" : "", place);
  }
  return text;
}

struct inlining_finding growth_by_inlining(struct arena *arena,
                                           const struct growth_subject *subject) {
  SCOPED(inline_graph) graph =
      inline_graph_of(subject->database, subject->evidence, subject->module, subject->symbol);
  double calls = 0, added = graph.functions.items[0].weight - (double)subject->before;
  double forced = 0;
  VECTOR_FOR_EACH(call, &graph.functions.items[0].calls) {
    const struct inlined_function *callee = &graph.functions.items[call->callee];
    calls += call->count;
    forced += callee->is_forced ? call->count * callee->weight : 0;
  }
  bool is_much = subject->after
                     ? has_grown(subject) && added >= (double)(subject->after - subject->before) / 2
                     : added > 4 * (double)subject->before + LEAST_GROWTH;
  const char *growth = has_grown(subject) ? sizes_of(arena, subject) : "many times over";
  // A tree is slow to optimize even if it folds to nothing in the end.
  struct inline_tree tree = inline_graph_find_tree(&graph);
  if (tree.levels)
    return describe_tree(arena, growth, tree);
  // always_inline copies a body before it is simplified, so each copy has to be simplified.
  if (!is_much && forced < 2 * (double)subject->before + LEAST_FORCED)
    return (struct inlining_finding){0};
  return (struct inlining_finding){
      arena_format(arena, "it grew %s by inlining %s call%s%s", growth, count_of(calls).text,
                   text_plural((int64_t)calls), list_callees(arena, &graph)),
      .advice = "keep those callees from being inlined where they are not hot"};
}

const char *growth_by_unrolling(struct arena *arena, const struct growth_subject *subject) {
  const struct note *most = NULL;
  int64_t loops = 0, copies = 0;
  VECTOR_FOR_EACH(note, &evidence_of_function(subject->evidence, subject->symbol)->notes) {
    if ((*note)->unroll_count < 2 || (*note)->unroll_count > INT32_MAX)
      continue;
    loops++;
    copies += (*note)->unroll_count;
    most = most && most->unroll_count >= (*note)->unroll_count ? most : *note;
  }
  // A copy of a loop's body seldom has more instructions than this.
  enum { LARGE_BODY = 100 };
  if (!most || !has_grown(subject) || copies < LEAST_UNROLLING ||
      copies * LARGE_BODY < subject->after - subject->before)
    return NULL;
  return arena_format(arena, "it grew %s with unrolling: the loop%s was copied %s times%s",
                      sizes_of(arena, subject), where(arena, most),
                      text_count(most->unroll_count).text,
                      loops > 1 ? arena_format(arena, ", and %lld more loop%s unrolled",
                                               (long long)loops - 1, loops > 2 ? "s were" : " was")
                                : "");
}
