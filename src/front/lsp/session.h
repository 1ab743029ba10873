// What the files of the language server share.
//
//   server.c      the main loop, and the requests that wait for an answer
//   client.c      the handshake, and messages to the user
//   recordings.c  finds the recordings, and notices when they change
//   documents.c   the editor's open files, each joined with its recorded text
//   sites.c       the loops and calls of a document, from the question `why`
//   hover.c, hints.c, lenses.c, actions.c   one for each request
//   edits.c       turns a patch into edits of the editor's buffers
#pragma once

#include "ask/saved.h"
#include "front/lsp/answers.h"
#include "front/lsp/lines.h"
#include "front/lsp/server.h"
#include "front/rpc/rpc.h"
#include "model/syntax.h"

struct recording {
  const char *path;
  uint64_t stamp; // changes when the file does
  int64_t modified_ns;
  enum { RECORDING_CLOSED, RECORDING_OPEN, RECORDING_UNREADABLE } state;
  struct database database;
  const char *root;
  int64_t samples; // in all

  // Only if it `is_prepared`.
  bool is_prepared;
  struct build_cost cost;
  const char *saved_paths[SAVED_COMMANDS];
  uint64_t saved_stamp;

  struct arena arena;
};

// How a document is known to a recording. All zeros if there is no recording.
struct recorded_file {
  struct recording *recording;
  const char *root;               // the folder here that the recording's paths are relative to
  const struct stored_file *file; // NULL if no remark points to it
  bool is_module;                 // it is compiled, and not only included
  struct source source;           // its `code` is NULL if the text was not stored
  struct lines lines;             // the same text
  uint32_t *map;                  // from lines_map(), or NULL until it is needed
  struct remark_reader reader;    // owns `file`
};

struct document {
  const char *uri, *path, *real_path;
  int64_t version; // UNKNOWN for a file that is not open in the editor
  struct lines lines;
  struct recorded_file recorded;
  struct arena arena;
};

struct client_abilities {
  enum position_encoding encoding;
  bool reads_markdown, refreshes_hints, refreshes_lenses, shows_progress;
  bool takes_versioned_edits, creates_files;
};

struct session {
  const struct lsp_options *options;
  struct rpc rpc;
  enum { SESSION_NEW, SESSION_RUNNING, SESSION_SHUT_DOWN } state;
  struct client_abilities client;
  string_list folders;                   // of the workspace
  VECTOR(struct recording *) recordings; // the newest first
  VECTOR(struct document *) documents;
  struct answers answers;
  VECTOR(struct waiting_request) waiting;
  bool has_news;   // the waiting requests are worth another attempt
  struct map told; // the hashes of the messages that were sent about the current recordings
  int64_t requests_sent;
  struct arena arena;
};

// One attempt to reply to a request about a document.
struct attempt {
  struct session *session;
  struct document *document;
  yajl_val params;
  struct buffer out;      // the result, or the items of one that is an array
  struct answer *missing; // if it is set, the request is tried again when more is known
  bool is_last;           // the reply is sent even if something is missing
  bool has_read[SAVED_COMMANDS];
  struct saved_answer saved[SAVED_COMMANDS]; // see attempt_saved()
  struct arena arena;
};

// ---- server.c

// The answer if it is ready. If not, it is asked for, and becomes the attempt's `missing`.
const struct answer *attempt_ask(struct attempt *attempt, const struct query *query);

// What `tune` or `why --build` last found for the document's recording. It may be empty.
const struct saved_answer *attempt_saved(struct attempt *attempt, enum saved_command command);

void attempt_free(struct attempt *attempt);

// Starts an object in an array: the attempt's result, or any other.
static inline void open_list_item(struct buffer *out) {
  buffer_append_string(out, out->length ? ", {" : "{");
}

// ---- client.c

void client_initialize(struct session *session, const struct rpc_message *message);
void client_change_folders(struct session *session, yajl_val params);

#define SHOW_COMMAND "optscope.showMessage" // takes a text
#define TRY_COMMAND "optscope.tryFixes"     // takes a document's URI, and a line of its buffer
void client_execute_command(struct session *session, const struct rpc_message *message);

// Asks the client to request its hints and lenses again.
void client_refresh(struct session *session);

// Shows that the process of an answer has started or ended, if it runs the compiler.
void client_show_progress(struct session *session, const struct answer *answer);

// Appends the member "command". It makes the server show `message` when the client runs it.
void append_message_command(struct buffer *out, const char *title, const char *message);

// A note goes to the client's log, and the others to the user. Each is sent once for a recording.
enum message_type { MESSAGE_ERROR = 1, MESSAGE_WARNING, MESSAGE_INFO, MESSAGE_NOTE };
void client_tell(struct session *session, enum message_type type, const char *format, ...)
    PRINTF_LIKE(3);

// ---- recordings.c

// Brings the list up to date. With `searches` it looks for new files, and else only at the known
// ones. Returns whether anything changed; the documents are then joined again.
bool recordings_update(struct session *session, bool searches);

// Whether `tune` or `why --build` has saved an answer since the last call. That may change the
// costs.
bool recordings_have_new_results(struct session *session);

// False if it cannot be read, which the user is told.
bool recording_open(struct session *session, struct recording *recording);

// Reads what all questions about an open recording share, and tells the user its warnings.
void recording_prepare(struct session *session, struct recording *recording);

void recordings_drop_all(struct session *session);

// ---- documents.c

// NULL unless it names a file on this machine.
const char *uri_to_path(struct arena *arena, const char *uri);

struct document *document_find(const struct session *session, const char *uri);

// The notifications. document_open() gives NULL for what is not a file.
struct document *document_open(struct session *session, yajl_val params);
void document_change(struct session *session, struct document *document, yajl_val params);
void document_close(struct session *session, struct document *document);

// Makes a document, without text, of a file that the editor has not opened.
void document_start(struct document *document, const char *path);
void document_free(struct document *document);

// Looks for the document in the recordings, and fills in `recorded`.
void document_join(struct session *session, struct document *document);

// Whether a path, as the document's recording has it, is the document's.
bool document_has_path(const struct document *document, const char *shown);

// Whether a saved result is about a line of the document.
bool document_is_subject(const struct document *document, const struct saved_result *result);

// Where a line of the recorded text, counted from 1, is now, counted from 0; or LINE_GONE.
uint32_t document_line(struct document *document, int64_t recorded_line);

// Whether these recorded lines are all still there, with nothing between them.
bool document_keeps_lines(struct document *document, struct line_range recorded);

// ---- sites.c

// The columns of `why` that the server reads.
// clang-format off
#define SITE_KEY_LIST(X)                                                                           \
  X(SITE_LINE, "line") X(SITE_COLUMN, "column") X(SITE_FUNCTION, "function")                       \
  X(SITE_CALLEE, "callee") X(SITE_LIBRARY, "library") X(SITE_OUTCOME, "outcome")                   \
  X(SITE_CAUSE, "cause") X(SITE_CAUSE_KIND, "cause_kind") X(SITE_STATUS, "status")                 \
  X(SITE_ADVICE, "advice") X(SITE_PROMISE, "promise") X(SITE_HINT, "hint")                         \
  X(SITE_CAVEAT, "caveat") X(SITE_EDIT, "edit") X(SITE_PATCH, "patch") X(SITE_COPIES, "copies")    \
  X(SITE_SAMPLES, "samples") X(SITE_SAMPLES_OF, "samples_of") X(SITE_HOTNESS, "hotness")           \
  X(SITE_MODULE_ID, "module_id") X(SITE_PATCH_FOLDER, "patch_folder")
// clang-format on
#define KEY_NAME(name, key) name,
#define KEY_TEXT(name, key) key,
enum { SITE_KEY_LIST(KEY_NAME) };

// A document's loops and calls, the hottest misses first, with no fix tried. NULL if they are not
// ready, or if the document has no recorded text.
const struct answer *sites_of_document(struct attempt *attempt);

// The query that tries fixes for the calls on a recorded line, and for the loop around it.
struct query sites_trial(struct attempt *attempt, int64_t line);

static inline bool site_is(const struct value *site, int key, const char *text) {
  return site[key].type == VALUE_TEXT && strcmp(site[key].text, text) == 0;
}

// Whether it is a miss that a change in this module might cure.
bool site_is_missed(const struct value *site);

// That, or a vectorized loop that ran, whose flaws only a trial shows.
bool site_may_have_fix(const struct value *site);

bool site_is_hot(struct attempt *attempt, const struct value *site);

// Whether the recording is this user's own, so that the site's compile may be run again.
bool site_can_be_tried(const struct document *document, const struct value *site);

// The recorded lines of a loop, or the one of a call.
struct line_range site_lines(const struct document *document, const struct value *site);

// Whether the loop was edited, or a line of its function above it, such as that of the parameters.
bool site_was_edited(struct document *document, const struct value *site);

// The part of the document's `line` that stands for the site: a callee's name, or a loop's header.
struct slice site_text(const struct document *document, const struct value *site, uint32_t line);

// As in "not vectorized".
const char *site_outcome(struct arena *arena, const struct value *site);

// As in "41% of samples"; NULL if the recording has no profile.
const char *site_heat(struct attempt *attempt, const struct value *site);

// ---- The requests

void reply_hover(struct attempt *attempt);
void reply_hints(struct attempt *attempt);
void reply_lenses(struct attempt *attempt);
void reply_actions(struct attempt *attempt);

// actions.c. Starts to try fixes for a line of the buffer, and does not wait for the result.
void trial_start(struct attempt *attempt, int64_t line);

// Tells the user how a trial has ended, unless the menu of code actions is about to show its fix.
void trial_report(struct session *session, const struct answer *trial);

// hover.c. Appends a MarkupContent that describes these sites.
void append_site_descriptions(struct attempt *attempt, const struct value *const *sites,
                              size_t count);

// ---- edits.c

typedef VECTOR(uint32_t) line_list;

struct patch_request {
  const char *text;
  const struct saved_result *saved; // that it is of; NULL if it is from `why`
  const char *folder;               // for one from `why`: where it applies, on the recorded machine
  int64_t site_line;                // the recorded line of the document that it is for, or 0
};

// Sets `out` to the WorkspaceEdit for a patch. False if a line that the patch replaces was edited.
// The lines of the document at which it changes something are appended to `changed_lines`.
bool edit_of_patch(struct attempt *attempt, const struct patch_request *patch, struct buffer *out,
                   line_list *changed_lines);
