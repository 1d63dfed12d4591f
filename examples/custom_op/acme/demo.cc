// Uses this package's operators as it would Tessera's.

#include <exception>
#include <iostream>

#include "tessera/autograd/grad.h"
#include "tessera/jit/compile.h"
#include "tessera/ops/add.h"
#include "tessera/ops/discounted_cumsum.h"
#include "tessera/ops/squared_relu.h"
#include "tessera/ops/sum.h"

int main() try {
  using tessera::Tensor;
  using tessera::autograd::grad;

  const Tensor rewards = tessera::tensor({1.0F, 0.0F, 8.0F}).requires_grad_();
  const Tensor returns = discounted_cumsum(rewards, 0.5, {.reverse = true});
  sum(returns).backward();
  std::cout << "returns: " << returns << "\ngradient: " << rewards.grad() << "\n";

  const Tensor x = tessera::tensor({-1.0F, 3.0F}).requires_grad_();
  const Tensor slope = grad(sum(squared_relu(x)), x, {.create_graph = true})[0];
  std::cout << "curvature: " << grad(sum(slope), x)[0] << "\n";
  std::cout << "in place: " << squared_relu_(tessera::tensor({-2.0F, 2.0F})) << "\n";

  const auto fused = tessera::jit::compile([](const Tensor& v) { return squared_relu(v + 1) + v; });
  std::cout << "compiled: " << fused(tessera::tensor({-2.0F, 2.0F})) << "\n" << fused.graph();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
