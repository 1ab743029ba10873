// The question `diff`, and its mode --function. The text form of `diff` judges the rules of
// --fail-on, so it opens the `struct comparison` itself, and gives it as the request's
// `text_form_data`.
#include "ask/diff_question.h"

#include "ask/diff.h"
#include "ask/question.h"

static bool answer(struct request *request) {
  struct comparison own = {0},
                    *comparison = request->text_form_data ? request->text_form_data : &own;
  bool answered =
      (comparison != &own ||
       comparison_open(&own, request->databases[OLD], request->databases[NEW], request->error)) &&
      query_diff(comparison, request->limit, request->sink, &request->notes, request->error);
  if (comparison == &own)
    comparison_free(&own);
  return answered;
}

const struct question question_diff = {
    .name = "diff",
    .purpose = "what a change did to compile time, code size and optimizations",
    .usage = "[OPTIONS] OLD NEW",
    .details =
        "OLD and NEW are recordings. Functions are matched by their keys and lines through the "
        "stored\n"
        "sources, so shifted lines and another folder are no changes. Times within noise are left "
        "out.\n"
        "\n"
        "Rules:\n"
        "  lost-vectorization   a loop is no longer vectorized\n"
        "  lost-inlining        a call is no longer inlined\n"
        "  size:+N%             the objects, with their data, grew by more than that\n"
        "  time:+N%             the CPU time of the compilers did, and by more than noise\n"
        "  function-size:+N%    any one function's code did\n"
        "  stack:+N%            any one function's stack frame did\n"
        "\n"
        "A rule also fails if part of either build is missing, as after a ccache hit. Its KIND is "
        "one "
        "of\n" GAP_NAMES ".\n"
        "\n"
        "Examples:\n"
        "  optscope diff optscope.db.old optscope.db      the last two recordings\n"
        "  optscope diff main.db branch.db --function parse_header\n"
        "  optscope diff main.db branch.db --fail-on lost-vectorization --fail-on size:+5% "
        "--markdown\n",
    .input = READS_TWO_RECORDINGS,
    .table_rows = 20,
    .page_omits = "key clock",
    .answer = answer,
};

// The request's `text` gets the difference of the two texts at the first pass where they differ.
static bool answer_function(struct request *request) {
  struct history_request history = request_history(request);
  return query_diff_function(request->databases, &history, request->limit, request->sink,
                             &request->text, &request->notes, request->error);
}

const struct question question_diff_function = {
    .name = "diff-function",
    .purpose = "the passes at which the two histories of a function diverge",
    .command = "diff",
    .selected_by = "function",
    QUESTION_PARAMETERS({"function", "NAME",
                         "replay both sides, and show the first pass where they differ",
                         .is_required = true},
                        HISTORY_PARAMETERS),
    .input = READS_TWO_RECORDINGS,
    .table_rows = 10,
    .page_omits = "function symbol key module diff",
    .answer = answer_function,
};
