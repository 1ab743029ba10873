// The text form of `why`: a few paragraphs for each row.
#include "ask/why.h"

#include "advise/patch.h"
#include "ask/slow.h"
#include "ask/why_build.h"
#include "base/text.h"
#include "front/cli/asking.h"
#include "front/cli/colour.h"

#include <signal.h>

struct why_printer {
  struct row_sink sink;
  bool colour;
  struct arena *arena;
  struct row_notes *notes; // its title is printed before the first row
  size_t count;
  struct map seen;          // functions that have been explained
  const char *patch_folder; // of the first verdict that has a patch
};

enum { WIDTH = 100, LABEL_WIDTH = 9, NAME_WIDTH = 100, MOST_LINES = 40 };

#define SAY(...) arena_format(printer->arena, __VA_ARGS__)

static const char *shortened(struct why_printer *printer, const char *name) {
  SCOPED(buffer) text = {0};
  text_append_utf8(&text, name ? name : "?");
  text_shorten(&text, 0, NAME_WIDTH);
  return arena_string(printer->arena, buffer_string(&text));
}

static void print_heading(struct why_printer *printer, const char *heading) {
  if (printer->notes->title)
    output_line(stdout, "%s", printer->notes->title);
  printf("%s%s", printer->count++ || printer->notes->title ? "\n" : "",
         colour_code(printer->colour, BOLD));
  printer->notes->title = NULL;
  output_line(stdout, "%s", heading);
  fputs(colour_code(printer->colour, PLAIN), stdout);
}

// Prints `text` word-wrapped, never breaking inside `backquotes`. Prints nothing for NULL.
static void print_paragraph(struct why_printer *printer, enum colour colour, const char *label,
                            const char *text) {
  for (; text && *text; label = "") {
    size_t length = 0;
    bool in_code = false;
    for (size_t i = 0; !length || i <= WIDTH - LABEL_WIDTH - 2; i++) {
      in_code ^= text[i] == '`';
      length = !text[i] || (text[i] == ' ' && !in_code) ? i : length;
      if (!text[i])
        break;
    }
    printf("  %s%-*s%s", colour_code(printer->colour, colour), LABEL_WIDTH, label,
           colour_code(printer->colour, PLAIN));
    output_line(stdout, "%.*s", (int)length, text);
    text += length + (text[length] == ' ');
  }
}

// ---- Verdicts

static void print_advice(struct why_printer *printer, const struct value *values) {
  const char *status = value_as_text(values[WHY_STATUS]),
             *caveat = value_as_text(values[WHY_CAVEAT]);
  const char *patch = value_as_text(values[WHY_PATCH]), *tried = value_as_text(values[WHY_TRIED]);
  if (!status) {
    print_paragraph(printer, FAINT, "idea", value_as_text(values[WHY_HINT]));
    print_paragraph(printer, FAINT, "note", caveat);
    return;
  }
  if (strcmp(status, "no-fix") == 0) {
    print_paragraph(printer, RED, "no fix",
                    tried ? SAY("nothing that was tried works: %s", tried)
                          : "none of the changes that can be tried applies");
    print_paragraph(printer, FAINT, "note", caveat);
    print_paragraph(printer, FAINT, "idea", value_as_text(values[WHY_HINT]));
    return;
  }
  bool is_verified = values[WHY_VERIFIED].integer;
  bool is_untried = strcmp(status, "untried") == 0, is_on_ir = strcmp(status, "ir-only") == 0;
  print_paragraph(printer, is_verified ? GREEN : YELLOW,
                  is_verified || is_untried ? status
                  : is_on_ir                ? "IR only"
                                            : "time it",
                  value_as_text(values[WHY_ADVICE]));
  if (patch)
    colour_print_lines(printer->colour, "           ", strchr(strchr(patch, '\n') + 1, '\n') + 1,
                       MOST_LINES);
  if (patch && !text_is_utf8(patch))
    print_paragraph(
        printer, FAINT, "note",
        "these lines are not UTF-8 in the file; `--patch FILE` writes their exact bytes");
  if (!value_as_text(values[WHY_CALLEE]))
    print_paragraph(printer, FAINT, "gives", value_as_text(values[WHY_RESULT]));
  print_paragraph(printer, YELLOW, "promise", value_as_text(values[WHY_PROMISE]));
  print_paragraph(printer, FAINT, "note",
                  !caveat      ? NULL
                  : is_untried ? SAY("no experiment: %s", caveat)
                  : is_on_ir   ? SAY("not tried with your compiler: %s", caveat)
                               : caveat);
}

static void print_verdict(struct row_sink *sink, const struct value *values) {
  struct why_printer *printer = (struct why_printer *)sink;
  const char *location = value_as_text(values[WHY_LOCATION]),
             *callee = value_as_text(values[WHY_CALLEE]);
  char *outcome = arena_string(printer->arena, values[WHY_OUTCOME].text);
  if (strchr(outcome, '-'))
    *strchr(outcome, '-') = ' ';
  long long copies = values[WHY_COPIES].integer;
  const struct value *heat = &values[values[WHY_SAMPLES].type ? WHY_SAMPLES : WHY_HOTNESS];
  const char *of = value_as_text(values[WHY_SAMPLES_OF]);
  print_heading(
      printer, SAY("%s%s%s in %s: %s%s%s", location ? location : "", location ? ": " : "",
                   callee                     ? SAY("call of %s", callee)
                   : values[WHY_LIBRARY].type ? "a library's loop"
                                              : "loop",
                   shortened(printer, value_as_text(values[WHY_FUNCTION])), outcome,
                   copies > 1 ? SAY(" (%lld copies)", copies) : "",
                   heat->type ? SAY(" (%s %lld)",
                                    !of                           ? "hotness"
                                    : strcmp(of, "function") == 0 ? "samples in the whole function:"
                                                                  : "samples:",
                                    (long long)heat->integer)
                              : ""));
  if (value_as_text(values[WHY_EXCERPT]))
    colour_print_lines(false, "  ", values[WHY_EXCERPT].text, MOST_LINES);
  print_paragraph(printer, FAINT, values[WHY_STATUS].type ? "cause" : "",
                  value_as_text(values[WHY_CAUSE]));
  print_advice(printer, values);
  if (!printer->patch_folder)
    printer->patch_folder = arena_string(printer->arena, value_as_text(values[WHY_PATCH_FOLDER]));
  fflush(stdout); // the next verdict's experiments may take a while
}

// ---- Compile time

static const char *subject_of(struct why_printer *printer, const struct value *values) {
  const char *kind = values[SLOW_KIND].text,
             *module = shortened(printer, value_as_text(values[SLOW_MODULE]));
  if (strcmp(kind, "template") == 0)
    return SAY("all copies of %s", shortened(printer, value_as_text(values[SLOW_TEMPLATE])));
  if (strcmp(kind, "front-end") == 0)
    return SAY("the front end of %s", module);
  if (strcmp(kind, "library") == 0)
    return SAY("library code for %s in %s", shortened(printer, values[SLOW_FUNCTION].text),
               values[SLOW_LINE].type ? SAY("%s:%lld", shortened(printer, values[SLOW_FILE].text),
                                            (long long)values[SLOW_LINE].integer)
                                      : module);
  if (strcmp(kind, "constant") == 0)
    return SAY("%s in %s",
               values[SLOW_VARIABLE].type ? shortened(printer, values[SLOW_VARIABLE].text)
                                          : "a constant",
               shortened(printer, value_as_text(values[SLOW_FILE])));
  return SAY("%s in %s", shortened(printer, value_as_text(values[SLOW_FUNCTION])), module);
}

static void print_slow(struct row_sink *sink, const struct value *values) {
  static const char *const labels[] = {[SLOW_BY_CONSTANT] = "constant",
                                       [SLOW_BY_HEADERS] = "headers",
                                       [SLOW_BY_INSTANTIATION] = "template",
                                       [SLOW_BY_LIBRARY] = "library",
                                       [SLOW_BY_EXPANSION] = "expands",
                                       [SLOW_BY_DEBUG] = "debug",
                                       [SLOW_BY_SIZE] = "size",
                                       [SLOW_BY_INLINING] = "inlining",
                                       [SLOW_BY_UNROLLING] = "loops",
                                       [SLOW_BY_COPIES] = "copies",
                                       [SLOW_BY_PASS] = "pass"};
  struct why_printer *printer = (struct why_printer *)sink;
  const char *pass = strcmp(values[SLOW_KIND].text, "function") == 0
                         ? "all passes"
                         : value_as_text(values[SLOW_PASS]);
  const char *subject = subject_of(printer, values), *symbol = value_as_text(values[SLOW_SYMBOL]);
  print_heading(printer,
                SAY("%s (%.1f%% of the build): %s%s%s", text_duration(values[SLOW_NS].integer).text,
                    100 * values[SLOW_SHARE].real, pass ? pass : "", pass ? " on " : "", subject));
  bool has_finding = false;
  for (int i = SLOW_BY_CONSTANT; i < SLOW_BY_PASS; i++)
    has_finding |= values[i].type != VALUE_NULL;
  bool is_known = has_finding && symbol &&
                  !map_add(&printer->seen, map_hash_string(subject, map_hash_string(symbol, 0)));
  if (is_known)
    print_paragraph(printer, FAINT, "", "the same function as above");
  for (int i = is_known ? SLOW_BY_PASS : SLOW_BY_CONSTANT; i <= SLOW_BY_PASS; i++)
    print_paragraph(printer, FAINT, labels[i], value_as_text(values[i]));
  if (!has_finding && !values[SLOW_BY_PASS].type)
    print_paragraph(printer, FAINT, "", value_as_text(values[SLOW_CAUSE]));
  if (!is_known)
    print_paragraph(printer, YELLOW, "try", value_as_text(values[SLOW_ADVICE]));
}

// ---- The catalogue

static void print_entry(struct row_sink *sink, const struct value *values) {
  enum { PASS, NAME, WORTH, MEANING, ADVICE };
  struct why_printer *printer = (struct why_printer *)sink;
  print_heading(printer, SAY("%s [%s]", values[NAME].text, values[PASS].text));
  print_paragraph(printer, FAINT, "means", values[MEANING].text);
  print_paragraph(printer, FAINT, "act?", values[WORTH].text);
  print_paragraph(printer, FAINT, "try", value_as_text(values[ADVICE]));
}

// ---- Changes to the build

static void print_change(struct row_sink *sink, const struct value *values) {
  struct why_printer *printer = (struct why_printer *)sink;
  bool is_measured = values[BUILD_MEASURED].integer;
  const char *patch = value_as_text(values[BUILD_PATCH]);
  const char *gain =
      values[BUILD_WALL_NS].type
          ? SAY("%s less waiting", text_duration(values[BUILD_WALL_NS].integer).text)
          : SAY("%s (%.0f%% of the build)", text_duration(values[BUILD_SAVING_NS].integer).text,
                100 * values[BUILD_SHARE].real);
  print_heading(printer, SAY("%s, %s: %s, %s", gain, is_measured ? "measured" : "estimated",
                             values[BUILD_KIND].text, values[BUILD_LOCATION].text));
  print_paragraph(printer, FAINT, "cause", values[BUILD_CAUSE].text);
  print_paragraph(printer, is_measured ? GREEN : YELLOW, "change", values[BUILD_ADVICE].text);
  if (patch)
    colour_print_lines(printer->colour, "           ", patch, MOST_LINES / 2);
  print_paragraph(printer, YELLOW, "promise", value_as_text(values[BUILD_PROMISE]));
  print_paragraph(printer, FAINT, "note", value_as_text(values[BUILD_NOTE]));
}

static void log_step(const char *line) {
  output_line(stderr, "optscope: %s", line);
}

static int run_for_build(struct asking *asking) {
  struct request *request = asking->request;
  struct why_printer printer = {{row_sink_ignore_columns, print_change},
                                colour_wanted(request),
                                &request->notes.arena,
                                .notes = &request->notes};
  struct build_report report = {.log = request_text(request, "quiet") ? NULL : log_step};
  request->text_form_data = &report;
  bool answered = asking_answer(asking, &printer.sink);
  request->text_form_data = NULL;
  int status = asking_finish(asking, answered);
  if (answered && asking->output.is_prose && report.next) {
    putchar('\n');
    output_line(stdout, "Next: %s", report.next);
  }
  if (!answered && scratch_signal()) // a shell's loop stops only if its command dies by the signal
    raise(scratch_signal());
  return status;
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  if (request_text(request, "build"))
    return run_for_build(asking);
  struct why_printer printer = {{row_sink_ignore_columns, request_text(request, "slow") ? print_slow
                                                          : request_text(request, "catalogue")
                                                              ? print_entry
                                                              : print_verdict},
                                colour_wanted(request),
                                &request->notes.arena,
                                .notes = &request->notes};
  bool answered = asking_answer(asking, &printer.sink);
  const char *patch_path = request_text(request, "patch");
  bool wrote_patch = answered && patch_path && printer.patch_folder;
  if (wrote_patch) // then the next thing to do is to apply it
    request->next.count = 0;
  int status = asking_finish(asking, answered);
  if (wrote_patch) {
    putchar('\n');
    output_line(stdout, "Next: %s", patch_command(printer.arena, printer.patch_folder, patch_path));
  }
  map_free(&printer.seen);
  return status;
}

const struct text_form text_form_why = {"why", (const struct parameter[]){COLOUR_PARAMETER, {0}},
                                        .run = run};
