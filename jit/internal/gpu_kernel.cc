// A thread loads a run of every operand, so that all its loads are in flight together. It then
// computes lane by lane, and stores last, which is what lets a loop overwrite what it reads.
//
// Values are named in the order in which they appear, and numbers are arguments, so loops that do
// the same get the same text, and share a kernel.

#include "tessera/jit/internal/gpu_kernel.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/cuda/kernels/pointwise_call.h"
#include "tessera/ops/random/coins_cpu.h"

namespace tessera::internal {

extern const cuda::SourceFile kFusedKernelFiles[];

namespace jit {
namespace {

using Binding = GpuKernel::Binding;
using Role = GpuOperand::Role;

constexpr std::size_t kMaxArgumentBytes = 32764;  // CUDA's

// A kernel with more has enough loads in flight with one block on a multiprocessor. It says so, or
// the compiler would spill registers to make room for another.
constexpr std::size_t kManyOperands = 32;

const char* type_of(DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return "bool";
    case DType::kUInt8:
      return "std::uint8_t";
    case DType::kInt8:
      return "std::int8_t";
    case DType::kInt16:
      return "std::int16_t";
    case DType::kInt32:
      return "std::int32_t";
    case DType::kInt64:
      return "std::int64_t";
    case DType::kFloat16:
      return "Float16";
    case DType::kBFloat16:
      return "BFloat16";
    case DType::kFloat32:
      return "float";
    case DType::kFloat64:
      break;
  }
  return "double";
}

// What the operator's own kernel computes in.
const char* lane_type_of(DType compute) {
  if (compute == DType::kBool) return type_of(DType::kUInt8);
  return type_of(compute == DType::kUInt8 ? DType::kInt32 : compute);
}

const char* name_of(fused::Access access) {
  if (access == fused::Access::kPack) return "Access::kPack";
  return access == fused::Access::kRepeated ? "Access::kRepeated" : "Access::kStrided";
}

const char* name_of(fused::Lanes layout) {
  if (layout == fused::Lanes::kPacked) return "Lanes::kPacked";
  return layout == fused::Lanes::kInterleaved ? "Lanes::kInterleaved" : "Lanes::kPackedWithTail";
}

const char* name_of(bool value) { return value ? "true" : "false"; }

// Statements at one depth of the kernel.
class Lines {
 public:
  explicit Lines(std::size_t indent) : indent_(indent) {}

  template <typename... Parts>
  void add(const Parts&... parts) {
    text_.append(indent_, ' ');
    (append_part(text_, parts), ...);
    text_ += ";\n";
  }

  const std::string& text() const { return text_; }

 private:
  std::size_t indent_;
  std::string text_;
};

class KernelWriter {
 public:
  KernelWriter(const Schedule& schedule, const Step& step, ListRef<GpuOperand> operands,
               const Tiling& tiling)
      : schedule_(schedule),
        step_(step),
        operands_(operands),
        tiling_(tiling),
        kernel_{.config = {
                    .device = schedule.device_of(step),
                    .blocks = tiling.cols.chunks * tiling.rows.chunks * tiling.depth.chunks,
                    .threads = {tiling.cols.threads, tiling.rows.threads, tiling.depth.threads}}} {}

  GpuKernel write() && {
    pass_shape();
    for (std::size_t i = step_.stores.size(); i < operands_.size(); ++i) {
      operand_of_[operands_[i].term] = i;
    }
    for (const int term : schedule_.terms_of(step_)) {
      if (schedule_.terms[term].kind != Term::Kind::kConstant) compute(term);
    }
    for (std::size_t i = 0; i < step_.stores.size(); ++i) {
      operands_[i].role == Role::kSum ? write_sum(i) : write_store(i);
    }
    check(kernel_.words.size() * sizeof(std::uint64_t) <= kMaxArgumentBytes,
          "a fused loop would have ", operands_.size(),
          " operands, which is more than a CUDA kernel can take");
    kernel_.source = {.text = text(),
                      .kernel = "tessera::internal::cuda::fused::kernel",
                      .headers = {headers_.begin(), headers_.end()}};
    return std::move(kernel_);
  }

 private:
  // Adds a member to the kernel's argument, and returns how the kernel refers to it.
  template <typename T>
  std::string pass(const std::string& type, const char* stem, ListRef<T> values,
                   const std::string& suffix = "") {
    static_assert(sizeof(T) % sizeof(std::uint64_t) == 0);
    const std::size_t first = kernel_.words.size();
    kernel_.words.resize(first + values.size() * sizeof(T) / sizeof(std::uint64_t));
    std::memcpy(&kernel_.words[first], values.data(), values.size() * sizeof(T));
    const std::string name = new_name(stem);
    members_.add(type, " ", name, suffix);
    return "a." + name;
  }

  std::string new_name(const std::string& stem) { return concat(stem, counts_[stem]++); }

  void bind_next(Binding::Kind kind, int block, std::int64_t offset) {
    kernel_.bindings.push_back(
        {.kind = kind, .block = block, .offset = offset, .word = kernel_.words.size()});
  }

  std::string pass_number(DType dtype, std::uint64_t bits) {
    return concat("from_bits<", type_of(dtype), ">(",
                  pass<std::uint64_t>("std::uint64_t", "number", {bits}), ")");
  }

  std::string pass_address(const std::string& element, int block, std::int64_t offset) {
    bind_next(Binding::Kind::kAddress, block, offset);
    return pass<std::uint64_t>(element + "*", "data", {0});
  }

  std::string pass_strides(std::size_t operand) {
    const Dims& strides = tiling_.operands[operand].strides;
    std::string& name = strides_[strides];
    if (name.empty()) name = pass<std::int64_t>("Place::Strides", "strides", strides);
    return name;
  }

  void pass_shape() {
    grid_ = pass<fused::Grid>("Grid", "grid",
                              {{.rows = tiling_.rows.size,
                                .depth = tiling_.depth.size,
                                .col_chunks = cuda::Divider(tiling_.cols.chunks),
                                .row_chunks = cuda::Divider(tiling_.rows.chunks),
                                .col_steps = static_cast<int>(tiling_.cols.steps),
                                .row_steps = static_cast<int>(tiling_.rows.steps)}});
    std::vector<fused::Axis> axes;
    axes.reserve(tiling_.sizes.size());
    for (const std::int64_t size : tiling_.sizes) {
      axes.push_back({size, cuda::Divider(tiling_.needs_wide_indices ? 1 : size)});
    }
    axes_ = pass<fused::Axis>("Axis", "axes", axes, concat("[", axes.size(), "]"));
  }

  // A constant is passed when it is first used, since a choice is not passed at all.
  const std::string& value_of(int number) {
    std::string& value = values_[number];
    const Term& term = schedule_.terms[number];
    if (value.empty()) value = pass_number(term.dtype, term.bits);
    return value;
  }

  void compute(int number) {
    const Term& term = schedule_.terms[number];
    std::string value;
    if (term.kind == Term::Kind::kLoad) {
      value = load(number);
    } else if (term.kind == Term::Kind::kCast) {
      value = concat("cast<", type_of(term.dtype), ">(", value_of(term.operands[0]), ")");
    } else {
      value = term.kind == Term::Kind::kDropout ? drop(number) : apply(term);
    }
    values_[number] = new_name("t");
    lane_.add("const ", type_of(term.dtype), " ", values_[number], " = ", value);
  }

  std::string load(int number) {
    const Term& term = schedule_.terms[number];
    const auto operand = operand_of_.find(number);
    if (operand == operand_of_.end()) {
      bind_next(Binding::Kind::kElement, term.block, term.offset);
      return pass_number(term.dtype, 0);
    }
    const std::string name = new_name("input");
    const std::string data =
        pass_address(concat("const ", type_of(term.dtype)), term.block, term.offset);
    const std::string arguments = concat("(", data, ", ", pass_strides(operand->second), ")");
    const fused::Access access = tiling_.access_of(operand->second);
    if (access == fused::Access::kPack && tiling_.layout == fused::Lanes::kPackedWithTail) {
      // One branch for all of them. With one each, a narrow pack would be taken apart, and so be
      // waited for, before the next load starts.
      loads_.add("Pack<", type_of(term.dtype), ", Place::kLanes> ", name);
      whole_loads_.add(name, " = at.load<Access::kPack>", arguments);
      tail_loads_.add(name, " = at.load<Access::kStrided>", arguments);
    } else {
      loads_.add("const auto ", name, " = at.load<", name_of(access), ">", arguments);
    }
    return name + "[lane]";
  }

  std::string drop(int number) {
    const Term& term = schedule_.terms[number];
    const std::size_t operand = operand_of_[number];
    const auto p = std::bit_cast<double>(term.bits);
    includes_.insert("tessera/cuda/kernels/fused/coins.h");
    bind_next(Binding::Kind::kKey, term.block, 0);
    const std::string coins = pass<fused::Coins>(
        "Coins", "coins",
        {{.seed = 0, .offset = 0, .first = static_cast<std::uint64_t>(term.offset), .p = p}});
    const std::string heads = new_name("heads");
    flips_.add("const unsigned ", heads, " = flip_run<", name_of(tiling_.access_of(operand)),
               ">(at, ", coins, ", ", pass_strides(operand), ")");
    const std::string scale = pass_number(
        term.dtype, term.dtype == DType::kFloat64
                        ? std::bit_cast<std::uint64_t>(dropout_scale(p))
                        : std::bit_cast<std::uint32_t>(static_cast<float>(dropout_scale(p))));
    return concat("(", heads, " >> lane & 1U) != 0 ? 0 : ", value_of(term.operands[0]), " * ",
                  scale);
  }

  std::string apply(const Term& term) {
    using Kind = PointwiseParameter::Kind;
    const PointwiseOperator& op = *term.op->pointwise;
    const cuda::FunctorSource& functor = *op.cuda_kernel(term.compute).source;
    headers_.insert(functor.files);
    for (const char* const include : functor.includes) {
      if (include != nullptr) includes_.insert(include);
    }
    std::string arguments;
    for (std::size_t k = 0; k < term.operands.size(); ++k) {
      const int operand = term.operands[k];
      if (k > 0) arguments += ", ";
      if (op.parameters[k].kind == Kind::kChoice) {  // in the text, so that the other branches go
        const auto choice = static_cast<std::int64_t>(schedule_.terms[operand].bits);
        arguments += concat("static_cast<", functor.choices[k], ">(", choice, ")");
      } else if (op.parameters[k].kind == Kind::kCondition) {
        arguments += concat("math::Mask{", value_of(operand), "}");
      } else {
        arguments +=
            concat("math::Lane<", lane_type_of(term.compute), ">(", value_of(operand), ")");
      }
    }
    return concat("cast<", type_of(term.dtype), ">(", functor.type, "{}(", arguments, ").raw)");
  }

  void write_store(std::size_t number) {
    const auto& [role, term, region, element_size] = operands_[number];
    const char* const type = type_of(schedule_.terms[term].dtype);
    const std::string name = new_name("output");
    results_.add("Pack<", type, ", Place::kLanes> ", name);
    lane_.add(name, "[lane] = ", value_of(term));
    const std::string data = pass_address(type, region.block, region.layout.offset);
    stores_.add("at.store<", name_of(tiling_.access_of(number)), ">(", data, ", ",
                pass_strides(number), ", ", name, ")");
  }

  void write_sum(std::size_t number) {
    const auto& [role, term, region, element_size] = operands_[number];
    const Tiling::Placed& placed = tiling_.operands[number];
    const std::string name = new_name("total");
    includes_.insert("tessera/cuda/kernels/fused/total.h");
    totals_.add("Total<Place, ", name_of(tiling_.sums_cols(number)), ", ",
                name_of(tiling_.sums_rows(number)), "> ", name);
    lane_.add(name, ".add(at, lane, ", value_of(term), ")");

    std::string data;
    if (placed.copies == 1) {
      data = pass_address(type_of(schedule_.terms[term].dtype), region.block, 0);
    } else {
      data = pass_address("double", kNone, kernel_.partials);
      kernel_.unfinished_sums.push_back(
          {.block = region.block, .start = kernel_.partials, .copies = placed.copies});
      kernel_.partials += placed.copies * schedule_.blocks[region.block].layout.numel();
    }
    const std::string strides = pass_strides(number);
    (tiling_.sums_rows(number) ? chunk_end_ : row_end_)
        .add(name, ".write(at, ", data, ", ", strides, ", ",
             pass<fused::ChunkStrides>("ChunkStrides", "chunks", {placed.chunk_strides}), ")");
    const std::size_t per_thread = tiling_.sums_cols(number) ? 1 : tiling_.lanes;
    kernel_.config.shared_bytes =
        std::max(kernel_.config.shared_bytes, per_thread * fused::kThreads * sizeof(double));
  }

  std::string text() const {
    std::string text;
    for (const std::string& include : includes_) text += "#include \"" + include + "\"\n";
    const bool has_sums = !totals_.text().empty();
    text +=
        concat("\nnamespace tessera::internal::cuda::fused {\n\nusing Place = Walk<",
               tiling_.needs_wide_indices ? "std::int64_t" : "int", ", ", tiling_.sizes.size(),
               ", ", tiling_.row_axes, ", ", tiling_.lanes, ", ", name_of(tiling_.layout),
               ">;\n\nstruct Arguments {\n", members_.text(), "};\n",
               "static_assert(sizeof(Arguments) == ", kernel_.words.size() * sizeof(std::uint64_t),
               ");\n");
    text += concat("\n__global__ void __launch_bounds__(kThreads",
                   operands_.size() > kManyOperands ? ", 1" : "",
                   ") kernel(const __grid_constant__ Arguments a) {\n  begin_kernel();\n");
    text += concat("  Place at(", grid_, ", ", axes_, ");\n", totals_.text());
    text += concat("  const int row_steps = ", has_sums ? grid_ + ".row_steps" : "1", ";\n");
    text += concat("  const int col_steps = ", has_sums ? grid_ + ".col_steps" : "1", ";\n");
    text += "  for (int row = 0; row < row_steps; ++row) {\n";
    text += concat("    at.go_to_row(row, row_steps, ", grid_, ", ", axes_, ");\n");
    text += "    for (int col = 0; col < col_steps; ++col) {\n";
    text += "      if (!at.go_to_run(col, col_steps)) continue;\n";
    text += loads_.text();
    if (!whole_loads_.text().empty()) {
      text += "      if (at.is_whole()) {\n" + whole_loads_.text() + "      } else {\n" +
              tail_loads_.text() + "      }\n";
    }
    text += flips_.text() + results_.text();
    text += "#pragma unroll\n      for (int lane = 0; lane < Place::kLanes; ++lane) {\n";
    text += lane_.text() + "      }\n" + stores_.text() + "    }\n" + row_end_.text() + "  }\n";
    return text + chunk_end_.text() + "}\n\n}  // namespace tessera::internal::cuda::fused\n";
  }

  const Schedule& schedule_;
  const Step& step_;
  ListRef<GpuOperand> operands_;
  const Tiling& tiling_;
  GpuKernel kernel_;

  std::map<int, std::size_t> operand_of_;  // a load or a dropout
  std::map<int, std::string> values_;      // of terms, in one lane
  std::map<Dims, std::string> strides_;
  std::map<std::string, int> counts_;
  std::string grid_;
  std::string axes_;

  std::set<const cuda::SourceFile*> headers_ = {kFusedKernelFiles};
  std::set<std::string> includes_ = {"tessera/cuda/kernels/fused/walk.h"};
  Lines members_{2};
  Lines totals_{2};
  Lines loads_{6};
  Lines whole_loads_{8};
  Lines tail_loads_{8};
  Lines flips_{6};
  Lines results_{6};
  Lines lane_{8};
  Lines stores_{6};
  Lines row_end_{4};
  Lines chunk_end_{2};
};

}  // namespace

GpuKernel write_kernel(const Schedule& schedule, const Step& step, ListRef<GpuOperand> operands,
                       const Tiling& tiling) {
  return KernelWriter(schedule, step, operands, tiling).write();
}

}  // namespace jit
}  // namespace tessera::internal
