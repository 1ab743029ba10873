// The questions of the command line as tools of the Model Context Protocol: which of them a server
// offers, under what names, and with what schemas.
#pragma once

#include "ask/question.h"

// What the user has chosen for a server.
struct mcp_options {
  const char *recording;       // the one that -i names, or NULL
  enum question_effect allows; // ONLY_READS, COMPILES or RUNS_COMMANDS
};

// NULL for a question that is only a part of the viewer's page.
const char *tool_name(struct arena *arena, const struct question *question);

// The question of a tool such as "top", or "top_hot" for `top --hot`. NULL if there is none.
const struct question *tool_find(const char *name);

// The option of `optscope mcp` that the tool needs and that was not given. NULL if it is offered.
const char *tool_missing_option(const struct question *question, const struct mcp_options *options);

// Whether the tool must answer without the experiments that its command would make.
bool tool_skips_tries(const struct question *question, const struct mcp_options *options);

// Another page of a tool that runs commands would run them again, so its rows all come at once.
static inline bool tool_has_pages(const struct question *question) {
  return !question->has_no_rows && question->effect != RUNS_COMMANDS;
}

// The question's own parameters that the tool takes, and then those for the recording and the
// paging. The list is in the arena.
const struct parameter *tool_parameters(struct arena *arena, const struct question *question,
                                        const struct mcp_options *options);

// Appends the JSON array of all tools that are offered.
void tools_append(struct buffer *out, const struct mcp_options *options);
