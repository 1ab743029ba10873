// The question `catalogue`: lists remark names, with what each means.
#include "model/catalogue.h"

#include "ask/question.h"
#include "model/remark_rank.h"

#include <strings.h>

static const struct column columns[] = {{"pass", "pass", COLUMN_TEXT, NEVER_NULL},
                                        {"name", "name", COLUMN_TEXT, NEVER_NULL},
                                        {"worth", "act?", COLUMN_TEXT, NEVER_NULL},
                                        {"meaning", "meaning", COLUMN_TEXT, NEVER_NULL},
                                        {"advice", "what to try", COLUMN_PROSE, OR_NULL},
                                        {"routine", NULL, COLUMN_BOOLEAN, NEVER_NULL}};

static bool answer(struct request *request) {
  const char *wanted = request_text(request, "name");
  for (const struct catalogue_entry *entry = catalogue_entries; entry->pass; entry++) {
    if (wanted && strcasecmp(wanted, entry->name) != 0 && !remark_pass_is(wanted, entry->pass))
      continue;
    request_send(request, (struct value[]){value_text(entry->pass), value_text(entry->name),
                                           value_text(catalogue_worth(entry->worth)),
                                           value_text(entry->meaning), value_text(entry->advice),
                                           value_boolean(entry->weight == REMARK_ROUTINE)});
  }
  if (!request->arranger.matched && !request->arranger.wanted.filter)
    request->notes.title = "The catalogue has no such name or pass.";
  return true;
}

const struct question question_catalogue = {
    .name = "catalogue",
    .purpose = "what the names of remarks mean",
    .command = "why",
    .selected_by = "catalogue",
    QUESTION_PARAMETERS(
        {"name", "NAME", "only this remark, or those of this pass", .is_operand = true},
        {"catalogue", .help = "tell what the names of remarks mean; takes a NAME or a pass"}),
    .input = READS_NO_RECORDING,
    QUESTION_COLUMNS(columns),
    .answer = answer,
};
