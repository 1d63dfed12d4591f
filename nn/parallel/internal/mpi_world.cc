#include "tessera/nn/parallel/internal/mpi_world.h"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <thread>

#include "tessera/core/internal/check.h"

namespace tessera::internal::distributed {
namespace {

using parallel::ReduceOp;

// What one call moves. MPI counts in ints, and allocates as much again for a reduction in place.
constexpr std::int64_t kPieceBytes = 4 << 20;

// A wait that sleeps looks again after this share of the time so far, and at least this often.
constexpr int kNapsPerWait = 16;
constexpr std::chrono::microseconds kLongestNap(500);

// In which launchers give the number of ranks: Open MPI's, and those of MPICH and Slurm's PMI.
constexpr std::array kSizeVariables = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};

void check_status(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text = {};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(call, " failed: ", std::string_view(text.data(), length));
}

bool is_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

struct Ending {
  void (*leave)();
  pid_t process;  // a child of `fork` inherits the handler
};

// A rank that fails must not wait for the others. The launcher sees it go, and ends them.
void end_at_exit(int status, void* argument) {
  const auto& ending = *static_cast<const Ending*>(argument);
  int ended = 0;
  MPI_Finalized(&ended);
  if (status != 0 || ended != 0 || getpid() != ending.process) return;
  ending.leave();
  MPI_Finalize();
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
void call_before_finalize(Ending& ending) {
  const auto on_delete = [](MPI_Comm /*comm*/, int /*key*/, void* value, void* /*extra*/) {
    static_cast<const Ending*>(value)->leave();
    return MPI_SUCCESS;
  };
  int key = 0;
  check_status(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr),
               "MPI_Comm_create_keyval");
  check_status(MPI_Comm_set_attr(MPI_COMM_SELF, key, &ending), "MPI_Comm_set_attr");
}

// Under the launcher of another MPI, each process would take itself for the only one.
void check_launcher(int size) {
  for (const char* const variable : kSizeVariables) {
    const char* const launched = std::getenv(variable);
    if (launched == nullptr) continue;
    check(size > 1 || std::string_view(launched) == "1", variable, " says that ", launched,
          " ranks were started, but MPI finds one. Use the mpirun of the MPI that this program was "
          "built with");
  }
}

Place find_place(MPI_Comm all) {
  Place place;
  MPI_Comm_rank(all, &place.rank);
  MPI_Comm_size(all, &place.size);
  MPI_Comm machine = MPI_COMM_NULL;
  check_status(MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, place.rank, MPI_INFO_NULL, &machine),
               "MPI_Comm_split_type");
  int neighbours = 0;
  MPI_Comm_rank(machine, &place.local_rank);
  MPI_Comm_size(machine, &neighbours);

  cpu_set_t own = {};
  sched_getaffinity(getpid(), sizeof(own), &own);
  std::vector<cpu_set_t> masks(neighbours);
  check_status(
      MPI_Allgather(&own, sizeof(own), MPI_BYTE, masks.data(), sizeof(own), MPI_BYTE, machine),
      "MPI_Allgather");
  MPI_Comm_free(&machine);
  const auto overlaps = [&](cpu_set_t mask) {
    CPU_AND(&mask, &mask, &own);
    return CPU_COUNT(&mask) > 0;
  };
  place.core_sharers = std::max<int>(1, std::ranges::count_if(masks, overlaps));
  return place;
}

// What MPI_MIN and MPI_MAX make of a NaN depends on the order, and so may differ between ranks.
template <typename Better, typename T>
void keep_better(const T* offered, T* kept, int count) {
  for (int i = 0; i < count; ++i) {
    kept[i] = Better()(offered[i], kept[i]) || std::isnan(offered[i]) ? offered[i] : kept[i];
  }
}

template <typename Better>
MPI_Op extremum_op() {
  // NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
  const auto combine = [](void* offered, void* kept, int* count, MPI_Datatype* type) {
    if (*type == MPI_FLOAT) {
      keep_better<Better>(static_cast<const float*>(offered), static_cast<float*>(kept), *count);
    } else {
      keep_better<Better>(static_cast<const double*>(offered), static_cast<double*>(kept), *count);
    }
  };
  MPI_Op op = MPI_OP_NULL;
  check_status(MPI_Op_create(combine, /*commute=*/1, &op), "MPI_Op_create");
  return op;
}

MPI_Datatype type_of(DType dtype) {
  if (is_floating_point(dtype)) return dtype == DType::kFloat32 ? MPI_FLOAT : MPI_DOUBLE;
  return dtype == DType::kInt32 ? MPI_INT32_T : MPI_INT64_T;
}

}  // namespace

struct MpiWorld::Handles {
  MPI_Op op_for(ReduceOp op, DType dtype) const {
    if (op == ReduceOp::kMin) return is_floating_point(dtype) ? real_min : MPI_MIN;
    if (op == ReduceOp::kMax) return is_floating_point(dtype) ? real_max : MPI_MAX;
    return op == ReduceOp::kProduct ? MPI_PROD : MPI_SUM;
  }

  MPI_Comm all = MPI_COMM_NULL;  // our own, so that the program may use MPI_COMM_WORLD
  MPI_Op real_min = MPI_OP_NULL;
  MPI_Op real_max = MPI_OP_NULL;
  Ending ending = {};
};

bool MpiWorld::exists() {
  const auto is_set = [](const char* variable) { return std::getenv(variable) != nullptr; };
  return std::ranges::any_of(kSizeVariables, is_set) || is_set("PMIX_RANK") || is_started();
}

MpiWorld::MpiWorld(void (*leave)()) : handles_(std::make_unique<Handles>()) {
  int ended = 0;
  MPI_Finalized(&ended);
  check(ended == 0, "the program has already called MPI_Finalize");
  const bool is_ours = !is_started();
  int level = MPI_THREAD_SINGLE;
  check_status(is_ours ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level)
                       : MPI_Query_thread(&level),
               "starting MPI");
  check(level >= MPI_THREAD_SERIALIZED,
        "MPI must be started by MPI_Init_thread, with at least MPI_THREAD_SERIALIZED");

  check_status(MPI_Comm_dup(MPI_COMM_WORLD, &handles_->all), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(handles_->all, MPI_ERRORS_RETURN);
  place_ = find_place(handles_->all);
  check_launcher(place_.size);
  handles_->real_min = extremum_op<std::less<>>();
  handles_->real_max = extremum_op<std::greater<>>();

  handles_->ending = {.leave = leave, .process = getpid()};
  if (is_ours) {
    on_exit(end_at_exit, &handles_->ending);
  } else {
    call_before_finalize(handles_->ending);
  }
}

MpiWorld::~MpiWorld() = default;

bool MpiWorld::all_equal(std::uint64_t number, std::chrono::microseconds spin) const {
  // A bit in which two ranks differ ends up set in both.
  std::array<std::uint64_t, 2> bits = {number, ~number};
  MPI_Request request = MPI_REQUEST_NULL;
  check_status(MPI_Iallreduce(MPI_IN_PLACE, bits.data(), bits.size(), MPI_UINT64_T, MPI_BOR,
                              handles_->all, &request),
               "MPI_Iallreduce");
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    int done = 0;
    check_status(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done != 0) return (bits[0] & bits[1]) == 0;
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (waited < spin) continue;
    std::this_thread::sleep_for(
        std::min<std::chrono::nanoseconds>(waited / kNapsPerWait, kLongestNap));
  }
}

std::vector<std::string> MpiWorld::all_gather(std::string_view text) const {
  const int length = static_cast<int>(text.size());
  std::vector<int> lengths(place_.size);
  check_status(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, handles_->all),
               "MPI_Allgather");
  std::vector<int> starts(place_.size);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), '\0');
  check_status(MPI_Allgatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(),
                              starts.data(), MPI_CHAR, handles_->all),
               "MPI_Allgatherv");
  std::vector<std::string> texts(place_.size);
  for (int i = 0; i < place_.size; ++i) texts[i] = joined.substr(starts[i], lengths[i]);
  return texts;
}

void MpiWorld::all_reduce(void* data, std::int64_t count, DType dtype, ReduceOp op) const {
  const std::int64_t piece = kPieceBytes / size_of(dtype);
  for (std::int64_t first = 0; first < count; first += piece) {
    check_status(MPI_Allreduce(MPI_IN_PLACE, static_cast<std::byte*>(data) + first * size_of(dtype),
                               static_cast<int>(std::min(piece, count - first)), type_of(dtype),
                               handles_->op_for(op, dtype), handles_->all),
                 "MPI_Allreduce");
  }
}

void MpiWorld::broadcast(std::span<std::byte> bytes, int src) const {
  for (std::int64_t first = 0; first < std::ssize(bytes); first += kPieceBytes) {
    const auto count = static_cast<int>(std::min(kPieceBytes, std::ssize(bytes) - first));
    check_status(MPI_Bcast(&bytes[first], count, MPI_BYTE, src, handles_->all), "MPI_Bcast");
  }
}

}  // namespace tessera::internal::distributed
