// A finished session is a folder CACHE/CRATE-HASH/s-ID, with UNIT.o for each unit of the crate.
#include "ingest/rustc_cache.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <unistd.h>

// rustc names sessions so that the newest sorts last.
static const char *find_session(struct arena *arena, const struct job *job,
                                const char *identifier) {
  SCOPED_LIST(string_list) crates = {0}, sessions = {0};
  const char *prefix = arena_format(arena, "%s-", job->subject), *found = NULL;
  file_list(arena, job->incremental_cache, "", &crates, IGNORE_ERROR);
  VECTOR_FOR_EACH(crate, &crates)
    if (text_after(path_basename(*crate), prefix))
      file_list(arena, *crate, "", &sessions, IGNORE_ERROR);
  VECTOR_FOR_EACH(session, &sessions)
    if (!text_ends_with(*session, "-working") &&
        access(arena_format(arena, "%s/%s.o", *session, identifier), F_OK) == 0)
      found = *session;
  return found;
}

struct rustc_units rustc_cache_list(struct arena *arena, const struct job *job,
                                    const char *identifier) {
  const char *session = find_session(arena, job, identifier);
  SCOPED_LIST(string_list) objects = {0};
  if (!session || !file_list(arena, session, ".o", &objects, IGNORE_ERROR))
    return (struct rustc_units){0};
  SCOPED(buffer) names = {0};
  VECTOR_FOR_EACH(object, &objects) {
    const char *file = path_basename(*object);
    buffer_format(
        &names, "\n%s",
        job_name_codegen_unit(arena, job, arena_copy(arena, file, strlen(file) - strlen(".o"))));
  }
  return (struct rustc_units){(int64_t)objects.count,
                              arena_format(arena, "%s\n", buffer_string(&names))};
}
