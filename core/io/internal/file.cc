#include "tessera/core/io/internal/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/parallel.h"

namespace tessera::internal {
namespace {

// One huge page, so that two threads never wait for the same fault.
constexpr std::int64_t kReadGrainBytes = 2 << 20;

constexpr mode_t kNewFileMode = 0666;  // before the umask
constexpr mode_t kPermissionBits = 0777;

constexpr int kMaxLinks = 40;  // as many as Linux follows

constinit std::atomic<std::int64_t> next_temporary = 0;

[[noreturn]] void fail_to(const char* action, int error = errno) {
  fail("cannot ", action, ": ", std::generic_category().message(error));
}

const char* why_irregular(mode_t mode) {
  return S_ISDIR(mode) ? "this is a folder, not a file" : "this is not a regular file";
}

// Where opening `path` would put a file. `weakly_canonical` alone stops at a link to nothing.
std::filesystem::path follow_links(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path target = std::filesystem::absolute(path, error);
  for (int links = 0; !error && links <= kMaxLinks; ++links) {
    target = std::filesystem::weakly_canonical(target, error);
    if (error) break;
    std::error_code missing;
    if (!std::filesystem::is_symlink(target, missing)) return target;
    target = target.parent_path() / std::filesystem::read_symlink(target, error);
  }
  fail_to("create it", error ? error.value() : ELOOP);
}

// Makes a rename last. Not every file system can, and the file is complete either way.
void sync_folder_of(const std::filesystem::path& path) {
  const int folder = ::open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_to("open it");
  struct stat status = {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail(why_irregular(status.st_mode));
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(void* to, std::int64_t offset, std::int64_t bytes) const {
  parallel_for(bytes, kReadGrainBytes, [&](std::int64_t begin, std::int64_t end) {
    while (begin < end) {
      const ssize_t count =
          ::pread(descriptor_, static_cast<char*>(to) + begin, end - begin, offset + begin);
      if (count < 0 && errno != EINTR) fail_to("read it");
      check(count != 0, "the file was truncated while it was being read");
      begin += std::max<ssize_t>(count, 0);
    }
  });
}

std::string InputFile::text(std::int64_t offset, std::int64_t bytes) const {
  std::string result(std::max<std::int64_t>(0, std::min(bytes, size_ - offset)), '\0');
  read(result.data(), offset, std::ssize(result));
  return result;
}

OutputFile::OutputFile(const std::filesystem::path& path) : target_(follow_links(path)) {
  struct stat old = {};
  const bool replaces = ::stat(target_.c_str(), &old) == 0;
  check(!replaces || S_ISREG(old.st_mode), why_irregular(old.st_mode));

  // A private file is private from the start: whoever opened it meanwhile could go on to read it.
  const mode_t mode = replaces ? old.st_mode & kPermissionBits : kNewFileMode;
  // The name does not contain the target's, which may be as long as a name can be.
  while (descriptor_ < 0) {
    temporary_ = target_.parent_path() /
                 concat(".tessera-", ::getpid(), "-", next_temporary.fetch_add(1), ".tmp");
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ < 0 && errno != EEXIST) fail_to("create it");
  }
  if (replaces) ::fchmod(descriptor_, mode);  // undoes the umask
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write it");
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void OutputFile::commit() {
  if (::fsync(descriptor_) != 0) fail_to("write it");
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_to("write it");
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("put it in place");
  temporary_.clear();
  sync_folder_of(target_);
}

}  // namespace tessera::internal
