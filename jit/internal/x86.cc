// By the System V convention, `rows` comes in rdi and `bytes` in rsi. rax is the offset in a row.

#include "tessera/jit/internal/x86.h"

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

namespace tessera::internal::jit {
namespace {

constexpr int kRsi = 6;
constexpr int kRdi = 7;
constexpr int kPointers[Assembler::kMostRows] = {1, 2, 8, 9, 10, 11, 3, 5, 12, 13, 14, 15};
constexpr int kCalleeSaved[] = {3, 5, 12, 13, 14, 15};

constexpr int kYmmBytes = 32;

struct Loaded {
  std::mutex mutex;
  std::map<MachineCode::Bytes, std::weak_ptr<const MachineCode>> functions;
};

}  // namespace

// The memory is never writable and executable at once.
std::shared_ptr<const MachineCode> MachineCode::load(const Bytes& code) {
  static auto* const loaded = new Loaded;  // never destroyed: a static function may be traced late
  const std::scoped_lock lock(loaded->mutex);
  if (auto known = loaded->functions[code].lock()) return known;
  std::erase_if(loaded->functions, [](const auto& entry) { return entry.second.expired(); });
  void* const start =
      mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  std::shared_ptr<const MachineCode> function(new MachineCode(start, code.size()));
  std::memcpy(start, code.data(), code.size());
  if (mprotect(start, code.size(), PROT_READ | PROT_EXEC) != 0) return nullptr;
  loaded->functions[code] = function;
  return function;
}

MachineCode::~MachineCode() { munmap(start_, size_); }

Assembler::Assembler(DType dtype) : is_double_(dtype == DType::kFloat64) {
  put({0xF3, 0x0F, 0x1E, 0xFA});                                                      // endbr64
  for (const int saved : kCalleeSaved) put({0x40 | saved >> 3, 0x50 | (saved & 7)});  // push
  put({0x31, 0xC0});  // xor eax, eax
}

void Assembler::put(std::initializer_list<int> bytes) {
  for (const int byte : bytes) code_.push_back(static_cast<std::uint8_t>(byte));
}

void Assembler::set_word(std::size_t position, std::int64_t word) {
  const auto narrow = static_cast<std::int32_t>(word);
  std::memcpy(&code_[position], &narrow, sizeof(narrow));
}

// The three-byte form, which holds `source` and the fourth bits of the other two inverted.
void Assembler::put_vex(const Opcode& opcode, int reg, int source, int last) {
  put({0xC4, (~reg & 8) << 4 | 0x40 | (~last & 8) << 2 | static_cast<int>(opcode.map),
       (~source & 15) << 3 | (opcode.is_wide ? 4 : 0) | static_cast<int>(opcode.prefix),
       opcode.code});
}

void Assembler::on_registers(const Opcode& opcode, int to, int a, int b) {
  put_vex(opcode, to, a, b);
  put({0xC0 | (to & 7) << 3 | (b & 7)});
}

// [pointer + rax + 0], a form that every register has.
void Assembler::on_memory(const Opcode& opcode, int reg, int pointer) {
  put_vex(opcode, reg, 0, pointer);
  put({0x44 | (reg & 7) << 3, pointer & 7, 0});
}

// mov pointer, [rdi + 8 * row]
void Assembler::load_pointer(int pointer, int row) {
  put({0x48 | (pointer & 8) >> 1, 0x8B, 0x80 | (pointer & 7) << 3 | kRdi, 0, 0, 0, 0});
  set_word(code_.size() - 4, std::int64_t{8} * row);
}

void Assembler::broadcast(int to, int row) {
  load_pointer(kPointers[0], row);
  on_memory(broadcasting(), to, kPointers[0]);
}

void Assembler::loop_until(int limit, int step, absl::FunctionRef<void()> body) {
  put({0xE9, 0, 0, 0, 0});  // jmp to the test
  const auto top = std::ssize(code_);
  body();
  put({0x48, 0x83, 0xC0, step});  // add rax, step
  set_word(top - 4, std::ssize(code_) - top);
  put({0x48, 0x39, 0xC0 | limit << 3});  // cmp rax, limit
  put({0x0F, 0x8C, 0, 0, 0, 0});         // jl to the top
  set_word(code_.size() - 4, top - std::ssize(code_));
}

MachineCode::Bytes Assembler::finish_with_loop(int rows, absl::FunctionRef<void()> body) {
  for (int row = 0; row < rows; ++row) load_pointer(kPointers[row], row);
  put({0x48, 0x89, 0xF7});              // mov rdi, rsi
  put({0x48, 0x83, 0xE7, -kYmmBytes});  // and rdi, -32
  loop_until(kRdi, kYmmBytes, body);
  is_in_tail_ = true;
  loop_until(kRsi, is_double_ ? 8 : 4, body);
  put({0xC5, 0xF8, 0x77});  // vzeroupper
  for (const int saved : std::views::reverse(kCalleeSaved)) {
    put({0x40 | saved >> 3, 0x58 | (saved & 7)});  // pop
  }
  put({0xC3});  // ret
  return std::move(code_);
}

// The tail has one element in all lanes.
void Assembler::load(int to, int row) {
  on_memory(is_in_tail_ ? broadcasting() : Opcode{packed(), Map::k0F, 0x10}, to, kPointers[row]);
}

void Assembler::store(int row, int from) {
  const Prefix scalar = is_double_ ? Prefix::kF2 : Prefix::kF3;
  on_memory({is_in_tail_ ? scalar : packed(), Map::k0F, 0x11, !is_in_tail_}, from, kPointers[row]);
}

void Assembler::compute(Operation operation, int to, int a, int b) {
  on_registers({packed(), Map::k0F, static_cast<int>(operation)}, to, a, b);
}

void Assembler::is_nan(int to, int from) {
  constexpr int kUnordered = 3;
  on_registers({packed(), Map::k0F, 0xC2}, to, from, from);
  put({kUnordered});
}

void Assembler::select(int to, int mask, int if_set, int if_clear) {
  on_registers({Prefix::k66, Map::k0F3A, is_double_ ? 0x4B : 0x4A}, to, if_clear, if_set);
  put({mask << 4});
}

}  // namespace tessera::internal::jit
