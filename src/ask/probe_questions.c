// The question `probes` and its modes. `probes --rewrite` is in front/cli/probes.c.
#include "ask/guid.h"
#include "ask/probes.h"
#include "ask/question.h"
#include "base/text.h"

#include <errno.h>

#define BINARY_OPERAND                                                                             \
  {"binary", "BINARY", "an executable, library or object file", .is_operand = true,                \
   .is_required = true}
#define ONE_BINARY "give an executable, library or object file; only --check takes a second file"
#define FUNCTION_PARAMETER                                                                         \
  {"function", "NAME", .help = "only this function, and what is inlined into it; or its GUID"}

enum { TABLE_ROWS = 40 };

// Hexadecimal, with or without 0x, as objdump and perf print addresses.
static bool take_address(const char **text, uint64_t *address) {
  if (!strspn(*text, "0123456789abcdefABCDEF"))
    return false;
  char *end;
  errno = 0;
  *address = strtoull(*text, &end, 16);
  *text = end;
  return !errno;
}

static bool parse_addresses(const char *text, struct probes_request *request) {
  request->has_addresses = true;
  if (!take_address(&text, &request->first))
    return false;
  request->last = request->first;
  const char *last = text_after(text, "-");
  return !*text ||
         (last && take_address(&last, &request->last) && !*last && request->first <= request->last);
}

typedef bool probe_query(struct request *request, const struct probe_set *set,
                         struct probes_request *wanted);

static bool read_and_answer(struct request *request, probe_query *query) {
  struct probes_request wanted = {request_text(request, "function"), .limit = request->limit,
                                  .is_for_people = request->audience == FOR_A_TERMINAL};
  struct elf_file file;
  if (!elf_file_open(&file, request_text(request, "binary"), request->error))
    return false;
  struct probe_set set;
  request->arranger.first.key = "guid";
  bool answered = probes_read(&set, &file, request->error) && query(request, &set, &wanted);
  probes_free(&set);
  elf_file_close(&file);
  return answered;
}

static void suggest_first_function(struct request *request) {
  if (request->arranger.first.text)
    SUGGEST(request, "probes", request_text(request, "binary"), "--function",
            request->arranger.first.text);
}

// ---- The list of probes

static bool check_address(struct request *request) {
  const char *address = request_text(request, "address");
  return !address || parse_addresses(address, &(struct probes_request){0}) ||
         request_misuse(request,
                        "--address takes a hexadecimal address, or a range such as 0x1130-0x11ff");
}

static bool list_probes(struct request *request, const struct probe_set *set,
                        struct probes_request *wanted) {
  if (request_text(request, "address"))
    parse_addresses(request_text(request, "address"), wanted);
  if (request->text_form_data)
    *(size_t *)request->text_form_data = set->probes.count;
  query_probes(set, wanted, request->sink, &request->notes);
  return true;
}

static bool answer_probes(struct request *request) {
  return read_and_answer(request, list_probes);
}

static void suggest_check(struct request *request) {
  SUGGEST(request, "probes", request_text(request, "binary"), "--check");
}

const struct question question_probes = {
    .name = "probes",
    .purpose = "list, check or re-encode the pseudo probes of a binary",
    .usage = "BINARY [--function NAME] [--address HEX] [--descriptors]\n"
             "       optscope probes BINARY --check [OLD-BINARY | PROFILE]\n"
             "       optscope probes BINARY --rewrite absolute|relative -o FILE\n"
             "       optscope probes --discriminator N",
    .details =
        "BINARY is an executable, a shared library or an object file, built with\n"
        "`clang -g -fpseudo-probe-for-profiling`. In `inlined at`, `mid:2 < main:5` is a call at\n"
        "probe 2 of mid, which is itself inlined at probe 5 of main. (?) marks a doubtful probe.\n"
        "\n"
        "Examples:\n"
        "  optscope probes lua --function luaH_get\n"
        "  optscope probes lua --address 0x1f4a3         the probes for a sampled address\n"
        "  optscope probes lua --check lua.prof          does the profile still fit?\n"
        "  optscope probes lua --rewrite absolute -o out  a copy that may be stripped\n"
        "  optscope probes --discriminator 0x1b200017\n",
    QUESTION_PARAMETERS(BINARY_OPERAND, FUNCTION_PARAMETER,
                        {"address", "HEX[-HEX]",
                         .help = "only at this address (or the nearest before it), or in a range"}),
    .operand_advice = ONE_BINARY,
    .input = READS_NO_RECORDING,
    .is_local = true,
    .table_rows = TABLE_ROWS,
    QUESTION_COLUMNS(probe_columns),
    .check = check_address,
    .answer = answer_probes,
    .suggest = suggest_check,
};

// ---- --descriptors

static bool list_descriptors(struct request *request, const struct probe_set *set,
                             struct probes_request *wanted) {
  query_probe_descriptors(set, wanted, request->sink, &request->notes);
  return true;
}

static bool answer_descriptors(struct request *request) {
  return read_and_answer(request, list_descriptors);
}

const struct question question_probe_descriptors = {
    .name = "probe-descriptors",
    .purpose = "the functions that have pseudo probes, with their GUIDs and checksums",
    .command = "probes",
    .selected_by = "descriptors",
    QUESTION_PARAMETERS(
        BINARY_OPERAND, FUNCTION_PARAMETER,
        {"descriptors", .help = "list the functions, with their GUIDs and checksums"}),
    .operand_advice = ONE_BINARY,
    .input = READS_NO_RECORDING,
    .is_local = true,
    .table_rows = TABLE_ROWS,
    QUESTION_COLUMNS(probe_descriptor_columns),
    .answer = answer_descriptors,
    .suggest = suggest_first_function,
};

// ---- --check

static bool list_problems(struct request *request, const struct probe_set *set,
                          struct probes_request *wanted) {
  const char *path = request_text(request, "other");
  SCOPED(probe_inventory) other = {0};
  bool read = !path || probe_inventory_read(&other, path, request->error);
  request->check_failed = read && query_probe_problems(set, path ? &other : NULL, wanted,
                                                       request->sink, &request->notes);
  return read;
}

static bool answer_check(struct request *request) {
  return read_and_answer(request, list_problems);
}

const struct question question_probe_check = {
    .name = "probe-check",
    .purpose = "what is wrong with the pseudo probes of a binary",
    .command = "probes",
    .selected_by = "check",
    QUESTION_PARAMETERS(
        BINARY_OPERAND,
        {"other", "OLD-BINARY|PROFILE", "what the probes should match", .is_operand = true},
        FUNCTION_PARAMETER,
        {"check", .help = "list what would spoil a profile; the status is 1 if anything would"}),
    .operand_advice = ONE_BINARY,
    .input = READS_NO_RECORDING,
    .is_local = true,
    .table_rows = TABLE_ROWS,
    QUESTION_COLUMNS(probe_problem_columns),
    .answer = answer_check,
    .suggest = suggest_first_function,
};

// ---- --discriminator

static bool answer_discriminator(struct request *request) {
  const char *text = request_text(request, "discriminator");
  uint64_t value;
  if (!guid_parse(text, &value) || value > UINT32_MAX)
    return request_misuse(request, "--discriminator takes a 32-bit number, not '%s'", text);
  query_discriminator((uint32_t)value, request->sink, &request->notes);
  return true;
}

const struct question question_discriminator = {
    .name = "discriminator",
    .purpose = "the fields of a discriminator, in each of the ways in which it can be meant",
    .command = "probes",
    .selected_by = "discriminator",
    QUESTION_PARAMETERS({"discriminator", "N",
                         "explain this number from a probe, a line table or a profile",
                         .is_required = true}),
    .operand_advice = "--discriminator takes a number, and no file",
    .input = READS_NO_RECORDING,
    .table_rows = TABLE_ROWS,
    QUESTION_COLUMNS(discriminator_columns),
    .answer = answer_discriminator,
};
