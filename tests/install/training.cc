// A program that uses each layer of the SDK, and fails if one of them misbehaves.

#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include "tessera/core/io/safetensors.h"
#include "tessera/cuda/device.h"
#include "tessera/diagnostics/profiler.h"
#include "tessera/jit/compile.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/ops/add.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/square.h"
#include "tessera/ops/sub.h"

namespace {

using tessera::Tensor;

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

// An exception has to cross from the library's code to that of another compiler.
bool refuses_wrong_shapes(const Tensor& x) {
  try {
    matmul(x, x);
  } catch (const tessera::Error& error) {
    return std::string(error.what()).starts_with("matmul: ");
  }
  return false;
}

}  // namespace

int main() try {
  tessera::manual_seed(0);
  const Tensor x = tessera::randn({64, 3});
  const Tensor y = matmul(x, tessera::randn({3, 2})) + 1;

  tessera::nn::Linear model(3, 2);
  tessera::optim::Adam optimizer(model.parameters(), {.lr = 0.05});
  const auto loss =
      tessera::jit::compile([](const Tensor& a, const Tensor& b) { return mean(square(a - b)); });
  for (int step = 0; step < 500; ++step) {
    optimizer.zero_grad();
    loss(model.forward(x), y).backward();
    optimizer.step();
  }
  require(loss(model.forward(x), y).item<float>() < 1e-6F, "the model did not learn");
  require(loss.graph().forward.at(0).is_fused, "the loss was not fused");

  tessera::io::save_safetensors("model.safetensors", model.state_dict());
  tessera::nn::Linear loaded(3, 2);
  loaded.load_state_dict(tessera::io::load_safetensors("model.safetensors"));
  require(equal(loaded.forward(x), model.forward(x)), "the loaded model differs");

  tessera::Profiler profiler;
  square(x);
  profiler.stop();
  require(profiler.entries().at(0).name == "square", "the profiler saw no call");

  require(refuses_wrong_shapes(x), "a wrong shape gave no tessera::Error");
  require(!tessera::cuda::is_available(), "the SDK claims a GPU");
  std::cout << "trained, saved and loaded\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
