// The remedies of Rust. All use only stable features.
#include "advise/remedy.h"
#include "advise/rust/rewrites.h"
#include "base/text.h"
#include "names/names.h"

// ---- Raw pointers

// Whether a type is, or has a field that is, one whose contents may change behind a `&`.
static bool has_interior_mutability(struct node type, unsigned depth) {
  NODE_FOR_EACH(name, type) {
    SCOPED(arena) arena = {0};
    const char *text = node_is(name, "type_identifier") ? node_text(&arena, name) : "";
    if (text_ends_with(text, "Cell") || text_after(text, "Atomic") ||
        node_text_is(name, "Mutex RwLock"))
      return true;
    NODE_FOR_EACH_CHILD(item, text[0] && depth ? tree_root(type.source) : (struct node){0})
      if (node_equals(node_field(item, "name"), name) &&
          has_interior_mutability(node_field(item, "body"), depth - 1))
        return true;
  }
  return false;
}

// `*mut T` becomes `&mut T`, and `*const T` becomes `&T`. rustc does not tell LLVM that nothing
// changes what is behind a `&T` if T holds a Cell.
static struct splice make_reference(struct proposal *proposal, struct parameter_syntax parameter) {
  struct node type = node_field(parameter.whole, "type"), target = node_field(type, "type");
  bool is_mutable = node_exists(node_token(type, "mut"));
  if (!is_mutable && has_interior_mutability(target, 3))
    return (struct splice){0};
  return (struct splice){proposal->verdict->source,
                         {node_span(type).start, node_span(target).start},
                         is_mutable ? "&mut " : "&"};
}

static void propose_references(struct proposal *proposal) {
  propose_no_alias(proposal, make_reference);
}

// ---- Attributes

static struct node attribute_of(struct node function, const char *name) {
  struct node above = node_previous(function);
  for (; node_is(above, "attribute_item line_comment block_comment"); above = node_previous(above))
    if (node_text_is(node_child(node_child(above, 0), 0), name))
      return above;
  return (struct node){0};
}

// rustc refuses `#[inline(always)]` beside `#[target_feature]`.
static bool mark_inline(struct proposal *proposal, struct node callee, bool is_noinline,
                        struct splice *splice) {
  struct node old = attribute_of(callee, "inline");
  if (node_exists(old))
    *splice = (struct splice){callee.source, node_span(old), "#[inline(always)]"};
  else if (node_exists(callee) && !is_noinline)
    *splice = splice_line_before(&proposal->verdict->arena, callee.source, node_span(callee).start,
                                 "#[inline(always)]");
  return !node_exists(attribute_of(callee, "target_feature"));
}

static void propose_inline(struct proposal *proposal) {
  propose_inlining(proposal, mark_inline);
}

const char *rust_features_of_callee(struct verdict *verdict, const struct note *call) {
  struct arena *arena = &verdict->arena;
  if (verdict->language != LANGUAGE_RUST || !call->callee ||
      !strstr(call->message, "conflicting attributes"))
    return NULL;
  // An intrinsic's module is named after its feature: core::core_arch::x86::avx2::_mm256_add_epi32.
  const char *path = strstr(ARENA_TEXT(arena, names_source, call->callee), "core_arch::x86");
  const char *module = path ? strstr(path + strlen("core_arch::"), "::") : NULL;
  if (module) {
    module = arena_copy(arena, module + 2, strcspn(module + 2, ":"));
    return text_after(module, "sse4") && module[4] != 'a'
               ? arena_format(arena, "sse4.%s", module + 4)
           : strcmp(module, "abm") == 0 ? "lzcnt,popcnt"
                                        : module;
  }
  struct node callee = function_defined_at(source_cache_get(verdict->sources, call->other.file),
                                           call->other.line, call->callee);
  struct node features = node_find(attribute_of(callee, "target_feature"), "string_content");
  return node_exists(features) ? node_text(arena, features) : NULL;
}

// A function that tests for a feature is meant to run without it. And a safe function would become
// unsafe to call, which would break other crates.
static bool enable_features(struct draft *draft) {
  struct node caller = node_around(draft->site, "function_item");
  const char *all = NULL;
  VECTOR_FOR_EACH(call, &draft->verdict->calls) {
    const char *each = rust_features_of_callee(draft->verdict, *call);
    if (each && !(all && strstr(TEXT(",%s,", all), TEXT(",%s,", each))))
      all = all ? TEXT("%s,%s", all, each) : each;
  }
  if (!all || !node_exists(caller) ||
      node_exists(node_find_name(caller, "is_x86_feature_detected is_aarch64_feature_detected")) ||
      (node_is(node_child(caller, 0), "visibility_modifier") &&
       !node_exists(node_token(node_find(caller, "function_modifiers"), "unsafe"))))
    return false;
  draft->subject = TEXT("#[target_feature(enable = \"%s\")]", all);
  draft->promise = TEXT("`%s` is called only on CPUs that have %s",
                        rust_quote(draft, node_field(caller, "name"), NULL), all);
  draft_insert_line(draft, node_span(caller).start, draft->subject);
  return true;
}

// rustc may now inline the call itself, before LLVM sees it.
static const char *call_is_gone(const struct trial *trial) {
  return outcome_is_of_call(trial->draft->verdict->site->outcome) &&
                 !trial->report_after->anywhere.missed
             ? "rustc inlines it"
             : NULL;
}

static bool has_call(const struct report *report) {
  VECTOR_FOR_EACH(reason, &report->reasons)
    if (strcmp(*reason, "CantVectorizeLibcall") == 0)
      return true;
  return false;
}

// A loop of intrinsics has vectors already, so the vectorizer still leaves it alone.
static const char *intrinsics_are_inlined(const struct trial *trial) {
  return has_call(trial->report_before) && trial->report_after->in_root.missed &&
                 !has_call(trial->report_after)
             ? "the calls in the loop are inlined"
             : call_is_gone(trial);
}

// ---- Rewrites that build on others

static bool decline(struct draft *draft) {
  (void)draft;
  return false;
}

// Makes a rewrite at once, so that the rest of another can read its result.
static bool first(struct draft *draft, bool (*rewrite)(struct draft *draft)) {
  bool is_made = draft_rewrite(draft, rewrite);
  draft_rewrite(draft, decline); // which finds the loop in the new text
  return is_made;
}

static bool cut_slices(struct draft *draft) {
  first(draft, rust_write_as_loop);
  first(draft, rust_exclude_end);
  return rust_cut_slices(draft);
}

static bool swap_loops(struct draft *draft) {
  if (!first(draft, rust_swap_loops))
    return false;
  first(draft, rust_exclude_end);
  if (!rust_cut_slices(draft))
    draft_insert(draft, node_span(draft->loop).start, ""); // a rewrite must leave a change to make
  return true;
}

static bool accumulate_in_local(struct draft *draft) {
  first(draft, rust_exclude_end);
  return rust_accumulate_in_local(draft);
}

// An element that accumulates is borrowed mutably, which could keep its slice from being cut.
static bool accumulate_in_lanes(struct draft *draft) {
  first(draft, rust_write_as_loop);
  first(draft, rust_exclude_end);
  if (draft->verdict->checks.counts[CHECK_BOUNDS])
    first(draft, rust_accumulate_in_local);
  first(draft, rust_cut_slices);
  return rust_accumulate_in_lanes(draft);
}

// LLVM may have vectorized the old loop too, but only for the case that the index does not wrap.
static const char *is_vectorized(const struct trial *trial) {
  return trial->report_after->won_message;
}

static const char *lanes_are_packed(const struct trial *trial) {
  return trial->report_after->packed > trial->report_before->packed
             ? "the SLP vectorizer puts the 8 lanes into vectors"
             : NULL;
}

static void propose_without_overflow_checks(struct proposal *proposal) {
  if (proposal->verdict->checks.counts[CHECK_OVERFLOW])
    proposal_add(proposal, NULL, NULL);
}

#define CHOSEN_CPU "*target-cpu=!(x86-64|x86-64-v2)"
#define EARLY_PANIC "an index that is out of bounds may panic before the loop, and not in it"

const struct remedy remedies_rust[] = {
    {"exclusive-range", STEP_LOCAL, "write the range with `..` in place of `..=`",
     .rewrite = rust_exclude_end},
    {"exact-chunks", STEP_LOCAL, "use `chunks_exact` in place of `chunks`",
     .rewrite = rust_use_exact_chunks, .gain = checks_removed},
    {"locals", STEP_LOCAL, "load what the loop reads through a raw pointer into local variables",
     .rewrite = rust_load_before},
    {"no-alias", STEP_LOCAL, "pass {} by reference or as a slice, not as a raw pointer", NO_OVERLAP,
     .propose = propose_references},
    {"inline", STEP_LOCAL, "mark {} `#[inline(always)]`", GROWTH, .propose = propose_inline,
     .gain = call_is_gone, .is_for_calls = true},
    {"target-feature", STEP_LOCAL, "put {} on the caller", .rewrite = enable_features,
     .gain = intrinsics_are_inlined, .is_for_calls = true},
    {"wrapping", STEP_LOCAL, "compute with `wrapping_add`, `wrapping_sub` and `wrapping_mul`",
     "an overflow there may wrap around, and need not panic", .rewrite = rust_wrap_around,
     .gain = checks_removed},
    {"unchecked-cast", STEP_LOCAL, "convert with `to_int_unchecked` in place of `as`",
     .rewrite = rust_convert_unchecked},

    {"interchange", STEP_RESHAPES,
     "swap this loop with the one around it, and cut any slices that it indexes before it",
     .rewrite = swap_loops},
    {"extend", STEP_RESHAPES,
     "fill {} with `extend` from an iterator (or make it with `collect`), in place of `push`",
     .rewrite = rust_extend},
    {"period", STEP_RESHAPES, "loop over one period of the index at a time, so that it never wraps",
     .rewrite = rust_split_at_period, .gain = is_vectorized},
    {"accumulator", STEP_RESHAPES, "accumulate in 8 lanes, and combine those after the loop",
     ANY_ORDER, .rewrite = accumulate_in_lanes, .changes_floats = true, .gain = lanes_are_packed},
    {"accumulator", STEP_RESHAPES, "accumulate in a local variable, and store it after the loop",
     .rewrite = accumulate_in_local},
    {"bounds", STEP_RESHAPES, "cut the slices before the loop, and walk them with iterators",
     EARLY_PANIC, .rewrite = cut_slices, .gain = checks_removed},
    {"bounds", STEP_RESHAPES,
     "check the first and last indices before the loop, and use `get_unchecked` in it",
     EARLY_PANIC "; and computing an index never overflows", .rewrite = rust_check_ends,
     .gain = checks_removed},
    {"bounds", STEP_RESHAPES, "index with `get_unchecked`",
     "the loop's bounds keep these indices in bounds, for any input; else the behavior is "
     "undefined",
     .rewrite = rust_drop_checks, .gain = checks_removed},

    {"wrapping", STEP_FILE_WIDE, .promise = "no overflow in the crate needs to panic",
     .flags = "-Coverflow-checks=off", .propose = propose_without_overflow_checks,
     .gain = checks_removed},
    REMEDY_FOR_AVX2("-Ctarget-cpu=x86-64-v3", CHOSEN_CPU),
    REMEDY_FOR_SVE("-Ctarget-feature=+sve", "feature +sve"),
    REMEDY_FOR_WASM_SIMD("-Ctarget-feature=+simd128"),
    REMEDY_FOR_AVX512("-Ctarget-cpu=x86-64-v4", "*target-cpu=!(x86-64|x86-64-v[23])"),
    {0},
};
