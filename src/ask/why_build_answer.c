// The answer of `why --build`: its rows, its summary and its patch.
#include "ask/why_build.h"
#include "base/path.h"
#include "base/text.h"

#define TEXT(...) arena_format(search->arena, __VA_ARGS__)

static const char *file_of(struct build_search *search, const struct build_change *change) {
  return change->file && change->file[0] == '/'
             ? path_from_root(search->arena, search->survey.root, change->file)
             : change->file;
}

static const char *location_of(struct build_search *search, const struct build_change *change) {
  return !change->file  ? "whole build"
         : change->line ? TEXT("%s:%lld", file_of(search, change), (long long)change->line)
                        : file_of(search, change);
}

// Without the time that recording adds.
static int64_t shown_time(const struct build_search *search, int64_t ns) {
  double share = search->trials.plain_share;
  return share > 0 && share < 1 ? (int64_t)((double)ns * share) : ns;
}

static void send_row(struct build_search *search, const struct build_row *row) {
  const struct build_change *change = row->change;
  SCOPED(buffer) patch = {0}, edit = {0};
  patch_append(&patch, change->splices.items, change->splices.count);
  struct value text = value_text(patch.length ? buffer_string(&patch) : NULL);
  buffer_append_byte(&edit, '{');
  json_append_member(&edit, "patch", text);
  buffer_append_string(&edit, ", \"flags\": []}");
  struct value values[BUILD_COLUMNS] = {
      [BUILD_SAVING_NS] = value_integer(shown_time(search, row->saving_ns)),
      [BUILD_SHARE] = value_real(cost_share(&search->survey.cost, row->saving_ns)),
      [BUILD_WALL_NS] = value_id(change->wall_ns),
      [BUILD_MEASURED] = value_boolean(row->is_measured),
      [BUILD_KIND] = value_text(change->kind),
      [BUILD_FILE] = value_text(file_of(search, change)),
      [BUILD_LINE] = value_id(change->line),
      [BUILD_LOCATION] = value_text(location_of(search, change)),
      [BUILD_CAUSE] = value_text(change->cause),
      [BUILD_ADVICE] = value_text(change->advice),
      [BUILD_PROMISE] = value_text(change->promise),
      [BUILD_PATCH] = text,
      [BUILD_EDIT] = value_json(buffer_string(&edit)),
      [BUILD_NOTE] = value_text(row->note),
  };
  request_send(search->request, values);
  struct saved_result *saved =
      saving_add(&search->saving, values, search->survey.root, &change->splices);
  saved->values[SAVED_KEPT] = value_boolean(row->is_measured);
}

// The measured rows keep their order, since each was built on those before it.
static void send_rows(struct build_search *search) {
  size_t next = 0;
  VECTOR_FOR_EACH(row, &search->measured) {
    while (next < search->estimated.count &&
           search->estimated.items[next].saving_ns > row->saving_ns)
      send_row(search, &search->estimated.items[next++]);
    send_row(search, row);
  }
  while (next < search->estimated.count)
    send_row(search, &search->estimated.items[next++]);
}

static void put_rejected(struct build_search *search) {
  static const struct column rejected[] = {{"kind", NULL, COLUMN_TEXT, NEVER_NULL},
                                           {"location", NULL, COLUMN_TEXT, NEVER_NULL},
                                           {"advice", NULL, COLUMN_TEXT, NEVER_NULL},
                                           {"reason", NULL, COLUMN_TEXT, NEVER_NULL}};
  struct row_sink *sink = request_table(search->request, "rejected");
  sink->begin(sink, rejected, COUNT_OF(rejected));
  VECTOR_FOR_EACH(row, &search->rejected)
    sink->row(sink, (struct value[]){value_text(row->change->kind),
                                     value_text(location_of(search, row->change)),
                                     value_text(row->change->advice), value_text(row->note)});
}

// patch and git skip the comment before the first file.
const char *build_make_patch(struct build_search *search) {
  SCOPED_LIST(string_list) lines = {0};
  SCOPED_LIST(splice_list) splices = {0};
  SCOPED(buffer) patch = {0};
  VECTOR_FOR_EACH(row, &search->measured) {
    splices_merge(&splices, &row->change->splices);
    patch_wrap_comment(search->arena,
                       TEXT("Saves %s (%s): %s.",
                            text_duration(shown_time(search, row->saving_ns)).text,
                            location_of(search, row->change), row->change->advice),
                       &lines);
    if (row->change->promise)
      patch_wrap_comment(search->arena, TEXT("Promise: %s.", row->change->promise), &lines);
  }
  VECTOR_FOR_EACH(line, &lines)
    buffer_format(&patch, "# %s\n", *line);
  patch_append(&patch, splices.items, splices.count);
  return arena_string(search->arena, buffer_string(&patch));
}

const char *build_name_files(struct build_search *search) {
  SCOPED_LIST(splice_list) all = {0};
  VECTOR_FOR_EACH(row, &search->measured)
    VECTOR_APPEND(&all, &row->change->splices);
  VECTOR_FOR_EACH(row, &search->estimated)
    VECTOR_APPEND(&all, &row->change->splices);
  return editable_files_name(&search->survey.files, search->survey.root, &all);
}

static void summarize(struct build_search *search, const char *folder, const char *patch) {
  struct request *request = search->request;
  int64_t measured_ns = 0, build_ns = shown_time(search, search->survey.build_ns);
  SCOPED_LIST(splice_list) splices = {0};
  VECTOR_FOR_EACH(row, &search->measured) {
    measured_ns += shown_time(search, row->saving_ns);
    splices_merge(&splices, &row->change->splices);
  }
  request->notes.title =
      TEXT("The build takes %s of CPU time. %s", text_duration(build_ns).text,
           measured_ns               ? TEXT("The measured changes save %s of that (%.0f%%).",
                                            text_duration(measured_ns).text,
                                            100.0 * (double)measured_ns / (double)MAX(build_ns, 1))
           : search->estimated.count ? "No saving below was measured."
                                     : "No change was found that saves 1% of that.");
  request_put(request, "build_ns", value_integer(build_ns));
  request_put(request, "measured_ns", value_integer(measured_ns));
  request_put(request, "patch_folder", value_text(folder));
  put_rejected(search);
  struct saved_result *whole =
      saving_summarize(&search->saving, request->notes.title, patch, folder, &splices);
  whole->values[SAVED_MEASURED] = value_boolean(search->measured.count);
  const char *dropped = NULL;
  VECTOR_FOR_EACH(row, &search->rejected)
    dropped = TEXT("%s%s \"%s\", as %s", dropped ?: "Tried and dropped:", dropped ? ";" : "",
                   row->change->advice, row->note);
  whole->values[SAVED_NOTE] = value_text(dropped);
  whole->values[SAVED_SAVING_NS] = value_id(measured_ns);
}

void build_answer(struct build_search *search, const char *folder, const char *patch,
                  const char *patch_path) {
  if (patch_path && search->trials.report)
    search->trials.report->next = patch_command(search->arena, folder, patch_path);
  summarize(search, folder, patch);
  send_rows(search);
}
