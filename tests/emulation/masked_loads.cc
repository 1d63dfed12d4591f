// Preloaded into programs that run under QEMU. A processor leaves the lanes that a masked load
// leaves out untouched, but QEMU reads them, and faults where an array ends with its page. This
// makes the next page readable, for such an instruction alone.

#include <signal.h>  // NOLINT(modernize-deprecated-headers): sigaction is POSIX
#include <sys/mman.h>
#include <ucontext.h>

#include <cerrno>
#include <cstdint>

namespace {

constexpr std::uintptr_t kPageBytes = 4096;
constexpr std::uintptr_t kVectorBytes = 32;

// vmaskmovps, vmaskmovpd, or vpmaskmovd and vpmaskmovq: a three-byte VEX prefix for the map 0F38,
// and then the opcode.
bool is_masked_load(const std::uint8_t* code) {
  return code[0] == 0xc4 && (code[1] & 0x1f) == 2 &&
         (code[3] == 0x2c || code[3] == 0x2d || code[3] == 0x8c);
}

// Another thread may have just mapped it, which does as well.
bool open_page(void* page, bool is_mapped) {
  if (is_mapped) return mprotect(page, kPageBytes, PROT_READ | PROT_WRITE) == 0;
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  return mmap(page, kPageBytes, PROT_READ, kFlags, -1, 0) != MAP_FAILED || errno == EEXIST;
}

// Returning runs the instruction again.
void on_fault(int /*signal*/, siginfo_t* fault, void* context) {
  const greg_t at = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a register holds it.
  const auto* const code = reinterpret_cast<const std::uint8_t*>(at);
  const std::uintptr_t past = reinterpret_cast<std::uintptr_t>(fault->si_addr) % kPageBytes;
  void* const page = static_cast<char*>(fault->si_addr) - past;
  const bool is_mended =
      past < kVectorBytes && is_masked_load(code) && open_page(page, fault->si_code == SEGV_ACCERR);
  if (!is_mended) signal(SIGSEGV, SIG_DFL);
}

[[gnu::constructor]] void install() {
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace
