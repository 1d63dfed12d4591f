#include "tessera/jit/internal/merge_arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "tessera/core/internal/isa.h"

namespace tessera::internal::jit {
namespace {

using Stream = Loop::Stream;
using Instruction = Loop::Instruction;
using Operation = Assembler::Operation;

// Bounds the search for a run that fits the registers.
constexpr std::size_t kLongestRun = 32;

// The first registers are for use within one operator.
constexpr int kMask = 0;
constexpr int kUnchecked = 1;
constexpr int kFirstFree = 2;

std::optional<double> constant_of(const Loop& loop, int number) {
  const Stream& stream = loop.streams[number];
  if (stream.kind != Stream::Kind::kConstant) return std::nullopt;
  const std::uint64_t bits = loop.constants[stream.number];
  if (stream.dtype == DType::kFloat64) return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

// An instruction as operations that each take the result so far and the next input. Empty if it is
// not arithmetic.
std::vector<Operation> operations_of(const Loop& loop, const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::kApply) return {};
  const DType dtype = loop.streams[instruction.outputs[0]].dtype;
  if (dtype != DType::kFloat32 && dtype != DType::kFloat64) return {};
  const std::string_view name = instruction.name;
  if ((name == "add" || name == "sub") && constant_of(loop, instruction.inputs[2]) == 1) {
    return {name == "add" ? Operation::kAdd : Operation::kSub};
  }
  if (name == "mul") return {Operation::kMul};
  if (name == "true_divide") return {Operation::kDiv};
  if (name == "maximum" || name == "clamp_min") return {Operation::kMax};
  if (name == "minimum" || name == "clamp_max") return {Operation::kMin};
  if (name == "clamp_between") return {Operation::kMax, Operation::kMin};
  return {};
}

// Some neighbouring instructions of one dtype, as one.
class Run {
 public:
  // `last_reader` has the position of an instruction for each stream.
  Run(const Loop& loop, const std::vector<std::size_t>& last_reader, std::size_t begin,
      std::size_t end)
      : loop_(loop) {
    std::vector<int> repeated;
    for (std::size_t i = begin; i < end; ++i) {
      const Instruction& instruction = loop.instructions[i];
      Part part = {.operations = operations_of(loop, instruction),
                   .inputs = instruction.inputs,
                   .output = instruction.outputs[0],
                   .clamps = instruction.name.starts_with("clamp")};
      part.inputs.resize(part.operations.size() + 1);  // without an alpha of 1
      for (const int input : part.inputs) {
        if (!last_use_.contains(input)) {
          (loop.streams[input].col_stride == 0 ? repeated : merged_.inputs).push_back(input);
        }
        last_use_[input] = parts_.size();
      }
      last_use_[part.output] = parts_.size();
      if (loop.streams[part.output].kind != Stream::Kind::kRegister ||
          last_reader[part.output] >= end) {
        merged_.outputs.push_back(part.output);
      }
      parts_.push_back(std::move(part));
    }
    rows_ = merged_.outputs;
    rows_.insert(rows_.end(), merged_.inputs.begin(), merged_.inputs.end());
    merged_.inputs.insert(merged_.inputs.end(), repeated.begin(), repeated.end());
    repeated_ = std::move(repeated);
  }

  // Nothing if the registers do not suffice.
  std::optional<Instruction> merge() {
    const auto rows = static_cast<int>(rows_.size());
    if (rows > Assembler::kMostRows) return std::nullopt;
    Assembler assembler(loop_.streams[parts_[0].output].dtype);
    for (std::size_t i = 0; i < repeated_.size(); ++i) {
      assembler.broadcast(take_register(repeated_[i]), rows + static_cast<int>(i));
    }
    const MachineCode::Bytes code = assembler.finish_with_loop(rows, [&] { write(assembler); });
    if (has_run_out_) return std::nullopt;
    merged_.code = MachineCode::load(code);
    return std::move(merged_);
  }

 private:
  struct Part {
    std::vector<Operation> operations;
    std::vector<int> inputs;
    int output;
    bool clamps;
  };

  int take_register(int stream) {
    const int number = std::countr_one(taken_);
    has_run_out_ |= number >= Assembler::kRegisters;
    if (!has_run_out_) taken_ |= 1U << number;
    return registers_[stream] = number % Assembler::kRegisters;
  }

  void release_after(std::size_t part, int stream) {
    if (last_use_[stream] != part || std::ranges::count(repeated_, stream) > 0) return;
    if (const auto entry = registers_.extract(stream)) taken_ &= ~(1U << entry.mapped());
  }

  int row_of(int stream) const {
    return static_cast<int>(std::ranges::find(rows_, stream) - rows_.begin());
  }

  // The processor's minimum and maximum give their second operand for a NaN or a tie. Ours keep a
  // NaN in either. A tie, which matters for zeros alone, goes to the second unless that is a bound.
  void apply(Assembler& assembler, Operation operation, int to, int first, int second_stream,
             bool is_bound) {
    int second = registers_[second_stream];
    if (operation != Operation::kMin && operation != Operation::kMax) {
      return assembler.compute(operation, to, first, second);
    }
    const double size = std::abs(constant_of(loop_, second_stream).value_or(NAN));
    if (size > 0 || (size == 0 && is_bound)) return assembler.compute(operation, to, second, first);
    if (is_bound) std::swap(first, second);
    assembler.compute(operation, kUnchecked, first, second);
    assembler.is_nan(kMask, first);
    assembler.select(to, kMask, first, kUnchecked);
  }

  void write(Assembler& assembler) {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const auto& [operations, inputs, output, clamps] = parts_[i];
      for (const int input : inputs) {
        if (!registers_.contains(input)) assembler.load(take_register(input), row_of(input));
      }
      const int result = take_register(output);
      for (std::size_t k = 0; k < operations.size(); ++k) {
        apply(assembler, operations[k], result, k == 0 ? registers_[inputs[0]] : result,
              inputs[k + 1], clamps);
      }
      if (std::ranges::count(rows_, output) > 0) assembler.store(row_of(output), result);
      for (const int input : inputs) release_after(i, input);
      release_after(i, output);
    }
  }

  const Loop& loop_;
  std::vector<Part> parts_;
  Instruction merged_ = {.kind = Instruction::Kind::kMachineCode, .outputs = {}, .inputs = {}};

  // Streams, and what goes by them.
  std::vector<int> rows_;
  std::vector<int> repeated_;
  std::map<int, std::size_t> last_use_;
  std::map<int, int> registers_;

  std::uint32_t taken_ = (1U << kFirstFree) - 1;
  bool has_run_out_ = false;
};

// Where the arithmetic of one dtype that starts at `begin` ends.
std::size_t end_of_arithmetic(const Loop& loop, std::size_t begin) {
  const auto dtype_at = [&](std::size_t i) {
    return loop.streams[loop.instructions[i].outputs[0]].dtype;
  };
  std::size_t end = begin;
  while (end < std::min(loop.instructions.size(), begin + kLongestRun) &&
         !operations_of(loop, loop.instructions[end]).empty() && dtype_at(end) == dtype_at(begin)) {
    ++end;
  }
  return end;
}

}  // namespace

void merge_arithmetic(Loop& loop) {
  if (instruction_set() == InstructionSet::kBaseline) return;
  std::vector<std::size_t> last_reader(loop.streams.size());
  for (std::size_t i = 0; i < loop.instructions.size(); ++i) {
    for (const int input : loop.instructions[i].inputs) last_reader[input] = i;
  }
  std::vector<Instruction> result;
  for (std::size_t begin = 0; begin < loop.instructions.size();) {
    std::optional<Instruction> merged;
    std::size_t end = end_of_arithmetic(loop, begin);
    for (; end > begin; --end) {
      merged = Run(loop, last_reader, begin, end).merge();
      if (merged) break;
    }
    if (merged && !merged->code) return;  // the kernels do it all
    result.push_back(merged ? std::move(*merged) : loop.instructions[begin]);
    begin = std::max(end, begin + 1);
  }
  loop.instructions = std::move(result);
}

}  // namespace tessera::internal::jit
