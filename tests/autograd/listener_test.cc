// What the engine tells those who follow a pass.

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/internal/engine.h"
#include "tessera/autograd/internal/history.h"
#include "tessera/autograd/internal/node.h"
#include "tessera/autograd/internal/node_listener.h"
#include "tessera/ops/mul.h"

namespace tessera::internal {
namespace {

Tensor leaf(double value) { return tensor(value, {.requires_grad = true}); }

struct GradLog final : GradListener {
  void expect(ListRef<const GradCell*> cells) override { expected = cells.to_vector(); }
  void accumulated(const GradCell& cell) override { sums.push_back(cell.grad.item<double>()); }

  std::vector<const GradCell*> expected;
  std::vector<double> sums;
};

TEST(GradListener, HearsEachCompleteGradientOfPassesThatAccumulate) {
  static GradLog heard;
  backward_wrapper = [](const BackwardRequest& request) { run_backward(request, heard); };
  const Tensor x = leaf(3);
  const Tensor frozen = leaf(2);
  const Tensor product = x * x * frozen;
  frozen.requires_grad_(false);
  autograd::grad(x * x, x);
  EXPECT_TRUE(heard.expected.empty());
  product.backward();
  backward_wrapper = nullptr;
  EXPECT_EQ(std::ranges::count(heard.expected, cell_of(x).get()), 1);
  EXPECT_EQ(heard.sums, std::vector<double>{12});
}

class Logger final : public NodeListener {
 public:
  Logger(char name, std::string& log) : name_(name), log_(log) {
    outer = std::exchange(node_listener, this);
  }
  ~Logger() override { node_listener = outer; }

  void made(Node& node) override { nodes.emplace_back(node.name); }
  void begin(const Node& /*node*/) override { note('('); }
  void end(const Node& /*node*/, ListRef<GradientSink> sinks) override {
    given = sinks[0].sum->item<double>();
    note(')');
  }
  void abandon(const Node& /*node*/) noexcept override { log_ += {name_, '!'}; }

  char throws_at = 0;
  double given = 0;
  std::vector<std::string> nodes;

 private:
  void note(char event) {
    log_ += {name_, event};
    if (event == throws_at) throw std::logic_error("listener");
  }

  char name_;
  std::string& log_;
};

TEST(NodeListeners, NestAroundEachFormula) {
  std::string log;
  Logger outer('a', log);
  Logger head('b', log);
  (leaf(3) * 5).backward();
  EXPECT_EQ(std::exchange(log, ""), "b(a(a)b)");
  EXPECT_EQ(head.given, 5);

  outer.throws_at = ')';
  EXPECT_THROW((leaf(3) * 5).backward(), std::logic_error);
  EXPECT_EQ(std::exchange(log, ""), "b(a(a)b!");
  outer.throws_at = '(';
  EXPECT_THROW((leaf(3) * 5).backward(), std::logic_error);
  EXPECT_EQ(log, "b(a(b!");
}

TEST(NodeListeners, EachHearsOfANewNode) {
  std::string log;
  Logger outer('a', log);
  Logger head('b', log);
  const Tensor product = leaf(3) * 5;
  EXPECT_EQ(std::ranges::count(head.nodes, product.grad_fn_name()), 1);
  EXPECT_EQ(outer.nodes, head.nodes);
}

}  // namespace
}  // namespace tessera::internal
