#include "mpi/job.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <set>
#include <utility>

#include "support/guard.hpp"
#include "support/launcher.hpp"
#include "support/text.hpp"

namespace ranvier::mpi {
namespace {

Job* joined = nullptr;  // until MPI is finalized

// mpirun passes a signal to every rank. The other ranks stay alive for a few seconds more, since rank 0 needs
// them to save a checkpoint and end cleanly.
void delay_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) {
    constexpr unsigned grace_seconds = 5;
    alarm(grace_seconds);
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  for (const int signal : {SIGHUP, SIGUSR1, SIGUSR2}) {
    struct sigaction present{};
    sigaction(signal, nullptr, &present);
    if (present.sa_handler == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}

bool query_flag(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

// Under a launcher that this MPI does not know, each process becomes a job of one rank, and would run the
// whole network into the same files.
void require_own_launcher() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::optional<LaunchSize> launch = launch_of_several();
  if (ranks > 1 || !launch) return;
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  const std::string_view library(version.data());
  refuse(
      "the launcher started {} processes ({}), but MPI sees only 1 rank, so each would run the whole "
      "network; use the mpirun of the MPI that Ranvier was built with: {}",
      launch->processes, launch->variable, library.substr(0, library.find_first_of(",\n")));
}

}  // namespace

void Job::join(const ranvier_wirer& wirer) {
  static std::mutex alone;
  const std::scoped_lock lock(alone);
  if (joined != nullptr) return;
  if (query_flag(&MPI_Finalized)) throw DeviceError("the program has finalized MPI");
  const bool starts_mpi = !query_flag(&MPI_Initialized);
  int provided = 0;
  if (starts_mpi) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    std::atexit([] {
      if (!query_flag(&MPI_Finalized)) MPI_Finalize();
    });
  }
  require_own_launcher();
  joined = new Job(wirer);
  if (joined->links_.world.rank() != 0) {
    delay_signals();
    joined->serve();
    delete joined;
    MPI_Finalize();
    std::fflush(nullptr);
    std::_Exit(0);
  }
  // MPI_Finalize deletes the attributes of MPI_COMM_SELF while messages still work. This attribute's
  // destructor therefore dismisses the other ranks, whoever finalizes.
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, &leave, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

int Job::leave(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  const ErrorSink errors;
  return guarded(errors.listener, [&] {
    joined->ask_all(0, RequestKind::quit, "", errors.listener);
    delete std::exchange(joined, nullptr);
  });
}

Job& Job::current() {
  if (joined == nullptr) throw DeviceError("this program is not among the ranks");
  return *joined;
}

RankServer& Job::server(uint64_t device) {
  const std::scoped_lock lock(mutex_);
  return servers_.try_emplace(device, links_, wirer_).first->second;
}

std::string Job::answer(uint64_t device, RequestKind what, std::string_view request) {
  std::string found = server(device).answer(what, {request, "a request is damaged"});
  if (what == RequestKind::close) servers_.erase(device);
  return found;
}

void Job::serve() {
  for (RequestKind what = RequestKind::open; what != RequestKind::quit;) {
    const std::string head = links_.world.receive(0);
    Unpacker numbers(head, "a request is damaged");
    const uint64_t device = numbers.number();
    what = static_cast<RequestKind>(numbers.number());
    const std::string found = answer(device, what, links_.world.receive(0));
    std::vector<MPI_Request> sent;
    links_.world.send(0, found, sent);
    links_.world.await(sent);
  }
}

std::map<uint32_t, std::string> Job::ask(uint64_t device, RequestKind what, const Requests& requests,
                                         const ranvier_listener& listener) {
  const std::scoped_lock lock(mutex_);
  BytePacker head;
  head.number(device);
  head.number(static_cast<uint64_t>(what));
  std::map<uint32_t, std::string> answers;
  try {
    std::vector<MPI_Request> sent;
    for (const auto& [rank, request] : requests) {
      if (rank == 0) continue;
      links_.world.send(rank, head.bytes, sent);
      links_.world.send(rank, request, sent);
    }
    links_.world.await(sent);
    for (const auto& [rank, request] : requests)
      answers[rank] = rank == 0 ? answer(device, what, request) : links_.world.receive(rank);
  } catch (const std::bad_alloc&) {
    links_.world.abort("there is not enough memory for the ranks' answers");
  }

  std::set<std::string> warnings;
  for (auto& [rank, text] : answers) {
    Unpacker parts(text, "an answer is damaged");
    const auto status = static_cast<int32_t>(parts.number());
    const std::string cause = parts.text();
    if (status != RANVIER_OK && !cause.empty()) {
      const std::string message = rank == 0 ? cause : fmt::format("{} (on rank {})", cause, rank);
      status == RANVIER_BAD_INPUT ? throw InputError(message) : throw DeviceError(message);
    }
    for (uint64_t left = parts.number(); left != 0; --left) warnings.insert(parts.text());
    text.erase(0, text.size() - parts.left());
  }
  for (const std::string& warning : warnings)
    listener.log(listener.context, RANVIER_LOG_WARNING, warning.c_str());
  return answers;
}

std::map<uint32_t, std::string> Job::ask_all(uint64_t device, RequestKind what, std::string_view request,
                                             const ranvier_listener& listener) {
  Requests requests;
  for (uint32_t rank = 0; rank < ranks(); ++rank) requests[rank] = request;
  return ask(device, what, requests, listener);
}

}  // namespace ranvier::mpi
