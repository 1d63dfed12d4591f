// Usage: run_once PROGRAM [ARGUMENT...]
//
// Runs a program, then prints a last line with its seconds from start to exit and its peak resident
// bytes. Linux counts the memory of the process that started a program towards that peak, so a
// large one, such as Python, cannot take the measurement itself.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: run_once PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) execv(argv[1], argv + 1);
  if (child <= 0) {
    std::perror(argv[1]);
    return 2;
  }
  int status = 0;
  rusage usage = {};
  wait4(child, &status, 0, &usage);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("\n%.9f %ld\n", elapsed.count(), usage.ru_maxrss * 1024);
  return status == 0 ? 0 : 1;
}
