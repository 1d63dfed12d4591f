#include "tessera/jit/internal/describe.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <ostream>
#include <string>

#include "tessera/core/internal/check.h"

namespace tessera {
namespace internal::jit {
namespace {

using Group = tessera::jit::Step;

void append_item(std::string& list, const std::string& item) {
  list += list.empty() ? item : ", " + item;
}

class Printer {
 public:
  explicit Printer(const Plan& plan) : plan_(plan), schedule_(plan.schedule()) {}

  tessera::jit::Graph graph() {
    const Trace& trace = plan_.trace();
    tessera::jit::Graph graph;
    std::string inputs;
    for (const int block : trace.inputs) append_item(inputs, declare(block));
    graph.forward = describe_pass(schedule_.forward, "forward(" + inputs + ")", graph.text);
    if (trace.slopes.empty()) return graph;

    std::string saved;
    for (const int block : plan_.saved()) {
      append_item(saved, name_of(block));
      graph.saved_elements += schedule_.blocks[block].layout.numel();
    }
    if (!saved.empty()) graph.text += "  save " + saved + "\n";
    std::string given;
    for (const int value : trace.incoming) {
      if (value != kNone) append_item(given, declare(trace.values[value].buffer));
    }
    for (const Slope& slope : trace.slopes) {
      if (slope.accumulator != kNone) {
        append_item(given, declare(trace.values[slope.accumulator].buffer) + " so far");
      }
    }
    graph.backward = describe_pass(schedule_.backward, "backward(" + given + ")", graph.text);
    return graph;
  }

 private:
  // Blocks are numbered as they appear.
  std::string name_of(int block) {
    return concat("%", numbers_.try_emplace(block, std::ssize(numbers_)).first->second);
  }

  std::string declare(int block) {
    const auto& [options, layout] = schedule_.blocks[block];
    return concat(name_of(block), ": ", options.dtype, layout.sizes);
  }

  // A view that is more than a broadcast shows as "%1{offset, strides}".
  std::string spell(const Region& region) {
    if (region.block == kNone) return "None";
    const Layout& whole = schedule_.blocks[region.block].layout;
    const Layout& layout = region.layout;
    if (broadcasts_to(whole.sizes, layout.sizes) && spread(whole, layout.sizes) == spread(layout)) {
      return name_of(region.block);
    }
    return concat(name_of(region.block), "{", layout.offset, ", ", layout.strides, "}");
  }

  std::string spell_call(const Step& step) {
    std::string arguments;
    const Region* input = step.inputs.data();
    for (const Argument& argument : step.call->arguments) {
      std::visit(
          [&]<typename T>(const T& value) {
            if constexpr (std::is_same_v<T, Tensors>) {
              for (std::size_t i = 0; i < value.count; ++i) append_item(arguments, spell(*input++));
            } else if constexpr (std::is_same_v<T, Subscripts>) {
              for (std::size_t i = 0; i < value.arrays.count; ++i) {
                append_item(arguments, spell(*input++));
              }
            } else if constexpr (std::is_same_v<T, std::monostate>) {
              append_item(arguments, "None");
            } else if constexpr (std::is_same_v<T, Generator>) {
              append_item(arguments, "generator");
            } else if constexpr (std::is_same_v<T, std::vector<double>>) {
              append_item(arguments, to_string(FloatList(value)));
            } else {
              append_item(arguments, concat(value));
            }
          },
          argument);
    }
    std::string results;
    for (const int block : step.results) {
      if (block != kNone) append_item(results, declare(block));
    }
    if (!results.empty()) results += " = ";
    return concat("  ", step.call->is_check() ? "check for " : results, step.call->name(), "(",
                  arguments, ")\n");
  }

  static std::string spell_constant(const Term& term) {
    return visit_dtype(term.dtype, [&]<typename T>(T element) {
      std::memcpy(static_cast<void*>(&element), &term.bits, sizeof(T));
      return to_string(Scalar(element));
    });
  }

  static std::string operator_of(const Term& term) {
    if (term.kind == Term::Kind::kApply) return std::string(term.name());
    return term.kind == Term::Kind::kDropout ? "dropout" : "to";
  }

  std::string spell_loop(const Step& step, Group& group) {
    std::map<int, std::string> names;
    std::string text = concat("    over ", step.shape(), ":\n");
    std::int64_t computed = 0;
    for (const int number : schedule_.terms_of(step)) {
      const Term& term = schedule_.terms[number];
      if (!term.is_computed()) {
        names[number] = term.kind == Term::Kind::kConstant
                            ? spell_constant(term)
                            : spell({term.block, term.layout_over(step.shape())});
        continue;
      }
      std::string operands;
      for (const int operand : term.operands) append_item(operands, names[operand]);
      if (term.kind == Term::Kind::kCast) operands += concat(", ", term.dtype);
      if (term.kind == Term::Kind::kDropout) {
        operands += concat(", ", name_of(term.block), ", ", std::bit_cast<double>(term.bits));
      }
      names[number] = concat("t", computed++);
      group.operators.push_back(operator_of(term));
      text += concat("      ", names[number], " = ", group.operators.back(), "(", operands, ")\n");
    }
    for (const auto& [region, term, is_sum] : step.stores) {
      const bool is_new = !numbers_.contains(region.block);
      const std::string target = is_sum ? name_of(region.block) : spell(region);
      const Block& block = schedule_.blocks[region.block];
      group.stored_elements += is_sum ? block.layout.numel() : region.layout.numel();
      if (is_sum) group.operators.emplace_back("sum");
      text += concat("      ", target,
                     is_new ? concat(": ", block.options.dtype, block.layout.sizes) : "", " = ",
                     is_sum ? "sum(" + names[term] + ")" : names[term], "\n");
    }
    return text;
  }

  std::vector<Group> describe_pass(const Pass& pass, const std::string& title, std::string& text) {
    std::vector<Group> groups;
    text += title + ":\n";
    for (const Step& step : pass.steps) {
      if (!step.is_loop()) {
        groups.push_back({.is_fused = false, .operators = {step.call->name()}});
        text += spell_call(step);
        continue;
      }
      if (groups.empty() || !groups.back().is_fused) {
        groups.push_back({.is_fused = true, .operators = {}});
        text += "  fused:\n";
      }
      text += spell_loop(step, groups.back());
    }
    std::string outputs;
    for (const Region& region : pass.outputs) append_item(outputs, spell(region));
    text += "  return " + outputs + "\n";
    return groups;
  }

  const Plan& plan_;
  const Schedule& schedule_;
  std::map<int, std::int64_t> numbers_;
};

}  // namespace

tessera::jit::Graph describe(const Plan& plan) { return Printer(plan).graph(); }

}  // namespace internal::jit

std::ostream& jit::operator<<(std::ostream& stream, const Graph& graph) {
  return stream << graph.text;
}

}  // namespace tessera
