// The question `remarks`.
#include "ask/question.h"
#include "ask/remarks.h"

static bool is_by_place(const char *by) {
  return !by || strcmp(by, "file") == 0;
}

static bool answer(struct request *request) {
  struct remark_filters filters = request_remark_filters(request);
  const char *by = request_text(request, "by");
  request->arranger.first.key = is_by_place(by) ? "location" : by;
  if (by)
    return query_remark_groups(request->database, &filters, by, request->limit, request->sink,
                               &request->notes, request->error);
  request_note_samples(request);
  return query_remarks(request->database, &filters, request->limit, request->sink, &request->notes,
                       request->error);
}

// From a group to its remarks, and from a remark to its place in the source.
static void suggest(struct request *request) {
  struct arena *arena = &request->notes.arena;
  const char *by = request_text(request, "by"), *first = request->arranger.first.text;
  if (first && is_by_place(by)) {
    struct place_filter place = place_parse(arena, first);
    SUGGEST(request, "annotate",
            place.first_line ? arena_format(arena, "%s:%u", place.path, place.first_line)
                             : place.path);
  } else if (first) {
    SUGGEST(request, "remarks", arena_format(arena, "--%s", by), first);
  }
}

const struct question question_remarks = {
    .name = "remarks",
    .purpose = "which optimizations worked and which failed",
    .usage = "[OPTIONS] [PATH[:LINE]]",
    .details =
        "The hottest come first, by the samples of `optscope profile` or the profile that the "
        "build\n"
        "used, and then misses before successes. Copies of a remark, from other modules or from\n"
        "inlining, are folded into its count. System headers, dependencies and routine remarks "
        "are\n"
        "hidden unless you name them: by PATH, or by LINE, --pass or --name. A PATH is a file, any "
        "end\n"
        "of its path that is unique, or a folder.\n"
        "\n"
        "Examples:\n"
        "  optscope remarks\n"
        "  optscope remarks src/image.c:41\n"
        "  optscope remarks --pass loop-vectorize --kind missed,analysis\n"
        "  optscope remarks --by name --function parse\n"
        "  optscope remarks --all --json\n",
    QUESTION_PARAMETERS(
        {"file", "PATH[:LINE]", "only in this file or folder", .is_operand = true},
        REMARK_PARAMETERS,
        {"all", .help = "one row for each remark, in LLVM's order, with none hidden"},
        {"by", "KEY", "count by pass, name, kind, file, function or module",
         .choices = "pass name kind file function module"}),
    .operand_advice = "give one PATH, or a folder",
    .warnings = WARNS_OF_REMARKS,
    .table_rows = 20,
    .page_omits = "key message samples_of args inline_stack worth",
    QUESTION_IN_REPORT("", "by=name", "by=file"),
    .check = request_check_place,
    .answer = answer,
    .suggest = suggest,
};
