// A team with its part of a line.
//
//   const LinePart<T, kLanes, Holds::kOneTensor, Accepts::kRows> part(cut);
//   const auto x = part.load(input, 0);
//   const auto total = part.sum([&](int slot) { return x[slot]; });
//   part.store(output, [&](int slot) { return x[slot] / total; });

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/teams/raw_pack.h"
#include "tessera/cuda/kernels/teams/team.h"
#include "tessera/cuda/kernels/visit.h"

namespace tessera::internal::cuda {

// So many threads read a cache line with one pack each. If they take turns among themselves only,
// their packs lie a constant apart, and need no registers for their addresses.
inline constexpr int kBunchThreads = 8;

// The cuts that a kernel can take.
enum class Accepts : std::uint8_t {
  kLongRows,       // only contiguous lines, in teams of at least kBunchThreads
  kRows,           // only lines that are contiguous
  kEdges,          // also lines side by side, or with edges
  kRoundsAndRuns,  // also lines side by side, in rounds or in runs
};

// The threads of the team take turns along the part, `kLanes` elements at a time, and each keeps
// its own in slots. If lines have edges, a last slot holds one element of those.
template <typename T, int kLaneCount, Holds kHolds, Accepts kAccepts>
class LinePart : public Team {
  static constexpr bool kStreams = kAccepts == Accepts::kRoundsAndRuns;
  static constexpr bool kHasEdge = kAccepts == Accepts::kEdges && kLaneCount > 1;
  static constexpr bool kIsBunched = kAccepts == Accepts::kLongRows;
  static constexpr bool kIsContiguous = kAccepts <= Accepts::kRows || kLaneCount > 1;
  static constexpr int kBodySlots = slots_for(kHolds, sizeof(T), kLaneCount > 1);
  static constexpr int kPacks = kBodySlots / kLaneCount;

 public:
  static constexpr int kLanes = kLaneCount;
  static constexpr int kSlots = kBodySlots + (kHasEdge ? 1 : 0);
  using Element = T;
  using V = math::Lane<Compute<T>>;
  using Values = std::array<V, kSlots>;

  TESSERA_INLINE explicit LinePart(const Cut& cut)
      : LinePart(cut, static_cast<int>(cut.is_reversed ? gridDim.x - 1 - blockIdx.x : blockIdx.x)) {
  }

  // For one of the blocks of `cut.config`.
  TESSERA_INLINE LinePart(const Cut& cut, int block) : LinePart(cut, cut.parts.divide(block)) {}

  // For a kernel that deals out the lines by itself.
  TESSERA_INLINE LinePart(const Cut& cut, const Team& team, std::int64_t line, int part)
      : Team(team), cut_(cut) {
    take(line, part);
  }

  TESSERA_INLINE std::int64_t line() const { return line_; }

  // Which part of its line this is, and which of all, counted as [lines, parts].
  TESSERA_INLINE int part() const { return part_; }
  TESSERA_INLINE std::int64_t number() const { return line_ * cut_.parts.divisor() + part_; }

  // The elements of the part, in all its rounds.
  TESSERA_INLINE std::int64_t length() const {
    const std::int64_t full = std::int64_t{rounds()} * capacity();
    return std::min(cut_.lines.length - part_ * full, full);
  }

  // Gives the slots to a round of any part of the line. They start at the first of this one.
  TESSERA_INLINE void go_to(int part, int round) {
    first_ = (std::int64_t{part} * rounds() + round) * capacity();
    const int in_bunch = kIsBunched ? rank() & (kBunchThreads - 1) : rank();
    first_ += (rank() - in_bunch) * kBodySlots + in_bunch * kLanes;
    std::int64_t end = cut_.lines.length;
    if constexpr (kHasEdge) end = find_edges(part);
    const auto remaining =
        static_cast<int>(::max(::min(end - first_, std::int64_t{capacity()}), std::int64_t{0}));
    const auto [whole, rest] =
        (kIsBunched ? Divider(kBunchThreads) : by_size()).divide(remaining / kLanes);
    packs_ = is_spare() ? 0 : whole + (rest > 0 ? 1 : 0);
  }

  TESSERA_INLINE bool has(int slot) const {
    return slot == kBodySlots ? has_edge_ : slot / kLanes < packs_;
  }

  // Where in a tensor the element at a place along the line is. Not for lines in runs.
  TESSERA_INLINE std::int64_t offset_of(std::int64_t place) const {
    return line_offset_ + place * step();
  }

  // The place along the line of slot 0, and from there to another slot.
  TESSERA_INLINE std::int64_t first() const { return first_; }
  TESSERA_INLINE int distance(int slot) const {
    return slot == kBodySlots ? to_edge_ : slot / kLanes * kLanes * turn() + slot % kLanes;
  }

  // Slots without an element get `filler`.
  TESSERA_INLINE Values load(const T* tensor, V filler) const {
    RawPack<T, kLanes> packs[kPacks];
#pragma unroll
    for (int i = 0; i < kPacks; ++i) packs[i].fill([&](int) { return filler.raw; });
    for_each_pack(tensor, [&](int i, const T* from) { packs[i].load(from); });
    T edge = cast<T>(filler.raw);
    if (has_edge_) edge = tensor[offset_of(first_) + to_edge_];
    return each([&](int slot) {
      return V(slot == kBodySlots ? cast<Compute<T>>(edge) : packs[slot / kLanes][slot % kLanes]);
    });
  }

  // Calls `use(slot, value)` with the elements of a vector that has one for each place along a
  // line, or with zero. Not for lines with edges.
  template <typename From, typename Use>
  TESSERA_INLINE void read_along(const From* vector, const Use& use) const {
    const int stride = stride_anew();
    const int packs = anew(packs_);
    vector += first_;
#pragma unroll
    for (int slot = 0; slot < kBodySlots; slot += kLanes, vector += stride) {
      RawPack<From, kLanes> pack = {};
      if (slot / kLanes < packs) pack.load(vector);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) use(slot + i, V(pack[i]));
    }
  }

  // Asks the L2 cache for what `load` would read, which need not exist.
  TESSERA_INLINE void prefetch([[maybe_unused]] const T* tensor) const {
#ifdef __CUDA_ARCH__
    for_each_pack(tensor,
                  [](int, const T* from) { asm volatile("prefetch.global.L2 [%0];" ::"l"(from)); });
#endif
  }

  template <typename Value>
  TESSERA_INLINE void store(T* tensor, const Value& value_of) const {
    RawPack<T, kLanes> packs[kPacks];
#pragma unroll
    for (int i = 0; i < kPacks; ++i) {
      packs[i].fill([&](int lane) { return value_of(i * kLanes + lane).raw; });
    }
    for_each_pack(tensor, [&](int i, T* to) { packs[i].store(to); });
    if constexpr (kHasEdge) {
      if (has_edge_) tensor[offset_of(first_) + to_edge_] = cast<T>(value_of(kBodySlots).raw);
    }
  }

  template <typename Value>
  TESSERA_INLINE static Values each(const Value& value_of) {
    Values values;
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) values[slot] = value_of(slot);
    return values;
  }

  // The pairwise sum over the slots of this thread, those without an element included.
  template <int kFirst = 0, int kCount = kSlots, typename Term>
  TESSERA_INLINE static auto sum_slots(const Term& term_of) {
    if constexpr (kCount == 1) {
      return term_of(kFirst);
    } else {
      const auto earlier = sum_slots<kFirst, kCount / 2>(term_of);
      return earlier + sum_slots<kFirst + kCount / 2, kCount - kCount / 2>(term_of);
    }
  }

  // The same over the team.
  template <typename Term>
  TESSERA_INLINE auto sum(const Term& term_of) const {
    return reduce(sum_slots(term_of));
  }

 private:
  TESSERA_INLINE LinePart(const Cut& cut, Divider::Result block)
      : Team(cut.teams, block.quotient, kIsContiguous), cut_(cut) {
    take(index(), block.remainder);
  }

  TESSERA_INLINE void take(std::int64_t line, int part) {
    line_ = line;
    part_ = part;
    const std::int64_t outer = step() == 1 ? line : line / step();
    line_offset_ = outer * cut_.pitch * step() + (line - outer * step());
    go_to(part, 0);
  }

  // Moves the slots to the line's whole packs, and returns where those end. The first threads of
  // the first part take the elements before and after them.
  TESSERA_INLINE std::int64_t find_edges(int part) {
    const std::int64_t length = cut_.lines.length;
    const int before = static_cast<int>(-line_offset_ & (kLanes - 1));
    const int after = static_cast<int>((length - before) & (kLanes - 1));
    first_ += before;
    has_edge_ = part == 0 && rank() < before + after && !is_spare();
    to_edge_ = static_cast<int>((rank() < before ? 0 : length - before - after) + rank() - first_);
    return length - after;
  }

  TESSERA_INLINE int rounds() const { return kStreams ? cut_.rounds : 1; }
  TESSERA_INLINE int turn() const { return kIsBunched ? kBunchThreads : size(); }
  TESSERA_INLINE int stride_anew() const { return (kIsBunched ? turn() : anew(turn())) * kLanes; }
  TESSERA_INLINE int capacity() const { return size() * kBodySlots; }
  TESSERA_INLINE std::int64_t step() const { return kIsContiguous ? 1 : cut_.lines.inner; }

  // Calls `visit(i, address)` for each pack that the thread has.
  template <typename Pointer, typename Visit>
  TESSERA_INLINE void for_each_pack(Pointer tensor, const Visit& visit) const {
    const int stride = stride_anew();
    const int packs = anew(packs_);
    if (kStreams && cut_.gap != 0) {
      tensor += line_offset_;
      auto place = static_cast<unsigned>(first_);
#pragma unroll
      for (int i = 0; i < kPacks; ++i, place += stride) {
        const unsigned runs = cut_.run.divide(static_cast<int>(place)).quotient;
        if (i < packs) visit(i, tensor + (place + runs * cut_.gap));
      }
    } else {
      const std::int64_t hop = stride * step();
      tensor += offset_of(first_);
#pragma unroll
      for (int i = 0; i < kPacks; ++i, tensor += hop) {
        if (i < packs) visit(i, tensor);
      }
    }
  }

  const Cut& cut_;
  std::int64_t line_;
  std::int64_t line_offset_;
  std::int64_t first_;
  int part_;
  int packs_;  // that have elements, or more
  int to_edge_ = 0;
  bool has_edge_ = false;
};

// Calls `f.operator()<T, kLanes>()` for the LinePart that suits a floating-point dtype and a cut.
template <typename F>
void visit_parts(DType dtype, const Cut& cut, const F& f) {
  visit_floating(dtype, [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, double>) {
      if (cut.is_packed) return f.template operator()<T, kPackLanes<T>>();
    }
    f.template operator()<T, 1>();
  });
}

// Calls `f.operator()<T, kLanes, kHolds>()` for a cut that `Cut::with_edges` has made for `kAsked`.
template <Holds kAsked, typename F>
void visit_edged_parts(DType dtype, const Cut& cut, const F& f) {
  if (cut.slots == kFewSlots) {
    visit_floating(dtype,
                   [&]<typename T>(T) { f.template operator()<T, 1, Holds::kFewElements>(); });
  } else {
    visit_parts(dtype, cut,
                [&]<typename T, int kLanes>() { f.template operator()<T, kLanes, kAsked>(); });
  }
}

}  // namespace tessera::internal::cuda
