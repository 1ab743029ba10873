// Finds the vector loops in a function's IR, and the work in them that is not done on vectors.
//
// The vectorizer puts a loop's blocks one after another, and marks the branch back to the first
// with !llvm.loop. Where it has no vector instruction for something, it writes one scalar
// instruction for each lane. A gather of two elements without a gather instruction looks like this:
//
//   %7 = load float, ptr %5
//   %8 = load float, ptr %6
//   %9 = insertelement <2 x float> poison, float %7, i32 0
//   %10 = insertelement <2 x float> %9, float %8, i32 1
#include "advise/vector_quality.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

// A loop with this many vector computations for each gather or scatter still gains from vectors.
enum { COMPUTATIONS_THAT_HIDE_A_GATHER = 8 };

// No CPU has instructions for these, so on a vector each is one call of libm for each lane.
static const char libm_intrinsics[] = " acos asin atan atan2 cos cosh exp exp10 exp2 ldexp log "
                                      "log10 log2 modf pow sin sincos sinh tan tanh ";

// What x86 does one lane at a time, unless the machine code has one of the instructions in
// `unless`, which only newer CPUs have.
static const struct {
  const char *operations, *type;
  enum vector_flaw flaw;
  const char *what; // NULL for the operation's own name
  const char *unless[2];
} missing_on_x86[] = {
    {" fptosi.sat fptoui.sat ",
     "",
     VECTOR_LANEWISE,
     "a saturating cast of a float to an integer",
     {NULL}},
    {" sitofp uitofp ",
     " x i64> ",
     VECTOR_LANEWISE,
     "a cast of a 64-bit integer to a float",
     {"QQ2P"}},
    {" fptosi fptoui ",
     " x i64>",
     VECTOR_LANEWISE,
     "a cast of a float to a 64-bit integer",
     {"2QQ", "2UQQ"}},
    {" ceil floor nearbyint rint round roundeven trunc ",
     "@llvm.",
     VECTOR_CALLS,
     NULL,
     {"ROUNDP", "RNDSCALEP"}},
    {" fma ", "@llvm.", VECTOR_CALLS, NULL, {"VFM", "VFNM"}},
};

struct instruction {
  const char *text;     // all of its line
  char operation[48];   // its opcode, its callee, or an intrinsic's name such as "masked.gather"
  bool is_call;         // of a function that is not an intrinsic
  unsigned lanes, bits; // of the first vector type in it, and of an element of that; or 0
  uint32_t line;        // if it comes from the subject's lines, or else 0
};

struct reading {
  const struct vector_subject *subject;
  const string_list *files;
  const char *machine_code;
  struct arena arena;
};

// What is known of one loop while it is read.
struct loop {
  struct vector_quality quality;
  struct map scalars; // struct instruction *, by the hash of the name of its result
  unsigned element_bits, computations, gathers, scalar_stores, lane_tests;
  uint32_t store_line;
  bool is_scalable, is_here, is_elsewhere;
};

// ---- Reading an instruction

static bool is_one_of(const struct instruction *instruction, const char *list) {
  return text_is_listed(list, instruction->operation, strlen(instruction->operation));
}

static uint64_t hash_name(const char *name) {
  return map_hash(name, *name == '"' ? 1 + strcspn(name + 1, "\"\n") : strcspn(name, " ,:\n"), 0);
}

// Cuts the types off the end of an intrinsic's name, as in "fptosi.sat.v4i32.v4f32".
static size_t length_before_types(const char *name) {
  size_t length = strcspn(name, ".(");
  while (name[length] == '.' &&
         strcspn(name + length + 1, ".(") <= strcspn(name + length + 1, "0123456789"))
    length += 1 + strcspn(name + length + 1, ".(");
  return length;
}

static void read_operation(struct instruction *instruction) {
  const char *text = instruction->text + strlen("  "), *sign = strstr(text, " = ");
  const char *word = *text == '%' && sign ? sign + strlen(" = ") : text;
  word = text_after(word, "tail ") ? word + strlen("tail ") : word;
  size_t length = strcspn(word, " ");
  if (text_after(word, "call ") && strchr(word, '@')) {
    const char *callee = strchr(word, '@') + 1, *intrinsic = text_after(callee, "llvm.");
    instruction->is_call = !intrinsic;
    word = intrinsic ? intrinsic : callee + (*callee == '"');
    length = intrinsic ? length_before_types(word) : strcspn(word, "(\"");
  }
  snprintf(instruction->operation, sizeof instruction->operation, "%.*s", (int)length, word);
}

static void read_vector_type(struct instruction *instruction) {
  for (const char *at = instruction->text; !instruction->lanes && (at = strchr(at, '<')); at++) {
    const char *count = text_after(at, "<vscale x ") ? at + strlen("<vscale x ") : at + 1;
    char *end;
    unsigned lanes = (unsigned)strtoul(count, &end, 10);
    const char *element = isdigit((unsigned char)*count) ? text_after(end, " x ") : NULL;
    if (!element)
      continue;
    instruction->lanes = lanes;
    instruction->bits = *element == 'i'   ? (unsigned)strtoul(element + 1, NULL, 10)
                        : *element == 'f' ? 32
                        : *element == 'h' || *element == 'b' ? 16
                                                             : 64;
  }
}

static bool is_in_subject_file(const struct reading *reading, struct log_mark mark) {
  return reading->files && mark.line && mark.file && mark.file <= reading->files->count &&
         strcmp(path_basename(reading->files->items[mark.file - 1]),
                path_basename(reading->subject->path)) == 0;
}

// ---- Judging an instruction

static void add_flaw(struct loop *loop, enum vector_flaw flaw, const char *what, uint32_t line) {
  struct vector_detail *detail = &loop->quality.details[flaw];
  if (loop->quality.flaws >> flaw & 1)
    return;
  loop->quality.flaws |= 1U << flaw;
  snprintf(detail->what, sizeof detail->what, "%s", what);
  detail->line = line;
}

// Dividing by a constant becomes a multiplication, which vectors can do.
static bool divides_by_variable(const struct instruction *instruction) {
  return is_one_of(instruction, " sdiv udiv srem urem ") && strstr(instruction->text, ", %");
}

// An insertelement into any lane but the first, which is how a value is copied to all lanes.
static void judge_insertion(struct loop *loop, const struct instruction *insertion) {
  const char *value = strrchr(insertion->text, '%'), *lane = strstr(value, ", i");
  const struct instruction *scalar = map_pointer(&loop->scalars, hash_name(value + 1));
  if (!scalar || !lane || strtoul(lane + strlen(", i32"), NULL, 10) != 1)
    return;
  if (is_one_of(scalar, " load ")) {
    loop->gathers++;
    add_flaw(loop, VECTOR_GATHERS, "one scalar load for each lane", scalar->line);
  } else if (divides_by_variable(scalar)) {
    add_flaw(loop, VECTOR_LANEWISE, "an integer division", scalar->line);
  }
}

static void judge_for_x86(const struct reading *reading, struct loop *loop,
                          const struct instruction *instruction) {
  const char *code = reading->machine_code;
  for (size_t i = 0; i < COUNT_OF(missing_on_x86); i++) {
    const char *const *unless = missing_on_x86[i].unless, *what = missing_on_x86[i].what;
    if (is_one_of(instruction, missing_on_x86[i].operations) &&
        strstr(instruction->text, missing_on_x86[i].type) &&
        (!unless[0] ||
         (code && !strstr(code, unless[0]) && !(unless[1] && strstr(code, unless[1])))))
      add_flaw(loop, missing_on_x86[i].flaw, what ? what : instruction->operation,
               instruction->line);
  }
}

static void judge_vector(const struct reading *reading, struct loop *loop,
                         const struct instruction *instruction) {
  uint32_t line = instruction->line;
  // A wider vector holds the members of several structs, and is then split.
  if (instruction->lanes > 1 && (!loop->quality.lanes || instruction->lanes < loop->quality.lanes))
    loop->quality.lanes = instruction->lanes;
  loop->is_scalable |= strstr(instruction->text, "<vscale") != NULL;
  if (is_one_of(instruction, " load store phi insertelement masked.load masked.store masked.gather "
                             "masked.scatter "))
    loop->element_bits = MAX(loop->element_bits, instruction->bits);
  else if (!is_one_of(instruction, " extractelement shufflevector getelementptr sext zext "))
    loop->computations++;

  if (is_one_of(instruction, " masked.gather vp.gather masked.scatter vp.scatter ")) {
    bool is_load = strstr(instruction->operation, "gather") != NULL;
    loop->gathers++;
    add_flaw(loop, is_load ? VECTOR_GATHERS : VECTOR_SCATTERS,
             is_load ? "a gather instruction" : "a scatter instruction", line);
  } else if (is_one_of(instruction, " insertelement ")) {
    judge_insertion(loop, instruction);
  } else if (is_one_of(instruction, " extractelement ")) {
    loop->lane_tests += instruction->bits == 1;
  } else if (is_one_of(instruction, " frem ")) {
    add_flaw(loop, VECTOR_CALLS, "fmod", line);
  } else if (divides_by_variable(instruction) && !loop->is_scalable) {
    add_flaw(loop, VECTOR_LANEWISE, "an integer division", line);
  } else if (text_after(reading->subject->target, "x86_64")) {
    judge_for_x86(reading, loop, instruction);
  }
}

static void judge_line(struct reading *reading, struct loop *loop, const struct ir_line *line) {
  struct instruction *instruction = ARENA_NEW(
      &reading->arena, (struct instruction){.text = arena_copy(&reading->arena, line->text.bytes,
                                                               line->text.length)});
  read_operation(instruction);
  read_vector_type(instruction);
  if (is_in_subject_file(reading, line->mark)) {
    struct line_range lines = reading->subject->lines;
    bool is_here = line->mark.line >= lines.first && line->mark.line <= lines.last;
    instruction->line = is_here ? line->mark.line : 0;
    loop->is_here |= is_here;
    loop->is_elsewhere |= !is_here;
  }
  if (instruction->is_call ? !instruction->lanes : is_one_of(instruction, libm_intrinsics))
    add_flaw(loop, VECTOR_CALLS, instruction->operation, instruction->line);
  if (instruction->lanes) {
    judge_vector(reading, loop, instruction);
  } else if (is_one_of(instruction, " assume ")) { // its lane's test makes no code
    loop->lane_tests -= loop->lane_tests > 0;
  } else if (is_one_of(instruction, " store ")) {
    loop->scalar_stores++;
    loop->store_line = instruction->line;
  } else if (text_after(instruction->text, "  %")) {
    map_put(&loop->scalars, hash_name(instruction->text + strlen("  %")), (uintptr_t)instruction);
  }
}

// ---- Judging loops

static struct loop judge_loop(struct reading *reading, const struct ir_line *first,
                              const struct ir_line *last) {
  struct loop loop = {0};
  for (const struct ir_line *line = first; line <= last; line++)
    if (ir_starts_instruction(line->text.bytes))
      judge_line(reading, &loop, line);
  map_free(&loop.scalars);
  struct vector_quality *quality = &loop.quality;
  if (!quality->lanes)
    return loop;
  quality->bits = loop.is_scalable ? 0 : quality->lanes * loop.element_bits;
  if (loop.scalar_stores >= quality->lanes) {
    loop.gathers += loop.scalar_stores / quality->lanes;
    add_flaw(&loop, VECTOR_SCATTERS, "one scalar store for each lane", loop.store_line);
  }
  // Under a branch for each lane, adjacent elements are loaded and stored one by one too.
  bool has_branches = loop.lane_tests >= quality->lanes;
  if (has_branches)
    add_flaw(&loop, VECTOR_BRANCHES, "", loop.store_line);
  if (has_branches || loop.computations >= loop.gathers * COMPUTATIONS_THAT_HIDE_A_GATHER)
    quality->flaws &= ~(1U << VECTOR_GATHERS | 1U << VECTOR_SCATTERS);
  return loop;
}

// The vectorizer may follow a loop with a narrower one for the last iterations, so the widest
// counts.
static void merge(struct vector_quality *all, const struct vector_quality *one, bool keeps_any) {
  unsigned flaws = !all->lanes ? one->flaws
                   : keeps_any ? all->flaws | one->flaws
                               : all->flaws & one->flaws;
  for (enum vector_flaw flaw = 0; flaw < VECTOR_FLAWS; flaw++)
    if (!(all->flaws >> flaw & 1))
      all->details[flaw] = one->details[flaw];
  all->flaws = flaws;
  all->lanes = MAX(all->lanes, one->lanes);
  all->bits = MAX(all->bits, one->bits);
}

// For the branch at the end of a loop, the label that it goes back to. NULL for any other line.
static const struct ir_line *loop_start(const struct map *labels, const struct ir_line *line) {
  const char *at = line->text.bytes, *end = at + line->text.length;
  const struct ir_line *start = NULL;
  if (text_after(at, "  br ") && memmem(at, line->text.length, "!llvm.loop", strlen("!llvm.loop")))
    while (!start && (at = memmem(at, (size_t)(end - at), "label %", strlen("label %"))))
      start = map_pointer(labels, hash_name(at += strlen("label %")));
  return start;
}

// 0 if `target` is another kind of machine. LLVM prefers 256 bits on most CPUs that have 512.
static unsigned bits_of_machine(const char *target) {
#ifdef __x86_64__
  return !text_after(target, "x86_64") ? 0 : __builtin_cpu_supports("avx2") ? 256 : 128;
#else
  (void)target;
  return 0;
#endif
}

struct vector_quality vector_quality_of_text(const struct ir_text *text, const string_list *files,
                                             const char *machine_code,
                                             const struct vector_subject *subject) {
  struct reading reading = {subject, files, .machine_code = machine_code};
  struct vector_quality here = {0}, unplaced = {0};
  SCOPED(map) labels = {0}; // those since the last loop, so that only innermost loops are found
  VECTOR_FOR_EACH(line, &text->lines) {
    if (line->text.length && line->text.bytes[0] != ' ')
      map_put(&labels, hash_name(line->text.bytes), (uintptr_t)line);
    const struct ir_line *start = loop_start(&labels, line);
    if (!start)
      continue;
    struct loop loop = judge_loop(&reading, start, line);
    if (loop.quality.lanes && (loop.is_here || !loop.is_elsewhere))
      merge(loop.is_here ? &here : &unplaced, &loop.quality, loop.is_here);
    map_free(&labels);
  }
  arena_free(&reading.arena);
  struct vector_quality quality = here.lanes ? here : unplaced;
  unsigned possible = bits_of_machine(subject->target);
  if (quality.bits && quality.bits < possible) {
    quality.flaws |= 1U << VECTOR_NARROW;
    snprintf(quality.details[VECTOR_NARROW].what, sizeof quality.details->what,
             "%u bits, and this machine's have %u", quality.bits, possible);
  }
  return quality;
}
