// Token ids and labels, from files to batches.
//
// A file whose name ends in .npy is an array of integers. Any other is text with a row per line,
// whose numbers stand between spaces, commas or square brackets. Errors name the line or the row.

#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "tessera/core/tensor.h"
#include "tessera/examples/bert/config.h"

namespace bert {

using Sequence = std::vector<std::int64_t>;

// A sequence per row, without the padding at its end. A 1-D array is one sequence.
std::vector<Sequence> read_sequences(const std::filesystem::path& path, const Config& config);

// A class per row, counted from 0.
std::vector<std::int64_t> read_labels(const std::filesystem::path& path);

struct Padded {
  tessera::Tensor ids;   // int64 [batch, length]
  tessera::Tensor mask;  // bool, false for padding
};

// The sequences at `positions`, padded to the longest of them.
Padded pad(std::span<const Sequence> sequences, std::span<const std::int64_t> positions,
           const Config& config);

}  // namespace bert
