#include "tessera/ops/linalg/gemm/pairs.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/linalg/gemm/kernels_cpu.h"

namespace tessera::internal::matrix_product {
namespace {

// An element must take part in this many multiplications to repay being looked at beforehand.
constexpr std::int64_t kLeastUses = 48;

constinit std::atomic<bool> emulates_pairs = false;

// Intel's processors have the instruction too, but at no higher a rate than multiply-adds.
bool has_fast_pairs() {
  if (instruction_set() != InstructionSet::kAvx512) return emulates_pairs;
#ifdef __x86_64__
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool has_bfloat16_arrays(const StridedMatrix& matrix) {
  return matrix.has_rows_of(DType::kBFloat16) || matrix.transposed().has_rows_of(DType::kBFloat16);
}

// Looks at one operand, of `rows` by `cols`, at every position of the batch.
bool has_tiny_element(const Gemm& product, const Batch& batch, StridedMatrix Gemm::* operand,
                      std::int64_t rows, std::int64_t cols) {
  const bool by_rows = (product.*operand).col_stride == 1;
  if (!by_rows) std::swap(rows, cols);
  const std::int64_t height = grain_for(cols);
  const std::int64_t bands = ceil_div(rows, height);
  const std::int64_t terms = count_positions(batch.summed);
  std::atomic<bool> found = false;
  parallel_for(
      count_positions(batch.repeated) * terms * bands, 1, [&](std::int64_t i, std::int64_t) {
        const Gemm whole = at_position(product, batch.repeated, i / bands / terms);
        const StridedMatrix matrix = at_position(whole, batch.summed, i / bands % terms).*operand;
        const std::int64_t first = i % bands * height;
        const StridedMatrix band = (by_rows ? matrix : matrix.transposed()).from(first, 0);
        const std::int64_t count = std::min(height, rows - first);
        if (with_isa([&](auto isa) { return has_tiny_element_cpu(isa, band, count, cols); })) {
          found = true;
        }
      });
  return found;
}

}  // namespace

bool suits_pairs(const Gemm& product, const Plan& plan, const Batch& batch) {
  return has_bfloat16_arrays(product.a) && has_bfloat16_arrays(product.b) &&
         plan.kernel == Kernel::kOuter && plan.dtype == DType::kFloat32 && product.k > 0 &&
         std::min(product.m, product.n) >= kLeastUses && has_fast_pairs() &&
         !has_tiny_element(product, batch, &Gemm::a, product.m, product.k) &&
         !has_tiny_element(product, batch, &Gemm::b, product.k, product.n);
}

void set_emulates_pairs(bool emulates) { emulates_pairs = emulates; }

}  // namespace tessera::internal::matrix_product
