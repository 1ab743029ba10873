// The rows of a module's functions. The optimizer's stage and the code generator's both add to
// them, so they are kept in memory and written once, when the module or the transaction ends.
#include "store/state.h"

// The columns of the table `function`, in their order.
enum {
  ID,
  MODULE,
  SYMBOL,
  CYCLE_SIZE,
  LINKAGE,
  GUID,
  ORIGIN,
  SOURCE,
  SELF_NS,
  INSTRUCTIONS_BEFORE,
  BLOCKS_BEFORE,
  INSTRUCTIONS_AFTER,
  BLOCKS_AFTER,
  CODE_BYTES,
  SHAPE,
  COLUMNS
};

struct function_row {
  int64_t cells[COLUMNS];
  uint16_t filled; // a bit for each cell that is not null
  bool is_new, is_changed;
};

#define LATER_COLUMNS "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"

static void set(struct function_row *row, int column, struct value value) {
  row->cells[column] = value.integer;
  row->filled =
      (uint16_t)((row->filled & ~(1U << column)) | (unsigned)(value.type != VALUE_NULL) << column);
}

static void set_if_known(struct function_row *row, int column, int64_t count) {
  if (count != UNKNOWN)
    set(row, column, value_integer(count));
}

static bool has(const struct function_row *row, int column) {
  return row->filled >> column & 1;
}

static uint64_t function_key(int64_t symbol, int64_t cycle_size) {
  return (uint64_t)cycle_size << 40 ^ (uint64_t)symbol;
}

static struct function_row *keep_row(struct store *store, struct function_row row) {
  VECTOR_PUSH(&store->rows, row);
  map_put(&store->functions, function_key(row.cells[SYMBOL], row.cells[CYCLE_SIZE]),
          store->rows.count);
  return VECTOR_LAST(&store->rows);
}

void store_close_functions(struct store *store) {
  VECTOR_FOR_EACH(row, &store->rows) {
    if (!row->is_changed)
      continue;
    struct value values[COLUMNS];
    for (int column = 0; column < COLUMNS; column++)
      values[column] = has(row, column) ? value_integer(row->cells[column]) : (struct value){0};
    // SQLite adds a row more quickly if it may choose the id, and it chooses the next.
    const char *sql = row->is_new ? "INSERT INTO function VALUES(NULL, ?2, " LATER_COLUMNS ")"
                                  : "REPLACE INTO function VALUES(?, ?, " LATER_COLUMNS ")";
    database_finish(&store->database, database_start(&store->database, sql, values, COLUMNS));
  }
  map_free(&store->functions);
  store->rows.count = 0;
  store->rows_module = 0;
}

void store_open_functions(struct store *store, bool is_new_module) {
  struct database *database = &store->database;
  if (store->rows_module == store->module)
    return;
  store_close_functions(store);
  store->rows_module = store->module;
  store->last_function = SQL_RUN(database, "SELECT max(id) FROM function");
  if (is_new_module)
    return;
  SQL_FOR_EACH(stored, database, "SELECT * FROM function WHERE module_id = ?", store->module) {
    struct function_row row = {0};
    for (int column = 0; column < COLUMNS; column++)
      if (sqlite3_column_type(stored, column) != SQLITE_NULL)
        set(&row, column, value_integer(column_integer(stored, column)));
    keep_row(store, row);
  }
}

// `symbol` is 0 for the module itself. A row that is new has nothing but its name.
static struct function_row *find_row(struct store *store, int64_t symbol, int64_t cycle_size) {
  uint64_t number = map_get(&store->functions, function_key(symbol, cycle_size));
  if (number)
    return &store->rows.items[number - 1];
  struct function_row row = {.is_new = true, .is_changed = true};
  set(&row, ID, value_integer(++store->last_function));
  set(&row, MODULE, value_integer(store->module));
  set(&row, SYMBOL, value_id(symbol));
  set(&row, CYCLE_SIZE, symbol ? value_integer(cycle_size) : (struct value){0});
  set(&row, SELF_NS, value_integer(0));
  return keep_row(store, row);
}

static int64_t intern_symbol(struct store *store, const char *symbol) {
  uint64_t key = map_hash_string(symbol, 0);
  int64_t id = (int64_t)map_get(&store->named, key), template = 0;
  if (id || (id = (int64_t)map_get(&store->symbols, key)))
    return id;
  store->text.length = 0;
  if (names_template(&store->text, symbol))
    template = store_intern(store, &store->templates, "INSERT INTO template VALUES(NULL, ?)",
                            buffer_string(&store->text));
  id = SQL_INSERT(&store->database, "INSERT INTO symbol VALUES(NULL, ?, ?)", symbol,
                  value_id(template));
  map_put(&store->symbols, key, (uint64_t)id);
  return id;
}

// Records the name that a JIT gave to a symbol. It applies until the current stage ends.
static void give_name(struct store *store, const char *symbol, const struct given_name *given) {
  store->text.length = 0;
  buffer_format(&store->text, "%s\n%s", symbol, given->name);
  if (given->wrapper)
    buffer_format(&store->text, " [%s wrapper]", given->wrapper);
  const char *both = buffer_string(&store->text);
  uint64_t key = map_hash_string(both, 0);
  int64_t id = (int64_t)map_get(&store->symbols, key), template = 0;
  if (!id) {
    if (given->template)
      template = store_intern(store, &store->templates, "INSERT INTO template VALUES(NULL, ?)",
                              given->template);
    id = SQL_INSERT(&store->database, "INSERT INTO symbol VALUES(NULL, ?, ?)", symbol,
                    value_id(template));
    SQL_RUN(&store->database, "INSERT INTO given_name VALUES(?, ?, ?, ?)", id,
            both + strlen(symbol) + 1, given->signature, given->wrapper);
    map_put(&store->symbols, key, (uint64_t)id);
  }
  map_put(&store->named, map_hash_string(symbol, 0), (uint64_t)id);
}

// Sets a function's GUID and, if it is static, its source file. A static function that ThinLTO has
// exported gets the GUID and file that it had before.
static void identify(struct store *store, const struct function_record *function,
                     struct function_row *row) {
  size_t length = names_length_before_promotion(function->symbol);
  bool promoted = function->symbol[length] && function->linkage != STORE_IMPORTED;
  bool is_local = function->linkage == STORE_LOCAL || promoted;
  if (is_local && !store->file)
    store->file = store_intern_file(store, store->stage.name);
  store->text.length = 0;
  buffer_append(&store->text, function->symbol, length);
  set(row, GUID,
      value_unsigned(is_local ? names_guid(buffer_string(&store->text), store->stage.source)
                              : names_guid(function->symbol, NULL)));
  set(row, SOURCE, value_id(is_local ? store->file : 0));
  if (function->linkage != STORE_UNSEEN)
    set(row, LINKAGE, value_integer(function->linkage));
}

int64_t store_put_function(struct store *store, const struct function_record *function,
                           int64_t self_ns) {
  if (function->symbol && function->given.name)
    give_name(store, function->symbol, &function->given);
  int64_t symbol = function->symbol ? intern_symbol(store, function->symbol) : 0;
  int64_t last_before = store->last_function;
  struct function_row *row = find_row(store, symbol, function->cycle_size);
  // The optimizer may have changed a function's linkage, so the code generator's stage must not
  // overwrite it.
  if (symbol && !function->cycle_size &&
      (row->cells[ID] > last_before || store->stage.defines_module))
    identify(store, function, row);
  add_wrapping(&row->cells[SELF_NS], self_ns);
  if (!has(row, INSTRUCTIONS_BEFORE)) {
    set_if_known(row, INSTRUCTIONS_BEFORE, function->before.instructions);
    set_if_known(row, BLOCKS_BEFORE, function->before.blocks);
  }
  // A function that a stage began with and did not end with is gone.
  if (function->before.instructions != UNKNOWN || function->after.instructions != UNKNOWN) {
    set(row, INSTRUCTIONS_AFTER, value_count(function->after.instructions));
    set(row, BLOCKS_AFTER, value_count(function->after.blocks));
  }
  set_if_known(row, CODE_BYTES, function->code_bytes);
  set_if_known(row, SHAPE, function->shape);
  row->is_changed = true;
  return row->cells[ID];
}

int64_t store_find_function(struct store *store, const char *symbol) {
  return find_row(store, intern_symbol(store, symbol), 0)->cells[ID];
}
