// The question `why`. Its modes are in slow.c, why_build.c and catalogue.c.
#include "ask/question.h"
#include "ask/why.h"
#include "base/output_file.h"
#include "model/source.h"

enum { TRIES = 10 };

// A dot does not make the operand a path: Zig and Julia function names have dots too.
static bool is_path(struct arena *arena, const char *operand) {
  struct place_filter place = place_parse(arena, operand);
  return place.first_line || language_of_path(operand) != LANGUAGE_OTHER ||
         (strchr(operand, '/') && !strstr(operand, "operator"));
}

static struct why_request read_request(struct request *request) {
  const char *subject = request_text(request, "subject");
  struct why_request why = {
      .function = request_text(request, "function"),
      .module = request_text(request, "module"),
      .loops_only = request_text(request, "loops") != NULL,
      .calls_only = request_text(request, "calls") != NULL,
      .shows_undefined = subject && request_text(request, "hidden"),
      .tries = (size_t)request_number(request, "try", TRIES, INT64_MAX),
      .uses_whole_modules = request_text(request, "whole-module") != NULL,
      .replay = request_replay(request),
  };
  if (subject && is_path(&request->notes.arena, subject))
    why.place = place_parse(&request->notes.arena, subject);
  else if (subject)
    why.function = subject;
  return why;
}

static bool check(struct request *request) {
  struct why_request why = read_request(request);
  const char *subject = request_text(request, "subject");
  if (subject && !why.place.path && request_text(request, "function"))
    return request_misuse(request, "give one function");
  if (why.place.last_line < why.place.first_line)
    return request_misuse(request, "in '%s', the last line is before the first", subject);
  return !why.loops_only || !why.calls_only ||
         request_misuse(request, "choose one of --loops and --calls");
}

// Passes the verdicts on, and keeps the first patch. It keeps only one, since later patches may
// change the same lines.
struct patch_keeper {
  struct row_sink sink, *next;
  struct buffer patch;
};

static void pass_columns(struct row_sink *sink, const struct column *columns, size_t count) {
  struct row_sink *next = ((struct patch_keeper *)sink)->next;
  next->begin(next, columns, count);
}

static void keep_patch(struct row_sink *sink, const struct value *values) {
  struct patch_keeper *keeper = (struct patch_keeper *)sink;
  if (!keeper->patch.length && values[WHY_PATCH].type == VALUE_TEXT)
    buffer_append_string(&keeper->patch, values[WHY_PATCH].text);
  keeper->next->row(keeper->next, values);
}

static bool answer_with_patch(struct request *request, const struct why_request *why,
                              const char *path) {
  static const struct output_kind kind = {.name = "a patch"};
  struct error *error = request->error;
  struct patch_keeper keeper = {{pass_columns, keep_patch}, .next = request->arranger.next};
  SCOPED(output_files) files = {.rules = {request_text(request, "force") != NULL,
                                          (const char *[]){request->database->name, NULL}}};
  struct output_file *file = output_files_add(&files, path, &kind, error);
  request->arranger.next = &keeper.sink; // so that the patch is of a verdict that is shown
  bool answered = file && query_why(request->database, why, request->limit, request->sink,
                                    &request->notes, error);
  arranger_flush(&request->arranger, answered);
  request->arranger.next = keeper.next;
  // An empty patch changes nothing, whereas a file from an earlier run would.
  if (answered && !keeper.patch.length)
    row_notes_warn(&request->notes, "%s is empty: none of these verdicts has a patch", path);
  bool written = answered &&
                 output_file_write(file, slice_of(buffer_string(&keeper.patch)), 0666, error) &&
                 output_files_commit(&files, error);
  buffer_free(&keeper.patch);
  return written;
}

static bool answer(struct request *request) {
  struct why_request why = read_request(request);
  const char *patch = request_text(request, "patch");
  const struct arrangement *wanted = &request->arranger.wanted;
  why.skipped = wanted->sort || wanted->filter ? 0 : wanted->offset;
  request->arranger.first.key = "location";
  bool answered = patch ? answer_with_patch(request, &why, patch)
                        : query_why(request->database, &why, request->limit, request->sink,
                                    &request->notes, request->error);
  // Without a verdict, the title is the whole answer, and JSON and CSV have no title.
  if (request->notes.title && !request->arranger.matched && request->audience != FOR_A_TERMINAL)
    VECTOR_PUSH(&request->notes.warnings, request->notes.title);
  return answered;
}

// Suggests annotating the first verdict's location. With no verdicts, the title explains why.
static void suggest(struct request *request) {
  if (request->arranger.first.text)
    SUGGEST(request, "annotate", request->arranger.first.text);
  if (request->arranger.matched || request->arranger.wanted.filter || request->notes.title)
    return;
  request->notes.title =
      request_text(request, "subject") || request_text(request, "function")
          ? "LLVM said nothing of a loop or a call there. It says nothing of code that is "
            "unused, built with -O0 or without locations, or simplified away early."
          : "No loop or call in your own code was missed.";
}

const struct question question_why = {
    .name = "why",
    .purpose = "why a loop was not vectorized or a call not inlined, and a fix that was tried",
    .effect = COMPILES_TO_TRY,
    .usage = "[OPTIONS] [PATH[:LINE] | FUNCTION]",
    .details =
        "It gives one verdict for each loop or call; with no argument, for the misses that matter\n"
        "most. Advice is `verified` if your own compiler did the optimization on a copy of the\n"
        "source with that change. Whether its promise is true is for you to check, and `tune`\n"
        "times it.\n"
        "\n"
        "Examples:\n"
        "  optscope why\n"
        "  optscope why src/image.c:41\n"
        "  optscope why parse --loops --json\n"
        "  optscope why --slow\n"
        "  optscope why --build --patch faster-build.patch\n"
        "  optscope why --catalogue CantReorderFPOps\n",
    QUESTION_PARAMETERS(
        {"subject", "PATH[:LINE]|FUNCTION", "where the loops and calls are", .is_operand = true},
        {"loops", .help = "only loops"}, {"calls", .help = "only calls"},
        {"hidden", .help = "in a PATH or FUNCTION, also calls of functions from other modules"},
        {"function", "NAME", .help = "only in this function"},
        {"module", "PATH", .help = "only in this module"},
        {"try", "N", "try the first N rows, after any offset (default: 10)", .is_number = true},
        {"whole-module", .help = "experiment on all of the module, however long that takes"},
        {"patch", "FILE", "write the first verdict's patch, or all measured changes, to FILE",
         .is_local = true},
        FORCE_PARAMETER, TIME_LIMIT_PARAMETER),
    .operand_advice = "give one PATH:LINE, or one function",
    .warnings = WARNS_OF_REMARKS,
    QUESTION_COLUMNS(why_columns),
    .table_rows = 6,
    .page_rows = 12,
    .page_omits = "key edit",
    .check = check,
    .answer = answer,
    .suggest = suggest,
};
