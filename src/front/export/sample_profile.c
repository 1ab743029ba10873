// LLVM's text format of sample profiles, for -fprofile-sample-use. Each level is indented by one:
//
//   main:900:10              a function, with its total and how often it was entered
//    1: 10                   a probe's index or a line's offset, and its count
//    4.2: 300                the same with a discriminator
//    5: helper:590           a call that was inlined
//     1: 590
//     !CFGChecksum: 844      with probes, after all else of its function
//    !CFGChecksum: 281
#include "front/export/export.h"

#include "model/hotness.h"
#include "store/profile_tree.h"

enum { DEEPEST_INLINING = 2000 };

// A block without samples may still have run, but LLVM would take it to be cold and optimize it for
// size. So every count is raised by this: half of what ingest/sample_counts.c makes of one sample
// in a block of usual size. More would do harm. For LLVM, a loop's trip count is its count over
// that of the block before it, and a loop that seems short is peeled and not vectorized.
enum { HALF_A_SAMPLE = 16 };

struct entry {
  struct profile_node node; // the count of a function is its total
  uint32_t number;
};

struct writer {
  const struct export_job *job;
  struct entry *entries; // by parent, and then as they are written
  size_t count;
  struct map first_children; // indexes from 1, by the parent's number
  struct buffer text;
};

// The files of the recorded build if it has any, or else all.
#define EXPORTED_FILES                                                                             \
  "(SELECT id FROM sampled_file WHERE in_build = (SELECT max(in_build) FROM sampled_file))"

// Adds up the trees of all files and profiles.
static void load(struct database *database, enum profile_basis basis, struct profile_tree *tree) {
  SCOPED(map) numbers = {0}, depths = {0};
  SQL_FOR_EACH(row, database,
               "SELECT number, parent, site, discriminator, text, checksum, count FROM profile_node"
               " LEFT JOIN sample_text t ON t.id = symbol_id WHERE basis = ?"
               " AND file_id IN " EXPORTED_FILES " ORDER BY file_id, number",
               basis) {
    struct profile_node node = {(uint32_t)map_get(&numbers, (uint64_t)column_integer(row, 1)),
                                (uint32_t)column_integer(row, 2),
                                (uint32_t)column_integer(row, 3),
                                column_text(row, 4)[0] ? column_text(row, 4) : NULL,
                                (uint64_t)column_integer(row, 5),
                                0};
    uint64_t depth = map_get(&depths, node.parent) + 1;
    if (depth > DEEPEST_INLINING + 1 || (!node.parent && (!node.symbol || column_integer(row, 1))))
      database_fail(database, "its profile is damaged; run `optscope profile` again");
    uint32_t number = profile_tree_find(tree, node);
    profile_tree_node(tree, number)->count += (uint64_t)column_integer(row, 6);
    map_put(&numbers, (uint64_t)column_integer(row, 0), number);
    map_put(&depths, number, depth);
  }
}

DEFINE_ORDER(in_written_order, struct entry, UP(node.parent),
             ASCENDING(!b->node.symbol, !a->node.symbol), UP(node.site), UP(node.discriminator),
             DOWN(node.count), UP(number))

static const struct entry *first_child(const struct writer *writer, uint32_t parent) {
  uint64_t index = map_get(&writer->first_children, parent);
  return index ? &writer->entries[index - 1] : NULL;
}

static const struct entry *next_child(const struct writer *writer, const struct entry *child) {
  return child + 1 < writer->entries + writer->count && child[1].node.parent == child->node.parent
             ? child + 1
             : NULL;
}

static void write_body(struct writer *writer, const struct entry *function, int depth) {
  struct buffer *out = &writer->text;
  for (const struct entry *child = first_child(writer, function->number); child;
       child = next_child(writer, child)) {
    const struct profile_node *node = &child->node;
    if (node->symbol && !node->count)
      continue;
    buffer_format(out, "%*s%u", depth, "", node->site);
    if (node->discriminator)
      buffer_format(out, ".%u", node->discriminator);
    buffer_format(out, ": %s%s%llu\n", node->symbol ? node->symbol : "", node->symbol ? ":" : "",
                  (unsigned long long)node->count);
    if (node->symbol)
      write_body(writer, child, depth + 1);
  }
  if (function->node.checksum)
    buffer_format(out, "%*s!CFGChecksum: %llu\n", depth, "",
                  (unsigned long long)function->node.checksum);
}

// Returns the number of functions.
static size_t write_functions(struct writer *writer) {
  SCOPED(map) written = {0};
  long long clashes = 0;
  for (const struct entry *function = first_child(writer, 0); function && function->node.count;
       function = next_child(writer, function)) {
    const char *symbol = function->node.symbol;
    uint64_t key = map_hash_string(symbol, 0);
    // A profile can hold each name only once, and LLVM would read a line that starts with " ", "#"
    // or "[" as something else.
    if (map_get(&written, key) || strchr(" #[", symbol[0]) || strchr(symbol, '\n')) {
      clashes++;
      continue;
    }
    map_add(&written, key);
    const struct entry *entry = first_child(writer, function->number);
    buffer_format(&writer->text, "%s:%llu:%llu\n", symbol, (unsigned long long)function->node.count,
                  (unsigned long long)(entry && !entry->node.symbol ? entry->node.count : 0));
    write_body(writer, function, 1);
    export_flush(writer->job, &writer->text, false);
  }
  export_flush(writer->job, &writer->text, true);
  struct row_notes *notes = writer->job->notes;
  if (clashes)
    row_notes_warn(notes,
                   "left out %lld of the functions: each has the name of a hotter one "
                   "with other code, or a name that the format cannot hold",
                   clashes);
  return written.count;
}

static size_t write_tree(const struct export_job *job, const struct profile_tree *tree) {
  struct writer writer = {job, memory_allocate(tree->nodes.count + 1, sizeof *writer.entries),
                          .count = tree->nodes.count};
  for (uint32_t number = 1; number <= writer.count; number++)
    writer.entries[number - 1] = (struct entry){*profile_tree_node(tree, number), number};
  for (size_t i = 0; i < writer.count; i++)
    writer.entries[i].node.count += writer.entries[i].node.symbol ? 0 : HALF_A_SAMPLE;
  for (size_t i = writer.count; i-- > 0;)
    if (writer.entries[i].node.parent)
      writer.entries[writer.entries[i].node.parent - 1].node.count += writer.entries[i].node.count;
  qsort(writer.entries, writer.count, sizeof *writer.entries, in_written_order);
  for (size_t i = writer.count; i-- > 0;)
    map_put(&writer.first_children, writer.entries[i].node.parent, i + 1);
  size_t count = write_functions(&writer);
  free(writer.entries);
  map_free(&writer.first_children);
  buffer_free(&writer.text);
  return count;
}

static void advise(const struct export_job *job, enum profile_basis basis) {
  struct database *database = job->database;
  bool is_fs = SQL_RUN(database, "SELECT max(has_fs_discriminators) FROM sampled_file"
                                 " WHERE id IN " EXPORTED_FILES);
  if (basis == BASIS_PROBES && SQL_RUN(database, "SELECT sum(count * NOT exact) * 2 > sum(count)"
                                                 " FROM sample WHERE exact NOT NULL"))
    row_notes_warn(job->notes, "the counts of probes are approximate; with "
                               "-fbasic-block-address-map each sample's block is known");
  // A build with probes adds a hash to the names of static functions, and LLVM matches by name.
  bool has_hashes =
      basis == BASIS_LINES && SQL_RUN(database, "SELECT 1 FROM profile_node JOIN sample_text t"
                                                " ON t.id = symbol_id WHERE instr(text, '.__uniq.')"
                                                " AND file_id IN " EXPORTED_FILES " LIMIT 1");
  job->notes->hidden_note = arena_format(
      &job->notes->arena, "next: compile with -fprofile-sample-use=FILE %s%s%s",
      basis == BASIS_PROBES ? "-fpseudo-probe-for-profiling -g" : "-g -fdebug-info-for-profiling",
      has_hashes ? " -funique-internal-linkage-names" : "",
      is_fs ? " -mllvm -enable-fs-discriminator -mllvm -profile-isfs" : "");
}

bool export_sample_profile(const struct export_job *job, struct error *error) {
  struct database *database = job->database;
  if (!hotness_require(database, error))
    return false;
  // Lines are the default even where there are probes. The build that uses a profile of probes must
  // have them too, and they keep LLVM from turning branches into selects and vectors.
  enum profile_basis basis =
      job->basis && strcmp(job->basis, "probes") == 0 ? BASIS_PROBES : BASIS_LINES;
  SCOPED(profile_tree) tree = {0};
  load(database, basis, &tree);
  size_t functions = database->failed ? 0 : write_tree(job, &tree);
  hotness_warnings(database, job->notes);
  advise(job, basis);
  if (!database_check(database, error))
    return false;
  return functions ||
         error_set(error, "%s: no sampled function has %s, and then profile it again",
                   database->name,
                   basis == BASIS_PROBES
                       ? "pseudo probes; build the program with -g -fpseudo-probe-for-profiling"
                       : "the debug info that a sample profile needs; build the program with -g "
                         "-fdebug-info-for-profiling");
}
