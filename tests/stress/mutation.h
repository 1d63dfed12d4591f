// Spoils the arguments of a sound call, so that it gets past the first checks and tries the later.

#pragma once

#include <cstdint>
#include <random>

#include "tessera/ops/by_name/table.h"

namespace tessera::harness {

class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  // Gives one argument another rank, size, dtype, layout or value. Its type stays the schema's.
  void spoil(internal::by_name::BoundCall& call);

 private:
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::int64_t integer(std::int64_t old);
  double real();
  Scalar number();
  std::vector<std::int64_t> integers(std::vector<std::int64_t> old);
  std::vector<std::int64_t> sizes(std::vector<std::int64_t> old);
  Tensor tensor(const Tensor& old);
  Subscript subscript();
  std::string text(std::string old);
  internal::by_name::Value value(const internal::by_name::Parameter& parameter,
                                 const internal::by_name::Value& old);

  // Adds, drops or changes an element, or empties the list.
  template <typename T, typename Change>
  std::vector<T> edited(std::vector<T> list, const T& filler, const Change& change);

  std::mt19937_64 random_;
};

}  // namespace tessera::harness
