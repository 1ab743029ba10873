// Writes a function's text as the rows of wire/ir_rows.h, at a small part of the cost of printing
// it.
//
// row_ir.cpp and row_mir.cpp *describe* each row: they name all that its text depends on. A row
// whose description has the same hash as in the function's last text is kept. Any other is written
// as a pattern and the items that fill its holes, such as "  _ = load i32, ptr _, align 4, !dbg
// !_". Patterns are not made here: LLVM prints the first instruction of each *shape*, and we cut
// the items out of that line. So the syntax is always that of the LLVM in this process.
#pragma once

#include "capture/llvm/fingerprint.h"
#include "capture/llvm/stage.h"
#include "wire/ir_rows.h"

#include <llvm/IR/ValueHandle.h>
#include <llvm/Support/Allocator.h>

#include <deque>

namespace optscope {

using PrintRow = llvm::function_ref<void(llvm::raw_ostream &)>;

// What a row is of.
struct RowSubject {
  const void *address;                        // unique in the text
  unsigned flags = 0;                         // of enum ir_row_flag
  unsigned opcode = 0;                        // of an instruction
  const llvm::Value *value = nullptr;         // an argument, block or instruction of IR
  const llvm::DILocation *location = nullptr; // of an instruction
};

// What the log has of one function.
class LoggedRows {
public:
  // Frees the memory. A further text then keeps no rows.
  void forget() { memory.reset(); }

private:
  friend class RowWriter;

  // All that has been at one address.
  struct Known {
    const void *address = nullptr;
    uint64_t hash = 0;   // of its row; 0 if that must be written again
    uint32_t id = 0;     // lasts even if the address is used again, so that other rows stay right
    uint32_t number = 0; // for struct log_mark; new for each new block or instruction
    uint32_t kind = 0;   // its form, flags and opcode
    uint32_t text = 0, row = 0; // where it was last
    llvm::WeakVH value;         // turns null if it is freed
  };

  struct Memory {
    std::deque<Known> known;
    llvm::DenseMap<const void *, Known *> by_address;
    std::vector<Known *> rows;                 // of the last text
    llvm::DenseMap<uint32_t, uint32_t> pieces; // from Piece::serial to the number in the log
  };

  std::unique_ptr<Memory> memory;
  uint32_t text = 1, last_id = 0, last_number = 0, last_piece = 0;
};

class RowWriter {
public:
  explicit RowWriter(Stage &stage) : stage(stage) {}

  // Sets the next three members.
  void write(const Body &body, LoggedRows &so_far);
  llvm::SmallString<0> changes;
  uint32_t blocks = 0, instructions = 0;

  // Drops all that was printed so far, so that every row is printed anew.
  void forget_texts();

  // ---- For row_ir.cpp and row_mir.cpp

  // `describe` is called with a Summary and, if the row has changed, with a Parts. Both have:
  //
  //   shape(words...)      what the pattern depends on
  //   value(v), label(v)   an item for an argument, block or instruction
  //   number(prefix, n)    an item such as "%bb.5"; the prefix stays in the pattern
  //   metadata(node)       an item such as "!5"
  //   piece(key, print)    an item that is printed once for each key
  //   text(key, print)     an item that is printed for this row alone
  //   word(literal), pad(column), for a row without a pattern
  //   print_each_time()    the description is not complete
  //
  // Items come in the order of the text. `print` prints the whole row. If it is null, the row has
  // no pattern, and is just its items.
  template <typename Describe>
  void add(const RowSubject &subject, Describe describe, PrintRow print = {});

  void add_text(const void *address, uint64_t key, PrintRow print) {
    add({address}, [&](auto &row) { row.text(key, print); });
  }

  llvm::ModuleSlotTracker &numbers() const { return *printer.numbers; }

  // Changes whenever the numbers of metadata, attribute groups or unnamed globals may have. For
  // MIR, also with the function.
  uint32_t numbering = 0;

  // Call this after LLVM has printed a Function, which makes the tracker forget its values.
  void note_values_unnumbered() { numbered = nullptr; }

private:
  using Known = LoggedRows::Known;

  struct Piece {
    llvm::StringRef text;
    uint32_t serial;
    bool has_slot; // such as %5, which may be another number in the next text
  };

  struct PieceCache {
    llvm::DenseMap<uint64_t, const Piece *> by_key;
    llvm::BumpPtrAllocator memory;
  };

  struct Item {
    ir_item kind;
    int32_t number;      // or a column, or the length of a text in `texts`
    const void *subject; // a Piece, a Value, or a number's prefix
  };

  struct Summary;
  struct Parts;

  void number_values();
  int number_of(const llvm::MDNode *node);
  Known &find(const void *address);
  const Piece *make_piece(PieceCache &cache, uint64_t key, llvm::StringRef text);
  const Piece *find_piece(uint64_t key, PrintRow print);
  const Piece *cut_pattern(uint64_t shape, llvm::ArrayRef<Item> holes);
  const Piece *find_pattern(Parts &parts, PrintRow print);
  uint32_t log_piece(const Piece *piece);
  uint32_t log_calls(const llvm::DILocation *call);
  void log_kept();
  void log_row(const RowSubject &subject, Known &known, Parts &parts, PrintRow print);

  Stage &stage;
  Printer printer;
  PieceCache lasting, of_code; // the second holds only while one function's MIR is written
  uint32_t last_serial = 0, ir_numbering = 0, last_numbering = 0, generation = 0;
  const llvm::Function *numbered = nullptr; // the function whose values the tracker has numbered

  // The text that is being written.
  const llvm::Function *function = nullptr;
  bool is_code = false;
  LoggedRows *logged = nullptr;
  std::vector<Known *> rows;
  uint32_t expected = 0;                                 // the old row that probably comes next
  uint32_t kept_start = 0, kept_count = 0, kept_end = 0; // the open run, and the end of the last
  llvm::SmallString<0> line, texts, row_bytes;
};

void describe_ir(RowWriter &writer, const llvm::Function &function);
void describe_mir(RowWriter &writer, const llvm::MachineFunction &code);

struct RowWriter::Summary : Hasher {
  uint32_t numbering;

  template <typename... Words> void shape(Words... words) { add(words...); }
  void value(const llvm::Value *value) { add(value); }
  void label(const llvm::Value *value) { add(value); }
  void number(const char *prefix, int32_t number) { add(prefix, number); }
  void metadata(const llvm::MDNode *node) { add(node, numbering); }
  void piece(uint64_t key, PrintRow) { add(key); }
  void text(uint64_t key, PrintRow) { add(key); }
  void word(const char *literal) { add(literal); }
  void pad(int) {}
  void print_each_time() { is_complete = false; }

  bool is_complete = true;
};

struct RowWriter::Parts {
  explicit Parts(RowWriter &writer) : writer(writer) {}

  template <typename... Words> void shape(Words... words) { hash.add(words...); }
  void value(const llvm::Value *value) { add({IR_ITEM_VALUE, 0, value}); }
  void label(const llvm::Value *value) { add({IR_ITEM_LABEL, 0, value}); }
  void number(const char *prefix, int32_t number) {
    hash.add(prefix);
    add({IR_ITEM_NUMBER, number, prefix});
  }
  void metadata(const llvm::MDNode *node);
  void piece(uint64_t key, PrintRow print);
  void text(uint64_t key, PrintRow print);
  void word(const char *literal);
  void pad(int column) { add({IR_ITEM_PAD, column, nullptr}); }
  void print_each_time() { is_complete = false; }

  void add(Item item) {
    hash.add(item.kind);
    items.push_back(item);
  }

  RowWriter &writer;
  Hasher hash; // of the shape
  llvm::SmallVector<Item, 16> items;
  bool is_complete = true;
};

template <typename Describe>
void RowWriter::add(const RowSubject &subject, Describe describe, PrintRow print) {
  Summary summary{{}, numbering};
  summary.add(subject.location, generation);
  if (subject.value && subject.value->hasName())
    summary.add(subject.value->getName());
  describe(summary);
  uint64_t hash = summary.Hasher::value | 1;

  const std::vector<Known *> &before = logged->memory->rows;
  if (expected + 16 < before.size()) {
    __builtin_prefetch(before[expected + 16]);
    prefetch_instruction(before[expected + 8]->address);
  }
  Known &known = expected < before.size() && before[expected]->address == subject.address
                     ? *before[expected]
                     : find(subject.address);
  uint32_t kind = (subject.opcode << 1 | is_code) << IR_ROW_BITS | subject.flags;
  bool was_there = known.text + 1 == logged->text;
  if (was_there)
    expected = known.row + 1;
  if (!was_there || known.kind != kind || known.value != subject.value) {
    known.kind = kind;
    known.value = const_cast<llvm::Value *>(subject.value);
    known.hash = 0;
    if (subject.flags & (IR_ROW_BLOCK | IR_ROW_INSTRUCTION))
      known.number = ++logged->last_number;
  }
  if (std::exchange(known.hash, hash) == hash && summary.is_complete) {
    if (known.row != kept_start + kept_count) {
      log_kept();
      kept_start = known.row;
    }
    kept_count++;
  } else {
    Parts parts(*this);
    describe(parts);
    log_row(subject, known, parts, print);
  }
  known.text = logged->text;
  known.row = uint32_t(rows.size());
  rows.push_back(&known);
  instructions += (subject.flags & IR_ROW_INSTRUCTION) != 0;
}

} // namespace optscope
