//   DIGEST_MISSES = is before link + 2 * is at link, site...
//   site          = key, outcome, role, [prospect, weight, hotness + 1], count, (identity,
//   copies)...
//
// It has the candidates in their order, and then the module's other missed sites in the user's
// code. Those are no rows, but their copies count if another module has the site as a candidate.
#include "ask/why_digests.h"

#include "base/sorted.h"
#include "model/hotness.h"
#include "model/remark_rank.h"

enum { BEFORE_LINK = 1, AT_LINK = 2 };
enum role { NO_CANDIDATE, CANDIDATE, SIDE_COPY, ROLES };

// ---- Making

static void add_site(struct digest_update *update, const struct sites *sites,
                     const struct site *site, const struct candidate *candidate) {
  digest_add_hash(update, site_key(sites_copy(sites, site->first_copy)));
  digest_add_number(update, site->outcome);
  if (candidate)
    DIGEST_ADD_NUMBERS(update, candidate->is_side_copy ? SIDE_COPY : CANDIDATE, candidate->prospect,
                       candidate->weight, (uint64_t)candidate->figures.hotness + 1);
  else
    digest_add_number(update, NO_CANDIDATE);
  SCOPED_LIST(copies_by_function) functions = {0};
  sites_list_copies(sites, site, &functions);
  digest_add_number(update, functions.count);
  VECTOR_FOR_EACH(function, &functions) {
    digest_add_hash(update, function->identity);
    digest_add_number(update, (uint64_t)function->count);
  }
}

void why_digests_store(struct digest_update *update, int64_t module, const struct sites *sites,
                       const candidate_list *candidates) {
  SCOPED_MEMORY bool *is_added = memory_allocate(sites->all.count, sizeof *is_added);
  SCOPED(map) own_files = {0}; // 1 + whether it is the user's
  digest_add_number(update, sites->is_before_link ? BEFORE_LINK : sites->is_at_link ? AT_LINK : 0);
  VECTOR_FOR_EACH(candidate, candidates) {
    add_site(update, sites, &sites->all.items[candidate->copy.site - 1], candidate);
    is_added[candidate->copy.site - 1] = true;
  }
  VECTOR_FOR_EACH(site, &sites->all) {
    uint32_t file = sites_copy(sites, site->first_copy)->file;
    if (outcome_is_miss(site->outcome) && !is_added[site - sites->all.items] &&
        MAP_CACHED(&own_files, file,
                   1 + !remark_file_is_foreign(remark_reader_file(sites->places.reader, file))) > 1)
      add_site(update, sites, site, NULL);
  }
  digest_store(update, DIGEST_MISSES, module, module);
}

// ---- Reading

enum { BYTES_OF_A_FUNCTION = 9 }; // at least

// Reads a site up to its functions, and returns how many it has.
static size_t read_site(struct digest *digest, struct ranked_miss *miss, enum role *role) {
  *miss = (struct ranked_miss){digest_hash(digest), .module = digest->module};
  miss->outcome = (uint8_t)digest_index(digest, OUTCOME_NOT_INLINED + 1);
  *role = (enum role)digest_index(digest, ROLES);
  if (*role) {
    miss->is_side_copy = *role == SIDE_COPY;
    miss->prospect = (uint8_t)digest_number(digest);
    miss->weight = (uint8_t)digest_number(digest);
    miss->hotness = (int64_t)(digest_number(digest) - 1);
  }
  return digest_index(digest, cursor_left(&digest->data) / BYTES_OF_A_FUNCTION + 1);
}

static void skip_functions(struct digest *digest, size_t count) {
  for (; count; count--) {
    digest_hash(digest);
    digest_number(digest);
  }
}

// As add_candidate() and is_wanted() in why.c do.
static void gather(struct database *database, const struct why_request *request, bool has_link,
                   struct first_misses *misses) {
  SCOPED(map) numbers = {0};
  for (struct digest digest = {database, .kind = DIGEST_MISSES}; digest_next(&digest);) {
    bool is_before_link = digest_number(&digest) == BEFORE_LINK;
    while (digest_has_more(&digest) && !(has_link && is_before_link)) {
      struct ranked_miss miss;
      enum role role;
      skip_functions(&digest, read_site(&digest, &miss, &role));
      if (!role ||
          (miss.outcome == OUTCOME_NOT_INLINED ? request->loops_only : request->calls_only))
        continue;
      miss.order = (uint32_t)misses->all.count;
      struct ranked_miss *kept = VECTOR_FIND_OR_PUSH(&misses->all, &numbers, miss.key, miss);
      miss.order = kept->order;
      if (miss.hotness > kept->hotness ||
          (miss.hotness == kept->hotness && kept->is_side_copy && !miss.is_side_copy))
        *kept = miss;
    }
  }
}

// As by_rank() in why.c, where there are no samples.
DEFINE_ORDER(by_promise, struct ranked_miss, DOWN(hotness), DOWN(prospect), UP(outcome),
             DOWN(weight))
DEFINE_ORDER(by_rank, struct ranked_miss, by_promise(a, b), DOWN(copies), UP(order))

// Drops the misses that cannot be among the first, whatever their copies.
static void keep_contenders(struct first_misses *misses, size_t limit) {
  if (misses->all.count <= limit)
    return;
  SCOPED_VECTOR(struct ranked_miss) best = {0};
  VECTOR_APPEND(&best, &misses->all);
  VECTOR_KEEP_FIRST(&best, limit, by_promise);
  size_t kept = 0;
  VECTOR_FOR_EACH(miss, &misses->all)
    if (by_promise(miss, VECTOR_LAST(&best)) <= 0)
      misses->all.items[kept++] = *miss;
  misses->all.count = kept;
}

// As sites_count_copies() does. A miss before an LTO link counts only if the link says nothing of
// its place. Returns false if that matters, and is not known because the link did not miss there.
static bool count_copies(struct database *database, bool has_link, struct first_misses *misses) {
  SCOPED(map) numbers = {0}, counted = {0}, before_link = {0};
  VECTOR_FOR_EACH(miss, &misses->all)
    map_put(&numbers, miss->key, (uint64_t)(miss - misses->all.items) + 1);
  for (struct digest digest = {database, .kind = DIGEST_MISSES}; digest_next(&digest);) {
    uint64_t phase = digest_number(&digest);
    while (digest_has_more(&digest)) {
      struct ranked_miss site;
      enum role role;
      size_t functions = read_site(&digest, &site, &role);
      struct ranked_miss *miss = VECTOR_FIND(&misses->all, &numbers, site.key);
      if (!miss || (has_link && phase == BEFORE_LINK)) {
        if (miss)
          map_add(&before_link, site.key);
        skip_functions(&digest, functions);
        continue;
      }
      miss->is_at_link |= phase == AT_LINK;
      for (; functions; functions--) {
        bool is_first = map_add(&counted, map_mix(site.key, digest_hash(&digest)));
        miss->copies += (int64_t)digest_index(&digest, INT32_MAX) * is_first;
      }
    }
  }
  bool is_known = true;
  VECTOR_FOR_EACH(miss, &misses->all) {
    miss->copies = MAX(miss->copies, 1);
    is_known &= miss->is_at_link || !map_get(&before_link, miss->key);
  }
  return is_known;
}

bool why_digests_choose(struct database *database, const struct why_request *request, bool has_link,
                        size_t limit, struct first_misses *first) {
  if (!limit || !digests_cover_remarks(database) || hotness_total(database) > 0)
    return false;
  gather(database, request, has_link, first);
  size_t count = first->all.count;
  keep_contenders(first, limit);
  if (!count_copies(database, has_link, first))
    return false;
  first->omitted = (int64_t)(count - VECTOR_KEEP_FIRST(&first->all, limit, by_rank));
  return true;
}
