// Cases from the operators' records. Each sample is exported at several opsets, in further dtypes,
// in place, and with dynamic axes.

#include <algorithm>
#include <set>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/jit/onnx/internal/examples.h"
#include "tessera/ops/to.h"
#include "tessera/tests/harness/trial.h"
#include "tessera/tests/onnx/case_writer.h"

namespace tessera::onnx_tests {
namespace {

using harness::Trial;
using internal::concat;
namespace by_name = internal::by_name;

// Larger samples are about threads and tiles, which a model does not have.
constexpr std::int64_t kMaxElements = 4096;

// The first samples of an operator run in all its dtypes. Each later one runs in two.
constexpr std::size_t kSamplesInEveryDType = 2;

constexpr std::size_t kDynamicSizesPerSample = 3;

bool is_small(TensorList tensors) {
  return std::ranges::all_of(
      tensors, [](const Tensor& x) { return !x.defined() || x.numel() <= kMaxElements; });
}

Tensors results_of(const by_name::BoundCall& call) {
  const by_name::Value result = call.invoke();
  if (const auto* const several = result.get_if<Tensors>()) return *several;
  const auto* const one = result.get_if<Tensor>();
  return one != nullptr ? Tensors{*one} : Tensors();
}

Tensor without_bfloat16(const Tensor& x) {
  return x.defined() && x.dtype() == DType::kBFloat16 ? to(x, DType::kFloat32) : x;
}

// NumPy has no bfloat16, so the model converts from and to float32.
Case case_of(const Trial& trial, bool in_place) {
  const auto function = [&trial, in_place](TensorList given) {
    Tensors inputs;
    for (const Tensor& input : given) {
      inputs.push_back(to(input, trial.inputs()[inputs.size()].dtype()));
    }
    Tensors results = results_of(in_place ? *trial.bind_in_place(inputs) : trial.bind(inputs));
    std::ranges::transform(results, results.begin(), without_bfloat16);
    return results;
  };
  Case made = {concat(in_place ? "in place " : "", trial.description()), function, {}};
  for (const Tensor& input : trial.inputs()) {
    made.options.input_names.push_back(concat("x", made.examples.size()));
    made.examples.push_back(without_bfloat16(input));
  }
  return made;
}

// Nothing if the operator does not take these.
std::optional<Tensors> try_call(const Case& given, TensorList inputs) {
  Tensors copies;
  for (const Tensor& input : inputs) copies.push_back(internal::dense_copy(input, input.dtype()));
  try {
    return given.function(copies);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Whether the work stays small when all the dimensions of this size grow.
bool may_grow(TensorList inputs, std::int64_t size) {
  std::int64_t most = 0;
  std::int64_t total = 0;
  for (const Tensor& x : inputs) {
    const std::int64_t count = std::ranges::count(x.sizes(), size);
    most = std::max(most, count);
    total += count;
  }
  return size > 1 && size < 50 && (most == 1 || (most == 2 && total <= 3));
}

// Every dimension of one size becomes one dynamic axis.
Case with_dynamic_axis(Case made, std::int64_t size) {
  made.name = concat("dynamic ", size, " ", made.name);
  for (std::size_t i = 0; i < made.examples.size(); ++i) {
    for (std::int64_t d = 0; d < made.examples[i].dim(); ++d) {
      if (made.examples[i].size(d) == size) made.options.dynamic_axes[concat("x", i)][d] = "n";
    }
  }
  // The exporter tries none of these, unless the operator refuses many others.
  for (const std::int64_t other : {size + 19, size + 20, 5 * size + 1}) {
    Tensors inputs;
    for (const Tensor& example : made.examples) {
      std::vector<std::int64_t> sizes = example.sizes().to_vector();
      std::ranges::replace(sizes, size, other);
      inputs.push_back(internal::onnx::resized(example, sizes));
    }
    if (try_call(made, inputs)) made.other_inputs.push_back(inputs);
  }
  return made;
}

class SampleWriter {
 public:
  SampleWriter(CaseWriter& writer, const harness::RecordData& record)
      : writer_(writer), record_(record) {}

  void write(const harness::SampleData& sample, std::size_t number) {
    std::vector<DType> dtypes = sample.dtypes.value_or(record_.dtypes).to_vector();
    const DType primary =
        std::ranges::count(dtypes, DType::kFloat32) > 0 ? DType::kFloat32 : dtypes.back();
    const Trial trial(by_name::all_operators(), record_, sample, primary);
    const Case plain = case_of(trial, /*in_place=*/false);
    if (!is_small(trial.inputs()) || !is_small(try_call(plain, plain.examples).value())) return;
    writer_.add(plain);
    write_in_place_or_plain(trial);
    write_dynamic(plain);

    std::erase(dtypes, primary);
    if (!harness::varies_with_dtype(sample) || dtypes.empty()) return;
    const std::size_t count = number < kSamplesInEveryDType ? dtypes.size() : 2;
    for (std::size_t i = 0; i < std::min(count, dtypes.size()); ++i) {
      const Trial other(by_name::all_operators(), record_, sample,
                        dtypes[(2 * number + i) % dtypes.size()]);
      writer_.add(case_of(other, /*in_place=*/false), next_opset());
    }
  }

 private:
  // Goes round from 11 to 20, in steps that the number of cases per sample does not divide.
  int next_opset() { return 11 + (turn_ += 7) / 3 % 10; }

  void write_in_place_or_plain(const Trial& trial) {
    const Case changing = case_of(trial, trial.bind_in_place(trial.inputs()).has_value());
    const bool works = try_call(changing, changing.examples).has_value();
    writer_.add(works ? changing : case_of(trial, /*in_place=*/false), next_opset());
  }

  void write_dynamic(const Case& plain) {
    const auto is_empty = [](const Tensor& x) { return x.defined() && x.numel() == 0; };
    if (std::ranges::any_of(plain.examples, is_empty) ||
        std::ranges::any_of(try_call(plain, plain.examples).value(), is_empty)) {
      return;
    }
    std::set<std::int64_t> sizes;
    for (const Tensor& x : plain.examples) sizes.insert(x.sizes().begin(), x.sizes().end());
    std::erase_if(sizes, [&](std::int64_t size) { return !may_grow(plain.examples, size); });
    while (sizes.size() > kDynamicSizesPerSample) {
      sizes.erase(std::next(sizes.begin(), turn_ % std::ssize(sizes)));
    }
    for (const std::int64_t size : sizes) {
      const Case dynamic = with_dynamic_axis(plain, size);
      if (dynamic.other_inputs.size() == 3) writer_.add(dynamic, next_opset());
    }
  }

  CaseWriter& writer_;
  const harness::RecordData& record_;
  int turn_ = 0;
};

}  // namespace

std::vector<std::string> operators_with_samples() {
  std::vector<std::string> names;
  for (const harness::RecordData& record : harness::registered_records()) {
    if (!by_name::find(by_name::all_operators(), record.name)[0].is_internal) {
      names.push_back(record.name);
    }
  }
  std::ranges::sort(names);
  return names;
}

void write_samples(CaseWriter& writer, const std::string& name) {
  const std::vector<harness::RecordData> records = harness::registered_records();
  const auto record = std::ranges::find(records, name, &harness::RecordData::name);
  internal::check(record != records.end(), "there is no group or operator ", name);
  SampleWriter samples(writer, *record);
  for (std::size_t i = 0; i < record->samples.size(); ++i) samples.write(record->samples[i], i);
}

}  // namespace tessera::onnx_tests
