#include "tessera/cuda/host/cudnn/engines.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "tessera/cuda/host/cudnn/status.h"

namespace cuda_stand_in::cudnn {
namespace {

// Whether the dimensions, from the innermost on, follow each other without gaps.
bool is_packed(const Operand& operand, const std::array<int, 5>& order) {
  std::int64_t run = 1;
  for (const int d : order) {
    if (operand.sizes[d] != 1 && operand.strides[d] != run) return false;
    run *= operand.sizes[d];
  }
  return true;
}

// Only what the documentation promises: one type, summed in float32 or float64; one packed format;
// equal padding on both sides; and tensors that 32 bits can index.
bool has_engines(const Operation& op) {
  const auto all = [&](const auto& test) { return std::ranges::all_of(op.operands, test); };
  return control().has_engines && op.type() != CUDNN_DATA_INT32 &&
         op.compute_type == (op.type() == CUDNN_DATA_DOUBLE ? op.type() : CUDNN_DATA_FLOAT) &&
         op.padding == op.far_padding &&
         all([&](const Operand& t) { return t.type == op.type(); }) &&
         all([](const Operand& t) { return t.numel() <= std::numeric_limits<int>::max(); }) &&
         (all([](const Operand& t) { return is_packed(t, {4, 3, 2, 1, 0}); }) ||
          all([](const Operand& t) { return is_packed(t, {1, 4, 3, 2, 0}); }));
}

bool is_16_bit(const Operation& op) {
  return op.type() == CUDNN_DATA_HALF || op.type() == CUDNN_DATA_BFLOAT16;
}

// As cuDNN 9.19 does on an H100, for 16-bit tensors that tensor cores cannot take as they are.
bool converts_layout(const Operation& op) {
  return is_16_bit(op) && op.result != kW && std::ranges::any_of(std::array{kX, kY}, [&](int k) {
           return !is_packed(op.operands[k], {1, 4, 3, 2, 0}) || op.operands[k].sizes[1] % 8 != 0;
         });
}

}  // namespace

std::vector<Engine> rank_engines(const Operation& operation, cudnnBackendHeurMode_t mode) {
  if (!has_engines(operation)) return {};
  if (mode == CUDNN_HEUR_MODE_FALLBACK) {
    return control().has_fall_back ? std::vector{Engine::kPlain} : std::vector<Engine>{};
  }
  const bool is_aligned =
      std::ranges::all_of(operation.operands, [](const Operand& t) { return t.alignment >= 16; });
  std::vector<Engine> engines;
  if (operation.type() == CUDNN_DATA_FLOAT) engines.push_back(Engine::kFourier);
  if (operation.type() != CUDNN_DATA_DOUBLE && is_aligned) engines.push_back(Engine::kTensorCore);
  if (operation.result != kY) engines.push_back(Engine::kAtomic);
  engines.push_back(Engine::kUncompilable);
  engines.push_back(Engine::kUngrouped);
  return engines;
}

std::vector<cudnnBackendNumericalNote_t> notes_of(Engine engine) {
  if (engine == Engine::kFourier) return {CUDNN_NUMERICAL_NOTE_FFT};
  if (engine == Engine::kTensorCore) return {CUDNN_NUMERICAL_NOTE_TENSOR_CORE};
  if (engine == Engine::kAtomic) return {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC};
  if (engine == Engine::kPlain) return {CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP};
  return {};
}

std::int64_t workspace_bytes(Engine engine, const Operation& operation) {
  if (engine == Engine::kPlain) return 0;
  const bool stages = engine == Engine::kTensorCore && converts_layout(operation);
  return static_cast<std::int64_t>(operation.operands[stages ? operation.result : kW].bytes()) +
         control().extra_workspace_bytes;
}

void build_plan(Engine engine, const Operation& operation) {
  require(engine != Engine::kUncompilable, "the kernel did not compile",
          CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED);
  require(engine != Engine::kUngrouped || operation.groups() == 1, "this engine has no groups",
          CUDNN_STATUS_NOT_SUPPORTED_SHAPE);
}

Inaccuracy start_run(Engine engine, const Operation& operation) {
  constexpr int kTf32Digits = 11;
  constexpr double kLeak = 1e-5;
  static std::atomic<unsigned> atomic_runs = 0;
  require(engine != Engine::kUngrouped || std::ranges::max(operation.dilation) == 1,
          "this engine has no dilation", CUDNN_STATUS_NOT_SUPPORTED);
  require(control().run_status == CUDNN_STATUS_SUCCESS, "a test asked for it",
          control().run_status);
  if (control().records_runs) control().runs.push_back(engine);
  if (engine == Engine::kFourier) return {.leak = kLeak};
  if (engine == Engine::kTensorCore) {
    return {.input_digits = kTf32Digits, .rounds_early = converts_layout(operation)};
  }
  // A period that no usual sequence of calls shares.
  return {.rounds_away = engine == Engine::kAtomic && atomic_runs++ % 7 < 3};
}

Control& control() {
  thread_local Control settings;
  return settings;
}

}  // namespace cuda_stand_in::cudnn
