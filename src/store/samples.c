#include "store/samples.h"

#include "store/state.h"

void samples_drop(struct database *database, const char *file) {
  SQL_RUN(database, "DELETE FROM profile WHERE ?1 IS NULL OR file = ?1", file);
  samples_sweep(database);
}

void samples_sweep(struct database *database) {
  database_script(
      database,
      "DELETE FROM profile_warning WHERE profile_id NOT IN (SELECT id FROM profile);"
      "DELETE FROM sampled_file WHERE profile_id NOT IN (SELECT id FROM profile);"
      "DELETE FROM sample WHERE file_id NOT IN (SELECT id FROM sampled_file);"
      "DELETE FROM profile_node WHERE file_id NOT IN (SELECT id FROM sampled_file);"
      "DELETE FROM sample_frame WHERE sample_id NOT IN (SELECT id FROM sample);"
      "DELETE FROM sample_text WHERE id IN (SELECT id FROM sample_text"
      "  EXCEPT SELECT symbol_id FROM sample EXCEPT SELECT symbol_id FROM profile_node"
      "  EXCEPT SELECT symbol_id FROM sample_frame EXCEPT SELECT path_id FROM sample_frame)");
}

struct database *samples_database_of(struct store *store) {
  return &store->database;
}
