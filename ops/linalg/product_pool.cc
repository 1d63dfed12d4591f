#include "tessera/ops/linalg/product_pool.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "tessera/autograd/internal/postponed.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/linalg/faint_gradient.h"

namespace tessera::internal {
namespace {

// A product with this many terms no longer waits for its result's memory.
constexpr std::int64_t kMostRows = 128;

// With room for fewer steps, the copies cost what is saved.
constexpr std::int64_t kLeastSteps = 4;

// The most rows that wait. They have no more elements than the gradient.
std::int64_t capacity_for(const Matrices& total) {
  return std::min(kMostRows, total.rows * total.cols / (total.rows + total.cols));
}

// Whether all the matrices of a batch are the same one.
bool is_single(const Matrices& matrices) {
  return std::ranges::all_of(matrices.batch_sizes, [](std::int64_t size) { return size == 1; });
}

bool is_matrix_of(const Matrices& matrices, const Tensor& tensor) {
  return matrices.first.data == tensor.data_ptr() && matrices.first.dtype == tensor.dtype() &&
         matrices.rows == tensor.size(0) && matrices.first.row_stride == tensor.stride(0) &&
         matrices.cols == tensor.size(1) && matrices.first.col_stride == tensor.stride(1);
}

// The rows of one operand.
class Rows {
 public:
  Rows(const Matrices& like, std::int64_t capacity)
      : room_(allocate({capacity, like.cols}, {.dtype = like.first.dtype})) {}

  bool suits(const Matrices& rows) const {
    return rows.first.dtype == room_.dtype() && rows.cols == room_.size(1);
  }

  void write(std::int64_t first_row, const Matrices& rows) const {
    const StridedMatrix to = Matrices(room_).first.from(first_row, 0);
    parallel_for(rows.rows, grain_for(rows.cols), [&](std::int64_t begin, std::int64_t end) {
      copy_matrix(to.from(begin, 0), rows.first.from(begin, 0), end - begin, rows.cols);
    });
  }

  Tensor first(std::int64_t count) const {
    return make_alias(room_, {count, room_.size(1)}, room_.strides(), 0);
  }

 private:
  Tensor room_;
};

class Pool final : public PostponedTerms {
 public:
  Pool(const Matrices& input, const Matrices& gradient, bool is_transposed, std::int64_t capacity)
      : inputs_(input, capacity),
        gradients_(gradient, capacity),
        is_transposed_(is_transposed),
        capacity_(capacity) {}

  bool suits(const Matrices& input, const Matrices& gradient, bool is_transposed) const {
    return is_transposed == is_transposed_ && input.rows <= capacity_ && inputs_.suits(input) &&
           gradients_.suits(gradient);
  }

  void push(const Tensor& sum, const Matrices& input, const Matrices& gradient) {
    if (rows_ + input.rows > capacity_) add_to(sum);
    inputs_.write(rows_, input);
    gradients_.write(rows_, gradient);
    rows_ += input.rows;
  }

  void add_to(const Tensor& sum) override {
    const Tensor inputs = inputs_.first(rows_);
    const Tensor gradients = gradients_.first(rows_);
    const Matrices total = is_transposed_ ? Matrices(sum).transposed() : Matrices(sum);
    const IncomingGradient incoming(gradients, inputs, total.rows, 1);
    multiply_into(total, Matrices(inputs).transposed(), Matrices(incoming.grad), &total,
                  incoming.alpha);
    rows_ = 0;
  }

 private:
  Rows inputs_;
  Rows gradients_;
  bool is_transposed_;  // whether the products are for the transpose of the sum
  std::int64_t capacity_;
  std::int64_t rows_ = 0;
};

}  // namespace

bool pool_product(const Matrices& total, const Matrices& input, const Matrices& gradient) {
  const Loan* const loan = Loan::current();
  if (loan == nullptr || loan->buffer().dim() != 2 || total.device.is_cuda() || input.rows == 0 ||
      total.rows == 0 || total.cols == 0 || !is_single(input) || !is_single(gradient)) {
    return false;
  }
  const Tensor& sum = loan->buffer();
  const bool is_transposed = !is_matrix_of(total, sum);
  if (is_transposed && !is_matrix_of(total.transposed(), sum)) return false;
  const std::int64_t capacity = capacity_for(total);
  if (input.rows * kLeastSteps > capacity) return false;

  const auto [terms, uses] = loan->postponement();
  const bool is_last = uses <= 1;
  if (terms == nullptr || (is_last && *terms == nullptr)) return false;
  if (*terms == nullptr) {
    *terms = std::make_unique<Pool>(input, gradient, is_transposed,
                                    std::min(capacity, uses * input.rows));
  }
  auto* const pool = dynamic_cast<Pool*>(terms->get());
  if (pool == nullptr || !pool->suits(input, gradient, is_transposed)) return false;
  pool->push(sum, input, gradient);
  if (is_last) std::exchange(*terms, nullptr)->add_to(sum);
  return true;
}

}  // namespace tessera::internal
