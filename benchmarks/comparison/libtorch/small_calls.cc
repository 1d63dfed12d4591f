// The other side of ../small_calls.cc. The comparison compiles it in the peer environment.

#include "../small_calls.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/add.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/tensor.h>

#include <vector>

int main(int argc, char** argv) {
  return tessera::benchmarks::run_small_calls(argc, argv, [](const std::vector<float>& values) {
    return at::tensor(at::ArrayRef<float>(values));
  });
}
