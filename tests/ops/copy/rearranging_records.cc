// The operators whose results are their input's elements in other places.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kSmallest = std::numeric_limits<std::int64_t>::min();

// The kernels depend only on the size of an element.
constexpr DTypeSet kEachSize =
    DTypeSet(DType::kUInt8) | DType::kInt16 | DType::kFloat32 | DType::kInt64;

// `move` turns an index of the result into one of `x`.
Array moved(const Array& x, const Ints& sizes, absl::FunctionRef<void(Ints& index)> move) {
  Ints index;
  return generate(sizes, x.dtype(), [&](IntList at) {
    index.assign(at.begin(), at.end());
    move(index);
    return x.at(index);
  });
}

std::int64_t modulo(std::int64_t a, std::int64_t n) { return (a % n + n) % n; }

Array reference_flip(const Call& call) {
  const Array x = call.array("input");
  const Ints dims = x.dim() == 0 ? Ints() : call.ints("dims");
  return moved(x, x.sizes(), [&](Ints& at) {
    for (const std::int64_t d : dims) at[x.wrap(d)] = x.size(d) - 1 - at[x.wrap(d)];
  });
}

OPERATOR_RECORD(flip) {
  op.reference(reference_flip).tolerance(kExact);
  for (const Ints& dims : {Ints{}, Ints{0}, Ints{-1}, Ints{1, 2}, Ints{2, 0}}) {
    op.sample({uniform({2, 3, 5}), dims});
  }
  op.sample({uniform({}), 0});
  op.sample({uniform({0, 3}), {0, 1}});
  op.sample({uniform({2, 2, 2, 2, 2, 2, 2}), {0, 2, 4, 6}});
  op.sample({uniform({407, 83}), 1}).dtypes(kEachSize);
  op.error({uniform({2, 3}), 2}, "dims must be in [-2, 1], got 2");
  op.error({uniform({2, 3}), {1, -1}}, "dims must not repeat");
}

Array rolled(const Array& x, const Ints& shifts, const Ints& dims) {
  return moved(x, x.sizes(), [&](Ints& at) {
    for (std::size_t i = 0; i < dims.size(); ++i) {
      const std::int64_t d = x.wrap(dims[i]);
      at[d] = modulo(at[d] - shifts[i] % x.size(d), x.size(d));
    }
  });
}

Array reference_roll(const Call& call) {
  const Array x = call.array("input");
  if (!call.ints("dims").empty()) return rolled(x, call.ints("shifts"), call.ints("dims"));
  return rolled(x.reshaped(x.numel()), call.ints("shifts"), {0}).reshaped(x.sizes());
}

OPERATOR_RECORD(roll) {
  op.reference(reference_roll).tolerance(kExact);
  for (const Ints& sizes : {Ints{}, Ints{0, 3}, Ints{4, 5}}) op.sample({uniform(sizes), 7});
  op.sample({uniform({4, 5}), 0, 1});
  op.sample({uniform({0, 5}), {1, 2}, {0, 1}});
  op.sample({uniform({2, 3, 4, 5}), {-1, 7, 2}, {1, -1, 2}});
  op.sample({uniform({3, 7}), {kLargest, kSmallest, 3, kSmallest}, {1, 1, 1, 0}});
  op.sample({uniform({407, 83}), {100, -9}, {0, 1}}).dtypes(kEachSize);
  op.sample({uniform({407, 83}), 5001}).dtypes(DType::kFloat32);
  op.error({uniform({2, 3}), {1, 2}}, "shifts must have one entry");
  op.error({uniform({2, 3}), {1, 2}, 0}, "same length");
  op.error({uniform({2, 3}), 1, 2}, "dims must be in [-2, 1], got 2");
  op.error({uniform({}), 1, 0}, "0-dimensional");
}

Array reference_repeat(const Call& call) {
  const Ints repeats = call.ints("repeats");
  Ints tile = call.array("input").sizes();
  tile.insert(tile.begin(), repeats.size() - tile.size(), 1);
  Ints sizes = tile;
  for (std::size_t d = 0; d < sizes.size(); ++d) sizes[d] *= repeats[d];
  return moved(call.array("input").reshaped(tile), sizes, [&](Ints& at) {
    for (std::size_t d = 0; d < at.size(); ++d) at[d] %= tile[d];
  });
}

OPERATOR_RECORD(repeat) {
  op.reference(reference_repeat).tolerance(kExact);
  for (const Ints& repeats : {Ints{1, 1}, Ints{2, 3}, Ints{2, 1, 2}, Ints{0, 2}}) {
    op.sample({uniform({2, 3}), repeats});
  }
  op.sample({uniform({}), Ints{}});
  op.sample({uniform({}), {2, 3}});
  op.sample({uniform({0, 1}), {2, 3}});
  op.sample({uniform({2, 1}), {1, 37}});
  op.sample({uniform({107, 83}), {2, 2}}).dtypes(kEachSize);
  op.error({uniform({2, 3}), 2}, "repeats must have at least the 2 dimensions");
  op.error({uniform({2}), -1}, "repeats must not be negative, got -1");
  op.error({uniform({2}), kLargest}, "too large");
  op.error({uniform({2}), {1LL << 31, 1LL << 31}}, "too large");
}

Array reference_repeat_interleave(const Call& call) {
  const Array repeats = call.array("repeats");
  Array x = call.has("input")
                ? call.array("input")
                : generate(repeats.sizes(), repeats.dtype(), [](IntList at) { return at[0]; });
  if (!call.has("dim")) x = x.reshaped(x.numel());
  const std::int64_t dim = call.has("dim") ? x.wrap(call.integer("dim")) : 0;
  Ints positions;
  for (std::int64_t i = 0; i < x.size(dim); ++i) {
    const auto count = static_cast<std::size_t>(repeats[repeats.numel() == 1 ? 0 : i]);
    positions.insert(positions.end(), count, i);
  }
  Ints sizes = x.sizes();
  sizes[dim] = std::ssize(positions);
  return moved(x, sizes, [&](Ints& at) { at[dim] = positions[at[dim]]; });
}

OPERATOR_RECORD(repeat_interleave) {
  op.reference(reference_repeat_interleave).tolerance(kExact);
  // These have the same sum when the first is expanded over the others.
  const Input counts = literal({5, 0, 10}).as(DType::kInt64);
  for (const int repeats : {0, 1, 3}) {
    op.sample({uniform({2, 3}), repeats});
    for (const int dim : {0, -1}) op.sample({uniform({2, 3}), repeats, dim});
  }
  op.sample({uniform({}), 2, {"output_size", 2}});
  op.sample({uniform({0, 3}), 2, 1});
  op.sample({uniform({2, 3, 2}), counts, 1, 15});
  op.sample({uniform({2, 3}), counts.as(DType::kInt32), -1});
  op.sample({uniform({3, 2}), indices({6}, 4)});
  op.sample({uniform({3, 2}), literal(2).as(DType::kInt64), 0});
  op.sample({uniform({2, 0}), indices({0}, 4), 1});
  op.sample({uniform({207, 83}), 2, 1}).dtypes(kEachSize);
  op.sample({uniform({17001}), indices({17001}, 5)}).dtypes(DType::kFloat32);
  op.sample({counts, {"output_size", 15}});
  op.sample({indices({17001}, 5).as(DType::kInt32)});
  op.error({uniform({3}), -1}, "repeats must not be negative, got -1");
  op.error({uniform({2}), literal({1, -2}).as(DType::kInt64)}, "must not be negative, got -2");
  op.error({uniform({3}), kLargest}, "too large");
  op.error({uniform({2}), literal({kLargest, kLargest}).as(DType::kInt64)}, "too large");
  op.error({uniform({3}), 2, 0, 5}, "output_size must be 6");
  op.error({uniform({3}), counts, 0, 5}, "output_size must be 15");
  op.error({uniform({2}), counts}, "each of the 2 positions");
  op.error({uniform({2}), uniform({2})}, "repeats must have an integer dtype");
  op.error({uniform({2}), indices({2, 1}, 3)}, "at most one dimension");
  op.error({uniform({}), 2, 0}, "at least one dimension");
  op.error({indices({}, 3)}, "repeats must have one dimension");
}

void describe_triangle(Record op, bool is_lower) {
  op.tolerance(kExact).reference([is_lower](const Call& call) {
    const Array x = call.array("input");
    const std::int64_t diagonal = call.integer("diagonal");
    return generate(x.sizes(), x.dtype(), [&](IntList at) {
      const std::int64_t own = at.back() - at[at.size() - 2];
      return (is_lower ? own <= diagonal : own >= diagonal) ? x.at(at) : 0;
    });
  });
  op.sample({uniform({2, 4, 4})});
  for (const std::int64_t diagonal : Ints{kSmallest, -4, -2, 1, 3, kLargest}) {
    op.sample({uniform({2, 5, 3}), diagonal});
  }
  op.sample({uniform({2, 7}), -1});
  op.sample({uniform({2, 0, 3})});
  op.sample({literal({{kNaN, kInf}, {-kInf, kNaN}})}).dtypes(kFloating);
  op.sample({uniform({2, 203, 83}), -50}).dtypes(kEachSize);
  op.sample({uniform({2203, 3, 5}), 1}).dtypes(kEachSize);
  op.error({uniform({3})}, "at least 2 dimensions");
  op.error({uniform({})}, "at least 2 dimensions");
}

OPERATOR_RECORD(tril) { describe_triangle(op, /*is_lower=*/true); }
OPERATOR_RECORD(triu) { describe_triangle(op, /*is_lower=*/false); }

// Where position `i` of the result comes from, or a place outside [0, size) for the constant.
std::int64_t padded_source(const std::string& mode, std::int64_t i, std::int64_t size,
                           std::int64_t before, std::int64_t after) {
  const std::int64_t p = i - before;
  if (mode == "reflect") return p < 0 ? -p : std::min(p, 2 * (size - 1) - p);
  if (mode == "replicate") return std::clamp<std::int64_t>(p, 0, size - 1);
  if (mode == "constant") return p;
  const std::int64_t first = std::max<std::int64_t>(-before, 0);
  return first + modulo(p - first, std::min(size, size + after) - first);
}

Array reference_pad(const Call& call) {
  const Array x = call.array("input");
  const Ints pad = call.ints("pad");
  const std::string mode = call.text("mode");
  const Real value = round_to(x.dtype(), call.has("value") ? call.real("value") : 0);
  Ints sizes = x.sizes();
  for (std::size_t i = 0; i < pad.size(); ++i) sizes[sizes.size() - 1 - i / 2] += pad[i];
  Ints source;
  return generate(sizes, x.dtype(), [&](IntList at) {
    source.assign(at.begin(), at.end());
    for (std::size_t i = 0; i < pad.size(); i += 2) {
      const std::size_t d = sizes.size() - 1 - i / 2;
      source[d] = padded_source(mode, at[d], x.size(d), pad[i], pad[i + 1]);
      if (source[d] < 0 || source[d] >= x.size(d)) return value;
    }
    return x.at(source);
  });
}

OPERATOR_RECORD(pad) {
  op.reference(reference_pad).tolerance(kExact);
  for (const char* mode : {"constant", "reflect", "replicate", "circular"}) {
    op.sample({uniform({2, 5}), {4, 2}, mode});
    op.sample({uniform({1, 2, 4, 5}), {-1, 2, 2, -1}, mode});
    op.sample({uniform({2, 2, 3, 2}), {1, 1, 2, 0, 1, 1}, mode});
    op.sample({uniform({0, 2, 3}), {1, 2}, mode});
    op.sample({uniform({2, 4}), {-3, -1}, mode});
    op.sample({uniform({2, 3, 67, 83}), {1, 3, 2, 1}, mode}).dtypes(DType::kFloat32);
    op.error({uniform({2, 4}), {-3, -2}, mode}, "pad must not remove more than there is");
    op.error({uniform({2, 4}), {kLargest, kSmallest}, mode}, "too large");
  }
  for (const char* mode : {"reflect", "replicate"}) {
    op.sample({uniform({2, 4, 4}), {-5, 3, 3, -5}, mode});
  }
  op.sample({uniform({2, 1}), {9, 40}, "replicate"});
  op.sample({uniform({2, 3}), {3, 3}, "circular"});
  op.sample({uniform({2, 3}), {1, 0, 0, 2}, {"value", 2.7}});
  op.sample({uniform({2, 0}), {1, 2}, {"value", 1}});
  op.sample({uniform({4}), {-4, 2}});
  op.sample({uniform({}), Ints{}});
  op.sample({uniform({3}), {1, 1}, {"value", -kInf}}).dtypes(kFloating);
  op.sample({uniform({2, 2, 2, 2, 2}), {1, 0, 0, 1, 1, 0, 0, 1, 1, 0}, {"value", 3}});
  op.sample({uniform({2, 17001}), {5000, 3, 1, 0}, {"value", 3}}).dtypes(kEachSize);
  op.error({uniform({2, 3}), {1, 1, 1}}, "two entries each");
  op.error({uniform({3}), {1, 1, 1, 1}}, "two entries each");
  op.error({uniform({4}), {-5, 3}}, "pad must not remove more than there is");
  op.error({uniform({3}), {1, 1}, {"value", 300}}, "value must fit in uint8").dtypes(DType::kUInt8);
  op.error({uniform({2, 3}), {1, 1}, "reflect", 1}, "value is only for mode constant");
  op.error({uniform({3}), {1, 1}, "reflect"}, "must pad 1 to 3 dimensions");
  op.error({uniform({2, 3}), {0, 3}, "reflect"}, "pad must be less than the size");
  op.error({uniform({2, 0}), {0, 1}, "replicate"}, "empty dimension");
  op.error({uniform({2, 3}), {4, 0}, "circular"}, "wrap around more than once");
  op.error({uniform({2, 4}), {-4, 3}, "circular"}, "wrap around more than once");
}

Array reference_pixel_shuffle(const Call& call) {
  const Array x = call.array("input");
  const std::int64_t r = call.integer("upscale_factor");
  const std::int64_t c = x.dim() - 3;
  Ints sizes = x.sizes();
  sizes[c] /= r * r;
  sizes[c + 1] *= r;
  sizes[c + 2] *= r;
  return moved(x, sizes, [&](Ints& at) {
    at[c] = (at[c] * r + at[c + 1] % r) * r + at[c + 2] % r;
    at[c + 1] /= r;
    at[c + 2] /= r;
  });
}

OPERATOR_RECORD(pixel_shuffle) {
  op.reference(reference_pixel_shuffle).tolerance(kExact);
  for (const int r : {1, 2, 3, 4}) op.sample({uniform({2, 2 * r * r, 2, 3}), r});
  op.sample({uniform({4, 1, 37}), 2});
  op.sample({uniform({2, 1, 4, 2, 3}), 2});
  op.sample({uniform({0, 2, 3}), 2});
  op.sample({uniform({2, 12, 17, 83}), 2}).dtypes(kEachSize);
  op.error({uniform({}), 2}, "[..., C, H, W]");
  op.error({uniform({4, 2, 2}), 0}, "upscale_factor must be in [1, ");
  op.error({uniform({4, 2, 2}), 1LL << 32}, "upscale_factor must be in [1, ");
  op.error({uniform({0, 2, 2}), 1LL << 31}, "too large");
  op.error({uniform({6, 2, 2}), 2}, "multiple of 4");
}

Array reference_pixel_unshuffle(const Call& call) {
  const Array x = call.array("input");
  const std::int64_t r = call.integer("downscale_factor");
  const std::int64_t c = x.dim() - 3;
  Ints sizes = x.sizes();
  sizes[c] *= r * r;
  sizes[c + 1] /= r;
  sizes[c + 2] /= r;
  return moved(x, sizes, [&](Ints& at) {
    at[c + 1] = at[c + 1] * r + at[c] / r % r;
    at[c + 2] = at[c + 2] * r + at[c] % r;
    at[c] /= r * r;
  });
}

OPERATOR_RECORD(pixel_unshuffle) {
  op.reference(reference_pixel_unshuffle).tolerance(kExact);
  for (const int r : {1, 2, 3, 4}) op.sample({uniform({2, 2, 2 * r, 3 * r}), r});
  op.sample({uniform({1, 2, 74}), 2});
  op.sample({uniform({1, 3, 111}), 3});
  op.sample({uniform({2, 1, 1, 4, 6}), 2});
  op.sample({uniform({2, 0, 4}), 2});
  op.sample({uniform({2, 3, 34, 166}), 2}).dtypes(kEachSize);
  op.error({uniform({}), 2}, "[..., C, H, W]");
  op.error({uniform({1, 2, 2}), -1}, "downscale_factor must be in [1, ");
  op.error({uniform({2, 0, 0}), 1LL << 31}, "too large");
  op.error({uniform({1, 4, 3}), 2}, "multiples of downscale_factor");
}

}  // namespace
}  // namespace tessera::harness
