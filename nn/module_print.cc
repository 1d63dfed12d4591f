// Modules as text.

#include <cxxabi.h>

#include <cstdlib>
#include <ostream>
#include <typeinfo>

#include "tessera/core/internal/check.h"
#include "tessera/nn/module.h"

namespace tessera::nn {
namespace {

using internal::concat;

// `text` as further lines, one level deeper.
std::string indented(const std::string& text) {
  std::string result = "\n  ";
  for (const char c : text) result.append(1, c).append(c == '\n' ? "  " : "");
  return result;
}

}  // namespace

std::string Module::name() const {
  const char* const mangled = typeid(*this).name();
  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  std::string name;  // without scopes and template arguments
  int depth = 0;
  for (const char c : std::string_view(full ? full.get() : mangled)) {
    depth += static_cast<int>(c == '<');
    if (depth == 0) name += c;
    if (depth == 0 && c == ':') name.clear();
    depth -= static_cast<int>(c == '>');
  }
  return name;
}

std::string Module::extra_repr() const { return ""; }

std::string to_string(const Module& module) {
  const std::string extra = module.extra_repr();
  const auto& children = module.children_;
  if (children.empty() && extra.find('\n') == std::string::npos) {
    return concat(module.name(), "(", extra, ")");
  }
  std::vector<std::string> texts;
  texts.reserve(children.size());
  for (const Module::OwnedModule& child : children) texts.push_back(to_string(*child.module));

  std::string text = concat(module.name(), "(", extra.empty() ? "" : indented(extra));
  for (std::size_t first = 0, last = 0; first < texts.size(); first = ++last) {
    while (module.is_list() && last + 1 < texts.size() && texts[last + 1] == texts[first]) ++last;
    const std::string rest =
        last == first ? "): " : concat("-", children[last].name, "): ", last - first + 1, " x ");
    text += indented(concat("(", children[first].name, rest, texts[first]));
  }
  return text + "\n)";
}

std::ostream& operator<<(std::ostream& stream, const Module& module) {
  return stream << to_string(module);
}

}  // namespace tessera::nn
