#include "advise/growth.h"

#include "advise/verdict.h"
#include "base/path.h"
#include "base/text.h"

enum { MOST_NAMED = 3, DEEPEST_CALL = 200, LEAST_UNROLLING = 16, LEAST_GROWTH = 100 };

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

// A callee's weight is its instruction count plus the weights of all that was inlined into it. That
// overstates what is left after optimizing, but is good enough to rank the callees.
struct scales {
  const struct evidence *evidence;
  struct map own, whole; // instructions plus one, by the hash of a symbol
};

static uint64_t weigh(struct scales *scales, const char *symbol, unsigned depth) {
  uint64_t key = map_hash_string(symbol, 0), weight = map_get(&scales->whole, key);
  if (weight || depth == DEEPEST_CALL)
    return weight;
  weight = map_get(&scales->own, key);
  map_put(&scales->whole, key, weight += !weight); // stored early, to stop at recursive calls
  VECTOR_FOR_EACH(call, &evidence_of_function(scales->evidence, symbol)->notes)
    if ((*call)->outcome == OUTCOME_INLINED && (*call)->callee && weight < UINT32_MAX)
      weight += weigh(scales, (*call)->callee, depth + 1);
  map_put(&scales->whole, key, weight);
  return weight;
}

struct share {
  const struct note *first;
  int64_t count;
  uint64_t weight;
};

typedef VECTOR(struct share) share_list;

DEFINE_ORDER(heaviest_first, struct share, DOWN(weight), strcmp(a->first->callee, b->first->callee))

static share_list weigh_callees(const struct growth_subject *subject) {
  struct scales scales = {.evidence = subject->evidence};
  SQL_FOR_EACH(row, subject->database,
               "SELECT text, instructions_before FROM function JOIN symbol ON symbol.id = symbol_id"
               " WHERE module_id = ? AND instructions_before BETWEEN 0 AND 1e9",
               subject->module)
    map_put(&scales.own, column_hash(row, 0), (uint64_t)column_integer(row, 1) + 1);
  share_list shares = {0};
  SCOPED(map) numbers = {0};
  VECTOR_FOR_EACH(call, &evidence_of_function(subject->evidence, subject->symbol)->notes) {
    if ((*call)->outcome != OUTCOME_INLINED || !(*call)->callee)
      continue;
    struct share *share = VECTOR_FIND_OR_PUSH(
        &shares, &numbers, map_hash_string((*call)->callee, 0), (struct share){*call, 0, 0});
    share->count++;
    share->weight += weigh(&scales, (*call)->callee, 0);
  }
  VECTOR_SORT(&shares, heaviest_first);
  map_free(&scales.own);
  map_free(&scales.whole);
  return shares;
}

const char *growth_by_inlining(struct arena *arena, const struct growth_subject *subject) {
  share_list shares = weigh_callees(subject);
  int64_t calls = 0;
  uint64_t weight = 0;
  VECTOR_FOR_EACH(share, &shares) {
    calls += share->count;
    weight += share->weight;
  }
  bool is_much = subject->after ? has_grown(subject) &&
                                      weight >= (uint64_t)(subject->after - subject->before) / 2
                                : weight > 4 * (uint64_t)subject->before + LEAST_GROWTH;
  const char *text = NULL;

  for (size_t i = 0;
       is_much && i < shares.count && i < MOST_NAMED && shares.items[i].weight >= weight / 50;
       i++) {
    const struct share *share = &shares.items[i];
    text = arena_format(arena, "%s%s`%s` (%s call%s%s%s)", text ? text : "", text ? ", " : "",
                        short_name(arena, share->first->callee), text_count(share->count).text,
                        text_plural(share->count),
                        share->count > 1 && where(arena, share->first)[0] ? ", one" : "",
                        where(arena, share->first));
  }

  VECTOR_FREE(&shares);
  if (!is_much)
    return NULL;
  return arena_format(arena, "it grew %s by inlining %s call%s%s%s",
                      subject->after ? sizes_of(arena, subject) : "many times over",
                      text_count(calls).text, text_plural(calls), text ? ", most of all from " : "",
                      text ? text : "");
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
