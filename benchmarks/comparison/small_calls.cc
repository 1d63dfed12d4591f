#include "tessera/benchmarks/comparison/small_calls.h"

#include <vector>

#include "tessera/ops/add.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sum.h"

int main(int argc, char** argv) {
  return tessera::benchmarks::run_small_calls(
      argc, argv, [](const std::vector<float>& values) { return tessera::tensor(values); });
}
