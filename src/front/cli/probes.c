#include "ask/probes.h"

#include "ask/guid.h"
#include "base/text.h"
#include "binary/probe_writer.h"
#include "front/cli/output.h"
#include "front/cli/probe_stream.h"

#include <errno.h>

struct probes_options {
  const char *address, *descriptors, *check, *rewrite, *output, *force, *drops, *discriminator;
  struct probes_request request;
  struct output_options format;
};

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

// What is wrong with the command line, or NULL.
static const char *complaint(struct probes_options *options, char *const *files) {
  const struct output_options *format = &options->format;
  int modes =
      !!options->descriptors + !!options->check + !!options->rewrite + !!options->discriminator;
  if (modes > 1)
    return "choose one of --descriptors, --check, --rewrite and --discriminator";
  if (options->discriminator ? files[0] != NULL : !files[0])
    return files[0] ? "--discriminator takes no file"
                    : "give an executable, library or object file";
  if (files[0] && files[1] && (!options->check || files[2]))
    return "give one file, or two with --check";
  if (options->address && modes)
    return "--address is only for the list of probes";
  if (options->request.function && (options->rewrite || options->discriminator))
    return "--function goes with neither --rewrite nor --discriminator";
  if (options->address && !parse_addresses(options->address, &options->request))
    return "--address takes a hexadecimal address, or a range such as 0x1130-0x11ff";
  if (!options->rewrite)
    return options->output || options->drops ? "-o and --no-discriminators go with --rewrite"
                                             : NULL;
  if (strcmp(options->rewrite, "absolute") != 0 && strcmp(options->rewrite, "relative") != 0)
    return "--rewrite takes absolute or relative";
  if (format->json || format->csv || format->limit)
    return "--rewrite prints no table";
  return options->output ? NULL : "--rewrite needs -o FILE";
}

static const char *suggest(struct invocation *invocation, const char *path, const char *option,
                           const char *value) {
  return output_next_command(&invocation->arena, DEFAULT_RECORDING,
                             (const char *[]){"probes", path, option, value, NULL});
}

static int rewrite(struct invocation *invocation, const struct probes_options *options,
                   const struct probe_set *set) {
  bool is_absolute = strcmp(options->rewrite, "absolute") == 0;
  struct probe_rewrite result = {.encoding = is_absolute ? PROBES_ABSOLUTE : PROBES_RELATIVE,
                                 .drops_discriminators = options->drops != NULL};
  if (!probe_writer_copy(set, &result, options->output, options->force != NULL, &invocation->error))
    return STATUS_ERROR;
  struct buffer count = {0};
  text_append_count(&count, (int64_t)result.written);
  output_line(stdout, "Wrote %s: %s probe%s, with %s addresses", options->output,
              buffer_string(&count), text_plural((int64_t)result.written), options->rewrite);
  buffer_free(&count);
  fflush(stdout);
  if (result.left_out)
    output_line(stderr, "warning: left out %zu stale or doubtful probe%s; `%s` tells why",
                result.left_out, text_plural((int64_t)result.left_out),
                suggest(invocation, set->file->path, "--check", NULL));
  if (is_absolute && result.discriminators)
    output_line(stderr, "warning: it has discriminators, which LLVM 14's tools cannot read; for "
                        "those, add --no-discriminators");
  putchar('\n');
  output_line(stdout, "Next: %s", suggest(invocation, options->output, NULL, NULL));
  return STATUS_DONE;
}

static int check(struct invocation *invocation, const struct probes_request *request,
                 const struct probe_set *set, struct output *output) {
  const char *second = invocation->arguments[1];
  struct probe_inventory other = {0};
  struct leader leader;
  leader_start(&leader, &invocation->arena, output->sink, "guid");
  bool read = !second || probe_inventory_read(&other, second, &invocation->error);
  size_t problems = read ? query_probe_problems(set, second ? &other : NULL, request, &leader.sink,
                                                &output->notes)
                         : 0;
  probe_inventory_free(&other);
  output->is_prose = !problems;
  const char *next =
      leader.name ? suggest(invocation, set->file->path, "--function", leader.name) : NULL;
  int status = output_finish(output, read, next);
  return problems ? STATUS_CHECK_FAILED : status;
}

static int list(struct invocation *invocation, const struct probes_request *request,
                const struct probe_set *set, struct output *output) {
  enum { MOST_HELD = 10000 };
  bool is_whole = !request->limit && !request->function && !request->has_addresses;
  output->is_prose = request->is_for_people && is_whole && set->probes.count > MOST_HELD;
  struct probe_stream stream;
  struct row_sink *streaming = probe_stream_start(&stream, &output->notes);
  query_probes(set, request, output->is_prose ? streaming : output->sink, &output->notes);
  probe_stream_finish(&stream);
  return output_finish(output, true, suggest(invocation, set->file->path, "--check", NULL));
}

static int answer(struct invocation *invocation, const struct probes_options *options,
                  const struct probe_set *set, struct output *output) {
  if (options->rewrite)
    return rewrite(invocation, options, set);
  if (options->check)
    return check(invocation, &options->request, set, output);
  if (!options->descriptors)
    return list(invocation, &options->request, set, output);
  struct leader leader;
  leader_start(&leader, &invocation->arena, output->sink, "guid");
  query_probe_descriptors(set, &options->request, &leader.sink, &output->notes);
  return output_finish(output, true,
                       suggest(invocation, set->file->path, "--function", leader.name));
}

static int explain(struct invocation *invocation, const char *text, struct output *output) {
  uint64_t value;
  if (!guid_parse(text, &value) || value > UINT32_MAX)
    return options_misuse(invocation, "--discriminator takes a 32-bit number, not '%s'", text);
  query_discriminator((uint32_t)value, output->limit, output->sink, &output->notes);
  return output_finish(output, true, NULL);
}

static int run(struct invocation *invocation) {
  struct probes_options options = {0};
  const struct option_spec specs[] = {
      {"function", 0, "NAME", "only this function, and what is inlined into it; or its GUID",
       &options.request.function},
      {"address", 0, "HEX[-HEX]", "only at this address (or the nearest before it), or in a range",
       &options.address},
      {"descriptors", 0, NULL, "list the functions, with their GUIDs and checksums",
       &options.descriptors},
      {"check", 0, NULL, "list what would spoil a profile; the status is 1 if anything would",
       &options.check},
      {"rewrite", 0, "ENCODING", "write a copy with absolute or relative addresses",
       &options.rewrite},
      {"output", 'o', "FILE", "where that copy goes", &options.output},
      FORCE_OPTION(&options.force),
      {"no-discriminators", 0, NULL, "leave them out of the copy, for LLVM 14", &options.drops},
      {"discriminator", 0, "N", "explain this number from a probe, a line table or a profile",
       &options.discriminator},
      OUTPUT_OPTIONS(&options.format),
      {0},
  };
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &options.format, 40))
    return options_status(invocation);
  const char *mistake = complaint(&options, invocation->arguments);
  if (mistake)
    return options_misuse(invocation, "%s", mistake);
  if (options.discriminator)
    return explain(invocation, options.discriminator, &output);
  options.request.limit = output.limit;
  options.request.is_for_people = output.format == OUTPUT_TABLE;

  struct elf_file file;
  if (!elf_file_open(&file, invocation->arguments[0], &invocation->error))
    return STATUS_ERROR;
  struct probe_set set;
  int status = probes_read(&set, &file, &invocation->error)
                   ? answer(invocation, &options, &set, &output)
                   : STATUS_ERROR;
  probes_free(&set);
  elf_file_close(&file);
  return status;
}

const struct command command_probes = {
    "probes",
    "list, check or re-encode the pseudo probes of a binary",
    "BINARY [--function NAME] [--address HEX] [--descriptors]\n"
    "       optscope probes BINARY --check [OLD-BINARY | PROFILE]\n"
    "       optscope probes BINARY --rewrite absolute|relative -o FILE\n"
    "       optscope probes --discriminator N",
    "BINARY is an executable, a shared library or an object file, built with\n"
    "`clang -g -fpseudo-probe-for-profiling`. In `inlined at`, `mid:2 < main:5` is a call at "
    "probe\n"
    "2 of mid, which is itself inlined at probe 5 of main. (?) marks a doubtful probe.\n"
    "\n"
    "Examples:\n"
    "  optscope probes lua --function luaH_get\n"
    "  optscope probes lua --address 0x1f4a3         the probes for a sampled address\n"
    "  optscope probes lua --check lua.prof          does the profile still fit?\n"
    "  optscope probes lua --rewrite absolute -o out  a copy that may be stripped\n"
    "  optscope probes --discriminator 0x1b200017\n",
    run,
};
