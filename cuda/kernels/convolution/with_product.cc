#include "tessera/cuda/kernels/convolution/with_product.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>

#include "tessera/cuda/dnn/convolve.h"
#include "tessera/cuda/dnn/race.h"
#include "tessera/cuda/internal/settings.h"
#include "tessera/cuda/kernels/convolution/as_product.h"
#include "tessera/cuda/kernels/convolution/with_cudnn.h"

namespace tessera::internal::cuda::convolution {
namespace {

// Small convolutions race too, unless they are this far under the limit, and so take no longer than
// a launch.
constexpr double kRacedRange = 16;

// The device, pass, groups and bias; each tensor's sizes and strides; and the windows.
using Key = std::array<std::int64_t, 4 + 3 * 10 + 3 * 3>;

Key key_of(const Call& call) {
  Key key = {call.x.device().index(), static_cast<int>(call.pass), call.groups,
             call.bias.defined() ? 1 : 0};
  std::int64_t* next = key.data() + 4;
  for (const Tensor* const tensor : {&call.x, &call.w, &call.y}) {
    next = std::ranges::copy(tensor->sizes(), next).out;
    next = std::ranges::copy(tensor->strides(), next).out;
  }
  for (const auto& [stride, padding, dilation] : call.windows) {
    next = std::ranges::copy(std::array{stride, padding, dilation}, next).out;
  }
  return key;
}

// cuDNN's time includes any copies that it needs.
bool wins_race(const Call& call, const Product& product) {
  const Device device = call.x.device();
  const Key key = key_of(call);
  thread_local std::map<Key, bool> outcomes;
  if (const auto found = outcomes.find(key); found != outcomes.end()) return found->second;
  if (std::ssize(outcomes) == dnn::kMostCachedProblems) outcomes.clear();

  dnn::Race race(device);
  race.is_led_by([&] {
    multiply(device, product);
    return true;
  });
  const bool wins = !race.is_led_by([&] { return try_cudnn(call); });
  outcomes.emplace(key, wins);
  return wins;
}

}  // namespace

bool try_product(const Call& call, double few_multiplications) {
  const Device device = call.x.device();
  if (call.x.dtype() != DType::kFloat32 || tf32_allowed() || !has_fast_products(device)) {
    return false;
  }
  const std::optional<Product> product = as_product(call);
  if (!product) return false;
  const double multiplications = padded_multiplications(*product);
  const bool races = dnn::may_race() && multiplications > few_multiplications / kRacedRange;
  if (races ? !wins_race(call, *product) : multiplications > few_multiplications) return false;
  multiply(device, *product);
  return true;
}

}  // namespace tessera::internal::cuda::convolution
