// Questions about two recordings.
#include "ask/diff.h"
#include "ask/files.h"
#include "formats/ir_diff.h"
#include "front/http/question.h"

bool answer_diff(struct question *question) {
  struct database *const *databases = question->exhibition->databases;
  struct comparison comparison;
  bool answered = comparison_open(&comparison, databases[OLD], databases[NEW], &question->error) &&
                  query_diff(&comparison, question_limit(question),
                             question_table(question, "rows", " key clock "), &question->notes,
                             &question->error);
  comparison_free(&comparison);
  return answered;
}

bool answer_parting(struct question *question) {
  struct history_request request;
  struct buffer first_diff = {0};
  bool answered =
      question_history(question, &request) &&
      query_diff_function(question->exhibition->databases, &request, 0,
                          question_table(question, "rows", " function symbol key module diff "),
                          &first_diff, &question->notes, &question->error);
  buffer_free(&first_diff);
  return answered;
}

// Which line of a source file in NEW each line in OLD is.
bool answer_line_pairs(struct question *question) {
  const char *file = question_text(question, "file");
  VECTOR(uint64_t) hashes[SIDES] = {0};
  struct buffer text = {0};
  bool read = file || error_set(&question->error, "no file was named");
  for (enum side side = OLD; read && side < SIDES; side++) {
    read = query_file_text(question->exhibition->databases[side], file, &text, &question->error);
    const char *at = buffer_string(&text), *end = at + text.length;
    while (read && at < end) {
      const char *stop = memchr(at, '\n', (size_t)(end - at));
      size_t length = (size_t)((stop ? stop : end) - at);
      VECTOR_PUSH(&hashes[side], map_hash(at, length - (length && at[length - 1] == '\r'), 0));
      at = stop ? stop + 1 : end;
    }
  }
  if (read)
    question_put_partners(
        question,
        ir_match_lines(hashes[OLD].items, hashes[OLD].count, hashes[NEW].items, hashes[NEW].count),
        hashes[OLD].count);
  VECTOR_FREE(&hashes[OLD]);
  VECTOR_FREE(&hashes[NEW]);
  buffer_free(&text);
  return read;
}
