#include "tessera/core/io/internal/npy_header.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/io/internal/foreign.h"

namespace tessera::internal {
namespace {

// The most that version 1 can state. An array of numbers needs under 2 KiB.
constexpr std::int64_t kMaxHeaderBytes = 65535;

// NumPy starts the elements at a multiple of this.
constexpr std::int64_t kAlignment = 64;

constexpr std::int64_t kLengthOffset = std::ssize(kNpyMagic) + 2;

struct NamedType {
  std::string_view name;
  StoredType type;
};

constexpr NamedType kTypes[] = {
    {"b1", {DType::kBool}},        {"u1", {DType::kUInt8}},       {"i1", {DType::kInt8}},
    {"i2", {DType::kInt16}},       {"u2", {DType::kInt16, true}}, {"i4", {DType::kInt32}},
    {"u4", {DType::kInt32, true}}, {"i8", {DType::kInt64}},       {"u8", {DType::kInt64, true}},
    {"f2", {DType::kFloat16}},     {"f4", {DType::kFloat32}},     {"f8", {DType::kFloat64}},
};

StoredType parse_descr(std::string_view descr) {
  const std::string_view name = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
  check(!name.starts_with('O'),
        "the array holds Python objects, as a pickle. Loading one runs code, so Tessera never "
        "does; save an array of numbers instead");
  const auto* const known = std::ranges::find(kTypes, name, &NamedType::name);
  check(known != std::end(kTypes), "Tessera has no dtype like '", descr,
        "'; convert the array to real numbers with astype");
  StoredType type = known->type;
  type.is_big_endian = descr.starts_with('>');
  return type;
}

// Reads the few kinds of Python literal that a header has.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : text_(text), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> keys;
    sequence("{", "}", [&] {
      const std::string_view key = string();
      expect(keys.insert(key).second && skip(":"), "a new key and ':'");
      if (key == "descr") {
        check(!skip("["), "the array has named fields; save each field as an array of its own");
        header.type = parse_descr(string());
      } else if (key == "fortran_order") {
        header.fortran_order = skip("True");
        expect(header.fortran_order || skip("False"), "True or False");
      } else {
        expect(key == "shape", "the key descr, fortran_order or shape");
        sequence("(", ")", [&] { header.shape.push_back(size()); });
      }
    });
    expect(keys.size() == 3, "the keys descr, fortran_order and shape");
    skip_blanks();
    expect(rest_.empty(), "its end");
    return header;
  }

 private:
  void expect(bool found, std::string_view what) const {
    check(found, "the header is inconsistent: expected ", what, " at character ",
          text_.size() - rest_.size());
  }

  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
  }

  bool skip(std::string_view token) {
    skip_blanks();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  // Items between commas, of which one may also follow the last.
  template <typename Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(skip(open), open);
    while (!skip(close)) {
      item();
      if (!skip(",")) return expect(skip(close), close);
    }
  }

  std::string_view string() {
    const bool is_single = skip("'");
    expect(is_single || skip("\""), "a string");
    const std::string_view content = rest_.substr(0, rest_.find(is_single ? '\'' : '"'));
    expect(content.size() < rest_.size(), "the end of a string");
    expect(std::ranges::all_of(content, [](char c) { return c >= ' ' && c <= '~'; }), "plain text");
    rest_.remove_prefix(content.size() + 1);
    return content;
  }

  std::int64_t size() {
    std::int64_t value = -1;
    const char* const begin = std::to_address(rest_.begin());
    const char* const end = std::from_chars(begin, begin + rest_.size(), value).ptr;
    expect(value >= 0, "a size from 0 to 2^63 - 1");
    rest_.remove_prefix(end - begin);
    skip("L");  // as Python 2 wrote it
    return value;
  }

  std::string_view text_;
  std::string_view rest_;
};

void check_reaches(const InputFile& file, std::int64_t end) {
  check(end <= file.size(), "the file is truncated: it ends at byte ", file.size(),
        ", inside its header; download or save it again");
}

}  // namespace

NpyHeader read_npy_header(const InputFile& file) {
  const std::string start = file.text(0, kLengthOffset);
  if (!start.starts_with(kNpyMagic)) fail_foreign(file, ".npy");
  check_reaches(file, kLengthOffset);
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  check(version >= 1 && version <= 3, "the format's version must be 1, 2 or 3, got ", version);
  const std::int64_t length_bytes = version == 1 ? 2 : 4;
  const std::int64_t text_start = kLengthOffset + length_bytes;
  check_reaches(file, text_start);
  std::int64_t length = 0;
  file.read(&length, kLengthOffset, length_bytes);
  check(length <= kMaxHeaderBytes, "the header has ", length, " bytes, which is past the limit of ",
        kMaxHeaderBytes, "; save a plain array of numbers");
  check_reaches(file, text_start + length);
  NpyHeader header = HeaderParser(file.text(text_start, length)).parse();
  header.data_start = text_start + length;
  return header;
}

void write_npy_header(const OutputFile& file, DType dtype, IntList shape) {
  const auto* const known = std::ranges::find(kTypes, StoredType{dtype}, &NamedType::type);
  check(known != std::end(kTypes), "NumPy has no ", dtype,
        "; convert the tensor to float32, or use save_safetensors");
  std::string sizes;
  for (const std::int64_t size : shape) sizes += concat(sizes.empty() ? "" : ", ", size);
  std::string text =
      concat("{'descr': '", size_of(dtype) == 1 ? "|" : "<", known->name,
             "', 'fortran_order': False, 'shape': (", sizes, shape.size() == 1 ? "," : "", "), }");
  constexpr std::int64_t kTextStart = kLengthOffset + 2;
  const std::int64_t length =
      ceil_div(kTextStart + std::ssize(text) + 1, kAlignment) * kAlignment - kTextStart;
  text.resize(length - 1, ' ');
  const char version_and_length[] = {1, 0, static_cast<char>(length),
                                     static_cast<char>(length >> 8)};
  file.write(concat(kNpyMagic, std::string_view(version_and_length, 4), text, "\n"));
}

}  // namespace tessera::internal
