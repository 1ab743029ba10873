// Carries out a plan in a clang that has no adapter, through LLVM's own -opt-bisect-limit.
//
// That option numbers the pass runs of a whole module, and runs those up to a limit. So the module
// counts as one function, and its steps are those numbers. clang prints a line for each:
//
//   BISECT: running pass (12) SROAPass on main
//   BISECT: running pass (96) Machine code sinking on function (main)
#include "base/file.h"
#include "base/text.h"
#include "compare/bisect.h"

#include <inttypes.h>

static void add_option(struct buffer *arguments, const char *option) {
  buffer_append(arguments, "-mllvm", sizeof "-mllvm");
  buffer_append(arguments, option, strlen(option) + 1);
}

bool bisect_portable_prepare(struct bisect *bisect, const char *folder, uint64_t module,
                             const struct plan *plan) {
  SCOPED(buffer) arguments = {0};
  if (!plan_value(plan, module, ORDER_SKIP))
    return true;
  add_option(&arguments,
             BISECT_TEXT("-opt-bisect-limit=%" PRIu64, plan_value(plan, module, ORDER_LIMIT)));
  if (plan_value(plan, module, ORDER_DUMP) && plan->dumped_symbol[0]) {
    add_option(&arguments, "-print-before-all");
    add_option(&arguments, "-print-after-all");
    add_option(&arguments, BISECT_TEXT("-filter-print-funcs=%s", plan->dumped_symbol));
  }
  return file_write(BISECT_TEXT("%s/%016" PRIx64 BISECT_ARGUMENTS_SUFFIX, folder, module),
                    buffer_slice(&arguments), 0600, bisect->error);
}

// From "main", "(main)", "(f, g)", "function (main)" or "loop %5 in function main". NULL for
// a module, and for a loop before LLVM 18, which does not name its function.
static const char *symbol_in(struct bisect *bisect, const char *unit) {
  const char *function = strstr(unit, "function ");
  if (!function && (unit[0] == '[' || text_after(unit, "module (") || strcmp(unit, "loop") == 0 ||
                    text_after(unit, "Loop at ") || text_after(unit, "Parallel Loop at ")))
    return NULL;
  const char *start = function ? function + strlen("function ") : unit;
  start += start[0] == '(';
  return arena_copy(bisect->arena, start, strcspn(start, ",)"));
}

void bisect_portable_read(struct bisect *bisect, const char *folder, uint64_t module,
                          const struct plan *plan, record_list *records) {
  SCOPED_MAPPING log = {0};
  SCOPED(map) runs = {0}; // of each pass on each unit
  SCOPED(buffer) line = {0}, before = {0}, after = {0};
  if (!plan_value(plan, module, ORDER_LIMIT))
    return;
  file_map(BISECT_TEXT("%s/%016" PRIx64 BISECT_LOG_SUFFIX, folder, module), &log, IGNORE_ERROR);
  uint64_t dumped = plan_value(plan, module, ORDER_DUMP), step = 0;
  const char *symbol = "";
  struct buffer *dump = NULL;
  // The new pass manager prints the IR before a pass after this line, and the legacy one before it.
  for (struct slice rest = log; rest.length;) {
    struct slice part = text_next_line(&rest);
    line.length = 0;
    buffer_append(&line, part.bytes, part.length);
    const char *text = buffer_string(&line), *number = text_after(text, "BISECT: running pass (");
    const char *name = number ? strstr(number, ") ") : NULL,
               *on = name ? strstr(name, " on ") : NULL;
    if (on) {
      step = strtoull(number, NULL, 10);
      const char *unit = on + strlen(" on ");
      symbol = symbol_in(bisect, unit) ?: strcasestr(unit, "loop") ? symbol : "";
      name += strlen(") ");
      VECTOR_PUSH(records, (struct report_record){
                               {module, module, step, .type = BISECT_RUN, .number = (uint32_t)step,
                                .other_line = (uint32_t)map_count(&runs, map_hash_string(name, 0))},
                               {arena_copy(bisect->arena, name, (size_t)(on - name)), symbol, ""}});
    }
    if (text_after(text, "BISECT: ")) {
      dump = NULL;
    } else if (strstr(text, "*** IR Dump ")) {
      bool is_before = strstr(text, "Dump Before");
      dump = after.length ? NULL : is_before ? &before : step == dumped ? &after : NULL;
      if (dump)
        dump->length = 0;
    } else if (dump) {
      buffer_format(dump, "%s\n", text);
    }
  }
  if (before.length && after.length)
    VECTOR_PUSH(records,
                (struct report_record){{module, .type = BISECT_CHANGE},
                                       {arena_string(bisect->arena, buffer_string(&before)), symbol,
                                        arena_string(bisect->arena, buffer_string(&after))}});
}
