// Lists in signatures. Each accepts braces, a single value, or any contiguous container:
//
//   sum(x, 1);  sum(x, {0, 1});  reshape(x, y.sizes());  reshape(x, my_vector);
//
// A ListRef refers to values that the caller keeps, so it is for parameters, not for variables.
// A List owns its values; the lists in options structs are Lists.

#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <type_traits>
#include <vector>

namespace tessera {
namespace internal {

template <typename Container, typename T>
concept ContainerOf = requires(const Container& container) {
  requires std::is_convertible_v<decltype(container.data()), const T*>;
  container.size();
};

// A single number that may stand for a list of T: reals never stand for integers.
template <typename Number, typename T>
concept NumberFor =
    std::is_arithmetic_v<Number> && (std::is_integral_v<Number> || std::is_floating_point_v<T>);

}  // namespace internal

// NOLINTBEGIN(google-explicit-constructor): these stand for any list in a signature.

template <typename T>
class ListRef {
 public:
  using value_type = T;
  using const_iterator = const T*;

  constexpr ListRef() = default;
  constexpr ListRef(const T* data, std::size_t size) : data_(data), size_(size) {}
  constexpr ListRef(const std::initializer_list<T>& values)
      : ListRef(values.begin(), values.size()) {}
  constexpr ListRef(const T& value) : ListRef(&value, 1) {}

  template <typename Real>
    requires std::is_floating_point_v<Real> && std::is_integral_v<T>
  ListRef(Real) = delete;

  template <internal::ContainerOf<T> Container>
  constexpr ListRef(const Container& values) : ListRef(values.data(), values.size()) {}

  constexpr const T* data() const { return data_; }
  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T& operator[](std::size_t i) const { return data_[i]; }
  constexpr const T& front() const { return data_[0]; }
  constexpr const T& back() const { return data_[size_ - 1]; }

  // The first or last `count` values, and all but the first `count`.
  constexpr ListRef first(std::size_t count) const { return ListRef(data_, count); }
  constexpr ListRef last(std::size_t count) const { return ListRef(end() - count, count); }
  constexpr ListRef drop_first(std::size_t count) const { return last(size_ - count); }

  std::vector<T> to_vector() const { return std::vector<T>(begin(), end()); }

  friend constexpr bool operator==(ListRef a, ListRef b)
    requires std::is_arithmetic_v<T>
  {
    if (a.size_ != b.size_) return false;
    for (std::size_t i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <typename T>
class List {
 public:
  using value_type = T;
  using const_iterator = const T*;

  List() = default;
  List(std::initializer_list<T> values) : values_(values) {}

  template <internal::NumberFor<T> Number>
  List(Number value) : values_(1, static_cast<T>(value)) {}

  template <internal::ContainerOf<T> Container>
  List(const Container& values) : values_(values.data(), values.data() + values.size()) {}

  const T* data() const { return values_.data(); }
  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](std::size_t i) const { return values_[i]; }

 private:
  std::vector<T> values_;
};

// NOLINTEND(google-explicit-constructor)

using IntList = ListRef<std::int64_t>;
using FloatList = ListRef<double>;

// "[2, 3]".
std::string to_string(IntList list);
std::string to_string(FloatList list);
std::ostream& operator<<(std::ostream& stream, IntList list);

}  // namespace tessera
