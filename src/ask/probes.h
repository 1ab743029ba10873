// The pseudo probes of a binary: listing them, and what is wrong with them.
#pragma once

#include "base/buffer.h"
#include "binary/probe_inventory.h"
#include "model/rows.h"

struct probes_request {
  const char *function; // or NULL; selects its probes, and those inlined into it
  bool has_addresses;
  uint64_t first, last; // as objdump shows them; both are included
  size_t limit;         // 0 for all
  bool is_for_people;   // fewer columns, and text in place of lists
};

// With `is_for_people`, every cell is text or null, and already escaped for a terminal.
enum { PROBES_PEOPLE_COLUMNS = 7 };

extern const struct column probe_columns[12];
extern const struct column probe_descriptor_columns[9];
extern const struct column probe_problem_columns[7];
extern const struct column discriminator_columns[5];

// Lists probes by address. If the request's `text_form_data` is set, it points to a `size_t` that
// receives the total number of probes before the first row is sent.
void query_probes(const struct probe_set *set, const struct probes_request *request,
                  struct row_sink *sink, struct row_notes *notes);

// One row for each function and checksum, those with the most probes first.
void query_probe_descriptors(const struct probe_set *set, const struct probes_request *request,
                             struct row_sink *sink, struct row_notes *notes);

// One row for each problem, the gravest first. `other` is the binary or profile that the set should
// match, or NULL. Returns the number of problems.
size_t query_probe_problems(const struct probe_set *set, const struct probe_inventory *other,
                            const struct probes_request *request, struct row_sink *sink,
                            struct row_notes *notes);

// Decodes `value` in each discriminator encoding, and sends one row for each field.
void query_discriminator(uint32_t value, struct row_sink *sink, struct row_notes *notes);

// NULL for an unknown one.
const char *probe_type_name(enum probe_type type);

// Whether a row is within the limit; if not, it counts as omitted.
static inline bool probes_take_row(size_t *rows, size_t limit, struct row_notes *notes) {
  bool fits = !limit || (*rows)++ < limit;
  notes->omitted += !fits;
  return fits;
}
