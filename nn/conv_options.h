// The options of Conv1d to Conv3d, and of their transposes. A list has one value, or one for each
// spatial dimension.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"
#include "tessera/ops/enums/conv_padding.h"

namespace tessera::nn {

// What lies around the input.
enum class ConvPaddingMode : std::uint8_t { kZeros, kReflect, kReplicate, kCircular };

struct ConvOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  List<std::int64_t> stride = 1;
  IntsOrConvPadding padding = 0;
  List<std::int64_t> dilation = 1;
  std::int64_t groups = 1;
  bool bias = true;
  ConvPaddingMode padding_mode = ConvPaddingMode::kZeros;
};

struct ConvTransposeOptions {
  [[no_unique_address]] internal::ByName by_name = {};
  List<std::int64_t> stride = 1;
  List<std::int64_t> padding = 0;
  List<std::int64_t> output_padding = 0;
  std::int64_t groups = 1;
  bool bias = true;
  List<std::int64_t> dilation = 1;
};

}  // namespace tessera::nn
