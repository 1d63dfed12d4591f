// Joining the axes of a loop that walk through memory as one axis would.

#pragma once

#include <cstddef>

namespace tessera::internal {

// `axes` are fastest first. Each has a `size` and an array of `strides`, one for each operand. Only
// neighbours that `are_alike` can be joined.
template <typename Axes, typename AreAlike>
void join_axes(Axes& axes, const AreAlike& are_alike) {
  if (axes.empty()) return;
  std::size_t last = 0;
  for (std::size_t i = 1; i < axes.size(); ++i) {
    bool continues = are_alike(axes[last], axes[i]);
    for (std::size_t k = 0; continues && k < axes[i].strides.size(); ++k) {
      continues = axes[i].strides[k] == axes[last].strides[k] * axes[last].size;
    }
    if (continues) {
      axes[last].size *= axes[i].size;
    } else {
      axes[++last] = axes[i];
    }
  }
  axes.resize(last + 1);
}

template <typename Axes>
void join_axes(Axes& axes) {
  join_axes(axes, [](const auto& /*faster*/, const auto& /*slower*/) { return true; });
}

}  // namespace tessera::internal
