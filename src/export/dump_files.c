#include "export/dump_files.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ir/text.h"

#include <ctype.h>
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

static void remove_listed(const char *folder, char *line) {
  struct arena arena = {0};
  line[strcspn(line, "\t")] = '\0';
  if (line[0] != '/' && !text_after(line, "../") && !strstr(line, "/../") &&
      (text_ends_with(line, ".ll") || text_ends_with(line, ".mir")) &&
      unlink(arena_format(&arena, "%s/%s", folder, line)) == 0)
    for (char *slash; (slash = strrchr(line, '/'));) {
      *slash = '\0';
      if (rmdir(arena_format(&arena, "%s/%s", folder, line)) != 0)
        break;
    }
  arena_free(&arena);
}

static bool remove_earlier_dump(const char *folder, const char *index, struct error *error) {
  struct buffer text = {0};
  if (access(index, F_OK) != 0)
    return true;
  bool is_ours = file_read(index, LARGEST_INDEX, &text, error) &&
                 (text_after(buffer_string(&text), HEADING) ||
                  error_set(error, "%s is not the index of a dump; choose another folder", index));
  char *rest = NULL;
  for (char *line = is_ours ? strtok_r(text.bytes, "\n", &rest) : NULL; line;
       line = strtok_r(NULL, "\n", &rest))
    remove_listed(folder, line);
  buffer_free(&text);
  return is_ours;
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

// Its run, pass and unit, in the folder of the pass around it, which is made if need be.
static const char *stem_of(struct dump_files *files, size_t depth, struct error *error) {
  struct arena *arena = &files->arena;
  const struct dump_event *entry = &files->frames.items[depth].entry;
  const char *folder = depth ? files->frames.items[depth - 1].folder : NULL;
  if (!folder) {
    const char *outer = depth ? stem_of(files, depth - 1, error) : "";
    if (!outer)
      return NULL;
    // Between its own two files, if it has them.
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
  buffer_append(text, event->text.bytes, event->text.length);
  if (!file_write(path, (struct slice){text->bytes, text->length}, 0666, error))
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
  *files = (struct dump_files){.visitor.visit = visit, .request = request};
  const char *index = arena_format(&files->arena, "%s/" DUMP_INDEX, request->folder);
  if (!file_make_folders(request->folder, 0777, error) ||
      !remove_earlier_dump(request->folder, index, error))
    return false;
  if (!(files->index = fopen(index, "we")))
    return error_from_errno(error, "%s", index);
  fputs(HEADING, files->index);
  return true;
}

bool dump_files_close(struct dump_files *files, struct error *error) {
  bool lost = files->index && ferror(files->index);
  lost = (files->index && fclose(files->index) != 0) || lost;
  if (lost)
    error_from_errno(error, "%s/" DUMP_INDEX, files->request->folder);
  VECTOR_FREE(&files->frames);
  buffer_free(&files->text);
  buffer_free(&files->other);
  arena_free(&files->arena);
  return !lost;
}
