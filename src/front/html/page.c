#include "front/html/page.h"

#define EMBED(name, file)                                                                          \
  __asm__(".pushsection .rodata\n" #name ": .incbin \"" PAGE_FOLDER "/" file "\"\n" #name          \
          "_end: .byte 0\n.popsection");                                                           \
  extern const char(name)[] __attribute__((visibility("hidden"))),                                 \
      name##_end[] __attribute__((visibility("hidden")))

EMBED(embedded_script, "app.js");
EMBED(embedded_style, "app.css");

struct slice page_script(void) {
  return (struct slice){embedded_script, (size_t)embedded_script_end - (size_t)embedded_script};
}

struct slice page_style(void) {
  return (struct slice){embedded_style, (size_t)embedded_style_end - (size_t)embedded_style};
}

bool page_check(struct error *error) {
  return page_script().length ||
         error_set(error, "this optscope was built without the viewer's page, which needs Node.js "
                          "18, npm and its registry at build time. With those, run make again");
}
