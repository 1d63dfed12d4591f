// What each buffer of a trace holds, as lowering moves through the calls.
//
// A write of a term is only noted. A later read of those elements, through any view, gets the term
// itself, so nothing is stored until a kernel or the caller needs it in memory. This is what fuses
// across views and in-place operations.

#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "tessera/jit/internal/schedule.h"

namespace tessera::internal::jit {

class Contents {
 public:
  // Steps are added to `steps`.
  Contents(const Trace& trace, Schedule& schedule, std::vector<Step>& steps);

  // Says which call is being lowered. Buffers that no later one uses are forgotten.
  void move_to(std::size_t call, std::vector<Step>& steps);

  // These two store what is in the way of the next two, which then store nothing. So a term that
  // has been read cannot go stale before it is written.
  void prepare_read(int value, IntList shape);
  void prepare_write(int value);
  int read(int value, IntList shape);
  void write(int value, int term);

  // Stores all of the value's buffer, and returns where the value is.
  Region in_memory(int value);

  // To be called before a step overwrites `region`, which terms may still have to load.
  void clear_for(const Region& region);

  // The value's buffer is to use the memory of another, and neither is written again.
  void share(int value, int block) { state_of(value).block = block; }

  int version_of(int block) const { return versions_[block]; }

  // The term for the whole of the value's buffer, if it is all noted at once; else kNone.
  int whole_term(int value);

 private:
  // A term over the shape of `region`.
  struct Piece {
    Layout region;
    int term;
  };

  // Pieces do not intersect. They hide the background, which hides the block.
  struct State {
    int block;
    std::vector<Piece> pieces = {};
    int background = kNone;  // a constant
    std::size_t last_use = 0;
    bool is_read_whole_backward = false;
  };

  State& state_of(int value) { return states_[trace_.values[value].buffer]; }
  bool covers_buffer(int value) const;
  bool has_saved_term(int term) const;
  int load(const Region& region);
  void flush(int buffer);
  void store(const Region& region, int term);
  void spill(Piece& piece, int buffer);

  const Trace& trace_;
  Schedule& schedule_;
  std::vector<Step>* steps_;
  std::vector<State> states_;
  std::set<int> noted_;   // the buffers that have pieces
  std::set<int> loaded_;  // the blocks that some term loads
  std::set<int> saved_;   // costly terms of the forward pass, which backward needs in one piece
  std::vector<int> versions_;
};

}  // namespace tessera::internal::jit
