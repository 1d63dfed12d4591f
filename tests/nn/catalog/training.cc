// Optimisers, schedules and initialisers, as entries without a module.

#include <memory>

#include "tessera/nn/clip_grad.h"
#include "tessera/nn/init.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/optim/lr_scheduler.h"
#include "tessera/nn/optim/sgd.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

using by_name::Tensors;

optim::Schedule schedule_named(const std::string& name) {
  if (name == "step") return optim::step_lr(30, 0.5);
  if (name == "linear")
    return optim::linear_lr({.start_factor = 1, .end_factor = 0.1, .total_iters = 80});
  if (name == "cosine") return optim::cosine_annealing_lr(70, 1e-4);
  if (name == "warmup") return optim::warmup_lr(10, optim::cosine_annealing_lr(90));
  return optim::warmup_lr(0);
}

// Calling it clips, steps and clears. `slow_params` form a second group, at a tenth of the rate.
template <typename Optimizer, typename Options>
Instance stepper(Arguments& arguments, Options options) {
  arguments.read("lr", options.lr);
  arguments.read("weight_decay", options.weight_decay);
  arguments.read("maximize", options.maximize);
  auto params = arguments.get<Tensors>("params");
  const auto optimizer = std::make_shared<Optimizer>(params, options);
  if (const auto slow = arguments.get("slow_params", Tensors()); !slow.empty()) {
    options.lr /= 10;
    optimizer->add_param_group(slow, options);
    params.insert(params.end(), slow.begin(), slow.end());
  }
  const auto scheduler = std::make_shared<optim::LRScheduler>(
      *optimizer, schedule_named(arguments.get("schedule", std::string())));
  const auto max_norm = arguments.get("max_norm", std::optional<double>());
  const auto clip_value = arguments.get("clip_value", std::optional<double>());
  return instance(nn::Module(), [=](const nn::Module&, TensorList) {
    if (max_norm) nn::clip_grad_norm_(params, *max_norm);
    if (clip_value) nn::clip_grad_value_(params, *clip_value);
    optimizer->step();
    scheduler->step();
    optimizer->zero_grad();
    return Tensors();
  });
}

template <typename Options>
Options adam_options(Arguments& arguments) {
  Options options;
  const auto betas = arguments.get("betas", by_name::Floats{options.betas[0], options.betas[1]});
  options.betas = {betas.at(0), betas.at(1)};
  arguments.read("eps", options.eps);
  arguments.read("amsgrad", options.amsgrad);
  return options;
}

TESSERA_CATALOG(SGD) {
  optim::SGDOptions options;
  arguments.read("momentum", options.momentum);
  arguments.read("dampening", options.dampening);
  arguments.read("nesterov", options.nesterov);
  return stepper<optim::SGD>(arguments, options);
}

TESSERA_CATALOG(Adam) {
  return stepper<optim::Adam>(arguments, adam_options<optim::AdamOptions>(arguments));
}

TESSERA_CATALOG(AdamW) {
  return stepper<optim::AdamW>(arguments, adam_options<optim::AdamWOptions>(arguments));
}

// Fills its inputs as test_training.py does.
TESSERA_CATALOG(Initialisers) {
  namespace init = nn::init;
  return instance(nn::Module(), [](const nn::Module&, TensorList x) {
    return Tensors{
        init::xavier_uniform_(x[0], {.gain = init::calculate_gain(init::Nonlinearity::kTanh)}),
        init::xavier_normal_(x[1]),
        init::kaiming_uniform_(x[2], {.a = 0.5}),
        init::kaiming_normal_(
            x[3], {.mode = init::FanMode::kFanOut, .nonlinearity = init::Nonlinearity::kRelu}),
        init::orthogonal_(x[4], {.gain = 2}),
        init::uniform_(x[5], {.a = -1, .b = 3}),
        init::normal_(x[6], {.mean = 1, .std = 0.1})};
  });
}

}  // namespace
}  // namespace tessera::internal::catalog
