#include "front/cli/input.h"

#include "front/cli/output.h"
#include "model/warnings.h"
#include "store/reader.h"

bool input_open(struct invocation *invocation, struct database *database, const char *path) {
  if (!store_read(database, path, &invocation->error))
    return false;
  query_warnings(database, &invocation->request.notes);
  if (database_check(database, &invocation->error))
    return true;
  database_close(database);
  return false;
}

void input_print_warnings(struct invocation *invocation) {
  output_warnings(stderr, "", &invocation->request.notes.warnings);
  invocation->request.notes.warnings.count = 0;
}
