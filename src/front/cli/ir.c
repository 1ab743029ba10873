// The text form of `ir`.
#include "ask/ir.h"

#include "front/cli/asking.h"
#include "front/cli/colour.h"

struct printer {
  struct row_sink sink;
  bool colour, is_diff;
  const char *comment;
};

static void print_text(struct row_sink *sink, const struct value *values) {
  const struct printer *printer = (struct printer *)sink;
  fputs(colour_code(printer->colour, BOLD), stdout);
  output_line(stdout, "%s %s", printer->comment, values[IR_TITLE_COLUMN].text);
  fputs(colour_code(printer->colour, PLAIN), stdout);
  colour_print_lines(printer->colour && printer->is_diff, "", values[IR_TEXT_COLUMN].text,
                     SIZE_MAX);
}

static int run(struct asking *asking) {
  const struct request *request = asking->request;
  struct printer printer = {{row_sink_ignore_columns, print_text},
                            colour_wanted(request),
                            request_text(request, "diff") != NULL,
                            request_text(request, "asm") ? "#" : ";"};
  return asking_print(asking, &printer.sink);
}

const struct text_form text_form_ir = {"ir", (const struct parameter[]){COLOUR_PARAMETER, {0}},
                                       .run = run};
