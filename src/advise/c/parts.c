#include "advise/c/parts.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

enum { BLOCK = 256 };

static uint64_t bit(size_t index) {
  return UINT64_C(1) << index;
}

// The statement that declares the variable of an access, if it is one of a set; or 0.
static uint64_t declaration_in(const struct parts *parts, uint64_t set,
                               const struct access *access) {
  C_FOR_EACH_ACCESS(other, parts->loop)
    if (other->writes && set & bit(other->statement) && strcmp(other->key, access->key) == 0)
      return bit(other->statement);
  return 0;
}

static bool can_repeat(const struct parts *parts, unsigned number) {
  const struct c_loop *loop = parts->loop;
  bool can = node_is(parts->statements[number], "declaration");
  C_FOR_EACH_ACCESS(access, loop)
    if (access->statement == number)
      can &= access->writes
                 ? node_exists(c_constant_value(loop, access->node))
                 : c_is_variable(access) && (node_equals(access->node, loop->counter) ||
                                             c_is_invariant(loop, access->node) ||
                                             declaration_in(parts, parts->repeated, access));
  return can;
}

// A variable that is set anew for another purpose counts as another variable from there on.
static void separate_reuses(struct c_loop *loop) {
  for (size_t i = loop->body_end; i-- > loop->body_start;) {
    const struct access write = loop->accesses.items[i];
    if (!write.writes || write.reads || !node_is_same(write.scope, loop->body) ||
        !c_is_private(loop, &write, false) ||
        node_holds(loop->body, c_declaration_of(write.node)) ||
        c_is_read_after(loop->draft, write.node, loop->whole))
      continue;
    for (size_t later = i; later < loop->body_end; later++)
      if (strcmp(loop->accesses.items[later].key, write.key) == 0)
        loop->accesses.items[later].key = SAY("%s %zu", write.key, i);
  }
}

bool parts_start(struct parts *parts, struct c_loop *loop) {
  *parts = (struct parts){loop, .arrays = ""};
  if (!c_loop_is_plain(loop) || loop->statement_count >= MOST_STATEMENTS)
    return false;
  separate_reuses(loop);
  unsigned number = 0;
  C_FOR_EACH_STATEMENT(statement, loop->body) {
    parts->statements[number] = statement;
    parts->repeated |= can_repeat(parts, number) ? bit(number) : 0;
    number++;
  }
  return true;
}

void parts_free(struct parts *parts) {
  VECTOR_FREE(&parts->substitutes);
}

bool parts_ignore(const struct parts *parts, const struct access *access) {
  const struct c_loop *loop = parts->loop;
  if (!c_is_variable(access))
    return parts->repeated & bit(access->statement);
  struct node declaration = c_declaration_around(c_declaration_of(access->node));
  return declaration_in(parts, parts->repeated, access) ||
         (!node_is_same(node_parent(declaration), loop->body) && c_is_private(loop, access, true) &&
          !c_is_read_after(loop->draft, access->node, loop->whole));
}

static bool is_in_several_parts(const struct parts *parts, const struct access *variable) {
  uint64_t users = 0;
  C_FOR_EACH_ACCESS(other, parts->loop)
    users |= strcmp(other->key, variable->key) == 0 ? bit(other->statement) : 0;
  for (size_t i = 0; i < parts->count; i++)
    if (!(users & ~parts->sets[i]))
      return false;
  return true;
}

static bool expand(struct parts *parts, const struct access *variable) {
  const struct c_loop *loop = parts->loop;
  struct node name = c_declaration_of(variable->node), declaration = c_declaration_around(name);
  bool is_inside = node_holds(loop->body, name);
  const char *type =
      is_inside ? c_known_type(loop->draft, variable->node) : c_type(loop->draft, variable->node);
  if (!type || c_is_read_after(loop->draft, variable->node, loop->whole) ||
      (is_inside && (node_exists(node_next(node_field(declaration, "declarator"))) ||
                     node_is(node_parent(name), "array_declarator"))))
    return false;
  const char *array =
      draft_new_name(loop->draft, SAY("%s_of", c_quote(loop, variable->node, NULL)));
  const char *element = SAY("%s[%s - %s]", array, c_counter(loop), parts->first);
  parts->arrays = c_lines(loop, parts->arrays, SAY("%s %s[%u];", type, array, parts->block));
  if (is_inside) {
    bool has_value = node_is(node_field(declaration, "declarator"), "init_declarator");
    VECTOR_PUSH(&parts->substitutes,
                (struct splice){
                    name.source,
                    {node_span(declaration).start, node_span(has_value ? name : declaration).end},
                    has_value ? element : ""});
  }
  C_FOR_EACH_ACCESS(other, loop)
    if (strcmp(other->key, variable->key) == 0)
      c_substitute(&parts->substitutes, other->node, element);
  return true;
}

bool parts_expand(struct parts *parts, unsigned block) {
  const struct c_loop *loop = parts->loop;
  parts->block = block ? block : BLOCK;
  parts->first = draft_new_name(loop->draft, SAY("%s_first", c_counter(loop)));
  parts->end = draft_new_name(loop->draft, SAY("%s_end", c_counter(loop)));
  SCOPED(map) seen = {0};
  C_FOR_EACH_ACCESS(access, loop)
    if (access->writes && map_add(&seen, map_hash_string(access->key, 0)) &&
        c_is_private(loop, access, false) && !parts_ignore(parts, access) &&
        is_in_several_parts(parts, access) && !expand(parts, access))
      return false;
  if (block || parts->arrays[0])
    return loop->step == 1 && !c_is_read_after(loop->draft, loop->counter, loop->whole);
  parts->block = 0;
  parts->first = c_operand(loop, loop->start);
  parts->end = c_limit(loop);
  return true;
}

const char *parts_head(const struct parts *parts, const char *first, const char *also) {
  const struct c_loop *loop = parts->loop;
  if (!parts->block && !first && !also)
    return c_head(loop);
  const char *counter = c_counter(loop);
  return SAY("for (%s%s = %s; %s < %s%s%s; %s++)",
             loop->declares_counter ? SAY("%s ", c_type(loop->draft, loop->counter)) : "", counter,
             first ? first : parts->first, counter, parts->end, also ? " && " : "",
             also ? also : "", counter);
}

static const char *quote_set(const struct parts *parts, uint64_t set) {
  const char *lines = "";
  for (unsigned i = 0; i < parts->loop->statement_count; i++)
    if (set & bit(i))
      lines = c_lines(parts->loop, lines,
                      c_quote_statement(parts->loop, parts->statements[i], &parts->substitutes));
  return lines;
}

static uint64_t constants_for(const struct parts *parts, struct node user) {
  uint64_t needed = 0;
  C_FOR_EACH_ACCESS(access, parts->loop)
    if (access->reads && node_holds(user, access->node)) {
      uint64_t own = declaration_in(parts, parts->repeated, access) & ~bit(access->statement);
      needed |= own ? own | constants_for(parts, parts->statements[__builtin_ctzll(own)]) : 0;
    }
  return needed;
}

const char *parts_constants(const struct parts *parts, struct node user) {
  return quote_set(parts, constants_for(parts, user));
}

const char *parts_statements(const struct parts *parts, uint64_t set) {
  for (unsigned i = 0; i < parts->loop->statement_count; i++)
    set |= set & bit(i) ? constants_for(parts, parts->statements[i]) : 0;
  return quote_set(parts, set);
}

bool parts_replace_loop(const struct parts *parts, const char *loops) {
  const struct c_loop *loop = parts->loop;
  if (!parts->block)
    return c_replace_loop(loop, loops);
  const char *first = parts->first, *end = parts->end, *limit = c_limit(loop);
  const char *head =
      SAY("for (%s %s = %s, %s; %s < %s; %s = %s)", c_type(loop->draft, loop->counter), first,
          c_quote(loop, loop->start, NULL), end, first, limit, first, end);
  const char *set_end = SAY("%s = %s - %s > %u ? %s + %u : %s;", end, limit, first, parts->block,
                            first, parts->block, limit);
  draft_replace(loop->draft, node_span(loop->whole),
                c_block(loop, head, c_lines(loop, c_lines(loop, parts->arrays, set_end), loops)));
  return true;
}
