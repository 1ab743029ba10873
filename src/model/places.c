#include "model/places.h"

#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <unistd.h>

static uint32_t read_line_number(const char **at) {
  char *end;
  unsigned long long number = strtoull(*at, &end, 10);
  *at = end;
  return number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}

struct place_filter place_parse(struct arena *arena, const char *text) {
  for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
    const char *at = colon + 1;
    if (colon == text || *at < '0' || *at > '9' || at[strspn(at, "0123456789:-")])
      continue;
    struct place_filter place = {.path = arena_copy(arena, text, (size_t)(colon - text))};
    place.last_line = place.first_line = read_line_number(&at);
    if (*at++ == '-')
      place.last_line = *at ? read_line_number(&at) : UINT32_MAX;
    return place;
  }
  return (struct place_filter){.path = text};
}

// Paths are compared as they are shown, so that one that is not UTF-8 can be pasted back.
static const char *as_shown(struct arena *arena, const char *path) {
  const char *at = path;
  while (*at > 0)
    at++;
  if (!*at)
    return path;
  return ARENA_TEXT(arena, text_append_utf8, path);
}

enum place_match place_match_path(struct arena *arena, const char *wanted, const char *path,
                                  const char *shown) {
  static char here[PATH_MAX];
  if (!here[0] && !getcwd(here, sizeof here))
    here[0] = '/';
  wanted = as_shown(arena, wanted);
  path = as_shown(arena, path);
  shown = as_shown(arena, shown);
  if (strcmp(wanted, shown) == 0 || strcmp(wanted, path) == 0)
    return PLACE_EXACT;
  const char *from_here = path_resolve(arena, here, wanted);
  if (strcmp(from_here, path) == 0)
    return PLACE_FROM_HERE;
  const char *tail = path_resolve(arena, "/", wanted) + 1;
  if (wanted[0] != '/' && tail[0] && path_has_suffix(path, tail))
    return PLACE_SUFFIX;
  bool is_inner_folder = wanted[0] != '/' && strstr(shown, arena_format(arena, "../%s/", tail));
  return path_inside(from_here, path) || path_inside(tail, shown) || is_inner_folder
             ? PLACE_IN_FOLDER
             : PLACE_OTHER;
}
