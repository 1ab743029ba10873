#include "front/lsp/answers.h"

#include "ask/question.h"
#include "base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// ---- In the child. It sends a list of values, each as its struct and then its text, if it has
// one: the number of rows, the error or null, the rows, and the warnings.

static bool has_text(const struct value *value) {
  return value->type == VALUE_TEXT || value->type == VALUE_JSON;
}

static void pack_value(struct buffer *out, struct value value) {
  buffer_append(out, &value, sizeof value);
  if (has_text(&value))
    buffer_append(out, value.text, strlen(value.text) + 1);
}

struct row_packer {
  struct row_sink sink;
  const char *const *keys;
  VECTOR(size_t) columns; // for each key; SIZE_MAX if there is none
  int64_t count;
  struct buffer bytes;
};

static void find_columns(struct row_sink *sink, const struct column *columns, size_t count) {
  struct row_packer *packer = (struct row_packer *)sink;
  for (const char *const *key = packer->keys; *key; key++) {
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
      found = strcmp(columns[i].key, *key) == 0 ? i : found;
    VECTOR_PUSH(&packer->columns, found);
  }
}

static void pack_row(struct row_sink *sink, const struct value *values) {
  struct row_packer *packer = (struct row_packer *)sink;
  packer->count++;
  VECTOR_FOR_EACH(column, &packer->columns)
    pack_value(&packer->bytes, *column == SIZE_MAX ? (struct value){0} : values[*column]);
}

// The process inherits the open recording, which is sound because nothing writes to it.
_Noreturn static void answer_and_exit(const struct query *query, int pipe) {
  signal(SIGTERM, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (!query->activity)
    subprocess_forbid("the language server compiles only for a code action");
  struct error error = {0};
  struct request request = {question_find(query->question),    .database = query->database,
                            .databases[NEW] = query->database, .knows_warnings = true,
                            .known_cost = query->cost,         .error = &error};
  for (const char *const *argument = query->arguments; *argument; argument += 2)
    request_add(&request, argument[0], argument[1]);
  struct row_packer packer = {{find_columns, pack_row}, .keys = query->keys};
  bool answered = question_check(&request) && question_answer(&request, &packer.sink);

  struct buffer out = {0};
  pack_value(&out, value_integer(answered ? packer.count : 0));
  pack_value(&out, value_text(answered ? NULL : error.message));
  buffer_append(&out, packer.bytes.bytes, answered ? packer.bytes.length : 0);
  VECTOR_FOR_EACH(warning, &request.notes.warnings)
    pack_value(&out, value_text(*warning));
  FILE *stream = fdopen(pipe, "w");
  _exit(stream && fwrite(out.bytes, out.length, 1, stream) == 1 && fclose(stream) == 0
            ? EXIT_SUCCESS
            : EXIT_FAILURE);
}

// ---- In the server

static struct value unpack_value(const char **at) {
  struct value value;
  memcpy(&value, *at, sizeof value);
  *at += sizeof value;
  if (has_text(&value)) {
    value.text = *at;
    *at += strlen(*at) + 1;
  }
  return value;
}

static void unpack(struct answer *answer) {
  const char *at = answer->bytes.bytes, *end = at + answer->bytes.length;
  answer->row_count = (size_t)unpack_value(&at).integer;
  answer->error = value_as_text(unpack_value(&at));
  while (answer->values.count < answer->row_count * answer->key_count)
    VECTOR_PUSH(&answer->values, unpack_value(&at));
  while (at < end)
    VECTOR_PUSH(&answer->warnings, unpack_value(&at).text);
}

static uint64_t key_of(const struct query *query) {
  const void *pointers[] = {query->database, query->owner, (const void *)query->keys};
  uint64_t key = map_hash((const void *)pointers, sizeof pointers, 0);
  for (const char *const *argument = query->arguments; *argument; argument++)
    key = map_hash_string(*argument, key);
  return map_hash_string(query->question, key);
}

struct answer *answers_find(const struct answers *answers, const struct query *query) {
  uint64_t key = key_of(query);
  VECTOR_FOR_EACH(answer, &answers->all)
    if ((*answer)->key == key && !(*answer)->is_forgotten)
      return *answer;
  return NULL;
}

struct answer *answers_ask(struct answers *answers, const struct query *query) {
  struct answer *answer = answers_find(answers, query);
  if (answer)
    return answer;
  answer = memory_allocate(1, sizeof *answer);
  *answer = (struct answer){*query, .key = key_of(query)};
  for (const char **argument = answer->query.arguments; *argument; argument++)
    *argument = arena_string(&answer->arena, *argument);
  answer->query.activity = arena_string(&answer->arena, query->activity);
  while (query->keys[answer->key_count])
    answer->key_count++;
  VECTOR_PUSH(&answers->all, answer);
  return answer;
}

static void start(struct answers *answers, struct answer *answer) {
  int ends[2] = {-1, -1};
  answer->pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
  if (answer->pid == 0)
    answer_and_exit(&answer->query, ends[1]);
  if (answer->pid < 0) {
    answer->error = arena_format(&answer->arena, "cannot start a process: %s", strerror(errno));
    close(ends[0]);
  }
  close(ends[1]);
  answer->pipe = ends[0];
  answer->state = answer->pid < 0 ? ANSWER_READY : ANSWER_RUNNING;
  answers->listener(answers->listener_data, answer);
}

size_t answers_start(struct answers *answers, struct pollfd pipes[MOST_RUNNING_ANSWERS]) {
  size_t count = 0;
  bool is_compiling = false;
  for (int starts = false; starts <= true; starts++) // first list those that run already
    for (size_t i = answers->all.count; i-- > 0 && count < MOST_RUNNING_ANSWERS;) {
      struct answer *answer = answers->all.items[i];
      if (answer->state != (starts ? ANSWER_QUEUED : ANSWER_RUNNING) ||
          (is_compiling && answer->query.activity))
        continue;
      if (starts)
        start(answers, answer);
      if (answer->state != ANSWER_RUNNING)
        continue;
      is_compiling |= answer->query.activity != NULL;
      pipes[count++] = (struct pollfd){answer->pipe, .events = POLLIN};
    }
  return count;
}

static void finish(struct answers *answers, struct answer *answer) {
  int status = -1;
  close(answer->pipe);
  waitpid(answer->pid, &status, 0);
  if (status == 0)
    unpack(answer);
  else
    answer->error = arena_format(&answer->arena, "the process for the question '%s' failed%s%s",
                                 answer->query.question, WIFSIGNALED(status) ? ": " : "",
                                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
  answer->state = ANSWER_READY;
  answers->listener(answers->listener_data, answer);
}

static void free_forgotten(struct answers *answers) {
  size_t kept = 0;
  VECTOR_FOR_EACH(each, &answers->all) {
    struct answer *answer = *each;
    if (!answer->is_forgotten || answer->state == ANSWER_RUNNING) {
      answers->all.items[kept++] = answer;
      continue;
    }
    VECTOR_FREE(&answer->values);
    VECTOR_FREE(&answer->warnings);
    buffer_free(&answer->bytes);
    arena_free(&answer->arena);
    free(answer);
  }
  answers->all.count = kept;
}

static void receive(struct answers *answers, struct answer *answer) {
  enum { PIECE = 64 << 10 };
  ssize_t got = read(answer->pipe, buffer_reserve(&answer->bytes, PIECE), PIECE);
  if (got > 0)
    answer->bytes.length += (size_t)got;
  else if (got == 0 || errno != EINTR)
    finish(answers, answer);
}

void answers_receive(struct answers *answers, const struct pollfd *pipes, size_t count) {
  for (const struct pollfd *pipe = pipes; pipe < pipes + count; pipe++)
    VECTOR_FOR_EACH(answer, &answers->all)
      if (pipe->revents && (*answer)->state == ANSWER_RUNNING && (*answer)->pipe == pipe->fd)
        receive(answers, *answer);
  free_forgotten(answers);
}

// On SIGTERM, the child removes its scratch folder, and the compiler that it runs ends with it.
static void forget(struct answer *answer) {
  answer->is_forgotten = true;
  if (answer->state == ANSWER_RUNNING)
    kill(answer->pid, SIGTERM);
}

void answers_forget(struct answers *answers, const void *thing) {
  VECTOR_FOR_EACH(answer, &answers->all) {
    const struct query *query = &(*answer)->query;
    if (*answer == thing || query->database == thing || query->owner == thing ||
        query->cost == thing)
      forget(*answer);
  }
  free_forgotten(answers);
}

void answers_free(struct answers *answers) {
  VECTOR_FOR_EACH(answer, &answers->all) {
    forget(*answer);
    if ((*answer)->state == ANSWER_RUNNING)
      finish(answers, *answer);
  }
  free_forgotten(answers);
  VECTOR_FREE(&answers->all);
}
