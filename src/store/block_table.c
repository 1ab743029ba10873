// An SQLite virtual table over the blocks of one kind: the block's columns, then its module.
#include "store/block.h"

struct table {
  sqlite3_vtab base;
  struct database *database;
  enum block_kind kind;
};

struct stored_block {
  int64_t id, module;
};

struct scan {
  sqlite3_vtab_cursor base;
  VECTOR(struct stored_block) blocks;
  size_t next_block, row;
  int64_t loaded; // a join asks for the same block again and again
  struct block block;
};

#define FRONTEND_TABLE                                                                             \
  "CREATE TABLE x(name_id INTEGER, parent_id INTEGER, total_ns INTEGER, count INTEGER,"            \
  " self_ns INTEGER, module_id INTEGER)"

static const struct {
  const char *name, *declaration;
  int module_column;
} tables[BLOCK_KINDS] = {
    [BLOCK_PAIRS] = {"pair_block",
                     "CREATE TABLE x(function_id INTEGER, pass_id INTEGER, self_ns INTEGER,"
                     " runs INTEGER, module_id INTEGER)",
                     PAIR_COLUMNS},
    [BLOCK_SPANS] = {"span_block",
                     "CREATE TABLE x(function_id INTEGER, pass_id INTEGER, cpu_ns INTEGER,"
                     " start_ns INTEGER, wall_ns INTEGER, depth INTEGER, thread INTEGER,"
                     " module_id INTEGER)",
                     SPAN_COLUMNS},
    [BLOCK_HEADERS] = {"header_block", FRONTEND_TABLE, FRONTEND_COLUMNS},
    [BLOCK_INSTANTIATIONS] = {"instantiation_block", FRONTEND_TABLE, FRONTEND_COLUMNS},
    [BLOCK_TEMPLATE_SETS] = {"template_set_block", FRONTEND_TABLE, FRONTEND_COLUMNS},
};

static int connect(sqlite3 *handle, void *database, int count, const char *const *arguments,
                   sqlite3_vtab **result, char **message) {
  (void)count, (void)message;
  enum block_kind kind = BLOCK_KINDS - 1;
  while (kind != BLOCK_PAIRS && sqlite3_stricmp(arguments[0], tables[kind].name) != 0)
    kind--;
  int status = sqlite3_declare_vtab(handle, tables[kind].declaration);
  if (status != SQLITE_OK)
    return status;
  struct table *table = memory_allocate(1, sizeof *table);
  *table = (struct table){.database = database, .kind = kind};
  *result = &table->base;
  return SQLITE_OK;
}

static int disconnect(sqlite3_vtab *table) {
  free(table);
  return SQLITE_OK;
}

enum plan { WHOLE_SCAN, BY_MODULE, BY_FUNCTION };

// Either constraint only chooses blocks; SQLite still checks each row. A lookup reads a whole
// block, so its cost is set high enough that a join scans this table once instead.
static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
  enum block_kind kind = ((struct table *)base)->kind;
  int module_column = tables[kind].module_column;
  info->idxNum = WHOLE_SCAN;
  info->estimatedRows = 1000000;
  for (int i = 0; i < info->nConstraint && info->idxNum == WHOLE_SCAN; i++) {
    int column = info->aConstraint[i].iColumn;
    if (info->aConstraint[i].usable && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
        (column == module_column || (column == BLOCK_FUNCTION && kind <= BLOCK_SPANS))) {
      info->idxNum = column == module_column ? BY_MODULE : BY_FUNCTION;
      info->aConstraintUsage[i].argvIndex = 1;
      info->estimatedRows = BLOCK_MAX_ROWS;
    }
  }
  info->estimatedCost = (double)info->estimatedRows;
  return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **result) {
  struct scan *scan = memory_allocate(1, sizeof *scan);
  scan->block.kind = ((struct table *)table)->kind;
  *result = &scan->base;
  return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base) {
  struct scan *scan = (struct scan *)base;
  VECTOR_FREE(&scan->blocks);
  block_free(&scan->block);
  free(scan);
  return SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base) {
  const struct scan *scan = (struct scan *)base;
  return scan->row >= scan->block.row_count;
}

static int advance(sqlite3_vtab_cursor *base) {
  struct scan *scan = (struct scan *)base;
  struct database *database = ((struct table *)base->pVtab)->database;
  for (scan->row++; at_end(base) && scan->next_block < scan->blocks.count; scan->row = 0) {
    int64_t id = scan->blocks.items[scan->next_block++].id;
    if (id != scan->loaded)
      block_load(&scan->block, database, id);
    scan->loaded = id;
  }
  return database->failed ? SQLITE_CORRUPT_VTAB : SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                      sqlite3_value **arguments) {
  static const char *const queries[] = {
      [WHOLE_SCAN] = "SELECT id, module_id FROM block WHERE kind = ?1 AND ?2 = 0 ORDER BY id",
      [BY_MODULE] =
          "SELECT id, module_id FROM block WHERE kind = ?1 AND module_id = ?2 ORDER BY id",
      [BY_FUNCTION] = "SELECT id, module_id FROM block WHERE kind = ?1"
                      " AND module_id = (SELECT module_id FROM function WHERE id = ?2)"
                      " AND ?2 BETWEEN first_function AND last_function ORDER BY id",
  };
  (void)unused;
  struct scan *scan = (struct scan *)base;
  struct database *database = ((struct table *)base->pVtab)->database;
  scan->blocks.count = scan->next_block = 0;
  scan->row = BLOCK_MAX_ROWS;
  sqlite3_stmt *row = SQL_ROWS(database, queries[plan], value_integer(scan->block.kind),
                               value_integer(count ? sqlite3_value_int64(arguments[0]) : 0));
  while (database_next(database, row))
    VECTOR_PUSH(&scan->blocks,
                (struct stored_block){column_integer(row, 0), column_integer(row, 1)});
  return advance(base);
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  const struct scan *scan = (struct scan *)base;
  sqlite3_result_int64(context, column == tables[scan->block.kind].module_column
                                    ? scan->blocks.items[scan->next_block - 1].module
                                    : block_row(&scan->block, scan->row)[column]);
  return SQLITE_OK;
}

static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
  const struct scan *scan = (struct scan *)base;
  *id = (int64_t)((uint64_t)scan->loaded * BLOCK_MAX_ROWS + scan->row);
  return SQLITE_OK;
}

void block_add_tables(struct database *database) {
  static const sqlite3_module module = {
      .xConnect = connect,
      .xBestIndex = choose_plan,
      .xDisconnect = disconnect,
      .xOpen = open_scan,
      .xClose = close_scan,
      .xFilter = start_scan,
      .xNext = advance,
      .xEof = at_end,
      .xColumn = read_column,
      .xRowid = read_row_id,
  };
  for (int kind = 0; kind < BLOCK_KINDS; kind++)
    if (sqlite3_create_module(database->handle, tables[kind].name, &module, database) != SQLITE_OK)
      database_fail(database, NULL);
}
