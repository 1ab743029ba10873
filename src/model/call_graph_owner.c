// Tells the user's functions from a library's by their names. That is all there is to go by where a
// compiler gives no source locations, as rustc does not in a release build.
#include "model/call_graph.h"

#include "base/text.h"

#include <ctype.h>

// cargo caps the lints of every crate that is not in the workspace.
static void read_crates(struct call_graph_reader *reader) {
  reader->has_crates = true;
  SQL_FOR_EACH(row, reader->database,
               "SELECT min(id) FROM process WHERE host = 'rustc'"
               " AND NOT instr(command, '--cap-lints') GROUP BY subject") {
    const char *crate = package_of_process(reader->arena, reader->database, column_integer(row, 0));
    const char *slash = strrchr(crate, '/'); // without --crate-name, it is the path of the source
    char *prefix =
        arena_format(reader->arena, "%.*s::", (int)strcspn(slash ? slash + 1 : crate, "."),
                     slash ? slash + 1 : crate);
    for (char *dash = prefix; (dash = strchr(dash, '-'));)
      *dash = '_';
    VECTOR_PUSH(&reader->crates, prefix);
  }
}

// Both "app::parse<>" and "<app::Token as core::fmt::Debug>::fmt" are of the crate "app". The name
// is a template's, so it lacks the type arguments, which may be the user's in any function.
static bool is_in_workspace(struct call_graph_reader *reader, const char *name) {
  if (!reader->has_crates)
    read_crates(reader);
  VECTOR_FOR_EACH(crate, &reader->crates)
    for (const char *at = name; (at = strstr(at, *crate)); at++)
      if (at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_' || at[-1] == ':'))
        return true;
  return false;
}

// Zig names a function after its file, and leaves out the "std." of the standard library's.
static bool is_in_zigs_library(const char *name) {
  static const char tops[] =
      " Build DoublyLinkedList Io Progress Random SemanticVersion SinglyLinkedList Target Thread "
      "Uri"
      " array_hash_map array_list ascii atomic base64 bit_set buf_map buf_set builtin c coff"
      " compiler_rt compress crypto debug dwarf dynamic_library elf enums fifo fmt fs hash hash_map"
      " heap http io json leb128 log macho math mem meta multi_array_list net once os pdb pie posix"
      " priority_dequeue priority_queue process segmented_list simd sort start static_string_map "
      "std"
      " tar testing time treap tz ubsan_rt unicode valgrind zig zip zon ";
  size_t length = strcspn(name, ".");
  return text_after(name, "__zig") || (name[length] && text_is_listed(tops, name, length));
}

static bool is_users(struct call_graph_reader *reader, const char *host, const char *name) {
  if (strcmp(host, "rustc") == 0)
    return is_in_workspace(reader, name);
  if (strcmp(host, "zig") == 0)
    return !is_in_zigs_library(name);
  if (strcmp(host, "julia") == 0)
    return text_after(name + strspn(name, "(:"), "Main.");
  if (strcmp(host, "numba") == 0)
    return text_after(name, "__main__.") ||
           (!text_after(name, "numba.") && name[0] != '_' && name[0] != '.' && name[0] != '<' &&
            !text_after(name, "NRT_") && !text_after(name, "nrt_"));
  return !text_after(name, "std::") && !text_after(name, "__gnu_cxx::") &&
         !text_after(name, "boost::") && !text_after(name, "operator new") &&
         !text_after(name, "__clang_");
}

// The build scripts of all Rust packages have the same crate name, and an exported name such as
// `main` has none. So only the process tells whose these are.
enum owner { USERS = 1, LIBRARYS, DEPENDS_ON_PROCESS };

static enum owner owner_of(struct call_graph_reader *reader, const char *host, const char *name) {
  if (strcmp(host, "rustc") == 0 && (strstr(name, "build_script_build::") || !strstr(name, "::")))
    return DEPENDS_ON_PROCESS;
  return is_users(reader, host, name) ? USERS : LIBRARYS;
}

bool call_node_is_named_as_users(struct call_graph_reader *reader, const struct call_graph *graph,
                                 const struct call_node *node) {
  uint64_t key = node->template ? (uint64_t)node->template << 1 | 1 : (uint64_t)node->symbol << 1;
  uint64_t owner = MAP_CACHED(&reader->users_symbols, key,
                              owner_of(reader, graph->host, call_node_name(reader, node)));
  if (owner == DEPENDS_ON_PROCESS)
    return SQL_RUN(reader->database,
                   "SELECT NOT instr(command, '--cap-lints') FROM process WHERE id = ?",
                   graph->process) != 0;
  return owner == USERS;
}
