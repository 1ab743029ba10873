#include "advise/jit/experiments.h"

#include "advise/cause.h"
#include "base/path.h"
#include "base/text.h"

static bool is_on_lines_of(const struct source *source, size_t loop, uint32_t line) {
  return line >= source_line_at(source, loop) &&
         line <= source_line_at(source, syntax_loop(source, loop).whole.end - 1);
}

const struct note *jit_note(const struct verdict *verdict, const char *name) {
  VECTOR_FOR_EACH(item, &cause_notes(verdict)->notes) {
    const struct note *note = *item;
    if (note->kind != NOTE_JIT || strcmp(note->name, name) != 0)
      continue;
    // The line may be in a function of the user's that was inlined into the loop.
    for (const struct spot *place = note->places; place < note->places + note->place_count; place++)
      if (verdict->loop.whole.end && place->file == verdict->place.file &&
          is_on_lines_of(verdict->source, verdict->loop.whole.start, place->line))
        return note;
  }
  return NULL;
}

static bool has_kind(const struct verdict *verdict, const char *kinds) {
  return verdict->kind && text_is_listed(kinds, verdict->kind, strlen(verdict->kind));
}

bool jit_calls_runtime(const struct verdict *verdict) {
  return has_kind(verdict, " dispatch boxing allocation ");
}

// ---- Reading the result of a run

bool jit_is_same_function(const struct verdict *verdict, struct database *result,
                          const char *name) {
  const char *own = verdict->function->name;
  if (!own || !name || strcmp(own, name) == 0)
    return own && name;
  size_t length = strcspn(own + 1, "({") + 1;
  return strncmp(own, name, length) == 0 && !text_ends_with(name, " wrapper]") &&
         strcspn(name + 1, "({") + 1 == length &&
         !SQL_RUN(result, "SELECT 1 FROM given_name WHERE name = ?", own);
}

// The line of a remark, or of a call that it was inlined through, that is in the draft's loop; or
// 0.
static uint32_t line_in_loop(const struct draft *draft, const struct remark *remark) {
  const char *path = draft->verdict->place.file->path;
  for (size_t i = 0; i <= remark->frame_count; i++) {
    struct remark_place place = i ? remark->frames[i - 1].place : remark->place;
    VECTOR_FOR_EACH(loop, &draft->loops)
      if (place.file.bytes && path_has_suffix(place.file.bytes, path + (path[0] == '/')) &&
          is_on_lines_of(draft->source, *loop, place.line))
        return place.line;
  }
  return 0;
}

static bool has_function(const struct verdict *verdict, struct database *result) {
  SCOPED_LIST(string_list) names = {0};
  SCOPED(arena) arena = {0};
  SQL_FOR_EACH(row, result, "SELECT name FROM given_name WHERE wrapper IS NULL")
    VECTOR_PUSH(&names, column_copy(row, 0, &arena));
  VECTOR_FOR_EACH(name, &names)
    if (jit_is_same_function(verdict, result, *name))
      return true;
  return false;
}

// Counts the remarks in the draft's loop that have one of `names`, as in " Allocation BoxedValue ".
// NULL stands for all. Copies of one remark count once. If an edit has led Julia to inline the
// verdict's function, the remarks of all functions count.
static size_t count_remarks(const struct draft *draft, struct database *result, const char *names) {
  SCOPED(remark_reader) reader = {.database = result};
  SCOPED(map) seen = {0};
  SCOPED(buffer) message = {0};
  bool is_inlined = !has_function(draft->verdict, result);
  SQL_FOR_EACH(block, result, "SELECT id FROM remark_block ORDER BY id") {
    remark_reader_load(&reader, column_integer(block, 0));
    for (struct stored_remark row; remark_reader_next(&reader, &row);) {
      struct remark remark;
      remark_reader_expand(&reader, &row, &remark);
      if ((names && (!slice_is(remark.pass, JIT_REMARK_PASS) ||
                     !text_is_listed(names, remark.name.bytes, remark.name.length))) ||
          !line_in_loop(draft, &remark))
        continue;
      const char *function =
          remark_reader_function(&reader, reader.block->functions.items[row.function])->name;
      message.length = 0;
      remark_append_message(&message, &remark, false);
      if (is_inlined || jit_is_same_function(draft->verdict, result, function))
        map_add(&seen, map_hash_string(buffer_string(&message), remark.place.line));
    }
  }
  return seen.count;
}

#define DISPATCHES " " JIT_REMARK_DISPATCH " "
#define ALLOCATIONS " " JIT_REMARK_ALLOCATION " " JIT_REMARK_BOX " "
#define STRIDES " " JIT_REMARK_STRIDE " "

bool jit_repeats_cause(struct verdict *verdict, struct replay *baseline) {
  SCOPED(draft) draft = draft_of(verdict);
  const char *names = has_kind(verdict, " dispatch boxing ") ? DISPATCHES ALLOCATIONS : ALLOCATIONS;
  return count_remarks(&draft, &baseline->result, names) > 0;
}

bool jit_has_strides(const struct trial *trial) {
  return count_remarks(trial->draft, &trial->after->result, STRIDES) > 0;
}

static const char *gain_in(const struct trial *trial, const char *names, const char *all_gone,
                           const char *some_gone) {
  SCOPED(draft) unchanged = draft_of(trial->draft->verdict);
  size_t before = count_remarks(&unchanged, &trial->before->result, names);
  size_t after = count_remarks(trial->draft, &trial->after->result, names);
  // Without any remark, the loop was not compiled at all.
  if (after >= before || !count_remarks(trial->draft, &trial->after->result, NULL))
    return NULL;
  return after ? some_gone : all_gone;
}

const char *jit_gain_in_dispatch(const struct trial *trial) {
  return gain_in(trial, DISPATCHES, "the loop has no dynamic dispatch any more",
                 "the loop has dynamic dispatch on fewer lines");
}

const char *jit_gain_in_allocation(const struct trial *trial) {
  return gain_in(trial, ALLOCATIONS, "the loop does not allocate any more",
                 "the loop allocates less");
}

const char *jit_gain_in_strides(const struct trial *trial) {
  return gain_in(trial, STRIDES, "the innermost loop now visits adjacent elements",
                 "fewer accesses of the innermost loop have a stride");
}

const char *jit_gain_in_threads(const struct trial *trial) {
  return SQL_RUN(&trial->after->result, "SELECT 1 FROM given_name WHERE instr(name, ?) LIMIT 1",
                 arena_format(&trial->draft->verdict->arena, "%.*s.<parallel loop",
                              (int)strcspn(trial->draft->verdict->function->name, "("),
                              trial->draft->verdict->function->name))
             ? "Numba runs the loop on several threads"
             : NULL;
}

// ---- Proposing

static bool may_gain_vectors(const struct verdict *verdict) {
  return !jit_calls_runtime(verdict) && !verdict->has_proven_dependence;
}

void jit_propose_shape(struct proposal *proposal) {
  if (may_gain_vectors(proposal->verdict))
    proposal_add_rewrite(proposal, NULL);
}

void jit_propose_for_vectors(struct proposal *proposal) {
  size_t count = proposal->changes->count;
  jit_propose_shape(proposal);
  for (size_t i = 0; i < count && proposal->changes->count == count; i++) {
    const struct remedy *shape = proposal->changes->items[i].remedy;
    SCOPED(draft) draft = draft_of(proposal->verdict);
    if ((shape->step == STEP_RESHAPES || shape->gain == jit_gain_in_strides) &&
        draft_rewrite(&draft, shape->rewrite) && draft_rewrite(&draft, proposal->remedy->rewrite))
      proposal_add(proposal, NULL, NULL);
  }
}

// ---- Fixes that are chosen without running the script

// The changes with one of `assumptions`, as in " simd inbounds ". Of alternatives, only the first.
static uint64_t changes_named(const struct changes *changes, const char *assumptions) {
  uint64_t set = 0;
  const char *previous = "";
  for (size_t i = 0; i < changes->count; i++) {
    const char *name = changes->items[i].remedy->assumption;
    if (strcmp(previous, name) != 0 && text_is_listed(assumptions, name, strlen(name)))
      set |= UINT64_C(1) << i;
    previous = name;
  }
  return set;
}

static uint64_t changes_for_cause(const struct verdict *verdict, const struct changes *changes) {
  static const struct {
    const char *kinds, *assumptions;
  } fitting[] = {
      {" dispatch boxing ", " const typed-global concrete-fields rebind "},
      {" allocation ", " view reuse-array "},
      {" stride ", " interchange contiguous "},
      {" signed-index ", " unsigned-index "},
      {" float-order step-range ", " simd fastmath-flags "},
      {" nan-order ", " fastmath fastmath-flags "},
      {" check ", " inbounds boundscheck "},
      {" domain-check ", " fastmath "},
      {" division-check ", " error-model "},
      {" sum-in-memory ", " local-sum simd fastmath-flags "},
  };
  for (size_t i = 0; i < COUNT_OF(fitting); i++)
    if (has_kind(verdict, fitting[i].kinds))
      return changes_named(changes, fitting[i].assumptions);
  return 0;
}

void jit_advise_untried(struct verdict *verdict) {
  SCOPED_MEMORY struct changes *changes = memory_allocate(1, sizeof *changes);
  remedies_propose(changes, verdict, NULL, NULL);
  fix_free(&verdict->fix);
  SCOPED(draft) draft = draft_of(verdict);
  if (!remedies_apply(changes, changes_for_cause(verdict, changes), &draft, &verdict->fix))
    verdict->fix = (struct fix){.advice = verdict->guess};
}

void jit_list_fixes(struct verdict *verdict) {
  SCOPED_MEMORY struct changes *changes = memory_allocate(1, sizeof *changes);
  remedies_propose(changes, verdict, NULL, NULL);
  uint64_t fitting = changes_for_cause(verdict, changes);
  uint64_t order = changes_named(changes, " interchange ");
  uint64_t no_checks =
      changes_named(changes, " inbounds unsigned-index error-model boundscheck contiguous ");
  // A later one replaces an earlier one only if it is faster still, so those that ask less come
  // first.
  const uint64_t sets[] = {
      order,
      order ? order | no_checks : 0,
      fitting | no_checks,
      no_checks | changes_named(changes, " local-sum simd fastmath-flags "),
      no_checks,
      no_checks | changes_named(changes, " fastmath "),
      order | no_checks | changes_named(changes, " prange "),
  };
  SCOPED(map) listed = {0};
  for (size_t i = 0; i < COUNT_OF(sets); i++) {
    SCOPED(draft) draft = draft_of(verdict);
    struct fix fix;
    uint64_t made = remedies_apply(changes, sets[i], &draft, &fix);
    if (made && map_add(&listed, made))
      VECTOR_PUSH(&verdict->fixes, fix);
    else
      fix_free(&fix);
  }
}
