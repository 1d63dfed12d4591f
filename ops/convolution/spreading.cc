// One product gives a term for each input pixel, output channel and tap. Each term is added to a
// plane that lacks the cropping, so none falls outside. That takes a scalar step for a whole sum
// over the input channels, of which there must be enough to repay it.

#include "tessera/ops/convolution/spreading.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/in_batches.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/gemm/gemm.h"

namespace tessera::internal::conv {
namespace {

// The most terms, and the most sums, that exist at a time.
constexpr std::int64_t kBlockElements = 1 << 19;

// So many pixels repay packing the weights that they share.
constexpr std::int64_t kSharedPixels = 256;

// In vector multiplications, as fitted on an AMD Zen 1: storing a term and adding it, transposing
// an element of the input, and the direct kernel's rearranging of a weight.
constexpr double kTermCost = 4;
constexpr double kInputCost = 1.5;
constexpr double kWeightCost = 4;

// The positions in a row-major plane of `extents` that `counts` steps along each axis reach.
std::vector<std::int32_t> places(IntList counts, IntList steps, IntList extents) {
  std::vector<std::int32_t> result = {0};
  for (std::size_t d = 0; d < counts.size(); ++d) {
    std::vector<std::int32_t> finer;
    for (const std::int32_t outer : result) {
      for (std::int64_t i = 0; i < counts[d]; ++i) {
        finer.push_back(static_cast<std::int32_t>(outer * extents[d] + i * steps[d]));
      }
    }
    result = std::move(finer);
  }
  return result;
}

IntList spatial(const Tensor& tensor) { return tensor.sizes().drop_first(2); }

// Those of a plane that holds the output, the padding before it, and all that a term can reach.
DimVector uncropped_extents(const Tensor& output, const Tensor& input, const Tensor& weight,
                            const Geometry& geometry) {
  DimVector extents = to_dims(spatial(output));
  for (std::size_t d = 0; d < extents.size(); ++d) {
    const std::int64_t last = (spatial(input)[d] - 1) * geometry.stride[d] +
                              (spatial(weight)[d] - 1) * geometry.dilation[d];
    extents[d] = std::max(geometry.padding[d] + extents[d], last + 1);
  }
  return extents;
}

double product(IntList sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, [](double total, std::int64_t size) {
    return total * static_cast<double>(size);
  });
}

class Spreading {
 public:
  Spreading(const Tensor& output, const Tensor& input, const Tensor& weight, const void* bias,
            const Geometry& geometry)
      : output_(output),
        input_(input),
        weight_(as_contiguous(weight, weight.dtype())),
        bias_(bias),
        padding_(geometry.padding),
        extents_(uncropped_extents(output, input, weight, geometry)),
        plane_(checked_numel(extents_)),
        corners_(places(spatial(input), geometry.stride, extents_)),
        taps_(places(spatial(weight), geometry.dilation, extents_)) {}

  void run() const {
    const std::int64_t batch = output_.size(0);
    const std::int64_t rows = output_.size(1);
    const std::int64_t planes = kBlockElements / std::max(pixels() * taps(), plane_);
    const std::int64_t sharing = std::min(ceil_div(kSharedPixels, pixels()), planes);
    const std::int64_t images = equal_part(batch, std::max(planes / rows, sharing));
    const std::int64_t height = equal_part(rows, planes / images);
    for (std::int64_t image = 0; image < batch; image += images) {
      const Tensor source = pixels_of({image, std::min(image + images, batch)});
      for (std::int64_t row = 0; row < rows; row += height) {
        const Interval<std::int64_t> part = {row, std::min(row + height, rows)};
        write(sums_of(terms_of(source, part), part), image, row);
      }
    }
  }

 private:
  static std::int64_t equal_part(std::int64_t count, std::int64_t most) {
    return ceil_div(count, ceil_div(count, most));
  }

  std::int64_t pixels() const { return std::ssize(corners_); }
  std::int64_t taps() const { return std::ssize(taps_); }

  // Some images, channels last.
  Tensor pixels_of(Interval<std::int64_t> images) const {
    DimVector sizes = to_dims(input_.sizes());
    sizes[0] = images.size();
    DimVector strides = contiguous_strides(sizes);
    for (std::size_t d = 2; d < sizes.size(); ++d) strides[d] *= sizes[1];
    strides[1] = 1;
    Tensor copy = allocate_strided(sizes, strides, weight_.options());
    const std::int64_t offset = input_.storage_offset() + images.begin * input_.stride(0);
    copy_elements(copy, make_alias(input_, sizes, input_.strides(), offset));
    return copy;
  }

  // [image, pixel, row * tap]
  Tensor terms_of(const Tensor& source, Interval<std::int64_t> rows) const {
    const DType dtype = weight_.dtype();
    const std::int64_t channels = source.size(1);
    Tensor terms = allocate({source.size(0), pixels(), rows.size() * taps()}, weight_.options());
    gemm({.m = source.size(0) * pixels(),
          .n = terms.size(2),
          .k = channels,
          .a = row_major(source.data_ptr(), dtype, channels),
          .b = row_major(weight_.data_ptr(), dtype, output_.size(1) * taps())
                   .from(0, rows.begin * taps()),
          .c = row_major(terms.data_ptr(), dtype, terms.size(2))});
    return terms;
  }

  // [image, row, extents...]
  Tensor sums_of(const Tensor& terms, Interval<std::int64_t> rows) const {
    DimVector sizes(output_.dim());
    sizes[0] = terms.size(0);
    sizes[1] = rows.size();
    std::ranges::copy(extents_, sizes.begin() + 2);
    Tensor sums = allocate(sizes, terms.options());
    const auto add = terms.dtype() == DType::kFloat32 ? &Spreading::add_terms<float>
                                                      : &Spreading::add_terms<double>;
    parallel_for_evenly(sizes[0] * sizes[1], grain_for(2 * pixels() * taps() + plane_),
                        [&](std::int64_t begin, std::int64_t end) {
                          for (; begin < end; ++begin) (this->*add)(sums, terms, rows, begin);
                        });
    return sums;
  }

  // Fills plane `number` of the sums.
  template <typename T>
  void add_terms(const Tensor& sums, const Tensor& terms, Interval<std::int64_t> rows,
                 std::int64_t number) const {
    const std::int64_t row = number % rows.size();
    const std::int64_t pitch = terms.size(2);
    const std::int32_t* const offsets = taps_.data();
    T* const plane = sums.data<T>() + number * plane_;
    const T* next = terms.data<T>() + number / rows.size() * pixels() * pitch + row * taps();
    std::fill_n(plane, plane_, bias_ ? static_cast<const T*>(bias_)[rows.begin + row] : 0);
    for (const std::int32_t corner : corners_) {
      for_each_in_batches(
          0, taps(),
          [&](std::int64_t tap) {
            return PendingStore<T>{plane + corner + offsets[tap], next[tap]};
          },
          [](PendingStore<T> term) { *term.place += term.value; });
      next += pitch;
    }
  }

  void write(const Tensor& sums, std::int64_t image, std::int64_t row) const {
    DimVector sizes = to_dims(output_.sizes());
    sizes[0] = sums.size(0);
    sizes[1] = sums.size(1);
    std::int64_t crop = 0;
    for (std::int64_t d = 2; d < sums.dim(); ++d) crop += padding_[d - 2] * sums.stride(d);
    const std::int64_t offset =
        output_.storage_offset() + image * output_.stride(0) + row * output_.stride(1);
    copy_elements(make_alias(output_, sizes, output_.strides(), offset),
                  make_alias(sums, sizes, sums.strides(), crop));
  }

  const Tensor& output_;
  const Tensor& input_;
  Tensor weight_;
  const void* bias_;  // or null
  IntList padding_;
  DimVector extents_;
  std::int64_t plane_;
  std::vector<std::int32_t> corners_;  // where the first tap of each input pixel falls in a plane
  std::vector<std::int32_t> taps_;     // and each tap from there
};

bool is_quicker(const Correlation& problem, const Geometry& geometry, const Tensor& output,
                const Tensor& input, const Tensor& weight) {
  const double plane = product(uncropped_extents(output, input, weight, geometry));
  const double terms = product(spatial(input)) * product(spatial(weight));
  if (std::max(terms, plane) > kBlockElements) return false;
  const auto batch = static_cast<double>(problem.batch);
  const auto rows = static_cast<double>(problem.rows);
  const double lanes =
      static_cast<double>(vector_bytes(instruction_set())) / size_of(problem.dtype);
  const double cost =
      batch * rows *
          (terms * static_cast<double>(problem.channels) / lanes + (terms + plane) * kTermCost) +
      product(input.sizes()) * kInputCost;
  // The direct kernel shares its loads among the rows, so one row takes it as long as two.
  const double slowness = std::max(1.0, (2 * rows + 4) / (3 * rows));
  return cost <
         slowness * (problem.multiplications() / lanes + product(weight.sizes()) * kWeightCost);
}

}  // namespace

bool try_spreading(const Correlation& problem, const Geometry& geometry, const Tensor& output,
                   const Tensor& input, const Tensor& weight) {
  if (!geometry.transposed || problem.groups != 1 || !is_floating_point(problem.dtype) ||
      !is_quicker(problem, geometry, output, input, weight)) {
    return false;
  }
  Spreading(output, input, weight, problem.bias, geometry).run();
  return true;
}

}  // namespace tessera::internal::conv
