// The user's sources with some changes made. A rewrite reads the loop's syntax tree, and says which
// text is to replace what. The draft then parses the result, so the next rewrite builds on it.
#pragma once

#include "advise/verdict.h"
#include "model/tree.h"

// A marker that a rewrite puts in its new text, right before the keyword of each loop that is now
// meant to be optimized, or before a statement that calls such a loop in a library.
#define THE_LOOP "\1"

struct draft {
  struct verdict *verdict;

  // What a rewrite reads. Each is from the text as the earlier changes left it.
  const struct source *source; // of the verdict's place
  struct node site;            // the smallest node at the place where the verdict is shown
  struct node loop;            // none for a call, or for a library's loop that the user only calls

  // What a rewrite may set.
  const char *subject; // for {} in its remedy's texts
  const char *promise; // one that it needs for this loop, besides its remedy's
  bool changes_floats; // likewise

  splice_list splices;  // that are yet to be made
  VECTOR(size_t) loops; // where they start in `source`
  size_t site_at;
  VECTOR(struct draft_version *) versions; // in the order in which they were made
  struct map names;                        // that draft_new_name() has given in this run
  bool is_rewritten;
};

// A draft without changes. The verdict must have been explained.
struct draft draft_of(struct verdict *verdict);
void draft_free(struct draft *draft);

// Makes changes to the recorded texts, in any file. Call it before any rewrite.
void draft_splice(struct draft *draft, const struct splice *splices, size_t count);

// Runs `rewrite` on each of the draft's loops, or once if it has none, and makes the changes of
// each run that returns true. False if there was none.
bool draft_rewrite(struct draft *draft, bool (*rewrite)(struct draft *draft));

// ---- For rewrites. New text has "\n" between its lines, and starts at the left margin. Its lines
// get the indentation and the line ending of the place where they go. All strings live in the
// verdict's arena.

#define DRAFT_TEXT(draft, ...) arena_format(&(draft)->verdict->arena, __VA_ARGS__)

// The spans of one rewrite must not overlap.
void draft_replace(struct draft *draft, struct span span, const char *text);
void draft_insert(struct draft *draft, size_t at, const char *text);

// Puts a line above the one that holds `at`. If other code comes before `at`, breaks the line
// there.
void draft_insert_line(struct draft *draft, size_t at, const char *line);

// Copies a span of the source as new text, and applies the `substitutes` (which may be NULL) that
// lie in it. Of two that overlap, the one that starts first, or else the longer, wins.
const char *draft_quote(struct draft *draft, struct span span, const splice_list *substitutes);

// New text moved right by one level, as the file indents.
const char *draft_indent(struct draft *draft, const char *text);

// A name for a new variable: `wish`, or "wish_2" and so on if the file or this draft uses it.
const char *draft_new_name(struct draft *draft, const char *wish);

// ---- Reading the result

// The last text of each file that was changed, by a number from 0; NULL after the last.
const struct source *draft_changed_source(const struct draft *draft, size_t number);

// Where an offset in such a text was in the recorded one. New text maps to what it replaced.
size_t draft_offset_before(const struct draft *draft, const struct source *changed, size_t at);

// Whether an offset in `draft->source` is in the verdict's loop, or in a loop that replaced it.
bool draft_is_in_loop(const struct draft *draft, size_t at);

// The lines of `draft->source` from the first of those loops to the last, or else that of the site.
struct line_range draft_lines(const struct draft *draft);

// Appends all changes as splices of whole lines in the recorded texts.
void draft_list_splices(const struct draft *draft, splice_list *splices);
