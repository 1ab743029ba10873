// An SQLite virtual table over the blocks of remarks.
#include "store/remark_reader.h"

enum { MODULE, FUNCTION, KIND, PASS, NAME, FILE_PATH, LINE, COLUMN, MESSAGE, HOTNESS, ARGS, STACK };

struct table {
  sqlite3_vtab base;
  struct database *database;
};

struct scan {
  sqlite3_vtab_cursor base;
  VECTOR(int64_t) blocks;
  size_t next_block;
  bool has_row;
  struct stored_remark row;
  struct remark remark;
  struct remark_reader reader;
  struct buffer text;
};

static int connect(sqlite3 *handle, void *database, int count, const char *const *arguments,
                   sqlite3_vtab **result, char **message) {
  (void)count, (void)arguments, (void)message;
  int status = sqlite3_declare_vtab(
      handle, "CREATE TABLE x(module_id INTEGER, function_id INTEGER, kind TEXT, pass TEXT,"
              " name TEXT, file TEXT, line INTEGER, column INTEGER, message TEXT, hotness INTEGER,"
              " args TEXT, inline_stack TEXT)");
  if (status != SQLITE_OK)
    return status;
  struct table *table = memory_allocate(1, sizeof *table);
  table->database = database;
  *result = &table->base;
  return SQLITE_OK;
}

static int disconnect(sqlite3_vtab *table) {
  free(table);
  return SQLITE_OK;
}

// A module only chooses blocks; SQLite still checks each row.
static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info) {
  (void)table;
  info->estimatedCost = 1e6;
  for (int i = 0; i < info->nConstraint; i++) {
    if (info->aConstraint[i].usable && info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
        info->aConstraint[i].iColumn == MODULE) {
      info->aConstraintUsage[i].argvIndex = 1;
      info->estimatedCost = 1e4;
      break;
    }
  }
  return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **result) {
  struct scan *scan = memory_allocate(1, sizeof *scan);
  scan->reader.database = ((struct table *)table)->database;
  *result = &scan->base;
  return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base) {
  struct scan *scan = (struct scan *)base;
  VECTOR_FREE(&scan->blocks);
  remark_reader_free(&scan->reader);
  buffer_free(&scan->text);
  free(scan);
  return SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base) {
  return !((struct scan *)base)->has_row;
}

static int advance(sqlite3_vtab_cursor *base) {
  struct scan *scan = (struct scan *)base;
  while (!(scan->has_row = scan->next_block && remark_reader_next(&scan->reader, &scan->row)) &&
         scan->next_block < scan->blocks.count)
    remark_reader_load(&scan->reader, scan->blocks.items[scan->next_block++]);
  if (scan->has_row)
    remark_reader_expand(&scan->reader, &scan->row, &scan->remark);
  return scan->reader.database->failed ? SQLITE_CORRUPT_VTAB : SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                      sqlite3_value **arguments) {
  (void)plan, (void)unused;
  struct scan *scan = (struct scan *)base;
  struct database *database = scan->reader.database;
  scan->blocks.count = scan->next_block = 0;
  sqlite3_stmt *row =
      count ? SQL_ROWS(database, "SELECT id FROM remark_block WHERE module_id = ? ORDER BY id",
                       value_integer(sqlite3_value_int64(arguments[0])))
            : SQL_ROWS(database, "SELECT id FROM remark_block ORDER BY id");
  while (database_next(database, row))
    VECTOR_PUSH(&scan->blocks, column_integer(row, 0));
  return advance(base);
}

static struct value value_at(struct scan *scan, int column) {
  const struct remark *remark = &scan->remark;
  scan->text.length = 0;
  switch (column) {
  case MODULE:
    return value_integer(scan->reader.block->module);
  case FUNCTION:
    return value_id(scan->reader.block->functions.items[scan->row.function]);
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

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  struct value value = value_at((struct scan *)base, column);
  if (value.type == VALUE_INTEGER)
    sqlite3_result_int64(context, value.integer);
  else if (value.type == VALUE_TEXT)
    sqlite3_result_text(context, value.text, -1, SQLITE_TRANSIENT);
  return SQLITE_OK;
}

static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
  const struct scan *scan = (struct scan *)base;
  *id = (int64_t)((uint64_t)scan->reader.block->id << 32 | scan->row.offset);
  return SQLITE_OK;
}

void remark_add_table(struct database *database) {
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
  if (sqlite3_create_module(database->handle, "remark_row", &module, database) != SQLITE_OK)
    database_fail(database, NULL);
}
