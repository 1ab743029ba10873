// The remedies of Rust.
#include "advise/remedy.h"

// `*mut T` becomes `&mut T`, and `*const T` becomes `&T`.
static struct splice make_reference(struct proposal *proposal, struct parameter_syntax parameter) {
  struct node type = node_field(parameter.whole, "type");
  return (struct splice){proposal->verdict->source,
                         {node_span(type).start, node_span(node_field(type, "type")).start},
                         node_exists(node_token(type, "mut")) ? "&mut " : "&"};
}

static void propose_references(struct proposal *proposal) {
  propose_no_alias(proposal, make_reference);
}

static bool mark_inline(struct proposal *proposal, struct node callee, bool is_noinline,
                        struct splice *splice) {
  struct node above = node_previous(callee);
  for (; node_is(above, "attribute_item line_comment block_comment"); above = node_previous(above))
    if (node_text_is(node_child(node_child(above, 0), 0), "inline")) {
      *splice = (struct splice){callee.source, node_span(above), "#[inline(always)]"};
      return true;
    }
  if (node_exists(callee) && !is_noinline)
    *splice = splice_line_before(&proposal->verdict->arena, callee.source, node_span(callee).start,
                                 "#[inline(always)]");
  return true;
}

static void propose_inline(struct proposal *proposal) {
  propose_inlining(proposal, mark_inline);
}

#define CHOSEN_CPU "*target-cpu=!(x86-64|x86-64-v2)"

const struct remedy remedies_rust[] = {
    {"no-alias", STEP_LOCAL, "pass {} by reference or as a slice, not as a raw pointer", NO_OVERLAP,
     .propose = propose_references},
    {"inline", STEP_LOCAL, "mark {} `#[inline(always)]`", GROWTH, .propose = propose_inline,
     .is_for_calls = true},
    REMEDY_FOR_AVX2("-Ctarget-cpu=x86-64-v3", CHOSEN_CPU),
    REMEDY_FOR_SVE("-Ctarget-feature=+sve", "feature +sve"),
    REMEDY_FOR_WASM_SIMD("-Ctarget-feature=+simd128"),
    REMEDY_FOR_AVX512("-Ctarget-cpu=x86-64-v4", "*target-cpu=!(x86-64|x86-64-v[23])"),
    {0},
};
