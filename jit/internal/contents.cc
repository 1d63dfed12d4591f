#include "tessera/jit/internal/contents.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace tessera::internal::jit {
namespace {

// Bounds on what stays unstored, which keep lowering linear in the length of an unrolled loop.
constexpr int kMaxDepth = 64;
constexpr std::size_t kMaxPieces = 64;

// A GPU evaluates this many terms for every element sooner than it starts another kernel.
constexpr std::size_t kMaxRepeatedOnGpu = 16;

constexpr std::size_t kForever = std::numeric_limits<std::size_t>::max();

}  // namespace

Contents::Contents(const Trace& trace, Schedule& schedule, std::vector<Step>& steps)
    : trace_(trace), schedule_(schedule), steps_(&steps), versions_(trace.buffers.size()) {
  for (const Buffer& buffer : trace.buffers) {
    State state = {.block = static_cast<int>(states_.size())};
    if (buffer.role == Buffer::Role::kConstant && buffer.tensor.numel() == 1 &&
        !buffer.tensor.is_cuda()) {
      state.background = schedule.terms.constant(buffer.tensor.data_ptr(), buffer.options.dtype);
    }
    states_.push_back(state);
    schedule.blocks.push_back({.options = buffer.options, .layout = buffer.layout});
  }
  const auto use = [&](int value, std::size_t call) {
    if (value != kNone) state_of(value).last_use = std::max(state_of(value).last_use, call);
  };
  for (std::size_t call = 0; call < trace.calls.size(); ++call) {
    for (const int value : trace.calls[call].inputs) use(value, call);
  }
  for (const Call& call : trace.backward()) {
    for (const int value : call.inputs) {
      if (value == kNone || call.is_view || !covers_buffer(value)) continue;
      state_of(value).is_read_whole_backward = true;
    }
  }
  for (const int value : trace.outputs) use(value, kForever);
  for (const int buffer : trace.inputs) states_[buffer].last_use = kForever;
  for (const Slope& slope : trace.slopes) use(slope.gradient, kForever);
}

void Contents::move_to(std::size_t call, std::vector<Step>& steps) {
  steps_ = &steps;
  std::erase_if(noted_, [&](int buffer) { return states_[buffer].last_use < call; });
}

bool Contents::covers_buffer(int value) const {
  const Layout& layout = trace_.values[value].layout;
  const Layout& whole = trace_.buffer_of(value).layout;
  const bool is_reshaped = layout.offset == 0 && is_dense(layout.sizes, layout.strides) &&
                           is_dense(whole.sizes, whole.strides);
  return layout.numel() == whole.numel() && (is_reshaped || place(layout, whole));
}

bool Contents::has_saved_term(int term) const {
  return !saved_.empty() && std::ranges::any_of(schedule_.terms.closure(term), [&](int number) {
    return saved_.contains(number);
  });
}

int Contents::load(const Region& region) {
  loaded_.insert(region.block);
  versions_.resize(schedule_.blocks.size());
  return schedule_.terms.load(region.block, versions_[region.block], region.layout,
                              schedule_.blocks[region.block].options.dtype);
}

void Contents::prepare_read(int value, IntList shape) {
  const int buffer = trace_.values[value].buffer;
  const Layout view = spread(trace_.values[value].layout, shape);
  for (const Piece& piece : states_[buffer].pieces) {
    if (!may_intersect(view, piece.region, trace_.buffers[buffer].layout)) continue;
    // What is broadcast is computed once, and not for each element that uses it.
    const bool is_wasteful = view.repeats() && schedule_.terms[piece.term].is_computed() &&
                             (trace_.buffers[buffer].options.device.is_cpu() ||
                              schedule_.terms.closure(piece.term).size() > kMaxRepeatedOnGpu);
    // Nor is a term that backward needs computed in parts, which would be saved beside its inputs.
    const bool is_split = view != piece.region && has_saved_term(piece.term);
    if (is_wasteful || is_split || schedule_.terms.depth(piece.term) >= kMaxDepth ||
        !place(view, piece.region)) {
      flush(buffer);
    }
    return;
  }
}

int Contents::read(int value, IntList shape) {
  const State& state = state_of(value);
  const Layout view = spread(trace_.values[value].layout, shape);
  for (const Piece& piece : state.pieces) {
    if (view == piece.region) return piece.term;
    if (const std::optional<Placement> placement = place(view, piece.region)) {
      return schedule_.terms.reindex(piece.term, *placement);
    }
  }
  return state.background != kNone ? state.background : load({state.block, view});
}

void Contents::prepare_write(int value) {
  if (covers_buffer(value)) return;
  const auto& [buffer, layout, is_number] = trace_.values[value];
  const std::vector<Piece>& pieces = states_[buffer].pieces;
  const auto is_cut = [&](const Piece& piece) {
    return may_intersect(layout, piece.region, trace_.buffers[buffer].layout) &&
           !place(piece.region, layout);
  };
  if (pieces.size() >= kMaxPieces || std::ranges::any_of(pieces, is_cut)) flush(buffer);
}

void Contents::write(int value, int term) {
  State& state = state_of(value);
  const Layout region = spread(trace_.values[value].layout);
  if (covers_buffer(value)) {
    const bool is_constant = schedule_.terms[term].kind == Term::Kind::kConstant;
    state.pieces.clear();
    state.background = is_constant ? term : kNone;
    if (is_constant) return;
  }
  std::erase_if(state.pieces,
                [&](const Piece& piece) { return place(piece.region, region).has_value(); });
  state.pieces.push_back({.region = region, .term = term});
  if (steps_ == &schedule_.forward.steps && state.is_read_whole_backward &&
      trace_.buffer_of(value).options.device.is_cpu()) {
    const Term& whole = schedule_.terms[term];
    const int computed = whole.kind == Term::Kind::kCast ? whole.operands[0] : term;
    if (schedule_.terms[computed].is_costly()) saved_.insert(computed);
  }
  noted_.insert(trace_.values[value].buffer);
}

int Contents::whole_term(int value) {
  const std::vector<Piece>& pieces = state_of(value).pieces;
  const bool is_whole =
      pieces.size() == 1 && pieces[0].region == spread(trace_.buffer_of(value).layout);
  return is_whole ? pieces[0].term : kNone;
}

Region Contents::in_memory(int value) {
  if (value == kNone) return {};
  const auto& [buffer, layout, is_number] = trace_.values[value];
  if (trace_.buffers[buffer].role != Buffer::Role::kConstant) flush(buffer);
  return {.block = states_[buffer].block, .layout = layout, .is_number = is_number};
}

void Contents::flush(int buffer) {
  State& state = states_[buffer];
  const Layout& whole = trace_.buffers[buffer].layout;
  std::int64_t noted = 0;
  for (const Piece& piece : state.pieces) noted += piece.region.numel();
  const int background = std::exchange(state.background, kNone);
  if (background != kNone && noted < whole.numel()) store({state.block, spread(whole)}, background);

  // Those that remain may load what the others overwrite, so they stay where `clear_for` looks.
  while (!state.pieces.empty()) {
    Piece piece = std::move(state.pieces.front());
    state.pieces.erase(state.pieces.begin());
    const Region region = {state.block, piece.region};
    if (loaded_.contains(state.block)) {
      const auto is_shifted = [&](const Region& read) {
        return read != region && schedule_.may_intersect(read, region);
      };
      if (std::ranges::any_of(schedule_.loads_of(piece.term, piece.region.sizes), is_shifted)) {
        spill(piece, buffer);
      }
    }
    store(region, piece.term);
  }
  noted_.erase(buffer);
}

void Contents::store(const Region& region, int term) {
  const Term& value = schedule_.terms[term];
  const bool is_there = value.kind == Term::Kind::kLoad && value.block == region.block &&
                        value.layout_over(region.layout.sizes) == region.layout;
  if (is_there) return;
  clear_for(region);
  steps_->push_back({.stores = {{.region = region, .term = term}}});
}

void Contents::clear_for(const Region& region) {
  if (loaded_.contains(region.block)) {
    const auto is_overwritten = [&](const Region& read) {
      return schedule_.may_intersect(read, region);
    };
    for (const int buffer : noted_) {
      for (Piece& piece : states_[buffer].pieces) {
        if (std::ranges::any_of(schedule_.loads_of(piece.term, piece.region.sizes),
                                is_overwritten)) {
          spill(piece, buffer);
        }
      }
    }
  }
  ++versions_[region.block];
}

void Contents::spill(Piece& piece, int buffer) {
  const Region temporary = schedule_.add_block(piece.region, trace_.buffers[buffer].options);
  steps_->push_back({.stores = {{.region = temporary, .term = piece.term}}});
  piece.term = load(temporary);
}

}  // namespace tessera::internal::jit
