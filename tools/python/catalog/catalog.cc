#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {

void Arguments::finish() const {
  if (!values_.empty()) fail("there is no argument ", values_.begin()->first);
}

by_name::Floats Arguments::reals(const std::string& name, const by_name::Value& value) {
  if (const auto* const number = value.get_if<Scalar>()) return {number->to<double>()};
  if (const auto* const list = value.get_if<by_name::Ints>()) return {list->begin(), list->end()};
  return content<by_name::Floats>(name, value);
}

int Arguments::position_of(const std::string& name, const std::string& text,
                           std::string (*spell)(int)) {
  constexpr int kMostValues = 16;
  for (int i = 0; i < kMostValues; ++i) {
    if (spell(i) == text) return i;
  }
  fail("the argument ", name, " cannot be '", text, "'");
}

std::map<std::string, Factory, std::less<>>& factories() {
  static auto* const all = new std::map<std::string, Factory, std::less<>>;
  return *all;
}

bool add_factory(const char* name, Factory factory) noexcept {
  return factories().emplace(name, factory).second;
}

}  // namespace tessera::internal::catalog
