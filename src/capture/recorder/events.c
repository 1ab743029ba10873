// Builds the events for optscope_subscribe(). The recorder knows passes, units and files only by
// number, so their names are saved here.
#include "capture/recorder/process.h"

#include <stdlib.h>

void events_save_name(struct name_list *kept, struct slice first, const char *joint,
                      struct slice second) {
  if (kept->count == kept->capacity) {
    size_t capacity = kept->capacity ? 2 * kept->capacity : 256;
    char **items =
        kept->failed ? NULL : (char **)realloc((void *)kept->items, capacity * sizeof *items);
    kept->failed = !items;
    if (!items)
      return;
    kept->items = items;
    kept->capacity = capacity;
  }
  char *text = malloc(first.length + strlen(joint) + second.length + 1), *out = text;
  if (text) {
    out = stpcpy(first.length ? mempcpy(out, first.bytes, first.length) : out, joint);
    *(char *)(second.length ? mempcpy(out, second.bytes, second.length) : out) = '\0';
  }
  kept->items[kept->count++] = text;
}

void events_free_names(struct name_list *kept) {
  for (size_t i = 0; i < kept->count; i++)
    free(kept->items[i]);
  free((void *)kept->items);
  *kept = (struct name_list){0};
}

// NULL for a number that has no name, such as 0.
static const char *name_at(const struct name_list *kept, uint32_t number) {
  return number - 1 < kept->count ? kept->items[number - 1] : NULL;
}

static void send(struct recorder *recorder, struct optscope_event *event, uint32_t unit,
                 struct log_place place) {
  event->symbol = name_at(&recorder->unit_names, unit - LOG_MODULE_UNIT);
  if (unit != recorder->named_unit) {
    recorder->named_unit = unit;
    recorder->unit_name = event->symbol ? embedding_find_name(slice_of(event->symbol)).name : NULL;
  }
  event->name = recorder->unit_name ? recorder->unit_name : event->symbol;
  event->in_codegen = recorder->stage.stage == LOG_CODEGEN;
  event->file = name_at(&recorder->file_names, place.file);
  event->line = place.line;
  event->column = place.column;
  process_send(event);
}

// Each item of `pass_names` starts with its enum log_pass_kind, as one digit.
void events_send_pass(struct recorder *recorder, uint32_t pass, uint32_t unit, uint64_t self_ns) {
  const char *kept = name_at(&recorder->pass_names, pass);
  if (kept)
    send(recorder,
         &(struct optscope_event){.kind = OPTSCOPE_EVENT_PASS,
                                  .pass = kept + 1,
                                  .self_ns = self_ns,
                                  .is_analysis = kept[0] == '0' + LOG_ANALYSIS},
         unit, (struct log_place){0});
}

void events_send_remark(struct recorder *recorder, const struct log_remark *remark,
                        struct log_place place, const struct slice *texts) {
  size_t length = texts[0].length + texts[1].length + 3;
  for (uint32_t i = 0; i < remark->argument_count; i++)
    length += texts[3 + 2 * i].length;
  char *pass = calloc(length, 1);
  if (!pass)
    return;
  char *name = pass + texts[0].length + 1, *message = name + texts[1].length + 1, *out = message;
  strncat(pass, texts[0].length ? texts[0].bytes : "", texts[0].length);
  strncat(name, texts[1].length ? texts[1].bytes : "", texts[1].length);
  for (const struct slice *value = texts + 3; value < texts + 2 + 2 * remark->argument_count;
       value += 2)
    out = value->length ? mempcpy(out, value->bytes, value->length) : out;
  send(recorder,
       &(struct optscope_event){.kind = OPTSCOPE_EVENT_REMARK,
                                .pass = pass,
                                .remark_kind = remark_type_kind((enum remark_type)remark->type),
                                .remark_name = name,
                                .message = message},
       remark->unit, place);
  free(pass);
}

unsigned recorder_subscribed(const struct recorder *recorder) {
  return recorder->subscribed;
}

void recorder_send_function(struct recorder *recorder, uint32_t unit, uint64_t code_bytes) {
  if (recorder->subscribed & OPTSCOPE_EVENT_FUNCTION)
    send(recorder,
         &(struct optscope_event){.kind = OPTSCOPE_EVENT_FUNCTION, .code_bytes = code_bytes}, unit,
         (struct log_place){0});
}

void recorder_send_instruction(struct recorder *recorder, uint32_t unit, const char *opcode,
                               struct log_place place) {
  send(recorder, &(struct optscope_event){.kind = OPTSCOPE_EVENT_INSTRUCTION, .opcode = opcode},
       unit, place);
}
