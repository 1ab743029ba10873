// SQLite virtual tables that show blocks as rows: one for each kind of block in block.h, whose rows
// are numbers, and one for the remarks of remark_block.h. A scan lists the ids of the blocks that
// it needs, and then decodes one block at a time.
#include "store/block.h"
#include "store/remark_reader.h"
#include "store/schema.h"

enum { REMARKS = BLOCK_KINDS, TABLES }; // the other tables are numbered by enum block_kind

// The columns of remark_row.
enum { MODULE, FUNCTION, KIND, PASS, NAME, FILE_PATH, LINE, COLUMN, MESSAGE, HOTNESS, ARGS, STACK };

struct table {
  sqlite3_vtab base;
  struct database *database;
  int kind;
};

struct stored_block {
  int64_t id, module;
};

struct scan {
  sqlite3_vtab_cursor base;
  VECTOR(struct stored_block) blocks;
  size_t next_block;
  bool has_row;

  // For a table of numbers.
  struct block block;
  int64_t loaded; // the id of `block`; a join asks for the same block again and again
  size_t row;

  // For remarks.
  struct remark_reader reader;
  struct stored_remark stored;
  struct remark remark;
  struct buffer text;
};

#define FRONTEND_TABLE                                                                             \
  "CREATE TABLE x(name_id INTEGER, parent_id INTEGER, total_ns INTEGER, count INTEGER,"            \
  " self_ns INTEGER, module_id INTEGER)"

static const struct {
  const char *name, *declaration;
  int module_column;
} tables[TABLES] = {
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
    [BLOCK_DECLARATIONS] = {"declaration_block", FRONTEND_TABLE, FRONTEND_COLUMNS},
    [REMARKS] = {"remark_row",
                 "CREATE TABLE x(module_id INTEGER, function_id INTEGER, kind TEXT, pass TEXT,"
                 " name TEXT, file TEXT, line INTEGER, column INTEGER, message TEXT,"
                 " hotness INTEGER, args TEXT, inline_stack TEXT)",
                 MODULE},
};

static int connect(sqlite3 *handle, void *database, int count, const char *const *arguments,
                   sqlite3_vtab **result, char **message) {
  (void)count, (void)message;
  int kind = TABLES - 1;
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
  int kind = ((struct table *)base)->kind;
  int module_column = tables[kind].module_column;
  info->idxNum = WHOLE_SCAN;
  for (int i = 0; i < info->nConstraint && info->idxNum == WHOLE_SCAN; i++) {
    int column = info->aConstraint[i].iColumn;
    if (info->aConstraint[i].usable && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
        (column == module_column || (column == BLOCK_FUNCTION && kind <= BLOCK_SPANS))) {
      info->idxNum = column == module_column ? BY_MODULE : BY_FUNCTION;
      info->aConstraintUsage[i].argvIndex = 1;
    }
  }
  info->estimatedCost = info->idxNum == WHOLE_SCAN ? 1e6 : kind == REMARKS ? 1e4 : BLOCK_MAX_ROWS;
  if (kind != REMARKS)
    info->estimatedRows = (sqlite3_int64)info->estimatedCost;
  return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **result) {
  struct scan *scan = memory_allocate(1, sizeof *scan);
  scan->block.kind = (enum block_kind)((struct table *)table)->kind;
  scan->reader.database = ((struct table *)table)->database;
  *result = &scan->base;
  return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base) {
  struct scan *scan = (struct scan *)base;
  VECTOR_FREE(&scan->blocks);
  block_free(&scan->block);
  remark_reader_free(&scan->reader);
  buffer_free(&scan->text);
  free(scan);
  return SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base) {
  return !((struct scan *)base)->has_row;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                      sqlite3_value **arguments) {
  // ?1 is the kind of block, and ?2 the module or function that the plan selects.
  static const char *const queries[] = {
      [WHOLE_SCAN] = "SELECT id, module_id FROM block WHERE kind = ?1 AND ?2 = 0 ORDER BY id",
      [BY_MODULE] =
          "SELECT id, module_id FROM block WHERE kind = ?1 AND module_id = ?2 ORDER BY id",
      [BY_FUNCTION] = "SELECT id, module_id FROM block WHERE kind = ?1"
                      " AND module_id = (SELECT module_id FROM function WHERE id = ?2)"
                      " AND ?2 BETWEEN first_function AND last_function ORDER BY id",
  };
  static const char *const remark_queries[] = {
      [WHOLE_SCAN] = "SELECT id, module_id FROM remark_block WHERE ?2 = 0 ORDER BY id",
      [BY_MODULE] = "SELECT id, module_id FROM remark_block WHERE module_id = ?2 ORDER BY id",
  };
  (void)unused;
  struct scan *scan = (struct scan *)base;
  const struct table *table = (struct table *)base->pVtab;
  scan->blocks.count = scan->next_block = 0;
  scan->row = BLOCK_MAX_ROWS;
  SQL_FOR_EACH(row, table->database, (table->kind == REMARKS ? remark_queries : queries)[plan],
               table->kind, count ? sqlite3_value_int64(arguments[0]) : 0)
    VECTOR_PUSH(&scan->blocks,
                (struct stored_block){column_integer(row, 0), column_integer(row, 1)});
  return table->base.pModule->xNext(base);
}

// ---- Tables of numbers

static int next_row(sqlite3_vtab_cursor *base) {
  struct scan *scan = (struct scan *)base;
  struct database *database = scan->reader.database;
  for (scan->row++; !(scan->has_row = scan->row < scan->block.row_count) &&
                    scan->next_block < scan->blocks.count;
       scan->row = 0) {
    int64_t id = scan->blocks.items[scan->next_block++].id;
    if (id != scan->loaded)
      block_load(&scan->block, database, id);
    scan->loaded = id;
  }
  return database->failed ? SQLITE_CORRUPT_VTAB : SQLITE_OK;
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

// ---- Remarks

static int next_remark(sqlite3_vtab_cursor *base) {
  struct scan *scan = (struct scan *)base;
  while (!(scan->has_row = scan->next_block && remark_reader_next(&scan->reader, &scan->stored)) &&
         scan->next_block < scan->blocks.count)
    remark_reader_load(&scan->reader, scan->blocks.items[scan->next_block++].id);
  if (scan->has_row)
    remark_reader_expand(&scan->reader, &scan->stored, &scan->remark);
  return scan->reader.database->failed ? SQLITE_CORRUPT_VTAB : SQLITE_OK;
}

static struct value value_at(struct scan *scan, int column) {
  const struct remark *remark = &scan->remark;
  scan->text.length = 0;
  switch (column) {
  case MODULE:
    return value_integer(scan->reader.block->module);
  case FUNCTION:
    return value_id(scan->reader.block->functions.items[scan->stored.function]);
  case KIND:
    return value_text(remark_type_kind(remark->type));
  case PASS:
    return value_text(remark->pass.bytes);
  case NAME:
    return value_text(remark->name.bytes);
  case FILE_PATH:
    return value_text(remark->place.file.bytes);
  case LINE:
    return value_count(remark->place.file.bytes ? remark->place.line : UNKNOWN);
  case COLUMN:
    return value_count(remark->place.file.bytes ? remark->place.column : UNKNOWN);
  case HOTNESS:
    return remark_hotness_value(remark->has_hotness, remark->hotness);
  case MESSAGE:
    remark_append_message(&scan->text, remark, false);
    break;
  default:
    (column == ARGS ? remark_append_arguments : remark_append_frames)(&scan->text, remark);
  }
  return value_text(buffer_string(&scan->text));
}

static int read_remark_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  struct value value = value_at((struct scan *)base, column);
  if (value.type == VALUE_INTEGER)
    sqlite3_result_int64(context, value.integer);
  else if (value.type == VALUE_TEXT)
    sqlite3_result_text(context, value.text, -1, SQLITE_TRANSIENT);
  return SQLITE_OK;
}

static int read_remark_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
  const struct scan *scan = (struct scan *)base;
  *id = (int64_t)((uint64_t)scan->reader.block->id << 32 | scan->stored.offset);
  return SQLITE_OK;
}

#define SHARED_METHODS                                                                             \
  .xConnect = connect, .xBestIndex = choose_plan, .xDisconnect = disconnect, .xOpen = open_scan,   \
  .xClose = close_scan, .xFilter = start_scan, .xEof = at_end

void schema_add_virtual_tables(struct database *database) {
  static const sqlite3_module numbers = {SHARED_METHODS, .xNext = next_row, .xColumn = read_column,
                                         .xRowid = read_row_id};
  static const sqlite3_module remarks = {SHARED_METHODS, .xNext = next_remark,
                                         .xColumn = read_remark_column, .xRowid = read_remark_id};
  for (int kind = 0; kind < TABLES; kind++)
    if (sqlite3_create_module(database->handle, tables[kind].name,
                              kind == REMARKS ? &remarks : &numbers, database) != SQLITE_OK)
      database_fail(database, NULL);
}
