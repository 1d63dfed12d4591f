#include "tessera/tools/codegen/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace tessera::codegen {

bool is_snake_case(std::string_view name) {
  return !name.empty() && absl::ascii_islower(name[0]) && std::ranges::all_of(name, [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_';
  });
}

bool is_pascal_case(std::string_view name) {
  return !name.empty() && absl::ascii_isupper(name[0]) &&
         std::ranges::all_of(name, absl::ascii_isalnum);
}

std::string pascal_case(std::string_view name) {
  std::string result;
  bool starts_word = true;
  for (const char c : name) {
    if (absl::ascii_isalnum(c)) result += starts_word ? absl::ascii_toupper(c) : c;
    starts_word = !absl::ascii_isalnum(c);
  }
  return result;
}

std::string snake_case(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (absl::ascii_isupper(c) && !result.empty()) result += '_';
    result += absl::ascii_tolower(c);
  }
  return result;
}

std::string as_comment(std::string_view text) {
  constexpr std::size_t kWidth = 97;
  std::string comment;
  for (text = absl::StripTrailingAsciiWhitespace(text); !text.empty();) {
    std::size_t end = std::min(text.find('\n'), text.size());
    if (end > kWidth) end = std::min(end, text.rfind(' ', kWidth));
    // A backslash would continue the comment on the next line.
    const std::string_view line = absl::StripTrailingAsciiWhitespace(text.substr(0, end));
    absl::StrAppend(&comment, line.empty() ? "//" : "// ", line, line.ends_with('\\') ? " ." : "",
                    "\n");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return comment;
}

}  // namespace tessera::codegen
