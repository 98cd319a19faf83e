#include "loader/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <ranvier/plugins.hpp>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier {

namespace fs = std::filesystem;

// Resolved at start-up, since libranvier.so may have been loaded by a relative path and the program may
// change folder.
static const fs::path own_folder = fs::canonical(boost::dll::this_line_location()).parent_path();

namespace {

constexpr std::string_view survived = "ok";
int report_end = -1;  // the pipe on which try_loading's child reports

[[noreturn]] void end_with(std::string_view report) {
  _exit(write(report_end, report.data(), report.size()) < 0 ? 1 : 0);
}

[[noreturn]] void report_loading(const fs::path& library, int pipe_end) noexcept {
  report_end = pipe_end;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(open("/dev/null", O_WRONLY), stream);
  std::set_terminate([] {
    try {
      call_plugin([] {
        if (std::current_exception()) throw;
      });
    } catch (const InputError& error) {
      end_with(error.what());
    }
    _exit(1);
  });
  // Through a pointer, since the compiler takes dlopen not to throw.
  void* (*volatile load)(const char*, int) = &dlopen;
  load(library.c_str(), RTLD_NOW);
  end_with(survived);
}

}  // namespace

fs::path home_folder() { return own_folder; }

std::shared_ptr<void> load_entry(const fs::path& library, const char* symbol, std::uint32_t abi,
                                 std::uint32_t least_size) {
  struct Preamble {
    std::uint32_t abi;
    std::uint32_t size;
  };
  note_input(library);
  const auto loaded = std::make_shared<boost::dll::shared_library>();
  std::error_code failed;
  loaded->load(fs::absolute(library), failed, boost::dll::load_mode::rtld_now);
  if (failed) {
    const char* said = dlerror();
    const std::string cause = said != nullptr ? said : failed.message();
    // The dynamic linker names a missing library without a path.
    const bool lacks_cuda = cause.starts_with("libnvrtc.so") || cause.starts_with("libcublas") ||
                            cause.starts_with("libcufft.so");
    refuse(
        "it cannot be loaded: {}{}", cause,
        lacks_cuda ? "; pip install 'ranvier[cuda]' brings that library, and so does the CUDA Toolkit" : "");
  }
  if (!loaded->has(symbol)) throw MissingEntry(fmt::format("it does not export the symbol {}", symbol));
  auto& entry = loaded->get<Preamble>(symbol);
  if (entry.abi != abi) {
    refuse("it was built for ABI version {}, and this release has version {}", entry.abi, abi);
  }
  if (entry.size < least_size) {
    refuse("its entry has {} bytes, and needs at least {}", entry.size, least_size);
  }
  return {loaded, &entry};
}

bool exports_symbol(const fs::path& library, const char* symbol) {
  std::error_code failed;
  const boost::dll::shared_library loaded(fs::absolute(library), failed, boost::dll::load_mode::rtld_now);
  return !failed && loaded.has(symbol);
}

void try_loading(const fs::path& library) {
  const fs::path path = fs::absolute(library);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) refuse("it cannot be tried: {}", std::strerror(errno));
  const pid_t child = fork();
  if (child == 0) report_loading(path, ends[1]);
  const int error = errno;
  close(ends[1]);
  std::string report(PIPE_BUF, 0);
  const ssize_t length = TEMP_FAILURE_RETRY(read(ends[0], report.data(), report.size()));
  close(ends[0]);
  if (child < 0) refuse("it cannot be tried: {}", std::strerror(error));
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (length <= 0) refuse("it crashed while it was being loaded");
  report.resize(length);
  if (report != survived) refuse("{}", report);
}

}  // namespace ranvier
