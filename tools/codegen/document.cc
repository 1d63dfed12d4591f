#include "tessera/tools/codegen/document.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "yaml-cpp/eventhandler.h"
#include "yaml-cpp/yaml.h"

namespace tessera::codegen {
namespace {

// No valid file comes near these. An alias may refer to the node that holds it, and aliases of
// aliases multiply.
constexpr int kMaxDepth = 8;
constexpr int kMaxValues = 200'000;

// yaml-cpp does not consume a comma outside brackets, and finds empty documents there without end.
class StallDetector : public YAML::EventHandler {
 public:
  static void check(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    StallDetector detector;
    while (parser.HandleNextDocument(detector)) {
    }
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == last_start_) throw YAML::ParserException(mark, "a value cannot start here");
    last_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

}  // namespace

template <typename Node>
Item::Item(const Node& node, std::string key, Location where, int depth, int& count)
    : key_(std::move(key)), where_(std::move(where)) {
  if (depth > kMaxDepth) fail(where_, "values are nested too deeply");
  if (++count > kMaxValues)
    fail(where_, "the file has over ", kMaxValues, " values, counting each use of an alias");
  const auto place_of = [&](const YAML::Node& child) {
    return Location{.file = where_.file, .line = child.Mark().line + 1};
  };
  if (node.IsScalar()) {
    text_ = absl::StripAsciiWhitespace(node.Scalar());
    if (!text_.empty()) shape_ = Shape::kText;
  } else if (node.IsSequence()) {
    shape_ = Shape::kList;
    for (const YAML::Node& child : node)
      children_.push_back(Item(child, "", place_of(child), depth + 1, count));
  } else if (node.IsMap()) {
    shape_ = Shape::kMap;
    for (const auto& pair : node) {
      const Location place = place_of(pair.first);
      if (!pair.first.IsScalar()) fail(place, "a key must be plain text");
      const std::string name = pair.first.Scalar();
      if (const Item* const earlier = find(name)) {
        fail(place, "the key '", name, "' is repeated from line ", earlier->where_.line);
      }
      children_.push_back(Item(pair.second, name, place, depth + 1, count));
    }
  }
}

Item Item::parse(const std::string& text, const std::string& file) {
  // yaml-cpp reads BOMs and UTF-16 itself, but keeps the carriage returns of block scalars.
  const bool is_utf16 = text.find('\0') != std::string::npos;
  const std::string plain =
      is_utf16 ? text : absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  try {
    StallDetector::check(plain);
    std::vector<YAML::Node> documents = YAML::LoadAll(plain);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1) {
      fail({file, documents[1].Mark().line + 1}, "a file holds one document; remove the '---'");
    }
    int count = 0;
    return {documents.empty() ? YAML::Node() : documents[0], "", {.file = file}, 0, count};
  } catch (const YAML::Exception& error) {
    fail({file, error.mark.line + 1}, "not valid YAML: ", error.msg,
         " (indent with spaces, and quote text that contains ': ')");
  }
}

void Item::require(Shape shape, std::string_view description) const {
  if (shape_ == shape) return;
  fail(where_, key_.empty() ? "this" : absl::StrCat("'", key_, "'"), " must be ", description);
}

const std::string& Item::text() const {
  require(Shape::kText, "text");
  return text_;
}

bool Item::flag() const {
  const std::string word = absl::AsciiStrToLower(text_);
  if (word != "true" && word != "false") fail(where_, "'", key_, "' must be true or false");
  return word == "true";
}

std::vector<std::string> Item::words() const {
  require(Shape::kList, "a list, such as [a, b]");
  std::vector<std::string> words;
  for (const Item& child : children_) {
    if (std::ranges::count(words, child.text()) != 0) {
      fail(where_, "'", child.text(), "' is repeated in '", key_, "'");
    }
    words.push_back(child.text());
  }
  return words;
}

const std::vector<Item>& Item::list() const {
  if (shape_ != Shape::kNothing) require(Shape::kList, "a list whose entries start with '- '");
  return children_;
}

const std::vector<Item>& Item::map() const {
  if (shape_ != Shape::kNothing) require(Shape::kMap, "a map of 'key: value' lines");
  return children_;
}

const Item* Item::find(std::string_view key) const {
  const auto found = std::ranges::find(map(), key, &Item::key);
  return found == children_.end() ? nullptr : &*found;
}

const Item& Item::at(std::string_view key) const {
  const Item* const item = find(key);
  if (item == nullptr) fail(where_, "the key '", key, "' is missing");
  return *item;
}

void Item::allow_keys(std::initializer_list<std::string_view> keys) const {
  for (const Item& child : map()) {
    if (std::ranges::count(keys, child.key_) != 0) continue;
    fail(child.where_, "unknown key '", child.key_, "'; the keys are ", absl::StrJoin(keys, ", "));
  }
}

}  // namespace tessera::codegen
