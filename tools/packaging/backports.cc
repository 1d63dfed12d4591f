// What GCC 14 calls and the libstdc++ of GCC 11 lacks, so that the SDK links with that. Both
// symbols are weak, and give way to those of a newer libstdc++ that is linked statically.

#include <cxxabi.h>

#include <exception>
#include <string>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 13
// GCC 13 moved this part of `replace` and `assign` into the shared library.
template void std::string::_M_replace_cold(char*, size_type, const char*, size_type, size_type);
#endif

// Since GCC 14, an exception that reaches the end of a noexcept function comes here.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the ABI's name.
extern "C" [[gnu::weak, noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);  // for the handler to report
  std::terminate();
}
