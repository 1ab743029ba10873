#include "query/remark_rank.h"

#include "base/text.h"

#include <ctype.h>

enum { ANY = REMARK_TYPES };

// The first row that fits counts. NULL and ANY fit all.
static const struct {
  const char *pass, *name;
  int type;
  unsigned weight;
} weights[] = {
    {NULL, NULL, REMARK_FAILURE, 100},

    {"asm-printer", NULL, ANY, REMARK_ROUTINE},
    {"prologepilog", NULL, ANY, REMARK_ROUTINE},
    {"stack-frame-layout", NULL, ANY, REMARK_ROUTINE},
    {"size-info", NULL, ANY, REMARK_ROUTINE},
    {"annotation-remarks", NULL, ANY, REMARK_ROUTINE},
    {"sdagisel", NULL, ANY, REMARK_ROUTINE},
    {"TTI", "DontUnroll", ANY, REMARK_ROUTINE},
    {"gvn", "LoadClobbered", ANY, REMARK_ROUTINE},
    {"inline", "NoDefinition", ANY, REMARK_ROUTINE},
    {"regalloc", "SpillReloadCopies", ANY, REMARK_ROUTINE},
    {"slp-vectorizer", NULL, REMARK_MISSED, REMARK_ROUTINE},

    // The reason for a loop comes before the bare word that it was not vectorized.
    {"loop-vectorize", NULL, REMARK_PASSED, 40},
    {"loop-vectorize", "MissedDetails", ANY, 65},
    {"loop-vectorize", NULL, ANY, 80},
    {"inline", "NeverInline", ANY, 35},
    {"inline", NULL, REMARK_MISSED, 70},
    {"licm", NULL, REMARK_MISSED, 55},
    {"regalloc", NULL, ANY, 50},
    {NULL, NULL, REMARK_MISSED, 60},
    {"loop-unroll", NULL, REMARK_PASSED, 30},
    {"loop-idiom", NULL, REMARK_PASSED, 30},
    {"slp-vectorizer", NULL, REMARK_PASSED, 30},
    {"inline", NULL, REMARK_PASSED, 20},
    {NULL, NULL, REMARK_PASSED, 10},
    {NULL, NULL, ANY, 45},
};

const char *remark_pass_of(const char *pass, const char *message) {
  return pass[0] ? pass : strstr(message, "not distributed") ? "loop-distribute" : "loop-vectorize";
}

bool remark_pass_is(const char *pass, const char *other) {
  for (;; pass++, other++) {
    pass += *pass == '-';
    other += *other == '-';
    if (tolower((unsigned char)*pass) != tolower((unsigned char)*other) || !*pass)
      return !*pass && !*other;
  }
}

unsigned remark_weight(enum remark_type type, const char *pass, const char *name) {
  size_t i = 0;
  while ((weights[i].type != ANY && weights[i].type != (int)type) ||
         (weights[i].name && strcmp(name, weights[i].name) != 0) ||
         (weights[i].pass && !remark_pass_is(pass, weights[i].pass)))
    i++;
  return weights[i].weight;
}

static bool has_folder(const char *path, const char *folder) {
  for (const char *at = path; (at = strstr(at, folder)); at++)
    if (at == path || at[-1] == '/')
      return true;
  return false;
}

bool remark_file_is_foreign(const struct stored_file *file) {
  static const char *const tops[] = {"/usr/include/",   "/usr/lib/", "/usr/local/include/",
                                     "/usr/local/lib/", "/rustc/",   "/rust/deps/",
                                     "/nix/store/"};
  // Judged by the path from the root, so that a project may itself lie in such a folder.
  static const char *const folders[] = {
      "include/c++/",    "lib/clang/",   "lib/zig/",         "lib/std/",       "lib/compiler_rt/",
      "lib/rustlib/",    "library/std/", "library/core/",    "library/alloc/", "sysroot/",
      "cargo/registry/", ".cargo/",      "zig/p/",           "third_party/",   "third-party/",
      "thirdparty/",     "3rdparty/",    "vendor/",          "_deps/",         "subprojects/",
      "node_modules/",   ".conan2/",     "vcpkg_installed/", "site-packages/"};
  for (size_t i = 0; i < COUNT_OF(tops); i++)
    if (text_after(file->shown, tops[i]))
      return true;
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    if (has_folder(file->shown, folders[i]))
      return true;
  return file->standing == SOURCE_SYSTEM;
}
