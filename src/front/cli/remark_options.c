#include "front/cli/remark_options.h"

static bool is_phase(const char *name) {
  static const char *const phases[] = {"compile", "pre-link", "thin-lto", "full-lto", "jit"};
  for (size_t i = 0; i < COUNT_OF(phases); i++)
    if (strcmp(name, phases[i]) == 0)
      return true;
  return false;
}

bool remark_options_finish(struct remark_options *options, struct invocation *invocation,
                           const char *place) {
  struct remark_filters *filters = &options->filters;
  for (const char *item = options->kind; item;) {
    struct slice kind = options_next_item(&item);
    if (!remark_filters_add_kind(filters, kind))
      options_misuse(invocation, "--kind takes passed, missed, analysis or failure, not '%.*s'",
                     (int)kind.length, kind.bytes);
  }
  if (filters->phase && !is_phase(filters->phase))
    options_misuse(invocation, "--phase takes compile, pre-link, thin-lto or full-lto, not '%s'",
                   filters->phase);
  if (place)
    filters->place = place_parse(&invocation->arena, place);
  if (filters->place.last_line < filters->place.first_line)
    options_misuse(invocation, "in '%s', the last line is before the first", place);
  filters->show_hidden = options->hidden != NULL;
  filters->has_min_hotness = options->min_hotness != NULL;
  options_number(invocation, "--min-hotness", options->min_hotness, &filters->min_hotness);
  options_number(invocation, "--min-samples", options->min_samples, &filters->min_samples);
  return options_status(invocation) == STATUS_DONE;
}
