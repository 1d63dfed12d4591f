// One of each thing that a kernel file for AVX2 may define, and one of each that it may not.

#include <cstdlib>

namespace tessera::isa_test {

struct Avx2 {};
struct Avx512 {};

[[gnu::noinline]] inline int shared_inline(int x) { return x * std::abs(x); }

int plain_function(int x) { return shared_inline(x); }

template <typename Isa>
int kernel(Isa /*isa*/, int x) {
  return x + 1;
}
template int kernel(Avx2, int);
template int kernel(Avx512, int);

namespace {

[[gnu::used]] int local_function(int x) { return x + 2; }
[[gnu::used]] const bool kInitialisedAtStart = std::getenv("HOME") != nullptr;

}  // namespace
}  // namespace tessera::isa_test
