#include "capture/llvm/row_writer.h"

#include <llvm/ADT/StringExtras.h>

using namespace llvm;

namespace optscope {
namespace {

void append_varint(SmallVectorImpl<char> &out, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    out.push_back(char(value | 0x80));
  out.push_back(char(value));
}

uint64_t zigzag(int64_t number) {
  return uint64_t(number) << 1 ^ (number < 0 ? UINT64_MAX : 0);
}

// Whether the text has a number such as %5. Besides values, a struct type without a name has one.
bool has_slot(StringRef text) {
  for (size_t at = 0; (at = text.find('%', at)) < text.size(); at++)
    if (at + 1 < text.size() && isDigit(text[at + 1]))
      return true;
  return false;
}

// Whether an item's text could be at this place. LLVM prints each after a space or a parenthesis.
bool is_item_at(StringRef line, size_t at, StringRef item) {
  size_t end = at + item.size();
  return at && (line[at - 1] == ' ' || line[at - 1] == '(') && end < line.size() &&
         !isAlnum(line[end]) && line.substr(at, item.size()) == item;
}

// Finds the places of `items` in `line`. False unless there is just one way to find them all in
// order: in "call void @f(i64 8, ptr align 8 %p)", either 8 might be the operand.
bool find_items(StringRef line, ArrayRef<std::string> items, SmallVectorImpl<size_t> &places) {
  size_t at = 0;
  for (const std::string &item : items) {
    while (at < line.size() && !is_item_at(line, at, item))
      at++;
    if (at == line.size() || item.empty())
      return false;
    places.push_back(at);
    at += item.size();
  }
  // Those were the earliest places. There is another way only if an item also fits further on.
  for (size_t i = 0; i < items.size(); i++) {
    size_t end = i + 1 < items.size() ? places[i + 1] : line.size();
    for (at = places[i] + 1; at + items[i].size() <= end; at++)
      if (is_item_at(line, at, items[i]))
        return false;
  }
  return true;
}

} // namespace

// ---- Numbers of values and metadata

// This walks the whole function, so it is done only for a text in which LLVM must print a row.
void RowWriter::number_values() {
  if (std::exchange(numbered, function) == function)
    return;
  // The tracker drops its old numbers only if it had another function. It never reads that one.
  numbers().F = function + 1;
  numbers().incorporateFunction(*function);
  numbers().getLocalSlot(&function->getEntryBlock()); // or it would walk the function much later
}

// Rows describe their metadata in the order in which LLVM numbers it. LLVM numbers none for MIR, so
// there this may give -1.
int RowWriter::number_of(const MDNode *node) {
  // SlotTracker is private to LLVM. This is its only base class. Printing the function's heading
  // has made the tracker, and llvmlite's LLVM lacks getMachine().
  auto *tracker = reinterpret_cast<AbstractSlotTrackerStorage *>(numbers().Machine);
  int number = tracker->getMetadataSlot(node);
  if (number >= 0 || is_code)
    return number;
  tracker->createMetadataSlot(node);
  return tracker->getMetadataSlot(node);
}

// ---- Pieces and patterns

const RowWriter::Piece *RowWriter::make_piece(PieceCache &cache, uint64_t key, StringRef text) {
  // The shift avoids the two keys that a DenseMap keeps for itself.
  return cache.by_key[key >> 1] =
             new (cache.memory) Piece{text.copy(cache.memory), ++last_serial, has_slot(text)};
}

const RowWriter::Piece *RowWriter::find_piece(uint64_t key, PrintRow print) {
  PieceCache &cache = is_code ? of_code : lasting;
  if (const Piece *piece = cache.by_key.lookup(key >> 1))
    return piece;
  SmallString<128> text;
  raw_svector_ostream out(text);
  print(out);
  return make_piece(cache, key, text);
}

void RowWriter::Parts::piece(uint64_t key, PrintRow print) {
  const Piece *piece = writer.find_piece(key, print);
  is_complete &= writer.is_code || !piece->has_slot;
  add({IR_ITEM_PIECE, 0, piece});
}

void RowWriter::Parts::word(const char *literal) {
  piece(hash_of(literal), [literal](raw_ostream &out) { out << literal; });
}

void RowWriter::Parts::text(uint64_t, PrintRow print) {
  size_t start = writer.texts.size();
  raw_svector_ostream out(writer.texts);
  print(out);
  add({IR_ITEM_TEXT, int32_t(writer.texts.size() - start), nullptr});
}

void RowWriter::Parts::metadata(const MDNode *node) {
  if (int slot = writer.number_of(node); slot >= 0)
    number("!", slot);
  else
    piece(hash_of(node), [&](raw_ostream &out) { node->printAsOperand(out, writer.numbers()); });
}

// Makes the pattern of `shape` from `line`. Null if the holes cannot be found for certain.
const RowWriter::Piece *RowWriter::cut_pattern(uint64_t shape, ArrayRef<Item> holes) {
  SmallVector<std::string, 16> items;
  for (const Item &hole : holes) {
    raw_string_ostream out(items.emplace_back());
    if (hole.kind == IR_ITEM_NUMBER)
      out << static_cast<const char *>(hole.subject) << hole.number;
    else if (hole.kind == IR_ITEM_PIECE)
      out << static_cast<const Piece *>(hole.subject)->text;
    else
      static_cast<const Value *>(hole.subject)->printAsOperand(out, false, numbers());
  }
  SmallVector<size_t, 16> places;
  if (line.str().contains(char(IR_HOLE)) || !find_items(line, items, places))
    return nullptr;
  SmallString<256> pattern;
  size_t end = 0;
  for (size_t i = 0; i < holes.size(); i++) {
    bool is_number = holes[i].kind == IR_ITEM_NUMBER;
    pattern += line.slice(end, places[i]);
    pattern += is_number ? static_cast<const char *>(holes[i].subject) : "";
    pattern += char(IR_HOLE);
    end = places[i] + items[i].size();
  }
  pattern += line.substr(end);
  // In IR, a comment such as that of -print-inst-addrs may differ between rows of one shape.
  if (!is_code && (has_slot(pattern) || pattern.str().contains(';')))
    return nullptr;
  return make_piece(lasting, shape, pattern);
}

// Leaves in `parts` the items that go with the pattern. If there is none, `line` has the row's
// text.
const RowWriter::Piece *RowWriter::find_pattern(Parts &parts, PrintRow print) {
  uint64_t shape = parts.hash.value;
  if (const Piece *pattern = lasting.by_key.lookup(shape >> 1); pattern && parts.is_complete)
    return pattern;
  // Where a constant cannot be told from the text around it, a narrower shape has it built in.
  SmallVector<Item, 16> fewer;
  for (const Item &item : parts.items)
    if (item.kind == IR_ITEM_PIECE)
      parts.hash.add(static_cast<const Piece *>(item.subject)->serial);
    else
      fewer.push_back(item);
  const Piece *narrow = parts.is_complete ? lasting.by_key.lookup(parts.hash.value >> 1) : nullptr;
  if (!narrow) {
    number_values();
    line.clear();
    raw_svector_ostream out(line);
    print(out);
    if (!parts.is_complete)
      return nullptr;
    if (const Piece *pattern = cut_pattern(shape, parts.items))
      return pattern;
    narrow = is_code ? nullptr : cut_pattern(parts.hash.value, fewer);
  }
  parts.items = std::move(fewer);
  return narrow;
}

void RowWriter::forget_texts() {
  lasting = PieceCache();
  generation++;
}

// ---- Writing the changes

RowWriter::Known &RowWriter::find(const void *address) {
  Known *&known = logged->memory->by_address[address];
  if (!known) {
    known = &logged->memory->known.emplace_back();
    known->address = address;
    known->id = is_code ? 0 : ++logged->last_id;
  }
  return *known;
}

uint32_t RowWriter::log_piece(const Piece *piece) {
  uint32_t &number = logged->memory->pieces[piece->serial];
  if (!number) {
    number = ++logged->last_piece;
    append_varint(changes, piece->text.size() << IR_COMMAND_BITS | IR_COMMAND_PIECE);
    changes += piece->text;
  }
  return number;
}

// The piece has the form that ir_text_add_calls() reads.
uint32_t RowWriter::log_calls(const DILocation *call) {
  return log_piece(find_piece(hash_of(call, "calls"), [&](raw_ostream &out) {
    for (; call; call = call->getInlinedAt())
      out << ' ' << stage.file_of(call->getFile()) << ' ' << call->getLine();
  }));
}

void RowWriter::log_kept() {
  if (!kept_count)
    return;
  append_varint(changes, uint64_t(kept_count) << IR_COMMAND_BITS | IR_COMMAND_KEEP);
  append_varint(changes, zigzag(int64_t(kept_start) - kept_end));
  kept_start = kept_end = kept_start + std::exchange(kept_count, 0);
}

void RowWriter::log_row(const RowSubject &subject, Known &known, Parts &parts, PrintRow print) {
  log_kept();
  const Piece *pattern = print ? find_pattern(parts, print) : nullptr;
  if (print && !pattern) {
    parts.items.clear();
    parts.text(0, [&](raw_ostream &out) { out << line; });
    parts.is_complete = is_code; // a line of IR has the present numbers of values
  }
  if (!parts.is_complete)
    known.hash = 0;
  row_bytes.clear();
  append_varint(row_bytes, uint64_t(known.id) << IR_ROW_BITS | subject.flags);
  if (subject.flags & IR_ROW_DEFINES) {
    line.clear();
    if (subject.value->hasName()) {
      raw_svector_ostream out(line);
      subject.value->printAsOperand(out, false, numbers());
    }
    append_varint(row_bytes, line.size());
    row_bytes += line;
  }
  if (subject.flags & (IR_ROW_BLOCK | IR_ROW_INSTRUCTION))
    append_varint(row_bytes, zigzag(int64_t(known.number) - known.id));
  if (subject.flags & IR_ROW_INSTRUCTION) {
    const DILocation *at = subject.location, *call = at ? at->getInlinedAt() : nullptr;
    append_varint(row_bytes, at ? stage.file_of(at->getFile()) : 0);
    append_varint(row_bytes, at ? at->getLine() : 0);
    append_varint(row_bytes, call ? log_calls(call) : 0);
  }
  append_varint(row_bytes, pattern ? log_piece(pattern) : 0);
  const char *text = texts.data();
  for (const Item &item : parts.items) {
    uint64_t argument = uint32_t(item.number);
    if (item.kind == IR_ITEM_PIECE)
      argument = log_piece(static_cast<const Piece *>(item.subject));
    else if (item.kind == IR_ITEM_NUMBER)
      argument = zigzag(item.number);
    else if (item.kind == IR_ITEM_VALUE || item.kind == IR_ITEM_LABEL)
      argument =
          item.subject == known.address ? 0 : zigzag(int64_t(find(item.subject).id) - known.id);
    append_varint(row_bytes, argument << IR_ITEM_BITS | item.kind);
    if (item.kind == IR_ITEM_TEXT) {
      row_bytes.append(text, text + item.number);
      text += item.number;
    }
  }
  texts.clear();
  append_varint(changes, row_bytes.size() << IR_COMMAND_BITS | IR_COMMAND_ROW);
  changes += row_bytes;
}

void RowWriter::write(const Body &body, LoggedRows &so_far) {
  bool is_new_tracker = printer.prepare(body.function);
  if (is_new_tracker)
    ir_numbering = ++last_numbering;
  // The IR does not change once it has MIR, so the numbers of its values hold from text to text.
  bool continues_code = body.code && is_code && function == &body.function && !is_new_tracker;
  function = &body.function;
  is_code = body.code != nullptr;
  if (!continues_code) {
    numbered = nullptr;
    numbering = is_code ? ++last_numbering : ir_numbering;
  }
  if (is_code && !continues_code) {
    of_code = PieceCache();
    number_values();
  }
  logged = &so_far;
  logged->text++;
  if (!logged->memory)
    logged->memory = std::make_unique<LoggedRows::Memory>();
  changes.clear();
  rows.clear();
  expected = kept_start = kept_count = kept_end = blocks = instructions = 0;
  if (body.code)
    describe_mir(*this, *body.code);
  else
    describe_ir(*this, body.function);
  log_kept();
  append_varint(changes, IR_COMMAND_END);
  logged->memory->rows.assign(rows.begin(), rows.end());
}

} // namespace optscope
