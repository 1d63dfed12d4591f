#include <algorithm>
#include <string>

#include "tessera/jit/onnx/internal/call.h"

namespace tessera::internal::onnx {
namespace {

// Products stay in float16, for which GPUs have their fastest kernels.
Value factor(const Call& c, const char* name) {
  const Value x = c.tensor(name);
  return x.defined() && is_floating_point(x.dtype()) ? x : widened(x);
}

// ONNX Runtime leaves a sum of nothing unwritten, or crashes. Undefined if this is no such sum.
Value empty_sum(const Call& c, const Values& factors) {
  const Ints shape = c.result_shape();
  const auto is_empty = [](Value x) { return std::ranges::count(x.shape(), 0) > 0; };
  if (std::ranges::none_of(factors, is_empty) || std::ranges::count(shape, kDynamic) > 0) return {};
  return expanded(c.graph().scalar(0, c.result_dtype()), Sizes(shape.begin(), shape.end()));
}

Value product_of(const Call& c, const char* left, const char* right) {
  if (const Value zeros = empty_sum(c, {c.tensor(left), c.tensor(right)}); zeros.defined()) {
    return zeros;
  }
  return node("MatMul", {factor(c, left), factor(c, right)});
}

Value map_outer(const Call& c) {
  const DType dtype = c.promoted({"input", "vec2"});
  return unsqueezed(c.operand("input", dtype), 1) * c.operand("vec2", dtype);
}

// A factor of 0 hides even a NaN.
Value add_product(const Call& c, const char* left, const char* right) {
  const Value product = widened(product_of(c, left, right));
  const Value alpha = c.scalar("alpha", product.dtype());
  const Value scaled = c.is("alpha", 0) ? expanded_like(alpha, product) : product * alpha;
  if (c.is("beta", 0)) return scaled;
  return scaled + cast(c.tensor("input"), product.dtype()) * c.scalar("beta", product.dtype());
}

Value map_linear(const Call& c) {
  const Value x = factor(c, "input");
  const Value weight = factor(c, "weight");
  const Value bias = factor(c, "bias");
  if (x.dim() == 2 && weight.dim() == 2 && is_floating_point(x.dtype())) {
    return node("Gemm", {x, weight, bias}, {{"transB", 1}});
  }
  const Value product = node("MatMul", {x, weight.dim() == 2 ? permuted(weight, {1, 0}) : weight});
  if (!bias.defined()) return product;
  return product + squeezed(bias, axes_from(0, bias.dim() - std::ssize(c.result_shape())));
}

// [..., 1, 1, n] by [out, n, m] by [..., 1, m, 1].
Value map_bilinear(const Call& c) {
  const Value first = factor(c, "input1");
  const std::int64_t batch = first.dim() - 1;
  const Value rows = node("MatMul", {unsqueezed(first, {batch, batch + 1}), factor(c, "weight")});
  const Value sums = node("MatMul", {rows, unsqueezed(factor(c, "input2"), {batch, batch + 2})});
  const Value result = squeezed(sums, {batch + 1, batch + 2});
  return c.has("bias") ? result + factor(c, "bias") : result;
}

// An equation with an explicit result, and with a label for each dimension. Those of an ellipsis
// are characters below any letter, counted from its end.
struct Equation {
  Equation(std::string_view given, const Values& operands) {
    std::string text(given);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    std::string_view left = std::string_view(text).substr(0, arrow);
    for (const Value operand : operands) {
      const std::string_view term = left.substr(0, left.find(','));
      left.remove_prefix(std::min(term.size() + 1, left.size()));
      terms.push_back(spelled_out(term, operand.dim() - (std::ssize(term) - 3)));
    }
    result =
        spelled_out(arrow == std::string::npos ? "..." + lone_letters() : text.substr(arrow + 2),
                    widest_ellipsis);
  }

  std::string spelled_out(std::string_view term, std::int64_t ellipsis) {
    std::string labels(term);
    const std::size_t dots = labels.find("...");
    if (dots == std::string::npos) return labels;
    labels.erase(dots, 3);
    for (std::int64_t i = 1; i <= ellipsis; ++i) labels.insert(dots, 1, static_cast<char>(i));
    widest_ellipsis = std::max(widest_ellipsis, ellipsis);
    return labels;
  }

  std::string lone_letters() const {
    std::string letters;
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      std::int64_t count = 0;
      for (const std::string& term : terms) count += std::ranges::count(term, letter);
      if (count == 1) letters += letter;
    }
    return letters;
  }

  std::vector<std::string> terms;
  std::string result;
  std::int64_t widest_ellipsis = 0;
};

// ONNX's Einsum has only lower-case labels, and broadcasts only within an ellipsis. So a dimension
// of size 1 is taken out first, and put back if no operand has another size for it.
Value map_einsum(const Call& c) {
  c.require_opset(12);
  Values operands = c.tensors("operands");
  if (const Value zeros = empty_sum(c, operands); zeros.defined()) return zeros;
  const Equation equation(c.text("equation"), operands);
  std::string seen;
  std::string text;
  const auto letter_of = [&](char label) { return static_cast<char>('a' + seen.find(label)); };
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Ints single;
    for (std::int64_t d = 0; d < operands[i].dim(); ++d) {
      const char label = equation.terms[i][d];
      if (operands[i].shape()[d] == 1) {
        single.push_back(d);
        continue;
      }
      if (seen.find(label) == std::string::npos) seen += label;
      text += letter_of(label);
    }
    operands[i] = squeezed(cast(operands[i], compute_dtype(c.result_dtype())), single);
    text += i + 1 < operands.size() ? "," : "->";
  }
  if (seen.size() > 26) c.refuse("with more than 26 labels", "ONNX has no more");
  Ints single;
  for (std::int64_t d = 0; d < std::ssize(equation.result); ++d) {
    if (seen.find(equation.result[d]) == std::string::npos) {
      single.push_back(d);
    } else {
      text += letter_of(equation.result[d]);
    }
  }
  return unsqueezed(node("Einsum", operands, {{"equation", text}}), single);
}

constexpr Mapping kMappings[] = {
    {"matmul", [](const Call& c) { return product_of(c, "input", "other"); }},
    {"mm", [](const Call& c) { return product_of(c, "input", "mat2"); }},
    {"bmm", [](const Call& c) { return product_of(c, "input", "mat2"); }},
    {"mv", [](const Call& c) { return product_of(c, "input", "vec"); }},
    {"dot", [](const Call& c) { return product_of(c, "input", "tensor"); }},
    {"outer", map_outer},
    {"addmm", [](const Call& c) { return add_product(c, "mat1", "mat2"); }},
    {"baddbmm", [](const Call& c) { return add_product(c, "batch1", "batch2"); }},
    {"linear", map_linear},
    {"bilinear", map_bilinear},
    {"einsum", map_einsum},
};

}  // namespace

Mappings linalg_mappings() { return {kMappings, std::size(kMappings)}; }

}  // namespace tessera::internal::onnx
