// Adds up parts by their symbol, section, template, module or package.
#include "ask/size.h"

#include "base/path.h"
#include "base/text.h"
#include "model/cost.h"
#include "names/names.h"
#include "names/rust.h"

#define NO_TEMPLATE "(not a template)"

struct size_group *size_group_for(struct size_query *query, uint64_t key,
                                  struct size_group wanted) {
  struct size_group *group = VECTOR_FIND(&query->groups, &query->group_numbers, key);
  if (group)
    return group;
  wanted.label = arena_string(&query->request->notes.arena, wanted.label);
  wanted.file = arena_string(&query->request->notes.arena, wanted.file);
  return VECTOR_FIND_OR_PUSH(&query->groups, &query->group_numbers, key, wanted);
}

struct size_group *size_remainder_for(struct size_query *query, const char *label) {
  return size_group_for(query, map_hash_string(label, 1),
                        (struct size_group){.label = label, .is_remainder = true});
}

void size_group_add(struct size_group *group, const struct size_part *part) {
  add_wrapping(&group->bytes, part->bytes);
  add_wrapping(&group->memory_bytes, part->memory_bytes);
}

// ---- Names

struct namer {
  struct size_query *query;
  struct map templates, packages; // the recording's texts, by id
  struct buffer text;
  struct arena arena;
};

static const char *template_of(struct namer *namer, const struct size_part *part) {
  if (!part->function) {
    namer->text.length = 0;
    return names_template(&namer->text, part->symbol->name) ? buffer_string(&namer->text) : NULL;
  }
  int64_t id = part->function->template;
  return id ? MAP_CACHED_POINTER(
                  &namer->templates, (uint64_t)id,
                  (uintptr_t)SQL_TEXT(&namer->arena, namer->query->database,
                                      "SELECT coalesce(max(text), '') FROM template WHERE id = ?",
                                      id))
            : NULL;
}

static const char *module_of(struct namer *namer, const struct size_part *part) {
  const struct linked_source *source = part->source;
  if (part->module || !source)
    return part->module ? part->module->name : NULL;
  if (!source->archive[0])
    return source->name;
  namer->text.length = 0;
  buffer_format(&namer->text, "%s(%s)", source->archive, source->object);
  return buffer_string(&namer->text);
}

// The first name before a "::" in a Rust function's path, as in "<alloc::vec::Vec<T> as …>::drop".
static const char *crate_in_symbol(struct namer *namer, const char *symbol) {
  const char *rest;
  namer->text.length = 0;
  if (!rust_demangle(&namer->text, symbol, &rest))
    return NULL;
  const char *path = buffer_string(&namer->text), *end = strstr(path, "::"), *start = end;
  while (start && start > path && !strchr("<>&*([, ", start[-1]))
    start--;
  if (start == end)
    return NULL;
  namer->text.bytes[end - path] = '\0';
  return start;
}

static const char *package_of(struct namer *namer, const struct size_part *part) {
  const struct emitting_module *module = part->module;
  const struct linked_source *source = part->source;
  // Full LTO also takes in the standard library, whose compile is not in the recording.
  const char *crate = part->symbol && (!module || module->is_full_lto)
                          ? crate_in_symbol(namer, part->symbol->name)
                          : NULL;
  if (crate || (!module && !source))
    return crate;
  if (module)
    return MAP_CACHED_POINTER(
        &namer->packages, (uint64_t)module->id,
        (uintptr_t)package_of_module(&namer->arena, namer->query->database, module->id));
  const char *name = path_basename(source->name);
  namer->text.length = 0;
  if (strstr(name, "-cgu.")) // a codegen unit of rustc: "CRATE.HASH-cgu.0"
    buffer_append(&namer->text, name, strcspn(name, "."));
  else if (text_ends_with(source->archive, ".rlib") && text_after(source->archive, "lib"))
    buffer_append(&namer->text, source->archive + 3, strcspn(source->archive + 3, "-."));
  else if (source->archive[0])
    return source->archive;
  else if (source->object[0] || name != source->name)
    buffer_format(&namer->text, "%s/",
                  path_folder(&namer->arena, source->object[0] ? source->object : source->name));
  return namer->text.length ? buffer_string(&namer->text) : NULL;
}

// ---- Groups

static struct size_group *group_of(struct namer *namer, const struct size_part *part) {
  struct size_query *query = namer->query;
  enum size_grouping grouping = query->grouping;
  const char *name, *unknown;
  if (grouping == SIZE_BY_SECTION) {
    name = part->section, unknown = "(in no linked file)";
  } else if (size_part_is_rest(part)) {
    name = NULL, unknown = byte_kind_words[part->kind].rest;
  } else if (grouping == SIZE_BY_TEMPLATE) {
    name = template_of(namer, part), unknown = NO_TEMPLATE;
  } else if (grouping == SIZE_BY_MODULE) {
    name = module_of(namer, part), unknown = "(unknown module)";
  } else if (grouping == SIZE_BY_PACKAGE) {
    name = package_of(namer, part), unknown = "(unknown package)";
  } else {
    // The parts of a split function are one function, and several symbols.
    uintptr_t key = part->function && (grouping == SIZE_BY_FUNCTION || !part->symbol)
                        ? (uintptr_t)part->function
                        : (uintptr_t)part->symbol;
    return size_group_for(query, map_mix(key, (uintptr_t)part->link), (struct size_group){0});
  }
  return name ? size_group_for(query, map_hash_string(name, 0), (struct size_group){.label = name})
              : size_remainder_for(query, unknown);
}

static void add_part(struct size_query *query, struct size_group *group,
                     const struct size_part *part) {
  group->part = group->part ? group->part : part;
  group->count += !size_part_is_rest(part);
  size_group_add(group, part);
  if (part->kind < PROGRAM_KINDS && part->kind != BYTES_LINKING)
    add_wrapping(part->kind == BYTES_CODE     ? &group->code_bytes
                 : part->kind == BYTES_UNWIND ? &group->unwind_bytes
                                              : &group->data_bytes,
                 part->memory_bytes);
  if (!part->symbol)
    return;
  int64_t entries = part->symbol->unwind_bytes + part->symbol->relocation_bytes;
  add_wrapping(&group->unwind_bytes, part->symbol->unwind_bytes);
  if (size_counts_entries(query->grouping))
    size_group_add(group, &(struct size_part){.bytes = entries, .memory_bytes = entries});
}

// Rust's legacy symbols do not show whether a function is generic, unless it has several instances.
static void drop_single_instances(struct size_query *query) {
  size_t others = (size_t)(size_remainder_for(query, NO_TEMPLATE) - query->groups.items), kept = 0;
  struct size_group sum = query->groups.items[others];
  VECTOR_FOR_EACH(group, &query->groups) {
    if (!group->is_remainder && group->count == 1 && !group->part->function &&
        !strchr(group->label, '<')) {
      add_part(query, &sum, group->part);
    } else if (group != &query->groups.items[others]) {
      query->groups.items[kept++] = *group;
    }
  }
  query->groups.count = kept;
  if (sum.count)
    VECTOR_PUSH(&query->groups, sum);
}

void size_group_parts(struct size_query *query) {
  struct namer namer = {.query = query};
  VECTOR_FOR_EACH(part, &query->parts) {
    struct size_group *group = group_of(&namer, part);
    part->group = (size_t)(group - query->groups.items);
    add_part(query, group, part);
  }
  if (query->grouping == SIZE_BY_TEMPLATE)
    drop_single_instances(query);
  map_free(&namer.templates);
  map_free(&namer.packages);
  buffer_free(&namer.text);
  arena_free(&namer.arena);
}
