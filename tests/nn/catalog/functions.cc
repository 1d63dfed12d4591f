// Activations, losses and the other modules that only call an operator.

#include "tessera/nn/bce_loss.h"
#include "tessera/nn/bce_with_logits_loss.h"
#include "tessera/nn/cross_entropy_loss.h"
#include "tessera/nn/dropout.h"
#include "tessera/nn/dropout2d.h"
#include "tessera/nn/dropout3d.h"
#include "tessera/nn/elu.h"
#include "tessera/nn/flatten.h"
#include "tessera/nn/gelu.h"
#include "tessera/nn/glu.h"
#include "tessera/nn/hardswish.h"
#include "tessera/nn/hardtanh.h"
#include "tessera/nn/huber_loss.h"
#include "tessera/nn/identity.h"
#include "tessera/nn/kl_div_loss.h"
#include "tessera/nn/l1_loss.h"
#include "tessera/nn/leaky_relu.h"
#include "tessera/nn/log_sigmoid.h"
#include "tessera/nn/log_softmax.h"
#include "tessera/nn/mse_loss.h"
#include "tessera/nn/nll_loss.h"
#include "tessera/nn/pixel_shuffle.h"
#include "tessera/nn/pixel_unshuffle.h"
#include "tessera/nn/poisson_nll_loss.h"
#include "tessera/nn/prelu.h"
#include "tessera/nn/relu.h"
#include "tessera/nn/sigmoid.h"
#include "tessera/nn/silu.h"
#include "tessera/nn/smooth_l1_loss.h"
#include "tessera/nn/soft_margin_loss.h"
#include "tessera/nn/softmax.h"
#include "tessera/nn/softplus.h"
#include "tessera/nn/tanh.h"
#include "tessera/nn/upsample.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

TESSERA_CATALOG(ReLU) { return instance(nn::ReLU()); }
TESSERA_CATALOG(SiLU) { return instance(nn::SiLU()); }
TESSERA_CATALOG(Sigmoid) { return instance(nn::Sigmoid()); }
TESSERA_CATALOG(Tanh) { return instance(nn::Tanh()); }
TESSERA_CATALOG(Hardswish) { return instance(nn::Hardswish()); }
TESSERA_CATALOG(LogSigmoid) { return instance(nn::LogSigmoid()); }
TESSERA_CATALOG(Identity) { return instance(nn::Identity()); }

TESSERA_CATALOG(LeakyReLU) {
  nn::LeakyReLU module;
  arguments.read("negative_slope", module.options.negative_slope);
  return instance(std::move(module));
}

TESSERA_CATALOG(ELU) {
  nn::ELU module;
  arguments.read("alpha", module.options.alpha);
  return instance(std::move(module));
}

TESSERA_CATALOG(Softplus) {
  nn::Softplus module;
  arguments.read("beta", module.options.beta);
  arguments.read("threshold", module.options.threshold);
  return instance(std::move(module));
}

TESSERA_CATALOG(GELU) {
  nn::GELU module;
  arguments.read("approximate", module.options.approximate);
  return instance(std::move(module));
}

TESSERA_CATALOG(Flatten) {
  nn::Flatten module;
  arguments.read("start_dim", module.options.start_dim);
  arguments.read("end_dim", module.options.end_dim);
  return instance(std::move(module));
}

TESSERA_CATALOG(Upsample) {
  nn::Upsample module;
  arguments.read("size", module.options.size);
  arguments.read("scale_factor", module.options.scale_factor);
  arguments.read("mode", module.options.mode);
  arguments.read("align_corners", module.options.align_corners);
  arguments.read("recompute_scale_factor", module.options.recompute_scale_factor);
  return instance(std::move(module));
}

TESSERA_CATALOG(Hardtanh) {
  return instance(nn::Hardtanh(
      {.min_val = arguments.get("min_val", -1.0), .max_val = arguments.get("max_val", 1.0)}));
}

TESSERA_CATALOG(PReLU) {
  nn::PReLUOptions options;
  arguments.read("num_parameters", options.num_parameters);
  arguments.read("init", options.init);
  return instance(nn::PReLU(options));
}

TESSERA_CATALOG(Softmax) { return instance(nn::Softmax(arguments.get<std::int64_t>("dim"))); }

TESSERA_CATALOG(LogSoftmax) { return instance(nn::LogSoftmax(arguments.get<std::int64_t>("dim"))); }

TESSERA_CATALOG(GLU) { return instance(nn::GLU(arguments.get<std::int64_t>("dim"))); }

TESSERA_CATALOG(PixelShuffle) {
  return instance(nn::PixelShuffle(arguments.get<std::int64_t>("upscale_factor")));
}

TESSERA_CATALOG(PixelUnshuffle) {
  return instance(nn::PixelUnshuffle(arguments.get<std::int64_t>("downscale_factor")));
}

TESSERA_CATALOG(Dropout) { return instance(nn::Dropout(arguments.get<double>("p"))); }

TESSERA_CATALOG(Dropout2d) { return instance(nn::Dropout2d(arguments.get<double>("p"))); }

TESSERA_CATALOG(Dropout3d) { return instance(nn::Dropout3d(arguments.get<double>("p"))); }

template <typename Loss, typename Options>
Instance loss(Arguments& arguments, Options options) {
  arguments.read("reduction", options.reduction);
  if constexpr (requires { options.weight; }) arguments.read("weight", options.weight);
  if constexpr (requires { options.pos_weight; }) arguments.read("pos_weight", options.pos_weight);
  if constexpr (requires { options.beta; }) arguments.read("beta", options.beta);
  if constexpr (requires { options.delta; }) arguments.read("delta", options.delta);
  if constexpr (requires { options.log_input; }) arguments.read("log_input", options.log_input);
  if constexpr (requires { options.full; }) arguments.read("full", options.full);
  if constexpr (requires { options.ignore_index; })
    arguments.read("ignore_index", options.ignore_index);
  if constexpr (requires { options.label_smoothing; })
    arguments.read("label_smoothing", options.label_smoothing);
  if constexpr (requires { options.log_target; }) arguments.read("log_target", options.log_target);
  return instance(Loss(options),
                  [](const Loss& module, TensorList x) { return module.forward(x[0], x[1]); });
}

TESSERA_CATALOG(MSELoss) { return loss<nn::MSELoss>(arguments, MseLossOptions()); }

TESSERA_CATALOG(L1Loss) { return loss<nn::L1Loss>(arguments, L1LossOptions()); }

TESSERA_CATALOG(SmoothL1Loss) { return loss<nn::SmoothL1Loss>(arguments, SmoothL1LossOptions()); }

TESSERA_CATALOG(HuberLoss) { return loss<nn::HuberLoss>(arguments, HuberLossOptions()); }

TESSERA_CATALOG(SoftMarginLoss) {
  return loss<nn::SoftMarginLoss>(arguments, SoftMarginLossOptions());
}

TESSERA_CATALOG(PoissonNLLLoss) {
  return loss<nn::PoissonNLLLoss>(arguments, PoissonNllLossOptions());
}

TESSERA_CATALOG(NLLLoss) { return loss<nn::NLLLoss>(arguments, NllLossOptions()); }

TESSERA_CATALOG(CrossEntropyLoss) {
  return loss<nn::CrossEntropyLoss>(arguments, CrossEntropyOptions());
}

TESSERA_CATALOG(BCELoss) { return loss<nn::BCELoss>(arguments, BinaryCrossEntropyOptions()); }

TESSERA_CATALOG(BCEWithLogitsLoss) {
  return loss<nn::BCEWithLogitsLoss>(arguments, BinaryCrossEntropyWithLogitsOptions());
}

TESSERA_CATALOG(KLDivLoss) { return loss<nn::KLDivLoss>(arguments, KlDivOptions()); }

}  // namespace
}  // namespace tessera::internal::catalog
