#include "store/samples.h"

#include "store/state.h"

void samples_add_views(struct database *database) {
  database_script(
      database,
      "CREATE TEMP VIEW profiles AS SELECT id AS profile_id, command, file, event, rate,"
      "  (SELECT sum(count) FROM sample JOIN sampled_file b ON b.id = file_id"
      "    WHERE profile_id = profile.id) AS samples FROM profile;"

      "CREATE TEMP VIEW samples AS SELECT profile_id, b.path AS binary,"
      "  iif(address IS NULL, NULL, printf('0x%llx', address)) AS address, count AS samples,"
      "  unattributed, s.function_id, module_id,"
      "  coalesce(function, source_name(t.text)) AS function,"
      "  t.text AS symbol, coalesce(key, stable_key(t.text, NULL)) AS key,"
      "  (SELECT text FROM sample_text WHERE id = i.path_id) AS file,"
      "  nullif(line, 0) AS line, nullif(column, 0) AS column,"
      "  (SELECT json_group_array(json_object("
      "      'symbol', (SELECT text FROM sample_text WHERE id = c.symbol_id),"
      "      'file', (SELECT text FROM sample_text WHERE id = c.path_id),"
      "      'line', c.line, 'column', c.column))"
      "    FROM sample_frame c WHERE c.sample_id = s.id AND c.depth > 0) AS inline_stack,"
      "  probes, exact AS probes_exact"
      "  FROM sample s JOIN sampled_file b ON b.id = s.file_id"
      "  LEFT JOIN sample_text t ON t.id = s.symbol_id"
      "  LEFT JOIN sample_frame i ON i.sample_id = s.id AND i.depth = 0"
      "  LEFT JOIN functions f ON f.function_id = s.function_id");
}

void samples_drop(struct database *database, const char *file) {
  SQL_RUN(database, "DELETE FROM profile WHERE ?1 IS NULL OR file = ?1", value_text(file));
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
