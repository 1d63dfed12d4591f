// The index arithmetic of a convolution along one axis. Freestanding, so that every back end can
// share it.

#pragma once

namespace tessera::internal::conv {

// Tap t of output i reads input i * stride + offset(t). The transposed convolution adds there.
template <typename Index>
struct Window {
  constexpr Index offset(Index tap) const { return tap * dilation - padding; }

  // A transposed convolution is `stride` ordinary ones of stride 1, called phases, whose outputs
  // alternate. Through tap t, output q * stride + phase(t) gets input q + transposed_offset(t).
  constexpr Index phase(Index tap) const {
    const Index remainder = offset(tap) % stride;
    return remainder < 0 ? remainder + stride : remainder;
  }
  constexpr Index transposed_offset(Index tap) const { return (phase(tap) - offset(tap)) / stride; }

  Index stride = 1;
  Index padding = 0;  // before the first input; that after the last follows from the sizes
  Index dilation = 1;
};

template <typename Index>
struct Interval {
  constexpr Index size() const { return end - begin; }
  friend constexpr bool operator==(const Interval&, const Interval&) = default;

  Index begin;
  Index end;
};

// The i in [0, count) for which origin + i * step is in [0, size).
template <typename Index>
constexpr Interval<Index> inside(Index origin, Index step, Index count, Index size) {
  const auto first_reaching = [&](Index bound) {
    const Index i = origin >= bound ? 0 : (bound - origin - 1) / step + 1;
    return i < count ? i : count;
  };
  return {first_reaching(0), first_reaching(size)};
}

}  // namespace tessera::internal::conv
