// Why a function's size changed, as far as remarks tell. Each difference in what it inlines is
// weighed by the size of the callee, and the heaviest in the right direction is kept.
#include "compare/paired_sites.h"

// All the calls from one function to another.
struct call {
  uint32_t function, callee, order;
  uint32_t inlined[SIDES];
  const struct paired_site *decision; // a call that is inlined in one build and missed in the other
};

typedef VECTOR(struct call) call_list;

DEFINE_ORDER(bottom_up, struct call, UP(order), UP(callee))

static void gather(const struct paired_sites *sites, call_list *calls) {
  SCOPED(map) index = {0};
  VECTOR_FOR_EACH(site, &sites->all) {
    if (site->optimization != OPTIMIZATION_INLINING ||
        (!site->on[OLD].passed && !site->on[NEW].passed))
      continue;
    uint64_t key = hash_pair(sites->callees.items[site->callee].key, site->function);
    struct call *call = VECTOR_FIND_OR_PUSH(calls, &index, key,
                                            (struct call){site->function, .callee = site->callee});
    call->order = MAX(call->order, site->order);
    for (enum side side = OLD; side < SIDES; side++) {
      call->inlined[side] += site->on[side].passed;
      call->decision = site_is_won_by(site, side) ? site : call->decision;
    }
  }
}

static int64_t size_of(const struct paired_function *callee, enum side side) {
  enum { GUESS = 10 };
  if (!callee)
    return GUESS;
  const uint32_t sizes[] = {callee->on[side].ir_after, callee->on[!side].ir_after,
                            callee->on[side].ir_before, callee->on[!side].machine_instructions,
                            callee->on[side].machine_instructions};
  for (size_t i = 0; i < COUNT_OF(sizes); i++)
    if (sizes[i])
      return sizes[i];
  return GUESS;
}

static int64_t scaled(int64_t weight, int64_t calls) {
  const int64_t most = INT32_MAX;
  return (weight > most ? most : weight < -most ? -most : weight) * (calls % most);
}

static struct clue clue_of_decision(const struct call *call, const struct paired_function *callee) {
  int64_t more = (int64_t)call->inlined[NEW] - call->inlined[OLD];
  enum side winner = more > 0 ? NEW : OLD;
  struct clue clue = {CLUE_CALLS, (int32_t)more, .weight = scaled(size_of(callee, winner), more)};
  const struct paired_site *site = call->decision;
  if (site && site->on[winner].passed && site->on[!winner].missed) {
    clue.kind = more > 0 ? CLUE_NOW_INLINED : CLUE_NO_LONGER_INLINED;
    clue.notes[winner] = site->on[winner].passed_note;
    clue.notes[!winner] = site->on[!winner].missed_note;
  }
  return clue;
}

// The inliner works from the leaves up, so a callee has its clue before its callers ask for it.
static struct clue clue_of_callee(const struct call *call, const struct paired_function *callee,
                                  uint32_t symbol) {
  int64_t edit = (int64_t)callee->on[NEW].ir_before - callee->on[OLD].ir_before;
  struct clue clue = {CLUE_CALLEE_EDITED, .callee = symbol, .weight = edit};
  if (llabs(callee->clue.weight) > llabs(edit)) {
    clue = callee->clue;
    clue.through = symbol;
  }
  clue.weight = scaled(clue.weight, call->inlined[NEW]);
  return clue;
}

// A call that both sides inline alike is a clue only if the callee was edited, or has a clue
// itself.
void clues_start(struct paired_sites *sites) {
  VECTOR_FOR_EACH(function, &sites->comparison->functions)
    if (function_is_on_both(function) && function->on[OLD].ir_before != function->on[NEW].ir_before)
      map_add(&sites->clued_keys, function->key);
}

void clues_find(struct paired_sites *sites) {
  struct comparison *comparison = sites->comparison;
  SCOPED_LIST(call_list) calls = {0};
  gather(sites, &calls);
  VECTOR_SORT(&calls, bottom_up);
  VECTOR_FOR_EACH(call, &calls) {
    struct paired_function *function = &comparison->functions.items[call->function];
    const struct callee *named = &sites->callees.items[call->callee];
    struct paired_function *callee = functions_callee(comparison, function->unit, named->key);
    struct clue clue = {0};
    if (call->inlined[OLD] != call->inlined[NEW]) {
      clue = clue_of_decision(call, callee);
      clue.callee = named->symbol;
    } else if (callee && callee != function && function_is_on_both(callee)) {
      clue = clue_of_callee(call, callee, named->symbol);
    }
    if (callee && call->decision)
      callee->inlined_into = call->function + 1;
    int64_t growth = function_growth(comparison, function);
    bool fits = !growth || (growth > 0) == (clue.weight > 0);
    if (!fits || !clue.weight)
      continue;
    function->clue_count++;
    function->clue_weight += (uint32_t)llabs(clue.weight);
    if (llabs(clue.weight) <= llabs(function->clue.weight))
      continue;
    function->clue = clue;
    map_add(&sites->clued_keys, function->key);
    if (named->text_place)
      map_put(&comparison->unread_texts, named->symbol, named->text_place);
  }
}

void clues_add_loop(struct comparison *comparison, const struct change *change) {
  struct paired_function *function = &comparison->functions.items[change->function];
  int64_t growth = function_growth(comparison, function);
  bool is_gained = change->values[NEW];
  if (function->loop_clue || !growth || (growth > 0) != is_gained ||
      change->values[OLD] == change->values[NEW] ||
      (change->optimization != OPTIMIZATION_VECTORIZATION &&
       change->optimization != OPTIMIZATION_UNROLLING))
    return;
  SCOPED(buffer) text = {0};
  if (change->places[NEW].line)
    buffer_format(&text, "the loop at line %u", change->places[NEW].line);
  else
    buffer_append_string(&text, "a loop");
  buffer_format(&text, " is %s %s", is_gained ? "now" : "no longer",
                optimization_words[change->optimization].done);
  function->loop_clue = comparison_intern(comparison, buffer_string(&text));
}
