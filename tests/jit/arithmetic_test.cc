// The machine code for runs of arithmetic gives the kernels' bits, and gives way to the kernels in
// a process that may not run it.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/ops/add.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/maximum.h"
#include "tessera/ops/minimum.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sub.h"
#include "tessera/tests/jit/agreement.h"

namespace tessera::harness {
namespace {

constexpr double kSpecials[] = {
    0., -0., 1, -2.5, 1e-40, HUGE_VAL, -HUGE_VAL, std::numeric_limits<double>::quiet_NaN()};

Tensor specials(IntList sizes, std::int64_t period, DType dtype) {
  Tensor result = uniform(sizes).make(dtype, 0);
  for (std::int64_t next = 0; next < result.numel(); ++next) {
    const double value = kSpecials[next / period % std::size(kSpecials)];
    if (dtype == DType::kFloat64) {
      result.data<double>()[next] = value;
    } else {
      result.data<float>()[next] = static_cast<float>(value);
    }
  }
  return result;
}

// Unlike a comparison, this tells 0 from -0. Which NaN an operation gives is the compiler's choice.
void expect_same_values(const Function& function, const Tensors& x) {
  const Tensors actual = strictly(function)(x);
  const Tensors expected = function(x);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::vector<double> got = actual[i].to_vector<double>();
    const std::vector<double> wanted = expected[i].to_vector<double>();
    ASSERT_EQ(got.size(), wanted.size());
    for (std::size_t k = 0; k < got.size(); ++k) {
      const bool is_same = got[k] == wanted[k] && std::signbit(got[k]) == std::signbit(wanted[k]);
      ASSERT_TRUE(is_same || (std::isnan(got[k]) && std::isnan(wanted[k])))
          << "result " << i << ", element " << k << ": " << got[k] << " for " << wanted[k];
    }
  }
}

TEST(Arithmetic, OfEveryPairOfSpecialValuesInVectorsAndTails) {
  const Function function = [](const Tensors& x) {
    Tensors results = {x[0] + x[1], x[0] - x[1], x[0] * x[1], x[0] / x[1], x[1] / x[0]};
    for (const int first : {0, 1}) {
      results.push_back(maximum(x[first], x[1 - first]));
      results.push_back(minimum(x[first], x[1 - first]));
      results.push_back(clamp(x[first], {.min = x[1 - first]}));
      results.push_back(clamp(x[first], {.min = -1, .max = x[1 - first]}));
    }
    for (const double bound : kSpecials) {
      results.push_back(clamp(x[0], {.min = bound}));
      results.push_back(clamp(x[0], {.max = bound}));
      results.push_back(clamp(x[0], {.min = -1, .max = bound}));
    }
    return results;
  };
  for_each_instruction_set([&] {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      for (const std::int64_t cols : {1, 39, 64, 1031}) {
        const Tensor x = specials({8, cols}, 1, dtype);
        expect_same_values(function, {x, specials({8, cols}, 7, dtype)});
        expect_same_values(function, {x, specials({8, 1}, 1, dtype)});
      }
    }
  });
}

TEST(Arithmetic, WithMoreValuesAndRowsThanRegisters) {
  Tensors inputs;
  for (int i = 0; i < 40; ++i) inputs.push_back(variable({3, i % 2 == 0 ? 45 : 1}, i).detach());
  for (int seed = 0; seed < 20; ++seed) {
    const Function function = [seed](Tensors values) {
      std::mt19937 engine(seed);
      for (int i = 0; i < 80; ++i) {
        const Tensor other = values[engine() % values.size()];
        values.push_back(i % 2 == 0 ? values.back() - other : minimum(other * 0.5, values.back()));
      }
      return Tensors{values.back(), values[60], values[90]};
    };
    expect_same_values(function, inputs);
  }
}

// Emulators have none. A system that does gets as far as reading the filter.
bool has_seccomp_filters() {
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr) != 0 && errno == EFAULT;
}

// From now on this thread can make no memory executable, as under systemd's MemoryDenyWriteExecute.
void forbid_executable_memory() {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog filter = {.len = std::size(rules), .filter = rules};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);

  void* const page = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  EXPECT_NE(mprotect(page, 1, PROT_READ | PROT_EXEC), 0);
}

[[noreturn]] void compute_without_executable_memory() {
  forbid_executable_memory();
  // The alpha keeps one sum a kernel, so the loop has arithmetic on both sides of one.
  const Function function = [](const Tensors& x) {
    return Tensors{maximum(add(x[0] * x[1] - x[0], x[1], {.alpha = 2}) / x[1], x[0])};
  };
  for_each_instruction_set([&] {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      expect_same_values(function, {specials({8, 39}, 1, dtype), specials({8, 39}, 7, dtype)});
    }
  });
  std::_Exit(::testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
}

TEST(ArithmeticDeathTest, KernelsRunWhereExecutableMemoryIsForbidden) {
  if (!has_seccomp_filters()) GTEST_SKIP() << "the system has no seccomp filters";
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a fresh process, which has loaded no code
  EXPECT_EXIT(compute_without_executable_memory(), ::testing::ExitedWithCode(EXIT_SUCCESS), "");
}

}  // namespace
}  // namespace tessera::harness
