#include "ask/guid.h"

#include "front/cli/output.h"

#include <unistd.h>

enum { FIRST_LLVM_WITH_SEMICOLON = 18 };

static int run(struct invocation *invocation) {
  struct guid_request request = {0};
  const char *llvm = NULL;
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"local", 0, "FILE", "the names are local to this source, spelled as the compiler got it",
       &request.local},
      {"llvm", 0, "MAJOR", "hash local names as this LLVM does (they changed in 18)", &llvm},
      {"input", 'i', "FILE",
       "the recording or ELF file to find GUIDs in (default: " DEFAULT_RECORDING ")",
       &request.input},
      OUTPUT_OPTIONS(&format),
      {0},
  };
  struct output output;
  uint64_t major = FIRST_LLVM_WITH_SEMICOLON, guid;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !options_number(invocation, "--llvm", llvm, &major) ||
      !output_start(&output, invocation, &format, 0))
    return options_status(invocation);
  request.words = invocation->arguments;
  if (!request.words[0])
    return options_misuse(invocation, "give at least one name or GUID");
  for (char *const *word = request.words; *word; word++)
    if (!request.input && guid_parse(*word, &guid) && access(DEFAULT_RECORDING, F_OK) != 0)
      return options_misuse(invocation,
                            "a GUID is a hash, so its name has to be looked up: give a recording "
                            "or a binary with -i");
  request.input = request.input ? request.input : DEFAULT_RECORDING;
  request.uses_colon = major < FIRST_LLVM_WITH_SEMICOLON;
  request.limit = output.limit;

  struct leader leader;
  leader_start(&leader, &invocation->arena, output.sink, "name");
  bool answered = query_guid(&request, &leader.sink, &output.notes, &invocation->error);
  const char *next = NULL;
  if (leader.name && guid_parse(request.words[0], &guid) && !elf_file_is_elf(request.input))
    next = output_next_command(&invocation->arena, request.input,
                               (const char *[]){"top", "--function", leader.name, NULL});
  return output_finish(&output, answered, next);
}

const struct command command_guid = {
    "guid",
    "LLVM's GUID for a function's name, or the name for a GUID",
    "NAME|GUID... [--local FILE] [-i FILE]",
    "A GUID is the first eight bytes of the MD5 of a linkage name. A number, decimal or after 0x,\n"
    "is looked up. ThinLTO hashes a local name with its file; pseudo probes never do, so give\n"
    "their names without --local, and with the .__uniq. suffix that they have.\n"
    "\n"
    "Examples:\n"
    "  optscope guid main _Z5counti\n"
    "  optscope guid helper --local src/vm.c     a static function, as ThinLTO knows it\n"
    "  optscope guid 0xdb956436e78dd5fa          its name, from the recording\n"
    "  optscope guid 15822663052811949562 -i a.out\n",
    run,
};
