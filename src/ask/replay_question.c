// The question `replay`.
#include "ask/question.h"
#include "ask/replays.h"

static bool answer(struct request *request) {
  const char *object = request_text(request, "object");
  struct error *error = request->error;
  struct replays_request replays = {request_text(request, "module"),
                                    .replay = request_replay(request)};
  struct output_files files = {.rules = {request_text(request, "force") != NULL,
                                         (const char *[]){request->database->name, NULL}}};
  int64_t inexact = 0;
  bool answered =
      (!object || (replays.output = output_files_add(&files, object, &output_object, error))) &&
      query_replays(request->database, &replays, request->sink, &inexact, error) &&
      output_files_commit(&files, error);
  output_files_free(&files);
  request->check_failed = inexact != 0;
  return answered;
}

const struct question question_replay = {
    .name = "replay",
    .purpose = "compile stored modules again, and check that they come out the same",
    .usage = "[MODULE] [--object FILE]",
    .details = "This is the check that `history`, `ir`, `blame` and `dump` make of the modules "
               "they replay. "
               "The\n"
               "exit status is 1 if one is not exact; record such a build with --collect +ir.\n"
               "It compares functions: the rest of an object, such as embedded bitcode, may still "
               "differ.\n"
               "\n"
               "Examples:\n"
               "  optscope replay\n"
               "  optscope replay src/vm.c --object again.o && cmp again.o vm.o\n",
    QUESTION_PARAMETERS({"module", "MODULE", "only this module", .is_operand = true},
                        {"object", "FILE", "keep what the module compiles to", .is_local = true},
                        FORCE_PARAMETER, TIME_LIMIT_PARAMETER),
    .operand_advice = "give one module, or none for all",
    .answer = answer,
};
