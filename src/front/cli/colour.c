#include "front/cli/colour.h"

#include "base/text.h"

#include <unistd.h>

bool colour_wanted(const struct request *request) {
  const char *when = request_text(request, "color");
  const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
  if (!when || strcmp(when, "auto") == 0)
    return isatty(STDOUT_FILENO) && !(refused && refused[0]) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
  return strcmp(when, "always") == 0;
}

void colour_print_lines(bool is_enabled, const char *indent, const char *text, size_t most) {
  SCOPED(buffer) line = {0}, part = {0};
  size_t count = 0;
  for (; *text; text += *text == '\n') {
    enum colour colour = *text == '-' ? RED : *text == '+' ? GREEN : *text == '@' ? CYAN : PLAIN;
    for (line.length = 0; *text && *text != '\n'; text += *text == '\t') { // tabs stay tabs
      part.length = 0;
      buffer_append(&part, text, strcspn(text, "\t\n"));
      text_append_printable(&line, buffer_string(&part));
      text += part.length;
      buffer_append_string(&line, *text == '\t' ? "\t" : "");
    }
    bool is_coloured = is_enabled && colour != PLAIN;
    if (count++ < most)
      printf("%s%s%s%s\n", indent, colour_code(is_coloured, colour), buffer_string(&line),
             colour_code(is_coloured, PLAIN));
  }
  if (count > most)
    printf("%s(and %zu more)\n", indent, count - most);
}
