// Cutting a correlation's positions into boxes, and laying a box out so that each tap is a shift.
//
// A box is some rows and columns of some slices, a slice being one depth of one image. Its
// positions are numbered by row, then slice, then column. For each channel, the input under it is
// copied to a few planes in that same order, with zeros for padding. What a tap reads at position p
// is then element `tap_offset + p`, so the matrix of all windows exists without being written.
//
// Taps that are a whole number of steps apart can share a plane, which is then longer by a halo.
// A halo of rows costs nothing more. One of columns leaves gaps between the positions, where
// arithmetic is wasted, so in a narrow image each column of taps gets planes of its own.

#pragma once

#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"

#include "tessera/core/internal/shape.h"
#include "tessera/ops/convolution/correlation.h"
#include "tessera/ops/convolution/patch_cpu.h"

namespace tessera::internal::conv {

// At least `elements`, and an odd number of cache lines, so that rows use different sets of a
// cache.
std::int64_t padded_stride(std::int64_t elements, DType dtype);

// Rows and columns count from the first position of their axes.
struct Box {
  Interval<std::int64_t> slices;
  Interval<std::int64_t> rows;
  Interval<std::int64_t> cols;
};

struct BoxLimits {
  std::int64_t channels;   // that are staged together
  std::int64_t positions;  // the most that a box should have
  double position_cost;    // the cycles that a vector of gaps wastes per channel
};

// One value per channel and position of a box, in scratch space.
struct BoxValues {
  void* data;
  std::int64_t channel_stride;
};

class Staging {
 public:
  // `problem` outlives this. The boxes do not depend on the number of threads.
  Staging(const Correlation& problem, const BoxLimits& limits);

  std::int64_t boxes() const { return slice_cuts_ * row_cuts_ * col_cuts_; }
  Box box(std::int64_t index) const;

  // The number of a position, and one more than that of the last. The first box is the largest.
  std::int64_t place(std::int64_t row, std::int64_t slice, std::int64_t col) const {
    return (row * slices_ + slice) * pitch_ + col;
  }
  std::int64_t span(const Box& box) const {
    return place(box.rows.size() - 1, box.slices.size() - 1, box.cols.size());
  }

  // The numbers of all the positions of a box.
  using Places = absl::InlinedVector<std::int64_t, 256>;
  Places places(const Box& box) const;

  // In the staged input. A whole vector may be read at any position of the span.
  std::int64_t channel_stride() const { return channel_stride_; }
  std::int64_t tap_offset(const TapIndex& tap) const;

  void read_input(const Box& box, Interval<std::int64_t> channels, void* staged) const;

  // Writes one phase of the output. With `odd_columns`, the next phase along x is written too,
  // from that many elements further on; the output must then have two of them.
  void write_output(const Box& box, Interval<std::int64_t> channels,
                    const std::array<std::int64_t, kAxes>& phase, const BoxValues& values,
                    std::int64_t odd_columns = 0) const;

  // The positions of a box that one phase has pixels for, as runs along x of `length` each.
  struct OutputRuns {
    Places places;   // of the first position of each run
    Places offsets;  // of its pixel in the output
    std::int64_t length;
    std::int64_t pixel_stride;
  };
  OutputRuns output_runs(const Box& box, const std::array<std::int64_t, kAxes>& phase) const;

  // Reads an output of one phase, and leaves the gaps as they are.
  void read_output(const Box& box, Interval<std::int64_t> channels, const BoxValues& values) const;

  // Makes a line of `width` elements, a multiple of the vector, for each pixel of the output under
  // the box: by row, slice and column, without gaps, and with zeros beyond the output's edge.
  void read_output_transposed(const Box& box, Interval<std::int64_t> channels, void* panel,
                              std::int64_t width) const;

 private:
  // How the taps of one axis are dealt out to planes.
  struct Planes {
    Planes() = default;
    Planes(const Axis& axis, bool shared);

    std::int64_t count() const { return std::ssize(origins); }
    double elements(std::int64_t length) const {
      return static_cast<double>(count()) * static_cast<double>(length + halo);
    }

    DimVector origins;  // of each plane, as the offset of a tap
    DimVector of_tap;   // the plane of each tap
    DimVector shift;    // and how many steps into it
    std::int64_t halo = 0;
  };

  using SliceOffsets = absl::InlinedVector<std::int64_t, 16>;

  void choose_boxes(const BoxLimits& limits);
  SliceOffsets slice_offsets(const Box& box, const Image& image, std::int64_t step,
                             std::int64_t origin) const;
  void read_planes(const Box& box, Interval<std::int64_t> channels, const SliceOffsets& slices,
                   void* planes) const;
  PatchCopy from_output(const Box& box, Interval<std::int64_t> channels,
                        const std::array<std::int64_t, kAxes>& phase, SliceOffsets& slices) const;
  Patch patch_of(const BoxValues& values) const;

  const Correlation& problem_;
  std::array<Planes, kAxes> planes_;
  std::int64_t slices_ = 1;  // of the largest box
  std::int64_t rows_ = 1;
  std::int64_t pitch_ = 1;  // its columns and their halo
  std::int64_t slice_cuts_ = 1;
  std::int64_t row_cuts_ = 1;
  std::int64_t col_cuts_ = 1;
  std::int64_t plane_stride_ = 0;
  std::int64_t channel_stride_ = 0;
};

}  // namespace tessera::internal::conv
