#include "tessera/ops/linalg/einsum_order.h"

#include <optional>

namespace tessera::internal::einstein {
namespace {

// Five terms have 180 orders, and six have 2700.
constexpr std::size_t kMaxSearchedTerms = 5;

class Search {
 public:
  struct Choice {
    Pair pair;
    double cost;
  };

  Search(const std::vector<LabelSet>& terms, const LabelSet& result, const LabelSizes& sizes)
      : result_(result), sizes_(sizes) {
    LabelSet used;
    for (const LabelSet& term : terms) used |= term;
    for (int label = 0; label < kLabelCount; ++label) {
      if (used[label]) labels_.push_back(label);
    }
  }

  // The start of the cheapest order, and the cost of all of it.
  Choice exhaustive(const std::vector<LabelSet>& terms) const {
    return cheapest(terms, [&](const Pair& pair) {
      const double cost = volume(terms[pair.first] | terms[pair.second]);
      if (terms.size() == 2) return cost;
      std::vector<LabelSet> next = terms;
      next[pair.first] = pair.kept;
      next.erase(next.begin() + pair.second);
      return cost + exhaustive(next).cost;
    });
  }

  // The pair that frees the most elements. An outer product is the last resort.
  Choice greedy(const std::vector<LabelSet>& terms) const {
    constexpr double kLastResort = 1e100;
    return cheapest(terms, [&](const Pair& pair) {
      const LabelSet& a = terms[pair.first];
      const LabelSet& b = terms[pair.second];
      return (a & b).any() ? volume(pair.kept) - volume(a) - volume(b)
                           : kLastResort * volume(pair.kept);
    });
  }

 private:
  double volume(const LabelSet& set) const {
    double product = 1;
    for (const std::int64_t label : labels_) {
      if (set[label]) product *= static_cast<double>(sizes_[label]);
    }
    return product;
  }

  // Ties go to the leftmost pair.
  template <typename Cost>
  Choice cheapest(const std::vector<LabelSet>& terms, const Cost& cost_of) const {
    // The labels that at least one, two and three of the terms and the result have.
    LabelSet once = result_;
    LabelSet twice;
    LabelSet thrice;
    for (const LabelSet& term : terms) {
      thrice |= twice & term;
      twice |= once & term;
      once |= term;
    }
    std::optional<Choice> best;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      for (std::size_t j = i + 1; j < terms.size(); ++j) {
        const Pair pair = {i, j, (terms[i] ^ terms[j]) | (terms[i] & terms[j] & thrice)};
        const double cost = cost_of(pair);
        if (!best || cost < best->cost) best = {pair, cost};
      }
    }
    return *best;
  }

  const LabelSet& result_;
  const LabelSizes& sizes_;
  Labels labels_;
};

}  // namespace

Pair choose_pair(const std::vector<LabelSet>& terms, const LabelSet& result,
                 const LabelSizes& sizes) {
  if (terms.size() == 2) return {0, 1, (terms[0] | terms[1]) & result};
  const Search search(terms, result, sizes);
  return (terms.size() <= kMaxSearchedTerms ? search.exhaustive(terms) : search.greedy(terms)).pair;
}

}  // namespace tessera::internal::einstein
