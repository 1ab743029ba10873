// The remedies of C and C++. Those that rewrite the loop are in the files c_*.c.
#include "advise/remedy.h"
#include "base/text.h"

// ---- Aliasing

static bool is_in_header(struct node node) {
  const char *ending = strrchr(node.source->file->path, '.');
  return !text_is_listed(" .c .cc .cp .cpp .cxx .c++ .C ", ending, strlen(ending));
}

static struct splice mark_restrict(struct proposal *proposal, struct parameter_syntax parameter) {
  struct verdict *verdict = proposal->verdict;
  bool is_modern_c =
      verdict->language == LANGUAGE_C && !verdict_has_flag(verdict, "-std=[cg]*[89][09] -ansi c++");
  struct node declarator = node_parent(parameter.name);
  struct span bracket = node_span(node_token(declarator, "["));
  if (node_exists(node_token(declarator, "restrict __restrict __restrict__")) ||
      (bracket.end && verdict->language != LANGUAGE_C))
    return (struct splice){0};
  size_t at = bracket.end ? bracket.end : node_span(parameter.name).start;
  return splice_insertion(verdict->source, at,
                          arena_format(&verdict->arena, "%s%s",
                                       is_modern_c ? "restrict" : "__restrict",
                                       verdict->source->code[at] == ']' ? "" : " "));
}

static void propose_restrict(struct proposal *proposal) {
  propose_no_alias(proposal, mark_restrict);
}

// __restrict on `this` changes the method's type. So it is only for one that is defined in its
// class, outside a header, where the compiler sees every use.
static void propose_restrict_this(struct proposal *proposal) {
  struct node method = proposal->owner, declarator = node_parent(function_parameters(method));
  if (!node_is(node_parent(method), "field_declaration_list") || is_in_header(method) ||
      !node_exists(node_field(method, "type")) ||
      node_exists(node_token(method, "static virtual")) ||
      node_exists(node_token(declarator, "override final")))
    return;
  struct change *change = proposal_add_no_alias(proposal, "this");
  if (change)
    change->splices[0] =
        splice_insertion(method.source, node_span(function_parameters(method)).end, " __restrict");
}

// ---- Inlining

static bool mark_inline(struct proposal *proposal, struct node callee, bool is_noinline,
                        struct splice *splice) {
  (void)proposal;
  struct node name = function_name(callee), mark = node_find_name(callee, "noinline __noinline__");
  if (node_exists(name) && !is_noinline)
    *splice =
        splice_insertion(callee.source, node_span(name).start, "__attribute__((always_inline)) ");
  else if (node_exists(mark) && node_span(mark).end < node_span(name).start)
    *splice = (struct splice){callee.source, node_span(mark), "always_inline"};
  return true;
}

static void propose_inline(struct proposal *proposal) {
  propose_inlining(proposal, mark_inline);
}

// ---- Pragmas

static bool allow_reordering(struct draft *draft) {
  static const char pragma[] = "#pragma clang fp reassociate(on)";
  struct node body = node_field(draft->loop, "body");
  if (node_is(body, "compound_statement") && node_exists(node_child(body, 0))) {
    draft_insert_line(draft, node_span(node_child(body, 0)).start, pragma);
    return true;
  }
  if (!node_exists(body) || node_is(body, "compound_statement") ||
      node_is(draft->loop, "do_statement"))
    return false;
  const char *lines =
      DRAFT_TEXT(draft, "%s\n%s", pragma, draft_quote(draft, node_span(body), NULL));
  draft_replace(draft,
                (struct span){node_span(node_token(draft->loop, ")")).end, node_span(body).end},
                DRAFT_TEXT(draft, " {\n%s\n}", draft_indent(draft, lines)));
  return true;
}

static void propose_reordering(struct proposal *proposal) {
  struct span loop = proposal->verdict->loop.whole;
  if (loop.end)
    proposal_add_rewrite(proposal, proposal_relax_edit(proposal, loop));
}

static bool force_vectors(struct draft *draft) {
  if (node_exists(draft->loop))
    draft_insert_line(draft, node_span(draft->loop).start, "#pragma clang loop vectorize(enable)");
  return node_exists(draft->loop);
}

static void propose_force(struct proposal *proposal) {
  struct verdict *verdict = proposal->verdict;
  proposal_add_rewrite(proposal, arena_format(&verdict->arena, "force %s",
                                              experiments_place(&verdict->arena, verdict->place)));
}

#define ALL_MATH "-ffast-math -Ofast "

const struct remedy remedies_clang[] = {
    {"no-alias", STEP_LOCAL, "declare {} restrict", NO_OVERLAP, .propose = propose_restrict},
    {"no-alias", STEP_LOCAL, "declare {} __restrict", NO_OVERLAP, .propose = propose_restrict_this},
    {"reassociate", STEP_LOCAL, "allow reordering with `#pragma clang fp reassociate(on)`",
     "in that block, " ANY_ORDER, .rewrite = allow_reordering, .propose = propose_reordering,
     .edit = "reassoc", .unless = "-mreassociate", .changes_floats = true},
    {"inline", STEP_LOCAL, "mark {} `__attribute__((always_inline))`, in place of any noinline",
     GROWTH, .propose = propose_inline, .is_for_calls = true},
    {"no-errno", STEP_LOCAL, .promise = "no code in this file reads errno after a math function",
     "-fno-math-errno", .edit = "no-errno", .unless = ALL_MATH "-fno-math-errno"},
    {"reassociate", STEP_FILE_WIDE,
     .promise = "in all of this file, " ANY_ORDER ", and -0.0 may become 0.0",
     "-fassociative-math -fno-signed-zeros -fno-trapping-math", .edit = "relax reassoc,nsz",
     .unless = "-mreassociate", .changes_floats = true},
    {"finite-math", STEP_FILE_WIDE,
     .promise = "no value in this file is NaN or infinite, and -0.0 may become 0.0",
     "-ffinite-math-only -fno-signed-zeros", .edit = "finite", .unless = ALL_MATH},
    REMEDY_FOR_AVX2("-march=x86-64-v3", "+avx2"),
    // With SVE, clang alone tells LLVM that a vector has at most 16 times 128 bits.
    REMEDY_FOR_SVE("-march=armv8.2-a+sve", "feature +sve 16"),
    REMEDY_FOR_WASM_SIMD("-msimd128"),
    {"force", STEP_LAST, "overrule the cost model with `#pragma clang loop vectorize(enable)`",
     "floating-point sums in the loop may be reordered", .rewrite = force_vectors,
     .propose = propose_force, .changes_floats = true},
    REMEDY_FOR_AVX512("-march=x86-64-v4", "+avx512f"),
    {0},
};
