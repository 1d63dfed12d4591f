#include "tessera/cuda/host/nvrtc/host_compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <vector>

#include "tessera/cuda/host/report.h"
#include "tessera/cuda/kernels/functor_source.h"

namespace tessera::internal {
extern const cuda::SourceFile kStandInFiles[];
}  // namespace tessera::internal

namespace cuda_stand_in {
namespace {

using Path = std::filesystem::path;
using Words = std::vector<std::string>;

// What NVRTC declares by itself, and the standard headers that a program may supply.
constexpr const char* kPrelude = R"(#include <cuda_runtime.h>
#include <bit>
#include <cstdint>
#define __CUDACC_RTC__

namespace cuda_stand_in {

void resume_thread();

template <typename... Parameters>
Kernel kernel_of(void (*kernel)(Parameters...)) {
  Kernel erased = erase(kernel);
  erased.call = [](Kernel::Entry entry, void* const* arguments) {
    resume_thread();
    Signature<std::index_sequence_for<Parameters...>, Parameters...>::call(entry, arguments);
  };
  return erased;
}

}  // namespace cuda_stand_in

#define TESSERA_EXPORT_KERNEL(symbol, ...)                                      \
  extern "C" [[gnu::visibility("default")]] cuda_stand_in::Kernel symbol() { \
    return cuda_stand_in::kernel_of(__VA_ARGS__);                               \
  }
)";

void write_file(const Path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path) << text << std::flush)) die("cannot write " + path.string());
}

std::string compiler() {
  const char* const toolchain = std::getenv("TESSERA_TOOLCHAIN");
  return toolchain ? toolchain + std::string("/bin/x86_64-conda-linux-gnu-g++") : "g++";
}

// Returns whether the command succeeded. What it prints goes to `log`.
bool run(Words command, const Path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) die("cannot run " + command[0] + ": " + std::generic_category().message(error));
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

std::string read_file(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// A temporary folder with what all kernels share: the prelude, precompiled, and the runtime.
class Workshop {
 public:
  Workshop() {
    const char* const of_test = std::getenv("TEST_TMPDIR");
    std::string name =
        (of_test ? of_test : std::filesystem::temp_directory_path()) / "nvrtc-XXXXXX";
    if (!mkdtemp(name.data())) die("cannot make " + name);
    root_ = name;
    for (const auto* file = tessera::internal::kStandInFiles; file->path; ++file) {
      write_file(root_ / file->path, file->text);
    }
    write_file(root_ / "prelude.h", kPrelude);
    prepare({"-xc++-header", "-c", root_ / "prelude.h", "-o", root_ / "prelude.h.gch"});
    prepare({"-fno-sanitize=all", "-w", "-c", root_ / "tessera/cuda/host/nvrtc/module_runtime.h",
             "-o", root_ / "runtime.o"});
  }

  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  ~Workshop() {
    std::error_code ignored;
    if (getpid() == owner_) std::filesystem::remove_all(root_, ignored);
  }

  HostObject compile(const Compilation& compilation) {
    const Path folder = root_ / std::to_string(next_number_++);
    for (const auto& [path, text] : compilation.headers) write_file(folder / path, text);
    std::string source = compilation.source;
    for (std::size_t i = 0; i < compilation.kernels.size(); ++i) {
      source += "\nTESSERA_EXPORT_KERNEL(" + kernel_symbol(i) + ", " + compilation.kernels[i] + ")";
    }
    write_file(folder / "kernels.cu", source);
    const Path object = folder.string() + ".so";
    const bool has_compiled =
        run(command({"-include", root_ / "prelude.h", "-idirafter", folder, folder / "kernels.cu",
                     "-xnone", root_ / "runtime.o", "-shared", "-nostdlib", "-lm", "-o", object}),
            folder / "log");
    HostObject result = {has_compiled ? object.string() : "", read_file(folder / "log")};
    std::filesystem::remove_all(folder);
    return result;
  }

 private:
  Words command(const Words& rest) const {
    Words words = {compiler(), TESSERA_STAND_IN_OPTIONS,
                   "-fPIC",    "-fvisibility=hidden",
                   "-pipe",    "-fno-exceptions",
                   "-isystem", root_ / "tessera/cuda/host/include",
                   "-I",       root_};
    // A precompiled header must come first, and this one is part of it.
    std::erase(words, "-include");
    std::erase(words, "cuda_runtime.h");
    words.insert(words.end(), rest.begin(), rest.end());
    return words;
  }

  void prepare(const Words& rest) const {
    if (!run(command(rest), root_ / "log")) die(read_file(root_ / "log"));
  }

  Path root_;
  pid_t owner_ = getpid();
  std::atomic<int> next_number_ = 0;
};

}  // namespace

HostObject compile_for_host(const Compilation& compilation) {
  static Workshop workshop;
  return workshop.compile(compilation);
}

std::string kernel_symbol(std::size_t number) { return "kernel_" + std::to_string(number); }

}  // namespace cuda_stand_in
