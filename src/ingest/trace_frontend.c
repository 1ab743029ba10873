// Adds up a trace's headers and instantiations. The events are visited in the reverse order of
// their ends, so a parent comes before its children, and a stack holds the current event's parents.
#include "ingest/traces.h"

#include "base/text.h"
#include "ingest/sources.h"

struct frame {
  int64_t start_ns, left_ns; // what its children have not taken
  enum frontend_kind kind;
  int64_t name, set; // ids; a header stands for itself among sets
  size_t row, set_row;
};

struct name_ids {
  int64_t name, set;
};

struct folder {
  struct traces *traces;
  struct store *store;
  const struct time_trace *trace;
  const struct job *job;
  struct name_ids *ids; // by the number of the text
  struct frontend_times times;
  struct map rows[FRONTEND_KINDS]; // from 1, by name and parent
  struct map open_sets;            // how many frames have it, plus 1
  VECTOR(struct frame) stack;
  struct buffer text;
};

static size_t operator_length(const char *at) {
  static const char *const symbols[] = {"<=>", "<<=", ">>=", "<<", ">>",
                                        "<=",  ">=",  "->",  "<",  ">"};
  const char *rest = *at == 'o' ? text_after(at, "operator") : NULL;
  for (size_t i = 0; rest && i < COUNT_OF(symbols); i++)
    if (text_after(rest, symbols[i]))
      return (size_t)(rest - at) + strlen(symbols[i]);
  return 0;
}

// "std::vector<int>::emplace_back<int &>" becomes "std::vector<>::emplace_back<>".
static const char *without_arguments(struct buffer *out, const char *name) {
  size_t angles = 0, parentheses = 0;
  out->length = 0;
  for (const char *at = name; *at;) {
    size_t length = strcspn(at, "<>()o-");
    length = length ? length : text_after(at, "->") ? 2 : operator_length(at);
    bool is_outside = !angles;
    if (!length) {
      length = 1;
      parentheses += *at == '(';
      parentheses -= *at == ')' && parentheses;
      angles += *at == '<' && !parentheses;
      angles -= *at == '>' && !parentheses && angles;
    }
    if (is_outside || !angles)
      buffer_append(out, at, length);
    at += length;
  }
  return angles ? name : buffer_string(out);
}

static int64_t name_header(struct folder *folder, const char *path) {
  const struct job *job = folder->job;
  uint64_t key = map_hash_string(path, job ? map_hash_string(job->directory, 0) : 0);
  int64_t id = (int64_t)map_get(&folder->traces->headers, key);
  if (id)
    return id;
  SCOPED(arena) arena = {0};
  id = store_add_frontend_name(
      folder->store, job ? job_shown_path(&arena, job, sources_locate(&arena, job->directory, path))
                         : traces_shown_path(&arena, store_root(folder->store), path));
  map_put(&folder->traces->headers, key, (uint64_t)id);
  return id;
}

static struct name_ids name_event(struct folder *folder, const struct trace_event *event) {
  const char *text = folder->trace->texts.items[event->detail];
  struct name_ids *ids = &folder->ids[event->detail];
  if (!ids->name && event->name == TRACE_SOURCE)
    ids->name = ids->set = name_header(folder, text);
  else if (!ids->name)
    *ids = (struct name_ids){
        store_add_frontend_name(folder->store, text),
        store_add_frontend_name(folder->store, without_arguments(&folder->text, text))};
  return *ids;
}

static size_t add_to_row(struct folder *folder, enum frontend_kind kind, int64_t name,
                         int64_t parent, const struct trace_event *event) {
  uint64_t key = map_hash(&name, sizeof name, (uint64_t)parent);
  uint64_t number = VECTOR_INTERN(&folder->times.rows[kind], &folder->rows[kind], key,
                                  (struct frontend_record){.name = name, .parent = parent});
  struct frontend_record *row = &folder->times.rows[kind].items[number - 1];
  add_wrapping(&row->total_ns, event ? event->wall_ns : 0);
  row->count += event != NULL;
  return number - 1;
}

static void enter(struct folder *folder, const struct trace_event *event) {
  struct frame outside = {.left_ns = event->wall_ns};
  struct frame *parent = folder->stack.count ? VECTOR_LAST(&folder->stack) : &outside;
  struct name_ids ids = name_event(folder, event);
  struct frame frame = {event->start_ns,
                        event->wall_ns < parent->left_ns ? event->wall_ns : parent->left_ns,
                        event->name == TRACE_SOURCE ? FRONTEND_HEADERS : FRONTEND_INSTANTIATIONS,
                        ids.name, .set = ids.set};
  parent->left_ns -= frame.left_ns;
  frame.row = add_to_row(folder, frame.kind, ids.name, parent->name, event);
  if (frame.kind == FRONTEND_INSTANTIATIONS) {
    // A template that instantiates itself is counted once, at the outermost.
    uint64_t open = map_get(&folder->open_sets, (uint64_t)ids.set);
    frame.set_row =
        add_to_row(folder, FRONTEND_TEMPLATE_SETS, ids.set, parent->set, open > 1 ? NULL : event);
    map_put(&folder->open_sets, (uint64_t)ids.set, open ? open + 1 : 2);
  }
  VECTOR_PUSH(&folder->stack, frame);
}

static void leave(struct folder *folder) {
  const struct frame *frame = &folder->stack.items[--folder->stack.count];
  add_wrapping(&folder->times.rows[frame->kind].items[frame->row].self_ns, frame->left_ns);
  if (frame->kind != FRONTEND_INSTANTIATIONS)
    return;
  add_wrapping(&folder->times.rows[FRONTEND_TEMPLATE_SETS].items[frame->set_row].self_ns,
               frame->left_ns);
  map_put(&folder->open_sets, (uint64_t)frame->set,
          map_get(&folder->open_sets, (uint64_t)frame->set) - 1);
}

void trace_store_frontend(struct traces *traces, struct store *store,
                          const struct time_trace *trace, const struct job *job, int64_t process) {
  struct folder folder = {traces, store, trace, job,
                          .ids = memory_allocate(trace->texts.count, sizeof *folder.ids)};
  VECTOR_FOR_EACH(event, &trace->others)
    if (event->name == TRACE_FRONTEND)
      add_wrapping(&folder.times.total_ns, event->wall_ns);
  for (size_t i = trace->frontend.count; i-- > 0;) {
    const struct trace_event *event = &trace->frontend.items[i];
    while (folder.stack.count && event->start_ns < VECTOR_LAST(&folder.stack)->start_ns)
      leave(&folder);
    enter(&folder, event);
  }
  while (folder.stack.count)
    leave(&folder);
  trace_add_declarations(&folder.times, store, trace, job);
  store_add_frontend(store, process, &folder.times);
  for (int kind = 0; kind < FRONTEND_KINDS; kind++) {
    VECTOR_FREE(&folder.times.rows[kind]);
    map_free(&folder.rows[kind]);
  }
  map_free(&folder.open_sets);
  VECTOR_FREE(&folder.stack);
  buffer_free(&folder.text);
  free(folder.ids);
}
