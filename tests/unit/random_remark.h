// Seeded remarks with awkward texts, and comparing two remarks.
#pragma once

#include "testing.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "wire/remark.h"

static inline struct slice random_text(uint64_t *seed, struct arena *arena) {
  static const char *const parts[] = {"a",           "inline",   "_ZN3foo3barEv",
                                      "x y",         "/usr/a.h", "12",
                                      "-",           ".",        ",",
                                      "^",           " ",        "'",
                                      "\"",          "\\",       "\n",
                                      "\t",          ": ",       " #",
                                      "{",           "}",        "[",
                                      "!",           "&",        "*",
                                      "|",           "%",        "null",
                                      "no",          "...",      "~",
                                      "é",           "漢",       "😀",
                                      "\x7f",        "\xc2\x85", "\xe2\x80\xa8",
                                      "\xef\xbb\xbf"};
  const char *text = "";
  size_t choices = random_below(seed, 3) ? 6 : COUNT_OF(parts);
  for (size_t count = random_below(seed, 5); count; count--)
    text = arena_format(arena, "%s%s", text, parts[random_below(seed, choices)]);
  return slice_of(text);
}

static inline struct remark_place random_place(uint64_t *seed, struct arena *arena) {
  struct remark_place place = {random_text(seed, arena), 0, 0};
  place.line = (uint32_t)random_of_any_width(seed) >> random_below(seed, 32);
  place.column = (uint32_t)random_below(seed, 200);
  return place;
}

static inline struct remark random_remark(uint64_t *seed, struct arena *arena) {
  static const char *const keys[] = {"String", "Callee", "INST_mov", "a b", "DebugLoc", ""};
  struct remark remark = {.type = (enum remark_type)random_below(seed, REMARK_TYPES)};
  remark.pass = random_text(seed, arena);
  remark.name = random_text(seed, arena);
  remark.symbol = random_text(seed, arena);
  remark.place = random_below(seed, 4) ? random_place(seed, arena) : remark.place;
  remark.has_hotness = !random_below(seed, 3);
  remark.hotness = remark.has_hotness ? random_of_any_width(seed) : 0;
  remark.argument_count = random_below(seed, 4);
  remark.frame_count = random_below(seed, 3);
  struct remark_argument *arguments = arena_allocate(arena, 4 * sizeof *arguments);
  struct remark_frame *frames = arena_allocate(arena, 3 * sizeof *frames);
  for (size_t i = 0; i < remark.argument_count; i++) {
    size_t key = random_below(seed, random_below(seed, 9) ? 3 : COUNT_OF(keys));
    arguments[i] = (struct remark_argument){slice_of(keys[key]), .value = random_text(seed, arena)};
    if (key != 4 && !random_below(seed, 3))
      arguments[i].place = random_place(seed, arena);
  }
  for (size_t i = 0; i < remark.frame_count; i++) {
    frames[i].function = random_text(seed, arena);
    frames[i].place = random_place(seed, arena);
  }
  remark.arguments = arguments;
  remark.frames = frames;
  return remark;
}

static inline void assert_text_equal(struct slice a, struct slice b) {
  assert_int_equal(a.length, b.length);
  if (a.length)
    assert_memory_equal(a.bytes, b.bytes, a.length);
}

static inline void assert_place_equal(struct remark_place a, struct remark_place b) {
  assert_int_equal(!a.file.bytes, !b.file.bytes);
  assert_text_equal(a.file, b.file);
  assert_int_equal(a.line, b.line);
  assert_int_equal(a.column, b.column);
}

static inline void assert_remark_equal(const struct remark *a, const struct remark *b) {
  assert_int_equal(a->type, b->type);
  assert_text_equal(a->pass, b->pass);
  assert_text_equal(a->name, b->name);
  assert_text_equal(a->symbol, b->symbol);
  assert_place_equal(a->place, b->place);
  assert_int_equal(a->has_hotness, b->has_hotness);
  assert_int_equal(a->hotness, b->hotness);
  assert_int_equal(a->argument_count, b->argument_count);
  assert_int_equal(a->frame_count, b->frame_count);
  for (size_t i = 0; i < a->argument_count && i < b->argument_count; i++) {
    assert_text_equal(a->arguments[i].key, b->arguments[i].key);
    assert_text_equal(a->arguments[i].value, b->arguments[i].value);
    assert_place_equal(a->arguments[i].place, b->arguments[i].place);
  }
  for (size_t i = 0; i < a->frame_count && i < b->frame_count; i++) {
    assert_text_equal(a->frames[i].function, b->frames[i].function);
    assert_place_equal(a->frames[i].place, b->frames[i].place);
  }
}

// Overwrites, inserts or removes a few bytes, favouring those that mean something in YAML.
static inline void damage(uint64_t *seed, struct buffer *text) {
  static const char signs[] = " \n\t\r'\"\\:#,-.{}[]!&*|>%09aZ_\x80\xc2";
  for (size_t edits = 1 + random_below(seed, 3); edits && text->length; edits--) {
    char *at = buffer_reserve(text, 1) - 1 - random_below(seed, text->length);
    size_t after = (size_t)(text->bytes + text->length - at), kind = random_below(seed, 3);
    if (kind == 0) {
      memmove(at, at + 1, after - 1);
      text->length--;
      continue;
    }
    if (kind == 1) {
      memmove(at + 1, at, after);
      text->length++;
    }
    *at = random_below(seed, 8) ? signs[random_below(seed, sizeof signs)] : (char)random_next(seed);
  }
}
