// Short lines are sorted in shared memory, several to a block, unless the ranks that are wanted fit
// a thread's registers. For the first few of a long line, a block streams past it and keeps only
// the entries that beat the last of the best so far. Anything else goes to a radix sort.

#include <algorithm>
#include <bit>
#include <limits>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/items.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/reduction/fold_plan.h"
#include "tessera/cuda/kernels/sequence/block_sort.h"
#include "tessera/cuda/kernels/sequence/keyed_lines.h"
#include "tessera/ops/sequence/sort_gpu.h"

namespace tessera::internal::cuda {
namespace {

// The longest line whose 64-bit entries fit the shared memory of every GPU from sm_80 on.
constexpr int kLongestShortLine = 4096;

// Short lines share a block until it has this many entries.
constexpr int kBlockEntries = 1024;

constexpr int kSelectThreads = 256;

// A selecting block reads a tile at a time, and sorts its pool when the next might not fit.
struct Selection {
  static constexpr int kMostThreads = 2 * kSelectThreads;

  constexpr int pool() const { return threads * kSortRun; }
  constexpr int tile() const { return pool() / 2; }

  // With more than this, the pool would fill up again too soon after each sort.
  constexpr int most_wanted() const { return tile() / 2; }

  // A slice of a line pays for a few sorts of the pool, so it is several times as long.
  constexpr int shortest_slice() const { return 8 * pool(); }

  int threads;
};

// Each line is padded to 2^`length_bits` entries, and a block has a thread for each run.
template <typename Key>
__global__ void __launch_bounds__(kLongestShortLine / kSortRun)
    sort_short_lines(const __grid_constant__ KeyedLines lines, int length_bits) {
  begin_kernel();
  const SharedEntries<Key> entries;
  const int count = block_size() * kSortRun;
  const int length = 1 << length_bits;
  // A team of threads reads and writes one line.
  const int members = length / kSortRun;
  const int team = thread_in_block() * kSortRun >> length_bits;
  const int member = thread_in_block() & (members - 1);
  const int line = static_cast<int>(blockIdx.x) * (count >> length_bits) + team;
  const bool exists = line < lines.count;
  const auto origins = lines.origins(exists ? line : 0);

  const auto keys = lines.keys<Key, kSortRun>(origins, member, members);
#pragma unroll
  for (int k = 0; k < kSortRun; ++k) {
    const int position = member + k * members;
    const Entry<Key> entry = {static_cast<unsigned>(position), keys[k]};
    entries[team * length + position] = position < lines.length ? entry : Entry<Key>::padding();
  }
  sort_entries<Key>(count, length);
  for (int rank = member; exists && rank < lines.wanted; rank += members) {
    lines.write(origins, rank, static_cast<int>(entries[team * length + rank].position));
  }
}

// For at most a run of ranks. A team of 2^`member_bits` threads in a warp takes a line: each keeps
// the best run of its share, and then they exchange those.
template <typename Key>
__global__ void __launch_bounds__(kSelectThreads)
    select_few(const __grid_constant__ KeyedLines lines, int member_bits) {
  begin_kernel();
  const int members = 1 << member_bits;
  const int member = thread_in_block() & (members - 1);
  const int line = static_cast<int>(item_of_thread() >> member_bits);
  const bool exists = line < lines.count;
  const auto origins = lines.origins(exists ? line : 0);

  Entry<Key> best[kSortRun];
  Entry<Key> run[kSortRun];
#pragma unroll
  for (int k = 0; k < kSortRun; ++k) best[k] = Entry<Key>::padding();
#pragma unroll 1
  for (int first = member; first < lines.length; first += kSortRun * members) {
    const auto keys = lines.keys<Key, kSortRun>(origins, first, members);
#pragma unroll
    for (int k = 0; k < kSortRun; ++k) {
      const int position = first + k * members;
      const Entry<Key> entry = {static_cast<unsigned>(position), keys[k]};
      run[k] = position < lines.length ? entry : Entry<Key>::padding();
    }
    sort_run(run);
    keep_best(best, run);
  }
#pragma unroll 1
  for (int mask = 1; mask < members; mask *= 2) {
#pragma unroll
    for (int k = 0; k < kSortRun; ++k) run[k] = shuffle_xor(best[k], mask);
    keep_best(best, run);
  }
  for (int rank = member; exists && rank < lines.wanted; rank += members) {
    unsigned position = 0;
#pragma unroll
    for (int k = 0; k < kSortRun; ++k) position |= k == rank ? best[k].position : 0;
    lines.write(origins, rank, static_cast<int>(position));
  }
}

// The best entries that a block has seen, among others that it has not yet ruled out. Their order
// of arrival varies from run to run, but not the order that they are sorted into.
template <typename Key>
class Pool {
 public:
  static constexpr std::size_t bytes(Selection selection) {
    return SharedEntries<Key>::bytes(selection.pool()) + sizeof(int);
  }

  TESSERA_INLINE Pool(Selection selection, int wanted)
      : selection_(selection),
        size_(shared_memory<int>(bytes(selection) - sizeof(int))),
        wanted_(wanted) {
    if (threadIdx.x == 0) *size_ = 0;
    __syncthreads();
  }

  // Returns whether there may be no room for another tile.
  TESSERA_INLINE bool offer(const Entry<Key>& entry) const {
    if (!(entry < bound_)) return false;
    const int place = atomicAdd(size_, 1);
    entries_[place] = entry;
    return place >= selection_.pool() - selection_.tile();
  }

  // Keeps the best, in order, with padding if there are too few. All threads call this, after a
  // barrier.
  TESSERA_INLINE void prune() {
    const int size = *size_;
    int length = kSortRun;
    while (length < size || length < wanted_) length *= 2;
    for (int i = size + thread_in_block(); i < length; i += selection_.threads) {
      entries_[i] = Entry<Key>::padding();
    }
    sort_entries<Key>(length, length);
    bound_ = entries_[wanted_ - 1];
    if (threadIdx.x == 0) *size_ = wanted_;
    __syncthreads();
  }

  TESSERA_INLINE Entry<Key> operator[](int rank) const { return entries_[rank]; }

 private:
  SharedEntries<Key> entries_;
  Selection selection_;
  int* size_;
  Entry<Key> bound_ = Entry<Key>::padding();
  int wanted_;
};

// A block takes a slice of a line, of every gridDim.y-th tile. The line has `length` entries, which
// are in `from` if that is not null. The best go to `to`, as [lines, slices, wanted], or else to
// the results.
template <typename Key>
__global__ void __launch_bounds__(Selection::kMostThreads)
    select_best(const __grid_constant__ KeyedLines lines, unsigned length, const Entry<Key>* from,
                Entry<Key>* to) {
  begin_kernel();
  constexpr int kLoads = Selection{1}.tile();
  const Selection selection = {static_cast<int>(blockDim.x)};
  const std::int64_t line = blockIdx.x;
  const auto origins = lines.origins(static_cast<int>(line));
  Pool<Key> pool(selection, lines.wanted);
  for (unsigned tile = blockIdx.y * selection.tile();; tile += gridDim.y * selection.tile()) {
    const auto place = [&](int k) { return tile + k * blockDim.x + threadIdx.x; };
    Entry<Key> loaded[kLoads];
    if (from == nullptr) {
      const auto keys = lines.keys<Key, kLoads>(origins, place(0), selection.threads);
#pragma unroll
      for (int k = 0; k < kLoads; ++k) loaded[k] = {place(k), keys[k]};
    } else {
#pragma unroll
      for (int k = 0; k < kLoads; ++k) {
        loaded[k] = from[line * length + std::min(place(k), length - 1)];
      }
    }
    const bool is_last = tile + gridDim.y * selection.tile() >= length;
    bool is_due = is_last;
#pragma unroll
    for (int k = 0; k < kLoads; ++k) is_due |= place(k) < length && pool.offer(loaded[k]);
    if (__syncthreads_or(static_cast<int>(is_due)) != 0) pool.prune();
    if (is_last) break;
  }
  for (int rank = thread_in_block(); rank < lines.wanted; rank += selection.threads) {
    if (to == nullptr) {
      lines.write(origins, rank, static_cast<int>(pool[rank].position));
    } else {
      to[(line * gridDim.y + blockIdx.y) * lines.wanted + rank] = pool[rank];
    }
  }
}

template <typename Key>
void sort_in_blocks(const KeyedLines& lines, Device device) {
  const auto covering_power = [](std::int64_t n) {
    return static_cast<int>(std::bit_ceil<std::uint64_t>(n));
  };
  const int length = covering_power(std::max(lines.length, kSortRun));
  const int all =
      covering_power(std::min<std::int64_t>(std::int64_t{length} * lines.count, kBlockEntries));
  const int count = std::max(length, all);
  launch(sort_short_lines<Key>,
         {.device = device,
          .blocks = blocks_for(lines.count, count / length),
          .threads = count / kSortRun,
          .shared_bytes = SharedEntries<Key>::bytes(count)},
         lines, std::countr_zero(static_cast<unsigned>(length)));
}

template <typename Key>
void select_in_warps(const KeyedLines& lines, Device device) {
  const std::int64_t runs = std::min<std::int64_t>(blocks_for(lines.length, kSortRun), kWarpSize);
  const int member_bits = std::bit_width<std::uint64_t>(runs - 1);
  launch(select_few<Key>,
         {.device = device,
          .blocks = blocks_for(lines.count, kSelectThreads >> member_bits),
          .threads = kSelectThreads},
         lines, member_bits);
}

// Each round leaves the best of its slices for the next, until one block can take a whole line.
template <typename Key>
void select_in_rounds(const KeyedLines& lines, Selection selection, Device device) {
  const std::int64_t idle = resident_threads(device) / selection.threads / lines.count;
  const auto entries_of = [](const Tensor& memory) {
    return memory.defined() ? static_cast<Entry<Key>*>(memory.data_ptr()) : nullptr;
  };
  Tensor from;
  std::int64_t length = lines.length;
  do {
    const std::int64_t slices =
        std::max<std::int64_t>(std::min(idle, length / selection.shortest_slice()), 1);
    Tensor to;
    if (slices > 1) {
      to = allocate({lines.count, slices, lines.wanted, std::int64_t{sizeof(Entry<Key>)}},
                    {.dtype = DType::kUInt8, .device = device});
    }
    launch(select_best<Key>,
           {.device = device,
            .blocks = {lines.count, slices},
            .threads = selection.threads,
            .shared_bytes = Pool<Key>::bytes(selection)},
           lines, static_cast<unsigned>(length), entries_of(from), entries_of(to));
    from = std::move(to);
    length = slices * lines.wanted;
  } while (from.defined());
}

template <typename Key>
void sort_piece(const KeyedLines& lines, Device device) {
  for (const Selection selection :
       {Selection{kSelectThreads}, Selection{Selection::kMostThreads}}) {
    if (lines.length > selection.pool() && lines.wanted <= selection.most_wanted()) {
      return select_in_rounds<Key>(lines, selection, device);
    }
  }
  if (lines.wanted <= kSortRun) {
    select_in_warps<Key>(lines, device);
  } else if (lines.length <= kLongestShortLine) {
    sort_in_blocks<Key>(lines, device);
  } else {
    sort_by_radix(lines, device);
  }
}

}  // namespace

void order_lines(const Tensor& values, const Tensor& indices, const Tensor& input, std::int64_t dim,
                 bool descending) {
  const auto length_of = [&](const Tensor& x) { return x.dim() == 0 ? 1 : x.size(dim); };
  const auto step_of = [&](const Tensor& x) { return x.dim() == 0 ? 0 : x.stride(dim); };
  const auto starts_of = [&](const Tensor& x) {
    DimVector sizes = to_dims(x.sizes());
    if (x.dim() > 0) sizes[dim] = 1;
    return make_alias(x, sizes, x.strides(), x.storage_offset());
  };
  check(length_of(input) <= std::numeric_limits<int>::max(),
        "on a GPU, input must have fewer than 2^31 elements along dim, got ", length_of(input));

  const Tensor& written = values.defined() ? values : indices;
  const Tensor starts[] = {starts_of(input), starts_of(written), starts_of(indices)};
  for_each_piece({&starts[0], &starts[1], &starts[2]}, [&](const Piece& piece) {
    const KeyedLines lines = {.input = piece.first[0],
                              .values = values.defined() ? piece.first[1] : nullptr,
                              .indices = piece.data<std::int64_t>(2),
                              .origins = piece.offsets<3>(),
                              .steps = {step_of(input), step_of(written), step_of(indices)},
                              .count = static_cast<int>(piece.numel()),
                              .length = static_cast<int>(length_of(input)),
                              .wanted = static_cast<int>(length_of(indices)),
                              .dtype = input.dtype(),
                              .format = {.descending = descending}};
    if (input.element_size() == 8) return sort_piece<std::uint64_t>(lines, input.device());
    sort_piece<std::uint32_t>(lines, input.device());
  });
}

}  // namespace tessera::internal::cuda
