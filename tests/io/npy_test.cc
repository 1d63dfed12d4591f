#include "tessera/core/io/npy.h"

#include <string>

#include "gtest/gtest.h"

#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/scratch_folder.h"
#include "tessera/tests/io/file_bytes.h"

namespace tessera::harness {
namespace {

class Npy : public ScratchFolder {
 protected:
  static std::string header(const std::string& descr, const std::string& shape,
                            const std::string& fortran_order = "False") {
    return "{'descr': " + descr + ", 'fortran_order': " + fortran_order + ", 'shape': " + shape +
           "}";
  }

  Tensor load(const std::string& bytes) const {
    write("x.npy", bytes);
    return io::load_npy(folder_ / "x.npy");
  }

  ::testing::AssertionResult refuses(const std::string& bytes, std::string_view message) const {
    return throws([&] { load(bytes); }, message);
  }
};

TEST_F(Npy, KeepsEveryDTypeShapeAndLayout) {
  for (const DType dtype : (kAllDTypes - DType::kBFloat16).to_vector()) {
    for (const std::vector<std::int64_t>& shape :
         {std::vector<std::int64_t>{}, {5}, {0, 3}, {2, 3, 4}}) {
      const Tensor x = uniform(shape).make(dtype);
      io::save_npy(folder_ / "x.npy", with_layout(x, Layout::kGaps));
      EXPECT_TRUE(is_identical(io::load_npy(folder_ / "x.npy"), x));
    }
  }
}

TEST_F(Npy, ReadsEveryVersionAndSpelling) {
  for (const int version : {1, 2, 3}) {
    EXPECT_TRUE(has_elements(load(npy_bytes(header("'|u1'", "(2,)"), "\1\2", version)), {1, 2}));
  }
  const std::string by_hand =
      "{ \"shape\":(1L,2L) ,\"fortran_order\":False,\"descr\":\"i1\" , }\r\n";
  EXPECT_TRUE(has_elements(load(npy_bytes(by_hand, "\1\xff")), {{1, -1}}));
}

TEST_F(Npy, ReadsFortranOrderAndBigEndian) {
  const Tensor x = load(npy_bytes(header("'i1'", "(2, 3)", "True"), "\1\2\3\4\5\6"));
  EXPECT_TRUE(has_elements(x, {{1, 3, 5}, {2, 4, 6}}));
  EXPECT_TRUE(has_elements(load(npy_bytes(header("'>i2'", "()"), "\1\2")), 258));
  EXPECT_TRUE(has_elements(load(npy_bytes(header("'>u4'", "()"), "\xff\xff\xff\xfe")), 4294967294));
}

TEST_F(Npy, AnyNonZeroByteIsTrue) {
  const Tensor x = load(npy_bytes(header("'|b1'", "()"), "\7"));
  EXPECT_EQ(*static_cast<const char*>(x.data_ptr()), 1);
}

TEST_F(Npy, WarnsOfAFurtherArray) {
  const std::string one = npy_bytes(header("'i1'", "()"), "\3");
  const auto warnings = warnings_of([&] { EXPECT_TRUE(has_elements(load(one + one), 3)); });
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].ends_with("bytes follow the first array, and are not read"));
}

TEST_F(Npy, SaysWhatIsWrong) {
  const std::string valid = npy_bytes(header("'<f4'", "(2,)"), "12345678");
  for (std::size_t size = 1; size < valid.size(); ++size) {
    EXPECT_TRUE(refuses(valid.substr(0, size), "truncated")) << size;
  }
  EXPECT_TRUE(refuses(npy_bytes(header("'<f4'", "(1000000, 1000000)"), ""), "truncated"));
  EXPECT_TRUE(refuses(npy_bytes(header("'<f4'", "(-1,)"), ""), "expected a size"));
  EXPECT_TRUE(
      refuses(npy_bytes(header("'<f4'", "(99999999999999999999,)"), ""), "expected a size"));
  EXPECT_TRUE(refuses(npy_bytes(header("'|O'", "()"), ""), "Python objects, as a pickle"));
  EXPECT_TRUE(refuses(npy_bytes(header("'<c8'", "()"), ""), "no dtype like '<c8'"));
  EXPECT_TRUE(refuses(npy_bytes(header("[('a', '<f4')]", "()"), ""), "named fields"));
  EXPECT_TRUE(
      refuses(npy_bytes("{'descr': '<f4'}", ""), "the keys descr, fortran_order and shape"));
  EXPECT_TRUE(refuses(npy_bytes(std::string(70'000, ' '), "", 2), "past the limit of 65535"));
  EXPECT_TRUE(refuses(npy_bytes("", "", 4), "version must be 1, 2 or 3, got 4"));
  EXPECT_TRUE(refuses(safetensors_bytes("{}"), "read it with load_safetensors"));
  EXPECT_TRUE(refuses("PK\3\4....a.npy", "a .npz archive"));
}

TEST_F(Npy, RefusesBFloat16AndLeavesNoFile) {
  const Tensor x = uniform({2}).make(DType::kBFloat16);
  EXPECT_TRUE(throws([&] { io::save_npy(folder_ / "x.npy", x); }, "NumPy has no bfloat16"));
  EXPECT_TRUE(is_empty(folder_));
}

}  // namespace
}  // namespace tessera::harness
