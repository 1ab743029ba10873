#include "model/outline.h"

#include "base/text.h"

#include <ctype.h>

// ---- Tokens

enum token_kind { END, WORD, LITERAL, SCOPE, MEMBER, LINE_BREAK, DIRECTIVE, PUNCTUATION };

struct token {
  enum token_kind kind;
  const char *text;
  size_t length;
};

// What has been seen of a declaration at the level of a namespace.
struct statement {
  unsigned words, parentheses, angles;
  bool is_named, is_local, is_template, is_enum, is_extern, is_namespace, is_alias;
  struct token class_key, last_name;
  const char *start; // of a namespace's name
};

// A pair of braces in which declarations still count.
struct scope {
  bool is_unnamed, is_enum;
  const char *opening, *closing; // of all namespaces so far; NULL if one cannot be opened again
};

struct reader {
  struct outline *outline;
  struct arena *arena;
  bool wants_all_mentions;
  const char *text, *at, *line_start;
  uint32_t line;
  bool starts_line;
  struct token previous, before_previous;

  struct statement statement;
  VECTOR(struct scope) scopes;
  unsigned body_depth;            // of braces within a class, a function or an initializer
  VECTOR(unsigned) depths_at_ifs; // `body_depth` at each open #if, which its #else starts from
  bool may_be_in_macro;           // a word such as BEGIN_NAMESPACE has stood before a class
  unsigned directives;
  uint64_t guard; // the name in an #ifndef that is the first directive
  enum { GUARD_IS_ABSENT, GUARD_IS_OPEN, GUARD_IS_CLOSED } guard_state;
};

static bool is_in_word(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte & 0x80;
}

static void move_to(struct reader *reader, const char *end) {
  for (const char *at = reader->at; (at = memchr(at, '\n', (size_t)(end - at))); at++)
    reader->line++;
  reader->at = end;
}

static const char *past(const char *at, const char *closer) {
  const char *found = strstr(at, closer);
  return found ? found + strlen(closer) : at + strlen(at);
}

static const char *end_of_literal(const struct reader *reader, const char *at) {
  size_t length = strcspn(at + 1, "( \n");
  if (*at == '"' && at > reader->text && at[-1] == 'R' && at[1 + length] == '(') {
    char closer[24];
    snprintf(closer, sizeof closer, ")%.*s\"", (int)length, at + 1);
    return past(at + 1, closer);
  }
  char quote = *at++;
  for (; *at && *at != quote && *at != '\n'; at++)
    at += *at == '\\' && at[1];
  return at + (*at == quote);
}

static void skip_blanks(struct reader *reader) {
  for (;;) {
    const char *at = reader->at += strspn(reader->at, " \t\r\f\v");
    if (text_after(at, "/*"))
      move_to(reader, past(at + 2, "*/"));
    else if (text_after(at, "//"))
      reader->at += strcspn(at, "\n");
    else if (text_after(at, "\\\n") || text_after(at, "\\\r\n"))
      move_to(reader, strchr(at, '\n') + 1);
    else
      return;
  }
}

static struct token next_token(struct reader *reader) {
  skip_blanks(reader);
  const char *at = reader->at, *end = at + (*at != 0);
  enum token_kind kind = !*at                                ? END
                         : *at == '\n'                       ? LINE_BREAK
                         : *at == '#' && reader->starts_line ? DIRECTIVE
                         : *at == '.'                        ? MEMBER
                                                             : PUNCTUATION;
  if (is_in_word(*at)) {
    kind = isdigit((unsigned char)*at) ? LITERAL : WORD;
    while (is_in_word(*end) || (kind == LITERAL && *end == '\''))
      end++;
  } else if (*at == '"' || *at == '\'') {
    kind = LITERAL;
    end = end_of_literal(reader, at);
  } else if (text_after(at, "::") || text_after(at, "->")) {
    kind = *at == ':' ? SCOPE : MEMBER;
    end++;
  }
  move_to(reader, end);
  reader->starts_line = kind == LINE_BREAK;
  reader->line_start = kind == LINE_BREAK ? end : reader->line_start;
  return (struct token){kind, at, (size_t)(end - at)};
}

static bool is_one_of(struct token token, const char *words) {
  return token.kind == WORD && text_is_listed(words, token.text, token.length);
}

static bool is_mark(struct token token, const char *marks) {
  return token.kind == PUNCTUATION && strchr(marks, token.text[0]);
}

static uint64_t name_of(struct token token) {
  return map_hash(token.text, token.length, 0);
}

static void mention(struct reader *reader, struct token token, unsigned ways) {
  if (!reader->wants_all_mentions && !(ways & MENTION_TESTED))
    return;
  struct map *mentions = &reader->outline->mentions;
  uint64_t name = name_of(token);
  map_put(mentions, name, map_get(mentions, name) | ways);
}

// ---- Directives

static bool is_conditional(const struct reader *reader) {
  return reader->depths_at_ifs.count > (reader->guard_state == GUARD_IS_OPEN);
}

static void read_include(struct reader *reader, bool is_next) {
  skip_blanks(reader);
  const char *name = reader->at + (*reader->at != 0), *start = reader->line_start;
  bool is_angled = *reader->at == '<';
  size_t length = strcspn(name, is_angled ? ">\n" : "\"\n");
  if ((!is_angled && *reader->at != '"') || !name[length] || name[length] == '\n')
    return;
  reader->at = name + length + 1;
  uint32_t line = reader->line;
  skip_blanks(reader);
  size_t end = (size_t)(reader->at - reader->text) + (*reader->at == '\n');
  VECTOR_PUSH(&reader->outline->includes,
              (struct include_line){arena_copy(reader->arena, name, length),
                                    {(size_t)(start - reader->text), end},
                                    line,
                                    is_angled,
                                    is_next,
                                    is_conditional(reader)});
}

// An #undef counts as a definition, unless it ends one of the same file.
static void read_macro(struct reader *reader, struct token name, bool is_undone) {
  struct outline *outline = reader->outline;
  uint64_t hash = name_of(name);
  if (reader->directives == 2 && hash == reader->guard)
    reader->guard_state = GUARD_IS_OPEN;
  bool was_defined = false;
  for (size_t i = is_undone && reader->wants_all_mentions ? outline->declared.count : 0;
       i-- > 0 && !was_defined;)
    if ((was_defined = outline->declared.items[i].name == hash))
      outline->declared.items[i].is_local = false;
  if (!was_defined)
    VECTOR_PUSH(&outline->declared, (struct declared_name){hash, true, .is_local = true});
}

static void read_directive(struct reader *reader) {
  struct token keyword = next_token(reader), token = keyword;
  bool opens = is_one_of(keyword, " if ifdef ifndef ");
  bool tests = opens || is_one_of(keyword, " elif elifdef elifndef ");
  reader->directives++;
  if (opens)
    VECTOR_PUSH(&reader->depths_at_ifs, reader->body_depth);
  else if (reader->depths_at_ifs.count && (tests || is_one_of(keyword, " else ")))
    reader->body_depth = *VECTOR_LAST(&reader->depths_at_ifs);
  else if (reader->depths_at_ifs.count && is_one_of(keyword, " endif "))
    reader->depths_at_ifs.count--;
  else if (is_one_of(keyword, " include include_next import "))
    read_include(reader, is_one_of(keyword, " include_next "));
  if (reader->guard_state == GUARD_IS_OPEN && !reader->depths_at_ifs.count)
    reader->guard_state = GUARD_IS_CLOSED;
  for (unsigned words = 0; token.kind != END && token.kind != LINE_BREAK;) {
    bool is_qualified = token.kind == SCOPE;
    token = next_token(reader);
    if (token.kind != WORD || is_one_of(token, " defined "))
      continue;
    words++;
    if (opens && reader->directives == 1)
      reader->guard = words == 1 ? name_of(token) : 0;
    if (words == 1 && is_one_of(keyword, " define undef ")) {
      read_macro(reader, token, is_one_of(keyword, " undef "));
    } else if (is_one_of(keyword, " pragma ")) {
      reader->outline->has_guard |= words == 1 && is_one_of(token, " once ");
      reader->outline->has_lasting_pragma |=
          words <= 2 && is_one_of(token, " pack STDC fp float_control optimize attribute section "
                                         "target visibility ms_struct weak redefine_extname ");
    } else {
      mention(reader, token,
              tests ? MENTION_TESTED
                    : MENTION_BY_VALUE | (is_qualified ? MENTION_QUALIFIED : MENTION_PLAIN));
    }
  }
}

// ---- Declarations

static struct scope current_scope(const struct reader *reader) {
  return reader->scopes.count ? *VECTOR_LAST(&reader->scopes)
                              : (struct scope){.opening = "", .closing = ""};
}

static void declare(struct reader *reader, struct token name, bool is_class) {
  struct statement *statement = &reader->statement;
  struct scope scope = current_scope(reader);
  struct token key = statement->class_key;
  bool can_be_forward = is_class && reader->wants_all_mentions && scope.opening &&
                        !reader->may_be_in_macro && !statement->is_template && !statement->is_enum;
  VECTOR_PUSH(&reader->outline->declared,
              (struct declared_name){
                  name_of(name),
                  .is_local = is_class || statement->is_local || scope.is_unnamed || scope.is_enum,
                  .forward_declaration =
                      can_be_forward ? arena_format(reader->arena, "%s%.*s %.*s;%s", scope.opening,
                                                    (int)key.length, key.text, (int)name.length,
                                                    name.text, scope.closing)
                                     : NULL});
  // The standard library's `ostream` is `basic_ostream<char>`.
  size_t prefix = strlen("basic_");
  if (is_class && name.length > prefix && text_after(name.text, "basic_"))
    VECTOR_PUSH(&reader->outline->declared,
                (struct declared_name){map_hash(name.text + prefix, name.length - prefix, 0),
                                       .is_local = true});
  statement->is_named = true;
}

static void open_brace(struct reader *reader) {
  struct statement *statement = &reader->statement;
  struct scope scope = current_scope(reader);
  struct token name = reader->previous;
  if (statement->is_namespace) {
    scope.is_unnamed |= is_one_of(name, " namespace ");
    bool is_plain = scope.opening && !scope.is_unnamed && !statement->is_local && name.kind == WORD;
    int length = (int)(name.text + name.length - statement->start);
    scope.opening = is_plain ? arena_format(reader->arena, "%snamespace%.*s { ", scope.opening,
                                            length, statement->start)
                             : NULL;
    scope.closing = arena_format(reader->arena, "%s }", scope.closing);
  } else if (statement->is_enum && !statement->class_key.kind && !is_mark(name, ")")) {
    scope.is_enum = true;
  } else if (!statement->is_extern || name.kind != LITERAL) {
    reader->body_depth = 1;
    return;
  }
  VECTOR_PUSH(&reader->scopes, scope);
  *statement = (struct statement){0};
}

// A variable or a typedef may follow the body of a type, as in `typedef struct {...} name;`.
static void close_brace(struct reader *reader) {
  bool ends_type = reader->statement.class_key.kind || reader->statement.is_enum ||
                   (!reader->body_depth && current_scope(reader).is_enum);
  if (reader->body_depth)
    reader->body_depth--;
  else if (reader->scopes.count)
    reader->scopes.count--;
  if (!reader->body_depth && !reader->statement.parentheses)
    reader->statement = (struct statement){.words = ends_type, .is_local = ends_type};
}

static void read_word(struct reader *reader, struct token word) {
  struct statement *statement = &reader->statement;
  statement->words++;
  statement->is_local |= is_one_of(word, " static inline const constexpr typedef using template ");
  statement->is_template |= is_one_of(word, " template ");
  statement->is_alias |= is_one_of(word, " using typedef ");
  statement->is_enum |= is_one_of(word, " enum ");
  statement->is_extern |= is_one_of(word, " extern ");
  statement->is_named |= is_one_of(word, " operator ");
  if (is_one_of(word, " namespace ")) {
    reader->outline->uses_namespace |= is_one_of(reader->previous, " using ");
    statement->is_namespace = true;
    statement->is_named = is_one_of(reader->previous, " using ");
    statement->start = word.text + word.length;
  } else if (is_one_of(word, " class struct union ") && !statement->is_named) {
    statement->class_key = word;
    reader->may_be_in_macro |= statement->words > 1 && !statement->is_local && !statement->is_enum;
  } else if (!is_one_of(word, " final ")) {
    statement->last_name = reader->previous.kind == SCOPE ? (struct token){0} : word;
  }
}

// The name of a declaration is the word before its first ( = ; [ , or {. A statement that starts
// with such a word is the call of a macro.
static void look_for_name(struct reader *reader, struct token mark) {
  struct statement *statement = &reader->statement;
  bool is_type = statement->class_key.kind || statement->is_enum;
  // In a library's header it counts as a definition, since std::function has no other.
  bool is_specialization =
      statement->is_template && is_mark(mark, "<") && !reader->wants_all_mentions;
  if (statement->is_named || reader->previous.kind != WORD ||
      is_one_of(reader->previous, " __attribute__ __declspec alignas decltype void int char "
                                  "struct union enum class namespace "))
    return;
  if (current_scope(reader).is_enum && is_mark(mark, ",=}")) {
    declare(reader, reader->previous, false);
    return;
  }
  if (is_type && statement->last_name.kind && (is_mark(mark, "{:") || is_specialization))
    declare(reader, statement->last_name, true);
  else if (!is_mark(mark, "(=;[,{") || statement->words < 2 ||
           (statement->is_namespace && !is_mark(mark, "=")) ||
           is_one_of(reader->before_previous, " class struct union "))
    return;
  else if (reader->before_previous.kind == SCOPE || is_mark(reader->before_previous, "~"))
    statement->is_named = true;
  else
    declare(reader, reader->previous, false);
}

static void read_declaration(struct reader *reader, struct token token) {
  struct statement *statement = &reader->statement;
  bool is_outermost = !reader->body_depth && !statement->parentheses && !statement->angles;
  if (is_outermost && token.kind == WORD)
    read_word(reader, token);
  if (token.kind != PUNCTUATION)
    return;
  if (is_outermost)
    look_for_name(reader, token);
  reader->outline->may_define_objects |=
      is_outermost && ((is_mark(token, ";") && statement->words > 1 && !statement->is_alias) ||
                       (is_mark(token, "(") && statement->words == 1));
  if (is_mark(token, "}"))
    close_brace(reader);
  else if (reader->body_depth)
    reader->body_depth += is_mark(token, "{");
  else if (is_mark(token, "{"))
    open_brace(reader);
  else if (is_mark(token, ";") || (is_mark(token, ",") && current_scope(reader).is_enum))
    *statement = (struct statement){0};
  else if (is_mark(token, "("))
    statement->parentheses++;
  else if (is_mark(token, ")") && statement->parentheses)
    statement->parentheses--;
  else if (is_mark(token, "<") && !statement->parentheses && !statement->is_named)
    statement->angles++;
  else if (is_mark(token, ">") && !statement->parentheses && statement->angles)
    statement->angles--;
}

void outline_read(struct outline *outline, const char *text, bool wants_all_mentions,
                  struct arena *arena) {
  const char *start = text_after(text, "\xef\xbb\xbf") ?: text;
  struct reader reader = {outline, arena, wants_all_mentions, text, start,
                          start,   1,     .starts_line = true};
  for (struct token token = {.kind = LINE_BREAK}; token.kind != END;) {
    token = next_token(&reader);
    // An include guard ends the file.
    if (reader.guard_state == GUARD_IS_CLOSED && token.kind != END && token.kind != LINE_BREAK)
      reader.guard_state = GUARD_IS_ABSENT;
    if (token.kind == DIRECTIVE)
      read_directive(&reader);
    if (token.kind == DIRECTIVE || token.kind == LINE_BREAK)
      continue;
    enum token_kind before = reader.before_previous.kind;
    if (reader.previous.kind == WORD && before != MEMBER)
      mention(&reader, reader.previous,
              (before == SCOPE ? MENTION_QUALIFIED : MENTION_PLAIN) |
                  (is_mark(token, "*&") ? 0 : MENTION_BY_VALUE));
    read_declaration(&reader, token);
    reader.before_previous = reader.previous;
    reader.previous = token;
  }
  outline->has_guard |= reader.guard_state == GUARD_IS_CLOSED;
  VECTOR_FREE(&reader.scopes);
  VECTOR_FREE(&reader.depths_at_ifs);
}

void outline_free(struct outline *outline) {
  VECTOR_FREE(&outline->includes);
  VECTOR_FREE(&outline->declared);
  map_free(&outline->mentions);
}
