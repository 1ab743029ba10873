// The answers to questions in the form that the viewer's page reads (web/src/reply.ts). The server
// sends them, and `export html` stores them in the page.
#pragma once

#include "ask/question.h"

// What the page is showing, and how it may ask.
struct viewer {
  struct database *databases[SIDES]; // OLD is NULL unless two are compared
  struct replay_options replay;
  bool shares_texts;       // see page_answer(); it makes a large table several times smaller
  size_t table_rows;       // the default limit
  const char *scratch;     // a folder for what is worth keeping between questions, or NULL
  struct sharing *sharing; // NULL unless the answers go into a report
};

// What every JSON answer has, in TypeScript.
#define PAGE_NOTES_TYPE "omitted: number; hidden: number; title: string | null; warnings: string[];"

enum answer_form { ANSWER_UNKNOWN, ANSWER_JSON, ANSWER_TEXT };

// Fills the empty `out`. Rows are written as {"keys": [...], "shared": [...], "rows": [[...],
// ...]}, and a question that fails has the answer {"error": "..."}. "shared" has the indexes of the
// columns in which a text that came before is written as a number, which counts their texts from 0.
//
// `parameters` has a name, its value, and so on. They are the question's own, except that "module"
// may be a bare id, "symbol" names a function (see function_with_symbol()), "filter-in" lists the
// columns that "filter" looks at, and "side=old" asks about OLD.
enum answer_form page_answer(const struct viewer *viewer, const char *name,
                             const string_list *parameters, struct buffer *out);

// False for the columns in the question's `page_omits`.
bool page_gets_column(const struct question *question, const char *key);
