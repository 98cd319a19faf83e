#include "mpi/world.hpp"

#include <fmt/format.h>
#include <ranvier/abi/driver.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace ranvier::mpi {
namespace {

constexpr std::size_t shm_area_words = 1 << 14;
constexpr std::size_t longest_part = 1 << 30;  // of a message, since MPI counts in ints

}  // namespace

World::World() {
  MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
  MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(ranks_, &rank);
  MPI_Comm_size(ranks_, &size);
  rank_ = rank;
  size_ = size;

  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &rank);
  MPI_Comm_size(host, &size);
  rank_on_host_ = rank;
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  MPI_Allreduce(MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BOR, host);
  is_oversubscribed_ = size > CPU_COUNT(&allowed);
  MPI_Comm_free(&host);

  const char* choice = std::getenv("RANVIER_MPI_SHARED_MEMORY");
  std::array<uint64_t, 1> vetoes{static_cast<uint32_t>(size) != size_ ||
                                 (choice != nullptr && std::string_view(choice) == "0")};
  all_reduce_sum(vetoes);
  if (vetoes[0] == 0 && size_ > 1) share_memory();
}

World::~World() {
  if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
  MPI_Comm_free(&ranks_);
}

// Rank 0 allocates the whole window, with padding so that it can start on a cache line.
void World::share_memory() {
  constexpr std::size_t line = 128;
  MPI_Aint bytes = rank_ == 0 ? static_cast<MPI_Aint>(size_ * shm_area_words * 8 + line) : 0;
  int unit = 1;
  char* first = nullptr;
  MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, ranks_, static_cast<void*>(&first), &window_);
  MPI_Win_shared_query(window_, 0, &bytes, &unit, static_cast<void*>(&first));
  shm_ = reinterpret_cast<uint64_t*>(first + -reinterpret_cast<std::uintptr_t>(first) % line);
  std::ranges::fill(shm_area(rank_), 0);
  MPI_Barrier(ranks_);
}

std::span<uint64_t> World::shm_area(uint32_t rank) const {
  if (shm_ == nullptr) return {};
  return {shm_ + rank * shm_area_words, shm_area_words};
}

// Spins, and then sleeps for an eighth of the wait so far. It never yields, since the scheduler would then
// give any busy program a whole time slice.
void World::await(const std::function<bool()>& is_done) const {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  constexpr int tries = 8;  // each poll advances an MPI collective by one round
  for (Clock::time_point start;;) {
    for (int i = 0; i < tries; ++i) {
      if (is_done()) return;
#ifdef __x86_64__
      __builtin_ia32_pause();  // spinning without it slows a rank on the core's other hardware thread
#endif
    }
    if (start == Clock::time_point()) start = Clock::now();
    const Clock::duration waited = Clock::now() - start;
    if (is_oversubscribed_ || waited > 300us)
      std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 8, 1us, 2ms));
  }
}

void World::await(std::span<MPI_Request> requests) const {
  await([&] {
    int are_done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &are_done, MPI_STATUSES_IGNORE);
    return are_done != 0;
  });
}

// A long message goes in parts, and ends with the first part that is shorter than longest_part.
void World::send(uint32_t to, std::string_view message, std::vector<MPI_Request>& requests) const {
  for (std::size_t at = 0; at <= message.size(); at += longest_part) {
    const std::string_view part = message.substr(at, longest_part);
    MPI_Isend(part.data(), static_cast<int>(part.size()), MPI_BYTE, static_cast<int>(to), 0, ranks_,
              &requests.emplace_back());
  }
}

std::string World::receive(uint32_t from) const {
  std::string message;
  for (int length = longest_part; length == longest_part;) {
    MPI_Status status;
    await([&] {
      int has_come = 0;
      MPI_Iprobe(static_cast<int>(from), 0, ranks_, &has_come, &status);
      return has_come != 0;
    });
    MPI_Get_count(&status, MPI_BYTE, &length);
    const std::size_t at = message.size();
    message.resize(at + length);
    std::array<MPI_Request, 1> request{};
    MPI_Irecv(message.data() + at, length, MPI_BYTE, static_cast<int>(from), 0, ranks_, request.data());
    await(request);
  }
  return message;
}

void World::all_reduce_sum(std::span<uint64_t> numbers) const {
  std::array<MPI_Request, 1> request{};
  MPI_Iallreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_UINT64_T, MPI_SUM,
                 ranks_, request.data());
  await(request);
}

void World::run_jointly(const std::function<void()>& work) const {
  JointFailure failure;
  try {
    work();
  } catch (const std::exception&) {
    failure.cause = std::current_exception();
  }
  std::array<uint64_t, 1> failures{failure.cause != nullptr};
  all_reduce_sum(failures);
  if (failures[0] != 0) throw JointFailure(failure);
}

void World::abort(const char* cause) const {
  fmt::print(stderr, "error: mpi: rank {}: {}\n", rank_, cause);
  MPI_Abort(ranks_, RANVIER_DEVICE_FAILED);
  std::abort();
}

}  // namespace ranvier::mpi
