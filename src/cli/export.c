#include "export/export.h"

#include "base/file.h"
#include "base/path.h"
#include "cli/output.h"
#include "cli/remark_options.h"
#include "query/warnings.h"
#include "store/reader.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct format {
  const char *name;
  bool (*write)(const struct export_job *job, struct error *error);
  bool is_binary;
} formats[] = {
    {"remarks-yaml", export_remarks_yaml, false},
    {"remarks-bitstream", export_remarks_bitstream, true},
    {"sarif", export_sarif, false},
    {"recording", export_recording, true},
};

static const struct format *find_format(struct invocation *invocation, const char *name) {
  const char *names = formats[0].name;
  for (size_t i = 0; i < COUNT_OF(formats); i++) {
    if (name && strcmp(name, formats[i].name) == 0)
      return &formats[i];
    names = i ? arena_format(&invocation->arena, "%s, %s", names, formats[i].name) : names;
  }
  options_misuse(invocation, "say what to export: one of %s", names);
  return NULL;
}

// A file appears only when it is whole. A link, a pipe or a device is written through.
static bool write_file(struct invocation *invocation, const struct format *format,
                       struct export_job *job, const char *path) {
  struct error *error = &invocation->error;
  struct stat status;
  bool direct = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
  const char *fresh = direct ? path
                             : arena_format(&invocation->arena, "%s/.optscope-%ld.tmp",
                                            path_folder(&invocation->arena, path), (long)getpid());
  signal(SIGXFSZ, SIG_IGN);
  if (!(job->out = fopen(fresh, "we")))
    return error_from_errno(error, "%s", path);
  bool written = format->write(job, error), lost = ferror(job->out);
  if ((fclose(job->out) != 0 || lost || (written && !direct && rename(fresh, path) != 0)) &&
      written)
    written = error_from_errno(error, "%s", path);
  if (!written && !direct)
    unlink(fresh);
  return written;
}

static bool read_without(struct invocation *invocation, const struct format *format,
                         const char *list, struct export_job *job) {
  if (list && format->write != export_recording)
    return !options_misuse(invocation, "--without is for `export recording`");
  while (list) {
    struct slice item = options_next_item(&list);
    if (!export_leave_out(job, item))
      return !options_misuse(invocation,
                             "--without takes sources, inputs, ir, remarks or commands, "
                             "not '%.*s'",
                             (int)item.length, item.bytes);
  }
  return true;
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *output = "-", *all = NULL, *llvm = NULL, *without = NULL;
  struct remark_options chosen = {0};
  const struct option_spec specs[] = {
      INPUT_OPTION(&input),
      {"output", 'o', "FILE", "where to write (default: standard output)", &output},
      REMARK_OPTIONS(&chosen),
      {"all", 0, NULL, "for sarif: every remark, with none folded or hidden", &all},
      {"llvm", 0, "N", "for bitstream: the LLVM that is to read it (default: the newest)", &llvm},
      {"without", 0, "LIST", "for recording: of sources, inputs, ir, remarks and commands",
       &without},
      {0},
  };
  struct row_notes notes = {0};
  struct database database;
  struct export_job job = {.database = &database, .out = stdout, .notes = &notes};
  const struct format *format = NULL;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !(format = find_format(invocation, invocation->arguments[0])) ||
      !options_number(invocation, "--llvm", llvm, &job.llvm_major) ||
      !read_without(invocation, format, without, &job) ||
      !remark_options_finish(&chosen, invocation, invocation->arguments[1]))
    return options_status(invocation);
  bool piped = strcmp(output, "-") == 0;
  if (invocation->arguments[1] && invocation->arguments[2])
    return options_misuse(invocation, "unexpected argument '%s'", invocation->arguments[2]);
  if (piped ? format->is_binary && isatty(STDOUT_FILENO) : file_is_same(input, output))
    return options_misuse(invocation, piped ? "this format is not for a terminal: give -o FILE"
                                            : "-o names the recording itself");
  if (!store_read(&database, input, &invocation->error))
    return STATUS_ERROR;
  job.filters = chosen.filters;
  job.filters.as_made = all != NULL;
  if (format->write != export_recording)
    query_remark_warnings(&database, true, &notes);
  if (piped ? format->write(&job, &invocation->error)
            : write_file(invocation, format, &job, output)) {
    output_warnings(stderr, "optscope: ", &notes.warnings);
    if (notes.hidden_note)
      output_line(stderr, "optscope: %s", notes.hidden_note);
  }
  row_notes_free(&notes);
  database_close(&database);
  return options_status(invocation);
}

const struct command command_export = {
    "export",
    "write the recording in another tool's format",
    "KIND [-o FILE] [OPTIONS] [PATH[:LINE]]",
    "KIND is one of:\n"
    "  remarks-yaml        every remark, for opt-viewer and llvm-remarkutil\n"
    "  remarks-bitstream   the same, in LLVM's binary format\n"
    "  sarif               the rows of `optscope remarks`, for editors and code review\n"
    "  recording           a copy; without sources and inputs, it holds no code\n"
    "\n"
    "Examples:\n"
    "  optscope export remarks-yaml -o all.opt.yaml\n"
    "  optscope export recording --without sources,inputs -o shareable.db\n"
    "  optscope export sarif --kind missed src > remarks.sarif\n",
    run,
};
