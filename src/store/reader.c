#include "store/reader.h"

#include "store/schema.h"

#include <errno.h>
#include <sys/stat.h>

bool store_read(struct database *database, const char *path, struct error *error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return errno != ENOENT
               ? error_from_errno(error, "%s", path)
               : error_set(error, "%s: " NO_SUCH_RECORDING ", or name another with -i", path);
  if (!S_ISREG(status.st_mode))
    return error_set(error, "%s: not an optscope recording: it is not a file", path);
  if (database_open(database, path, SQLITE_OPEN_READONLY)) {
    schema_check(database);
    if (schema_is_unfinished(database))
      database_fail(database, "the recording was never finished; `optscope import` its folder");
    schema_add_views(database);
    database_script(database, "BEGIN"); // one transaction for all queries is quicker
  }
  if (database_check(database, error))
    return true;
  database_close(database);
  return false;
}

const char *store_read_root(struct database *database, struct arena *arena) {
  const char *root = SQL_TEXT(arena, database, "SELECT root FROM recording");
  return root ? root : "/";
}
