#include "front/export/repro_trial.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/workspace.h"
#include "store/writer.h"

#include <math.h>
#include <signal.h>

#define SAY(...) arena_format(trial->arena, __VA_ARGS__)
#define MEASURED "measured: "
#define REDUCED "reduced.ll"
#define TEST "test.sh"

// A pass that takes less is not slow, and its time is mostly noise.
static const double least_slow_seconds = 0.02;

enum { KEPT_OUTPUT_BYTES = 64 << 10, LONGEST_HANG_SECONDS = 20, REDUCE_SECONDS = 600 };
enum { STATUS_STOPPED = 128 + SIGXCPU };

// ---- check.sh

static const char *quoted(const struct repro_trial *trial, const char *text) {
  return ARENA_TEXT(trial->arena, text_append_shell_word, text);
}

// A row of -time-passes has up to four times with their shares, and then the name of the pass. The
// last two times are those of the CPU and of the wall clock.
const char *repro_trial_check_script(const struct repro_trial *trial) {
  return SAY(
      "#!/bin/sh\n"
      "# Exits with 0 if a module shows the fault. It is a test for llvm-reduce:\n"
      "#   llvm-reduce --test=./" REPRO_CHECK " " REPRO_MODULE "\n"
      "# Arguments after the module are passed on to " REPRO_SCRIPT ".\n"
      "here=$(dirname \"$0\")\n"
      "REPRO_INPUT=$(realpath \"${1:-$here/" REPRO_MODULE "}\") || exit\n"
      "[ $# = 0 ] || shift\n"
      "export REPRO_INPUT LLVM_DISABLE_SYMBOLIZATION=1 PASS=%s\n"
      "limit=%u\n"
      "output=$(ulimit -S -t $limit; \"$here/" REPRO_SCRIPT "\" -time-passes \"$@\" 2>&1\n"
      "  set -- $?; times; exit \"$1\")\n"
      "status=$?\n"
      "# The last line has the CPU time. At its limit, LLVM may die of any signal.\n"
      "set -- $(printf '%%s\\n' \"$output\" | LC_ALL=C awk -v status=$status -v limit=$limit '\n"
      "  !is_output { instructions += /^  [^ ;]/; next }\n"
      "  { last = name = $0; sub(/^.*(%%|-)\\) +/, \"\", name); sub(/ #[0-9]+$/, \"\", name) }\n"
      "  name == ENVIRON[\"PASS\"] {\n"
      "    count = split($0, times, /\\([ 0-9.%%-]*\\)/); runs++; sum += times[count - 2] }\n"
      "  END { gsub(/,/, \".\", last); split(last, cpu, /[ms]/)\n"
      "    if (status && 60 * (cpu[1] + cpu[3]) + cpu[2] + cpu[4] >= limit - 0.1) status = %d\n"
      "    print status, runs ? sum : -1, instructions + 0 }' \"$REPRO_INPUT\" is_output=1 -)\n"
      "status=$1 seconds=$2 instructions=$3 newline='\n"
      "'\n"
      "output=$newline$output\n"
      "output=${output%%\"$newline\"*\"$newline\"*}\n"
      "printf '" MEASURED "status %%s, %%s s in the pass, %%s instructions%%s\\n' \\\n"
      "  \"$status\" \"$seconds\" \"$instructions\" \"$output\" >&2\n"
      "says() { case $output in *\"$1\"*) ;; *) false ;; esac; }\n"
      "code() { grep '^  [^ ;]' \"$1\" | sed 's/[!#][0-9]*//g'; }\n"
      "%s\n",
      quoted(trial, trial->pass), trial->seconds, STATUS_STOPPED, trial->condition);
}

// ---- Running

static const char *path_of(const struct repro_trial *trial, const char *name) {
  return SAY("%s/%s", trial->folder, name);
}

static void read_line(void *data, const char *line) {
  struct repro_trial *trial = data;
  char *rest = (char *)text_after(line, MEASURED "status ");
  if (rest && trial->status < 0) {
    trial->output.length = 0; // it has only the shell's note on a signal
    trial->status = (int)strtol(rest, &rest, 10);
    trial->pass_seconds = strtod(rest + (*rest == ','), &rest);
    trial->instructions = strtoll(rest + strcspn(rest, "0123456789"), NULL, 10);
  } else if (trial->output.length < KEPT_OUTPUT_BYTES) {
    for (; *line; line++)
      buffer_append_byte(&trial->output, *line == '\t' ? ' ' : *line);
    buffer_append_byte(&trial->output, '\n');
  }
}

// Runs a shell command that can write only in the trial's folder.
static int run(struct repro_trial *trial, const char *activity, const char *command,
               unsigned seconds, struct error *error) {
  struct rerun job = {.options =
                          &(struct replay_options){seconds, trial->replay->job.options->progress},
                      .activity = activity,
                      .build_ns = trial->build_ns,
                      .folder = trial->folder};
  trial->output.length = 0;
  int status = rerun_run_command(
      &job,
      (struct subprocess){
          trial->pass,
          (const char *[]){"sh", "-c", SAY("export TMPDIR=\"$PWD\"; %s", command), NULL},
          .writable = trial->folder, .is_isolated = true, .error_reader = {read_line, trial}},
      error);
  arena_free(&job.arena);
  return status;
}

static bool write_files(struct repro_trial *trial, struct error *error) {
  if (!trial->folder && !(trial->folder = workspace_create(trial->arena, error)))
    return false;
  workspace_remove_on_signal(trial->folder);
  return file_write(path_of(trial, REPRO_SCRIPT), slice_of(trial->script), 0700, error) &&
         file_write(path_of(trial, REPRO_MODULE), buffer_slice(&trial->module), 0600, error) &&
         file_write(path_of(trial, REPRO_CHECK), slice_of(repro_trial_check_script(trial)), 0700,
                    error);
}

// Returns whether the condition holds. `arguments` start with the module. The script limits CPU
// time; this limit is for a busy machine.
static bool run_check(struct repro_trial *trial, const char *arguments) {
  trial->status = -1;
  return run(trial, "checking the reproducer", SAY("./" REPRO_CHECK " %s", arguments),
             60 + 20 * MIN(trial->seconds, 100000), IGNORE_ERROR) == 0;
}

// The rest of the first line of the output that has `text`, from there; or NULL.
static const char *line_with(const struct repro_trial *trial, const char *text) {
  const char *at = strstr(buffer_string((struct buffer *)&trial->output), text);
  return at ? arena_copy(trial->arena, at, strcspn(at, "\n")) : NULL;
}

static const char *tool_of(const struct repro_trial *trial) {
  return trial->uses_llc ? "llc" : "opt";
}

static bool find_tool(struct repro_trial *trial) {
  run(trial, "looking for LLVM", "./" REPRO_SCRIPT " --version >&2", 60, IGNORE_ERROR);
  const char *version = line_with(trial, "LLVM version ");
  trial->version = version ? version + strlen("LLVM version ") : NULL;
  return version && strtoul(trial->version, NULL, 10) == trial->replay->major;
}

// ---- What the output shows

// LLVM's message, up to the first name or number, which a reduced module may have another of.
static const char *message_of_crash(const struct repro_trial *trial) {
  const char *message = line_with(trial, "Assertion `");
  if (message)
    return message;
  message = line_with(trial, "LLVM ERROR: ");
  message = message ? message : line_with(trial, "error: ");
  size_t length = message ? strcspn(message, "0123456789@%'\"") : 0;
  while (length && message[length] && message[length - 1] != ' ')
    length--;
  return length ? arena_copy(trial->arena, message, length) : message;
}

// A test that the tool ends in the same way, and in the same pass.
static const char *same_end(const struct repro_trial *trial, const char *message) {
  const char *condition = SAY("[ \"$status\" = %d ]", trial->status);
  if (message)
    condition = SAY("%s && says %s", condition, quoted(trial, message));
  const char *pass = SAY("Running pass '%s'", trial->pass);
  return line_with(trial, pass) ? SAY("%s && says %s", condition, quoted(trial, pass)) : condition;
}

// Cutting a module down makes any pass quick. So it must keep half of its time for each
// instruction. It cannot keep all: a quadratic pass loses half of that with half of the code.
// A `share` under 1 allows for another machine.
static const char *as_slow(const struct repro_trial *trial, double share) {
  return SAY(
      "[ \"$status\" = 0 ] && LC_ALL=C awk \"BEGIN { exit !($seconds >= %g && $seconds >= %g "
      "* $instructions) }\"",
      share * fmax(least_slow_seconds, trial->pass_seconds / 20),
      share * trial->pass_seconds / 2 / (double)MAX(trial->instructions, 1));
}

static const char *describe_time(const struct repro_trial *trial) {
  return SAY("the pass takes %s in %s, on %s instructions",
             text_duration((int64_t)(trial->pass_seconds * SECOND)).text, tool_of(trial),
             text_count(trial->instructions).text);
}

static void judge_failure(struct repro_trial *trial, bool is_stopped) {
  const char *message = is_stopped ? NULL : message_of_crash(trial);
  const char *shown = message ? line_with(trial, message) : NULL;
  // llc runs many passes, and names the one that it was in.
  bool is_elsewhere = trial->uses_llc && line_with(trial, "Running pass '") &&
                      !line_with(trial, SAY("Running pass '%s'", trial->pass));
  bool is_refusal = trial->status < 128 && (!message || line_with(trial, REPRO_MODULE ":"));
  trial->fault = is_stopped ? FAULT_HANG : FAULT_CRASH;
  trial->condition = same_end(trial, message);
  trial->finding =
      is_stopped ? SAY("%s is still running after %u s", tool_of(trial), trial->seconds)
      : is_refusal
          ? SAY("%s refuses it: %s", tool_of(trial), line_with(trial, ""))
          : SAY("%s crashes: %s", tool_of(trial), shown ? shown : strsignal(trial->status - 128));
  if (is_elsewhere)
    trial->finding = SAY("%s, but in another pass", trial->finding);
  bool is_expected = is_stopped ? trial->build_ns > (int64_t)SECOND / 2 : trial->is_interrupted;
  trial->check = is_expected && !is_refusal && !is_elsewhere ? REPRO_CONFIRMED : REPRO_REFUTED;
}

static void judge(struct repro_trial *trial, bool has_changed) {
  double wanted = (double)trial->build_ns / SECOND;
  bool has_run = trial->pass_seconds >= 0, holds = has_run && !trial->is_interrupted;
  if (trial->status) {
    judge_failure(trial, trial->status == STATUS_STOPPED);
    return;
  }
  trial->fault = trial->is_miscompile                 ? FAULT_MISCOMPILE
                 : wanted >= 2.5 * least_slow_seconds ? FAULT_SLOW
                                                      : FAULT_NONE;
  if (trial->fault == FAULT_SLOW) { // machines differ, and the build's time is with cold caches
    holds = trial->pass_seconds >= fmax(wanted / 3, least_slow_seconds);
    trial->condition = as_slow(trial, 0.5);
  }
  trial->finding = !has_run ? SAY("%s ends without running the pass", tool_of(trial))
                   : trial->fault == FAULT_SLOW ? describe_time(trial)
                   : trial->is_interrupted      ? SAY("%s finishes", tool_of(trial))
                                                : SAY("%s runs the pass", tool_of(trial));
  if (trial->fault == FAULT_MISCOMPILE && has_run && !trial->uses_llc) {
    holds = has_changed;
    trial->finding = holds ? "the pass changes the code in opt" : "the pass changes nothing in opt";
  }
  trial->check = holds ? REPRO_CONFIRMED : REPRO_REFUTED;
}

bool repro_trial_check(struct repro_trial *trial, struct error *error) {
  const struct rerun *job = &trial->replay->job;
  double expected = (double)MAX(job->build_ns, trial->build_ns) / SECOND;
  trial->seconds = job->options->seconds && !trial->reduces ? job->options->seconds
                   : trial->is_interrupted ? (unsigned)fmin(2 + 2 * expected, LONGEST_HANG_SECONDS)
                                           : (unsigned)fmin(10 + 5 * expected, 3600);
  trial->condition = trial->is_miscompile && !trial->uses_llc
                         ? "[ \"$status\" = 0 ] && [ \"$(code \"$REPRO_INPUT\")\" != \"$(code "
                           "\"$here/result.ll\")\" ]"
                         : "[ \"$status\" = 0 ] && [ \"$seconds\" != -1 ]";
  if (!write_files(trial, error))
    return false;
  if (find_tool(trial)) {
    judge(trial, run_check(trial, REPRO_MODULE));
    return true;
  }
  trial->check = REPRO_UNCHECKED;
  trial->finding = SAY("%s of LLVM %u is not on the PATH; install it, or name it in %s",
                       tool_of(trial), trial->replay->major, trial->uses_llc ? "LLC" : "OPT");
  return true;
}

bool repro_trial_read_bitcode(struct repro_trial *trial, const char *path) {
  unsigned major = trial->replay->major;
  return run(trial, "reading the module",
             SAY("\"${OPT:-$(command -v opt-%u || echo opt)}\" -S %s -o whole.ll", major,
                 quoted(trial, path)),
             600, IGNORE_ERROR) == 0 &&
         file_read(path_of(trial, "whole.ll"), INPUT_MAX_BYTES, &trial->module, IGNORE_ERROR);
}

// ---- Reducing

// The passes of llc after a slow one often take longer than it does. Returns an argument that
// leaves them out, or "" if the fault does not show with it.
static const char *argument_to_stop_early(struct repro_trial *trial) {
  const char *name =
      SQL_TEXT(trial->arena, trial->replay->recording,
               "SELECT coalesce(max(pipeline_name), '') FROM pass WHERE name = ?", trial->pass);
  if (!trial->uses_llc || !name || !name[0])
    return "";
  const char *argument =
      quoted(trial, SAY("-stop-after=%s,%lld", name, (long long)trial->earlier_runs));
  return write_files(trial, IGNORE_ERROR) && run_check(trial, SAY(REPRO_MODULE " %s", argument))
             ? argument
             : "";
}

// The test that llvm-reduce runs. Half of the modules that llvm-reduce tries are ones that it has
// tried before, so this remembers each result. That also keeps a noisy timing from rejecting the
// best module so far, which would end the reduction. The first module is the one already checked.
//
// llvm-reduce writes its result only at the end of each of its passes, which may take longer than
// the time limit. So the test saves each module that shows the fault.
//
// To keep a slow pass slow, most of a module may be needed, and proving that takes one slow trial
// for each instruction. So for those, the test ends llvm-reduce once it has stopped making
// progress.
static const char *test_for_reducing(const struct repro_trial *trial, const char *argument) {
  enum { MOST_TRIALS_WITHOUT_PROGRESS = 64, PERCENT_LEFT_AFTER_PROGRESS = 90 };
  return SAY("#!/bin/sh\n"
             "sum=$(grep -v '^; ModuleID' \"$1\" | cksum)\n"
             "[ -d seen ] || { mkdir seen; : >\"seen/$sum 0\"; }\n"
             "size=${sum#* }\n"
             "[ -e progress ] || echo $size 0 >progress\n"
             "[ -e \"seen/$sum 0\" ] && exit 0\n"
             "[ -e \"seen/$sum 1\" ] && exit 1\n"
             "read -r goal trials <progress\n"
             "%s && [ $trials -ge %d ] && { kill $PPID; exit 1; }\n"
             "./" REPRO_CHECK " \"$1\" %s && result=0 || result=1\n"
             ": >\"seen/$sum $result\"\n"
             "[ $result = 0 ] && cp \"$1\" new.ll && mv new.ll " REDUCED " &&\n"
             "  [ $((100 * size)) -le $((%d * goal)) ] && goal=$size trials=-1\n"
             "echo $goal $((trials + 1)) >progress\n"
             "exit $result\n",
             trial->fault == FAULT_CRASH ? "false" : "true", MOST_TRIALS_WITHOUT_PROGRESS, argument,
             PERCENT_LEFT_AFTER_PROGRESS);
}

bool repro_trial_reduce(struct repro_trial *trial, struct row_notes *notes, struct error *error) {
  unsigned major = trial->replay->major, seconds = trial->replay->job.options->seconds;
  const char *condition = trial->condition;
  const char *strict_condition = trial->fault == FAULT_SLOW ? as_slow(trial, 1) : condition;
  // Each module that still hangs takes the whole limit.
  if (trial->fault == FAULT_HANG)
    trial->seconds = 1;
  const char *test = test_for_reducing(trial, argument_to_stop_early(trial));
  trial->condition = strict_condition;
  if (!write_files(trial, error) || !file_write(path_of(trial, TEST), slice_of(test), 0700, error))
    return false;
  seconds = seconds ? seconds : REDUCE_SECONDS;
  // llvm-reduce's own order spends many trials on attributes and operands of code that it later
  // deletes. So the first rounds only delete. They are separate, since an old llvm-reduce fails on
  // a name that it does not know. Simplifying what is left takes hundreds of trials, which are
  // quick only for a crash.
  const char *command =
      SAY(": \"${LLVM_REDUCE:=$(command -v llvm-reduce-%u || echo llvm-reduce)}\"\n"
          "reduce() {\n"
          "  cp " REDUCED " input.ll || cp " REPRO_MODULE " input.ll; rm -f progress\n"
          "  \"$LLVM_REDUCE\" --test=./" TEST " -o " REDUCED " \"$@\" input.ll\n"
          "}\n"
          "for passes in strip-debug-info function-bodies basic-blocks simplify-cfg instructions\n"
          "do reduce --delta-passes=$passes --max-pass-iterations=1; done\n"
          "reduce %s",
          major,
          trial->fault == FAULT_CRASH
              ? ""
              : "--delta-passes=functions,global-variables,metadata,attributes "
                "--max-pass-iterations=1; status=$?; exit $((status == 143 ? 0 : status))");
  int status = run(trial, "reducing", command, seconds, IGNORE_ERROR);
  if (status == SUBPROCESS_NOT_STARTED)
    return error_set(error,
                     "llvm-reduce of LLVM %u is not on the PATH; install it, or name it in "
                     "LLVM_REDUCE",
                     major);
  // The last module that was saved is of use, however llvm-reduce has ended.
  trial->condition = condition;
  if (!write_files(trial, error))
    return false;
  bool is_reduced = file_is_regular(path_of(trial, REDUCED)) && run_check(trial, REDUCED);
  if (status == SUBPROCESS_TIMED_OUT)
    row_notes_warn(notes, "llvm-reduce was stopped after %u s; --time-limit gives it more",
                   seconds);
  else if (status || !is_reduced)
    row_notes_warn(notes, "llvm-reduce %s",
                   status ? "failed, so the module may be larger than it has to be"
                          : "found no smaller module that shows the fault");
  if (!is_reduced)
    run_check(trial, REPRO_MODULE);
  if (trial->fault == FAULT_SLOW)
    trial->finding = describe_time(trial);
  else
    judge_failure(trial, trial->fault == FAULT_HANG);
  return !is_reduced || file_read(path_of(trial, REDUCED), INPUT_MAX_BYTES, &trial->module, error);
}

void repro_trial_free(struct repro_trial *trial) {
  if (trial->folder)
    workspace_remove(trial->folder);
  buffer_free(&trial->module);
  buffer_free(&trial->output);
}
