#include "tessera/tools/codegen/expression.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"

#include "tessera/tools/codegen/names.h"

namespace tessera::codegen {
namespace {

using Role = Token::Role;

// What autograd/internal/geometry.h answers.
constexpr auto kMetadata = std::to_array<std::string_view>(
    {"defined", "device", "dim", "dtype", "is_contiguous", "numel", "options", "size", "sizes",
     "storage_offset", "stride", "strides"});

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"bool", "double", "false", "float", "int", "static_cast", "true"});

bool is_word_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }

std::size_t token_length(std::string_view text) {
  const bool is_number = absl::ascii_isdigit(text[0]);
  if (!is_word_character(text[0])) return text.starts_with("::") || text.starts_with("->") ? 2 : 1;
  std::size_t end = 1;
  while (end < text.size() &&
         (is_word_character(text[end]) ||
          (is_number && (text[end] == '.' || (text[end] == '-' && text[end - 1] == 'e'))))) {
    ++end;
  }
  return end;
}

// The tokens around one, without spaces.
class Context {
 public:
  Context(const std::vector<std::string_view>& words, std::size_t position)
      : words_(words), position_(position) {}

  std::string_view operator[](int offset) const {
    const std::size_t position = position_ + offset;  // wraps before the first
    return position < words_.size() ? words_[position] : "";
  }

 private:
  const std::vector<std::string_view>& words_;
  std::size_t position_;
};

Token classify_word(const Context& at) {
  const std::string word(at[0]);
  const bool is_member = at[-1] == "." || at[-1] == "->" || at[-1] == "::";
  if (is_member || at[1] == "::" || !is_snake_case(word) ||
      std::ranges::count(kKeywords, word) != 0) {
    return {Role::kOther, word, ""};
  }
  if (word == "needs" && at[1] == "(" && at[3] == ")")
    return {Role::kNeeds, word, std::string(at[2])};
  if (at[1] == "(") return {Role::kCall, word, word};
  const bool is_metadata = at[1] == "." && std::ranges::count(kMetadata, at[2]) != 0;
  return {is_metadata ? Role::kMetadata : Role::kVariable, word, word};
}

Token classify_symbol(const Context& at) {
  const std::string symbol(at[0]);
  const bool is_binary =
      !at[-1].empty() && (is_word_character(at[-1][0]) || at[-1] == ")" || at[-1] == "]");
  const bool before_number = !at[1].empty() && absl::ascii_isdigit(at[1][0]);
  std::string name;
  if (symbol == "-" && !is_binary && !before_number) name = "neg";
  if (symbol == "-" && is_binary) name = "sub";
  if (symbol == "+" && is_binary) name = "add";
  if (symbol == "*" && is_binary) name = "mul";
  if (symbol == "/") name = "div";
  return {name.empty() ? Role::kOther : Role::kSymbol, symbol, name};
}

void check_brackets(std::string_view text, const Location& where) {
  std::string expected;
  for (const char c : text) {
    if (const std::size_t kind = std::string_view("([{").find(c); kind != std::string_view::npos) {
      expected += ")]}"[kind];
    } else if (c == ')' || c == ']' || c == '}') {
      if (!expected.ends_with(c))
        fail(where, "unexpected '", std::string(1, c), "' in '", text, "'");
      expected.pop_back();
    }
  }
  if (!expected.empty()) fail(where, "'", expected.substr(0, 1), "' is missing in '", text, "'");
}

}  // namespace

Expression Expression::parse(std::string_view text, const Location& where) {
  check_brackets(text, where);
  std::vector<std::string_view> words;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    words.push_back(text.substr(0, token_length(text)));
    text.remove_prefix(words.back().size());
  }
  Expression expression = {.where = where, .tokens = {}};
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0 && words[i - 1].end() != words[i].begin())
      expression.tokens.push_back({Role::kOther, " ", ""});
    const Context at(words, i);
    expression.tokens.push_back(is_word_character(at[0][0]) ? classify_word(at)
                                                            : classify_symbol(at));
    if (expression.tokens.back().role == Role::kNeeds) i += 3;
  }
  return expression;
}

std::set<std::string> Expression::names(Token::Role role) const {
  std::set<std::string> found;
  for (const Token& token : tokens) {
    if (token.role == role) found.insert(token.name);
  }
  return found;
}

bool Expression::is_single_call() const {
  if (tokens.size() < 3 || tokens[0].role != Role::kCall || tokens[1].text != "(") return false;
  int depth = 0;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    depth += static_cast<int>(tokens[i].text == "(") - static_cast<int>(tokens[i].text == ")");
    if (depth == 0) return false;
  }
  return true;
}

std::string Expression::render(const std::function<std::string(const Token&)>& spell) const {
  std::string text;
  for (const Token& token : tokens) text += spell(token);
  return text;
}

}  // namespace tessera::codegen
