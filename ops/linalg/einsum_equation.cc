#include "tessera/ops/linalg/einsum_equation.h"

#include <algorithm>
#include <optional>
#include <string>

#include "tessera/core/internal/check.h"
#include "tessera/core/limits.h"

namespace tessera::internal::einstein {
namespace {

static_assert(kMaxDims <= 'A');

// The subscripts of one tensor, as written.
struct Subscripts {
  Labels letters;
  std::optional<std::size_t> ellipsis;  // the letters before it
};

struct Syntax {
  std::vector<Subscripts> operands;
  std::optional<Subscripts> result;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string quoted(char c) {
  return c >= ' ' && c <= '~' ? concat("'", std::string(1, c), "'")
                              : concat("the byte ", static_cast<unsigned char>(c));
}

std::string name_of(std::int64_t label) {
  return label < kMaxDims ? "\"...\"" : quoted(static_cast<char>(label));
}

Syntax parse(std::string_view text) {
  Syntax syntax;
  syntax.operands.emplace_back();
  for (std::size_t i = 0; i < text.size(); ++i) {
    Subscripts& current = syntax.result ? *syntax.result : syntax.operands.back();
    const std::string_view rest = text.substr(i);
    if (is_letter(rest[0])) {
      current.letters.push_back(rest[0]);
    } else if (rest.starts_with("...")) {
      check(!current.ellipsis, "equation must have at most one \"...\" for each tensor, ",
            "got another at position ", i);
      current.ellipsis = current.letters.size();
      i += 2;
    } else if (rest.starts_with("->") || rest[0] == ',') {
      check(!syntax.result, "equation must have one result after \"->\", got ",
            rest[0] == ',' ? "','" : "another \"->\"", " at position ", i);
      if (rest[0] == ',') {
        syntax.operands.emplace_back();
      } else {
        syntax.result.emplace();
        ++i;
      }
    } else if (rest[0] != ' ') {
      fail(R"(equation must consist of letters, spaces, ",", "..." and "->", got )",
           quoted(rest[0]), " at position ", i);
    }
  }
  return syntax;
}

// With "..." spelled out as `hidden` dimensions.
Labels labels_of(const Subscripts& subscripts, std::int64_t hidden) {
  Labels labels = subscripts.letters;
  for (std::int64_t i = 1; subscripts.ellipsis && i <= hidden; ++i) {
    labels.insert(labels.begin() + *subscripts.ellipsis, kMaxDims - i);
  }
  return labels;
}

void add_sizes(LabelSizes& sizes, const Labels& labels, const Tensor& operand, std::size_t place) {
  for (std::int64_t d = 0; d < operand.dim(); ++d) {
    const std::int64_t label = labels[d];
    const std::int64_t first = std::ranges::find(labels, label) - labels.begin();
    if (operand.size(d) != operand.size(first)) {
      fail("operands[", place, "] must have one size for the repeated ", name_of(label),
           ", got shape ", operand.sizes());
    }
    if (operand.size(d) == 1) continue;
    if (sizes[label] != 1 && sizes[label] != operand.size(d)) {
      fail("operands[", place, "] must have size ", sizes[label], " or 1 at dimension ", d, " (",
           name_of(label), " in an earlier operand), got shape ", operand.sizes());
    }
    sizes[label] = operand.size(d);
  }
}

}  // namespace

Equation read_equation(std::string_view text, TensorList operands) {
  check(!operands.empty(), "operands must hold at least one tensor");
  const Syntax syntax = parse(text);
  check(syntax.operands.size() == operands.size(), "operands must hold ", syntax.operands.size(),
        " tensors, as in the equation, got ", operands.size());

  Equation equation = {};
  equation.sizes.fill(1);
  std::array<std::int64_t, kLabelCount> uses = {};
  std::int64_t most_hidden = 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Subscripts& subscripts = syntax.operands[i];
    const std::int64_t hidden = operands[i].dim() - std::ssize(subscripts.letters);
    check(subscripts.ellipsis ? hidden >= 0 : hidden == 0, "operands[", i, "] must have ",
          subscripts.ellipsis ? "at least " : "", subscripts.letters.size(),
          " dimensions (its letters in the equation), got shape ", operands[i].sizes());
    most_hidden = std::max(most_hidden, hidden);
    equation.operands.push_back(labels_of(subscripts, hidden));
    add_sizes(equation.sizes, equation.operands.back(), operands[i], i);
    for (const std::int64_t letter : subscripts.letters) ++uses[letter];
  }

  Subscripts implicit;
  implicit.ellipsis = 0;
  for (std::int64_t letter = 'A'; letter <= 'z'; ++letter) {
    if (uses[letter] == 1) implicit.letters.push_back(letter);
  }
  const Subscripts& result = syntax.result ? *syntax.result : implicit;
  for (const std::int64_t letter : result.letters) {
    if (uses[letter] == 0) {
      fail("equation must take its result's letters from the operands, got ", name_of(letter));
    }
    if (std::ranges::count(result.letters, letter) > 1) {
      fail("equation must not repeat a letter in its result, got ", name_of(letter), " again");
    }
  }
  equation.result = labels_of(result, most_hidden);
  return equation;
}

}  // namespace tessera::internal::einstein
