// The keys by which the viewer's addresses name modules. A module's id depends on the order in
// which the compilers ran, but its key is the same in the next recording. web/src/module_keys.ts
// reads them.
#include "ask/question.h"

static const struct column columns[] = {{"module_id", NULL, COLUMN_INTEGER, NEVER_NULL},
                                        {"key", NULL, COLUMN_TEXT, NEVER_NULL},
                                        {"is_jit", NULL, COLUMN_INTEGER, NEVER_NULL}};

// "regex.5d1a0c-cgu.3" without the hash, which changes with the crate's version and dependencies.
#define UNIT_OF_CRATE                                                                              \
  "iif(name GLOB '*.*-cgu.*',"                                                                     \
  " substr(name, 1, instr(name, '.') - 1) || substr(name, instr(name, '-cgu.')), NULL)"

// The word of rustc's command that ends in ".rs". rtrim() leaves all up to the last space.
#define UP_TO_SOURCE "substr(command, 1, instr(command || ' ', '.rs ') + 2)"
#define ROOT_OF_CRATE                                                                              \
  "(SELECT substr(head, length(rtrim(head, replace(head, ' ', ''))) + 1)"                          \
  " FROM (SELECT " UP_TO_SOURCE " AS head FROM process WHERE id = process_id AND host = 'rustc')"  \
  " WHERE head GLOB '*.rs')"

// A JIT numbers its modules or gives many the same name, so each is named for its first function.
// Modules of one name are told apart by their crate's root file, their object file, or their order.
#define KEYS                                                                                       \
  "WITH named AS (SELECT id, coalesce(" ROOT_OF_CRATE ", object) AS mark, phase,"                  \
  "   coalesce(iif(phase = 'jit',"                                                                 \
  "   (SELECT function FROM functions WHERE module_id = m.id AND symbol NOT NULL"                  \
  "    ORDER BY wrapper NOT NULL, function_id LIMIT 1), " UNIT_OF_CRATE "), name, '')"             \
  "   || iif(phase IN ('compile', 'jit'), '', ' (' || phase || ')') AS name FROM module m),"       \
  " placed AS (SELECT id, phase, name || iif(count(*) OVER (PARTITION BY name) > 1,"               \
  "   coalesce(' → ' || mark, ''), '') AS name FROM named),"                                       \
  " counted AS (SELECT *, row_number() OVER (PARTITION BY name ORDER BY id) AS n FROM placed)"     \
  " SELECT id, name || iif(n > 1, ' → ' || n, ''), phase IS 'jit' FROM counted"

static bool answer(struct request *request) {
  request_send_all(request, SQL_ROWS(request->database, KEYS), request->sink);
  return true;
}

const struct question question_modules = {
    .name = "modules",
    .purpose = "the key of each module",
    QUESTION_COLUMNS(columns),
    QUESTION_IN_REPORT(""),
    .answer = answer,
};
