#include "tessera/core/io/safetensors.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <string>

#include "gtest/gtest.h"

#include "tessera/core/memory.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/scratch_folder.h"
#include "tessera/tests/io/file_bytes.h"

namespace tessera::harness {
namespace {

namespace fs = std::filesystem;

class Safetensors : public ScratchFolder {
 protected:
  static std::string entry(const std::string& dtype, const std::string& shape,
                           const std::string& offsets, const std::string& name = "x") {
    return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape +
           R"(,"data_offsets":)" + offsets + "}";
  }

  static std::string file_of(const std::string& entries, const std::string& data = "") {
    return safetensors_bytes("{" + entries + "}", data);
  }

  TensorDict load(const std::string& bytes) const {
    write("x.safetensors", bytes);
    return io::load_safetensors(path_);
  }

  ::testing::AssertionResult refuses(const std::string& bytes, std::string_view message) const {
    return throws([&] { load(bytes); }, message);
  }

  std::ptrdiff_t count_files() const { return std::distance(fs::directory_iterator(folder_), {}); }

  const fs::path path_ = folder_ / "x.safetensors";
};

TEST_F(Safetensors, KeepsEveryDTypeShapeLayoutAndKey) {
  TensorDict saved;
  for (const DType dtype : kAllDTypes.to_vector()) {
    const std::string name(to_string(dtype));
    saved[name + ".scalar"] = uniform({}).make(dtype);
    saved[name + ".empty"] = uniform({3, 0}).make(dtype);
    saved[name + ".strided"] = with_layout(uniform({3, 5}).make(dtype), Layout::kTransposed);
  }
  saved["large"] = uniform({1100, 1001}).make(DType::kFloat32);
  for (const std::string& key :
       {std::string(), std::string("\"\\\n/é😀"), std::string("a\0b", 3)}) {
    saved[key] = saved["float32.strided"];  // tied
  }
  const io::Metadata metadata = {{"format", "pt"}, {"", "\t\"é"}};
  io::save_safetensors(path_, saved, {.metadata = metadata});

  const TensorDict loaded = io::load_safetensors(path_);
  ASSERT_EQ(loaded.size(), saved.size());
  for (const auto& [key, tensor] : saved) EXPECT_TRUE(is_identical(loaded.at(key), tensor)) << key;
  EXPECT_EQ(io::load_safetensors_metadata(path_), metadata);
}

TEST_F(Safetensors, LoadedTensorsOutliveTheFile) {
  io::save_safetensors(path_, {{"x", tensor({1, 2})}});
  const TensorDict loaded = io::load_safetensors(path_);
  io::save_safetensors(path_, {{"x", tensor({3, 4})}});
  EXPECT_TRUE(has_elements(loaded.at("x"), {1, 2}));
}

TEST_F(Safetensors, WidensUnsignedTypes) {
  const auto largest = [&](const std::string& dtype, int bytes) {
    const std::string offsets = "[0," + std::to_string(bytes) + "]";
    return load(file_of(entry(dtype, "[]", offsets), std::string(bytes, '\xff'))).at("x");
  };
  EXPECT_TRUE(is_identical(largest("U16", 2), tensor(65535, {.dtype = DType::kInt32})));
  EXPECT_TRUE(is_identical(largest("U32", 4), tensor(4294967295)));
  EXPECT_TRUE(throws([&] { largest("U64", 8); }, "cannot load \"x\": a uint64 element is 2^63"));
}

TEST_F(Safetensors, ReadsWhatOtherWritersAdd) {
  EXPECT_TRUE(load(file_of(R"("__metadata__":null)")).empty());
  const std::string noted =
      R"("x":{"note":{"shape":1},"data_offsets":[0,1],"shape":[],"dtype":"I8"})";
  EXPECT_TRUE(has_elements(load(file_of(noted, "\5")).at("x"), 5));
  // These lengths start the file as a pickle, a gzip archive and an index do.
  for (const int length : {0x0280, 0x8b1f, int{'{'}}) {
    EXPECT_TRUE(load(safetensors_bytes("{}" + std::string(length - 2, ' '))).empty());
  }
}

TEST_F(Safetensors, SaysThatAFileIsTruncated) {
  const std::string valid = file_of(entry("F32", "[2]", "[0,8]"), "12345678");
  for (std::size_t size = 1; size < valid.size(); ++size) {
    EXPECT_TRUE(refuses(valid.substr(0, size), "truncated")) << size;
  }
  reset_peak_memory_stats();
  EXPECT_TRUE(refuses(file_of(entry("U8", "[1000000000]", "[0,1000000000]")), "truncated"));
  EXPECT_EQ(memory_stats().peak_allocated_bytes, memory_stats().allocated_bytes);
}

TEST_F(Safetensors, SaysWhatIsInconsistent) {
  const std::string byte = entry("U8", "[1]", "[0,1]");
  EXPECT_TRUE(refuses(file_of(byte, "12"), "1 bytes follow its last tensor"));
  EXPECT_TRUE(refuses(file_of(byte + "," + byte, "1"), "lists \"x\" twice"));
  EXPECT_TRUE(
      refuses(file_of(byte + "," + entry("U8", "[1]", "[0,1]", "y"), "1"), "starts at byte 0"));
  EXPECT_TRUE(refuses(file_of(entry("U8", "[1]", "[1,2]"), "12"), "starts at byte 1"));
  EXPECT_TRUE(refuses(file_of(entry("F32", "[1]", "[0,1]"), "1"), "shape [1] takes 4 bytes"));
  EXPECT_TRUE(refuses(file_of(entry("U8", "[-1]", "[0,1]")), "shape must be a list of integers"));
  EXPECT_TRUE(refuses(file_of(entry("U8", "[4294967296,4294967296]", "[0,0]")), "cannot be used"));
  EXPECT_TRUE(refuses(file_of(entry("F8_E4M3", "[]", "[0,1]"), "1"), "no dtype like \"F8_E4M3\""));
  EXPECT_TRUE(refuses(file_of(R"("x":7)"), "needs dtype, shape and data_offsets"));
  EXPECT_TRUE(refuses(file_of(R"("__metadata__":{"a":1})"), "must map strings to strings"));
  EXPECT_TRUE(refuses(file_of(R"("x":)"), "the header is not valid JSON"));
  EXPECT_TRUE(refuses(file_of(R"("x":{"a":)" + std::string(100'000, '[')), "nests more than 32"));
  EXPECT_TRUE(refuses(little_endian(100'000'001, 8) + "{", "past the limit of 100000000"));
}

TEST_F(Safetensors, SaysWhatElseAFileIs) {
  EXPECT_TRUE(refuses("", "load_safetensors: " + path_.string() + ": the file is empty"));
  EXPECT_TRUE(refuses("version https://git-lfs.example/spec/v1\noid sha256:00\n", "git lfs pull"));
  EXPECT_TRUE(refuses("\x80\x02\x8a\nl\xfc\x9c", "a Python pickle"));
  EXPECT_TRUE(refuses(std::string("PK\3\4\0\0\b\b\0\0model/data.pkl", 24), "as torch.save writes"));
  EXPECT_TRUE(refuses("<!DOCTYPE html><html>", "a web page"));
  EXPECT_TRUE(refuses(npy_bytes("", ""), "read it with load_npy"));
  EXPECT_TRUE(refuses(R"({"hidden_size": 384})", "it has no weight_map"));
  EXPECT_TRUE(throws([&] { io::load_safetensors(folder_ / "none"); }, "No such file"));
  EXPECT_TRUE(throws([&] { io::load_safetensors(folder_); }, "has neither model.safetensors nor"));
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(throws([&] { io::load_safetensors(folder_ / "pipe"); }, "not a regular file"));
}

TEST_F(Safetensors, ReadsShards) {
  io::save_safetensors(folder_ / "1", {{"a", tensor(1)}, {"b", tensor(2)}});
  io::save_safetensors(folder_ / "2", {{"c", tensor(3)}});
  io::save_safetensors(folder_ / "3", {{"c", tensor(4)}, {"d", tensor(5)}});
  const auto load_index = [&](const std::string& map) {
    write("model.safetensors.index.json", "\xEF\xBB\xBF{\r\n\"weight_map\": {" + map + "}}");
    return io::load_safetensors(folder_);
  };
  const TensorDict loaded = load_index(R"("a": "1", "b": "1", "c": "2")");
  ASSERT_EQ(loaded.size(), 3);
  EXPECT_TRUE(has_elements(loaded.at("c"), 3));
  EXPECT_TRUE(throws([&] { load_index(R"("a": "2")"); }, R"(shard "2": the index puts "a" here)"));
  EXPECT_TRUE(throws([&] { load_index(R"("a": "9")"); }, R"(shard "9": cannot open it)"));
  EXPECT_TRUE(throws([&] { load_index(R"("c": "2", "d": "3")"); }, "in an earlier shard too"));
  EXPECT_TRUE(throws([&] { load_index(R"("a": "../scratch/1")"); }, "outside the folder"));
}

TEST_F(Safetensors, AFailedSaveLeavesTheOldFile) {
  write("x.safetensors", "old");
  const auto save_fails = [&](const TensorDict& tensors, std::string_view message) {
    return throws([&] { io::save_safetensors(path_, tensors); }, message);
  };
  EXPECT_TRUE(save_fails({{"x", Tensor()}}, "the tensor \"x\" is undefined"));
  EXPECT_TRUE(save_fails({{"\xff", tensor(1)}}, "is not valid UTF-8"));
  EXPECT_TRUE(save_fails({{"__metadata__", tensor(1)}}, "reserves the key"));

  // As on a full disk.
  const Tensor large = uniform({10'000}).make(DType::kFloat32);
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const ::testing::AssertionResult failed = save_fails({{"x", large}}, "cannot write it");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(failed);

  EXPECT_EQ(read("x.safetensors"), "old");
  EXPECT_EQ(count_files(), 1);
  EXPECT_TRUE(throws([&] { io::save_safetensors(folder_, {}); }, "this is a folder"));
  EXPECT_TRUE(throws([&] { io::save_safetensors(folder_ / "a/b", {}); }, "cannot create it"));
}

TEST_F(Safetensors, SavingFollowsALinkAndKeepsPermissions) {
  write("x.safetensors", "old");
  permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
  create_symlink(path_, folder_ / "latest");
  io::save_safetensors(folder_ / "latest", {{"x", tensor(1)}});
  EXPECT_TRUE(is_symlink(folder_ / "latest"));
  EXPECT_EQ(io::load_safetensors(path_).size(), 1);
  EXPECT_EQ(status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Safetensors, SavingCreatesTheFileThatALinkNames) {
  create_directory(folder_ / "links");
  fs::create_symlink("../x.safetensors", folder_ / "links/best");
  fs::create_symlink("links/best", folder_ / "latest");
  io::save_safetensors(folder_ / "latest", {{"x", tensor(1)}});
  EXPECT_TRUE(is_symlink(folder_ / "latest"));
  EXPECT_TRUE(is_symlink(folder_ / "links/best"));
  EXPECT_EQ(io::load_safetensors(path_).size(), 1);
}

TEST_F(Safetensors, SavingKeepsALinkThatLeadsNowhere) {
  for (const char* target : {"missing/x", "link", "missing/../link"}) {
    const fs::path link = folder_ / "link";
    fs::create_symlink(target, link);
    EXPECT_TRUE(throws([&] { io::save_safetensors(link, {}); }, "cannot create it")) << target;
    EXPECT_TRUE(is_symlink(link)) << target;
    EXPECT_EQ(count_files(), 1) << target;
    fs::remove(link);
  }
}

}  // namespace
}  // namespace tessera::harness
