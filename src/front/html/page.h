// The viewer's page, which the build bundles from web/ and embeds in the program.
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct slice page_script(void);
struct slice page_style(void);

// Fails, saying how to get it, if the program was built without the page.
bool page_check(struct error *error);

// What the served and the exported document start with.
#define PAGE_HEAD                                                                                  \
  "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"                                \
  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                     \
  "<title>optscope</title>\n"                                                                      \
  "<link rel=\"icon\" href=\"data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' "        \
  "viewBox='0 0 16 16' fill='%233b6fd4'%3E%3Cpath d='M1 1h8v14H1zM10 1h5v8h-5zM10 10h5v5h-5z'/"    \
  "%3E%3C/svg%3E\">\n"

#define PAGE_BODY "<body><noscript>The viewer needs JavaScript.</noscript>\n"

// The Content-Security-Policy common to both. Each appends its own script and style sources.
#define PAGE_POLICY "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:"
