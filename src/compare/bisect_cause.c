// Finds which undefined behaviour the culprit pass has made use of, and on which lines.
//
// A pass changes many lines at once, and often only exposes what another one did. So the lines come
// from a search of their own: the adapter takes one kind of assumption out of the front end's IR,
// and if the test then passes, the search finds the lines that bring the failure back. Then the
// compiler's own flag for that kind must cure the user's build. Failing that, sanitizers are tried.
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "compare/bisect.h"

#include <ctype.h>

// They are tried in this order: those first whose cure is least likely to hide another fault.
static const struct kind {
  const char *name, *description;
  const char *flag; // clang's, or NULL
  const char *cure; // what the adapter does
} kinds[ASSUMPTIONS] = {
    [ASSUMES_INITIALIZED] = {"uninitialized", "a variable is read before it has been set",
                             "-ftrivial-auto-var-init=zero", "the variable starts as zero"},
    [ASSUMES_NOT_NULL] = {"null-check",
                          "a pointer is tested for null after a use that is undefined for null, "
                          "so the test is removed",
                          "-fno-delete-null-pointer-checks", "that test is kept"},
    [ASSUMES_LOOP_ENDS] = {"no-side-effect",
                           "a loop with no side effect is taken to end, but does not",
                           "-fno-finite-loops", "that loop may run forever"},
    [ASSUMES_NO_OVERFLOW] = {"signed-overflow", "signed integer arithmetic overflows", "-fwrapv",
                             "that arithmetic wraps around"},
    [ASSUMES_STRICT_TYPES] = {"aliasing",
                              "the same memory is accessed through two different types (strict "
                              "aliasing)",
                              "-fno-strict-aliasing", "those accesses may overlap"},
    [ASSUMES_RESTRICT] = {"aliasing",
                          "what a `restrict` or `&mut` parameter points to is also reached in "
                          "another way",
                          NULL, "that parameter may overlap with other pointers"},
    [ASSUMES_IN_BOUNDS] = {"pointer-overflow", "arithmetic on a pointer leaves its object",
                           "-fno-strict-overflow", "that pointer may go anywhere"},
    [ASSUMES_FAST_MATH] =
        {"fast-math", "the code relies on rounding, NaN or infinity, which -ffast-math ignores",
         "-fno-fast-math", "that arithmetic is exact"},
    [ASSUMES_NO_OTHER_USER] = {"no-side-effect",
                               "a loop with no side effect waits for memory that is neither atomic "
                               "nor volatile",
                               NULL, "that loop reads memory again each time round"},
    [ASSUMES_ANY_VALUE] = {"uninitialized", "a variable is read before it has been set",
                           "-ftrivial-auto-var-init=pattern", "the variable has a first value"},
};

// The culprit functions, and those whose code has got into them.
typedef VECTOR(const struct bisect_function *) function_list;

static void list_suspects(struct bisect *bisect, function_list *suspects) {
  SCOPED(plan) plan = {0};
  SCOPED_LIST(record_list) inlined = {0};
  bisect_plan_functions(bisect, &plan);
  const struct report *report = bisect_report(bisect, &bisect->new, &plan);
  FOR_EACH_RECORD(record, report, BISECT_INLINED)
  VECTOR_PUSH(&inlined, *record);
  VECTOR_FOR_EACH(function, &bisect->new.functions) {
    // A module pass can carry a fact from any function of its module to another.
    bool is_suspect = map_get(&bisect->culprit_functions, function->key) ||
                      map_get(&bisect->culprit_functions, function->module);
    VECTOR_FOR_EACH(record, &inlined)
      is_suspect |= bisect_names_inlined(record, function);
    if (is_suspect && function->symbol)
      VECTOR_PUSH(suspects, function);
  }
}

// The finding on this function, or else the one on a function that it was inlined into, or NULL.
static struct bisect_finding *finding_on(struct bisect *bisect,
                                         const struct bisect_function *function) {
  VECTOR_FOR_EACH(finding, &bisect->findings)
    if (finding->function == function->key)
      return finding;
  SCOPED(plan) plan = {0};
  bisect_plan_functions(bisect, &plan);
  const struct report *report = bisect_report(bisect, &bisect->new, &plan);
  VECTOR_FOR_EACH(finding, &bisect->findings) {
    FOR_EACH_RECORD(record, report, BISECT_INLINED)
    if (record->is.subject == finding->function && bisect_names_inlined(record, function))
      return finding;
  }
  return NULL;
}

// The finding that a fault in this suspect explains.
static struct bisect_finding *owner_of(struct bisect *bisect,
                                       const struct bisect_function *function) {
  return finding_on(bisect, function)
             ?: finding_on(bisect, bisect_function(&bisect->new, function->module))
                    ?: bisect->findings.items;
}

// ---- The lines

struct site {
  const struct report_record *record;
  struct bisect_place place; // `weight` is 0 unless a culprit pass has changed the line
  uint32_t distance;         // in lines, from the nearest that it has changed
};

struct site_search {
  const function_list *suspects;
  enum assumption kind;
  VECTOR(struct site) sites;
};

static void plan_kept_sites(struct bisect *bisect, const void *data, size_t count,
                            const bool *is_kept, struct plan *plan) {
  const struct site_search *search = data;
  bisect_plan_functions(bisect, plan);
  VECTOR_FOR_EACH(function, search->suspects)
    if ((*function)->assumptions >> search->kind & 1)
      plan_add(plan, (*function)->module, (*function)->key, ORDER_DROP + search->kind, true);
  for (size_t i = 0; i < count; i++) {
    const struct bisect_record *site = &search->sites.items[i].record->is;
    if (is_kept[i])
      plan_add(plan, bisect_function(&bisect->new, site->subject)->module, site->key, ORDER_KEEP,
               true);
  }
}

static struct site site_of(struct bisect *bisect, const struct report_record *record) {
  struct site site = {record, bisect_place_of(bisect, &bisect->new, record), UINT32_MAX};
  site.place.weight = 0;
  VECTOR_FOR_EACH(finding, &bisect->findings)
    VECTOR_FOR_EACH(changed, &finding->changed) {
      if (!site.place.file || !changed->file || strcmp(site.place.file, changed->file) != 0)
        continue;
      site.distance = MIN(site.distance, (uint32_t)abs((int)(changed->line - site.place.line)));
      if (changed->line == site.place.line)
        site.place.weight = MAX(site.place.weight, changed->weight + 1);
    }
  return site;
}

static bool casts_pointer(struct bisect *bisect, const struct bisect_place *place) {
  const char *text = bisect_line_text(bisect, place);
  return strstr(text, "*)") || strstr(text, "reinterpret_cast");
}

static void add_site(struct bisect *bisect, enum assumption kind, const struct site *site) {
  struct bisect_finding *owner =
      owner_of(bisect, bisect_function(&bisect->new, site->record->is.subject));
  owner->cause.kind = kinds[kind].name;
  struct bisect_place place = site->place;
  uint32_t declared = site->record->is.other_line;
  if (!place.file || !place.line)
    return;
  if (kind == ASSUMES_STRICT_TYPES && casts_pointer(bisect, &place))
    place.weight = UINT32_MAX;
  place.role = kind == ASSUMES_RESTRICT ? "the parameter"
               : !declared              ? NULL
               : declared == place.line ? "the variable"
                                        : "the read";
  if (kind == ASSUMES_RESTRICT && owner->changed.count && !owner->places.count) {
    VECTOR_PUSH(&owner->places, owner->changed.items[0]);
    owner->places.items[0].weight = UINT32_MAX;
  }
  place.weight = MAX(place.weight, 1);
  VECTOR_PUSH(&owner->places, place);
  if (declared && declared != place.line)
    VECTOR_PUSH(&owner->places,
                (struct bisect_place){place.file, declared, place.symbol, "the variable", 0});
}

DEFINE_ORDER(nearest_first, struct site, DOWN(place.weight), UP(distance), UP(place.line),
             UP(record->is.key))
DEFINE_ORDER(likeliest_first, struct bisect_place, DOWN(weight), UP(line))

// Returns whether the test passes without this kind of assumption. If so, the findings that own the
// sites get them as places, and get the `kind` of their cause.
static bool find_sites(struct bisect *bisect, const function_list *suspects, enum assumption kind) {
  struct site_search sites = {suspects, .kind = kind};
  SCOPED(plan) plan = {0};
  SCOPED(map) seen = {0};
  bool has_sites = false;
  VECTOR_FOR_EACH(function, suspects)
    has_sites |= (*function)->assumptions >> kind & 1;
  plan_kept_sites(bisect, &sites, 0, NULL, &plan);
  bisect->activity = BISECT_TEXT("is it %s?", kinds[kind].name);
  if (!has_sites || bisect_fails(bisect, &plan))
    return false;
  const struct report *report = bisect_report(bisect, &bisect->new, &plan);
  FOR_EACH_RECORD(record, report, BISECT_SITE)
  if (map_add(&seen, record->is.key))
    VECTOR_PUSH(&sites.sites, site_of(bisect, record));
  VECTOR_SORT(&sites.sites, nearest_first);
  // The sites near the pass's changes are the likeliest.
  struct search search = {"line", sites.sites.count, MIN(sites.sites.count / 2, 4), plan_kept_sites,
                          &sites};
  const bool *is_needed = bisect_minimal_set(bisect, &search);
  for (size_t i = 0; is_needed && i < sites.sites.count; i++)
    if (is_needed[i])
      add_site(bisect, kind, &sites.sites.items[i]);
  if (!is_needed)
    owner_of(bisect, suspects->items[0])->cause.kind = kinds[kind].name;
  VECTOR_FOR_EACH(finding, &bisect->findings)
    VECTOR_SORT(&finding->places, likeliest_first);
  VECTOR_FREE(&sites.sites);
  return true;
}

// ---- Flags

// clang 14 and 15 refuse -ftrivial-auto-var-init=zero without this, and their error says so.
#define ENABLE_ZEROING "-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang"

// The pass and the lines are known by now, and are worth more than this error.
static void go_on_without(struct bisect *bisect, const char *flag) {
  const char *cause = bisect_forgive_build(bisect);
  if (cause)
    row_notes_warn(bisect->notes, "%s could not be tried: %s", flag, cause);
}

static bool flags_cure(struct bisect *bisect, const function_list *suspects, const char *flags,
                       bool in_whole_build) {
  SCOPED(plan) plan = {.flags = flags, .is_in_whole_tree = in_whole_build};
  if (!in_whole_build)
    bisect_plan_functions(bisect, &plan);
  MAP_FOR_EACH(module, &bisect->culprit_modules)
    plan_add(&plan, module->key, module->key, ORDER_ADD_FLAGS, true);
  VECTOR_FOR_EACH(function, suspects)
    plan_add(&plan, (*function)->module, (*function)->module, ORDER_ADD_FLAGS, true);
  bisect->activity = BISECT_TEXT("with %s", flags);
  bool had_stopped = bisect->has_stopped, cures = !bisect_fails(bisect, &plan);
  if (bisect->has_stopped && !had_stopped && strstr(bisect->error->message, ENABLE_ZEROING) &&
      bisect_forgive_build(bisect)) {
    plan.flags = BISECT_TEXT("%s " ENABLE_ZEROING, flags);
    cures = !bisect_fails(bisect, &plan);
  }
  if (bisect->has_stopped && !had_stopped) // an older clang may not know the flag
    go_on_without(bisect, flags);
  return cures;
}

// Sets `cause` only if the kind's flag cures the failure.
static bool confirm(struct bisect *bisect, const function_list *suspects, const struct kind *kind,
                    struct bisect_cause *cause) {
  bool cures_all = flags_cure(bisect, suspects, kind->flag, true);
  if (!cures_all && !flags_cure(bisect, suspects, kind->flag, false))
    return false;
  *cause = (struct bisect_cause){
      kind->name, kind->description, kind->flag,
      cures_all ? BISECT_TEXT("With %s the test passes.", kind->flag)
                : BISECT_TEXT("With %s this code no longer fails the test. The whole build still "
                              "does, so it has another fault: fix this one, and bisect again.",
                              kind->flag),
      false};
  return true;
}

// A flag acts on whole modules, so it does not tell which of several findings has the fault.
static void try_flags(struct bisect *bisect, const function_list *suspects) {
  struct bisect_cause *cause =
      bisect->findings.count == 1 ? &bisect->findings.items[0].cause : &bisect->cause;
  for (const struct kind *kind = kinds; kind <= kinds + ASSUMES_FAST_MATH; kind++)
    if (kind->flag && flags_cure(bisect, suspects, kind->flag, false) &&
        confirm(bisect, suspects, kind, cause))
      break;
  if (bisect->cause.kind)
    bisect->cause.evidence = BISECT_TEXT("%s That may be the cause of only one of these findings.",
                                         bisect->cause.evidence);
}

// ---- Sanitizers

// Finds a "FILE:LINE" of the program in a line of a sanitizer's report. Then `owner` is the finding
// whose code that is, or NULL. Without an adapter the functions are not known, and any line of a
// finding's module will do.
static bool names_program(struct bisect *bisect, const char *text, struct bisect_place *place,
                          struct bisect_finding **owner) {
  for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
    if (!isdigit((unsigned char)colon[1]))
      continue;
    const char *start = colon;
    while (start > text && !strchr(" /", start[-1]))
      start--;
    const char *name = arena_copy(bisect->arena, start, (size_t)(colon - start));
    uint32_t line = (uint32_t)strtoul(colon + 1, NULL, 10);
    *place = (struct bisect_place){.line = line};
    *owner = NULL;
    VECTOR_FOR_EACH(each, &bisect->new.functions)
      if (!*owner && each->file && strcmp(path_basename(each->file), name) == 0 &&
          each->line <= line && line <= each->last_line) {
        *place = (struct bisect_place){each->file, line, .symbol = each->symbol};
        *owner = map_get(&bisect->culprit_functions, each->key)
                     ? owner_of(bisect, each)
                     : finding_on(bisect, each)
                           ?: finding_on(bisect, bisect_function(&bisect->new, each->module));
      }
    VECTOR_FOR_EACH(finding, &bisect->findings) {
      const struct bisect_module *module = bisect_module(&bisect->new, finding->module);
      if (!*owner && !module->identifier && strcmp(path_basename(module->source), name) == 0) {
        *place = (struct bisect_place){module->source, line, .symbol = finding->symbol};
        *owner = finding;
      }
    }
    if (place->file)
      return true;
  }
  return false;
}

static const char *kind_of_complaint(const char *complaint) {
  return strstr(complaint, "signed integer overflow") || strstr(complaint, "negation of")
             ? kinds[ASSUMES_NO_OVERFLOW].name
         : strstr(complaint, "uninitialized") ? kinds[ASSUMES_INITIALIZED].name
         : strstr(complaint, "null pointer")  ? kinds[ASSUMES_NOT_NULL].name
                                              : "other";
}

// A report that is of another kind than the cause already found is of a harmless fault nearby.
static bool take_report(struct bisect *bisect, struct bisect_finding *owner, const char *flag,
                        const char *complaint, struct bisect_place place) {
  const char *kind = kind_of_complaint(complaint);
  struct bisect_cause known = owner->cause.kind ? owner->cause : bisect->cause;
  // A program that runs out of stack or of memory in this slow build has no undefined behaviour.
  if (strstr(complaint, "stack-overflow") || strstr(complaint, "out of memory") ||
      (known.kind && strcmp(kind, known.kind) != 0))
    return false;
  owner->cause =
      known.confirmed_by
          ? known
          : (struct bisect_cause){kind, complaint, flag,
                                  BISECT_TEXT("%s reports it when the test runs.", flag), false};
  if (!owner->places.count)
    VECTOR_PUSH(&owner->places, place);
  return true;
}

static bool read_sanitizer_log(struct bisect *bisect, const char *flag, const char *path) {
  SCOPED_MAPPING log = {0};
  file_map(path, &log, IGNORE_ERROR);
  const char *complaint = NULL;
  bool is_taken = false;
  for (struct slice rest = log; rest.length;) {
    struct slice part = text_next_line(&rest);
    char *line = arena_copy(bisect->arena, part.bytes, part.length);
    const char *start = strstr(line, "runtime error: ") ?: strstr(line, "Sanitizer: ");
    if (start && !text_after(line, "SUMMARY")) {
      start = strchr(start, ':') + strlen(": ");
      const char *end = strstr(start, " on address") ?: strchr(start, '\0');
      complaint = arena_copy(bisect->arena, start, (size_t)(end - start));
    } else if (!text_after(line + strspn(line, " "), "#")) { // the end of the first stack
      complaint = line[0] ? complaint : NULL;
      continue;
    }
    struct bisect_place place;
    struct bisect_finding *owner;
    if (!complaint || !names_program(bisect, line, &place, &owner))
      continue;
    is_taken |= owner && take_report(bisect, owner, flag, complaint, place);
    complaint = NULL; // the frames that follow are only its callers
  }
  return is_taken;
}

static bool sanitizer_reports(struct bisect *bisect, const char *flag) {
  SCOPED(plan) plan = {.flags = flag};
  VECTOR_FOR_EACH(module, &bisect->new.modules) {
    plan_add(&plan, module->key, module->key, ORDER_SKIP, true);
    plan_add(&plan, module->key, module->key, ORDER_ADD_FLAGS, true);
  }
  if (bisect->has_stopped)
    return false;
  bisect->activity = BISECT_TEXT("with %s", flag);
  struct bisect_tree *tree = bisect_build(bisect, &bisect->new, &plan);
  const char *folder = BISECT_TEXT("%s/sanitizer-%u", bisect->scratch.folder, bisect->trials);
  if (tree && file_make_folders(folder, 0700, bisect->error)) {
    static const char *const names[] = {"ASAN", "UBSAN", "MSAN"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
      VECTOR_PUSH(
          &tree->contender.variables,
          BISECT_TEXT("%s_OPTIONS=log_path='%s/log':detect_leaks=0:allocator_may_return_null=1",
                      names[i], folder));
    struct benchmark slower = bisect->test;
    slower.limit_ns *= 5;
    benchmark_run(&slower, &tree->contender, NULL, NULL, IGNORE_ERROR);
  } else {
    go_on_without(bisect, flag);
  }
  bisect->has_stopped |= scratch_signal() != 0;
  SCOPED_LIST(string_list) logs = {0};
  file_list(bisect->arena, folder, "", &logs, IGNORE_ERROR);
  VECTOR_FOR_EACH(log, &logs)
    if (read_sanitizer_log(bisect, flag, *log))
      return true;
  return false;
}

// ---- All of them

// Tries each kind on the suspects of the findings that have no cause yet.
static void find_kinds(struct bisect *bisect, const function_list *suspects, bool is_clang) {
  for (enum assumption each = 0; each < ASSUMPTIONS; each++) {
    SCOPED_LIST(function_list) left = {0};
    VECTOR_FOR_EACH(function, suspects)
      if (!owner_of(bisect, *function)->cause.kind)
        VECTOR_PUSH(&left, *function);
    if (!find_sites(bisect, &left, each))
      continue;
    const struct kind *kind = &kinds[each];
    struct bisect_cause cause = {
        kind->name, kind->description,
        .evidence = BISECT_TEXT("The failure goes away if %s. No flag or sanitizer confirms it.",
                                kind->cure)};
    if (each == ASSUMES_NOT_NULL) // unless the flag confirms the usual reason
      cause.description = "a test for null is removed, because the pointer was already used, or "
                          "comes from an allocation that the optimizer has left out";
    if (is_clang && kind->flag)
      confirm(bisect, suspects, kind, &cause);
    VECTOR_FOR_EACH(finding, &bisect->findings)
      if (finding->cause.kind && !finding->cause.evidence)
        finding->cause = cause;
  }
}

static bool sanitizers_know(const char *kind) {
  return kind == kinds[ASSUMES_NO_OVERFLOW].name || kind == kinds[ASSUMES_INITIALIZED].name ||
         kind == kinds[ASSUMES_ANY_VALUE].name || kind == kinds[ASSUMES_NOT_NULL].name;
}

static bool any_has_cause(const struct bisect *bisect) {
  VECTOR_FOR_EACH(finding, &bisect->findings)
    if (finding->cause.kind)
      return true;
  return false;
}

// They can find a cause, confirm one, or find the line of one that a flag has found.
static bool needs_sanitizers(const struct bisect *bisect) {
  VECTOR_FOR_EACH(finding, &bisect->findings)
    if (sanitizers_know(finding->cause.kind) &&
        (!finding->cause.confirmed_by || !finding->places.count))
      return true;
  return bisect->cause.kind ? sanitizers_know(bisect->cause.kind) : !any_has_cause(bisect);
}

void bisect_find_cause(struct bisect *bisect) {
  SCOPED_LIST(function_list) suspects = {0};
  list_suspects(bisect, &suspects);
  bool is_clang = false;
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    is_clang |= module->objects.count && map_get(&bisect->culprit_modules, module->key);
  find_kinds(bisect, &suspects, is_clang);
  if (is_clang && !any_has_cause(bisect))
    try_flags(bisect, &suspects);
  if (is_clang && needs_sanitizers(bisect) &&
      !sanitizer_reports(bisect, "-fsanitize=address,undefined"))
    sanitizer_reports(bisect, "-fsanitize=memory");
  if (any_has_cause(bisect))
    bisect->cause = (struct bisect_cause){
        .evidence =
            "No cause was found in this function. It may only expose the fault of another."};
  else if (!bisect->cause.kind)
    bisect->cause = (struct bisect_cause){
        .may_be_llvm_bug = true,
        .evidence = is_clang
                        ? "No flag makes the failure go away, and no sanitizer reports this "
                          "code, so it may be a bug of LLVM."
                        : "Taking the usual assumptions out of this code does not help. Unless "
                          "it has undefined behaviour of another kind (in Rust, Miri can "
                          "tell), it may be a bug of LLVM."};
}
