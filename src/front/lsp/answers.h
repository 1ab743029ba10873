// The answers to questions (ask/question.h), kept for as long as their recording is open. Each is
// worked out in a process of its own, so that it holds up no other request, and can be stopped.
#pragma once

#include "base/buffer.h"
#include "model/cost.h"

#include <poll.h>
#include <sys/types.h>

struct query {
  struct database *database;
  const char *question;
  const char *arguments[8];      // names and values in turn, up to a NULL
  const char *const *keys;       // of the columns that are wanted; a constant list, up to a NULL
  const void *owner;             // see answers_forget(); may be NULL
  const struct build_cost *cost; // of the recording, for the questions that need it
  // If it runs the compiler: what to tell the user meanwhile. Only one such query runs at a time.
  const char *activity;
};

struct answer {
  struct query query;
  uint64_t key;
  enum { ANSWER_QUEUED, ANSWER_RUNNING, ANSWER_READY } state;

  // Once it is ready. After a failure, there is an `error` and no row.
  size_t row_count, key_count;
  VECTOR(struct value) values; // row by row
  string_list warnings;
  const char *error;

  bool was_missed;   // the server has replied to a request without it
  bool is_forgotten; // it is freed as soon as its process has ended
  pid_t pid;
  int pipe;
  struct buffer bytes; // from the process; the texts above point into them
  struct arena arena;
};

enum { MOST_RUNNING_ANSWERS = 4 };

// Set the listener, and zero the rest.
struct answers {
  // Is called when a process has started, and when it has ended.
  void (*listener)(void *data, struct answer *answer);
  void *listener_data;
  VECTOR(struct answer *) all; // the oldest first
};

// NULL if it has not been asked for.
struct answer *answers_find(const struct answers *answers, const struct query *query);

// The same, but queues the query if it is new. It copies the query's texts.
struct answer *answers_ask(struct answers *answers, const struct query *query);

// The values of a row, in the order of the query's `keys`. An unknown key gives nulls.
static inline const struct value *answer_row(const struct answer *answer, size_t index) {
  return answer->values.items + index * answer->key_count;
}

// Starts what may run now, the newest first. Returns the number of descriptors to wait for.
size_t answers_start(struct answers *answers, struct pollfd pipes[MOST_RUNNING_ANSWERS]);

// Reads from those that are ready.
void answers_receive(struct answers *answers, const struct pollfd *pipes, size_t count);

// Stops and drops every answer that is `thing`, or has it as its database, owner or cost.
void answers_forget(struct answers *answers, const void *thing);

// Stops all processes, and waits for them.
void answers_free(struct answers *answers);
