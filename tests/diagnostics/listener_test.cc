#include "tessera/ops/wrapper/listener.h"

#include <string>
#include <thread>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/ops/add.h"
#include "tessera/ops/max.h"
#include "tessera/ops/ones.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal {
namespace {

using harness::has_elements;
using harness::throws;

// Writes calls as "name(inner calls)results", and "name(!" for one that throws.
class Scribe final : public CallListener {
 public:
  void begin(const OperatorCall& call) override {
    check(call.op->name != refused, "refused");
    text += concat(call.op->name, "(");
    last = call;
    ones({1});  // not heard
  }
  void end(const OperatorCall& /*call*/, TensorList results) override {
    text += concat(")", results.size());
  }
  void abandon(const OperatorCall& /*call*/) noexcept override { text += "!"; }

  std::string text;
  std::string refused;
  OperatorCall last;
};

TEST(Listener, HearsCompositesAndEveryForm) {
  const Tensor x = tensor({1.f, 2.f});
  Scribe scribe;
  {
    const Listening listening(scribe);
    max(x, x);
    max(x, 0);
    add_(x, 1);
    add_out(x, x, x);
    std::thread([&] { sum(x); }).join();
  }
  sum(x);
  EXPECT_EQ(scribe.text, "max(maximum()1)1max()2add_()1add_out()1");
  EXPECT_TRUE(has_elements(x, {4, 6}));
}

TEST(Listener, FindsArgumentsByName) {
  const Tensor x = ones({2, 3});
  Scribe scribe;
  const Listening listening(scribe);
  max(x, 1, {.keepdim = true});
  EXPECT_STREQ(scribe.last.op->key, "max.dim");
  EXPECT_TRUE(std::get<Tensor>(*scribe.last.find("input")).is_same(x));
  EXPECT_EQ(std::get<Scalar>(*scribe.last.find("dim")).to<int>(), 1);
  EXPECT_TRUE(std::get<Scalar>(*scribe.last.find("keepdim")).to<bool>());
  EXPECT_EQ(scribe.last.find("keep"), nullptr);
}

TEST(Listener, EveryBeginHasAnEndWhoeverThrows) {
  const Tensor x = ones({2});
  Scribe first;
  Scribe second;
  second.refused = "maximum";
  const Listening to_first(first);
  const Listening to_second(second);
  EXPECT_TRUE(throws([&] { sum(x, 4); }, "sum: dim must be in"));
  EXPECT_TRUE(throws([&] { max(x, x); }, "max: refused"));
  max(x, 0);
  EXPECT_EQ(first.text, "sum(!max(maximum(!!max()2");
  EXPECT_EQ(second.text, "sum(!max(!max()2");
}

}  // namespace
}  // namespace tessera::internal
