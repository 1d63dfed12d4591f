#include "tessera/examples/alignment/png_file.h"

#include <png.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "tessera/ops/empty.h"

namespace alignment {
namespace {

namespace fs = std::filesystem;

// A header can claim any size, so it is not believed beyond this.
constexpr std::int64_t kMaxPixels = std::int64_t{1} << 28;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::runtime_error system_failure() {
  return std::runtime_error(std::generic_category().message(errno));
}

enum class Pixel : std::uint8_t { kGreyAlpha16, kRgb8 };

// libpng's reader, set to turn every format into one kind of pixel.
class Decoder {
 public:
  explicit Decoder(std::FILE* file) : file_(file) {
    std::array<png_byte, 8> signature = {};
    const std::size_t count = std::fread(signature.data(), 1, signature.size(), file);
    if (std::ferror(file) != 0) throw system_failure();
    if (count == 0) throw std::runtime_error("the file is empty");
    if (count < signature.size() || png_sig_cmp(signature.data(), 0, count) != 0) {
      throw std::runtime_error("it is not a PNG file");
    }
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &error_, keep_error, ignore_warning);
    info_ = png_create_info_struct(png_);
    png_init_io(png_, file);
    png_set_sig_bytes(png_, signature.size());
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Size read_header(Pixel pixel) {
    guarded([&] {
      png_read_info(png_, info_);
      // The numbers are wanted as they are stored, whatever gamma the file declares.
      png_set_gamma_fixed(png_, PNG_FP_1, PNG_FP_1);
      if (pixel == Pixel::kGreyAlpha16) {
        png_set_expand_16(png_);
        png_set_rgb_to_gray_fixed(png_, PNG_ERROR_ACTION_NONE, 29900, 58700);
        png_set_add_alpha(png_, 0xffff, PNG_FILLER_AFTER);
      } else {
        png_set_expand(png_);
        png_set_scale_16(png_);
        png_set_gray_to_rgb(png_);
        png_set_strip_alpha(png_);
      }
      png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const std::int64_t width = png_get_image_width(png_, info_);
    const std::int64_t height = png_get_image_height(png_, info_);
    if (width * height > kMaxPixels) {
      throw std::runtime_error(std::to_string(width) + " x " + std::to_string(height) +
                               " pixels are more than the limit of " + std::to_string(kMaxPixels));
    }
    return {.width = width, .height = height};
  }

  void read_rows(png_byte* bytes) {
    std::vector<png_byte*> rows(png_get_image_height(png_, info_));
    for (std::size_t y = 0; y < rows.size(); ++y)
      rows[y] = bytes + y * png_get_rowbytes(png_, info_);
    guarded([&] {
      png_read_image(png_, rows.data());
      png_read_end(png_, nullptr);
    });
  }

 private:
  static void keep_error(png_struct* png, const char* message) {
    *static_cast<std::string*>(png_get_error_ptr(png)) = message;
    png_longjmp(png, 1);
  }
  static void ignore_warning(png_struct* /*png*/, const char* /*message*/) {}

  // libpng reports an error by jumping back here, so `calls` must own nothing.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
      throw std::runtime_error(std::feof(file_) != 0 ? "the file is truncated"
                                                     : "the file is damaged (" + error_ + ")");
    }
    calls();
  }

  std::FILE* file_;
  std::string error_;
  png_struct* png_ = nullptr;
  png_info* info_ = nullptr;
};

Image decode(std::FILE* file) {
  Decoder decoder(file);
  const auto [width, height] = decoder.read_header(Pixel::kGreyAlpha16);
  const std::int64_t count = width * height;

  // A pixel takes four bytes before and after, so the brightness is converted in place.
  Image image = {.brightness = tessera::empty({1, 1, height, width})};
  auto* const brightness = image.brightness.data<float>();
  auto* const bytes = static_cast<png_byte*>(image.brightness.data_ptr());
  decoder.read_rows(bytes);

  const auto sample = [&](std::int64_t at) {
    return static_cast<float>(bytes[at] << 8 | bytes[at + 1]) / 0xffff;
  };
  bool opaque = true;
  for (std::int64_t i = 0; i < count && opaque; ++i)
    opaque = (bytes[4 * i + 2] & bytes[4 * i + 3]) == 0xff;
  if (opaque) {
    for (std::int64_t i = 0; i < count; ++i) brightness[i] = sample(4 * i);
    return image;
  }
  image.opacity = tessera::empty(image.brightness.sizes());
  auto* const opacity = image.opacity.data<float>();
  for (std::int64_t i = 0; i < count; ++i) {
    opacity[i] = sample(4 * i + 2);
    brightness[i] = sample(4 * i) * opacity[i];
  }
  return image;
}

tessera::Tensor decode_rgb(std::FILE* file) {
  Decoder decoder(file);
  const auto [width, height] = decoder.read_header(Pixel::kRgb8);
  tessera::Tensor pixels = tessera::empty({height, width, 3}, {.dtype = tessera::DType::kUInt8});
  decoder.read_rows(pixels.data<png_byte>());
  return pixels;
}

template <typename Decoded>
Decoded read(const fs::path& path, Decoded (*decode_file)(std::FILE*)) {
  try {
    const File file(std::fopen(path.c_str(), "rb"));
    if (!file) throw system_failure();
    return decode_file(file.get());
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot read " + path.string() + ": " + error.what());
  }
}

void encode(const tessera::Tensor& picture, const fs::path& path) {
  const std::int64_t count = picture.numel() / 3;
  const float* const planes = picture.data<float>();
  std::vector<png_byte> pixels(3 * count);
  for (std::int64_t i = 0; i < count; ++i) {
    for (int channel = 0; channel < 3; ++channel) {
      // Each of the 256 values gets an equal share of [0, 1].
      pixels[3 * i + channel] = static_cast<png_byte>(planes[channel * count + i] * 255.999F);
    }
  }
  png_image header = {};
  header.version = PNG_IMAGE_VERSION;
  header.width = picture.size(3);
  header.height = picture.size(2);
  header.format = PNG_FORMAT_RGB;
  header.flags = PNG_IMAGE_FLAG_FAST;

  File file(std::fopen(path.c_str(), "wb"));
  if (!file || png_image_write_to_stdio(&header, file.get(), 0, pixels.data(), 0, nullptr) == 0 ||
      std::fclose(file.release()) != 0) {
    throw system_failure();
  }
}

// The file that `path` names in the end, which need not exist.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;  // as many as Linux follows
  std::error_code missing;
  for (int links = 0; fs::is_symlink(path, missing); ++links) {
    if (links == kMaxLinks) throw std::runtime_error(std::generic_category().message(ELOOP));
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

Image read_png(const fs::path& path) { return read(path, decode); }

tessera::Tensor read_png_rgb(const fs::path& path) { return read(path, decode_rgb); }

void write_png(const fs::path& path, const tessera::Tensor& picture) {
  std::error_code ignored;
  fs::path temporary;
  try {
    if (fs::is_other(path, ignored)) return encode(picture, path);  // a device or a pipe
    const fs::path target = follow_links(path);
    temporary = target.string() + "." + std::to_string(getpid()) + ".tmp";
    encode(picture, temporary);
    if (std::rename(temporary.c_str(), target.c_str()) != 0) throw system_failure();
  } catch (const std::runtime_error& error) {
    fs::remove(temporary, ignored);
    throw std::runtime_error("cannot write " + path.string() + ": " + error.what());
  }
}

}  // namespace alignment
