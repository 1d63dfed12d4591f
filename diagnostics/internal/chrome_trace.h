// The JSON form of Chrome's trace events.

#pragma once

#include <deque>
#include <filesystem>

#include "tessera/diagnostics/internal/recorder.h"

namespace tessera::internal {

// One complete event for each span, and a counter of live memory. Replaces `path` atomically.
void write_chrome_trace(const std::filesystem::path& path, const std::deque<Span>& spans);

}  // namespace tessera::internal
