#include "tessera/examples/alignment/png_file.h"

#include <png.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/scratch_folder.h"

namespace alignment {
namespace {

using tessera::harness::has_elements;

// Two rows of two pixels, as they are stored.
struct Stored {
  int color_type;
  int depth;
  std::vector<png_byte> bytes;
  int interlace = PNG_INTERLACE_NONE;
};

class PngFile : public tessera::harness::ScratchFolder {
 protected:
  Image decoded(Stored stored) const {
    std::FILE* const file = std::fopen((folder_ / "a.png").c_str(), "wb");
    png_struct* png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_info* info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, 2, 2, stored.depth, stored.color_type, stored.interlace,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_gAMA(png, info, 1 / 2.2);
    if (stored.color_type == PNG_COLOR_TYPE_PALETTE) {
      const std::array<png_color, 3> palette = {{{255, 255, 255}, {0, 255, 0}, {51, 51, 51}}};
      const png_byte first_alpha = 0;
      png_set_PLTE(png, info, palette.data(), palette.size());
      png_set_tRNS(png, info, &first_alpha, 1, nullptr);
    }
    std::array<png_byte*, 2> rows = {stored.bytes.data(), &stored.bytes[stored.bytes.size() / 2]};
    png_set_rows(png, info, rows.data());
    png_write_png(png, info, PNG_TRANSFORM_IDENTITY, nullptr);
    png_destroy_write_struct(&png, &info);
    EXPECT_EQ(std::fclose(file), 0);
    return read_png(folder_ / "a.png");
  }

  std::string failure_of(const std::string& name) const {
    try {
      read_png(folder_ / name);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  const tessera::Tensor picture_ =
      tessera::tensor({{{{1.F, 0.F, 0.2F}}, {{0.F, 0.F, 0.2F}}, {{0.F, 1.F, 0.2F}}}});
};

// libpng rounds the luma of 8-bit colours to 8 bits.
constexpr tessera::harness::Tolerance kOneLevel = {.absolute = 0x1p23 / 255};

TEST_F(PngFile, ReadsGreyOfEveryDepth) {
  const Image bits = decoded({PNG_COLOR_TYPE_GRAY, 1, {0x80, 0x40}});
  EXPECT_TRUE(has_elements(bits.brightness, {{{{1, 0}, {0, 1}}}}));
  EXPECT_TRUE(has_elements(bits.opacity, {{{{1}}}}));
  EXPECT_TRUE(has_elements(decoded({PNG_COLOR_TYPE_GRAY, 8, {0, 51, 102, 255}}).brightness,
                           {{{{0, 0.2}, {0.4, 1}}}}));
  EXPECT_TRUE(
      has_elements(decoded({PNG_COLOR_TYPE_GRAY, 16, {0, 1, 1, 0, 0, 0, 255, 255}}).brightness,
                   {{{{1.0 / 65535, 256.0 / 65535}, {0, 1}}}}));
}

TEST_F(PngFile, ReadsInterlacedColourAsLuma) {
  const Image image = decoded(
      {PNG_COLOR_TYPE_RGB, 8, {255, 0, 0, 0, 255, 0, 0, 0, 255, 51, 51, 51}, PNG_INTERLACE_ADAM7});
  EXPECT_TRUE(has_elements(image.brightness, {{{{0.299, 0.587}, {0.114, 0.2}}}}, kOneLevel));
}

TEST_F(PngFile, ReadsEveryKindAsRgb) {
  const auto rgb = [&](const Stored& stored) {
    decoded(stored);
    return read_png_rgb(folder_ / "a.png").to_vector<int>();
  };
  const std::vector<int> checks = {255, 255, 255, 0, 0, 0, 0, 0, 0, 255, 255, 255};
  EXPECT_EQ(rgb({PNG_COLOR_TYPE_GRAY, 1, {0x80, 0x40}}), checks);
  EXPECT_EQ(rgb({PNG_COLOR_TYPE_GRAY, 16, {255, 255, 0, 1, 0, 0, 255, 254}}), checks);
  EXPECT_EQ(rgb({PNG_COLOR_TYPE_GRAY_ALPHA, 8, {255, 0, 0, 255, 0, 9, 255, 255}}), checks);
  EXPECT_EQ(rgb({PNG_COLOR_TYPE_PALETTE, 8, {0, 1, 2, 1}}),
            (std::vector{255, 255, 255, 0, 255, 0, 51, 51, 51, 0, 255, 0}));
  EXPECT_EQ(
      rgb({PNG_COLOR_TYPE_RGB, 8, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, PNG_INTERLACE_ADAM7}),
      (std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}));
}

TEST_F(PngFile, MultipliesBrightnessByOpacity) {
  const Image alpha = decoded({PNG_COLOR_TYPE_GRAY_ALPHA, 8, {255, 255, 255, 0, 255, 51, 0, 255}});
  EXPECT_TRUE(has_elements(alpha.brightness, {{{{1, 0}, {0.2, 0}}}}));
  EXPECT_TRUE(has_elements(alpha.opacity, {{{{1, 0}, {0.2, 1}}}}));
  const Image palette = decoded({PNG_COLOR_TYPE_PALETTE, 4, {0x01, 0x22}});
  EXPECT_TRUE(has_elements(palette.brightness, {{{{0, 0.587}, {0.2, 0.2}}}}, kOneLevel));
  EXPECT_TRUE(has_elements(palette.opacity, {{{{0, 1}, {1, 1}}}}));
}

TEST_F(PngFile, SaysWhatIsWrongWithAFile) {
  write_png(folder_ / "good.png", picture_);
  const std::string good = read("good.png");
  EXPECT_EQ(failure_of("good.png"), "");
  EXPECT_EQ(failure_of("none.png"),
            "cannot read " + (folder_ / "none.png").string() + ": No such file or directory");
  EXPECT_TRUE(failure_of(".").ends_with("Is a directory"));
  write("bad.png", "");
  EXPECT_TRUE(failure_of("bad.png").ends_with("the file is empty"));
  write("bad.png", "GIF89a and more");
  EXPECT_TRUE(failure_of("bad.png").ends_with("it is not a PNG file"));
  for (std::size_t length = 8; length < good.size(); ++length) {
    write("bad.png", good.substr(0, length));
    EXPECT_TRUE(failure_of("bad.png").ends_with("the file is truncated")) << length;
  }
  write("bad.png", std::string(good).replace(18, 1, "x"));
  EXPECT_TRUE(failure_of("bad.png").ends_with("the file is damaged (IHDR: CRC error)"));
}

TEST_F(PngFile, WritesThroughLinksAndLeavesNothingHalfWritten) {
  write("old.png", "old");
  std::filesystem::create_symlink("old.png", folder_ / "link.png");
  write_png(folder_ / "link.png", picture_);
  EXPECT_TRUE(
      has_elements(read_png(folder_ / "old.png").brightness, {{{{0.299, 0.114, 0.2}}}}, kOneLevel));

  std::filesystem::create_directory(folder_ / "taken");
  EXPECT_THROW(write_png(folder_ / "taken", picture_), std::runtime_error);
  EXPECT_THROW(write_png(folder_ / "missing" / "a.png", picture_), std::runtime_error);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_), {}), 3);
}

TEST_F(PngFile, CreatesTheFileThatALinkNames) {
  std::filesystem::create_symlink("new.png", folder_ / "link.png");
  write_png(folder_ / "link.png", picture_);
  EXPECT_TRUE(std::filesystem::is_symlink(folder_ / "link.png"));
  EXPECT_TRUE(std::filesystem::is_regular_file(folder_ / "new.png"));

  std::filesystem::create_symlink("loop.png", folder_ / "loop.png");
  EXPECT_THROW(write_png(folder_ / "loop.png", picture_), std::runtime_error);
}

}  // namespace
}  // namespace alignment
