// Finds the lines of a recorded text in an edited one. A diff would not do: where several matches
// are possible it picks one, and source code is full of equal lines such as `for (i = 0; ...)`.
//
// A *run* is a stretch of lines that both texts have. It grows in both directions from the start of
// the texts, from their end, or from two lines in a row that occur just once in each. So a function
// that was moved is found too. Then the doubtful lines are dropped:
//
// - a line that two runs claim, as when a function was duplicated;
// - the lines at the ends of a run whose text is also in a line without a match. If one of two
//   equal lines at the edge of an edit was deleted, nothing tells which.
#include "front/lsp/lines.h"

#include <ctype.h>

// Lines count from 1 here. Line 0 stands for the start of the text, and `count + 1` for its end.
struct side {
  const struct lines *lines;
  size_t count;
  uint64_t *hashes;
  unsigned char *claims; // by how many runs; never more than 2
  struct map pairs;      // the first line of each pair of lines, from 1
};

struct run {
  size_t old, new, length;
};

enum { START_HASH = 1, END_HASH = 2 };

static uint64_t hash_of_pair(const struct side *side, size_t line) {
  return map_mix(map_mix(0, side->hashes[line]), side->hashes[line + 1]);
}

static struct side side_of(const struct lines *lines) {
  size_t count = lines->starts.count;
  struct side side = {lines, count, memory_allocate(count + 2, sizeof *side.hashes),
                      .claims = memory_allocate(count + 2, 1)};
  side.hashes[0] = START_HASH;
  side.hashes[count + 1] = END_HASH;
  for (size_t line = 1; line <= count; line++)
    side.hashes[line] = lines_hash(lines_get(lines, line - 1));
  for (size_t line = 0; line <= count; line++)
    map_offer(&side.pairs, hash_of_pair(&side, line), line + 1);
  return side;
}

static void side_free(struct side *side) {
  free(side->hashes);
  free(side->claims);
  map_free(&side->pairs);
}

static struct run grow_run(const struct side *old, const struct side *new, struct run run) {
  while (run.old && old->hashes[run.old - 1] == new->hashes[run.new - 1])
    run = (struct run){run.old - 1, run.new - 1, run.length + 1};
  while (run.old + run.length <= old->count + 1 &&
         old->hashes[run.old + run.length] == new->hashes[run.new + run.length])
    run.length++;
  return run;
}

// New code may well repeat an empty line and one other. So a run needs two lines with a word in
// them, and each end of the text counts as one.
static bool is_convincing(const struct side *old, struct run run) {
  size_t found = 0;
  for (size_t line = run.old; line < run.old + run.length && found < 2; line++) {
    bool has_word = !line || line > old->count;
    struct slice text = lines_get(old->lines, line - 1);
    for (size_t i = 0; i < text.length && !has_word; i++)
      has_word = isalnum((unsigned char)text.bytes[i]);
    found += has_word;
  }
  return found == 2;
}

typedef VECTOR(struct run) run_list;

static void find_runs(struct side *old, struct side *new, run_list *runs) {
  for (size_t line = 0; line <= old->count; line++) {
    uint64_t pair = hash_of_pair(old, line), partner = map_get_unique(&new->pairs, pair);
    if (!partner || !map_get_unique(&old->pairs, pair))
      continue;
    struct run run = grow_run(old, new, (struct run){line, partner - 1, 0});
    line = MAX(line, run.old + run.length - 2);
    if (!is_convincing(old, run))
      continue;
    VECTOR_PUSH(runs, run);
    for (size_t i = 0; i < run.length; i++) {
      old->claims[run.old + i]++;
      new->claims[run.new + i]++;
    }
  }
}

static void add_unmatched(struct map *texts, const struct side *side) {
  for (size_t line = 1; line <= side->count; line++)
    if (side->claims[line] != 1)
      map_add(texts, side->hashes[line]);
}

// A line that got new lines both above and below it is in no run. If its old neighbours were found,
// and only one line between them has its text, it is that one.
static void map_lone_lines(const struct side *old, const struct side *new, uint32_t *map) {
  enum { WIDEST_GAP = 100 };
  for (size_t i = 1; i + 1 < old->count; i++) {
    if (old->claims[i + 1] || map[i - 1] >= map[i + 1] || map[i + 1] == LINE_GONE ||
        map[i + 1] - map[i - 1] > WIDEST_GAP)
      continue;
    uint32_t found = 0, count = 0;
    for (uint32_t line = map[i - 1] + 1; line < map[i + 1]; line++)
      if (new->hashes[line + 1] == old->hashes[i + 1]) {
        found = line;
        count++;
      }
    if (count == 1 && !new->claims[found + 1])
      map[i] = found;
  }
}

uint32_t *lines_map(const struct lines *old_lines, const struct lines *new_lines) {
  SCOPED(side) old = side_of(old_lines), new = side_of(new_lines);
  SCOPED_LIST(run_list) runs = {0};
  SCOPED(map) unmatched = {0};
  find_runs(&old, &new, &runs);
  add_unmatched(&unmatched, &old);
  add_unmatched(&unmatched, &new);

  uint32_t *map = memory_resize(NULL, old.count, sizeof *map);
  memset(map, 0xff, old.count * sizeof *map);
  VECTOR_FOR_EACH(run, &runs) {
    size_t first = 0, end = run->length;
    while (first < end && map_get(&unmatched, old.hashes[run->old + first]))
      first++;
    while (first < end && map_get(&unmatched, old.hashes[run->old + end - 1]))
      end--;
    for (size_t i = first; i < end; i++) {
      size_t line = run->old + i;
      if (line && line <= old.count && old.claims[line] == 1 && new.claims[run->new + i] == 1)
        map[line - 1] = (uint32_t)(run->new + i - 1);
    }
  }
  map_lone_lines(&old, &new, map);
  return map;
}
