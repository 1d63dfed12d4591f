#include "tessera/core/io/internal/json.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "nlohmann/json.hpp"

#include "tessera/core/internal/check.h"

namespace tessera::internal {
namespace {

using Json = nlohmann::json;
using Visit = absl::FunctionRef<void(JsonPath, const JsonValue&)>;

constexpr std::size_t kMaxDepth = 32;

// The library's message quotes the last token, which may be as long as the text.
constexpr std::size_t kMaxMessage = 160;

class Walker final : public Json::json_sax_t {
 public:
  Walker(std::string_view subject, Visit visit) : subject_(subject), visit_(visit) {}

  bool null() override { return take(nullptr); }
  bool boolean(bool value) override { return take(value); }
  bool number_integer(std::int64_t value) override { return take(value); }
  bool number_unsigned(std::uint64_t value) override {
    return std::in_range<std::int64_t>(value) ? take(static_cast<std::int64_t>(value))
                                              : take(static_cast<double>(value));
  }
  bool number_float(double value, const std::string&) override { return take(value); }
  bool string(std::string& value) override { return take(std::string_view(value)); }
  bool binary(Json::binary_t&) override { return false; }  // JSON text has none

  bool start_object(std::size_t) override { return enter(JsonObject{}); }
  bool start_array(std::size_t) override { return enter(JsonArray{}); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    path_.back() = name;
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);  // the library's code for the error
    message = message.substr(0, std::min(kMaxMessage, message.find("; last read")));
    fail(subject_, " is not valid JSON: ", message);
  }

 private:
  bool take(const JsonValue& value) const {
    visit_(path_, value);
    return true;
  }

  bool enter(const JsonValue& value) {
    check(path_.size() < kMaxDepth, subject_, " nests more than ", kMaxDepth, " deep");
    take(value);
    path_.emplace_back();
    return true;
  }

  bool leave() {
    path_.pop_back();
    return true;
  }

  std::string_view subject_;
  Visit visit_;
  std::vector<std::string> path_;
};

}  // namespace

void walk_json(std::string_view text, std::string_view subject, Visit visit) {
  Walker walker(subject, visit);
  Json::sax_parse(text, &walker);
}

std::string json_quoted(std::string_view text) {
  const Json string = text;
  try {
    return string.dump();
  } catch (const Json::type_error&) {
    fail(string.dump(-1, ' ', false, Json::error_handler_t::replace), " is not valid UTF-8");
  }
}

}  // namespace tessera::internal
