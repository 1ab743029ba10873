#include "front/export/export.h"

#include "base/file.h"
#include "base/progress.h"
#include "front/cli/colour.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/export/tables.h"
#include "model/warnings.h"
#include "store/publish.h"

#include <signal.h>
#include <unistd.h>

typedef bool export_writer(const struct export_job *job, struct error *error);

#define REMARK_CONTENTS "remarks, with the names of functions and the paths of files"
#define KIND(...) (&(const struct output_kind){.name = __VA_ARGS__})

static const struct format {
  const char *name;
  export_writer *write; // NULL for Julia's two files
  bool is_binary;
  enum { OF_ALL, OF_TIMES, OF_REMARKS } subject; // decides which filters it takes
  const struct output_kind *kind;
  unsigned parts;       // those that it can hold, and --without can leave out
  const char *contents; // what it holds besides source text and command lines
} formats[] = {
    {"remarks-yaml", export_remarks_yaml, false, OF_REMARKS, KIND("a YAML file of remarks"), 0,
     REMARK_CONTENTS},
    {"remarks-bitstream", export_remarks_bitstream, true, OF_REMARKS,
     KIND("a bitstream of remarks"), 0, REMARK_CONTENTS},
    {"sarif", export_sarif, false, OF_REMARKS, KIND("a SARIF file", .recognizes = export_is_sarif),
     0, REMARK_CONTENTS},
    {"time-passes", export_time_passes, false, OF_TIMES, KIND("a timing report"), 0,
     "the names and times of passes"},
    {"trace", export_trace, false, OF_TIMES, KIND("a trace"), PART_COMMANDS,
     "times, with the names of functions and the paths of files"},
    {"tables", export_table, false, OF_ALL, KIND("a file of warehouse tables"), PART_COMMANDS,
     "times, sizes and remarks, with the names of functions and the paths of files"},
    {"julia", NULL, false, OF_ALL, KIND("a file for SnoopCompile"), 0,
     "the names, signatures and sizes of functions, and times"},
    {"sample-profile", export_sample_profile, false, OF_ALL, KIND("a sample profile"), 0,
     "the names of functions, and their counts of samples"},
    {"html", export_html, true, OF_ALL, KIND("an HTML report", .recognizes = export_is_html),
     PART_COMMANDS | PART_SOURCES,
     "times, sizes and remarks, with the names of functions and the paths of files"},
    {"recording", export_recording, true, OF_ALL, KIND("an exported recording"), PART_ALL, NULL},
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

// One of the files that an export writes.
struct planned_file {
  const char *path;
  export_writer *write;
  size_t table;
  struct output_file *output;
};

typedef VECTOR(struct planned_file) file_plan;

static bool is_folder_of_files(const struct format *format) {
  return !format->write || format->write == export_table;
}

static void plan_in(file_plan *plan, struct arena *arena, const char *folder, const char *name,
                    export_writer *write, size_t table) {
  VECTOR_PUSH(
      plan, (struct planned_file){arena_format(arena, "%s/%s", folder, name), write, table, NULL});
}

static file_plan plan_files(struct arena *arena, const struct format *format, const char *output) {
  file_plan plan = {0};
  if (!format->write) { // the file names that Julia's SnoopCompile uses
    plan_in(&plan, arena, output, "func_names.csv", export_julia_names, 0);
    plan_in(&plan, arena, output, "llvm_timings.yaml", export_julia_timings, 0);
  } else if (format->write ==
             export_table) { // `builds` is written last, so a folder that has it is complete
    plan_in(&plan, arena, output, "schema.sql", export_standard_schema, 0);
    plan_in(&plan, arena, output, "schema.clickhouse.sql", export_clickhouse_schema, 0);
    for (size_t i = 0; export_table_name(i); i++)
      plan_in(&plan, arena, output, arena_format(arena, "%s.csv.gz", export_table_name(i)),
              export_table, i);
  } else {
    VECTOR_PUSH(&plan, (struct planned_file){.path = output, .write = format->write});
  }
  return plan;
}

// Every path is checked before the first file is written, and none is replaced until all are.
static bool write_files(struct invocation *invocation, const struct format *format,
                        struct export_job *job, const char *output, struct output_rules rules) {
  struct error *error = &invocation->error;
  SCOPED(output_files) files = {.rules = rules};
  file_plan plan = plan_files(&invocation->arena, format, output);
  bool going = !is_folder_of_files(format) || file_make_folders(output, 0777, error);
  VECTOR_FOR_EACH(file, &plan)
    going = going && (file->output = output_files_add(&files, file->path, format->kind, error));
  signal(SIGXFSZ, SIG_IGN);
  VECTOR_FOR_EACH(file, &plan) {
    job->table = file->table;
    going = going && (job->out = output_file_open(file->output, 0666, error)) &&
            output_file_close(file->output, job->out, file->write(job, error), error);
  }
  going = going && output_files_commit(&files, error);
  if (going && format->write == export_recording)
    publish_drop_journals(output);
  VECTOR_FREE(&plan);
  return going;
}

// Names are written as they are in some formats, and a terminal would obey control codes in them.
static bool write_to_terminal(const struct format *format, struct export_job *job,
                              struct error *error) {
  char *text = NULL;
  size_t length = 0;
  if (!(job->out = open_memstream(&text, &length)))
    memory_exhausted();
  bool written = format->write(job, error);
  if (fclose(job->out) != 0)
    memory_exhausted();
  colour_print_lines(false, "", text, SIZE_MAX);
  free(text);
  return written;
}

static bool is_for_terminal(const char *output) {
  return isatty(STDOUT_FILENO) && (strcmp(output, "-") == 0 || strcmp(output, "/dev/tty") == 0 ||
                                   file_is_same(output, "/dev/stdout"));
}

static bool write_format(struct invocation *invocation, const struct format *format,
                         struct export_job *job, const char *output, struct output_rules rules) {
  if (format->subject == OF_REMARKS)
    query_remark_warnings(job->database, true, job->notes);
  if (format->write == export_table && !job->build)
    job->build = export_build_id(&invocation->arena, job->database);
  if (format->write != export_recording)
    export_hide(job->database, job->parts);
  if (is_for_terminal(output))
    return write_to_terminal(format, job, &invocation->error);
  progress_enable();
  return strcmp(output, "-") == 0 ? format->write(job, &invocation->error)
                                  : write_files(invocation, format, job, output, rules);
}

static void say_contents(struct arena *arena, const struct format *format,
                         const struct export_job *job, const char *output) {
  bool has_sources = (format->parts & ~job->parts.left_out & PART_SOURCES) &&
                     SQL_RUN(job->database, "SELECT 1 FROM source WHERE bytes NOT NULL LIMIT 1");
  struct export_parts parts =
      format->parts & PART_COMMANDS ? job->parts : (struct export_parts){.left_out = PART_COMMANDS};
  output_line(stderr, "optscope: %s holds %s", strcmp(output, "-") == 0 ? "this export" : output,
              format->contents
                  ? arena_format(arena, "%s; %s; no bitcode or IR; %s", format->contents,
                                 has_sources ? "the text of your source files" : "no source text",
                                 export_describe_commands(parts))
                  : job->notes->title);
}

// Rejects a filter that the format would ignore, lest the user think that it was applied. The
// operand after the format is PATH[:LINE[-LAST]].
static bool read_filters(struct invocation *invocation, const struct parameter *parameters,
                         struct remark_filters *filters) {
  struct request *request = &invocation->request;
  if (invocation->arguments[1])
    request_add(request, "file", invocation->arguments[1]);
  *filters = request_remark_filters(request);
  return request_check_values(request, parameters) && request_check_place(request);
}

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

// --without accepts the parts in ALWAYS_TRUE even for a format that never contains them.
static bool read_without(struct invocation *invocation, const struct format *format,
                         const char *list, struct export_job *job) {
  enum { ALWAYS_TRUE = PART_SOURCES | PART_INPUTS | PART_IR | PART_COMMANDS };
  while (list) {
    struct slice item = options_next_item(&list);
    unsigned part = export_part(item) & (format->parts | ALWAYS_TRUE);
    job->parts.left_out |= part;
    if (!part && !(format->write == export_table && export_leave_out_table(job, item)))
      return !options_misuse(
          invocation, "--without takes %s, not '%.*s'",
          format->write == export_table       ? "tables, such as pairs or remarks, and commands"
          : format->write == export_recording ? "sources, inputs, ir, remarks, samples or commands"
                                              : "sources or commands",
          (int)item.length, item.bytes);
  }
  return true;
}

static bool read_with(struct invocation *invocation, const struct format *format, const char *list,
                      struct export_job *job) {
  while (list) {
    struct slice item = options_next_item(&list);
    unsigned part = export_part(item) & format->parts & (PART_INPUTS | PART_IR | PART_COMMANDS);
    if (!part)
      return !options_misuse(invocation, "`export %s` cannot be --with '%.*s'", format->name,
                             (int)item.length, item.bytes);
    if (part & job->parts.left_out)
      return !options_misuse(invocation, "both --with and --without name '%.*s'", (int)item.length,
                             item.bytes);
    job->parts.asked_for |= part;
  }
  return true;
}

// Reads every --without and --with. Keeping only the last --without would leak what others name.
static bool read_parts(struct invocation *invocation, const struct format *format,
                       const char **without, const char **with, struct export_job *job) {
  string_list withouts = options_all(invocation, without), withs = options_all(invocation, with);
  bool read = true;
  VECTOR_FOR_EACH(list, &withouts)
    read = read && read_without(invocation, format, *list, job);
  VECTOR_FOR_EACH(list, &withs)
    read = read && read_with(invocation, format, *list, job);
  job->parts = export_parts_complete(job->parts);
  return read;
}

static bool check_options(struct invocation *invocation, const struct format *format,
                          const struct export_job *job, const char *limit, const char *output) {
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
  if (limit && format->write != export_sarif)
    return !options_misuse(invocation, "--limit is for `export sarif`");
  if ((piped || is_for_terminal(output)) && is_folder_of_files(format))
    return !options_misuse(invocation, "this format is %s files: give their folder with -o DIR",
                           format->write ? "several" : "two");
  if (format->is_binary && is_for_terminal(output))
    return !options_misuse(invocation, "this format is not for a terminal: give -o FILE");
  return true;
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *output = "-", *all = NULL, *llvm = NULL;
  const char *without = NULL, *with = NULL, *limit = NULL, *force = NULL;
  SCOPED(row_notes) notes = {0};
  SCOPED_DATABASE database = {0};
  struct export_job job = {
      .database = &database, .out = stdout, .notes = &notes, .limit = SARIF_MOST_RESULTS};
  static const struct parameter parameters[] = {REMARK_PARAMETERS, {0}};
  const struct option_spec specs[] = {
      INPUT_OPTION(&input),
      {"output", 'o', "FILE", "where to write (default: standard output)", &output},
      FORCE_OPTION(&force),
      {"all", 0, NULL, "for sarif: every remark, with none folded or hidden", &all},
      {"limit", 'n', "N", "for sarif: at most N results (default: GitHub's 25000); 0 for all",
       &limit},
      {"llvm", 0, "N", "for bitstream: the LLVM that is to read it (default: the newest)", &llvm},
      {"without", 0, "LIST",
       "leave out sources or commands; also a recording's inputs, ir, remarks, samples; or tables",
       &without},
      {"with", 0, "LIST", "keep commands whole, with their values; also a recording's inputs or ir",
       &with},
      {"basis", 0, "WHAT", "for sample-profile: lines (the default) or probes", &job.basis},
      {"build-id", 0, "ID", "for tables: what marks its rows (default: a hash of the build)",
       &job.build},
      {"label", 0, "TEXT", "for tables: a note on the build, such as its commit", &job.label},
      {0},
  };
  const struct format *format = NULL;
  if (!options_parse_with(invocation, specs, parameters, OPTIONS_ANYWHERE) ||
      !(format = find_format(invocation, invocation->arguments[0])) ||
      !options_number(invocation, "--llvm", llvm, &job.llvm_major) ||
      !options_number(invocation, "--limit", limit, &job.limit) ||
      !read_parts(invocation, format, &without, &with, &job) ||
      !read_filters(invocation, parameters, &job.filters) ||
      !check_filters(invocation, format, &job.filters) ||
      !check_options(invocation, format, &job, limit, output))
    return options_status(invocation);
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;
  job.filters.as_made = all != NULL;
  struct output_rules rules = {force != NULL, (const char *[]){input, NULL}};
  if (write_format(invocation, format, &job, output, rules) && fflush(stdout) == 0) {
    progress_clear();
    input_print_warnings(invocation);
    output_warnings(stderr, "optscope: ", &notes.warnings);
    if (notes.hidden_note)
      output_line(stderr, "optscope: %s", notes.hidden_note);
    say_contents(&invocation->arena, format, &job, output);
  }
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
    "  recording           a copy; --without sources also leaves out its bitcode and IR\n"
    "\n"
    "Command lines keep their optimization flags, but not the values of -D or of variables.\n"
    "\n"
    "Examples:\n"
    "  optscope export remarks-yaml -o all.opt.yaml\n"
    "  optscope export time-passes --module src/vm.c\n"
    "  optscope export html -o report.html\n"
    "  optscope export sample-profile -o app.prof\n"
    "  optscope export recording --without sources -o shareable.db\n"
    "  optscope export trace -o build.json\n"
    "  optscope export tables -o tables --label main --without pairs\n"
    "  optscope export sarif --kind missed src > remarks.sarif\n",
    run,
};
