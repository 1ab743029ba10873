// #include lines that can go, be replaced by forward declarations, or move to the files that need
// them. All three are one edit: the line goes, and each file that would lose a name gets it back.
#include "advise/build/change.h"

#include "base/path.h"
#include "base/text.h"

enum { MOST_CONSIDERED = 40, MOST_CANDIDATES = 12, MOST_MOVES = 40 };

#define TEXT(...) arena_format(survey->arena, __VA_ARGS__)

// The line to remove, and the files that get it in its place.
struct removal {
  struct include_site site;
  uint32_t header;
  uint32_t receivers[MOST_MOVES];
  size_t receiver_count;
  const char *declarations; // for the file that loses the line; "" if it needs none
};

static const struct include_line *line_of(const struct build_survey *survey,
                                          struct include_site site) {
  return &survey->graph.files.items[site.file]->outline.includes.items[site.line];
}

// ---- Which names would be lost

struct lost_name {
  const struct declared_name *declared;
  const struct graph_file *file;
};

typedef VECTOR(struct lost_name) lost_name_list;

// A variable may well be called `count` or `find`, so a name from the C++ library counts only after
// its `std::`.
static unsigned mentions_of(const struct graph_file *user, struct lost_name name) {
  unsigned ways = (unsigned)map_get(&user->outline.mentions, name.declared->name);
  bool needs_scope =
      !name.declared->is_macro && strstr(name.file->path, "/c++/") && !user->outline.uses_namespace;
  return needs_scope && !(ways & MENTION_QUALIFIED) ? 0 : ways;
}

static bool mentions_any(const struct graph_file *user, const lost_name_list *names) {
  VECTOR_FOR_EACH(name, names)
    if (mentions_of(user, *name))
      return true;
  return false;
}

// Sets `lost` to the names that `node` sees only through the line. With a `user`, it keeps only
// those which that file mentions.
static void find_lost_names(const struct include_graph *graph, const struct translation_unit *unit,
                            uint32_t node, struct include_site site, const struct graph_file *user,
                            lost_name_list *lost) {
  SCOPED_LIST(number_list) before = {0}, after = {0};
  SCOPED_MEMORY bool *stays = memory_allocate(unit->nodes.count, sizeof *stays);
  SCOPED(map) numbers = {0};
  unit_walk(unit, node, NO_SITE, &before);
  unit_walk(unit, node, site, &after);
  VECTOR_FOR_EACH(each, &after)
    stays[*each] = true;
  lost->count = 0;
  VECTOR_FOR_EACH(each, &before) {
    const struct graph_file *file = graph_file_of(graph, unit, *each);
    for (size_t i = 0; !stays[*each] && i < file->outline.declared.count; i++) {
      struct lost_name name = {&file->outline.declared.items[i], file};
      if (!user || mentions_of(user, name))
        VECTOR_INTERN(lost, &numbers, name.declared->name, name);
    }
  }
  for (size_t i = 0; lost->count && i < after.count; i++) {
    const struct graph_file *file = graph_file_of(graph, unit, after.items[i]);
    bool only_announces = file->is_foreign && strstr(file->path, "fwd"); // as <iosfwd> does
    VECTOR_FOR_EACH(declared, &file->outline.declared)
      if (!only_announces && map_get(&numbers, declared->name))
        lost->items[map_get(&numbers, declared->name) - 1].file = NULL;
  }
  size_t kept = 0;
  VECTOR_FOR_EACH(name, lost)
    if (name->file)
      lost->items[kept++] = *name;
  lost->count = kept;
}

// The standard library has a header for the forward declarations of its streams.
static const char *forward_declaration_of(struct lost_name name) {
  static const char *const streams[] = {
      "istream",       "ostream",      "iostream", "streambuf", "istringstream",
      "ostringstream", "stringstream", "ifstream", "ofstream",  "fstream"};
  for (size_t i = 0; i < COUNT_OF(streams) && strstr(name.file->path, "/c++/"); i++)
    if (name.declared->name == map_hash_string(streams[i], 0))
      return "#include <iosfwd>";
  return name.declared->forward_declaration;
}

// The lines that let a header do without those names' definitions, or NULL if it needs one.
static const char *declare_forward(struct build_survey *survey, const struct graph_file *user,
                                   const lost_name_list *names, const char *line_break) {
  const char *lines = "";
  VECTOR_FOR_EACH(name, names) {
    unsigned ways = mentions_of(user, *name);
    const char *line = ways ? forward_declaration_of(*name) : "";
    if (ways && (!user->outline.has_guard || !line || ways & MENTION_BY_VALUE))
      return NULL;
    if (!strstr(lines, line))
      lines = TEXT("%s%s%s", lines, line, line_break);
  }
  return lines;
}

// ---- The edit

static const char *line_break_of(const struct source *source) {
  return strstr(source->text.bytes, "\r\n") ? "\r\n" : "\n";
}

// Adds the line to a file, below the one through which that file had the header so far.
static bool add_line(struct build_survey *survey, const struct removal *removal,
                     const struct translation_unit *unit, uint32_t node, splice_list *splices) {
  struct include_graph *graph = &survey->graph;
  const struct unit_node *receiver = &unit->nodes.items[node];
  const struct graph_file *file = graph->files.items[receiver->file];
  const struct source *source = survey_source(survey, file->path);
  struct include_line line = *line_of(survey, removal->site);
  if (include_graph_resolve(graph, unit, receiver->file, &line) != removal->header) {
    line.is_angled = false;
    line.name = path_from_root(survey->arena, path_folder(survey->arena, file->path),
                               graph->files.items[removal->header]->path);
  }
  SCOPED_LIST(number_list) reached = {0};
  for (uint32_t i = receiver->first_edge; source && line.name[0] != '/' && i < receiver->end_edge;
       i++) {
    struct unit_edge edge = unit->edges.items[i];
    unit_walk(unit, edge.to, NO_SITE, &reached);
    VECTOR_FOR_EACH(each, &reached) {
      size_t at = edge.line == NO_LINE ? 0 : file->outline.includes.items[edge.line].span.end;
      if (unit->nodes.items[*each].file != removal->site.file || !at || at > source->text.length ||
          source->text.bytes[at - 1] != '\n')
        continue;
      const char *text = line.is_angled
                             ? TEXT("#include <%s>%s", line.name, line_break_of(source))
                             : TEXT("#include \"%s\"%s", line.name, line_break_of(source));
      VECTOR_PUSH(splices, splice_insertion(source, at, text));
      return true;
    }
  }
  return false;
}

static bool is_receiver(const struct removal *removal, uint32_t file) {
  for (size_t i = 0; i < removal->receiver_count; i++)
    if (removal->receivers[i] == file)
      return true;
  return false;
}

static bool add_receiver(struct build_survey *survey, struct build_change *change,
                         const struct translation_unit *unit, uint32_t node) {
  struct removal *removal = change->data;
  if (removal->receiver_count == MOST_MOVES ||
      !add_line(survey, removal, unit, node, &change->splices))
    return false;
  removal->receivers[removal->receiver_count++] = unit->nodes.items[node].file;
  return true;
}

static void describe(struct build_survey *survey, struct build_change *change) {
  const struct removal *removal = change->data;
  const struct include_line *line = line_of(survey, removal->site);
  const char *text =
      line->is_angled ? TEXT("`#include <%s>`", line->name) : TEXT("`#include \"%s\"`", line->name);
  const char *others = removal->receiver_count == 1
                           ? survey->graph.files.items[removal->receivers[0]]->shown
                           : TEXT("the %zu files that use it", removal->receiver_count);
  change->advice =
      removal->declarations[0]
          ? TEXT("replace %s by %s%s", text,
                 text_after(removal->declarations, "#") ? "`<iosfwd>`" : "a forward declaration",
                 removal->receiver_count ? TEXT(", and add it to %s", others) : "")
      : removal->receiver_count ? TEXT("move %s to %s", text, others)
                                : TEXT("remove %s, which is not used", text);
}

// A file may use a class without naming it, as in `handle()->close()`.
static bool repair(struct build_survey *survey, struct build_change *change, const char *output) {
  const struct removal *removal = change->data;
  SCOPED_LIST(number_list) failed = {0};
  survey_failed_files(survey, output, &failed);
  if (!failed.count || failed.items[0] == removal->site.file)
    return false;
  size_t before = removal->receiver_count;
  VECTOR_FOR_EACH(file, &failed)
    VECTOR_FOR_EACH(unit, &survey->graph.units) {
      bool is_wanted = !is_receiver(removal, *file) && *file != removal->site.file &&
                       (file == failed.items || unit->nodes.items[0].file == *file);
      int64_t node = is_wanted ? unit_find(unit, *file) : -1;
      if (node >= 0 && add_receiver(survey, change, unit, (uint32_t)node))
        break;
    }
  describe(survey, change);
  return removal->receiver_count > before;
}

// ---- One candidate

// False if a file that needs the header cannot be given it.
static bool find_receivers(struct build_survey *survey, struct build_change *change,
                           const lost_name_list *names) {
  const struct removal *removal = change->data;
  SCOPED(map) seen = {0};
  SCOPED_LIST(number_list) staying = {0};
  SCOPED_LIST(lost_name_list) lost = {0};
  map_add(&seen, removal->site.file);
  VECTOR_FOR_EACH(unit, &survey->graph.units) {
    if (unit_find(unit, removal->site.file) < 0)
      continue;
    unit_walk(unit, 0, removal->site, &staying);
    VECTOR_FOR_EACH(node, &staying) {
      const struct graph_file *file = graph_file_of(&survey->graph, unit, *node);
      if (file->is_foreign || !map_add(&seen, unit->nodes.items[*node].file) ||
          !mentions_any(file, names))
        continue;
      find_lost_names(&survey->graph, unit, *node, removal->site, file, &lost);
      if (lost.count && !add_receiver(survey, change, unit, *node))
        return false;
    }
  }
  return true;
}

// Returns the number of compiles that no longer need the header.
static int64_t add_claims(struct build_survey *survey, struct build_change *change) {
  const struct removal *removal = change->data;
  SCOPED_LIST(number_list) staying = {0};
  int64_t count = 0;
  VECTOR_FOR_EACH(unit, &survey->graph.units) {
    if (unit_find(unit, removal->site.file) < 0)
      continue;
    int64_t ns = unit->headers_ns;
    unit_walk(unit, 0, removal->site, &staying);
    VECTOR_FOR_EACH(node, &staying)
      ns -= is_receiver(removal, unit->nodes.items[*node].file) ? unit->headers_ns
                                                                : unit->nodes.items[*node].ns;
    VECTOR_PUSH(&change->claims, (struct claim){unit->process, COST_HEADERS, MAX(ns, 0)});
    count += ns > 0;
  }
  return count;
}

// False for a header without a guard, such as a table of macro calls.
static bool is_plain_header(const struct graph_file *header, const struct include_line *line) {
  return header->outline.has_guard && !line->is_next && !line->is_conditional;
}

// A header such as `library.h` declares nothing itself, and is there to include others.
static bool is_umbrella(const struct graph_file *file) {
  VECTOR_FOR_EACH(name, &file->outline.declared)
    if (!name->is_macro)
      return false;
  return file->outline.has_guard;
}

// The compiler checks a source's definitions against its own header.
static bool is_own_header(const struct graph_file *file, const struct graph_file *header) {
  const char *name = path_basename(file->path);
  return !header->is_foreign &&
         strncmp(name, path_basename(header->path), strcspn(name, ".") + 1) == 0;
}

static void consider(struct build_survey *survey, const struct include_cost *cost) {
  struct include_graph *graph = &survey->graph;
  const struct graph_file *file = graph->files.items[cost->site.file];
  const struct source *source = survey_source(survey, file->path);
  const struct include_line *line = line_of(survey, cost->site);
  const struct translation_unit *unit = graph->units.items;
  while (unit_find(unit, cost->site.file) < 0 || unit_find(unit, cost->header) < 0)
    unit++;
  if (!source || line->span.end > source->text.length || is_umbrella(file) ||
      is_own_header(file, graph->files.items[cost->header]) ||
      !is_plain_header(graph->files.items[cost->header], line))
    return;
  SCOPED_LIST(lost_name_list) names = {0};
  find_lost_names(graph, unit, (uint32_t)unit_find(unit, cost->site.file), cost->site, NULL,
                  &names);
  const char *declarations = declare_forward(survey, file, &names, line_break_of(source));
  if (!declarations)
    return;
  struct build_change change = {
      "include",
      file->shown,
      line->line,
      .keeps_code = true,
      .repair = repair,
      .data = ARENA_NEW(survey->arena,
                        (struct removal){cost->site, cost->header, .declarations = declarations})};
  VECTOR_PUSH(&change.splices, (struct splice){source, line->span, declarations});
  int64_t count = find_receivers(survey, &change, &names) ? add_claims(survey, &change) : 0;
  change.cause =
      TEXT("%lld compile%s parse%s %s, and all that it includes, only because of this line",
           COUNTED(count), count == 1 ? "s" : "", graph->files.items[cost->header]->shown);
  if (file->outline.has_guard)
    change.promise =
        TEXT("no code outside this build needs %s to include it", path_basename(file->path));
  describe(survey, &change);
  survey_add(survey, change);
}

void propose_includes(struct build_survey *survey) {
  SCOPED_LIST(include_cost_list) costs = {0};
  include_costs_find(&survey->graph, &costs);
  size_t first = survey->changes.count;
  VECTOR_FOR_EACH(cost, &costs)
    if (cost - costs.items < MOST_CONSIDERED && cost->site.line != NO_LINE &&
        survey_is_worth(survey, cost->ns) && survey->changes.count - first < MOST_CANDIDATES)
      consider(survey, cost);
}
