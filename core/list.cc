#include "tessera/core/list.h"

#include <ostream>

#include "tessera/core/scalar.h"

namespace tessera {
namespace {

template <typename T>
std::string join(ListRef<T> list) {
  std::string text = "[";
  for (const T& value : list) {
    text.append(&value == list.begin() ? "" : ", ").append(to_string(Scalar(value)));
  }
  return text + "]";
}

}  // namespace

std::string to_string(IntList list) { return join(list); }
std::string to_string(FloatList list) { return join(list); }

std::ostream& operator<<(std::ostream& stream, IntList list) { return stream << to_string(list); }

}  // namespace tessera
