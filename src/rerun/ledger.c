#include "rerun/ledger.h"

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "binary/elf.h"
#include "wire/log_format.h"

#define CONSTRUCTOR "__cxx_global_var_init"

void ledger_free(struct ledger *ledger) {
  ledger->outside_ns = 0;
  VECTOR_FREE(&ledger->entries);
  map_free(&ledger->numbers);
  map_free(&ledger->function_ns);
}

struct ledger_entry *ledger_find(const struct ledger *ledger, uint64_t key) {
  return VECTOR_FIND(&ledger->entries, &ledger->numbers, key);
}

void ledger_put(struct ledger *ledger, struct ledger_entry entry) {
  *VECTOR_FIND_OR_PUSH(&ledger->entries, &ledger->numbers, entry.key, entry) = entry;
}

int64_t ledger_total(const struct ledger *ledger) {
  int64_t total = 0;
  VECTOR_FOR_EACH(entry, &ledger->entries)
    total += entry->cpu_ns;
  return total;
}

// clang numbers the constructors of a file's variables, so those are told apart by size alone.
static uint64_t hash_function(const char *symbol, int64_t instructions) {
  return map_mix(map_hash_string(text_after(symbol, CONSTRUCTOR) ? CONSTRUCTOR : symbol, 0),
                 (uint64_t)instructions);
}

static void read_code(struct ledger_entry *entry, struct database *recording) {
  SQL_FOR_EACH(row, recording,
               "SELECT text, instructions_before FROM module m JOIN function ON module_id = m.id"
               " JOIN symbol s ON s.id = symbol_id WHERE process_id = ? AND instructions_before > 0"
               " AND text NOT GLOB '_GLOBAL__sub_I*'",
               entry->process)
    entry->code += hash_function(column_text(row, 0), column_integer(row, 1));
  entry->has_iostream =
      SQL_RUN(recording,
              "SELECT 1 FROM headers WHERE header GLOB '*/iostream' AND module_id ="
              " (SELECT min(id) FROM module WHERE process_id = ?)",
              entry->process);
}

static void read_function_times(struct ledger *ledger, struct database *recording,
                                int64_t process) {
  SQL_FOR_EACH(row, recording,
               "SELECT text, instructions_before, instructions_after, self_ns FROM module m"
               " JOIN function ON module_id = m.id JOIN symbol s ON s.id = symbol_id"
               " WHERE process_id = ? AND linkage = ? AND self_ns > 0",
               process, LOG_EXTERNAL)
    map_put(&ledger->function_ns,
            map_mix(hash_function(column_text(row, 0), column_integer(row, 1)),
                    (uint64_t)column_integer(row, 2)),
            (uint64_t)column_integer(row, 3));
}

// Those that decide what the code is, in any order.
static uint64_t hash_flags(struct arena *arena, const char *frontend_command) {
  char *rest = arena_string(arena, frontend_command);
  const char *previous = "";
  uint64_t hash = 0;
  for (const char *word; (word = words_next(&rest, WORDS_GNU)); previous = word) {
    bool is_value =
        text_is_listed(" -D -U -target-cpu -target-feature ", previous, strlen(previous));
    bool is_flag = word[0] == '-' && word[1] &&
                   (strchr("DUOfm", word[1]) || text_after(word, "-std=") ||
                    text_after(word, "-debug-info-kind="));
    if (is_value || (is_flag && !strstr(word, "pch") && !strchr(word, '/')))
      hash += map_hash_string(word, 0);
  }
  return hash;
}

// A build may run one command twice, and then its entry has both times.
void ledger_read(struct ledger *ledger, struct database *recording, bool wants_code,
                 struct arena *arena) {
  enum { ID, HOST, DIRECTORY, COMMAND, SUBJECT, PRODUCT, CPU_NS, ROOT, FRONTEND_COMMAND };
  SCOPED(map) seen = {0};
  ledger->outside_ns += SQL_RUN(recording, "SELECT total(other_ns) FROM run");
  SQL_FOR_EACH(row, recording,
               "SELECT id, host, directory, command, subject, product, cpu_ns -"
               " (SELECT total(recorder_ns) FROM module WHERE process_id = process.id), root,"
               " coalesce(nullif(frontend_command, ''), command)"
               " FROM process, recording") {
    const char *root = column_text(row, ROOT);
    struct ledger_entry entry = {
        map_mix(column_hash(row, SUBJECT), column_hash(row, PRODUCT)),
        map_mix(column_hash(row, SUBJECT),
                column_hash(row, strcmp(column_text(row, HOST), "rustc") ? PRODUCT : DIRECTORY)),
        column_integer(row, ID),
        column_copy(row, HOST, arena),
        column_copy(row, DIRECTORY, arena),
        column_copy(row, COMMAND, arena),
        path_resolve(arena, root, column_text(row, SUBJECT)),
        path_resolve(arena, root, column_text(row, PRODUCT)),
        .cpu_ns = column_integer(row, CPU_NS)};
    if (wants_code && strcmp(entry.host, "clang") == 0) {
      read_code(&entry, recording);
      read_function_times(ledger, recording, entry.process);
      entry.flags = hash_flags(arena, column_text(row, FRONTEND_COMMAND));
    }
    const struct ledger_entry *earlier = ledger_find(ledger, entry.key);
    entry.cpu_ns += !map_add(&seen, entry.key) && earlier ? earlier->cpu_ns : 0;
    ledger_put(ledger, entry);
  }
}

double ledger_slowness(const struct ledger *old, const struct ledger *new) {
  enum { FEWEST_FUNCTIONS = 100 };
  double old_ns = 0, new_ns = 0;
  size_t count = 0;
  MAP_FOR_EACH(function, &new->function_ns) {
    uint64_t ns = map_get(&old->function_ns, function->key);
    count += ns > 0;
    old_ns += (double)ns;
    new_ns += ns ? (double)function->value : 0;
  }
  return count < FEWEST_FUNCTIONS ? 1 : new_ns / old_ns;
}

// ---- Comparing code

bool ledger_has_same_functions(const struct ledger_entry *old, const struct ledger_entry *new) {
  // <iostream> brings a constructor of three instructions, which only its streams need.
  return old->code == new->code || (old->has_iostream && !new->has_iostream &&
                                    old->code - new->code == hash_function(CONSTRUCTOR, 3));
}

// Data may come in another order, so each byte counts for itself.
static uint64_t hash_data(const struct elf_file *file, const struct elf_section *section) {
  struct slice bytes = {0};
  uint64_t hash = 0;
  if (section->type == SHT_PROGBITS && section->flags & SHF_ALLOC &&
      !(section->flags & SHF_EXECINSTR) && strcmp(section->name, ".eh_frame") != 0)
    elf_file_bytes(file, section, &bytes, IGNORE_ERROR);
  for (size_t i = 0; i < bytes.length; i++)
    hash += map_mix(0, (unsigned char)bytes.bytes[i]);
  return hash;
}

uint64_t ledger_hash_object(const char *path) {
  struct elf_file file;
  if (!elf_file_open(&file, path, IGNORE_ERROR))
    return 0;
  uint64_t hash = 0;
  VECTOR_FOR_EACH(section, &file.sections) {
    struct slice bytes = {0};
    hash += hash_data(&file, section);
    // The constructors are in .text.startup, and are left to ledger_has_same_functions().
    if (section->flags & SHF_EXECINSTR && strcmp(section->name, ".text.startup") != 0)
      elf_file_bytes(&file, section, &bytes, IGNORE_ERROR);
    hash += bytes.length ? map_hash(bytes.bytes, bytes.length, 0) : 0;
  }
  elf_file_close(&file);
  return hash;
}
