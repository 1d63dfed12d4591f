// The few AVX2 instructions that a fused loop's arithmetic needs, and memory to run them from.

#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"

#include "tessera/core/dtype.h"

namespace tessera::internal::jit {

// One function, which goes along some rows that are all `bytes` long.
class MachineCode {
 public:
  using Bytes = std::vector<std::uint8_t>;

  // Equal code is loaded once. Null if the system lets the process make no executable memory.
  static std::shared_ptr<const MachineCode> load(const Bytes& code);

  MachineCode(const MachineCode&) = delete;
  MachineCode& operator=(const MachineCode&) = delete;
  ~MachineCode();

  // Clang's check of indirect calls would read a signature from before the code, where no page is.
#ifdef __clang__
  [[clang::no_sanitize("function")]]
#endif
  void run(void* const* rows, std::int64_t bytes) const {
    reinterpret_cast<void (*)(void* const*, std::int64_t)>(start_)(rows, bytes);
  }

 private:
  MachineCode(void* start, std::size_t size) : start_(start), size_(size) {}

  void* start_;
  std::size_t size_;
};

// Writes such a function for float32 or float64. Vector registers go by number, and rows by their
// position in `rows`.
class Assembler {
 public:
  static constexpr int kRegisters = 16;
  static constexpr int kMostRows = 12;  // beside those that are only broadcast

  // As the processor has them: kMin is `a < b ? a : b`.
  enum class Operation : std::uint8_t {
    kAdd = 0x58,
    kMul = 0x59,
    kSub = 0x5C,
    kMin = 0x5D,
    kDiv = 0x5E,
    kMax = 0x5F,
  };

  explicit Assembler(DType dtype);

  // Before the loop: fills a register with the first element of a row.
  void broadcast(int to, int row);

  // Ends the function with a loop along the first `rows` rows. `body` is called twice: for whole
  // vectors, and for the elements that remain.
  MachineCode::Bytes finish_with_loop(int rows, absl::FunctionRef<void()> body);

  // For the body.
  void load(int to, int row);
  void store(int row, int from);
  void compute(Operation operation, int to, int a, int b);
  void is_nan(int to, int from);
  void select(int to, int mask, int if_set, int if_clear);

 private:
  enum class Map : std::uint8_t { k0F = 1, k0F38, k0F3A };
  enum class Prefix : std::uint8_t { kAbsent, k66, kF3, kF2 };

  struct Opcode {
    Prefix prefix;
    Map map;
    int code;
    bool is_wide = true;
  };

  Prefix packed() const { return is_double_ ? Prefix::k66 : Prefix::kAbsent; }
  Opcode broadcasting() const { return {Prefix::k66, Map::k0F38, is_double_ ? 0x19 : 0x18}; }

  void put(std::initializer_list<int> bytes);
  void set_word(std::size_t position, std::int64_t word);
  void put_vex(const Opcode& opcode, int reg, int source, int last);
  void on_registers(const Opcode& opcode, int to, int a, int b);
  void on_memory(const Opcode& opcode, int reg, int pointer);
  void load_pointer(int pointer, int row);
  void loop_until(int limit, int step, absl::FunctionRef<void()> body);

  bool is_double_;
  bool is_in_tail_ = false;
  MachineCode::Bytes code_;
};

}  // namespace tessera::internal::jit
