// What the edits of all build systems have in common.
#include "advise/build/compiles.h"

#include "base/path.h"

const char *lines_relative(struct arena *arena, const char *from, const char *to) {
  const char *up = "";
  for (; from[1] && !path_inside(from, to); from = path_folder(arena, from))
    up = arena_format(arena, "../%s", up);
  return arena_format(arena, "%s%s", up, from[1] ? path_inside(from, to) : to + 1);
}

bool lines_can_name(const char *path) {
  for (; *path; path++)
    if (!(*path & 0x80) && (*path <= ' ' || strchr("\"#$%&'()*:;<=>?[\\]`{|}", *path)))
      return false;
  return true;
}

void lines_append(struct build_survey *survey, const char *path, const char *lines,
                  splice_list *splices) {
  const struct source *source = editable_files_get(&survey->files, path);
  size_t end = source->text.length;
  const char *line_break = strstr(source->text.bytes, "\r\n") ? "\r\n" : "\n";
  SCOPED(buffer) text = {0};
  for (int i = end ? 1 + (source->text.bytes[end - 1] != '\n') : 0; i > 0; i--)
    buffer_append_string(&text, line_break);
  for (const char *at = lines; *at; at++)
    buffer_append(&text, *at == '\n' ? line_break : at, *at == '\n' ? strlen(line_break) : 1);
  VECTOR_PUSH(splices,
              splice_insertion(source, end, arena_string(survey->arena, buffer_string(&text))));
}
