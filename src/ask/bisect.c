// The question `bisect`: its options, and its findings as rows. The search is in compare/bisect.h.
#include "ask/bisect.h"

#include "ask/question.h"
#include "ask/saved.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "compare/bisect.h"
#include "formats/ir_diff.h"
#include "model/culprit.h"
#include "names/names.h"
#include "store/reader.h"

#include <unistd.h>

enum { MOST_CHANGED_LINES = 5, DIFF_CONTEXT = 3 };

static const struct column columns[] = {BISECT_COLUMN_LIST(COLUMN_ITEM)};

// ---- Options

static bool check(struct request *request) {
  bool has_two = request_text(request, "new");
  if (request_text(request, "old") && !has_two)
    return request_misuse(request, "give two recordings before --, or name one with -i");
  if (has_two && (request_text(request, "with") || request_text(request, "input")))
    return request_misuse(request, "--with and -i do not go with two recordings");
  return has_two || !request_text(request, "slower") ||
         request_misuse(request, "--slower needs two recordings: the old one, then the new one");
}

static bool read_build(struct bisect_build *build, const char *path, struct error *error) {
  if (!store_read(&build->recording, path, error))
    return false;
  if (build_is_script(&build->recording))
    return error_set(error, "%s is of a JIT, whose passes bisect cannot skip", path);
  return build_from_recording(&build->build, &build->recording, error) &&
         (build->build.command || error_set(error, "%s has no build command; " GIVE_BUILD, path));
}

static bool find_builds(struct request *request, struct bisect *bisect) {
  struct error *error = request->error;
  struct build *build = &bisect->new.build;
  if (request_text(request, "new"))
    return read_build(&bisect->old, request_text(request, "old"), error) &&
           read_build(&bisect->new, request_text(request, "new"), error);
  build->folder = bisect->test.folder;
  if ((build->command = request_text(request, "with")))
    return true;
  const char *given = request_text(request, "input"), *path = given ?: DEFAULT_RECORDING;
  if (!given && access(path, F_OK) != 0)
    return error_set(error, "there is no recorded build; run `optscope record -- BUILD` first, "
                            "or " GIVE_BUILD);
  if (!read_build(&bisect->new, path, error))
    return false;
  database_close(&bisect->new.recording); // the sources are to be those on the disk
  return given || strcmp(build->folder, bisect->test.folder) == 0 ||
         error_set(
             error,
             "%s was recorded in %s; run bisect there, name the recording with -i, or " GIVE_BUILD,
             path, build->folder);
}

// ---- Rows

static const char *source_name(struct bisect *bisect, const char *symbol) {
  return symbol ? ARENA_TEXT(bisect->arena, names_source, symbol) : NULL;
}

// Returns the lines as JSON, and adds them for a person to the extras.
static const char *describe_lines(struct bisect *bisect, const struct bisect_finding *finding,
                                  struct bisect_extras *extras) {
  SCOPED(buffer) json = {0}, shown = {0};
  buffer_append_byte(&json, '[');
  VECTOR_FOR_EACH(place, &finding->places) {
    const char *file = bisect_path(bisect, place->file), *text = bisect_line_text(bisect, place);
    buffer_append_string(&json, place == finding->places.items ? "{" : ", {");
    json_append_member(&json, "file", value_text(file));
    json_append_member(&json, "line", value_integer(place->line));
    json_append_member(&json, "function", value_text(source_name(bisect, place->symbol)));
    json_append_member(&json, "role", value_text(place->role));
    json_append_member(&json, "text", value_text(text));
    buffer_append_byte(&json, '}');
    buffer_format(&shown, "%s:%u | %s%s\n", file, place->line, text,
                  place->role ? BISECT_TEXT("   <- %s", place->role) : "");
  }
  buffer_append_byte(&json, ']');
  map_put(&extras->sources, map_hash_string(buffer_string(&json), 0),
          (uintptr_t)arena_string(bisect->arena, buffer_string(&shown)));
  return arena_string(bisect->arena, buffer_string(&json));
}

// Leaves out the adapter's own mark of the function.
static void parse_ir(struct bisect *bisect, struct ir_text *text, const char *printed) {
  char *copy = arena_string(bisect->arena, printed + strspn(printed, "\n"));
  for (char *mark = copy; (mark = strstr(mark, " !" BISECT_STAMP " !"));) {
    char *end = mark + strlen(" !" BISECT_STAMP " !");
    end += strspn(end, "0123456789");
    memmove(mark, end, strlen(end) + 1);
  }
  ir_text_parse(text, copy, (struct slice){0}, 0);
}

static void describe_ir(struct bisect *bisect, const struct bisect_finding *finding,
                        struct value *row) {
  SCOPED(ir_text) before = {0}, after = {0};
  parse_ir(bisect, &before, finding->before);
  parse_ir(bisect, &after, finding->after);
  row[BISECTED_IR_BEFORE] = value_text(arena_string(bisect->arena, buffer_string(&before.bytes)));
  row[BISECTED_IR_AFTER] = value_text(arena_string(bisect->arena, buffer_string(&after.bytes)));
  row[BISECTED_IR_DIFF] =
      value_text(ARENA_TEXT(bisect->arena, ir_append_diff, &before, &after, DIFF_CONTEXT));
}

static const struct bisect_cause *cause_of(const struct bisect *bisect,
                                           const struct bisect_finding *finding) {
  return finding->cause.description ? &finding->cause : &bisect->cause;
}

// `results` links to the pass run in the recording, so it also needs what that ran on.
static void save_finding(struct saving *saving, struct bisect *bisect,
                         const struct bisect_finding *finding, const struct value *row) {
  struct value *saved = saving_add(saving, row, bisect->test.folder, NULL)->values;
  saved[SAVED_MEASURED] = value_boolean(true);
  saved[SAVED_LOCATION] = row[BISECTED_FILE].type
                              ? value_text(BISECT_TEXT("%s:%lld", row[BISECTED_FILE].text,
                                                       (long long)row[BISECTED_LINE].integer))
                              : saved[SAVED_MODULE];
  saved[SAVED_PASS_SYMBOL] = value_text(finding->symbol);
  saved[SAVED_PASS_RUN] = value_id(finding->run_of_pass);
}

static void save_answer(struct saving *saving, struct bisect *bisect, const string_list *closing) {
  const char *summary = BISECT_TEXT("The test %s.", bisect->failure);
  VECTOR_FOR_EACH(sentence, closing)
    summary = BISECT_TEXT("%s %s", summary, *sentence);
  saving_summarize(saving, summary, NULL, NULL, NULL)->values[SAVED_MEASURED] = value_boolean(true);
  saving_write(saving);
}

static void send_finding(struct request *request, struct saving *saving, struct bisect *bisect,
                         struct bisect_finding *finding) {
  static const char *const phases[] = {"compile", "import", "link", "codegen"};
  const struct bisect_module *module = bisect_module(&bisect->new, finding->module);
  if (!finding->places.count)
    VECTOR_FOR_EACH(changed, &finding->changed)
      if (changed->file && finding->places.count < MOST_CHANGED_LINES) {
        changed->role = "changed by the pass";
        VECTOR_PUSH(&finding->places, *changed);
      }
  const struct bisect_place *place = finding->places.count ? finding->places.items : NULL;
  const char *symbol = place && place->symbol ? place->symbol : finding->symbol;
  const char *name = source_name(bisect, symbol), *holder = source_name(bisect, finding->symbol);
  const struct bisect_cause *cause = cause_of(bisect, finding);
  struct value row[BISECTED_COLUMNS] = {
      [BISECTED_MODULE] = value_text(bisect_module_name(bisect, module)),
      [BISECTED_FUNCTION] = value_text(name),
      [BISECTED_SYMBOL] = value_text(symbol),
      [BISECTED_INLINED_INTO] = value_text(
          holder && name && !bisect_is_same_function(bisect, symbol, finding->symbol) ? holder
                                                                                      : NULL),
      [BISECTED_PASS] = value_text(finding->pass),
      [BISECTED_PHASE] = value_text(
          finding->pass && module->identifier ? phases[finding->step >> BISECT_PHASE_SHIFT] : NULL),
      [BISECTED_STEP] = value_id(finding->step & ((1 << BISECT_PHASE_SHIFT) - 1)),
      [BISECTED_FILE] = value_text(place ? bisect_path(bisect, place->file) : NULL),
      [BISECTED_LINE] = value_id(place ? place->line : 0),
      [BISECTED_LINES] = value_json(describe_lines(bisect, finding, request->text_form_data)),
      [BISECTED_KIND] = value_text(cause->kind),
      [BISECTED_CAUSE] = value_text(cause->description),
      [BISECTED_CONFIRMED_BY] = value_text(cause->confirmed_by),
      [BISECTED_EVIDENCE] = value_text(cause->evidence),
      [BISECTED_TRIALS] = value_integer(bisect->trials)};
  if (finding->before)
    describe_ir(bisect, finding, row);
  if (!module->identifier && finding->pass)
    row_notes_warn(bisect->notes,
                   "%s was compiled without an adapter, so only a sanitizer can tell its line, and "
                   "`step` is a value for -mllvm -opt-bisect-limit; see `optscope setup`",
                   row[BISECTED_MODULE].text);
  request_send(request, row);
  save_finding(saving, bisect, finding, row);
}

// ---- The reproducer

static bool find_culprit(struct bisect *bisect, const struct bisect_finding *finding,
                         struct database *recording, struct culprit *culprit) {
  const char *pass = BISECT_TEXT("%s:%u", finding->pass, finding->run_of_pass);
  bool is_in_link = finding->step >> BISECT_PHASE_SHIFT == BISECT_LINK;
  const char *module = bisect_module(&bisect->new, finding->module)->source;
  struct subject_request subject = {finding->symbol,
                                    is_in_link || !module ? NULL : path_basename(module),
                                    is_in_link ? "thin-lto" : NULL};
  if (culprit_find(culprit, recording, &subject, pass, bisect->notes, bisect->error))
    return true;
  subject = (struct subject_request){finding->symbol, NULL, is_in_link ? "full-lto" : NULL};
  return culprit_find(culprit, recording, &subject, pass, bisect->notes, bisect->error);
}

static void write_reproducer(struct request *request, struct bisect *bisect) {
  struct bisect_extras *extras = request->text_form_data;
  const struct bisect_finding *finding = bisect->findings.items;
  const char *folder = request_text_or(request, "repro", DEFAULT_REPRODUCER);
  const char *path = bisect_record_culprits(bisect);
  const char *failure =
      BISECT_TEXT("the test `%s` %s after this pass",
                  ARENA_TEXT(bisect->arena, text_append_command, bisect->test.words, SIZE_MAX),
                  bisect->failure);
  const struct bisect_cause *cause = cause_of(bisect, finding);
  const char *source_fault =
      cause->kind ? BISECT_TEXT("%s. %s", cause->description, cause->evidence) : NULL;
  SCOPED_DATABASE recording = {0};
  struct culprit culprit;
  bool is_written = path && store_read(&recording, path, request->error) &&
                    find_culprit(bisect, finding, &recording, &culprit) &&
                    extras->write_reproducer(request, &recording, &culprit, failure, source_fault);
  if (is_written) {
    request_put(request, "reproducer", value_text(folder));
    VECTOR_PUSH(&extras->closing, BISECT_TEXT("A reproducer for a bug report is in %s.", folder));
  } else {
    row_notes_warn(bisect->notes, "no reproducer was written: %s", request->error->message);
  }
  *request->error = (struct error){0};
}

// ---- Answering

static bool answer(struct request *request) {
  struct bisect_extras *extras = request->text_form_data;
  SCOPED_MEMORY char *here = getcwd(NULL, 0);
  if (!here)
    return error_from_errno(request->error, "the working folder");
  uint64_t timeout = (uint64_t)request_number(request, "timeout", 0, 1000000);
  SCOPED(bisect) state = {.test = {request_all(request, "test", false), here,
                                   .limit_ns = timeout ? timeout * SECOND - 1 : 0},
                          .is_by_time = request_text(request, "slower"),
                          .progress = request->replay.progress,
                          .log = extras->log,
                          .notes = &request->notes,
                          .arena = &request->notes.arena,
                          .error = request->error};
  struct bisect *bisect = &state;
  SCOPED(saving) saving;
  saving_start(&saving, request, SAVED_BISECT);
  if (!find_builds(request, bisect) || !bisect_run(bisect)) {
    if (scratch_signal())
      *request->error =
          (struct error){.message = "interrupted; the same command resumes from here"};
    return false;
  }
  VECTOR_FOR_EACH(finding, &bisect->findings)
    send_finding(request, &saving, bisect, finding);
  request_put(request, "failure", value_text(bisect->failure));
  request_put(request, "resumed_trials", value_integer(bisect->resumed_trials));
  json_append_strings(request_member(request, "also_needed"), &bisect->also_needed);
  VECTOR_FOR_EACH(name, &bisect->also_needed)
    VECTOR_PUSH(&extras->closing,
                BISECT_TEXT("%s must also be optimized for the test to fail.", *name));
  if (bisect->findings.items[0].pass && !bisect->is_by_time &&
      (bisect->cause.may_be_llvm_bug || request_text(request, "repro")))
    write_reproducer(request, bisect);
  VECTOR_PUSH(&extras->closing, BISECT_TEXT("Found in %u trials.", bisect->trials));
  save_answer(&saving, bisect, &extras->closing);
  return true;
}

const struct question question_bisect = {
    .name = "bisect",
    .purpose = "the function, the pass and the line that make a test fail",
    .effect = RUNS_COMMANDS,
    .usage = "[OPTIONS] [OLD NEW] -- TEST [ARGUMENT...]",
    .details =
        "For a program that works at -O0 and fails at -O2. It builds the program in a scratch "
        "copy\n"
        "with more and more passes skipped, and runs TEST, which fails if it exits with a code "
        "other\n"
        "than 0, crashes or hangs. Then it finds the kind of undefined behaviour, and its line. "
        "With\n"
        "two recordings, it looks for what makes the new build fail, or run slower, than the old\n"
        "one. Your files are not changed. After Ctrl-C, the same command resumes.\n"
        "\n"
        "Examples:\n"
        "  optscope record -- make -j8 CC=clang\n"
        "  optscope bisect -- ./run-tests\n"
        "  optscope bisect --with 'cargo build --release' -- target/release/app input\n"
        "  optscope bisect clang19.db clang22.db --slower -- ./app input\n",
    QUESTION_PARAMETERS(
        {"old", "OLD", "the recording of a build that is good", .is_operand = true},
        {"new", "NEW", "the recording of a build that is not", .is_operand = true},
        {"test", "TEST", "the command that fails", .is_operand = true, .is_required = true,
         .repeats = true},
        {"with", "BUILD",
         .help = "the shell command that builds the program (default: the recorded one)"},
        {"slower", .help = "find what makes TEST slower in NEW than in OLD"},
        {"timeout", "SECONDS", "TEST hangs if it takes longer (default: 5 times a good run)",
         .is_number = true},
        {"repro", "DIR", .is_local = true,
         .help =
             "write a reproducer there (default: to " DEFAULT_REPRODUCER ", if LLVM may be wrong)"},
        FORCE_PARAMETER,
        {"input", "FILE",
         "the recording that has the build command (default: " DEFAULT_RECORDING ")", .letter = 'i',
         .is_local = true}),
    .operand_advice = "give the command that fails, as in `optscope bisect -- ./run-tests`",
    .input = READS_NO_RECORDING,
    .is_local = true,
    QUESTION_COLUMNS(columns),
    .members =
        "failure: string; resumed_trials: number; also_needed: string[]; reproducer?: string",
    .check = check,
    .answer = answer,
};
