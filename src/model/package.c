// Which package a compile is for. Build systems do not tell the compiler, but the path of the
// object file shows it.
#include "model/cost.h"

#include "base/path.h"
#include "base/text.h"

enum { CARGO_HASH_DIGITS = 16 };

// The NAME in CMake's "CMakeFiles/NAME.dir/", Meson's "NAME.p/", Bazel's "_objs/NAME/" or cargo's
// "build/NAME-HASH/", which holds a build script and what that compiles. NULL if there is none.
static const char *target_in(struct arena *arena, const char *path) {
  const char *outer = "";
  for (const char *end; (end = strchr(path, '/')); path = end + 1) {
    const char *folder = arena_copy(arena, path, (size_t)(end - path));
    const char *dot = strrchr(folder, '.'), *dash = strrchr(folder, '-');
    if (dot && dot > folder &&
        (strcmp(dot, ".p") == 0 || (strcmp(dot, ".dir") == 0 && strcmp(outer, "CMakeFiles") == 0)))
      return arena_copy(arena, folder, (size_t)(dot - folder));
    if (strcmp(outer, "_objs") == 0)
      return folder;
    if (strcmp(outer, "build") == 0 && dash && strlen(dash + 1) == CARGO_HASH_DIGITS &&
        strspn(dash + 1, "0123456789abcdef") == CARGO_HASH_DIGITS)
      return arena_copy(arena, folder, (size_t)(dash - folder));
    outer = folder;
  }
  return NULL;
}

static const char *package_of(struct arena *arena, const char *host, const char *subject,
                              const char *product, const char *command) {
  const char *target = target_in(arena, product);
  if (strcmp(host, "rustc") == 0) {
    // A crate's name has "_" where its package's has "-".
    char *name =
        arena_string(arena, target && text_after(subject, "build_script_") ? target : subject);
    for (char *dash = name; !strchr(name, '.') && (dash = strchr(dash, '-'));)
      *dash = '_';
    return name;
  }
  if (target)
    return target;
  if (strcmp(host, "lld") == 0) {
    // The objects that come first are the target's own, and the libraries follow them.
    target = target_in(arena, command);
    return target ? (strrchr(target, ' ') ? strrchr(target, ' ') + 1 : target)
                  : path_basename(subject);
  }
  if (text_after(subject, "precompiling "))
    return text_after(subject, "precompiling ");
  if (!text_is_listed(" clang flang ldc import ", host, strlen(host)))
    return subject;
  // A command that compiles and links has the product "PROGRAM-": see describe_clang().
  const char *program = path_basename(product);
  if (strlen(program) > 1 && text_ends_with(program, "-"))
    return arena_copy(arena, program, strlen(program) - 1);
  return arena_format(arena, "%s/", path_folder(arena, subject));
}

const char *package_of_process(struct arena *arena, struct database *database, int64_t process) {
  const char *package = "(unknown)";
  SCOPED(arena) parts = {0};
  SQL_FOR_EACH(row, database,
               "SELECT host, subject, product, iif(host = 'lld', command, '') FROM process"
               " WHERE id = ?",
               process)
    package = arena_string(arena, package_of(&parts, column_text(row, 0), column_text(row, 1),
                                             column_text(row, 2), column_text(row, 3)));
  return package;
}

// A JIT names a module after the function that it was made for. That function's full name, such as
// "Base.Sort.sort!(...)" or "(::Printf.var"#1")(...)", starts with its package. NULL for the
// script's own.
static const char *package_in_jit(struct arena *arena, struct database *database, int64_t module) {
  const char *name =
      SQL_TEXT(arena, database,
               "SELECT iif(instr(s.text, '8__main__') BETWEEN 1 AND 16, '', g.name) FROM function f"
               " JOIN given_name g USING (symbol_id) JOIN symbol s ON s.id = f.symbol_id"
               " JOIN module m ON m.id = module_id WHERE module_id = ? AND g.name NOT NULL"
               " ORDER BY instr(g.name, m.name || '(') = 0, self_ns DESC LIMIT 1",
               module);
  if (!name)
    return NULL;
  name += strspn(name, "(:");
  size_t length = strcspn(name, ".({\"#");
  return length && name[length] == '.' && !text_after(name, "Main.")
             ? arena_copy(arena, name, length)
             : NULL;
}

const char *package_of_module(struct arena *arena, struct database *database, int64_t module) {
  const char *package = NULL;
  int64_t process = 0;
  SQL_FOR_EACH(row, database,
               "SELECT process_id, object, phase = 'jit' AND subject NOT GLOB 'precompiling *'"
               " FROM module m LEFT JOIN process p ON p.id = process_id WHERE m.id = ?",
               module) {
    process = column_integer(row, 0);
    package = column_integer(row, 2) ? package_in_jit(arena, database, module)
                                     : target_in(arena, column_text(row, 1));
  }
  return package ? package : package_of_process(arena, database, process);
}
