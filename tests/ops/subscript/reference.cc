#include "tessera/tests/ops/subscript/reference.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace tessera::harness {
namespace {

using Kind = Subscript::Kind;

// A dimension that is left after the integers: how far each of its positions moves the place, and
// the array that picks among them, if any.
struct Axis {
  Ints moves;
  std::optional<Array> picks = std::nullopt;
};

Array array_of(const Ints& list) {
  return generate({std::ssize(list)}, DType::kInt64, [&](IntList at) { return list[at[0]]; });
}

Ints positions_in(const Slice& slice, std::int64_t size) {
  const auto from_front = [&](std::int64_t bound) { return bound < 0 ? bound + size : bound; };
  const std::int64_t first = std::max<std::int64_t>(from_front(slice.start.value_or(0)), 0);
  Ints positions;
  for (std::int64_t i = first; i < std::min(size, from_front(slice.stop.value_or(size))); ++i) {
    if ((i - first) % slice.step == 0) positions.push_back(i);
  }
  return positions;
}

std::vector<Ints> true_coordinates(const Array& mask) {
  std::vector<Ints> columns(mask.dim());
  for_each_index(mask.sizes(), [&](IntList at) {
    for (std::size_t d = 0; d < at.size() && mask.at(at) != 0; ++d) columns[d].push_back(at[d]);
  });
  return columns;
}

bool is_mask(const Subscript& item) {
  return item.kind() == Kind::kArray && item.array().dtype() == DType::kBool;
}

std::int64_t dims_named_by(const Subscript& item) {
  if (is_mask(item)) return item.array().dim();
  const Kind kind = item.kind();
  return kind == Kind::kInteger || kind == Kind::kSlice || kind == Kind::kArray ? 1 : 0;
}

// Adds the moves of the integers to `origin`.
std::vector<Axis> axes_of(const Ints& sizes, SubscriptList indices, std::int64_t& origin) {
  std::int64_t unnamed = std::ssize(sizes);
  for (const Subscript& item : indices) unnamed -= dims_named_by(item);
  std::size_t dim = 0;
  const auto next = [&](const Slice& slice) {
    Ints moves = positions_in(slice, sizes[dim++]);
    for (std::int64_t& move : moves) {
      for (std::size_t later = dim; later < sizes.size(); ++later) move *= sizes[later];
    }
    return moves;
  };
  std::vector<Axis> axes;
  for (const Subscript& item : indices) {
    if (item.kind() == Kind::kInteger) {
      origin += next({item.integer()})[0];
    } else if (item.kind() == Kind::kSlice) {
      axes.push_back({next(item.slice())});
    } else if (item.kind() == Kind::kNewAxis) {
      axes.push_back({Ints{0}});
    } else if (item.kind() == Kind::kEllipsis) {
      for (std::int64_t i = 0; i < unnamed; ++i) axes.push_back({next({})});
    } else if (item.kind() == Kind::kBool) {
      axes.push_back({Ints{0}, array_of(Ints(item.integer(), 0))});
    } else if (is_mask(item)) {
      for (const Ints& column : true_coordinates(Array(item.array()))) {
        axes.push_back({next({}), array_of(column)});
      }
    } else {
      axes.push_back({next({}), Array(item.array())});
    }
  }
  while (dim < sizes.size()) axes.push_back({next({})});
  return axes;
}

}  // namespace

Array selected_places(const Ints& sizes, SubscriptList indices) {
  std::int64_t origin = 0;
  std::vector<Axis> axes = axes_of(sizes, indices, origin);
  Ints broadcast;
  Ints picking;
  Ints shape;
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    if (axes[i].picks) {
      broadcast = broadcast_sizes(broadcast, axes[i].picks->sizes());
      picking.push_back(i);
    } else {
      shape.push_back(std::ssize(axes[i].moves));
    }
  }
  for (const std::int64_t i : picking) axes[i].picks = axes[i].picks->broadcast_to(broadcast);
  const bool adjacent = !picking.empty() && picking.back() - picking[0] < std::ssize(picking);
  const std::size_t first = adjacent ? picking[0] : 0;
  shape.insert(shape.begin() + first, broadcast.begin(), broadcast.end());

  return generate(shape, DType::kInt64, [&](IntList at) {
    std::int64_t place = origin;
    std::size_t kept = 0;
    for (const Axis& axis : axes) {
      if (axis.picks) {
        const auto position =
            static_cast<std::int64_t>(axis.picks->at(at.drop_first(first).first(broadcast.size())));
        place += axis.moves[position < 0 ? position + std::ssize(axis.moves) : position];
      } else {
        place += axis.moves[at[kept < first ? kept : kept + broadcast.size()]];
        ++kept;
      }
    }
    return place;
  });
}

Array plain_index(const Array& input, SubscriptList indices) {
  return map(selected_places(input.sizes(), indices), input.dtype(),
             [&](Real place) { return input[static_cast<std::int64_t>(place)]; });
}

Array plain_index_put(const Array& input, SubscriptList indices, const Array& values,
                      bool accumulate) {
  const Array places = selected_places(input.sizes(), indices);
  const IntList sizes = IntList(values.sizes()).last(std::min(values.dim(), places.dim()));
  const Array written = values.cast(input.dtype()).reshaped(sizes).broadcast_to(places.sizes());
  Array result = input;
  for (std::int64_t i = 0; i < places.numel(); ++i) {
    Real& element = result[static_cast<std::int64_t>(places[i])];
    element = accumulate ? element + written[i] : written[i];
  }
  return result;
}

}  // namespace tessera::harness
