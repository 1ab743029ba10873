// Adding processes, passes and stages to a store.
#include "store/state.h"

static const char *const stage_names[] = {[STORE_OPTIMIZER] = "optimizer",
                                          [STORE_CODEGEN] = "codegen"};

const struct function_record store_whole_module = {
    .before = {UNKNOWN, UNKNOWN}, .after = {UNKNOWN, UNKNOWN}, UNKNOWN, UNKNOWN};

bool store_had_process(struct store *store, uint64_t identity) {
  return map_get(&store->earlier_processes, identity);
}

int64_t store_add_process(struct store *store, const struct process_record *process) {
  // Only the first log of a process has the front end's arguments and what the linker was to do.
  SQL_RUN(
      &store->database,
      "INSERT INTO process VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
      " ON CONFLICT(identity) DO UPDATE SET wall_ns = max(wall_ns, excluded.wall_ns),"
      " cpu_ns = max(cpu_ns, excluded.cpu_ns), peak_bytes = max(peak_bytes, excluded.peak_bytes),"
      " exited = exited OR excluded.exited,"
      " cacheable_modules = max(cacheable_modules, excluded.cacheable_modules)",
      store->run, process->identity, process->pid, process->host, process->program,
      process->llvm_version, process->directory, process->command, process->frontend_command,
      process->subject, process->product, process->whole, process->cacheable_modules,
      process->start_ns, process->wall_ns, process->cpu_ns, process->peak_bytes,
      value_count(process->exited));
  int64_t id =
      SQL_RUN(&store->database, "SELECT id FROM process WHERE identity = ?", process->identity);
  if (process->tier)
    SQL_RUN(&store->database, "INSERT OR IGNORE INTO process_llvm VALUES(?, ?, ?)", id,
            process->tier, process->library);
  return id;
}

void store_note_all_modules(struct store *store, int64_t process, const char *names,
                            int64_t count) {
  SQL_RUN(&store->database,
          "UPDATE process SET all_modules = ?, cacheable_modules = ? WHERE id = ?", names, count,
          process);
}

uint64_t store_pass_key(const char *name, const char *stage) {
  return map_hash_string(name, 0) + (unsigned char)stage[0];
}

int64_t store_add_pass(struct store *store, const char *name, const char *pipeline_name,
                       enum store_stage stage, const char *kind) {
  uint64_t key = store_pass_key(name, stage_names[stage]);
  int64_t id = (int64_t)map_get(&store->passes, key);
  if (!id) {
    id = (int64_t)store->pass_changes.count;
    VECTOR_PUSH(&store->pass_changes, (struct pass_change){0});
    SQL_RUN(&store->database, "INSERT INTO pass VALUES(?, ?, ?, ?, ?, 0, 0)", id, name,
            pipeline_name, stage_names[stage], kind);
    map_put(&store->passes, key, (uint64_t)id);
  }
  return id;
}

int64_t store_add_unattributed_pass(struct store *store, enum store_stage stage) {
  const char *name = stage == STORE_OPTIMIZER ? "(unattributed in the optimizer)"
                                              : "(unattributed in code generation)";
  return store_add_pass(store, name, NULL, stage, "remainder");
}

int64_t store_intern(struct store *store, struct map *ids, const char *insert, const char *text) {
  return (int64_t)MAP_CACHED(ids, map_hash_string(text, 0),
                             SQL_INSERT(&store->database, insert, text));
}

int64_t store_intern_file(struct store *store, const char *path) {
  return store_intern(store, &store->files, "INSERT INTO file VALUES(NULL, ?)", path);
}

void store_begin_stage(struct store *store, const struct stage_record *stage) {
  struct database *database = &store->database;
  store->stage = *stage;
  store->stage_ns = store->file = 0;
  store->module = SQL_RUN(database, "SELECT id FROM module WHERE process_id = ? AND number = ?",
                          stage->process, stage->module_number);
  if (!store->module) {
    store->module =
        SQL_INSERT(database,
                   "INSERT INTO module(process_id, number, name, source, object, target, phase,"
                   " opt_level) VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                   stage->process, stage->module_number, stage->name, stage->source, stage->object,
                   stage->target, stage->phase, stage->opt_level);
    store_open_functions(store, true);
    return;
  }
  if (stage->defines_module)
    SQL_RUN(database,
            "UPDATE module SET name = ?, object = ?, phase = ?, opt_level = ? WHERE id = ?",
            stage->name, stage->object, stage->phase, stage->opt_level, store->module);
  else if (stage->stage == STORE_OPTIMIZER) // a JIT may run several pipelines on one module
    SQL_RUN(database, "UPDATE module SET opt_level = coalesce(?, opt_level) WHERE id = ?",
            stage->opt_level, store->module);
  store_open_functions(store, false);
}

int64_t store_add_function(struct store *store, const struct function_record *function,
                           const struct pair_record *pairs, size_t pair_count) {
  struct pass_change *changes = store->pass_changes.items;
  int64_t self_ns = 0;
  for (size_t i = 0; i < pair_count; i++) {
    struct pair_record pair = pairs[i];
    add_wrapping(&self_ns, pair.self_ns);
    changes[pair.pass].self_ns += (uint64_t)pair.self_ns;
    changes[pair.pass].runs += (uint64_t)pair.runs;
  }
  add_wrapping(&store->stage_ns, self_ns);
  int64_t id = store_put_function(store, function, self_ns);
  for (size_t done = 0, count; done < pair_count; done += count) {
    count = MIN(pair_count - done, BLOCK_MAX_ROWS);
    if ((size_t)store->pairs.row_count + count > BLOCK_MAX_ROWS)
      block_store(&store->pairs, &store->database, store->module);
    block_add_pairs(&store->pairs, id, pairs + done, count);
  }
  return id;
}

void store_add_span(struct store *store, const struct span_record *span) {
  if (store->spans.row_count == BLOCK_MAX_ROWS)
    block_store(&store->spans, &store->database, store->module);
  block_add_span(&store->spans, span);
}

void store_add_code(struct store *store, const struct code_block *block) {
  if (store->options.unwanted & COLLECT_BYTES)
    return;
  code_block_encode(&store->packer, block, &store->text);
  // A module that is emitted again has its sizes replaced.
  SQL_RUN(&store->database, "DELETE FROM code_block WHERE module_id = ? AND ?", store->module,
          strcmp(store->stage.phase, "jit") == 0);
  SQL_RUN(&store->database, "INSERT INTO code_block VALUES(?, ?)", store->module,
          value_bytes(&store->text));
}

void store_add_object_size(struct store *store, const struct object_size *size) {
  SQL_RUN(&store->database, "DELETE FROM object_size WHERE module_id = ? AND ?", store->module,
          strcmp(store->stage.phase, "jit") == 0);
  SQL_RUN(&store->database,
          "INSERT INTO object_size VALUES(?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET"
          " code_bytes = code_bytes + ?2, read_only_bytes = read_only_bytes + ?3,"
          " data_bytes = data_bytes + ?4, bss_bytes = bss_bytes + ?5",
          store->module, size->code_bytes, size->read_only_bytes, size->data_bytes,
          size->bss_bytes);
}

void store_note_option(struct store *store, const char *name, const char *value) {
  SQL_RUN(&store->database, "INSERT INTO run_option VALUES(?, ?, ?)", store->run, name, value);
}

void store_set_leftovers(struct store *store, const uint64_t *hashes, size_t count) {
  SQL_RUN(&store->database, "DELETE FROM leftover");
  for (size_t i = 0; i < count; i++)
    SQL_RUN(&store->database, "INSERT OR IGNORE INTO leftover VALUES(?)", hashes[i]);
}

void store_list_compiled_paths(struct store *store, struct map *hashes) {
  SQL_FOR_EACH(row, &store->database,
               "SELECT rtrim(product, '-') FROM process"
               " UNION ALL SELECT name FROM module")
    map_add(hashes, column_hash(row, 0));
}

void store_add_interruption(struct store *store, const struct interruption_record *interruption) {
  SQL_RUN(&store->database, "INSERT INTO interruption VALUES(?, ?, ?, ?, ?, ?)", store->module,
          value_id(interruption->function), value_id(interruption->pass), interruption->stack,
          interruption->cpu_ns, interruption->running);
}

void store_end_stage(struct store *store, const struct stage_result *result) {
  block_store(&store->pairs, &store->database, store->module);
  block_store(&store->spans, &store->database, store->module);
  if (store->stage.stage == STORE_CODEGEN)
    store_close_functions(store);
  map_free(&store->named);
  if (store->stage.on_wall_clock)
    SQL_RUN(&store->database, "INSERT OR IGNORE INTO wall_clock VALUES(?)", store->module);
  // A module that is made ready for LTO and compiled as well (a "fat" object) counts as compiled.
  SQL_RUN(&store->database,
          "UPDATE module SET optimizer_ns = optimizer_ns + iif(?2, 0, ?3),"
          " codegen_ns = codegen_ns + iif(?2, ?3, 0), unattributed_ns = unattributed_ns + ?4,"
          " recorder_ns = recorder_ns + ?5, sized_after = sized_after OR ?6,"
          " sized_code = iif(?2, ?7 AND (sized_code OR NOT generates_code), sized_code),"
          " complete = complete AND ?8, generates_code = generates_code OR ?2,"
          " phase = iif(phase = 'pre-link' AND (generates_code OR ?2), 'compile', phase)"
          " WHERE id = ?1",
          store->module, store->stage.stage == STORE_CODEGEN, store->stage_ns,
          result->unattributed_ns, result->recorder_ns, result->sized_after, result->sized_code,
          result->complete);
}
