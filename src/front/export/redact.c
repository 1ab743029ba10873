#include "front/export/redact.h"

#include "base/path.h"
#include "base/text.h"

#define HIDDEN "..."
#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define IDENTIFIER LOWER UPPER DIGITS "_"
#define OPERATORS ";&|()<>`\n"

enum { DEEPEST_NESTING = 4 }; // of scripts and CFLAGS within each other

// In these lists, each word stands between spaces.

// Programs are listed without a version such as "-22".
static const char compilers[] = " cc c++ gcc g++ clang clang++ rustc opt llc ld.lld optscope-llvm ";

// Other programs, and their usual subcommands and targets.
static const char plain_words[] =
    " sh bash dash zsh env cd exec time nice make gmake cmake ninja meson configure cargo zig julia"
    " python ccache ar optscope all build build-exe build-lib build-obj check clean compile install"
    " run test ";

static const char file_endings[] = " c cc cpp cxx c++ C m mm cu h hh hpp i ii s S rs zig jl py ll"
                                   " bc o obj a so rlib ";

// Options whose value, after "=" or in the next word, says only how the code is optimized.
static const char options_with_plain_values[] =
    " -O -x -j -o -std --std -march -mcpu -mtune -mabi -mfpu -mfloat-abi -mcmodel"
    " -mprefer-vector-width -mrelocation-model -mframe-pointer -triple -target --target"
    " -target-cpu -tune-cpu -target-feature -debug-info-kind -flto -fuse-ld -fsanitize"
    " -fsanitize-coverage -ffp-contract -ffp-model -ffp-exception-behavior -fdenormal-fp-math"
    " -fcomplex-arithmetic -fveclib -fvisibility -ftls-model -fcf-protection -fopenmp"
    " -ftrivial-auto-var-init -fbasic-block-sections -fzero-call-used-regs -stdlib -vector-library"
    " -regalloc -passes --passes --crate-name --crate-type --edition --emit --profile --optimize "
    "-Doptimize ";

// The same for rustc's -C NAME=VALUE, and for the words that `optscope compile` gives its worker.
static const char settings_with_plain_values[] =
    " opt-level lto codegen-units target-cpu target-feature panic debuginfo debug-assertions"
    " overflow-checks embed-bitcode strip relocation-model code-model force-frame-pointers"
    " split-debuginfo no-vectorize-loops no-vectorize-slp passes level cpu features triple ";

// Harmless flags that no rule below covers. An unknown flag is cut after its first letter, since a
// value may follow that, as in -pSECRET.
static const char plain_flags[] = " -ansi -cc1 -cc1as -pipe -pthread -pedantic -pie -shared -static"
                                  " -nostdlib -nostdinc -include -isystem -Xclang -Xlinker -MD -MMD"
                                  " -MF -MT -MP -Os -Oz -Og -Ofast -ec -lc ";

struct redaction {
  struct arena *arena;
  string_list *values;
  unsigned depth;
  bool is_compiler; // the words are a compiler's arguments
};

static const char *redact_words(struct redaction redaction, const char *command);

static bool names_one_of(const char *list, const char *path) {
  const char *name = path_basename(path);
  size_t length = strlen(name);
  while (length && strchr(DIGITS "-.", name[length - 1]))
    length--;
  return length && text_is_listed(list, name, length);
}

static bool consists_of(const char *text, const char *characters) {
  return !text[strspn(text, characters)];
}

static bool is_plain_value(const char *value) {
  return consists_of(value, IDENTIFIER "+-.,/()<>");
}

// ---- One word

// Keeps the first `kept` bytes of a word, and the "=" after them.
static const char *cut(struct redaction redaction, const char *word, size_t kept) {
  kept += word[kept] == '=';
  return word[kept] ? arena_format(redaction.arena, "%.*s" HIDDEN, (int)kept, word) : word;
}

static const char *hide_value(struct redaction redaction, const char *word, size_t name_length) {
  const char *equals = strchr(word, '=');
  if (equals && redaction.values)
    VECTOR_PUSH(redaction.values, equals + 1);
  return cut(redaction, word, name_length);
}

// Redacts what follows the first `start` bytes as a list of flags.
static const char *redact_rest(struct redaction redaction, const char *word, size_t start) {
  return arena_format(redaction.arena, "%.*s%s", (int)start, word,
                      redact_words(redaction, word + start));
}

// NAME=VALUE after `start` bytes, which are "-C" or nothing. NULL if it is no setting of rustc's.
static const char *redact_setting(struct redaction redaction, const char *word, size_t start) {
  size_t end = start + strcspn(word + start, "=");
  if (text_after(word + start, "llvm-args="))
    return redact_rest(redaction, word, end + 1);
  return text_is_listed(settings_with_plain_values, word + start, end - start) &&
                 is_plain_value(word + end + (word[end] == '='))
             ? word
             : NULL;
}

static const char *redact_flag(struct redaction redaction, const char *word, bool is_for_llvm) {
  size_t length = strspn(word, IDENTIFIER "+-.");
  const char *value = word[length] == '=' ? word + length + 1 : NULL, *setting;
  if (value && text_is_listed(options_with_plain_values, word, length) && is_plain_value(value))
    return word;
  if (word[1] == 'D' || word[1] == 'U')
    return hide_value(redaction, word, 2 + strspn(word + 2, IDENTIFIER));
  if (word[1] == 'C' && (setting = redact_setting(redaction, word, 2)))
    return setting;
  // Such as the front end's -vectorize-loops, or LLVM's -inline-threshold=500.
  bool is_long = strspn(word, LOWER "-") == length && memchr(word + 1, '-', length - 1);
  bool tunes = is_for_llvm || (word[1] && strchr("fm", word[1])) || (is_long && word[1] != '-');
  if (tunes && value &&
      (consists_of(value, DIGITS) || text_is_listed(" true false ", value, strlen(value))))
    return word;
  bool is_name = word[1] == '-' || tunes || (word[1] && strchr("gOW", word[1])) ||
                 text_is_listed(plain_flags, word, length) ||
                 text_is_listed(options_with_plain_values, word, length) ||
                 (word[1] == 'j' && consists_of(word + 2, DIGITS));
  // Flags such as -Wp,-DKEY=abc and --define-macro=KEY=abc pass a definition on.
  const char *inner = strstr(word, ",-D");
  inner = inner ? inner : value && strchr(value, '=') ? value : NULL;
  if (inner)
    hide_value(redaction, arena_copy(redaction.arena, inner, 1 + strcspn(inner + 1, ",")), 0);
  return cut(redaction, word, is_name ? length : length > 1 ? 2 : 1);
}

static const char *redact_operand(struct redaction redaction, const char *word, bool is_macro) {
  size_t length = strspn(word, IDENTIFIER);
  if (word[length] == '=' && length >= 5 && strncmp(word + length - 5, "FLAGS", 5) == 0 &&
      !is_macro)
    return redact_rest(redaction, word, length + 1);
  if (text_after(word, "/D") && strchr(word, '='))
    return hide_value(redaction, word, 2 + strspn(word + 2, IDENTIFIER));
  // A token in base64 ends in "=" too, but it is not the name of a variable.
  bool is_variable = length && strspn(word, UPPER DIGITS "_") == length && word[length] == '=' &&
                     !consists_of(word + length, "=");
  if (is_macro || strchr(word, '='))
    return hide_value(redaction, word, is_macro || is_variable ? length : 0);
  const char *dot = strrchr(path_basename(word), '.');
  bool is_known = names_one_of(compilers, word) || names_one_of(plain_words, word) ||
                  (dot && text_is_listed(file_endings, dot + 1, strlen(dot + 1)));
  return is_known && !strpbrk(word, ":@$\"' \t\n") ? word : HIDDEN;
}

// `previous` is the word before it, or "".
static const char *redact_word(struct redaction redaction, const char *word, const char *previous) {
  size_t length = strlen(previous);
  const char *setting;
  if (strcmp(previous, "--cfg") == 0) // the value of a --cfg does not end up in the program
    redaction.values = NULL;
  if (text_is_listed(" -D /D -U --define-macro --cfg --env-set ", previous, length))
    return redact_operand(redaction, word, strchr(word, '=') || previous[1] != '-');
  // A compiler's other options, such as --extern NAME=PATH, put no value into the program.
  if (redaction.is_compiler && word[0] != '-' && word[0] != '/')
    redaction.values = NULL;
  if (text_is_listed(options_with_plain_values, previous, length) && is_plain_value(word) &&
      (word[0] != '-' || strcmp(previous, "-target-feature") == 0))
    return word;
  if (word[0] == '-')
    return redact_flag(redaction, word, text_ends_with(previous, "-mllvm"));
  if ((redaction.is_compiler || strcmp(previous, "-C") == 0) &&
      (setting = redact_setting(redaction, word, 0)))
    return setting;
  if (redaction.is_compiler && previous[0] != '-' && !strpbrk(word, "=$"))
    return word; // it is no option's value, so it is an input file
  return redact_operand(redaction, word, false);
}

// ---- A command, or a shell script

// Reads a word as a shell does, but expands nothing. A run of operators, such as "&&", is a word.
static const char *next_word(struct arena *arena, const char **text, bool *is_operator) {
  SCOPED(buffer) word = {0};
  const char *at = *text;
  size_t operators = strspn(at, OPERATORS);
  *is_operator = operators > 0;
  buffer_append(&word, at, operators);
  at += operators;
  for (char quote = 0; !operators && *at && (quote || !strchr(OPERATORS " \t", *at)); at++) {
    if (*at == '\\' && at[1] && quote != '\'')
      buffer_append_byte(&word, *++at);
    else if (quote ? *at == quote : *at == '"' || *at == '\'')
      quote = quote ? 0 : *at;
    else
      buffer_append_byte(&word, *at);
  }
  *text = at;
  return arena_string(arena, buffer_string(&word));
}

static const char *redact_words(struct redaction redaction, const char *command) {
  if (redaction.depth == DEEPEST_NESTING)
    return HIDDEN;
  // The first word of a recorded command was run as a program, so it is no secret.
  bool is_program = !redaction.depth++, runs_shell = false, was_hidden = false;
  SCOPED(buffer) out = {0};
  redaction.is_compiler = false;
  for (const char *previous = ""; *(command += strspn(command, " \t")); is_program = false) {
    bool is_operator;
    const char *word = next_word(redaction.arena, &command, &is_operator),
               *name = path_basename(word);
    bool is_script = runs_shell && previous[0] == '-' && text_ends_with(previous, "c");
    const char *shown = is_operator || (is_program && !strchr(word, '=')) ? word
                        : is_script ? redact_words(redaction, word)
                                    : redact_word(redaction, word, previous);
    runs_shell =
        text_is_listed(" sh bash dash zsh ", name, strlen(name)) || (runs_shell && word[0] == '-');
    redaction.is_compiler =
        !is_operator && (redaction.is_compiler ||
                         (shown == word && previous[0] != '-' && names_one_of(compilers, word)));
    previous = word;
    bool is_hidden = strcmp(shown, HIDDEN) == 0;
    if (is_hidden && was_hidden)
      continue;
    was_hidden = is_hidden;
    buffer_append_string(&out, out.length ? " " : "");
    if (is_operator)
      buffer_append_string(&out, word[0] == '\n' ? ";" : word);
    else
      text_append_shell_word(&out, shown);
  }
  return arena_string(redaction.arena, buffer_string(&out));
}

const char *redact_command(struct arena *arena, const char *command, string_list *values) {
  return redact_words((struct redaction){arena, .values = values}, command);
}
