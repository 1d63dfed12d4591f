#include "tessera/diagnostics/internal/chrome_trace.h"

#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/io/internal/file.h"
#include "tessera/core/io/internal/json.h"

namespace tessera::internal {
namespace {

// A long trace is written in pieces of about this many bytes.
constexpr std::size_t kPieceBytes = 1 << 20;

// Exact, so that a viewer sees each span inside the one that holds it.
std::string microseconds(std::int64_t nanoseconds) {
  return concat(nanoseconds / 1000, ".", std::to_string(1000 + nanoseconds % 1000).substr(1));
}

const char* category_of(Span::Kind kind) {
  if (kind == Span::Kind::kOperator) return "operator";
  return kind == Span::Kind::kBackward ? "backward" : "range";
}

std::string span_event(const Span& span) {
  return concat(R"({"ph": "X", "pid": 1, "tid": 1, "name": )", json_quoted(span.name),
                R"(, "cat": ")", category_of(span.kind), R"(", "ts": )", microseconds(span.start),
                R"(, "dur": )", microseconds(span.time), R"(, "args": {"inputs": )",
                json_quoted(span.inputs), R"(, "bytes": )", span.bytes, "}}");
}

std::string memory_event(const Span& span) {
  return concat(R"({"ph": "C", "pid": 1, "name": "CPU tensors", "ts": )",
                microseconds(span.start + span.time), R"(, "args": {"bytes": )", span.live_bytes,
                "}}");
}

}  // namespace

void write_chrome_trace(const std::filesystem::path& path, const std::deque<Span>& spans) {
  about_file("write_chrome_trace", path, [&] {
    OutputFile file(path);
    std::string text = R"({"displayTimeUnit": "ms", "traceEvents": [)";
    const char* separator = "\n";
    std::int64_t live_bytes = -1;
    for (const Span& span : spans) {
      text.append(std::exchange(separator, ",\n")).append(span_event(span));
      if (std::exchange(live_bytes, span.live_bytes) != span.live_bytes) {
        text.append(separator).append(memory_event(span));
      }
      if (text.size() >= kPieceBytes) file.write(std::exchange(text, {}));
    }
    file.write(text + "\n]}\n");
    file.commit();
  });
}

}  // namespace tessera::internal
