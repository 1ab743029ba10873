#include "replay/recipe.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// These only set numbers and names in LLVM's objects.
static const char *const plain_keys[] = {
    "pipeline=",       "level=",         "emit=",         "identifier=",
    "triple=",         "cpu=",           "features=",     "relocation=",
    "code_model=",     "codegen_level=", "default_cpu=",  "default_features=",
    "hotness=",        "discard_names=", "unique_types=", "large_data_threshold=",
    "target.",         "tuning.",        "pgo.",          "machine_has_pgo=",
    "names_anonymous="};

// An option of LLVM's must be from one of these families, which tune passes and targets.
static const char *const families[] = {
    "inline", "unroll",  "vector",   "interleave", "slp",      "licm",   "gvn",     "loop",
    "sroa",   "combine", "simplify", "dse",        "jump",     "tail",   "sched",   "regalloc",
    "isel",   "align",   "outlin",   "merge",      "hot",      "cold",   "pgo",     "san-",
    "x86",    "aarch64", "arm-",     "riscv",      "amdgpu",   "wasm",   "arange",  "threshold",
    "limit",  "max",     "min-",     "enable-",    "disable-", "force-", "import-", "sanitizer-"};

// Neither it nor a pass may have to do with files, other programs, or printing.
static const char *const outward[] = {
    "view",  "dot-",    "-dot",   "print",  "dump",    "file",        "path",           "dir=",
    "-dir-", "plugin",  "replay", "model",  "channel", "output",      "list",           "report",
    "stats", "summary", "remark", "bisect", "debug",   "interactive", "extract-blocks", "ctx-prof"};

static bool holds_any(const char *text, size_t length, const char *const *parts, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (memmem(text, length, parts[i], strlen(parts[i])))
      return true;
  return false;
}

// "profile" has "file" in it, and "annotation-remarks" is in every default pipeline.
static bool reaches_out(const char *text) {
  static const char *const harmless[] = {"profile", "annotation-remarks"};
  for (size_t length; *text; text += length + (text[length] != '\0')) {
    length = strcspn(text, "(), ");
    const char *start = text;
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
      const char *found = memmem(text, length, harmless[i], strlen(harmless[i]));
      if (found && !holds_any(text, (size_t)(found - text), outward, COUNT_OF(outward)))
        start = found + strlen(harmless[i]);
    }
    if (holds_any(start, length - (size_t)(start - text), outward, COUNT_OF(outward)))
      return true;
  }
  return false;
}

static bool consists_of(const char *text, const char *characters) {
  return !text[strspn(text, characters)];
}

bool recipe_allows(const char *word) {
  for (size_t i = 0; i < COUNT_OF(plain_keys); i++)
    if (text_after(word, plain_keys[i]))
      return true;
  const char *value = strchr(word, '=');
  if (!value++)
    return false;
  if (text_after(word, "passes=") || text_after(word, "hook."))
    return consists_of(value, WORD "(),<>;= .") && !strstr(value, "..") && !reaches_out(value);
  return text_after(word, "option=-") && consists_of(value, WORD "=,+.") &&
         holds_any(value, strcspn(value, "="), families, COUNT_OF(families)) && !reaches_out(value);
}
