// Choosing the first rows of `why` for a whole large recording from digests, which have each
// module's missed loops and calls with all that ranks them.
#pragma once

#include "ask/why.h"
#include "model/sites.h"
#include "store/digests.h"

// A site that may become a row.
struct candidate {
  struct site_copy copy; // the one to explain: the hottest, or else the first
  enum outcome outcome;
  int64_t module;
  struct why_figures figures;
  bool is_side_copy; // in a JIT's wrapper, or for a GPU: any other copy is better to explain
  unsigned prospect, weight; // see verdict_prospect() and remark_weight()
  size_t order;              // in which it was found
};

typedef VECTOR(struct candidate) candidate_list;

// The same for all copies of a site, in any module.
static inline uint64_t site_key(const struct site_copy *copy) {
  return copy->place_key + copy->outcome;
}

// A candidate as the digests know it.
struct ranked_miss {
  uint64_t key; // see site_key()
  int64_t module, hotness, copies;
  uint32_t order;
  uint8_t outcome, prospect, weight;
  bool is_side_copy, is_at_link;
};

struct first_misses {
  VECTOR(struct ranked_miss) all; // in their order
  int64_t omitted;
};

// For a request with no place, function or module. `has_link` tells whether any module is of an LTO
// link. Returns false if the digests cannot tell. Free `first->all` either way.
bool why_digests_choose(struct database *database, const struct why_request *request, bool has_link,
                        size_t limit, struct first_misses *first);

// Stores the digest of a module, from its sites and the candidates among them.
void why_digests_store(struct digest_update *update, int64_t module, const struct sites *sites,
                       const candidate_list *candidates);

// why.c
void why_digests_make(struct digest_update *update);
