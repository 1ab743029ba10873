#include "ask/digests.h"

#include "ask/why_digests.h"
#include "compare/equal_groups.h"
#include "model/frontend_ranking.h"
#include "model/remark_digests.h"
#include "model/symbol_words.h"
#include "store/function_rows.h"
#include "store/module_totals.h"

// The slowest come first, so that the threads end together.
digest_maker *const digest_makers[] = {
    why_digests_make,   equal_groups_make,     remark_digests_make, module_totals_make,
    function_rows_make, frontend_ranking_make, symbol_words_make,   NULL,
};
