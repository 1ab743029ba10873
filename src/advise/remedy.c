#include "advise/remedy.h"

#include "base/text.h"
#include "model/remark_rank.h"

#include <fnmatch.h>
#include <sys/utsname.h>

#define SAY(...) arena_format(&proposal->verdict->arena, __VA_ARGS__)

// ---- Proposing

struct change *proposal_add(struct proposal *proposal, const char *subject, const char *edit) {
  struct changes *changes = proposal->changes;
  for (size_t i = 0; edit && i < changes->count; i++)
    if (changes->items[i].edit && strcmp(changes->items[i].edit, edit) == 0)
      return NULL;
  // A function may have many parameters and callees, and the rows after them need room too.
  size_t same = 0;
  for (size_t i = 0; i < changes->count; i++)
    same += changes->items[i].remedy == proposal->remedy;
  if (changes->count == MOST_CHANGES || same == MOST_CHANGES / 3)
    return NULL;
  changes->items[changes->count] = (struct change){proposal->remedy, subject, .edit = edit};
  return &changes->items[changes->count++];
}

void proposal_add_rewrite(struct proposal *proposal, const char *edit) {
  SCOPED(draft) draft = draft_of(proposal->verdict);
  if (draft_rewrite(&draft, proposal->remedy->rewrite))
    proposal_add(proposal, draft.subject, edit);
}

const char *proposal_relax_edit(struct proposal *proposal, struct span span) {
  struct verdict *verdict = proposal->verdict;
  const struct source *source = verdict->source;
  struct spot first = {verdict->place.file, source_line_at(source, span.start),
                       source_column_at(source, span.start)};
  return SAY("relax %s %u %u %s", proposal->remedy->edit, source_line_at(source, span.end - 1),
             source_column_at(source, span.end - 1), experiments_place(&verdict->arena, first));
}

// Zig lists every feature of the old CPU in the IR, and -mcpu replaces them: KEEPS_FEATURES is 0.
void propose_cpu(struct proposal *proposal) {
  const char *old = replay_value(&proposal->experiments->replay, "cpu");
  proposal_add(proposal, NULL,
               SAY("%s %d %s", proposal->remedy->edit, proposal->verdict->language != LANGUAGE_ZIG,
                   old ? old : ""));
}

bool proposal_is_for_this_machine(struct proposal *proposal) {
  struct utsname machine;
  return !proposal->experiments->compiler_refusal.message[0] && uname(&machine) == 0 &&
         text_after(proposal->verdict->module->target, machine.machine);
}

bool proposal_may_use_avx512(struct proposal *proposal) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return true;
#endif
  return !proposal_is_for_this_machine(proposal);
}

const char *gain_of_packing(const struct trial *trial) {
  return trial->report_after->packed > trial->report_before->packed
             ? "the SLP vectorizer works on several lanes at once"
             : NULL;
}

static bool has_splice(const struct changes *changes, struct splice splice) {
  for (size_t i = 0; i < changes->count; i++)
    if (changes->items[i].splices[0].source == splice.source &&
        changes->items[i].splices[0].span.start == splice.span.start)
      return true;
  return false;
}

void propose_inlining(struct proposal *proposal,
                      bool (*mark)(struct proposal *, struct node callee, bool is_noinline,
                                   struct splice *splice)) {
  struct verdict *verdict = proposal->verdict;
  VECTOR_FOR_EACH(item, &verdict->calls) {
    const struct note *call = *item;
    const struct stored_file *file = call->other.file;
    if (!file || (file != verdict->place.file && remark_file_is_foreign(file)) ||
        strcmp(call->name, "NoDefinition") == 0 || strstr(call->message, "noinline call site") ||
        strstr(call->message, "interposable") || strstr(call->message, "conflicting attributes"))
      continue;
    struct node callee = function_defined_at(source_cache_get(verdict->sources, file),
                                             call->other.line, call->callee);
    struct splice splice = {0};
    if (!mark(proposal, callee, strstr(call->message, "noinline function attribute"), &splice))
      continue;
    if (splice.source && has_splice(proposal->changes, splice)) // edit a template only once
      splice.text = "", splice.span.end = splice.span.start;
    struct change *change = proposal_add(proposal, short_name(&verdict->arena, call->callee),
                                         SAY("inline %s", call->callee));
    if (change)
      change->splices[0] = splice;
  }
}

static bool is_for(const struct stored_module *module, const char *targets) {
  return !targets || fnmatch(targets, module->target, FNM_EXTMATCH) == 0;
}

bool remedies_is_for_gpu(const struct stored_module *module) {
  return is_for(module, "@(nvptx|amdgcn|r600|spir)*");
}

void remedies_propose(struct changes *changes, struct verdict *verdict,
                      const struct experiments *experiments, const struct report *facts) {
  struct proposal proposal = {verdict->language & LANGUAGES_OF_CLANG ? remedies_clang
                              : verdict->language == LANGUAGE_RUST   ? remedies_rust
                              : verdict->language == LANGUAGE_ZIG    ? remedies_zig
                              : verdict->language == LANGUAGE_JULIA  ? remedies_julia
                                                                     : remedies_numba,
                              changes, verdict, experiments, .facts = facts};
  if (verdict->source) {
    size_t at = source_offset(verdict->source, verdict->shown.line, verdict->shown.column);
    proposal.owner = node_around(tree_node_at(verdict->source, at), FUNCTION_TYPES);
  }
  changes->count = 0;
  if (verdict->kind && strcmp(verdict->kind, "pragma") == 0) // the author wants it so
    return;
  for (const struct remedy *row = proposal.remedy; row->assumption; proposal.remedy = ++row) {
    if (!is_for(verdict->module, row->targets) ||
        (outcome_is_of_call(verdict->site->outcome) && !row->is_for_calls) ||
        (row->unless && verdict_has_flag(verdict, row->unless)) ||
        (row->fits && !row->fits(&proposal)))
      continue;
    if (row->propose)
      row->propose(&proposal);
    else if (row->rewrite)
      proposal_add_rewrite(&proposal, row->edit);
    else
      proposal_add(&proposal, NULL, row->edit);
  }
}

// ---- Applying

// Appends one of a remedy's texts to those before it, with the subjects in place of {}.
static const char *add_words(struct verdict *verdict, const char *before, const char *separator,
                             const char *form, const string_list *subjects) {
  const char *gap = form ? strstr(form, "{}") : NULL;
  if (gap)
    form = arena_format(&verdict->arena, "%.*s%s%s", (int)(gap - form), form,
                        verdict_join(verdict, subjects), gap + 2);
  return !form || (before && strstr(before, form)) ? before
         : before ? arena_format(&verdict->arena, "%s%s%s", before, separator, form)
                  : form;
}

// Describes the changes of one remedy, and makes its rewrite. False if that does not apply.
static bool apply_remedy(const struct remedy *remedy, string_list *subjects, struct draft *draft,
                         struct fix *fix) {
  struct verdict *verdict = draft->verdict;
  draft->subject = draft->promise = NULL;
  if (remedy->rewrite && !draft_rewrite(draft, remedy->rewrite))
    return false;
  if (draft->subject)
    subjects->items[0] = draft->subject;
  VECTOR_PUSH(&fix->assumptions, remedy->assumption);
  const char *flags =
      remedy->flags && strcmp(remedy->flags, "{}") == 0 ? subjects->items[0] : remedy->flags;
  fix->advice = add_words(
      verdict, fix->advice, ", and ",
      remedy->advice ? remedy->advice : DRAFT_TEXT(draft, "build with `%s`", flags), subjects);
  fix->promise = add_words(verdict, fix->promise, "; ", remedy->promise, subjects);
  fix->promise = add_words(verdict, fix->promise, "; ", draft->promise, subjects);
  fix->changes_floats |= remedy->changes_floats || draft->changes_floats;
  for (char *rest = arena_string(&verdict->arena, flags); rest;)
    VECTOR_PUSH(&fix->flags, strsep(&rest, " "));
  return true;
}

// Applies the remedies that reshape the loop, or the others.
static uint64_t apply_remedies(const struct changes *changes, uint64_t set, bool reshapes,
                               struct draft *draft, struct fix *fix) {
  uint64_t made = 0;
  for (size_t i = 0; i < changes->count;) {
    const struct remedy *remedy = changes->items[i].remedy;
    SCOPED_LIST(string_list) subjects = {0};
    uint64_t group = 0;
    for (; i < changes->count && changes->items[i].remedy == remedy; i++)
      if (set >> i & 1) {
        VECTOR_PUSH(&subjects, changes->items[i].subject ? changes->items[i].subject : "");
        group |= UINT64_C(1) << i;
      }
    if (subjects.count && (remedy->step >= STEP_RESHAPES) == reshapes &&
        apply_remedy(remedy, &subjects, draft, fix))
      made |= group;
  }
  return made;
}

uint64_t remedies_apply(const struct changes *changes, uint64_t set, struct draft *draft,
                        struct fix *fix) {
  *fix = (struct fix){.is_complete = true};
  SCOPED_LIST(splice_list) splices = {0};
  for (size_t i = 0; i < changes->count; i++) {
    const struct change *change = &changes->items[i];
    fix->is_complete &= !(set >> i & 1) || change_can_be_compiled(change);
    for (size_t j = 0; set >> i & 1 && j < COUNT_OF(change->splices); j++)
      if (change->splices[j].source)
        VECTOR_PUSH(&splices, change->splices[j]);
  }
  draft_splice(draft, splices.items, splices.count);
  // A pragma belongs on the loops that there are in the end, so those come first.
  uint64_t made = apply_remedies(changes, set, true, draft, fix);
  made |= apply_remedies(changes, set, false, draft, fix);
  if (fix->is_complete)
    draft_list_splices(draft, &fix->splices);
  return made;
}
