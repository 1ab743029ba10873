// `remarks --by`: counts of remarks, by one of their properties.
#pragma once

#include "ask/question.h"

#define REMARK_GROUPINGS "pass name kind file function module"

size_t remark_group_columns(size_t by, struct column columns[MOST_QUESTION_COLUMNS]);
bool remark_groups_answer(struct request *request);
