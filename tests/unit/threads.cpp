// The thread pool, and parallel_for on top of it.
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <stdexcept>
#include <string>

#include "support/parallel.hpp"
#include "support/thread_pool.hpp"

TEST_SUITE_BEGIN("threads");

TEST_CASE("a pool's members run at once, however their number changes") {
  ranvier::ThreadPool pool;
  for (const unsigned members : {1U, 5U, 2U, 1U, 7U, 3U}) {
    std::latch everyone(members);
    std::vector<int> calls(8);
    std::thread::id first;
    pool.run(members, [&](int member) {
      if (member == 0) first = std::this_thread::get_id();
      ++calls[member];
      everyone.arrive_and_wait();
    });
    CHECK(first == std::this_thread::get_id());
    for (unsigned i = 0; i < calls.size(); ++i) CHECK(calls[i] == (i < members ? 1 : 0));
  }
}

TEST_CASE("the lowest member's exception comes out, and the pool goes on working") {
  ranvier::ThreadPool pool;
  const auto fail = [](int member) {
    if (member >= 2) throw std::runtime_error(std::to_string(member));
  };
  CHECK_THROWS_WITH(pool.run(4, fail), "2");
  CHECK_NOTHROW(pool.run(4, [](int) {}));
}

TEST_CASE("parallel loops may be nested") {
  std::atomic<std::uint32_t> sum = 0;
  ranvier::parallel_for(6, 3, [&](std::uint32_t row) {
    ranvier::parallel_for(10, 3, [&](std::uint32_t column) { sum += row * 10 + column; });
  });
  CHECK(sum == 59 * 60 / 2);
}

#ifdef __SANITIZE_THREAD__
constexpr bool threads_after_fork = false;  // ThreadSanitizer ends a child that starts threads
#else
constexpr bool threads_after_fork = true;
#endif
TEST_CASE("the child of a fork can use its parent's pool" * doctest::skip(!threads_after_fork)) {
  ranvier::ThreadPool pool;
  std::atomic<int> calls = 0;
  const auto count = [&](int) { ++calls; };
  pool.run(3, count);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    pool.run(3, count);
    _exit(calls);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 6);
}

TEST_SUITE_END();
