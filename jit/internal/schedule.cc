#include "tessera/jit/internal/schedule.h"

namespace tessera::internal::jit {

Region Schedule::add_block(const Layout& like, TensorOptions options) {
  const Layout layout = {.sizes = like.sizes,
                         .strides = like.repeats()
                                        ? dims_of(contiguous_strides(like.sizes))
                                        : dims_of(dense_strides(like.sizes, like.strides))};
  blocks.push_back({.options = options, .layout = layout});
  return {.block = static_cast<int>(blocks.size()) - 1, .layout = spread(layout)};
}

bool Schedule::may_intersect(const Region& a, const Region& b) const {
  return a.block == b.block && jit::may_intersect(a.layout, b.layout, blocks[a.block].layout);
}

std::vector<int> Schedule::terms_of(const Step& loop) const {
  std::vector<int> roots;
  roots.reserve(loop.stores.size());
  for (const Store& store : loop.stores) roots.push_back(store.term);
  return terms.closure(roots);
}

std::vector<Region> Schedule::loads_of(int term, IntList shape) const {
  std::vector<Region> regions;
  for (const int number : terms.closure(term)) {
    const Term& part = terms[number];
    if (part.block == kNone) continue;
    const bool is_key = part.kind == Term::Kind::kDropout;
    regions.push_back({part.block, is_key ? blocks[part.block].layout : part.layout_over(shape)});
  }
  return regions;
}

std::vector<Region> Schedule::reads_of(const Step& step) const {
  std::vector<Region> regions = step.inputs;
  std::erase_if(regions, [](const Region& region) { return region.block == kNone; });
  for (const Store& store : step.stores) {
    const std::vector<Region> loads = loads_of(store.term, step.shape());
    regions.insert(regions.end(), loads.begin(), loads.end());
  }
  return regions;
}

std::vector<Region> Schedule::writes_of(const Step& step) const {
  std::vector<Region> regions;
  regions.reserve(step.stores.size() + step.results.size());
  for (const Store& store : step.stores) regions.push_back(store.region);
  if (step.is_loop()) return regions;
  for (const std::size_t input : step.call->written) regions.push_back(step.inputs[input]);
  for (const int block : step.results) {
    if (block != kNone) regions.push_back({block, blocks[block].layout});
  }
  return regions;
}

}  // namespace tessera::internal::jit
