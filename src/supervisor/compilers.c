#include "supervisor/compilers.h"

#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

const char *compilers_run(struct arena *arena, const char *const command[]) {
  enum { SECONDS = 60 };
  char text[8192];
  int output = memfd_create("output", MFD_CLOEXEC);
  struct subprocess run = {command[0], command, .output = output, .seconds = SECONDS,
                           .has_no_memory_limit = true};
  ssize_t length = output >= 0 && subprocess_run(&run, IGNORE_ERROR) == 0
                       ? pread(output, text, sizeof text, 0)
                       : -1;
  close(output);
  return length < 0 ? NULL : arena_copy(arena, text, (size_t)length);
}

// Python looks for modules in the working folder first, and that may hold anything.
#define IMPORT_LLVMLITE "import sys; del sys.path[0]; import llvmlite.binding as b; "

// A compiler is of the first kind whose `marker` it prints when it is run with the arguments `ask`.
// Only clang, lld, opt and gcc, which are asked with --version, may have any name.
static const struct kind {
  const char *host;
  const char *names[2]; // on PATH, also with a version, as in "clang-22"
  const char *ask[2];
  const char *marker; // what stands just before the version; "" if it prints none
  const char *trial;
} kinds[] = {
    {"rustc",
     {"rustc"},
     {"-vV"},
     "LLVM version: ",
     "echo '#[no_mangle] pub fn f(x: i32) -> i32 { x ^ 1 }' |"
     " \"$0\" -O --crate-type lib --emit obj - -o \"$1/out\""},
    {"zig",
     {"zig"},
     {"version"},
     "",
     "echo 'export fn f(x: i32) i32 { return x ^ 1; }' >\"$1/f.zig\" && \"$0\" build-obj -fllvm"
     " -OReleaseFast -fstrip \"$1/f.zig\" -femit-bin=\"$1/out\" --cache-dir \"$1/zig\""
     " --global-cache-dir \"$1/zig\""},
    {"julia", {"julia"}, {"--version"}, "", "\"$0\" --startup-file=no -e 'f(x) = x + 1; f(1)'"},
    {"llvmlite",
     {"python3", "python"},
     {"-c", IMPORT_LLVMLITE "print('LLVM %d.%d.%d' % b.llvm_version_info)"},
     "LLVM ",
     "\"$0\" -c '" IMPORT_LLVMLITE "b.initialize_native_target(); b.initialize_native_asmprinter();"
     " b.Target.from_default_triple().create_target_machine()"
     ".emit_object(b.parse_assembly(\"define void @f() { ret void }\"))'"},
    {"ldc",
     {"ldc2"},
     {"--version"},
     " and LLVM ",
     "echo 'int f(int x) { return x ^ 1; }' >\"$1/f.d\" && \"$0\" -O -c \"$1/f.d\" -of \"$1/out\""},
    {"flang",
     {"flang", "flang-new"},
     {"--version"},
     " version ",
     "echo end >\"$1/f.f90\" && \"$0\" -O1 -c \"$1/f.f90\" -o \"$1/out\""},
    {"clang",
     {"clang"},
     {NULL},
     "clang version ",
     "echo 'int f(int x) { return x + 1; }' | \"$0\" -O1 -x c -c - -o \"$1/out\""},
    // lld needs bitcode that is no newer than itself, so it comes from the clang beside it.
    {"lld",
     {"ld.lld"},
     {NULL},
     "LLD ",
     "echo 'int f(void) { return 1; }' | \"$2/clang\" -flto -x c -c - -o \"$1/in\" &&"
     " \"$0\" -shared \"$1/in\" -o \"$1/out\""},
    {"opt",
     {"opt"},
     {NULL},
     "LLVM version ",
     "echo 'define i32 @f() { ret i32 1 }' | \"$0\" -O1 -o \"$1/out\""},
    {"gcc", {"gcc"}, {NULL}, ") ", NULL},
};

// "clang" or "clang-22", but not "clang-format". With `is_loose`, anything that starts with
// "clang".
static bool is_named(const struct kind *kind, const char *path, bool is_loose) {
  for (size_t i = 0; i < COUNT_OF(kind->names) && kind->names[i]; i++) {
    const char *rest = text_after(path_basename(path), kind->names[i]);
    if (rest && (is_loose || !rest[0] ||
                 (rest[0] == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789.")])))
      return true;
  }
  return false;
}

bool compilers_identify(struct arena *arena, const char *program, struct compiler *compiler,
                        struct error *error) {
  const struct kind *kind = kinds;
  while (kind->ask[0] && !is_named(kind, program, true))
    kind++;
  const struct kind *end = kind->ask[0] ? kind + 1 : kinds + COUNT_OF(kinds);
  const char *output =
      compilers_run(arena, (const char *[]){program, kind->ask[0] ? kind->ask[0] : "--version",
                                            kind->ask[1], NULL});
  if (!output)
    return error_set(error, "%s: %s", program,
                     kind->ask[1] ? "cannot be run, or cannot import llvmlite"
                                  : "cannot be run to ask for its version");
  for (; kind < end; kind++) {
    const char *marker = strstr(output, kind->marker);
    if (!marker || (!kind->trial && !strstr(output, "Free Software Foundation")))
      continue;
    const char *version = kind->marker[0] ? marker + strlen(kind->marker) : "";
    *compiler = (struct compiler){
        .path = program,
        .host = kind->host,
        .version = version[0] ? arena_copy(arena, version, strspn(version, "0123456789.")) : NULL,
        .llvm_major = kind->trial ? (unsigned)strtoul(version, NULL, 10) : 0,
        .trial = kind->trial,
    };
    return true;
  }
  return error_set(error, "%s: not a compiler that optscope knows", program);
}

static void find_in(struct arena *arena, const char *folder, struct map *seen,
                    compiler_list *compilers) {
  SCOPED_LIST(string_list) paths = {0};
  file_list(arena, folder, "", &paths, IGNORE_ERROR);
  VECTOR_FOR_EACH(path, &paths) {
    const struct kind *kind = kinds;
    while (kind < kinds + COUNT_OF(kinds) && !is_named(kind, *path, false))
      kind++;
    char real[PATH_MAX];
    if (kind == kinds + COUNT_OF(kinds) || !realpath(*path, real) ||
        strcmp(path_basename(real), "ccache") == 0)
      continue;
    // The Python of each virtual environment has its own packages, though it is the same file.
    uint64_t key = map_hash_string(real, 0);
    if (strcmp(kind->host, "llvmlite") == 0 && realpath(folder, real))
      key = map_hash_string(real, 0);
    struct compiler compiler;
    if (!map_get(seen, key) && compilers_identify(arena, *path, &compiler, IGNORE_ERROR))
      VECTOR_PUSH(compilers, compiler);
    map_add(seen, key);
  }
}

const char *const *compilers_search_path(struct arena *arena) {
  string_list folders = {0};
  char *rest = arena_string(arena, getenv("PATH"));
  for (const char *folder; (folder = strsep(&rest, ":"));)
    if (folder[0])
      VECTOR_PUSH(&folders, folder);
  return subprocess_list(arena, &folders);
}

bool compilers_find(struct arena *arena, const char *const *names, compiler_list *compilers,
                    struct error *error) {
  SCOPED(map) seen = {0};
  for (const char *const *folder = compilers_search_path(arena); !names[0] && *folder; folder++)
    find_in(arena, *folder, &seen, compilers);
  for (struct compiler compiler; *names; names++) {
    if (!compilers_identify(arena, *names, &compiler, error))
      return false;
    VECTOR_PUSH(compilers, compiler);
  }
  return true;
}
