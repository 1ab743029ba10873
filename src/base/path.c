#include "base/path.h"

#include "base/text.h"

const char *path_folder(struct arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  if (!slash)
    return ".";
  return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_resolve(struct arena *arena, const char *folder, const char *path) {
  char *result = arena_format(arena, "/%s/%s", path[0] == '/' ? "" : folder, path);
  size_t length = 0;
  for (const char *part = result; *part;) {
    part += strspn(part, "/");
    size_t size = strcspn(part, "/");
    if (size == 2 && part[0] == '.' && part[1] == '.') {
      const char *slash = memrchr(result, '/', length);
      length = slash ? (size_t)(slash - result) : 0;
    } else if (size > 1 || (size == 1 && part[0] != '.')) {
      result[length++] = '/';
      memmove(result + length, part, size);
      length += size;
    }
    part += size;
  }
  result[length ? length : 1] = '\0';
  return result;
}

const char *path_inside(const char *folder, const char *path) {
  const char *rest = text_after(path, folder);
  return rest && rest[0] == '/' ? rest + 1 : NULL;
}

const char *path_from_root(struct arena *arena, const char *root, const char *path) {
  const char *rest = path_inside(root, path);
  if (rest)
    return rest;
  rest = path_inside(path_folder(arena, root), path);
  return rest ? arena_format(arena, "../%s", rest) : path;
}

bool path_has_suffix(const char *path, const char *suffix) {
  if (!text_ends_with(path, suffix))
    return false;
  size_t start = strlen(path) - strlen(suffix);
  return start == 0 || path[start - 1] == '/';
}

size_t path_shared_ending(const char *a, const char *b) {
  size_t length = 0, a_length = strlen(a), b_length = strlen(b);
  while (length < a_length && length < b_length &&
         a[a_length - 1 - length] == b[b_length - 1 - length])
    length++;
  return length;
}
