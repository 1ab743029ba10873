// The remedies of Numba.
#include "advise/jit/experiments.h"
#include "advise/jit/numba_decorator.h"
#include "advise/jit/syntax.h"

// ---- The decorator

static bool set_option(struct draft *draft, const char *name, const char *value) {
  struct node decorator = numba_decorator_around(draft->site);
  if (!node_exists(decorator))
    return false;
  struct splice splice = numba_set_option(&draft->verdict->arena, decorator, name, value);
  draft_replace(draft, splice.span, splice.text);
  return true;
}

// How the file can spell a name of a module, such as `np.uint64`. NULL if it imports neither.
static const char *find_import(struct draft *draft, const char *module, const char *name) {
  NODE_FOR_EACH_CHILD(statement, tree_root(draft->source)) {
    bool is_from = node_text_is(node_field(statement, "module_name"), module);
    NODE_FOR_EACH_CHILD(
        item, is_from || node_is(statement, "import_statement") ? statement : (struct node){0}) {
      struct node own = node_is(item, "aliased_import") ? node_field(item, "alias") : item;
      if (node_text_is(node_child(item, 0), is_from ? name : module) && node_count(item) <= 2 &&
          (node_is(item, "aliased_import") || node_count(item) == 1))
        return DRAFT_TEXT(draft, "%s%s%s", draft_quote(draft, node_span(own), NULL),
                          is_from ? "" : ".", is_from ? "" : name);
    }
  }
  return NULL;
}

// The same for a name of Numba's. If need be, it is added to `from numba import ...`.
static const char *import_from_numba(struct draft *draft, const char *name) {
  const char *found = find_import(draft, "numba", name);
  NODE_FOR_EACH_CHILD(statement, found ? (struct node){0} : tree_root(draft->source)) {
    struct node last = node_child(statement, node_count(statement) - 1);
    if (!node_text_is(node_field(statement, "module_name"), "numba"))
      continue;
    if (!node_is(last, "wildcard_import"))
      draft_insert(draft, node_span(last).end, DRAFT_TEXT(draft, ", %s", name));
    return name;
  }
  return found;
}

// ---- Options

// Adds flags to `fastmath`, and keeps those that it has. `flags` is a list such as "nnan nsz".
static bool add_fastmath(struct draft *draft, const char *flags) {
  struct node own = numba_option(numba_decorator_around(draft->site), "fastmath");
  if (node_exists(own) &&
      !node_is(own, "set")) // True has them all, and False is the author's choice
    return false;
  const char *list = node_exists(own) ? node_text(&draft->verdict->arena, own) : "{}";
  const char *inside = DRAFT_TEXT(draft, "%.*s", (int)strlen(list) - 2, list + 1), *longer = inside;
  for (char *rest = DRAFT_TEXT(draft, "%s", flags), *flag; (flag = strsep(&rest, " "));)
    if (!strstr(inside, flag) && !strstr(inside, "fast"))
      longer = DRAFT_TEXT(draft, "%s%s\"%s\"", longer, longer[0] ? ", " : "", flag);
  draft->subject = DRAFT_TEXT(draft, "fastmath={%s}", longer);
  return longer != inside && set_option(draft, "fastmath", DRAFT_TEXT(draft, "{%s}", longer));
}

// The flags hold for all of the function, and reordering would undo a compensated sum in any loop.
static bool may_reorder(const struct draft *draft) {
  struct node function = jit_function_around(draft->site);
  NODE_FOR_EACH(each, function) {
    struct jit_pair outer = jit_operation(each),
                    inner = jit_operation(jit_without_parentheses(outer.left));
    if (node_text_is(outer.sign, "-") && node_is(outer.left, "parenthesized_expression") &&
        node_text_is(inner.sign, "-") && jit_is_variable(inner.left) &&
        jit_is_variable(inner.right) && jit_is_variable(outer.right))
      return false;
  }
  SCOPED(jit_body) body = jit_body_of(draft->verdict, draft->loop);
  return !node_exists(draft->loop) || jit_highest_role(&body) != JIT_PRIVATE;
}

static bool may_ignore_nan(const struct draft *draft) {
  struct node function = jit_function_around(draft->site);
  NODE_FOR_EACH(each, function) // `x != x`
    if (node_is(each, "comparison_operator") &&
        node_equals(node_child(each, 0), node_child(each, 1)))
      return false;
  return !node_exists(node_find_name(function, "nan NaN isnan isfinite nanmax nanmin")) &&
         (node_exists(node_find_name(draft->loop, "min max minimum maximum")) ||
          node_exists(node_find(draft->loop, "comparison_operator")));
}

static bool allow_reordering(struct draft *draft) {
  return may_reorder(draft) && !node_exists(jit_running_extremum(draft->loop)) &&
         add_fastmath(draft, "reassoc");
}

static bool assume_no_nan(struct draft *draft) {
  return may_reorder(draft) && may_ignore_nan(draft) && add_fastmath(draft, "nnan nsz");
}

static bool allow_both(struct draft *draft) {
  return may_reorder(draft) && may_ignore_nan(draft) && add_fastmath(draft, "reassoc nnan nsz");
}

static bool use_numpy_errors(struct draft *draft) {
  return node_exists(numba_division(draft->loop)) &&
         !node_exists(numba_option(numba_decorator_around(draft->site), "error_model")) &&
         !node_exists(node_find_name(tree_root(draft->source), "ZeroDivisionError")) &&
         set_option(draft, "error_model", "\"numpy\"");
}

static bool drop_bounds_checks(struct draft *draft) {
  return node_text_is(numba_option(numba_decorator_around(draft->site), "boundscheck"), "True") &&
         !node_exists(node_find_name(tree_root(draft->source), "IndexError")) &&
         set_option(draft, "boundscheck", "False");
}

// ---- Layouts

// Whether a call in the file passes a transpose, a column, or a slice with a step.
static bool is_given_strided_array(struct node function) {
  struct node root = tree_root(function.source);
  NODE_FOR_EACH(each, root) {
    if (!node_equals(jit_callee(each), node_field(function, "name")))
      continue;
    NODE_FOR_EACH_CHILD(argument, jit_arguments(each))
      if (node_exists(node_find_name(argument, "T transpose asfortranarray")) ||
          (node_exists(node_find(argument, "slice")) &&
           (jit_access(argument).count != 1 ||
            strstr(argument.source->code + node_span(argument).start, "::") <
                argument.source->code + node_span(argument).end)))
        return true;
  }
  return false;
}

// In a signature, as text or as types, `float64[:, :]` becomes `float64[:, ::1]`.
static bool declare_contiguous(struct draft *draft) {
  struct node signature = node_child(jit_arguments(numba_decorator_around(draft->site)), 0);
  struct span span = node_span(signature);
  const char *text = draft->source->text.bytes;
  size_t before = draft->splices.count;
  if (node_is(signature, "keyword_argument") ||
      is_given_strided_array(jit_function_around(draft->site)))
    return false;
  for (size_t at = span.start; at < span.end; at++) {
    size_t length = text[at] == '[' ? strspn(text + at + 1, ":, ") : 0;
    if (length && text[at + length] == ':' && text[at + length + 1] == ']')
      draft_insert(draft, at + length + 1, ":1");
  }
  return draft->splices.count > before;
}

// ---- Signed indices

static void make_unsigned(struct draft *draft, struct node node, const char *type) {
  draft_insert(draft, node_span(node).start, DRAFT_TEXT(draft, "%s(", type));
  draft_insert(draft, node_span(node).end, ")");
}

// Arithmetic on a signed and an unsigned integer gives surprising types. So the counter itself is
// made unsigned only if it is used for nothing but an index.
static bool use_unsigned_indices(struct draft *draft) {
  struct jit_counter counter = jit_counter(draft->loop, 0);
  struct jit_bounds bounds = jit_bounds(counter);
  SCOPED_VECTOR(struct node) indices = {0};
  size_t uses = 0, plain = 0;
  long first = 0;
  bool starts_at_number = !node_exists(bounds.first) || jit_number(bounds.first, &first);
  JIT_FOR_EACH(each, draft->loop) {
    struct jit_access access = jit_access(each);
    uses += node_equals(each, counter.name);
    for (unsigned i = 0; i < access.count; i++) {
      struct node index = access.indices[i];
      if (!jit_mentions(index, counter.name) ||
          node_exists(node_find(index, "slice subscript call")))
        continue;
      if (jit_is_seen_negative(index, counter))
        return false;
      plain += node_equals(index, counter.name);
      if (!node_equals(index, counter.name) || !starts_at_number || node_exists(bounds.step))
        VECTOR_PUSH(&indices, index);
    }
  }
  if (!indices.count || !node_exists(bounds.last) ||
      node_exists(node_find_name(counter.range, "uint64 uintp")) ||
      (!draft->is_rewritten && !jit_note(draft->verdict, JIT_REMARK_SIGNED_INDEX)))
    return false;
  const char *type = find_import(draft, "numpy", "uint64");
  if (!type && !(type = import_from_numba(draft, "uint64")))
    return false;
  if (uses == plain && !node_exists(bounds.step) &&
      !jit_is_used_outside(draft->loop, counter.name)) {
    make_unsigned(draft, bounds.first, type);
    make_unsigned(draft, bounds.last, type);
    draft->promise = "neither bound of the range is negative";
    return true;
  }
  VECTOR_FOR_EACH(index, &indices)
    make_unsigned(draft, *index, type);
  return true;
}

// ---- Threads

static bool may_be_parallel(const struct verdict *verdict, struct node loop) {
  struct jit_counter counter = jit_counter(loop, 0);
  SCOPED(jit_body) body = jit_body_of(verdict, loop);
  if (!node_text_is(jit_callee(counter.range), "range") || node_exists(jit_bounds(counter).step) ||
      jit_is_special_loop(loop) || body.has_jump || body.has_effects ||
      !jit_are_independent(&body, counter.name))
    return false;
  VECTOR_FOR_EACH(access, &body.accesses) // no two threads may change a list or a dict
    if (access->is_written && !jit_array_of(verdict, access->array).is_known)
      return false;
  JIT_FOR_EACH(each, loop) // the counter of a `prange` is unsigned
  if (node_is(each, "unary_operator") && jit_mentions(each, counter.name) &&
      !node_exists(node_find(each, "subscript")))
    return false;
  VECTOR_FOR_EACH(variable, &body.assigned) {
    enum jit_role role = jit_role_of(&body, *variable);
    if (role == JIT_CARRIED || (role == JIT_PRIVATE && jit_is_used_outside(loop, *variable)))
      return false;
  }
  return true;
}

// Starting the threads takes time, so it is the outermost loop of the nest that gets them.
static bool use_prange(struct draft *draft) {
  struct node loop = {0};
  for (struct node each = draft->loop; node_exists(each);
       each = node_around(node_parent(each), LOOP_TYPES))
    loop = may_be_parallel(draft->verdict, each) ? each : loop;
  const char *prange = node_exists(loop) ? import_from_numba(draft, "prange") : NULL;
  struct node parallel = numba_option(numba_decorator_around(draft->site), "parallel");
  if (!prange || node_exists(node_find_name(jit_function_around(loop), "prange")) ||
      (node_exists(parallel) ? !node_text_is(parallel, "True")
                             : !set_option(draft, "parallel", "True")))
    return false;
  SCOPED(jit_body) body = jit_body_of(draft->verdict, loop);
  draft_replace(draft, node_span(jit_callee(jit_counter(loop, 0).range)), prange);
  draft->subject = draft_quote(draft, node_span(jit_counter(loop, 0).name), NULL);
  draft->changes_floats |= jit_highest_role(&body) == JIT_REDUCTION;
  draft->promise = draft->changes_floats ? ANY_ORDER : NULL;
  return true;
}

// ---- The table

static void propose_for_allocation(struct proposal *proposal) {
  if (jit_note(proposal->verdict, JIT_REMARK_ALLOCATION))
    proposal_add_rewrite(proposal, NULL);
}

static void propose_for_strides(struct proposal *proposal) {
  if (jit_note(proposal->verdict, JIT_REMARK_STRIDE))
    proposal_add_rewrite(proposal, NULL);
}

#define NO_NAN "no value in the function is NaN, and the sign of a zero does not matter"
#define FASTMATH(its_promise, its_rewrite)                                                         \
  {"fastmath-flags",           STEP_LOCAL,                                                         \
   "pass {} to the decorator", its_promise,                                                        \
   .rewrite = (its_rewrite),   .propose = jit_propose_for_vectors,                                 \
   .changes_floats = true}

const struct remedy remedies_numba[] = {
    {"interchange", STEP_LOCAL, "make the loop over {} the innermost", JIT_NO_OVERLAP,
     .rewrite = jit_interchange, .propose = jit_propose_shape, .gain = jit_gain_in_strides},
    {"reuse-array", STEP_LOCAL, "allocate {} once, before the loop",
     "no function that is given {} keeps it", .rewrite = jit_allocate_before_loop,
     .propose = propose_for_allocation, .gain = jit_gain_in_allocation},
    {"contiguous", STEP_LOCAL, "declare the arrays contiguous, with `::1` in the signature",
     "every caller passes C-contiguous arrays; any other raises a TypeError",
     .rewrite = declare_contiguous, .propose = propose_for_strides, .gain = jit_gain_in_strides},
    {"local-sum", STEP_RESHAPES, "sum in a local variable, and store {} after the loop",
     JIT_NO_OVERLAP ", and {} exists even if the loop is empty", .rewrite = jit_accumulate_in_local,
     .propose = jit_propose_shape, .changes_floats = true},
    {"unsigned-index", STEP_LOCAL, "make the indices unsigned", "no index is negative",
     .rewrite = use_unsigned_indices, .propose = jit_propose_for_vectors},
    {"error-model", STEP_LOCAL, "pass `error_model=\"numpy\"` to the decorator",
     "a division by zero need not raise an error", .rewrite = use_numpy_errors,
     .propose = jit_propose_for_vectors},
    {"boundscheck", STEP_LOCAL, "pass `boundscheck=False` to the decorator",
     "every index is within its array's bounds", .rewrite = drop_bounds_checks,
     .propose = jit_propose_for_vectors},
    FASTMATH(ANY_ORDER, allow_reordering),
    FASTMATH(NO_NAN, assume_no_nan),
    FASTMATH(NO_NAN ", and " ANY_ORDER, allow_both),
    {"prange", STEP_LAST,
     "run the loop over {} on several threads, with `prange` and `parallel=True`",
     JIT_NO_OVERLAP ", and the function is not itself called from several threads",
     .rewrite = use_prange, .propose = jit_propose_shape, .gain = jit_gain_in_threads},
    {0},
};
