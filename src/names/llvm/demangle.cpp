#include "names/llvm/demangle.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Demangle/ItaniumDemangle.h>

#include <algorithm>
#include <memory_resource>

using namespace llvm::itanium_demangle;

namespace {

constexpr size_t MAX_NAME_BYTES = 1 << 20, MAX_DEPTH = 256;

// What printing a node would take. The nodes form a graph, since a symbol may refer back to its own
// parts, so this is added up as they are made and kept in front of each.
struct alignas(16) Cost {
  size_t bytes = 1, depth = 0;

  static const Cost &of(const Node *node) { return reinterpret_cast<const Cost *>(node)[-1]; }

  template <typename Part> void add(const Part &part) {
    if constexpr (std::is_convertible_v<Part, const Node *>) {
      if (const Node *node = part) {
        bytes = std::min(bytes + of(node).bytes, MAX_NAME_BYTES);
        depth = std::max(depth, of(node).depth + 1);
      }
    } else if constexpr (std::is_same_v<Part, NodeArray>) {
      for (const Node *node : part)
        add(node);
    } else if constexpr (std::is_same_v<Part, std::string_view>) {
      bytes += part.size();
    }
  }
};

// The parser's allocator. With `generic` set, it leaves out all that differs between the instances
// of a template.
class Builder {
public:
  bool generic = false, too_large = false;

  template <typename T, typename... Parts> Node *makeNode(Parts &&...parts) {
    if (generic) {
      if constexpr (std::is_same_v<T, TemplateArgs>)
        return build<TemplateArgs>(NodeArray(), nullptr);
      else if constexpr (std::is_same_v<T, FunctionEncoding>)
        return std::get<1>(std::tie(parts...)); // the name
      else if constexpr (std::is_same_v<T, ClosureTypeName>)
        return build<T>(NodeArray(), nullptr, NodeArray(), nullptr,
                        std::get<4>(std::tie(parts...))); // the lambda's number
    }
    return build<T>(std::forward<Parts>(parts)...);
  }

  void *allocateNodeArray(size_t count) { return memory.allocate(count * sizeof(Node *) + 1); }
  void reset() {}

private:
  template <typename T, typename... Parts> Node *build(Parts &&...parts) {
    Cost *cost = new (memory.allocate(sizeof(Cost) + sizeof(T), alignof(Cost))) Cost;
    (cost->add(parts), ...);
    too_large |= cost->bytes >= MAX_NAME_BYTES || cost->depth > MAX_DEPTH;
    return new (cost + 1) T(std::forward<Parts>(parts)...);
  }

  alignas(Cost) char first_bytes[8192];
  std::pmr::monotonic_buffer_resource memory{first_bytes, sizeof first_bytes};
};

// LLVM's parser, with a bound on its recursion.
class Parser : public AbstractManglingParser<Parser, Builder> {
  using Base = AbstractManglingParser<Parser, Builder>;
  size_t depth = 0;

  template <typename Parse> Node *bounded(Parse parse) {
    ASTAllocator.too_large |= depth > MAX_DEPTH;
    if (ASTAllocator.too_large)
      return nullptr;
    ScopedOverride<size_t> deeper(depth, depth + 1);
    return parse();
  }

public:
  using Base::Base;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the base calls these by name
  Node *parseType() {
    return bounded([&] { return Base::parseType(); });
  }
  Node *parseQualifiedType() {
    return bounded([&] { return Base::parseQualifiedType(); });
  }
  Node *parseExpr() {
    return bounded([&] { return Base::parseExpr(); });
  }
  Node *parseBracedExpr() {
    return bounded([&] { return Base::parseBracedExpr(); });
  }
  Node *parseTemplateArg() {
    return bounded([&] { return Base::parseTemplateArg(); });
  }
  Node *parseTemplateParamDecl(TemplateParamList *parameters) {
    return bounded([&] { return Base::parseTemplateParamDecl(parameters); });
  }
  Node *parseName(NameState *state = nullptr) {
    return bounded([&] { return Base::parseName(state); });
  }
  Node *parseEncoding(bool with_parameters = true) {
    return bounded([&] { return Base::parseEncoding(with_parameters); });
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

char *print_itanium(const char *symbol, size_t length, bool generic) {
  Parser parser(symbol, symbol + length);
  parser.ASTAllocator.generic = generic;
  Node *name = parser.parse(/*ParseParams=*/!generic);
  if (!name || parser.ASTAllocator.too_large)
    return nullptr;
  OutputBuffer out;
  name->print(out);
  out += '\0';
  return out.getBuffer();
}

} // namespace

char *demangle_itanium(const char *symbol, size_t length) {
  return print_itanium(symbol, length, false);
}

char *demangle_itanium_template(const char *symbol, size_t length) {
  if (!std::memchr(symbol, 'I', length)) // which opens every list of template arguments
    return nullptr;
  char *name = print_itanium(symbol, length, true);
  if (name && std::strstr(name, "<>"))
    return name;
  std::free(name);
  return nullptr;
}

char *demangle_rust(const char *symbol, size_t length) {
  return llvm::rustDemangle({symbol, length});
}

char *demangle_microsoft(const char *symbol, size_t length) {
  // This parser has no bound on its recursion. The Microsoft ABI replaces longer names by a hash.
  if (length > 4096)
    return nullptr;
  int flags = llvm::MSDF_NoAccessSpecifier | llvm::MSDF_NoCallingConvention |
              llvm::MSDF_NoMemberType | llvm::MSDF_NoReturnType;
  return llvm::microsoftDemangle({symbol, length}, nullptr, nullptr, llvm::MSDemangleFlags(flags));
}
