#include "tessera/ops/wrapper/listener.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace tessera::internal {
namespace {

// Collects the arguments of a thread's calls, and passes each call on to its listeners.
class Relay final : public Watcher {
 public:
  void add(CallListener& listener) {
    listeners_.push_back(&listener);
    watcher = this;
  }

  void remove(CallListener& listener) {
    std::erase(listeners_, &listener);
    for (OpenCall& open : open_) std::erase(open.listeners, &listener);
    if (listeners_.empty()) watcher = nullptr;
  }

  bool set_muted(bool muted) { return std::exchange(is_muted_, muted); }

 private:
  struct OpenCall {
    OperatorCall call;
    std::vector<CallListener*> listeners;  // that have heard it begin, and not yet end
  };

  void write_none() override { arguments_.emplace_back(); }
  void write(const Tensor& tensor) override { arguments_.emplace_back(tensor); }
  void write(TensorList tensors) override { arguments_.emplace_back(tensors.to_vector()); }
  void write(ListRef<Subscript> list) override { arguments_.emplace_back(list.to_vector()); }
  void write(IntList ints) override { arguments_.emplace_back(ints.to_vector()); }
  void write(FloatList floats) override { arguments_.emplace_back(floats.to_vector()); }
  void write(Scalar number) override { arguments_.emplace_back(number); }
  void write(Device device) override { arguments_.emplace_back(device); }
  void write(const Generator& generator) override { arguments_.emplace_back(generator); }
  void write(std::string_view text) override { arguments_.emplace_back(std::string(text)); }

  bool wants_call() override {
    if (is_muted_ || std::exchange(is_entering_, false)) return false;
    arguments_.clear();
    return true;
  }

  void begin_call(const WatchedOperator& op) override {
    const Unheard unheard;
    OpenCall& open = open_.emplace_back();
    open.call = {.op = &op, .arguments = std::exchange(arguments_, {})};
    try {
      open.listeners.reserve(listeners_.size());
      for (CallListener* const listener : listeners_) {
        listener->begin(open.call);
        open.listeners.push_back(listener);
      }
    } catch (...) {
      abandon_call();
      throw;
    }
    is_entering_ = true;
  }

  void end_call(ListRef<TensorList> results) override {
    const Unheard unheard;
    OpenCall& open = open_.back();
    try {
      std::vector<Tensor> all;
      for (const TensorList list : results) all.insert(all.end(), list.begin(), list.end());
      while (!open.listeners.empty()) take_last(open.listeners)->end(open.call, all);
    } catch (...) {
      abandon_call();
      throw;
    }
    open_.pop_back();
  }

  void abandon_call() noexcept override {
    const Unheard unheard;
    OpenCall& open = open_.back();
    while (!open.listeners.empty()) take_last(open.listeners)->abandon(open.call);
    open_.pop_back();
  }

  static CallListener* take_last(std::vector<CallListener*>& listeners) {
    CallListener* const last = listeners.back();
    listeners.pop_back();
    return last;
  }

  std::vector<CallListener*> listeners_;
  std::vector<CallArgument> arguments_;
  std::vector<OpenCall> open_;  // outermost first
  bool is_entering_ = false;
  bool is_muted_ = false;
};

thread_local Relay relay;

}  // namespace

const CallArgument* OperatorCall::find(std::string_view parameter) const {
  std::string_view rest = op->parameters;
  for (const CallArgument& argument : arguments) {
    const std::size_t length = std::min(rest.find(' '), rest.size());
    if (rest.substr(0, length) == parameter) return &argument;
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return nullptr;
}

Listening::Listening(CallListener& listener) : listener_(listener) { relay.add(listener); }
Listening::~Listening() { relay.remove(listener_); }

Unheard::Unheard() : was_muted_(relay.set_muted(true)) {}
Unheard::~Unheard() { relay.set_muted(was_muted_); }

}  // namespace tessera::internal
