// Remarks to and from LLVM's bitstream format, by LLVM's own reader and writer.
#include "capture/llvm/compat.h"
#include "worker/llvm/worker.h"

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

namespace {

// remarks::Type has the order of enum remark_type, with Unknown in front.
static_assert(int(remarks::Type::Passed) == REMARK_PASSED + 1 &&
              int(remarks::Type::AnalysisAliasing) == REMARK_ANALYSIS_ALIASING + 1 &&
              int(remarks::Type::Failure) == REMARK_FAILURE + 1);

slice ours(StringRef text) {
  return {text.data() ? text.data() : "", text.size()};
}

remark_place ours(const optscope::Maybe<remarks::RemarkLocation> &place) {
  return place ? remark_place{ours(place->SourceFilePath), place->SourceLine, place->SourceColumn}
               : remark_place{};
}

} // namespace

bool llvm_read_bitstream(const char *path, void (*each)(const remark *), error *error) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return error_set(error, "%s", file.getError().message().c_str());
  // A bitstream file may name an external file that holds its remarks. LLVM looks for it under the
  // prefix "/dev/null", so it can never open one.
  auto parser = optscope::make_bitstream_parser((*file)->getBuffer(), "/dev/null");
  if (!parser)
    return error_set(error, "%s", toString(parser.takeError()).c_str());
  for (SmallVector<remark_argument> arguments;; arguments.clear()) {
    auto next = (*parser)->next();
    if (!next && next.errorIsA<remarks::EndOfFileError>()) {
      consumeError(next.takeError());
      return true;
    }
    if (!next)
      return error_set(error, "%s", toString(next.takeError()).c_str());
    const remarks::Remark &read = **next;
    if (read.RemarkType == remarks::Type::Unknown)
      return error_set(error, "a remark is of no known type");
    for (const remarks::Argument &argument : read.Args)
      arguments.push_back({ours(argument.Key), ours(argument.Val), ours(argument.Loc)});
    remark converted = {remark_type(int(read.RemarkType) - 1),
                        ours(read.PassName),
                        ours(read.RemarkName),
                        ours(read.FunctionName),
                        ours(read.Loc),
                        read.Hotness.has_value(),
                        read.Hotness.value_or(0),
                        arguments.data(),
                        arguments.size(),
                        nullptr,
                        0,
                        nullptr};
    each(&converted);
  }
}

struct llvm_bitstream {
  optscope::RemarkWriter writer{outs()};
};

llvm_bitstream *llvm_bitstream_begin() {
  return new llvm_bitstream;
}

void llvm_bitstream_add(llvm_bitstream *bitstream, const remark *remark) {
  auto text = [](slice bytes) { return StringRef(bytes.bytes, bytes.length); };
  auto place = [&](const remark_place &at) -> optscope::Maybe<remarks::RemarkLocation> {
    if (!at.file.bytes)
      return {};
    return remarks::RemarkLocation{text(at.file), at.line, at.column};
  };
  remarks::Remark converted;
  converted.RemarkType = remarks::Type(remark->type + 1);
  converted.PassName = text(remark->pass);
  converted.RemarkName = text(remark->name);
  converted.FunctionName = text(remark->symbol);
  converted.Loc = place(remark->place);
  if (remark->has_hotness)
    converted.Hotness = remark->hotness;
  for (const remark_argument &argument : ArrayRef(remark->arguments, remark->argument_count)) {
    remarks::Argument &added = converted.Args.emplace_back();
    added.Key = text(argument.key);
    added.Val = text(argument.value);
    added.Loc = place(argument.place);
  }
  bitstream->writer.add(std::move(converted));
}

bool llvm_bitstream_end(llvm_bitstream *bitstream, const char *note, error *error) {
  bitstream->writer.finish(note);
  delete bitstream;
  outs().flush();
  std::error_code failure = outs().error();
  outs().clear_error();
  return !failure || error_set(error, "%s", failure.message().c_str());
}
