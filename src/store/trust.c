#include "store/trust.h"

#include "base/cache_folder.h"
#include "base/file.h"
#include "base/path.h"
#include "store/state.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sha2.h>
#include <time.h>
#include <unistd.h>

// Each run has a file of proofs, which is removed when it has not been used for a year.
#define SUFFIX ".proofs"
enum { PROOF_BYTES = 16, MOST_FILE_BYTES = 256 << 20, KEPT_SECONDS = 365 * 24 * 3600 };

// The columns that a proof covers, of the row with a given id.
static const char process_columns[] =
    "SELECT identity, host, program, directory, command, frontend_command, library"
    " FROM process LEFT JOIN process_llvm ON process_id = id WHERE id = ?";
static const char source_columns[] = "SELECT root, text, data FROM source"
                                     " JOIN file ON id = file_id, recording WHERE file_id = ?";

// Each part is hashed with its length, so that no byte can move from one part to the next.
static void add_part(SHA2_CTX *hash, const void *bytes, uint64_t length) {
  SHA256Update(hash, (const uint8_t *)&length, sizeof length);
  SHA256Update(hash, bytes, length);
}

// A home folder may be shared between machines, and a cache may be copied.
static SHA2_CTX start_hash(void) {
  SCOPED(buffer) machine = {0};
  uid_t user = getuid();
  SHA2_CTX hash;
  SHA256Init(&hash);
  file_read("/etc/machine-id", 4096, &machine, IGNORE_ERROR);
  add_part(&hash, machine.bytes, machine.length);
  add_part(&hash, &user, sizeof user);
  return hash;
}

static void append_proof(struct buffer *proofs, SHA2_CTX hash, struct database *database,
                         const char *columns, int64_t id) {
  SQL_FOR_EACH(row, database, columns, id)
    for (int i = 0; i < sqlite3_column_count(row); i++) {
      const void *bytes = sqlite3_column_blob(row, i);
      add_part(&hash, bytes, (uint64_t)sqlite3_column_bytes(row, i));
    }
  uint8_t digest[SHA256_DIGEST_LENGTH];
  SHA256Final(digest, &hash);
  buffer_append(proofs, digest, PROOF_BYTES);
}

// NULL if the user has no cache folder.
static const char *path_of_run(struct arena *arena, int64_t start_ns) {
  const char *cache = cache_folder(arena);
  return cache ? arena_format(arena, "%s/runs/%llx" SUFFIX, cache, (unsigned long long)start_ns)
               : NULL;
}

static void remove_unused(struct arena *arena, const char *folder) {
  SCOPED_LIST(string_list) paths = {0};
  file_list(arena, folder, SUFFIX, &paths, IGNORE_ERROR);
  struct stat status;
  VECTOR_FOR_EACH(path, &paths)
    if (stat(*path, &status) == 0 && status.st_mtime < time(NULL) - KEPT_SECONDS)
      unlink(*path);
}

void trust_note_run(struct store *store, int64_t start_ns) {
  enum { RUNS_BETWEEN_CLEANINGS = 101 };
  struct database *database = &store->database;
  SCOPED(buffer) proofs = {0};
  SHA2_CTX hash = start_hash();
  SQL_FOR_EACH(row, database,
               "SELECT id, 1 FROM process UNION ALL"
               " SELECT file_id, 0 FROM source WHERE data NOT NULL")
    append_proof(&proofs, hash, database, column_integer(row, 1) ? process_columns : source_columns,
                 column_integer(row, 0));
  const char *path = proofs.length ? path_of_run(&store->arena, start_ns) : NULL;
  if (path && file_make_folders(path_folder(&store->arena, path), 0700, IGNORE_ERROR))
    file_write(path, buffer_slice(&proofs), 0600, IGNORE_ERROR);
  if (path && start_ns % RUNS_BETWEEN_CLEANINGS == 0)
    remove_unused(&store->arena, path_folder(&store->arena, path));
}

// Whether the file of one of `runs`, a query of their start times, has the proof of a row.
static bool has_proof(struct database *recording, sqlite3_stmt *runs, const char *columns,
                      int64_t id) {
  SCOPED(arena) arena = {0};
  SCOPED(buffer) wanted = {0}, proofs = {0};
  bool found = false;
  append_proof(&wanted, start_hash(), recording, columns, id);
  while (database_next(recording, runs)) {
    const char *path = found ? NULL : path_of_run(&arena, column_integer(runs, 0));
    if (path && file_read(path, MOST_FILE_BYTES, &proofs, IGNORE_ERROR) &&
        (found = memmem(buffer_string(&proofs), proofs.length, wanted.bytes, PROOF_BYTES)))
      utimensat(AT_FDCWD, path, NULL, 0);
  }
  return found && !recording->failed;
}

bool trust_process(struct database *recording, int64_t process) {
  return has_proof(recording,
                   SQL_ROWS(recording,
                            "SELECT run.start_ns FROM run JOIN process ON run_id = run.id"
                            " WHERE process.id = ?",
                            process),
                   process_columns, process);
}

bool trust_recording(struct database *recording) {
  bool is_trusted = true;
  SQL_FOR_EACH(row, recording, "SELECT id FROM process")
    is_trusted = is_trusted && trust_process(recording, column_integer(row, 0));
  return is_trusted;
}

bool trust_source(struct database *recording, int64_t file) {
  return has_proof(recording, SQL_ROWS(recording, "SELECT start_ns FROM run ORDER BY id DESC"),
                   source_columns, file);
}

// ---- The command of a run. Its file has the proof, and then each variable with a NUL.

#define BUILD_VARIABLES                                                                            \
  "@(CC|CXX|LD|AR|RANLIB|@(C|CXX|CPP|LD|RUST)FLAGS|LDLIBS|LIBS|CCC_OVERRIDE_OPTIONS|RUSTC|"        \
  "RUSTUP_TOOLCHAIN|CARGO_@(PROFILE_*|BUILD_*|TARGET_*|ENCODED_RUSTFLAGS|INCREMENTAL))=*"

// Returns the path of its file, or NULL if the user has no cache folder.
static const char *prove_command(struct recorded_command command, struct arena *arena,
                                 uint8_t digest[SHA256_DIGEST_LENGTH]) {
  SHA2_CTX hash = start_hash();
  add_part(&hash, command.text, strlen(command.text));
  add_part(&hash, command.directory, strlen(command.directory));
  SHA256Final(digest, &hash);
  const char *path = path_of_run(arena, command.start_ns);
  return path ? arena_format(arena, "%s.command" SUFFIX, path) : NULL;
}

void trust_note_command(struct recorded_command command) {
  SCOPED(arena) arena = {0};
  SCOPED(buffer) bytes = {0};
  uint8_t digest[SHA256_DIGEST_LENGTH];
  const char *path = prove_command(command, &arena, digest);
  buffer_append(&bytes, digest, PROOF_BYTES);
  for (char **variable = environ; *variable; variable++)
    if (fnmatch(BUILD_VARIABLES, *variable, FNM_EXTMATCH) == 0)
      buffer_append(&bytes, *variable, strlen(*variable) + 1);
  if (path)
    file_write(path, buffer_slice(&bytes), 0600, IGNORE_ERROR);
}

bool trust_command(struct recorded_command command, struct arena *arena, string_list *variables) {
  SCOPED(buffer) bytes = {0};
  uint8_t digest[SHA256_DIGEST_LENGTH];
  const char *path = prove_command(command, arena, digest);
  if (!path || !file_read(path, MOST_FILE_BYTES, &bytes, IGNORE_ERROR) ||
      bytes.length < PROOF_BYTES || memcmp(buffer_string(&bytes), digest, PROOF_BYTES) != 0)
    return false;
  for (size_t at = PROOF_BYTES; at < bytes.length; at += strlen(bytes.bytes + at) + 1)
    VECTOR_PUSH(variables, arena_string(arena, bytes.bytes + at));
  return true;
}
