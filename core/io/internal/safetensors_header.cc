#include "tessera/core/io/internal/safetensors_header.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/io/internal/foreign.h"
#include "tessera/core/io/internal/json.h"
#include "tessera/core/limits.h"

namespace tessera::internal {
namespace {

using Entry = SafetensorsHeader::Entry;
using Counts = std::vector<std::int64_t>;

constexpr std::int64_t kLengthBytes = 8;
constexpr std::string_view kMetadataKey = "__metadata__";

struct NamedType {
  std::string_view name;
  StoredType type;
};

constexpr NamedType kTypes[] = {
    {"BOOL", {DType::kBool}},       {"U8", {DType::kUInt8}},        {"I8", {DType::kInt8}},
    {"I16", {DType::kInt16}},       {"U16", {DType::kInt16, true}}, {"I32", {DType::kInt32}},
    {"U32", {DType::kInt32, true}}, {"I64", {DType::kInt64}},       {"U64", {DType::kInt64, true}},
    {"F16", {DType::kFloat16}},     {"BF16", {DType::kBFloat16}},   {"F32", {DType::kFloat32}},
    {"F64", {DType::kFloat64}},
};

// An entry while its fields arrive. Fields that the format does not know are passed over.
struct Fields {
  void take(JsonPath path, const JsonValue& value) {
    if (path[0] == "shape") take_count(shape, path, value);
    if (path[0] == "data_offsets") take_count(offsets, path, value);
    if (path[0] != "dtype") return;
    const auto* const name = std::get_if<std::string_view>(&value);
    check(name != nullptr, "dtype must be a string");
    const auto* const known = std::ranges::find(kTypes, *name, &NamedType::name);
    check(known != std::end(kTypes), "Tessera has no dtype like ", json_quoted(*name),
          "; convert the file to bfloat16 or float32 in Python");
    type = known->type;
  }

  static void take_count(std::optional<Counts>& list, JsonPath path, const JsonValue& value) {
    const auto* const count = std::get_if<std::int64_t>(&value);
    const bool is_list = path.size() == 1;
    check(is_list ? std::holds_alternative<JsonArray>(value) : count != nullptr && *count >= 0,
          path[0], " must be a list of integers from 0 to 2^63 - 1");
    if (is_list) {
      list.emplace();
    } else {
      check(std::ssize(*list) < kMaxDims, path[0], " has more than ", kMaxDims, " numbers");
      list->push_back(*count);
    }
  }

  Entry finish(const std::string& name) const {
    check(type && shape && offsets, "an entry needs dtype, shape and data_offsets");
    check(offsets->size() == 2, "data_offsets must have 2 numbers, got ", *offsets);
    const std::int64_t size = size_of(type->dtype);
    const std::int64_t bytes = checked_numel(*shape, size) * size;
    check(offsets->back() - offsets->front() == bytes, "shape ", *shape, " takes ", bytes,
          " bytes, but data_offsets is ", *offsets);
    return {name, *type, *shape, offsets->front(), offsets->back()};
  }

  std::optional<StoredType> type;
  std::optional<Counts> shape;
  std::optional<Counts> offsets;
};

class HeaderReader {
 public:
  SafetensorsHeader read(std::string_view text) && {
    walk_json(text, "the header", [&](JsonPath path, const JsonValue& value) {
      if (path.size() == 1) finish_entry();
      if (!path.empty() && path[0] == kMetadataKey) return take_metadata(path, value);
      if (path.size() == 1) name_ = path[0];
      if (path.size() > 1) about_entry([&] { fields_.take(path.drop_first(1), value); });
    });
    finish_entry();
    return std::move(header_);
  }

 private:
  void take_metadata(JsonPath path, const JsonValue& value) {
    const auto* const text = std::get_if<std::string_view>(&value);
    const bool is_object =
        std::holds_alternative<JsonObject>(value) || std::holds_alternative<std::nullptr_t>(value);
    check(path.size() == 1 ? is_object : text != nullptr,
          "the header is inconsistent: its metadata must map strings to strings");
    if (path.size() > 1) header_.metadata[path[1]] = *text;
  }

  void finish_entry() {
    if (name_) about_entry([&] { header_.entries.push_back(fields_.finish(*name_)); });
    name_.reset();
    fields_ = {};
  }

  void about_entry(absl::FunctionRef<void()> action) const try {
    action();
  } catch (const Error& error) {
    fail("the header's entry ", json_quoted(*name_), " cannot be used: ", error.cause());
  }

  SafetensorsHeader header_;
  std::optional<std::string> name_;
  Fields fields_;
};

// Leaves the entries in the order of their elements.
void check_layout(std::vector<Entry>& entries, std::int64_t data_bytes) {
  std::ranges::sort(entries, {}, &Entry::name);
  const auto repeated = std::ranges::adjacent_find(entries, {}, &Entry::name);
  if (repeated != entries.end()) {
    fail("the header is inconsistent: it lists ", json_quoted(repeated->name), " twice");
  }
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::pair(e.begin, e.end); });
  std::int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != end) {
      fail("the header is inconsistent: ", json_quoted(entry.name), " starts at byte ", entry.begin,
           " of the data, but what comes before it ends at ", end);
    }
    end = entry.end;
  }
  check(end <= data_bytes, "the file is truncated: its tensors take ", end, " bytes, but only ",
        data_bytes, " follow the header; download or save it again");
  check(end == data_bytes, "the file is inconsistent: ", data_bytes - end,
        " bytes follow its last tensor; download or save it again");
}

std::string to_json(const Entry& entry) {
  std::string shape;
  for (const std::int64_t size : entry.shape) shape += concat(shape.empty() ? "" : ",", size);
  return concat(R"({"dtype":")", std::ranges::find(kTypes, entry.type, &NamedType::type)->name,
                R"(","shape":[)", shape, R"(],"data_offsets":[)", entry.begin, ",", entry.end,
                "]}");
}

void add_member(std::string& members, std::string_view key, std::string_view json) {
  members.append(members.empty() ? "" : ",").append(json_quoted(key)).append(":").append(json);
}

void check_header_length(std::int64_t length) {
  check(length <= kMaxSafetensorsHeaderBytes, "the header has ", length,
        " bytes, which is past the limit of ", kMaxSafetensorsHeaderBytes,
        "; a checkpoint with that many tensors must be sharded");
}

}  // namespace

SafetensorsHeader read_safetensors_header(const InputFile& file) {
  if (!starts_like_safetensors(file)) fail_foreign(file, "safetensors");
  std::int64_t length = 0;
  file.read(&length, 0, kLengthBytes);
  check_header_length(length);
  const std::int64_t data_start = kLengthBytes + length;
  check(data_start <= file.size(), "the file is truncated: its header ends at byte ", data_start,
        ", but it has only ", file.size(), "; download or save it again");
  const std::string text = file.text(kLengthBytes, length);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  check(first != std::string::npos && text[first] == '{', "the header is not a JSON object");
  SafetensorsHeader header = HeaderReader().read(text);
  header.data_start = data_start;
  check_layout(header.entries, file.size() - data_start);
  return header;
}

void write_safetensors_header(const OutputFile& file, const SafetensorsHeader& header) {
  std::string metadata;
  for (const auto& [key, value] : header.metadata) add_member(metadata, key, json_quoted(value));
  std::string members;
  if (!metadata.empty()) add_member(members, kMetadataKey, concat("{", metadata, "}"));
  for (const Entry& entry : header.entries) {
    check(entry.name != kMetadataKey, "the format reserves the key ", kMetadataKey);
    add_member(members, entry.name, to_json(entry));
  }
  std::string text = concat("{", members, "}");
  const std::int64_t length = ceil_div(std::ssize(text), kLengthBytes) * kLengthBytes;
  check_header_length(length);
  text.resize(length, ' ');  // the elements start aligned, for readers that map the file
  file.write({reinterpret_cast<const char*>(&length), kLengthBytes});
  file.write(text);
}

}  // namespace tessera::internal
