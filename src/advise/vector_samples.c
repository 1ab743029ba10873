// Finds how many of a vectorized loop's samples are in its vector loop. The scalar copy that runs
// the last iterations has the same source lines, so only the machine code tells the two apart.
// objdump reads that from the program that was profiled.
#include "advise/vector_samples.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <fnmatch.h>

enum { FEWEST_SAMPLES = 20, LONGEST_LISTING = 64 << 20 };

struct machine_instruction {
  uint64_t address;
  bool is_vector, is_in_vector_loop;
};

struct listing {
  VECTOR(struct machine_instruction) instructions;
  uint64_t last_loop_end;
  bool has_vector_loop;
};

static bool matches(const char *text, const char *pattern) {
  return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

// Scalar floating-point code also uses some vector instructions: to copy a register, to clear one,
// and to change a sign.
static bool is_vector_instruction(const char *text) {
  if (matches(text, "?(v)@(pxor|xorp|andp|andnp|orp|movap|blendvp)*") || matches(text, "mov[ \t]*"))
    return matches(text, "*movap*(%r!(ip*|sp*))*");
  return matches(text, "*[yz]mm*") || matches(text, "?(v)@(p*|*p[sd]|movdq[au]*)[ \t]*xmm*") ||
         matches(text, "*.@(2d|4s|8h|16b)*") || matches(text, "*[ \t{]z+([0-9]).*");
}

// A branch back to `start` closes a loop. Only innermost loops count.
static void close_loop(struct listing *listing, uint64_t start) {
  struct machine_instruction *all = listing->instructions.items;
  size_t end = listing->instructions.count, first = end;
  bool is_vector = false, is_innermost = start > listing->last_loop_end;
  listing->last_loop_end = all[end - 1].address;
  while (is_innermost && first && all[first - 1].address >= start)
    is_vector |= all[--first].is_vector;
  listing->has_vector_loop |= is_vector;
  for (; first < end; first++)
    all[first].is_in_vector_loop = is_vector;
}

// An instruction looks like "  11a4:\tjne    1190 <main+0x50>".
static void read_line(struct listing *listing, const char *line) {
  char *text;
  uint64_t address = strtoull(line, &text, 16);
  if (text == line || *text != ':')
    return;
  text += 1 + strspn(text + 1, " \t");
  VECTOR_PUSH(&listing->instructions,
              (struct machine_instruction){address, .is_vector = is_vector_instruction(text)});
  const char *target = strstr(text, " <");
  if (!target || matches(text, "jmp*") || !matches(text, "@(j|b.|cb|tb)*"))
    return;
  while (target > text && !strchr(" \t", target[-1]))
    target--;
  if (strtoull(target, NULL, 16) <= address)
    close_loop(listing, strtoull(target, NULL, 16));
}

static void disassemble(const char *program, const char *symbol, struct listing *listing) {
  SCOPED(arena) arena = {0};
  SCOPED(buffer) text = {0};
  FILE *output = tmpfile();
  const char *words[] = {"objdump", "--no-show-raw-insn",
                         arena_format(&arena, "--disassemble=%s", symbol), program, NULL};
  if (!output)
    return;
  if (subprocess_run(
          &(struct subprocess){"objdump", words, .output = fileno(output), .seconds = 60},
          IGNORE_ERROR) == 0)
    file_read(arena_format(&arena, "/proc/self/fd/%d", fileno(output)), LONGEST_LISTING, &text,
              IGNORE_ERROR);
  fclose(output);
  for (char *rest = arena_string(&arena, buffer_string(&text)); rest;)
    read_line(listing, strsep(&rest, "\n"));
}

#define SAMPLES_OF_LOOP                                                                            \
  " FROM sample s JOIN sample_text n ON n.id = s.symbol_id WHERE n.text = ?1 AND EXISTS"           \
  " (SELECT 1 FROM sample_frame JOIN sample_text p ON p.id = path_id"                              \
  "  WHERE sample_id = s.id AND p.text = ?2 AND line BETWEEN ?3 AND ?4)"

void vector_samples_judge(struct database *recording, const struct vector_subject *subject,
                          const char *shown_path, struct vector_quality *quality) {
  enum { ID, PATH, ROOT_PATH, COLUMNS };
  SCOPED(arena) arena = {0};
  struct value file[COLUMNS] = {0};
  SQL_VALUES(file, &arena, recording,
             "SELECT id, printf('%s', path), root FROM sampled_file, recording WHERE id ="
             " (SELECT file_id" SAMPLES_OF_LOOP " GROUP BY file_id HAVING total(count) >= ?5"
             "  ORDER BY total(count) DESC)",
             subject->symbol, shown_path, subject->lines.first, subject->lines.last,
             FEWEST_SAMPLES);
  const char *program =
      file[ID].type ? path_resolve(&arena, file[ROOT_PATH].text, file[PATH].text) : NULL;
  // Nothing vouches for the path that a profile names, so only the project's own files are read.
  if (!program || !path_inside(file[ROOT_PATH].text, program) || !file_is_regular(program))
    return;
  struct listing listing = {0};
  disassemble(program, subject->symbol, &listing);
  SCOPED(map) by_address = {0};
  VECTOR_FOR_EACH(instruction, &listing.instructions)
    map_put(&by_address, instruction->address, (uintptr_t)instruction);
  double all = 0, outside = 0;
  bool is_same_program = listing.has_vector_loop;
  SQL_FOR_EACH(row, recording, "SELECT address, count" SAMPLES_OF_LOOP " AND file_id = ?5",
               subject->symbol, shown_path, subject->lines.first, subject->lines.last, file[ID]) {
    const struct machine_instruction *instruction =
        map_pointer(&by_address, (uint64_t)column_integer(row, 0));
    is_same_program &= instruction != NULL;
    all += (double)column_integer(row, 1);
    outside += instruction && instruction->is_in_vector_loop ? 0 : (double)column_integer(row, 1);
  }
  VECTOR_FREE(&listing.instructions);
  if (!is_same_program || outside * 3 <= all * 2)
    return;
  quality->flaws |= 1U << VECTOR_REMAINDER;
  snprintf(quality->details[VECTOR_REMAINDER].what, sizeof quality->details->what, "%.0f%%",
           100 * outside / all);
}
