// Describes the rows of a function's IR: see row_writer.h. A description that leaves out something
// that LLVM prints makes wrong text, so what is rare and intricate is printed each time.
#include "capture/llvm/compat.h"
#include "capture/llvm/fingerprint.h"
#include "capture/llvm/row_writer.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace optscope {
namespace {

// LLVM starts each print by walking all functions and variables of the module. That would take
// longer than the compile, so `function` is given an empty module for the moment. Only a struct
// type without a name needs the real one, which numbers it. False if the text has such a number.
bool print_apart(const Function &function, raw_ostream &out, PrintRow print) {
  Module empty("", function.getContext());
  empty.setDataLayout(function.getParent()->getDataLayout());
  SmallString<512> text;
  raw_svector_ostream text_out(text);
  Module *real = std::exchange(const_cast<Function &>(function).Parent, &empty);
  print(text_out);
  const_cast<Function &>(function).Parent = real;
  bool is_whole = !text.str().contains("%\"type 0x");
  if (is_whole)
    out << text;
  else
    print(out);
  return is_whole;
}

class IRDescriber {
public:
  explicit IRDescriber(RowWriter &writer) : writer(writer) {}

  void add_function(const Function &function) {
    add_heading(function);
    for (const Argument &argument : function.args())
      writer.add({&argument, IR_ROW_DEFINES, 0, &argument}, [](auto &) {});
    for (const BasicBlock &block : function) {
      add_label(block, writer.blocks++ == 0);
      for (const Instruction &instruction : block) {
        for (const auto &record : debug_records_of(instruction))
          add_record(function, record);
        add_instruction(instruction);
      }
    }
    writer.add({&function.BasicBlocks}, [](auto &row) { row.word("}\n"); });
  }

private:
  // Numbers and the like live as long as the context. Any other constant may be freed, and another
  // made at its address, and a global may be renamed. False if it has the address of a block.
  bool hash_constant(Hasher &hash, const Value *constant) const {
    hash.add(constant);
    if (isa<ConstantData>(constant) || !isa<Constant>(constant))
      return !isa<BasicBlock>(constant);
    hash.add(constant->getType(), constant->getValueID());
    if (isa<GlobalValue>(constant)) {
      constant->hasName() ? hash.add(constant->getName()) : hash.add(writer.numbering);
      return true;
    }
    hash.add(constant->getSubclassDataFromValue(), constant->getRawSubclassOptionalData());
    if (const auto *address = dyn_cast<GEPOperator>(constant))
      hash.add(address->getSourceElementType());
    return !isa<BlockAddress>(constant) &&
           all_of(cast<User>(constant)->operand_values(),
                  [&](const Value *operand) { return hash_constant(hash, operand); });
  }

  template <typename Row> void describe_value(Row &row, const Value *value) {
    if (!value)
      return row.print_each_time();
    row.shape(value->getType());
    if (isa<Instruction, Argument, BasicBlock>(value))
      return row.value(value);
    if (const auto *wrapper = dyn_cast<MetadataAsValue>(value))
      return describe_metadata(row, wrapper->getMetadata());
    Hasher key;
    if (isa<ConstantData>(value))
      key.add(value);
    else if (!hash_constant(key, value))
      return row.print_each_time();
    row.piece(key.value,
              [&](raw_ostream &out) { value->printAsOperand(out, false, writer.numbers()); });
  }

  template <typename Row> [[gnu::noinline]] void describe_metadata(Row &row, const Metadata *data) {
    if (!data) {
      row.print_each_time();
    } else if (const auto *wrapper = dyn_cast<ValueAsMetadata>(data)) {
      describe_value(row, wrapper->getValue());
    } else if (const auto *list = dyn_cast<DIArgList>(data)) {
      row.shape("list", list->getArgs().size());
      for (const ValueAsMetadata *argument : list->getArgs())
        describe_metadata(row, argument);
    } else if (isa<DIExpression>(data)) {
      row.piece(hash_of(data),
                [&](raw_ostream &out) { data->printAsOperand(out, writer.numbers()); });
    } else if (const auto *node = dyn_cast<MDNode>(data)) {
      row.metadata(node);
    } else {
      row.shape(data);
    }
  }

  template <typename Row> void describe_call(Row &row, const CallBase &call) {
    if (call.getAttributes().hasFnAttrs()) // the pattern has their number, such as #5
      row.shape(writer.numbering);
    if (call.isMustTailCall())
      row.shape(call.getFunction()->isVarArg());
    for (const CallBase::BundleOpInfo &bundle : call.bundle_op_infos())
      row.shape(bundle.Tag, bundle.Begin, bundle.End);
    if (isa<GCRelocateInst>(call)) // a comment names operands of another instruction
      row.print_each_time();
  }

  // In the order of the text.
  template <typename Row> void describe_operands(Row &row, const Instruction &instruction) {
    if (const auto *phi = dyn_cast<PHINode>(&instruction)) {
      for (const Use &use : phi->incoming_values()) {
        describe_value(row, use.get());
        row.value(phi->getIncomingBlock(use));
      }
    } else if (const auto *choice = dyn_cast<SwitchInst>(&instruction)) {
      describe_value(row, choice->getCondition());
      row.value(choice->getDefaultDest());
      for (const auto &each : choice->cases()) {
        describe_value(row, each.getCaseValue());
        row.value(each.getCaseSuccessor());
      }
    } else if (isa<BranchInst>(instruction) && instruction.getNumOperands() == 3) {
      describe_value(row, instruction.getOperand(0));
      row.value(instruction.getOperand(2));
      row.value(instruction.getOperand(1));
    } else if (isa<AllocaInst>(instruction) && isa<ConstantInt>(instruction.getOperand(0))) {
      row.shape(instruction.getOperand(0)); // a count of 1 is not printed
    } else if (isa<CatchSwitchInst>(instruction)) {
      row.print_each_time();
    } else {
      const Use *end = instruction.op_end();
      if (isa<CallBase, FuncletPadInst>(instruction)) // the callee or the parent pad comes first
        describe_value(row, (--end)->get());
      for (const Use *use = instruction.op_begin(); use != end; use++)
        describe_value(row, use->get());
    }
  }

  template <typename Row> void describe_instruction(Row &row, const Instruction &instruction) {
    row.shape(instruction.getType(), flags_of(instruction));
    for_each_field(instruction, [&](auto... words) { row.shape(words...); });
    if (isa<CallBase>(instruction))
      describe_call(row, cast<CallBase>(instruction));
    else if (auto scope = getAtomicSyncScopeID(&instruction))
      row.shape(*scope);
    if (!instruction.getType()->isVoidTy())
      row.value(&instruction);
    describe_operands(row, instruction);
    if (const DILocation *location = instruction.getDebugLoc().get()) {
      row.shape(LLVMContext::MD_dbg);
      row.metadata(location);
    }
    for (const auto &[kind, node] : attachments) {
      row.shape(kind);
      describe_metadata(row, node);
    }
  }

  void add_instruction(const Instruction &instruction) {
    attachments.clear();
    instruction.getAllMetadataOtherThanDebugLoc(attachments);
    unsigned flags = (instruction.getType()->isVoidTy() ? 0 : IR_ROW_DEFINES) |
                     (isa<DbgInfoIntrinsic>(instruction) ? 0 : IR_ROW_INSTRUCTION);
    writer.add(
        {&instruction, flags, instruction.getOpcode(), &instruction,
         instruction.getDebugLoc().get()},
        [&](auto &row) { describe_instruction(row, instruction); },
        [&](raw_ostream &out) {
          print_apart(*instruction.getFunction(), out,
                      [&](raw_ostream &to) { instruction.print(to, writer.numbers()); });
          out << '\n';
        });
  }

  template <typename Record> void add_record(const Function &function, const Record &record) {
    writer.add(
        {&record},
        [&](auto &row) {
          row.shape("record", kind_of_record(record));
          for (const Metadata *operand : operands_of_record(record))
            describe_metadata(row, operand);
        },
        [&](raw_ostream &out) {
          print_apart(function, out << "    ",
                      [&](raw_ostream &to) { record.print(to, writer.numbers(), false); });
          out << '\n';
        });
  }

  void add_label(const BasicBlock &block, bool is_entry) {
    bool has_instructions =
        any_of(block, [](const Instruction &each) { return !isa<DbgInfoIntrinsic>(each); });
    unsigned flags = IR_ROW_DEFINES | (has_instructions ? IR_ROW_BLOCK : 0);
    writer.add({&block, flags, 0, &block}, [&](auto &row) {
      if (is_entry && !block.hasName())
        return;
      if (!is_entry)
        row.word("\n");
      row.label(&block);
      row.word(":");
      if (!is_entry) {
        row.pad(50);
        const char *separator = "; preds = ";
        for (const BasicBlock *other : predecessors(&block)) {
          row.word(std::exchange(separator, ", "));
          row.value(other);
        }
        if (pred_empty(&block))
          row.word("; No predecessors!");
      }
      row.word("\n");
    });
  }

  // LLVM cannot print a heading alone. So for that moment the function's list has just an empty
  // block. The list is changed through its base class, which tells no block or symbol table of it.
  // Returns what print_apart() does.
  bool print_heading(const Function &function, raw_ostream &out) {
    using List = decltype(Function::BasicBlocks)::base_list_type;
    auto &blocks = (List &)function.BasicBlocks; // only this kind of cast reaches a private base
    std::unique_ptr<BasicBlock> empty(BasicBlock::Create(function.getContext()));
    List hidden;
    hidden.splice(hidden.end(), blocks);
    blocks.push_back(*empty);
    SmallString<512> text;
    raw_svector_ostream whole(text);
    bool is_lasting = print_apart(function, whole, [&](raw_ostream &to) {
      static_cast<const Value &>(function).print(to, writer.numbers());
    });
    writer.note_values_unnumbered();
    blocks.pop_back();
    blocks.splice(blocks.end(), hidden);
    out << text.substr(0, text.str().rfind(" {\n")) << " {\n";
    return is_lasting;
  }

  void add_heading(const Function &function) {
    Hasher key;
    key.add(fingerprint_signature(function), writer.numbering, function.getDLLStorageClass());
    if (function.hasSection())
      key.add(function.getSection());
    for (const Value *data : function.operand_values()) // the personality, prefix and prologue
      hash_constant(key, data);
    for (const Argument &argument : function.args())
      if (argument.hasName())
        key.add(argument.getArgNo(), argument.getName());
    attachments.clear();
    function.getAllMetadata(attachments);
    for (const auto &[kind, node] : attachments)
      key.add(kind, node);
    writer.add({&function}, [&](auto &row) {
      row.text(key.value, [&](raw_ostream &out) {
        if (!print_heading(function, out))
          row.print_each_time();
      });
    });
  }

  RowWriter &writer;
  SmallVector<std::pair<unsigned, MDNode *>, 8> attachments; // of the current row
};

} // namespace

void describe_ir(RowWriter &writer, const Function &function) {
  IRDescriber(writer).add_function(function);
}

} // namespace optscope
