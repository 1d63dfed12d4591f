// Every operator's samples, with spoilt arguments and little memory. A call, and the backward pass
// after it, must return or throw an Error. TESSERA_FUZZ_RUNS sets the calls for each operator.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/internal/check.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/ones_like.h"
#include "tessera/tests/harness/memory_cap.h"
#include "tessera/tests/harness/subject.h"
#include "tessera/tests/harness/text_mutator.h"
#include "tessera/tests/stress/mutation.h"

namespace tessera::harness {
namespace {

using internal::concat;

constexpr int kDefaultRuns = 300;
constexpr int kMostFailures = 4;  // of one operator
constexpr unsigned kHangSeconds = 10;
constexpr std::size_t kSpareBytes = 256 << 20;

// What a child shares with the test, which outlives a crash.
struct Progress {
  void describe(const std::string& text) {
    std::strncpy(call.data(), text.c_str(), call.size() - 1);
  }

  int run;
  int returned;
  std::array<char, 2048> call;
};

std::vector<Trial> small_trials(const RecordData& record) {
  std::vector<Trial> trials;
  const auto keep = [&](const Trial& trial) {
    const auto is_small = [](const Tensor& input) { return input.numel() <= kSmallElements; };
    if (std::ranges::all_of(trial.inputs(), is_small)) trials.push_back(trial);
  };
  Report report;
  const Subject subject(by_name::all_operators(), record);
  subject.for_each_trial(report, keep);
  subject.for_each_error(report, keep);
  return trials;
}

std::string describe(const by_name::BoundCall& call) {
  std::string text;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    text += concat(i == 0 ? "" : ", ", call.entry->parameters[i].name, "=", call.arguments[i]);
  }
  return concat(call.entry->name, "(", text, ")");
}

Tensors tensors_in(const by_name::Value& value) {
  if (const auto* const one = value.get_if<Tensor>()) return {*one};
  const auto* const list = value.get_if<Tensors>();
  return list != nullptr ? *list : Tensors();
}

by_name::BoundCall draw_call(const std::vector<Trial>& trials, Mutator& mutator) {
  const Trial& trial = trials[mutator.below(trials.size())];
  Tensors inputs;
  for (const Tensor& input : trial.inputs()) inputs.push_back(clone(input));
  by_name::BoundCall call = trial.bind(inputs);
  const std::size_t form = mutator.below(8);
  if (form == 0) call = trial.bind_in_place(inputs).value_or(call);
  if (form == 1) call = trial.bind_out(trial.run(inputs), inputs).value_or(call);
  for (std::size_t edits = 1 + mutator.below(3); edits > 0; --edits) mutator.spoil(call);
  return call;
}

void differentiate(const Tensors& results, const Tensors& leaves) {
  Tensors outputs;
  Tensors gradients;
  for (const Tensor& result : results) {
    if (!result.defined() || !result.requires_grad()) continue;
    outputs.push_back(result);
    gradients.push_back(ones_like(result));
  }
  if (outputs.empty()) return;
  autograd::grad(outputs, leaves, {.grad_outputs = gradients, .allow_unused = true});
}

void run_one(const std::vector<Trial>& trials, Progress& progress) {
  progress.describe("making the arguments");
  Mutator mutator(progress.run);
  const by_name::BoundCall call = draw_call(trials, mutator);
  Tensors leaves;
  if (call.entry->is_differentiable && call.entry->form == by_name::Form::kPlain) {
    for (const by_name::Value& argument : call.arguments) {
      for (const Tensor& input : tensors_in(argument)) {
        if (input.is_floating_point()) leaves.push_back(input.requires_grad_());
      }
    }
  }
  progress.describe(describe(call));
  const by_name::Value result = by_name::call({call.entry, 1}, call.arguments);
  ++progress.returned;
  progress.describe("the gradient of " + describe(call));
  differentiate(tensors_in(result), leaves);
}

[[noreturn]] void run_child(const std::vector<Trial>& trials, int runs, Progress& progress) {
  set_warning_handler([](std::string_view /*message*/) {});
  cap_memory(kSpareBytes);
  for (; progress.run < runs; ++progress.run) {
    alarm(kHangSeconds);
    try {
      run_one(trials, progress);
    } catch (const Error&) {
      continue;
    } catch (const std::exception& error) {
      progress.describe(concat(progress.call.data(), " throws ", error.what()));
      _exit(1);
    }
  }
  _exit(0);
}

std::string ending_of(int status) {
  if (!WIFSIGNALED(status)) return "fails";
  return WTERMSIG(status) == SIGALRM ? "hangs" : strsignal(WTERMSIG(status));
}

class BadCalls : public ::testing::Test {
 public:
  explicit BadCalls(const RecordData& record) : record_(record) {}

  void TestBody() override {  // NOLINT(readability-identifier-naming): GoogleTest's
    const int runs = fuzz_runs(kDefaultRuns);
    const std::vector<Trial> trials = small_trials(record_);
    ASSERT_FALSE(trials.empty());
    void* const shared =
        mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(shared, MAP_FAILED);
    Progress& progress = *static_cast<Progress*>(shared);
    for (int failures = 0; failures < kMostFailures; ++failures, ++progress.run) {
      const pid_t child = fork();
      ASSERT_GE(child, 0);
      if (child == 0) run_child(trials, runs, progress);
      int status = 0;
      ASSERT_EQ(waitpid(child, &status, 0), child);
      if (status == 0) break;
      ADD_FAILURE() << "Run " << progress.run << ", " << ending_of(status) << ": "
                    << progress.call.data();
    }
    EXPECT_GT(progress.returned, 0) << "No call got past the checks.";
    munmap(shared, sizeof(Progress));
  }

 private:
  const RecordData& record_;
};

// The pieces need more memory than the tensor, which has no elements.
TEST(ManyPiecesDeathTest, RunningOutOfMemoryIsAnError) {
  const auto cut = [] {
    cap_memory(kSpareBytes);
    try {
      chunk(empty({0}), 1 << 28);
    } catch (const Error& error) {
      std::cerr << error.what();
      _exit(0);
    }
  };
  EXPECT_EXIT(cut(), ::testing::ExitedWithCode(0), "chunk: out of memory");
}

}  // namespace
}  // namespace tessera::harness

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  const std::vector<tessera::harness::RecordData> records = tessera::harness::registered_records();
  for (const tessera::harness::RecordData& record : records) {
    ::testing::RegisterTest("BadCalls", record.name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                            [&record] { return new tessera::harness::BadCalls(record); });
  }
  return RUN_ALL_TESTS();
}
