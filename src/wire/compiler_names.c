#include "wire/compiler_names.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "wire/command.h"
#include "wire/library_files.h"

#include <strings.h>

bool compilers_have_argument(char *const arguments[], const char *text) {
  for (size_t i = 1; arguments[0] && arguments[i]; i++)
    if (strcmp(arguments[i], text) == 0)
      return true;
  return false;
}

bool compilers_have_text(char *const arguments[], const char *text) {
  for (size_t i = 1; arguments[0] && arguments[i]; i++)
    if (strstr(arguments[i], text))
      return true;
  return false;
}

bool compilers_load_adapter(char *const arguments[]) {
  return compilers_have_text(arguments, "/" ADAPTER_FILE_PREFIX);
}

bool compilers_link_with_lto(char *const arguments[]) {
  return compilers_have_text(arguments, "-plugin-opt=mcpu") ||
         compilers_have_text(arguments, "-plugin-opt=O");
}

static bool not_only_preprocessing(char *const arguments[]) {
  return !compilers_have_argument(arguments, "-E");
}

bool compilers_write_code(char *const arguments[]) {
  return (compilers_have_argument(arguments, "-c") || compilers_have_argument(arguments, "-S")) &&
         not_only_preprocessing(arguments);
}

bool compilers_name_assembly(char *const arguments[]) {
  for (size_t i = 1; arguments[0] && arguments[i]; i++) {
    const char *extension = arguments[i][0] == '-' ? NULL : strrchr(arguments[i], '.');
    if (extension && strcmp(arguments[i - 1], "-o") != 0 &&
        (strcasecmp(extension, ".s") == 0 || strcmp(extension, ".asm") == 0))
      return not_only_preprocessing(arguments);
  }
  return false;
}

// A response file that was not expanded could hold any flag.
static bool has_response_file(char *const arguments[]) {
  for (; *arguments; arguments++)
    if ((*arguments)[0] == '@')
      return true;
  return false;
}

// `clang a.c -o a` has two jobs, so its driver runs a second clang, with -emit-obj, to compile.
static bool clang_compiles(char *const arguments[]) {
  return compilers_write_code(arguments) || compilers_have_argument(arguments, "-emit-obj") ||
         has_response_file(arguments);
}

static bool rustc_compiles(char *const arguments[]) {
  return compilers_have_text(arguments, "--emit") || has_response_file(arguments) ||
         (compilers_have_text(arguments, ".rs") && !compilers_have_text(arguments, "--print"));
}

static bool zig_compiles(char *const arguments[]) {
  static const char *const commands[] = {"build", "build-exe", "build-lib", "build-obj",
                                         "cc",    "c++",       "run",       "test"};
  for (size_t i = 0; arguments[0] && arguments[1] && i < COUNT_OF(commands); i++)
    if (strcmp(arguments[1], commands[i]) == 0)
      return true;
  return false;
}

// flang's driver runs a second flang, with -fc1, for each file.
static bool flang_compiles(char *const arguments[]) {
  return compilers_have_argument(arguments, "-fc1") &&
         (compilers_have_argument(arguments, "-S") || compilers_have_text(arguments, "-emit-obj") ||
          compilers_have_text(arguments, "-emit-llvm"));
}

static bool names_file(char *const arguments[], const char *ending) {
  for (size_t i = 1; arguments[0] && arguments[i]; i++) {
    const char *dot = strrchr(arguments[i], '.');
    if (dot && strcmp(dot, ending) == 0)
      return true;
  }
  return false;
}

// With -o-, ldc only checks its sources.
static bool ldc_compiles(char *const arguments[]) {
  return (names_file(arguments, ".d") || has_response_file(arguments)) &&
         !compilers_have_argument(arguments, "-o-") && !compilers_have_argument(arguments, "--o-");
}

static bool names_ir(char *const arguments[]) {
  return names_file(arguments, ".ll") || names_file(arguments, ".bc");
}

static const struct known_program {
  const char *name;
  enum notice_kind kind;
  bool (*applies)(char *const arguments[]); // NULL if it always does
} known_programs[] = {
    {"cc1", NOTICE_GCC, not_only_preprocessing},
    {"cc1plus", NOTICE_GCC, not_only_preprocessing},
    {"cc1obj", NOTICE_GCC, not_only_preprocessing},
    {"f951", NOTICE_GCC, not_only_preprocessing},
    {"gnat1", NOTICE_GCC, NULL},
    {"lto1", NOTICE_GCC, NULL},
    {"clang", NOTICE_STATIC_LLVM, clang_compiles},
    {"lld", NOTICE_STATIC_LLVM, compilers_link_with_lto},
    {"rustc", NOTICE_STATIC_LLVM, rustc_compiles},
    {"zig", NOTICE_STATIC_LLVM, zig_compiles},
    {"flang", NOTICE_STATIC_LLVM, flang_compiles},
    {"flang-new", NOTICE_STATIC_LLVM, flang_compiles},
    {"ldc2", NOTICE_STATIC_LLVM, ldc_compiles},
    {"llc", NOTICE_STATIC_LLVM, names_ir},
    {"opt", NOTICE_STATIC_LLVM, names_ir},
    {"nasm", NOTICE_ASSEMBLY, compilers_name_assembly},
    {"yasm", NOTICE_ASSEMBLY, compilers_name_assembly},
    {"sccache", NOTICE_REMOTE, NULL},
    {"distcc", NOTICE_REMOTE, compilers_write_code},
    {"icecc", NOTICE_REMOTE, compilers_write_code},
    {"runuser", NOTICE_OTHER_USER, NULL},
    {"setpriv", NOTICE_OTHER_USER, NULL},
    {"su", NOTICE_OTHER_USER, NULL},
    {"sudo", NOTICE_OTHER_USER, NULL},
};

bool compilers_is_named(const char *path, const char *name) {
  const char *rest = text_after(path_basename(path), name);
  return rest && (!rest[0] || (rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9'));
}

static const struct known_program *find(const char *path) {
  for (size_t i = 0; i < COUNT_OF(known_programs); i++)
    if (compilers_is_named(path, known_programs[i].name))
      return &known_programs[i];
  return NULL;
}

bool compilers_is_known(const char *path) {
  return find(path) != NULL;
}

enum notice_kind compilers_notice(const char *path, char *const arguments[], bool llvm_is_static) {
  const struct known_program *known = find(path);
  if (!known || (known->applies && !known->applies(arguments)))
    return 0;
  bool is_recorded =
      known->kind == NOTICE_STATIC_LLVM && (!llvm_is_static || compilers_load_adapter(arguments));
  return is_recorded ? 0 : known->kind;
}

// The name of a cross compiler starts with its target, as in "x86_64-linux-musl-gcc".
static bool is_driver(const char *path, const char *name) {
  const char *found = strstr(path_basename(path), name);
  return found && compilers_is_named(found, name);
}

enum notice_kind compilers_notice_if_static(const char *path, char *const arguments[]) {
  enum notice_kind kind = compilers_notice(path, arguments, true);
  const char *source = command_source(arguments);
  if (kind || !source || !command_is_source_file(source) || !not_only_preprocessing(arguments) ||
      compilers_load_adapter(arguments))
    return kind;
  if (is_driver(path, "clang"))
    return NOTICE_STATIC_LLVM;
  return is_driver(path, "gcc") || is_driver(path, "g++") ? NOTICE_GCC : 0;
}

bool compilers_is_probe(const char *directory, const char *source, const char *output) {
  static const char *const folders[] = {"CMakeFiles/CMakeScratch/", "CMakeFiles/CMakeTmp",
                                        "meson-private"};
  static const char *const names[] = {
      "conftest.",          "CMakeCCompilerId.",    "CMakeCXXCompilerId.",
      "CMakeCCompilerABI.", "CMakeCXXCompilerABI.", "autocfg_"};
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    if (strstr(directory, folders[i]) || strstr(output, folders[i]))
      return true;
  const char *name = path_basename(source);
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (text_after(name, names[i]))
      return true;
  return strcmp(name, "conftest") == 0 ||
         (strstr(directory, "/CMakeFiles/") &&
          (strstr(directory, "/CompilerId") || strstr(directory, "/_CMakeLTOTest-")));
}
