#include "tessera/diagnostics/profiler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <ostream>

#include "tessera/diagnostics/internal/chrome_trace.h"
#include "tessera/diagnostics/internal/recorder.h"

namespace tessera {
namespace {

using internal::Recorder;
using internal::Span;

constexpr double kNanosecond = 1e-9;

// `value` in the largest of `units` of which it has one. Each is `step` times the one before.
std::string with_unit(double value, double step, const std::array<const char*, 4>& units) {
  std::size_t unit = 0;
  for (; value >= step && unit + 1 < units.size(); ++unit) value /= step;
  std::array<char, 32> text = {};
  std::snprintf(text.data(), text.size(), "%.*f %s", unit == 0 ? 0 : 1, value, units[unit]);
  return text.data();
}

std::string time_text(double seconds) {
  return with_unit(seconds / kNanosecond, 1000, {"ns", "us", "ms", "s"});
}

std::string bytes_text(std::int64_t bytes) {
  return with_unit(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB"});
}

using Row = std::array<std::string, 7>;

// The name is aligned to the left, and the figures to the right.
void print_rows(std::ostream& stream, const std::vector<Row>& rows) {
  std::array<std::size_t, std::tuple_size_v<Row>> widths = {};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line = row[0] + std::string(widths[0] - row[0].size(), ' ');
    for (std::size_t i = 1; i < row.size(); ++i) {
      line.append(2 + widths[i] - row[i].size(), ' ').append(row[i]);
    }
    stream << line << '\n';
  }
}

}  // namespace

Profiler::Profiler() : recorder_(std::make_unique<Recorder>()) {}
Profiler::~Profiler() = default;

void Profiler::stop() { recorder_->stop(); }

std::vector<ProfileEntry> Profiler::entries() const {
  std::map<std::string_view, ProfileEntry> by_name;
  for (const Span& span : recorder_->spans()) {
    ProfileEntry& entry = by_name[span.name];
    entry.calls += 1;
    entry.self_seconds += static_cast<double>(span.self_time) * kNanosecond;
    entry.self_bytes += span.self_bytes;
    if (span.is_recursive) continue;
    entry.seconds += static_cast<double>(span.time) * kNanosecond;
    entry.bytes += span.bytes;
  }
  std::vector<ProfileEntry> entries;
  for (auto& [name, entry] : by_name) {
    entry.name = name;
    entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(entries, std::greater(), &ProfileEntry::self_seconds);
  return entries;
}

void Profiler::write_chrome_trace(const std::filesystem::path& path) const {
  internal::write_chrome_trace(path, recorder_->spans());
}

std::ostream& operator<<(std::ostream& stream, const Profiler& profiler) {
  const std::vector<ProfileEntry> entries = profiler.entries();
  double total = kNanosecond;
  for (const ProfileEntry& entry : entries) total += entry.self_seconds;
  std::vector<Row> rows = {
      {"Name", "Calls", "Self", "Share", "Total", "Self memory", "Total memory"}};
  for (const ProfileEntry& entry : entries) {
    rows.push_back({entry.name, std::to_string(entry.calls), time_text(entry.self_seconds),
                    std::to_string(std::lround(100 * entry.self_seconds / total)) + "%",
                    time_text(entry.seconds), bytes_text(entry.self_bytes),
                    bytes_text(entry.bytes)});
  }
  print_rows(stream, rows);
  return stream;
}

ProfileRange::ProfileRange(std::string_view name) {
  if (Recorder* const recorder = Recorder::current()) {
    span_ = recorder->open(Span::Kind::kRange, std::string(name));
  }
}

ProfileRange::~ProfileRange() {
  if (Recorder* const recorder = Recorder::current()) recorder->close(span_);
}

}  // namespace tessera
