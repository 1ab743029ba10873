#include "model/remark_rank.h"

#include "base/text.h"

#include <ctype.h>

enum { ANY = REMARK_TYPES };

// Weights of remarks that the catalogue lacks. The first match is used; NULL and ANY match all.
static const struct {
  const char *pass;
  int type;
  unsigned weight;
} weights[] = {
    {"size-info", ANY, REMARK_ROUTINE}, {"annotation-remarks", REMARK_ANALYSIS, REMARK_ROUTINE},
    {"sdagisel", ANY, REMARK_ROUTINE},  {"slp-vectorizer", REMARK_MISSED, REMARK_ROUTINE},
    {"loop-vectorize", ANY, 80},        {NULL, REMARK_MISSED, 60},
    {NULL, REMARK_PASSED, 10},          {NULL, ANY, 45},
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
  enum { ASKED_FOR = 100 };
  if (type == REMARK_FAILURE)
    return ASKED_FOR;
  const struct catalogue_entry *entry = catalogue_find(pass, name);
  if (entry)
    return entry->weight;
  size_t i = 0;
  while ((weights[i].type != ANY && weights[i].type != (int)type) ||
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
  // Matched against the path relative to the root, so a project may itself be in such a folder.
  static const char *const folders[] = {
      "include/c++/",    "lib/clang/",   "lib/zig/",         "lib/std/",       "lib/compiler_rt/",
      "lib/rustlib/",    "library/std/", "library/core/",    "library/alloc/", "sysroot/",
      "cargo/registry/", ".cargo/",      "zig/p/",           "third_party/",   "third-party/",
      "thirdparty/",     "3rdparty/",    "vendor/",          "_deps/",         "subprojects/",
      "node_modules/",   ".conan2/",     "vcpkg_installed/", "site-packages/", "share/julia/"};
  for (size_t i = 0; i < COUNT_OF(tops); i++)
    if (text_after(file->shown, tops[i]))
      return true;
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    if (has_folder(file->shown, folders[i]))
      return true;
  return file->standing == SOURCE_SYSTEM;
}
