// Where a thread's time and memory go, by operator.
//
//   Profiler profiler;
//   {
//     ProfileRange range("forward");
//     loss = cross_entropy(model.forward(images), labels);
//   }
//   loss.backward();
//   profiler.stop();
//   std::cout << profiler;
//   profiler.write_chrome_trace("step.json");  // for chrome://tracing or Perfetto
//
// docs/diagnostics.md says what is counted.

#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tessera {

namespace internal {
class Recorder;
}  // namespace internal

// All the calls of one operator, backward node or range. What is not `self` went to the calls that
// it made.
struct ProfileEntry {
  std::string name;
  std::int64_t calls = 0;
  double seconds = 0;
  double self_seconds = 0;
  std::int64_t bytes = 0;  // of new results
  std::int64_t self_bytes = 0;
};

// Records what this thread does until `stop` or its own end, which must be on this thread. Throws
// if another is recording it.
class Profiler {
 public:
  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  void stop();

  // These cover the calls that have ended. The greatest `self_seconds` comes first.
  std::vector<ProfileEntry> entries() const;
  void write_chrome_trace(const std::filesystem::path& path) const;

 private:
  std::unique_ptr<internal::Recorder> recorder_;
};

// A table of the entries.
std::ostream& operator<<(std::ostream& stream, const Profiler& profiler);

// Names a part of the program for the thread's profiler, if there is one.
class [[nodiscard]] ProfileRange {
 public:
  explicit ProfileRange(std::string_view name);
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
  ~ProfileRange();

 private:
  std::uint64_t span_ = 0;
};

}  // namespace tessera
