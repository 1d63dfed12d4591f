// Depthwise convolutions of images and their transposes, by the bands of column.h.

#include <cmath>

#include "tessera/core/internal/copy.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/convolution/column.h"
#include "tessera/cuda/kernels/convolution/direct.h"

namespace tessera::internal::cuda::convolution {
namespace {

template <typename T>
struct DepthwiseCall {
  volume::Sites<int> sites;  // of the result, with each thread's rows as one
  Axis<int> across;
  int padding;  // at the top
  int source_rows;
  int result_rows;
  volume::Strides<int> from;
  volume::Strides<int> to;
  volume::Strides<int> filter;
  const T* source;
  const T* weight;
  const T* bias;  // contiguous, or null
  T* result;
};

// With `kCareful` padding is skipped, and otherwise its zeros are multiplied.
template <typename B, bool kCareful>
TESSERA_INLINE void add_column(const RowRange<B::kSources>& rows,
                               const float (&pixels)[B::kSources],
                               const float (&weights)[B::kHeight], float (&sums)[B::kRows]) {
#pragma unroll
  for (int r = 0; r < B::kRows; ++r) {
#pragma unroll
    for (int j = 0; j < B::kHeight; ++j) {
      const int i = B::source_of(r, j);
      if (i >= 0 && (!kCareful || rows.has(i))) sums[r] = std::fma(weights[j], pixels[i], sums[r]);
    }
  }
}

template <typename T, int kHeight, int kStride, bool kTransposed>
__global__ void __launch_bounds__(kThreads, kColumnBlocks)
    slide_columns(const __grid_constant__ DepthwiseCall<T> call) {
  begin_kernel();
  using B = Band<kHeight, kStride, kTransposed>;
  const int number = volume::thread_number<int>();
  if (number >= call.sites.count) return;
  volume::Site<int> site = call.sites[number];
  const RowRange<B::kSources> rows(B::first_source(site.at[kDown], call.padding), call.source_rows,
                                   call.from.along[kDown]);
  const RowRange<kHeight> taps(0, kHeight, call.filter.along[kDown]);
  const T* const plane = call.source + call.from.of_plane(site.image, site.channel);
  const T* const filter = call.weight + call.filter.of_plane(site.channel, 0);

  const float bias = call.bias != nullptr ? cast<float>(call.bias[site.channel]) : 0;
  float sums[B::kRows];
#pragma unroll
  for (int r = 0; r < B::kRows; ++r) sums[r] = bias;
#pragma unroll 1
  for (int k = 0; k < call.across.taps; ++k) {
    const int x = call.across.template across<kTransposed>(site.at[kAcross], k);
    if (x < 0) continue;
    float weights[kHeight];
    float pixels[B::kSources];
    taps.load(filter + k * call.filter.along[kAcross], weights);
    rows.load(plane + x * call.from.along[kAcross], pixels);
    float total = 0;
#pragma unroll
    for (int j = 0; j < kHeight; ++j) total += weights[j];
    std::isfinite(total) ? add_column<B, false>(rows, pixels, weights, sums)
                         : add_column<B, true>(rows, pixels, weights, sums);
  }

  const int first = B::first_row(site.at[kDown], call.padding);
  site.at[kDown] = 0;
  T* const column = call.result + call.to.of(site);
#pragma unroll
  for (int r = 0; r < B::kRows; ++r) {
    if (is_inside(first + r, call.result_rows))
      column[(first + r) * call.to.along[kDown]] = cast<T>(sums[r]);
  }
}

template <typename T, int kHeight, int kStride, bool kTransposed>
void launch_columns(const Call& call) {
  using B = Band<kHeight, kStride, kTransposed>;
  const Tensor& source = kTransposed ? call.y : call.x;
  const Tensor& result = call.result();
  const Tensor bias = call.bias.defined() ? as_dtype(call.bias, result.dtype()) : Tensor();
  const auto padding = static_cast<int>(call.windows[kDown].padding);
  DimVector shape = to_dims(result.sizes());
  shape[2 + kDown] = ceil_div(shape[2 + kDown] - B::first_row(0, padding), B::kRows);
  const volume::Sites<int> sites(shape, result.stride(1) == 1);
  launch(
      slide_columns<T, kHeight, kStride, kTransposed>,
      {.device = result.device(), .blocks = blocks_for(sites.count, kThreads), .threads = kThreads},
      {.sites = sites,
       .across = {call, kAcross},
       .padding = padding,
       .source_rows = static_cast<int>(source.size(2 + kDown)),
       .result_rows = static_cast<int>(result.size(2 + kDown)),
       .from = volume::Strides<int>(source.strides()),
       .to = volume::Strides<int>(result.strides()),
       .filter = volume::Strides<int>(call.w.strides()),
       .source = static_cast<const T*>(source.data_ptr()),
       .weight = static_cast<const T*>(call.w.data_ptr()),
       .bias = bias.defined() ? static_cast<const T*>(bias.data_ptr()) : nullptr,
       .result = static_cast<T*>(result.data_ptr())});
}

}  // namespace

bool try_depthwise(const Call& call) {
  return visit_columns(call, [&]<typename T, int kHeight, int kStride>() {
    call.pass == Pass::kBackwardData ? launch_columns<T, kHeight, kStride, true>(call)
                                     : launch_columns<T, kHeight, kStride, false>(call);
  });
}

}  // namespace tessera::internal::cuda::convolution
