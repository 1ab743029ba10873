#include "export/export.h"

#include "base/file.h"
#include "base/path.h"
#include "base/progress.h"
#include "cli/output.h"
#include "cli/remark_options.h"
#include "export/tables.h"
#include "query/warnings.h"
#include "store/reader.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

typedef bool export_writer(const struct export_job *job, struct error *error);

static const struct format {
  const char *name;
  export_writer *write; // NULL for Julia's two files
  bool is_binary;
  enum { OF_ALL, OF_TIMES, OF_REMARKS } subject; // which says what filters it heeds
} formats[] = {
    {"remarks-yaml", export_remarks_yaml, false, OF_REMARKS},
    {"remarks-bitstream", export_remarks_bitstream, true, OF_REMARKS},
    {"sarif", export_sarif, false, OF_REMARKS},
    {"time-passes", export_time_passes, false, OF_TIMES},
    {"trace", export_trace, false, OF_TIMES},
    {"tables", export_table, false, OF_ALL},
    {"julia", NULL, false, OF_ALL},
    {"sample-profile", export_sample_profile, false, OF_ALL},
    {"html", export_html, true, OF_ALL},
    {"recording", export_recording, true, OF_ALL},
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
static bool write_file(struct invocation *invocation, export_writer *write, struct export_job *job,
                       const char *path) {
  struct error *error = &invocation->error;
  struct stat status;
  bool direct = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
  const char *fresh = direct ? path
                             : arena_format(&invocation->arena, "%s/.optscope-%ld.tmp",
                                            path_folder(&invocation->arena, path), (long)getpid());
  signal(SIGXFSZ, SIG_IGN);
  if (!(job->out = fopen(fresh, "we")))
    return error_from_errno(error, "%s", path);
  bool written = write(job, error), lost = ferror(job->out);
  if ((fclose(job->out) != 0 || lost || (written && !direct && rename(fresh, path) != 0)) &&
      written)
    written = error_from_errno(error, "%s", path);
  if (!written && !direct)
    unlink(fresh);
  return written;
}

// The names are SnoopCompile's.
static bool write_julia_files(struct invocation *invocation, struct export_job *job,
                              const char *folder) {
  struct arena *arena = &invocation->arena;
  return file_make_folders(folder, 0777, &invocation->error) &&
         write_file(invocation, export_julia_names, job,
                    arena_format(arena, "%s/func_names.csv", folder)) &&
         write_file(invocation, export_julia_timings, job,
                    arena_format(arena, "%s/llvm_timings.yaml", folder));
}

// `builds` comes last, so that a folder that has it is whole.
static bool write_tables(struct invocation *invocation, struct export_job *job,
                         const char *folder) {
  struct arena *arena = &invocation->arena;
  job->build = job->build ? job->build : export_build_id(arena, job->database);
  unlink(arena_format(arena, "%s/builds.csv.gz", folder));
  bool written = file_make_folders(folder, 0777, &invocation->error) &&
                 write_file(invocation, export_standard_schema, job,
                            arena_format(arena, "%s/schema.sql", folder)) &&
                 write_file(invocation, export_clickhouse_schema, job,
                            arena_format(arena, "%s/schema.clickhouse.sql", folder));
  for (; written && export_table_name(job->table); job->table++)
    written =
        write_file(invocation, export_table, job,
                   arena_format(arena, "%s/%s.csv.gz", folder, export_table_name(job->table)));
  return written;
}

static bool write_format(struct invocation *invocation, const struct format *format,
                         struct export_job *job, const char *output) {
  if (format->subject == OF_REMARKS)
    query_remark_warnings(job->database, true, job->notes);
  else if (format->write == export_time_passes || format->write == export_table || !format->write)
    query_clock_warnings(job->database, job->notes);
  if (strcmp(output, "-") != 0 || !isatty(STDOUT_FILENO))
    progress_enable();
  if (format->write == export_table)
    return write_tables(invocation, job, output);
  if (!format->write)
    return write_julia_files(invocation, job, output);
  return strcmp(output, "-") == 0 ? format->write(job, &invocation->error)
                                  : write_file(invocation, format->write, job, output);
}

// A filter that does nothing would pass for one that has worked.
static bool check_filters(struct invocation *invocation, const struct format *format,
                          const struct remark_filters *filters) {
  if (format->subject == OF_REMARKS || format->write == export_recording)
    return true;
  if (filters->place.path || filters->name || filters->phase || filters->types ||
      filters->has_min_hotness || filters->min_samples ||
      (format->subject == OF_ALL && (filters->pass || filters->function || filters->module)))
    return !options_misuse(invocation, "`export %s` takes no filter%s", format->name,
                           format->subject == OF_ALL ? "s"
                                                     : " but --pass, --function and --module");
  return true;
}

static bool read_without(struct invocation *invocation, const struct format *format,
                         const char *list, struct export_job *job) {
  if (list && format->write != export_recording && format->write != export_table)
    return !options_misuse(invocation, "--without is for `export recording` and `export tables`");
  while (list) {
    struct slice item = options_next_item(&list);
    if (format->write == export_table && !export_leave_out_table(job, item))
      return !options_misuse(invocation,
                             "--without takes tables, such as pairs or remarks, not '%.*s'",
                             (int)item.length, item.bytes);
    if (format->write == export_recording && !export_leave_out(job, item))
      return !options_misuse(invocation,
                             "--without takes sources, inputs, ir, remarks, samples or commands, "
                             "not '%.*s'",
                             (int)item.length, item.bytes);
  }
  return true;
}

static bool check_options(struct invocation *invocation, const struct format *format,
                          const struct export_job *job, const char *input, const char *output) {
  bool piped = strcmp(output, "-") == 0;
  if (invocation->arguments[1] && invocation->arguments[2])
    return !options_misuse(invocation, "unexpected argument '%s'", invocation->arguments[2]);
  if (job->basis && (format->write != export_sample_profile ||
                     (strcmp(job->basis, "probes") != 0 && strcmp(job->basis, "lines") != 0)))
    return !options_misuse(invocation,
                           "--basis takes probes or lines, for `export sample-profile`");
  if ((job->build || job->label) && format->write != export_table)
    return !options_misuse(invocation, "--build-id and --label are for `export tables`");
  if (job->build && !job->build[0])
    return !options_misuse(invocation, "--build-id is empty");
  if (piped && (!format->write || format->write == export_table))
    return !options_misuse(invocation, "this format is %s files: give their folder with -o DIR",
                           format->write ? "several" : "two");
  if (piped ? format->is_binary && isatty(STDOUT_FILENO) : file_is_same(input, output))
    return !options_misuse(invocation, piped ? "this format is not for a terminal: give -o FILE"
                                             : "-o names the recording itself");
  return true;
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *output = "-", *all = NULL, *llvm = NULL, *without = NULL;
  struct row_notes notes = {0};
  struct database database;
  struct export_job job = {.database = &database, .out = stdout, .notes = &notes};
  struct remark_options chosen = {0};
  const struct option_spec specs[] = {
      INPUT_OPTION(&input),
      {"output", 'o', "FILE", "where to write (default: standard output)", &output},
      REMARK_OPTIONS(&chosen),
      {"all", 0, NULL, "for sarif: every remark, with none folded or hidden", &all},
      {"llvm", 0, "N", "for bitstream: the LLVM that is to read it (default: the newest)", &llvm},
      {"without", 0, "LIST",
       "for recording: of sources, inputs, ir, remarks, samples, commands; or tables", &without},
      {"basis", 0, "WHAT", "for sample-profile: probes (if there are any) or lines", &job.basis},
      {"build-id", 0, "ID", "for tables: what marks its rows (default: a hash of the build)",
       &job.build},
      {"label", 0, "TEXT", "for tables: a note on the build, such as its commit", &job.label},
      {0},
  };
  const struct format *format = NULL;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !(format = find_format(invocation, invocation->arguments[0])) ||
      !options_number(invocation, "--llvm", llvm, &job.llvm_major) ||
      !read_without(invocation, format, without, &job) ||
      !remark_options_finish(&chosen, invocation, invocation->arguments[1]) ||
      !check_filters(invocation, format, &chosen.filters) ||
      !check_options(invocation, format, &job, input, output))
    return options_status(invocation);
  if (!store_read(&database, input, &invocation->error))
    return STATUS_ERROR;
  job.filters = chosen.filters;
  job.filters.as_made = all != NULL;
  if (write_format(invocation, format, &job, output)) {
    progress_clear();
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
    "  time-passes         time per pass, in the layout of LLVM's -time-passes\n"
    "  trace               the build as a timeline, for Perfetto and Chrome\n"
    "  tables              gzipped CSV files and their schema in -o DIR, for a warehouse\n"
    "  julia               func_names.csv and llvm_timings.yaml in -o DIR, for SnoopCompile\n"
    "  sample-profile      the samples of `optscope profile`, for -fprofile-sample-use\n"
    "  html                the viewer's overview, tables and source, in one file\n"
    "  recording           a copy; without sources and inputs, it holds no code\n"
    "\n"
    "Examples:\n"
    "  optscope export remarks-yaml -o all.opt.yaml\n"
    "  optscope export time-passes --module src/vm.c\n"
    "  optscope export html -o report.html\n"
    "  optscope export sample-profile -o app.prof\n"
    "  optscope export recording --without sources,inputs -o shareable.db\n"
    "  optscope export trace -o build.json\n"
    "  optscope export tables -o tables --label main --without pairs\n"
    "  optscope export sarif --kind missed src > remarks.sarif\n",
    run,
};
