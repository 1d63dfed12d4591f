#include "tessera/ops/einsum.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/record.h"
#include "tessera/tests/ops/linalg/peak_bytes.h"

namespace tessera::harness {
namespace {

// Puts the last `count` digits in the place of "...".
std::string spelled_out(std::string subscripts, std::int64_t count) {
  const std::size_t dots = subscripts.find("...");
  return dots == std::string::npos ? subscripts
                                   : subscripts.replace(dots, 3, "0123456789", 10 - count, count);
}

// A loop over every value of every letter.
Array plain_einsum(std::string equation, const std::vector<Array>& operands) {
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow) + ",";
  std::string output = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(rest, letter) == 1) output += letter;
  }

  std::vector<std::string> inputs;
  std::map<char, std::int64_t> extents;
  std::map<char, std::set<const Array*>> holders;  // those that are not broadcast along a letter
  std::int64_t most_hidden = 0;
  for (const Array& operand : operands) {
    const std::string own = rest.substr(0, rest.find(','));
    rest.erase(0, own.size() + 1);
    const std::int64_t hidden =
        own.find('.') == std::string::npos ? 0 : operand.dim() + 3 - own.size();
    most_hidden = std::max(most_hidden, hidden);
    inputs.push_back(spelled_out(own, hidden));
    for (std::int64_t d = 0; d < operand.dim(); ++d) {
      std::int64_t& extent = extents.try_emplace(inputs.back()[d], 1).first->second;
      if (operand.size(d) == 1) continue;
      extent = operand.size(d);
      holders[inputs.back()[d]].insert(&operand);
    }
  }
  output = spelled_out(output, most_hidden);

  std::string letters;
  Ints all_sizes;
  for (const auto& [letter, extent] : extents) {
    letters += letter;
    all_sizes.push_back(extent);
  }
  Ints sizes;
  for (const char letter : output) sizes.push_back(extents[letter]);
  const auto is_summed_alone = [&](char letter) {
    return output.find(letter) == std::string::npos &&
           (operands.size() == 1 || holders[letter].size() == 1);
  };
  const DType dtype = promoted_dtype(operands);
  const bool widens = !is_floating_point(dtype) && std::ranges::any_of(letters, is_summed_alone);
  Array result(sizes, widens ? DType::kInt64 : dtype);
  for_each_index(all_sizes, [&](IntList at) {
    const auto place_in = [&](const Array& array, const std::string& subscripts) {
      std::int64_t place = 0;
      for (std::size_t d = 0; d < subscripts.size(); ++d) {
        place = place * array.sizes()[d] + at[letters.find(subscripts[d])] % array.sizes()[d];
      }
      return place;
    };
    Real term = 1;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      term *= operands[i][place_in(operands[i], inputs[i])];
    }
    result[place_in(result, output)] += term;
  });
  return result;
}

OPERATOR_RECORD(einsum) {
  op.tolerance({.absolute = 4}).reference([](const Call& call) {
    return plain_einsum(call.text("equation"), call.arrays("operands"));
  });
  const auto operands = [](const std::vector<Ints>& shapes) {
    std::vector<Input> inputs;
    inputs.reserve(shapes.size());
    for (const Ints& sizes : shapes) inputs.push_back(uniform(sizes));
    return inputs;
  };
  op.sample({"", operands({{}})});
  op.sample({"bA", operands({{2, 3}})});
  op.sample({"ii", operands({{3, 3}})});
  op.sample({"i->", operands({{1}})});
  op.sample({"...iji->j...i", operands({{2, 3, 2, 3}})});
  op.sample({"i...->i", operands({{2, 3, 2}})});
  op.sample({" i , j -> ji ", operands({{2}, {3}})});
  op.sample({",ij->ij", operands({{}, {2, 3}})});
  op.sample({"...i,...i->...i", operands({{2, 1, 3}, {4, 1}})});
  op.sample({"ij,jk", operands({{2, 3}, {3, 4}})}).dtypes(kNumeric);
  op.sample({"bi,bi->b", operands({{3, 4}, {3, 4}})}).dtypes(kNumeric);
  op.sample({"...ij,...jk->...ki", operands({{2, 1, 2, 3}, {2, 3, 2}})}).dtypes(kNumeric);
  op.sample({"ijb,jkb->ikb", operands({{2, 3, 2}, {3, 4, 2}})}).dtypes(kNumeric);
  op.sample({"ij,jk", operands({{2, 0}, {0, 3}})}).dtypes(kNumeric);
  op.sample({"ij,jk", operands({{0, 2}, {2, 3}})}).dtypes(kNumeric);
  op.sample({"ij,j", {uniform({2, 3}), uniform({3}).as(DType::kFloat64)}});

  // 16-bit floats are rounded after each step.
  const DTypeSet wide = kNumeric - k16BitFloats;
  op.sample({"ij,jk->k", operands({{2, 1}, {3, 4}})}).dtypes(wide);
  const Input positive = uniform({3, 3}, 0, 4);  // a lone sum must not cancel
  op.sample({"ij,jk,kl,li", {positive, positive, positive, positive}}).dtypes(wide);
  op.sample({"bchw,oc->bohw", operands({{3, 20, 25, 23}, {5, 20}})}).dtypes(DType::kFloat32);

  const std::vector<Input> matrix = operands({{2, 3}});
  op.error({"i1", matrix}, R"(letters, spaces, ",", "..." and "->", got '1' at position 1)");
  op.error({"i..", matrix}, "got '.' at position 1");
  op.error({"ij-", matrix}, "got '-' at position 2");
  op.error({"i\xC3\xA9", matrix}, "got the byte 195 at position 1");
  op.error({"...i...", matrix}, R"(at most one "..." for each tensor, got another at position 4)");
  op.error({"ij->i->", matrix}, R"(one result after "->", got another "->" at position 5)");
  op.error({"ij->i,j", matrix}, R"(one result after "->", got ',' at position 5)");
  op.error({"ij,j", matrix}, "operands must hold 2 tensors, as in the equation, got 1");
  op.error({"", Ints{}}, "operands must hold at least one tensor");
  op.error({"i", matrix}, "operands[0] must have 1 dimensions (its letters in the equation), got");
  op.error({"ijk...", matrix}, "operands[0] must have at least 3 dimensions");
  op.error({"ii", matrix}, "operands[0] must have one size for the repeated 'i', got shape [2, 3]");
  op.error({"ij->k", matrix}, "must take its result's letters from the operands, got 'k'");
  op.error({"ij->ii", matrix}, "must not repeat a letter in its result, got 'i' again");
  op.error({"ij,j", operands({{2, 3}, {2}})},
           "operands[1] must have size 3 or 1 at dimension 0 ('j' in an earlier operand)");
  op.error({"i,i", operands({{2}, {2}})}, "must have a numeric dtype").dtypes(DType::kBool);
}

// Integers, so that every order of summation gives one result.
TEST(Einsum, RandomEquationsShapesAndStrides) {
  std::mt19937_64 random(11);  // NOLINT(bugprone-random-generator-seed): the same cases every run
  const auto below = [&](std::size_t limit) { return static_cast<std::int64_t>(random() % limit); };
  for (int trial = 0; trial < 400; ++trial) {
    const std::string letters = "abcdE";
    Ints extents = {2 + below(2), 2 + below(3), 1 + below(3), 2, 15 + below(4)};
    std::ranges::shuffle(extents, random);
    std::string equation;
    std::vector<Tensor> tensors;
    std::vector<Array> arrays;
    for (std::int64_t count = 1 + below(trial % 4 == 0 ? 8 : 3); count > 0; --count) {
      const std::int64_t broadcast = below(4 * letters.size());
      Ints sizes;
      for (std::int64_t rank = below(5); rank > 0; --rank) {
        const std::int64_t i = below(letters.size());
        equation += letters[i];
        sizes.push_back(i == broadcast ? 1 : extents[i]);
      }
      if (count > 1) equation += ',';
      const Tensor x = uniform(sizes, -2, 2).make(DType::kInt64, random());
      tensors.push_back(with_layout(x, kStridedLayouts.at(below(kStridedLayouts.size()))));
      arrays.emplace_back(x);
    }
    if (below(4) > 0) {
      std::string output = letters;
      std::ranges::shuffle(output, random);
      std::erase_if(output,
                    [&](char c) { return equation.find(c) == std::string::npos || below(2) == 0; });
      equation += "->" + output;
    }
    EXPECT_TRUE(is_close(einsum(equation, tensors), plain_einsum(equation, arrays), kExact))
        << equation;
  }
}

TEST(Einsum, ChoosesAnOrderWithoutLargeIntermediates) {
  const Tensor tall = uniform({500, 2}).make();
  const std::vector<Tensor> three(3, tall);
  const std::vector<Tensor> seven(7, tall);
  EXPECT_LT(peak_bytes_of([&] { einsum("ia,ja,jb->ib", three); }), 500 * 500);
  EXPECT_LT(peak_bytes_of([&] { einsum("ia,kb,ja,kc,jb,lc,ld->id", seven); }), 500 * 500);
}

TEST(Einsum, MultipliesLargeOperandsWhereTheyLie) {
  const Tensor x = uniform({16, 64, 8, 64}).make();
  const Tensor few = uniform({16, 2, 8, 64}).make();
  const Tensor weight = uniform({2, 64}).make();
  const std::int64_t bytes = x.numel() * x.element_size();
  EXPECT_LT(peak_bytes_of([&] { einsum("bqhd,bkhd->bhqk", {few, x}); }), bytes / 2);
  EXPECT_LT(peak_bytes_of([&] { einsum("bchw,oc->bohw", {x, weight}); }), bytes / 2);
  EXPECT_EQ(einsum("bihi->hbi", x).data_ptr(), x.data_ptr());
}

}  // namespace
}  // namespace tessera::harness
