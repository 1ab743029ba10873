// Handing the recorder's events to each session's subscriber, and to its timing report.
#include "capture/api/api.h"

#include <stdlib.h>
#include <string.h>

enum {
  ALL_KINDS = OPTSCOPE_EVENT_PASS | OPTSCOPE_EVENT_REMARK | OPTSCOPE_EVENT_FUNCTION |
              OPTSCOPE_EVENT_INSTRUCTION
};

// Held for reading while a subscriber runs. So after unsubscribing returns, it is not running.
static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static optscope_session *sessions;
static _Thread_local bool is_sending;

optscope_status subscribers_check_call(const optscope_session *session) {
  if (!session)
    return api_fail(OPTSCOPE_MISUSE, "the session is null");
  return is_sending ? api_fail(OPTSCOPE_MISUSE, "a subscriber must not call optscope")
                    : OPTSCOPE_OK;
}

static struct time_row *add_row(struct timing *timing, uint64_t key,
                                const struct optscope_event *event) {
  if (timing->count == timing->capacity) {
    size_t capacity = 2 * timing->capacity + 64;
    struct time_row *rows = realloc(timing->rows, capacity * sizeof *rows);
    if (!rows)
      return NULL;
    timing->rows = rows;
    timing->capacity = capacity;
  }
  char *name = strdup(event->pass);
  if (!name || !map_try_put(&timing->numbers, key, timing->count + 1)) {
    free(name);
    return NULL;
  }
  timing->rows[timing->count] = (struct time_row){name, 0, event->is_analysis};
  return &timing->rows[timing->count++];
}

static void add_time(struct timing *timing, const struct optscope_event *event) {
  uint64_t key = map_hash_string(event->pass, 0);
  pthread_mutex_lock(&timing->mutex);
  uint64_t number = map_get(&timing->numbers, key);
  struct time_row *row = number ? &timing->rows[number - 1] : add_row(timing, key, event);
  if (row)
    row->self_ns += event->self_ns;
  timing->incomplete |= !row;
  pthread_mutex_unlock(&timing->mutex);
}

static void reset(struct timing *timing) {
  for (size_t i = 0; i < timing->count; i++)
    free((void *)timing->rows[i].name);
  free(timing->rows);
  map_free(&timing->numbers);
  timing->rows = NULL;
  timing->count = timing->capacity = 0;
  timing->incomplete = false;
}

static void send(const struct optscope_event *event) {
  if (is_sending) // a subscriber is using LLVM itself
    return;
  is_sending = true;
  pthread_rwlock_rdlock(&lock);
  for (optscope_session *session = sessions; session; session = session->next) {
    if (session->is_timing && event->kind == OPTSCOPE_EVENT_PASS)
      add_time(&session->timing, event);
    if (session->kinds & event->kind)
      session->subscriber(event, session->data);
  }
  pthread_rwlock_unlock(&lock);
  is_sending = false;
}

static void observe_and_unlock(const struct embedding *embedding) {
  unsigned kinds = 0;
  for (const optscope_session *session = sessions; session; session = session->next)
    kinds |= session->kinds | (session->is_timing ? OPTSCOPE_EVENT_PASS : 0);
  embedding->observe(kinds, send);
  pthread_rwlock_unlock(&lock);
}

void subscribers_add(optscope_session *session) {
  pthread_mutex_init(&session->timing.mutex, NULL);
  pthread_rwlock_wrlock(&lock);
  session->next = sessions;
  sessions = session;
  pthread_rwlock_unlock(&lock);
}

void subscribers_remove(optscope_session *session) {
  pthread_rwlock_wrlock(&lock);
  optscope_session **link = &sessions;
  while (*link != session)
    link = &(*link)->next;
  *link = session->next;
  observe_and_unlock(session->llvm.embedding);
  reset(&session->timing);
  pthread_mutex_destroy(&session->timing.mutex);
}

EXPORTED optscope_status optscope_subscribe(optscope_session *session, unsigned kinds,
                                            optscope_subscriber *subscriber, void *data) {
  optscope_status status = subscribers_check_call(session);
  if (status)
    return status;
  if ((kinds & ~ALL_KINDS) || (kinds && !subscriber))
    return api_fail(OPTSCOPE_MISUSE, "`kinds` has an unknown bit, or `subscriber` is null");
  pthread_rwlock_wrlock(&lock);
  session->kinds = kinds;
  session->subscriber = subscriber;
  session->data = data;
  observe_and_unlock(session->llvm.embedding);
  return OPTSCOPE_OK;
}

EXPORTED optscope_status optscope_start_pass_timing(optscope_session *session) {
  optscope_status status = subscribers_check_call(session);
  if (status)
    return status;
  pthread_rwlock_wrlock(&lock);
  if (session->is_timing)
    status = api_fail(OPTSCOPE_TIMING_ALREADY_STARTED, "pass timing has been started already");
  session->is_timing = true;
  observe_and_unlock(session->llvm.embedding);
  return status;
}

// NULL if memory ran out.
static char *write_report(struct timing *timing) {
  char *report = NULL;
  size_t length;
  FILE *out = timing->incomplete ? NULL : open_memstream(&report, &length);
  if (!out)
    return NULL;
  time_report_write(out, timing->rows, timing->count);
  bool failed = ferror(out);
  if (fclose(out) == 0 && !failed)
    return report;
  free(report);
  return NULL;
}

EXPORTED optscope_status optscope_finish_pass_timing(optscope_session *session, char **report) {
  if (!report)
    return api_fail(OPTSCOPE_MISUSE, "the `report` argument is null");
  *report = NULL;
  optscope_status status = subscribers_check_call(session);
  if (status)
    return status;
  pthread_rwlock_wrlock(&lock);
  if (!session->is_timing)
    status = api_fail(OPTSCOPE_TIMING_NOT_STARTED, "pass timing has not been started");
  else if (!(*report = write_report(&session->timing)))
    status = api_fail(OPTSCOPE_SYSTEM_FAILED, "out of memory");
  session->is_timing = false;
  reset(&session->timing);
  observe_and_unlock(session->llvm.embedding);
  return status;
}
