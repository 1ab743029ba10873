#include "front/export/dump_files.h"

#include "base/file.h"
#include "base/text.h"
#include "base/workspace.h"
#include "formats/ir_text.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "file\tmodule\tstage\trun\twhen\tpass\tunit\n"

enum { LONGEST_NAME = 48, LARGEST_INDEX = 1 << 30 };

const char *dump_short_name(struct arena *arena, const char *name) {
  char plain[LONGEST_NAME + 1] = "";
  size_t length = 0;
  bool loses = false;
  for (const char *at = name; *at; at++) {
    bool kept = isalnum((unsigned char)*at) || *at == '_' || (length && strchr("+-.", *at));
    loses |= length == LONGEST_NAME || (!kept && !strchr(" ,/().>", *at));
    if (length < LONGEST_NAME && (kept || (length && plain[length - 1] != '_')))
      plain[length++] = kept ? *at : '_';
  }
  length -= length > 1 && plain[length - 1] == '_' && !text_ends_with(name, "_");
  return loses || !length ? arena_format(arena, "%.*s~%08x", (int)length, plain,
                                         (unsigned)map_hash_string(name, 0))
                          : arena_copy(arena, plain, length);
}

// ---- The index

static const struct output_kind kind = {.name = "a dump's file"};

// All drafts are in one folder, where the next dump finds those that an interrupted one has left.
static struct output_file *output_at(struct dump_files *files, const char *path,
                                     struct error *error) {
  struct output_files *outputs = &files->outputs;
  uint64_t key = map_hash_string(path, 0), number = map_get(&files->by_path, key);
  if (number)
    return outputs->all.items[number - 1];
  struct output_file *file = output_files_add(outputs, path, &kind, error);
  if (!file)
    return NULL;
  map_put(&files->by_path, key, outputs->all.count);
  if (file->target)
    file->draft = arena_format(&outputs->arena, "%s/%zu", files->drafts, outputs->all.count);
  return file;
}

// A file that is added, and not written again, is removed when the new dump is complete.
static bool add_earlier_file(struct dump_files *files, char *line, struct error *error) {
  line[strcspn(line, "\t")] = '\0';
  const char *path = arena_format(&files->arena, "%s/%s", files->request->folder, line);
  struct stat status;
  bool is_of_dump = line[0] != '/' && !text_after(line, "../") && !strstr(line, "/../") &&
                    (text_ends_with(line, ".ll") || text_ends_with(line, ".mir")) &&
                    lstat(path, &status) == 0 && S_ISREG(status.st_mode);
  return !is_of_dump || output_at(files, path, error);
}

static bool add_earlier_dump(struct dump_files *files, const char *index, struct error *error) {
  SCOPED(buffer) text = {0};
  bool is_index = file_read(index, LARGEST_INDEX, &text, IGNORE_ERROR) &&
                  text_after(buffer_string(&text), HEADING);
  files->has_earlier_dump = is_index;
  bool allowed = true;
  char *rest = NULL;
  for (char *line = is_index ? strtok_r(text.bytes, "\n", &rest) : NULL; allowed && line;
       line = strtok_r(NULL, "\n", &rest))
    allowed = add_earlier_file(files, line, error);
  return allowed;
}

static void remove_empty_folders(struct dump_files *files) {
  size_t top = strlen(files->request->folder);
  VECTOR_FOR_EACH(file, &files->outputs.all) {
    char *path = arena_string(&files->arena, (*file)->path);
    for (char *slash; (slash = strrchr(path + top + 1, '/'));) {
      *slash = '\0';
      if (rmdir(path) != 0)
        break;
    }
  }
}

static const char *const stage_names[] = {"optimizer", "codegen"};

static void add_to_index(struct dump_files *files, const char *path, const struct dump_event *event,
                         const char *when) {
  struct buffer *line = &files->text;
  line->length = 0;
  buffer_format(line, "%s\t", path + strlen(files->request->folder) + 1);
  text_append_printable(line, files->module);
  buffer_format(line, "\t%s\t%llu\t%s\t", stage_names[event->stage],
                (unsigned long long)event->head.run, when);
  text_append_printable(line, event->pass);
  buffer_append_byte(line, '\t');
  text_append_printable(line, event->unit);
  fprintf(files->index, "%s\n", buffer_string(line));
}

// ---- Files

// A path is made of the run's number, the pass and the unit. It is in the folder of the enclosing
// pass, which is made if it is missing.
static const char *stem_of(struct dump_files *files, size_t depth, struct error *error) {
  struct arena *arena = &files->arena;
  const struct dump_event *entry = &files->frames.items[depth].entry;
  const char *folder = depth ? files->frames.items[depth - 1].folder : NULL;
  if (!folder) {
    const char *outer = depth ? stem_of(files, depth - 1, error) : "";
    if (!outer)
      return NULL;
    // A pass's folder sorts between its "before" and "after" files.
    folder = depth ? arena_format(arena, "%s.2-inside", outer)
                   : arena_format(arena, "%s/%d-%s", files->module_folder, entry->stage + 1,
                                  stage_names[entry->stage]);
    if (!file_make_folders(folder, 0777, error))
      return NULL;
    if (depth)
      files->frames.items[depth - 1].folder = folder;
  }
  const char *pass =
      entry->pipeline_name[0] && strchr(entry->pass, ' ') ? entry->pipeline_name : entry->pass;
  return arena_format(arena, "%s/%08llu-%s-%s", folder, (unsigned long long)entry->head.run,
                      dump_short_name(arena, arena_copy(arena, pass, strcspn(pass, "<"))),
                      dump_short_name(arena, entry->unit));
}

// New files would mix with those of an earlier dump, if this one were interrupted.
static bool write_bytes(struct dump_files *files, const char *path, struct slice bytes,
                        struct error *error) {
  if (!files->has_earlier_dump && output_files_create(&files->outputs, path, &kind, bytes))
    return true;
  struct output_file *file = output_at(files, path, error);
  return file && output_file_write(file, bytes, 0666, error);
}

static bool write_file(struct dump_files *files, const struct dump_event *event,
                       struct error *error) {
  bool is_before = event->head.event == LOG_DUMP_BEFORE, is_code = event->head.form == LOG_FORM_MIR;
  bool is_invalidated = event->head.event == LOG_DUMP_INVALIDATED;
  const char *when = is_before ? "before" : is_invalidated ? "invalidated" : "after";
  const char *stem = stem_of(files, event->head.depth, error);
  if (!stem)
    return false;
  const char *path = arena_format(&files->arena, "%s.%d-%s.%s", stem, is_before ? 1 : 3, when,
                                  is_code ? "mir" : "ll");
  struct buffer *text = &files->text;
  text->length = 0;
  buffer_format(text, "%c *** IR Dump %s ", is_code ? '#' : ';', is_before ? "Before" : "After");
  text_append_printable(text, event->pass);
  buffer_append_string(text, " on ");
  text_append_printable(text, event->unit);
  buffer_append_string(text, is_invalidated ? " (invalidated) ***\n" : " ***\n");
  hidden_values_append_ir(&files->hidden, text, event->text);
  if (!write_bytes(files, path, (struct slice){text->bytes, text->length}, error))
    return false;
  add_to_index(files, path, event, when);
  files->count++;
  return true;
}

static bool differs(struct dump_files *files, struct slice before, struct slice after) {
  if (before.bytes == after.bytes)
    return false;
  files->text.length = files->other.length = 0;
  ir_append_plain(&files->text, before.bytes ? before.bytes : "");
  ir_append_plain(&files->other, after.bytes);
  return strcmp(buffer_string(&files->text), buffer_string(&files->other)) != 0;
}

static bool is_listed(const char *list, const struct dump_event *event) {
  return settings_list_pass(list, slice_of(event->pass), slice_of(event->pipeline_name));
}

static bool visit(struct dump_visitor *visitor, const struct dump_event *event,
                  struct error *error) {
  struct dump_files *files = (struct dump_files *)visitor;
  size_t depth = event->head.depth;
  if (event->head.event == LOG_DUMP_ENTER && depth <= files->frames.count) {
    if (!(files->frames.count = depth))
      arena_free(&files->arena);
    VECTOR_PUSH(&files->frames, (struct dump_frame){.entry = *event});
    return true;
  }
  if (depth >= files->frames.count)
    return true;
  struct dump_frame *frame = &files->frames.items[depth];
  bool changed_only = files->request->changed_only;
  if (event->head.event == LOG_DUMP_BEFORE) {
    frame->before = *event;
    return changed_only || !event->text.length || write_file(files, event, error);
  }
  if (!changed_only) // a module pass may run when none of the wanted functions is there
    return (!event->text.length && event->head.event == LOG_DUMP_AFTER) ||
           write_file(files, event, error);
  // The last pass frees the machine code, which brings the IR back into view.
  bool only_frees = frame->before.head.form == LOG_FORM_MIR && event->head.form == LOG_FORM_IR;
  if (only_frees || !differs(files, frame->before.text, event->text))
    return true;
  return (!is_listed(files->wanted->before, event) || write_file(files, &frame->before, error)) &&
         (!is_listed(files->wanted->after, event) || write_file(files, event, error));
}

bool dump_files_open(struct dump_files *files, const struct dump_request *request,
                     struct error *error) {
  *files = (struct dump_files){
      .visitor.visit = visit, .request = request, .outputs.rules = request->rules};
  struct arena *arena = &files->outputs.arena;
  const char *path = arena_format(arena, "%s/" DUMP_INDEX, request->folder);
  files->drafts = arena_format(arena, "%s/.optscope-drafts", request->folder);
  struct output_file *index = NULL;
  if (!file_make_folders(request->folder, 0777, error) ||
      !(index = output_at(files, path, error)) || !add_earlier_dump(files, path, error) ||
      !file_make_folders(files->drafts, 0777, error) ||
      !(files->index = output_file_open(index, 0666, error)))
    return false;
  fputs(HEADING, files->index);
  return true;
}

bool dump_files_close(struct dump_files *files, bool is_complete, struct error *error) {
  bool replaced =
      files->index &&
      output_file_close(files->outputs.all.items[0], files->index, is_complete, error) &&
      output_files_commit(&files->outputs, error);
  if (files->index && (!replaced || files->has_earlier_dump)) {
    output_files_discard(&files->outputs);
    remove_empty_folders(files);
  }
  if (files->index)
    workspace_remove(files->drafts);
  output_files_free(&files->outputs);
  map_free(&files->by_path);
  hidden_values_free(&files->hidden);
  VECTOR_FREE(&files->frames);
  buffer_free(&files->text);
  buffer_free(&files->other);
  arena_free(&files->arena);
  return replaced;
}
