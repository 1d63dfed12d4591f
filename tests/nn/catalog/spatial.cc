// Convolutions, pooling and normalisations.

#include "tessera/nn/adaptive_avg_pool1d.h"
#include "tessera/nn/adaptive_avg_pool2d.h"
#include "tessera/nn/adaptive_avg_pool3d.h"
#include "tessera/nn/avg_pool1d.h"
#include "tessera/nn/avg_pool2d.h"
#include "tessera/nn/avg_pool3d.h"
#include "tessera/nn/batch_norm.h"
#include "tessera/nn/conv1d.h"
#include "tessera/nn/conv2d.h"
#include "tessera/nn/conv3d.h"
#include "tessera/nn/conv_transpose1d.h"
#include "tessera/nn/conv_transpose2d.h"
#include "tessera/nn/conv_transpose3d.h"
#include "tessera/nn/group_norm.h"
#include "tessera/nn/instance_norm.h"
#include "tessera/nn/layer_norm.h"
#include "tessera/nn/max_pool1d.h"
#include "tessera/nn/max_pool2d.h"
#include "tessera/nn/max_pool3d.h"
#include "tessera/nn/rms_norm.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

void read_padding(Arguments& arguments, nn::ConvOptions& options) {
  arguments.read("padding", options.padding.ints);
  arguments.read("padding_name", options.padding.choice);
  options.padding_mode = static_cast<nn::ConvPaddingMode>(arguments.get("padding_mode", 0));
}

void read_padding(Arguments& arguments, nn::ConvTransposeOptions& options) {
  arguments.read("padding", options.padding);
  arguments.read("output_padding", options.output_padding);
}

template <typename Conv, typename Options>
Instance convolution(Arguments& arguments) {
  Options options;
  read_padding(arguments, options);
  arguments.read("stride", options.stride);
  arguments.read("dilation", options.dilation);
  arguments.read("groups", options.groups);
  arguments.read("bias", options.bias);
  return instance(Conv(arguments.get<std::int64_t>("in_channels"),
                       arguments.get<std::int64_t>("out_channels"),
                       arguments.get<by_name::Ints>("kernel_size"), options));
}

template <typename Pool>
Instance pool(Arguments& arguments) {
  Pool module(arguments.get<by_name::Ints>("kernel_size"));
  auto& options = module.options;
  arguments.read("stride", options.stride);
  arguments.read("padding", options.padding);
  arguments.read("ceil_mode", options.ceil_mode);
  if constexpr (requires { options.dilation; }) arguments.read("dilation", options.dilation);
  if constexpr (requires { options.count_include_pad; })
    arguments.read("count_include_pad", options.count_include_pad);
  return instance(std::move(module));
}

template <typename Norm, typename Options>
Instance tracking_norm(Arguments& arguments) {
  Options options;
  arguments.read("eps", options.eps);
  arguments.read("momentum", options.momentum);
  arguments.read("affine", options.affine);
  arguments.read("track_running_stats", options.track_running_stats);
  arguments.read("bias", options.bias);
  Norm module(arguments.get<std::int64_t>("num_features"), options);
  if (arguments.get("cumulative", false)) module.momentum.reset();
  return instance(std::move(module));
}

TESSERA_CATALOG(Conv1d) { return convolution<nn::Conv1d, nn::ConvOptions>(arguments); }

TESSERA_CATALOG(ConvTranspose1d) {
  return convolution<nn::ConvTranspose1d, nn::ConvTransposeOptions>(arguments);
}

TESSERA_CATALOG(MaxPool1d) { return pool<nn::MaxPool1d>(arguments); }

TESSERA_CATALOG(AvgPool1d) { return pool<nn::AvgPool1d>(arguments); }

TESSERA_CATALOG(AdaptiveAvgPool1d) {
  return instance(nn::AdaptiveAvgPool1d(arguments.get<by_name::Ints>("output_size")));
}

TESSERA_CATALOG(BatchNorm1d) {
  return tracking_norm<nn::BatchNorm1d, nn::BatchNormOptions>(arguments);
}

TESSERA_CATALOG(InstanceNorm1d) {
  return tracking_norm<nn::InstanceNorm1d, nn::InstanceNormOptions>(arguments);
}

TESSERA_CATALOG(Conv2d) { return convolution<nn::Conv2d, nn::ConvOptions>(arguments); }

TESSERA_CATALOG(ConvTranspose2d) {
  return convolution<nn::ConvTranspose2d, nn::ConvTransposeOptions>(arguments);
}

TESSERA_CATALOG(MaxPool2d) { return pool<nn::MaxPool2d>(arguments); }

TESSERA_CATALOG(AvgPool2d) { return pool<nn::AvgPool2d>(arguments); }

TESSERA_CATALOG(AdaptiveAvgPool2d) {
  return instance(nn::AdaptiveAvgPool2d(arguments.get<by_name::Ints>("output_size")));
}

TESSERA_CATALOG(BatchNorm2d) {
  return tracking_norm<nn::BatchNorm2d, nn::BatchNormOptions>(arguments);
}

TESSERA_CATALOG(InstanceNorm2d) {
  return tracking_norm<nn::InstanceNorm2d, nn::InstanceNormOptions>(arguments);
}

TESSERA_CATALOG(Conv3d) { return convolution<nn::Conv3d, nn::ConvOptions>(arguments); }

TESSERA_CATALOG(ConvTranspose3d) {
  return convolution<nn::ConvTranspose3d, nn::ConvTransposeOptions>(arguments);
}

TESSERA_CATALOG(MaxPool3d) { return pool<nn::MaxPool3d>(arguments); }

TESSERA_CATALOG(AvgPool3d) { return pool<nn::AvgPool3d>(arguments); }

TESSERA_CATALOG(AdaptiveAvgPool3d) {
  return instance(nn::AdaptiveAvgPool3d(arguments.get<by_name::Ints>("output_size")));
}

TESSERA_CATALOG(BatchNorm3d) {
  return tracking_norm<nn::BatchNorm3d, nn::BatchNormOptions>(arguments);
}

TESSERA_CATALOG(InstanceNorm3d) {
  return tracking_norm<nn::InstanceNorm3d, nn::InstanceNormOptions>(arguments);
}

TESSERA_CATALOG(LayerNorm) {
  nn::LayerNormOptions options;
  arguments.read("eps", options.eps);
  arguments.read("elementwise_affine", options.elementwise_affine);
  arguments.read("bias", options.bias);
  return instance(nn::LayerNorm(arguments.get<by_name::Ints>("normalized_shape"), options));
}

TESSERA_CATALOG(RMSNorm) {
  nn::RMSNormOptions options;
  arguments.read("eps", options.eps);
  arguments.read("elementwise_affine", options.elementwise_affine);
  return instance(nn::RMSNorm(arguments.get<by_name::Ints>("normalized_shape"), options));
}

TESSERA_CATALOG(GroupNorm) {
  nn::GroupNormOptions options;
  arguments.read("eps", options.eps);
  arguments.read("affine", options.affine);
  arguments.read("bias", options.bias);
  return instance(nn::GroupNorm(arguments.get<std::int64_t>("num_groups"),
                                arguments.get<std::int64_t>("num_channels"), options));
}

}  // namespace
}  // namespace tessera::internal::catalog
