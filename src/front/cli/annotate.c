// The text form of `annotate`.
#include "front/cli/asking.h"
#include "front/cli/colour.h"
#include "front/cli/listing.h"

// A listing has its lines in order, and no gaps but those of --context. So lines that are sorted,
// filtered or paged are shown as a table.
static int run(struct asking *asking) {
  struct request *request = asking->request;
  if (asking->output.format != OUTPUT_TABLE || request_is_arranged(request))
    return asking_print(asking, NULL);
  struct listing listing;
  listing_start(&listing, colour_wanted(request));
  request->text_form_data = &listing.sink;
  bool answered = asking_answer(asking, NULL);
  request->text_form_data = NULL;
  listing_finish(&listing);
  asking->output.is_prose = true;
  return asking_finish(asking, answered);
}

const struct text_form text_form_annotate = {
    "annotate", (const struct parameter[]){COLOUR_PARAMETER, {0}}, .run = run};
