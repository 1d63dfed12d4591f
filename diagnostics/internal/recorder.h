// Writes down the spans of one thread: its operators, its backward nodes and the user's ranges.

#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tessera/diagnostics/internal/node_listening.h"
#include "tessera/ops/wrapper/listener.h"

namespace tessera::internal {

// Times are in nanoseconds from the recorder's start, and leave out the recorder's own.
struct Span {
  enum class Kind : char { kOperator, kBackward, kRange };

  Kind kind;
  std::string name;
  std::string inputs;
  bool is_recursive = false;  // inside another of its name, which counts it already
  std::int64_t start = 0;
  std::int64_t time = 0;
  std::int64_t self_time = 0;
  std::int64_t bytes = 0;
  std::int64_t self_bytes = 0;
  std::int64_t live_bytes = 0;  // in all CPU tensors, at its end
};

class Recorder final : private CallListener, private NodeListener {
 public:
  Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() override;

  // The one that is recording this thread, or null.
  static Recorder* current();

  void stop();

  // In the order in which they ended.
  const std::deque<Span>& spans() const { return spans_; }

  // Returns a number that no other span of this thread has had, and never 0.
  std::uint64_t open(Span::Kind kind, std::string name, std::string inputs = {});

  // Closes those inside it too, and does nothing if it is not open.
  void close(std::uint64_t id) noexcept;

 private:
  using Clock = std::chrono::steady_clock;
  class Pause;

  struct OpenSpan {
    std::uint64_t id;
    Span span;
  };

  // An operator or a node. Internal operators have no span, and count for what called them.
  struct OpenCall {
    std::uint64_t span = 0;
    std::vector<const Storage*> known;  // those of its arguments, and of its calls' results
  };

  void begin(const OperatorCall& call) override;
  void end(const OperatorCall& call, TensorList results) override;
  void abandon(const OperatorCall& call) noexcept override;
  void begin(const Node& node) override;
  void end(const Node& node, ListRef<GradientSink> sinks) override;
  void abandon(const Node& node) noexcept override;

  std::int64_t now() const;
  void close_call() noexcept;

  const std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point origin_ = Clock::now();  // moves on by the time that recording takes
  std::optional<Clock::time_point> paused_at_;
  std::deque<Span> spans_;
  std::vector<OpenSpan> open_spans_;  // outermost first
  std::vector<OpenCall> open_calls_;
  std::optional<Listening> listening_;
  std::optional<NodeListening> node_listening_;
};

}  // namespace tessera::internal
