#include "ask/guid.h"

#include "ask/question.h"
#include "base/text.h"
#include "binary/probe_names.h"
#include "binary/probes.h"
#include "model/warnings.h"
#include "names/names.h"
#include "store/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

// A local function is hashed as "file;name" since LLVM 18, and as "file:name" before.
enum { FIRST_LLVM_WITH_SEMICOLON = 18 };

static const struct column columns[] = {
    {"guid", "GUID", COLUMN_TEXT, NEVER_NULL},
    {"decimal", "decimal", COLUMN_TEXT, NEVER_NULL},
    {"name", "name", COLUMN_TEXT, OR_NULL},
    {"function", "function", COLUMN_PROSE, OR_NULL},
    {"local_to", "local to", COLUMN_PROSE, OR_NULL},
    {"key", NULL, COLUMN_TEXT, OR_NULL},
};

struct answer {
  uint64_t guid;
  const char *name, *function, *file, *key;
};

struct search {
  struct request *request;
  const char *local; // the source file of local functions, or NULL
  const char *input; // a recording or an ELF file; it is read only if there is a GUID to look up
  VECTOR(struct answer) answers; // one for each GUID
  struct map wanted;             // from a GUID to its place in `answers`
  size_t missing;
  struct elf_file *binary;
  struct buffer text;
  struct arena arena;
};

bool guid_parse(const char *text, uint64_t *guid) {
  const char *hexadecimal = text[0] == '0' && (text[1] | 0x20) == 'x' ? text + 2 : NULL;
  const char *digits = hexadecimal ? hexadecimal : text + (text[0] == '-');
  if (!digits[0] || digits[strspn(digits, hexadecimal ? "0123456789abcdefABCDEF" : "0123456789")])
    return false;
  errno = 0;
  *guid = strtoull(text, NULL, hexadecimal ? 16 : 10);
  return !errno;
}

const char *guid_format(struct arena *arena, uint64_t guid) {
  return arena_format(arena, "0x%016" PRIx64, guid);
}

const char *guid_key_in_binary(struct arena *arena, struct elf_file *file, const char *name,
                               uint64_t guid) {
  const struct elf_symbol *symbol = elf_file_symbol_by_hash(file, guid);
  bool is_static = (symbol && symbol->file) || strstr(name, ".__uniq.") || text_after(name, "_ZL");
  return is_static ? NULL : ARENA_TEXT(arena, names_stable_key, name, NULL);
}

static uint64_t hash(struct search *search, const char *name, const char *file, bool uses_colon) {
  search->text.length = 0;
  if (file)
    buffer_format(&search->text, "%s%c", file, uses_colon ? ':' : ';');
  name += name[0] == '\1'; // LLVM's mark on a name that is not to be mangled
  buffer_append_string(&search->text, name);
  return names_guid(buffer_string(&search->text), NULL);
}

static struct answer *wanted_answer(const struct search *search, uint64_t guid) {
  return search->answers.items ? VECTOR_FIND(&search->answers, &search->wanted, guid) : NULL;
}

// If `guid` is wanted and has no name yet, gives it this one and returns its answer; else NULL.
static struct answer *offer(struct search *search, uint64_t guid, const char *name,
                            const char *file) {
  struct answer *answer = wanted_answer(search, guid);
  if (!answer || answer->name)
    return NULL;
  answer->name = arena_string(&search->arena, name);
  answer->file = arena_string(&search->arena, file);
  search->missing--;
  return answer;
}

// Tries the name as that of an external function, and as that of a local one of `file`.
static void try_name(struct search *search, uint64_t guid, const char *name, const char *file) {
  struct answer *answer = offer(search, guid, name, NULL);
  if (answer)
    answer->key = guid_key_in_binary(&search->arena, search->binary, name, guid);
  file = search->local ? search->local : file;
  for (int uses_colon = 0; file && uses_colon < 2; uses_colon++)
    offer(search, hash(search, name, file, uses_colon), name, file);
}

static bool try_dwarf_name(void *context, uint64_t guid, const char *name) {
  struct search *search = context;
  try_name(search, guid, name, NULL);
  return search->missing > 0;
}

static bool search_binary(struct search *search, struct error *error) {
  SCOPED_BY(elf_file_close) struct elf_file file;
  if (!elf_file_open(&file, search->input, error))
    return false;
  search->binary = &file;
  SCOPED_BY(probes_free) struct probe_set set;
  bool read = probes_read_descriptors(&set, &file, error);
  VECTOR_FOR_EACH(descriptor, &set.descriptors)
    try_name(search, descriptor->guid, descriptor->name, NULL);
  elf_file_symbol_by_hash(&file, 0); // gives the symbols their hashes
  VECTOR_FOR_EACH(symbol, &file.symbols) {
    try_name(search, symbol->hash, symbol->name, symbol->file);
    size_t length = names_length_before_promotion(symbol->name);
    const char *before =
        symbol->name[length] ? arena_copy(&search->arena, symbol->name, length) : NULL;
    if (before)
      try_name(search, names_guid(before, NULL), before, symbol->file);
  }
  if (search->missing)
    probe_names_from_dwarf(&file, try_dwarf_name, search);
  search->binary = NULL;
  return read;
}

static void complete(struct search *search, struct database *database, struct answer *answer,
                     int64_t function) {
  if (!answer)
    return;
  SQL_FOR_EACH(row, database, "SELECT function, key FROM functions WHERE function_id = ?",
               function) {
    answer->function = column_value(row, 0, &search->arena).text;
    answer->key = column_value(row, 1, &search->arena).text;
  }
}

// A static function has two GUIDs, and both are tried: `function.guid` hashes its file and its
// name, while its pseudo probes hash the name alone.
static bool search_recording(struct search *search, struct row_notes *notes, struct error *error) {
  SCOPED_DATABASE database = {0};
  if (!store_read(&database, search->input, error))
    return false;
  query_warnings(&database, notes);
  sqlite3_stmt *row = SQL_ROWS(&database, "SELECT f.id, guid, s.text, iif(file_id, m.source, NULL)"
                                          "  FROM function f JOIN symbol s ON s.id = symbol_id"
                                          "  JOIN module m ON m.id = module_id"
                                          "  WHERE guid NOT NULL ORDER BY f.id");
  while (database_next(&database, row) && search->missing) {
    int64_t function = column_integer(row, 0);
    const char *name = column_text(row, 2), *file = (const char *)sqlite3_column_text(row, 3);
    complete(search, &database, offer(search, (uint64_t)column_integer(row, 1), name, file),
             function);
    if (file)
      complete(search, &database, offer(search, names_guid(name, NULL), name, NULL), function);
  }
  return database_check(&database, error);
}

static bool look_up(struct search *search, const char **words) {
  struct error *error = search->request->error;
  for (const char **word = words; *word; word++) {
    uint64_t guid;
    bool is_guid = guid_parse(*word, &guid);
    if (!is_guid && (text_after(*word, "0x") || !(*word)[strspn(*word, "0123456789")]))
      return error_set(error, "'%s' is neither a name nor a GUID, which has 64 bits", *word);
    if (is_guid)
      VECTOR_INTERN(&search->answers, &search->wanted, guid, (struct answer){.guid = guid});
  }
  search->missing = search->answers.count;
  return !search->missing || (elf_file_is_elf(search->input)
                                  ? search_binary(search, error)
                                  : search_recording(search, &search->request->notes, error));
}

static struct answer answer_for(struct search *search, const char *word) {
  struct row_notes *notes = &search->request->notes;
  uint64_t guid;
  const struct answer *found = guid_parse(word, &guid) ? wanted_answer(search, guid) : NULL;
  if (found) {
    if (!found->name)
      row_notes_warn(notes, "no function in %s has the GUID %s", search->input, word);
    return *found;
  }
  if (strchr(word, '(') || strstr(word, "::"))
    row_notes_warn(notes,
                   "'%s' looks like a source name, but LLVM hashes the "
                   "mangled one, which nm shows",
                   word);
  bool uses_colon = request_number(search->request, "llvm", FIRST_LLVM_WITH_SEMICOLON, INT64_MAX) <
                    FIRST_LLVM_WITH_SEMICOLON;
  return (struct answer){hash(search, word, search->local, uses_colon), word, .file = search->local,
                         .key = ARENA_TEXT(&search->arena, names_stable_key, word, search->local)};
}

static bool answer_guid(struct request *request) {
  struct search search = {request, request_text(request, "local"),
                          .input = request_text_or(request, "input", DEFAULT_RECORDING)};
  const char **words = request_all(request, "name", false);
  request->arranger.first.key = "name";
  bool answered = look_up(&search, words);
  for (const char **word = words; answered && *word; word++) {
    struct answer answer = answer_for(&search, *word);
    if (answer.name && !answer.function) {
      search.text.length = 0;
      names_source(&search.text, answer.name);
      answer.function = buffer_string(&search.text);
    }
    const struct value row[COUNT_OF(columns)] = {
        value_text(guid_format(&search.arena, answer.guid)),
        value_text(arena_format(&search.arena, "%" PRIu64, answer.guid)),
        value_text(answer.name),
        value_text(answer.function),
        value_text(answer.file),
        value_text(answer.key),
    };
    request_send(request, row);
  }
  VECTOR_FREE(&search.answers);
  map_free(&search.wanted);
  buffer_free(&search.text);
  arena_free(&search.arena);
  return answered;
}

static bool check(struct request *request) {
  uint64_t guid;
  for (const char **word = request_all(request, "name", false); *word; word++)
    if (guid_parse(*word, &guid) && !request_text(request, "input") &&
        access(DEFAULT_RECORDING, F_OK) != 0)
      return request_misuse(request,
                            "a GUID is a hash, so its name has to be looked up: give a recording "
                            "or a binary with -i");
  return true;
}

static void suggest(struct request *request) {
  uint64_t guid;
  if (request->arranger.first.text && guid_parse(request_all(request, "name", false)[0], &guid) &&
      !elf_file_is_elf(request_text_or(request, "input", DEFAULT_RECORDING)))
    SUGGEST(request, "top", "--function", request->arranger.first.text);
}

const struct question question_guid = {
    .name = "guid",
    .purpose = "LLVM's GUID for a function's name, or the name for a GUID",
    .usage = "NAME|GUID... [--local FILE] [-i FILE]",
    .details =
        "A GUID is the first eight bytes of the MD5 of a linkage name. A number, decimal or after\n"
        "0x, is looked up. ThinLTO hashes a local name with its file; pseudo probes never do, so\n"
        "give their names without --local, and with the .__uniq. suffix that they have.\n"
        "\n"
        "Examples:\n"
        "  optscope guid main _Z5counti\n"
        "  optscope guid helper --local src/vm.c     a static function, as ThinLTO knows it\n"
        "  optscope guid 0xdb956436e78dd5fa          its name, from the recording\n"
        "  optscope guid 15822663052811949562 -i a.out\n",
    QUESTION_PARAMETERS(
        {"name", "NAME|GUID", "a linkage name to hash, or a GUID to look up", .is_operand = true,
         .is_required = true, .repeats = true},
        {"local", "FILE",
         .help = "the names are local to this source, spelled as the compiler got it"},
        {"llvm", "MAJOR", "hash local names as this LLVM does (they changed in 18)",
         .is_number = true},
        {"input", "FILE",
         "the recording or ELF file to find GUIDs in (default: " DEFAULT_RECORDING ")",
         .letter = 'i'}),
    .operand_advice = "give at least one name or GUID",
    .input = READS_NO_RECORDING,
    .is_local = true,
    QUESTION_COLUMNS(columns),
    .check = check,
    .answer = answer_guid,
    .suggest = suggest,
};
