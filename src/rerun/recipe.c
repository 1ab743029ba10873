#include "rerun/recipe.h"

#include "base/text.h"
#include "wire/recipe.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

#define TARGET_KEY(name) "target." #name " "
#define TUNING_KEY(name) "tuning." #name " "
#define PGO_KEY(name) "pgo." #name " "
#define HOOK_KEY(name) "hook." #name " "

// These keys only set numbers and names in LLVM's objects, so any value is allowed. The value of a
// "file." key is the hash of a stored file, and never reaches LLVM.
// clang-format off
static const char plain_keys[] =
    " pipeline level emit identifier triple cpu features relocation code_model codegen_level"
    " default_cpu default_features hotness discard_names unique_types large_data_threshold"
    " machine_has_pgo names_anonymous pgo.output pgo.cs_output"
    " file.profile file.remapping file.memory_profile "
    TARGET_NUMBERS(TARGET_KEY) TARGET_TEXTS(TARGET_KEY) TUNING_NUMBERS(TUNING_KEY)
    PGO_NUMBERS(PGO_KEY);
// clang-format on

static const char hook_keys[] = " " PIPELINE_HOOKS(HOOK_KEY);

// "-name", "--name" or "-name=value". No listed option takes a path.
static bool allows_option(const char *option) {
  if (option[0] != '-' || option[strspn(option, NAME_CHARACTERS "=,+.")])
    return false;
  const char *name = option + (option[1] == '-' ? 2 : 1);
  return text_is_listed(recipe_option_names, name, strcspn(name, "=")) ||
         text_is_listed(recipe_target_option_names, name, strcspn(name, "="));
}

// A pipeline as opt takes it: "function<eager-inv>(sroa<modify-cfg>,gvn),inline". No listed pass
// has a path among the parameters in its angle brackets.
static bool allows_passes(const char *text) {
  for (text += strspn(text, "(),"); *text; text += strspn(text, "(),")) {
    size_t length = strspn(text, NAME_CHARACTERS);
    if (!text_is_listed(recipe_pass_names, text, length))
      return false;
    text += length;
    if (*text == '<') {
      text += 1 + strspn(text + 1, NAME_CHARACTERS ";=.");
      if (*text++ != '>')
        return false;
    }
  }
  return true;
}

// A "hook." word lists the passes that the compiler added at one extension point. Each is checked
// separately, so that dropping a plugin's pass keeps the others, such as a sanitizer.
static void check_hook(struct arena *arena, const char *word, string_list *allowed,
                       string_list *dropped) {
  char *key = arena_string(arena, word), *passes = strchr(key, '=');
  *passes++ = '\0';
  SCOPED(buffer) kept = {0};
  for (const char *pass; (pass = strsep(&passes, " "));) {
    if (allows_passes(pass))
      buffer_format(&kept, "%s%s", kept.length ? " " : "", pass);
    else
      VECTOR_PUSH(dropped, arena_format(arena, "%s=%s", key, pass));
  }
  VECTOR_PUSH(allowed, arena_format(arena, "%s=%s", key, buffer_string(&kept)));
}

void recipe_check_word(struct arena *arena, const char *word, string_list *allowed,
                       string_list *dropped) {
  size_t key_length = strcspn(word, "=");
  const char *value = word[key_length] ? word + key_length + 1 : NULL;
  if (value && text_is_listed(hook_keys, word, key_length)) {
    check_hook(arena, word, allowed, dropped);
    return;
  }
  bool is_allowed = value && (text_is_listed(plain_keys, word, key_length) ||
                              (text_after(word, "option=") && allows_option(value)) ||
                              (text_after(word, "passes=") && allows_passes(value)));
  VECTOR_PUSH(is_allowed ? allowed : dropped, arena_string(arena, word));
}
