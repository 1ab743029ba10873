// The remedies of C and C++. Those that rewrite the loop are in the other files of this folder.
#include "advise/c/rewrites.h"
#include "advise/c/syntax.h"
#include "advise/remedy.h"
#include "base/text.h"
#include "model/remark_rank.h"

// ---- Aliasing

static bool is_in_header(struct node node) {
  const char *ending = strrchr(node.source->file->path, '.');
  return !text_is_listed(" .c .cc .cp .cpp .cxx .c++ .C ", ending, strlen(ending));
}

static bool has_restrict(struct proposal *proposal) {
  return proposal->verdict->language == LANGUAGE_C &&
         !verdict_has_flag(proposal->verdict, "-std=[cg]*[89][09] -ansi c++");
}

static bool lacks_restrict(struct proposal *proposal) {
  return !has_restrict(proposal);
}

static struct splice mark_restrict(struct proposal *proposal, struct parameter_syntax parameter) {
  struct verdict *verdict = proposal->verdict;
  struct node declarator = node_parent(parameter.name);
  struct span bracket = node_span(node_token(declarator, "["));
  if (node_exists(node_token(declarator, "restrict __restrict __restrict__")) ||
      (bracket.end && verdict->language != LANGUAGE_C))
    return (struct splice){0};
  size_t at = bracket.end ? bracket.end : node_span(parameter.name).start;
  return splice_insertion(verdict->source, at,
                          arena_format(&verdict->arena, "%s%s",
                                       has_restrict(proposal) ? "restrict" : "__restrict",
                                       verdict->source->code[at] == ']' ? "" : " "));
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

static void propose_restrict(struct proposal *proposal) {
  propose_restrict_this(proposal);
  propose_no_alias(proposal, mark_restrict);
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
  // With a comment after the loop's head, the braces get lines of their own.
  struct span span = node_span(body);
  if (node_is(node_previous(body), "comment")) {
    size_t line_end = source_line(draft->source, source_line_at(draft->source, span.end - 1)).end;
    struct node last = tree_node_at(draft->source, line_end - 1);
    draft_insert_line(draft, span.start, DRAFT_TEXT(draft, "{\n%s", pragma));
    bool ends_line =
        syntax_skip(draft->source, span.end) >= line_end && node_span(last).end <= line_end + 1;
    draft_insert(draft, ends_line ? line_end : span.end, "\n}");
    return true;
  }
  const char *lines = DRAFT_TEXT(draft, "%s\n%s", pragma, draft_quote(draft, span, NULL));
  draft_replace(draft, (struct span){node_span(node_token(draft->loop, ")")).end, span.end},
                DRAFT_TEXT(draft, " {\n%s\n}", draft_indent(draft, lines)));
  return true;
}

static void propose_reordering(struct proposal *proposal) {
  struct span loop = proposal->verdict->loop.whole;
  if (loop.end)
    proposal_add_rewrite(proposal, proposal_relax_edit(proposal, loop));
}

// The author's own pragma is left to decide.
static bool add_loop_pragma(struct draft *draft, const char *pragma) {
  if (!node_exists(draft->loop) || node_exists(c_pragma_above(draft->loop)))
    return false;
  draft_insert_line(draft, node_span(draft->loop).start,
                    DRAFT_TEXT(draft, "#pragma clang loop %s", pragma));
  return true;
}

static bool force_vectors(struct draft *draft) {
  return add_loop_pragma(draft, "vectorize(enable)");
}

static bool unroll(struct draft *draft) {
  return outcome_is_miss(draft->verdict->site->outcome) &&
         add_loop_pragma(draft, "unroll_count(4)");
}

static bool interleave(struct draft *draft) {
  return !draft->verdict->kind && add_loop_pragma(draft, "interleave_count(4)");
}

static bool forbid_vectors(struct draft *draft) {
  return draft->verdict->quality.flaws & ~(1U << VECTOR_NARROW) &&
         add_loop_pragma(draft, "vectorize(disable)");
}

static void propose_force(struct proposal *proposal) {
  struct verdict *verdict = proposal->verdict;
  proposal_add_rewrite(proposal, arena_format(&verdict->arena, "force %s",
                                              experiments_place(&verdict->arena, verdict->place)));
}

// ---- Where a flag or a pragma fits

// What to look for in a source: a word, or an operator at which `test` holds.
struct sign {
  const char *texts; // between commas
  bool (*test)(struct node operation);
};

static bool source_has(const struct source *source, struct sign sign) {
  SCOPED(arena) arena = {0};
  for (char *rest = arena_string(&arena, sign.texts); source && rest;) {
    const char *text = strsep(&rest, ",");
    if (!sign.test && syntax_find(source, (struct span){0, source->text.length}, text).end)
      return true;
    for (const char *at = source->code; sign.test && (at = strstr(at, text)); at++)
      if (sign.test(tree_node_at(source, (size_t)(at - source->code) + strlen(text) - 1)))
        return true;
  }
  return false;
}

// Looks where a flag would reach: in the loop's file or, for `tune`, in all of the user's.
static bool code_has(const struct proposal *proposal, struct sign sign) {
  struct database *database = proposal->experiments->database;
  bool has = source_has(proposal->verdict->source, sign);
  if (has || !proposal->experiments->flags_reach_all_files)
    return has;
  SCOPED(remark_reader) reader = {.database = database};
  SQL_FOR_EACH(row, database, "SELECT file_id FROM source WHERE bytes NOT NULL") {
    const struct stored_file *file = remark_reader_file(&reader, column_integer(row, 0));
    SCOPED(source_cache) sources = {.database = database};
    has = has ||
          (language_of_path(file->path) & LANGUAGES_OF_CLANG && !remark_file_is_foreign(file) &&
           source_has(source_cache_get(&sources, file), sign));
  }
  return has;
}

static bool tests_for_nan(struct node comparison) {
  return node_equals(c_bare(node_field(comparison, "left")),
                     c_bare(node_field(comparison, "right")));
}

// `(t - sum) - y` after `t = sum + y` finds a rounding error. Reordered, it is 0.
static bool finds_rounding_error(struct node difference) {
  struct node inner = c_bare(node_field(difference, "left"));
  if (!c_has_operator(difference, "- +") || !c_has_operator(inner, "-"))
    return false;
  struct node block = node_around(difference, "compound_statement");
  NODE_FOR_EACH(sum, block) {
    struct node user = node_parent(sum),
                result = node_is(user, "init_declarator") ? declarator_name(user) : c_target(user);
    for (unsigned i = 0; c_has_operator(sum, "+") && i < 2; i++)
      if (node_equals(result, node_child(inner, i)) &&
          node_equals(node_child(sum, 0), node_child(inner, !i)))
        return true;
  }
  return false;
}

#define STRICT_FLOATS "-ffp-model=strict -frounding-math -ffp-exception-behavior=@(strict|maytrap)"

static bool may_reorder_in_loop(struct proposal *proposal) {
  const struct verdict *verdict = proposal->verdict;
  struct node loop = verdict->loop.whole.end
                         ? tree_loop_at(verdict->source, verdict->loop.whole.start)
                         : (struct node){0};
  NODE_FOR_EACH(node, loop)
    if (finds_rounding_error(node))
      return false;
  return !verdict_has_flag(proposal->verdict, STRICT_FLOATS);
}

// Whether rules for floating point may be what holds the loop back.
static bool is_about_floats(const struct proposal *proposal) {
  const char *kind = proposal->verdict->kind;
  return kind && text_is_listed(" float-order float-max errno call scalar-call lane-by-lane other ",
                                kind, strlen(kind));
}

static bool may_reorder_in_file(struct proposal *proposal) {
  return is_about_floats(proposal) && may_reorder_in_loop(proposal) &&
         !code_has(proposal, (struct sign){") -,) +", finds_rounding_error});
}

static bool may_force(struct proposal *proposal) {
  return may_reorder_in_loop(proposal) && !proposal->verdict->undoing_flag;
}

static bool has_no_nan(struct proposal *proposal) {
  return is_about_floats(proposal) &&
         !code_has(proposal,
                   (struct sign){.texts =
                                     "NAN,nan,nanf,isnan,isfinite,isunordered,fpclassify,quiet_NaN,"
                                     "__builtin_nan,__builtin_nanf,__builtin_isnan"}) &&
         !code_has(proposal, (struct sign){"!=", tests_for_nan});
}

static bool is_finite(struct proposal *proposal) {
  return has_no_nan(proposal) &&
         !code_has(proposal,
                   (struct sign){.texts =
                                     "INFINITY,HUGE_VAL,HUGE_VALF,isinf,infinity,__builtin_inf,"
                                     "__builtin_inff,__builtin_huge_val,__builtin_huge_valf"});
}

static bool calls_math(struct proposal *proposal) {
  const struct verdict *verdict = proposal->verdict;
  bool calls = verdict->quality.flaws & 1U << VECTOR_CALLS;
  for (size_t i = 0; i < verdict->site->reason_count; i++)
    calls |= verdict->site->reasons[i]->entry &&
             verdict->site->reasons[i]->entry->obstacle == OBSTACLE_CALL;
  return calls;
}

static bool ignores_errno(struct proposal *proposal) {
  return calls_math(proposal) && !node_exists(node_find_name(proposal->owner, "errno")) &&
         !code_has(proposal, (struct sign){.texts = "EDOM,math_errhandling"});
}

static bool has_vector_form(struct proposal *proposal) {
  return (calls_math(proposal) || proposal->verdict->obstacle == OBSTACLE_COST) &&
         source_has(
             proposal->verdict->source,
             (struct sign){.texts =
                               "sin,sinf,cos,cosf,tan,tanf,exp,expf,exp2,exp2f,log,logf,log2,log2f,"
                               "log10,log10f,pow,powf,tanh,tanhf,atan,atanf,atan2,atan2f"});
}

static bool divides(struct proposal *proposal) {
  struct span loop = proposal->verdict->loop.whole;
  return loop.end &&
         memchr(proposal->verdict->source->code + loop.start, '/', loop.end - loop.start) &&
         may_reorder_in_loop(proposal);
}

static void propose_undoing(struct proposal *proposal) {
  if (proposal->verdict->undoing_flag)
    proposal_add(proposal, proposal->verdict->undoing_flag, NULL);
}

#define FAST_MATH "-ffast-math -Ofast "
#define HOISTING                                                                                   \
  "copy {} into local variables before the loop", "nothing else changes {} while the loop runs"
#define MAY_READ "all elements up to the loop's bound exist"

const struct remedy remedies_clang[] = {
    {"flag", STEP_LOCAL, .promise = "the build does not need the flag that this overrules", "{}",
     .propose = propose_undoing},
    {"no-alias", STEP_LOCAL, "declare {} restrict", NO_OVERLAP, .propose = propose_restrict,
     .fits = has_restrict},
    {"no-alias", STEP_LOCAL, "declare {} __restrict", NO_OVERLAP, .propose = propose_restrict,
     .fits = lacks_restrict},
    {"hoist", STEP_LOCAL, HOISTING, .rewrite = c_hoist},
    {"hoist", STEP_LOCAL, HOISTING, .rewrite = c_hoist_containers},
    {"wide-index", STEP_LOCAL, "make the counter {} a `long`", "no index in the loop wraps around",
     .rewrite = c_widen_counter},
    {"reassociate", STEP_LOCAL, "allow reordering with `#pragma clang fp reassociate(on)`",
     "in that block, " ANY_ORDER, .rewrite = allow_reordering, .propose = propose_reordering,
     .edit = "reassoc", .unless = "-mreassociate", .fits = may_reorder_in_loop,
     .changes_floats = true},
    {"inline", STEP_LOCAL, "mark {} `__attribute__((always_inline))`, in place of any noinline",
     GROWTH, .propose = propose_inline, .is_for_calls = true},
    {"no-errno", STEP_LOCAL, .promise = "no code in this file reads errno after a math function",
     "-fno-math-errno", .edit = "no-errno", .unless = FAST_MATH "-fno-math-errno",
     .fits = ignores_errno},
    {"vector-math", STEP_LOCAL,
     .promise = "math functions in this file's loops may be off by 4 units in the last place, and "
                "the program is linked with -lm, which has glibc's libmvec",
     "-fveclib=libmvec", .targets = "x86_64*-linux-gnu", .unless = "-fveclib=*",
     .fits = has_vector_form, .changes_floats = true},

    {"interchange", STEP_RESHAPES, "swap the loop with the one around it",
     .rewrite = c_interchange},
    {"read-ahead", STEP_RESHAPES, "read {} at the top of the loop's body", .rewrite = c_read_ahead},
    {"distribute", STEP_RESHAPES, "split the loop into one for each group of statements",
     .rewrite = c_distribute},
    {"carry", STEP_RESHAPES, "keep {} in a variable from one iteration to the next",
     .rewrite = c_carry_in_variables},
    {"peel", STEP_RESHAPES, "give the iterations at the edges loops of their own",
     .rewrite = c_peel},
    {"unswitch", STEP_RESHAPES, "give each result of the test {} a loop of its own",
     .rewrite = c_unswitch},
    {"split-range", STEP_RESHAPES,
     "keep {} in a variable, and split the loop where that element is written",
     .rewrite = c_split_at_element},
    {"split-exit", STEP_RESHAPES, "test for the exit in blocks, ahead of the loop",
     MAY_READ ", also those after the one at which it is left", .rewrite = c_split_exit},
    {"lanes", STEP_RESHAPES, "keep {} in 16 lanes, and combine them after the loop",
     .rewrite = c_use_lanes, .fits = may_reorder_in_loop, .gain = gain_of_packing},
    {"skip-blocks", STEP_RESHAPES, "skip each block of elements in which none passes the test",
     .rewrite = c_skip_blocks},
    {"select", STEP_RESHAPES, "compute both sides of the loop's branches, and select",
     MAY_READ ", no other thread uses them meanwhile, and what a branch computes does not overflow "
              "where it is not taken",
     .rewrite = c_make_selects},

    {"reassociate", STEP_FILE_WIDE,
     .promise = "in all of this file, " ANY_ORDER ", and -0.0 may become 0.0",
     "-fassociative-math -fno-signed-zeros -fno-trapping-math", .edit = "relax reassoc,nsz",
     .unless = "-mreassociate", .fits = may_reorder_in_file, .changes_floats = true},
    {"finite-math", STEP_FILE_WIDE,
     .promise = "no value in this file is NaN, and -0.0 may become 0.0",
     "-fno-honor-nans -fno-signed-zeros", .unless = "-menable-no-nans " STRICT_FLOATS,
     .fits = has_no_nan},
    {"finite-math", STEP_FILE_WIDE,
     .promise = "no value in this file is NaN or infinite, and -0.0 may become 0.0",
     "-ffinite-math-only -fno-signed-zeros", .edit = "finite",
     .unless = "-menable-no-nans " STRICT_FLOATS, .fits = is_finite},

    {"level", STEP_LAST, .promise = "the file's code may grow", "-O3",
     .unless = "-O[013sz] -Ofast"},

    REMEDY_FOR_AVX2("-march=x86-64-v3", "+avx2 -march=!(x86-64|x86-64-v2)"),
    // With SVE, clang alone tells LLVM that a vector has at most 16 times 128 bits.
    REMEDY_FOR_SVE("-march=armv8.2-a+sve", "feature +sve 16"),
    REMEDY_FOR_WASM_SIMD("-msimd128"),
    {"force", STEP_LAST, "overrule the cost model with `#pragma clang loop vectorize(enable)`",
     "floating-point sums in the loop may be reordered", .rewrite = force_vectors,
     .propose = propose_force, .fits = may_force, .changes_floats = true},
    REMEDY_FOR_AVX512("-march=x86-64-v4", "+avx512f -march=!(x86-64|x86-64-v[23])"),
    CPU_REMEDY("-march=native", NULL, "CPUs like this machine's, which may round differently",
               "x86_64*", .unless = "-march=!(x86-64|x86-64-v[23])",
               .fits = proposal_is_for_this_machine),

    {"rows-together", STEP_TIMED,
     "swap the loop with the one around it, in blocks of 8 of that one's iterations",
     .rewrite = c_run_rows_together},
    {"add-last", STEP_TIMED, "add what comes from the last iteration last", ANY_ORDER,
     .rewrite = c_add_carried_last, .fits = may_reorder_in_loop, .changes_floats = true},
    {"no-vectors", STEP_TIMED, "keep the loop scalar with `#pragma clang loop vectorize(disable)`",
     .rewrite = forbid_vectors},
    {"reciprocal", STEP_TIMED,
     .promise =
         "in all of this file, a division may become a multiplication, and be rounded differently",
     "-freciprocal-math", .unless = "-freciprocal-math", .fits = divides, .changes_floats = true},
    {"unroll", STEP_TIMED, "unroll the loop with `#pragma clang loop unroll_count(4)`",
     .rewrite = unroll},
    {"interleave", STEP_TIMED,
     "run 4 vectors side by side with `#pragma clang loop interleave_count(4)`",
     .rewrite = interleave},
    {0},
};
