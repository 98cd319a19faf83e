#include "targets/cpu/native.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <vector>

#include "support/files.hpp"
#include "targets/code_cache.hpp"

namespace ranvier::kernels {
namespace {

namespace fs = std::filesystem;

constexpr const char* common_flags[] = {
    "-std=c++20",
    "-march=native",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-ffp-contract=off",  // a fused multiply-add rounds differently
    "-fno-math-errno",
    // g++ 12 may rewrite a loop's addresses to count from 0, take that for a null pointer, and drop the whole
    // call.
    "-fno-delete-null-pointer-checks",
    "-w",
#ifdef __x86_64__
    "-mprefer-vector-width=512",
#endif
#ifdef __SANITIZE_ADDRESS__
    "-Og",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    // Over a step's many temporaries these take eight times as long to compile, and it has no pointers to
    // them.
    "-fno-sanitize-address-use-after-scope",
    "-fno-sanitize=null,object-size,pointer-overflow",
#elif defined(__SANITIZE_THREAD__)
    "-Og",
    "-g1",
    "-fsanitize=thread",
#else
    "-O3",
#endif
};

// A new folder that only this user can enter, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() {
    const char* chosen = std::getenv("TMPDIR");
    std::string name = fs::path(chosen != nullptr && *chosen != 0 ? chosen : "/tmp") / "ranvier-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw CompilerError(fmt::format("{} cannot be made: {}", name, std::strerror(errno)));
    }
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path operator/(const char* name) const { return path_ / name; }

  void write(const char* name, const std::string& bytes) const {
    if (!(std::ofstream(path_ / name) << bytes << std::flush)) {
      throw DeviceError(
          fmt::format("{} cannot be written: {}", (path_ / name).string(), std::strerror(errno)));
    }
  }

 private:
  fs::path path_;
};

// A compiler may print pages of notes on templates before it comes to the cause.
std::string first_error(const std::string& log) {
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find("error: "); at != std::string::npos) return line.substr(at);
  }
  return log.empty() ? "it gave no cause" : log.substr(0, log.find('\n'));
}

// Returns what the compiler printed.
std::string run_compiler(const std::string& program, const std::vector<std::string>& arguments,
                         const ScratchFolder& scratch) {
  std::vector<const char*> words{program.c_str()};
  words.insert(words.end(), std::begin(common_flags), std::end(common_flags));
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);

  const fs::path log = scratch / "log";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr,
                                 const_cast<char* const*>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw CompilerError(
        fmt::format("the C++ compiler '{}' cannot be started: {}", program, std::strerror(error)));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) {
    throw CompilerError(
        fmt::format("the C++ compiler '{}' failed: {:.300}", program, first_error(read_file(log))));
  }
  return read_file(log);
}

std::shared_ptr<void> load(const fs::path& library, const char* function) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return nullptr;
  return {std::shared_ptr<void>(handle, &dlclose), dlsym(handle, function)};
}

}  // namespace

NativeCompiler::NativeCompiler() {
  const char* chosen = std::getenv("RANVIER_CXX");
  program_ = chosen != nullptr ? chosen : "c++";
  identity_ = run_compiler(program_, {"-E", "-dM", "-x", "c++", "/dev/null"}, ScratchFolder());
}

std::shared_ptr<void> NativeCompiler::build(const std::string& source, const char* function,
                                            bool has_floats) const {
  std::vector<std::string> flags{"-shared", "-nostdlib"};
  // A model in floats has long chains of dependent operations. On x86, g++ interleaves them only if asked,
  // which doubles the speed of Hodgkin-Huxley.
  if (has_floats && identity_.find("__clang__") == std::string::npos)
    flags.insert(flags.end(), {"-fschedule-insns", "-fsched-pressure", "-fno-tree-ter"});
  const CacheEntry cached(
      fmt::format("{} {}\n{}\n{}", fmt::join(common_flags, " "), fmt::join(flags, " "), identity_, source),
      ".so");
  const ScratchFolder scratch;
  const fs::path own_copy = scratch / "step.so";
  if (const std::optional<std::string> library = cached.read()) {
    scratch.write("step.so", *library);
  } else {
    scratch.write("step.cpp", source);
    flags.insert(flags.end(), {"-o", own_copy, scratch / "step.cpp"});
    run_compiler(program_, flags, scratch);
    if (!fs::exists(own_copy))
      throw CompilerError(fmt::format("the C++ compiler '{}' made nothing", program_));
    cached.write(read_file(own_copy));
  }
  // A library's file stays mapped, so running a copy keeps the session safe from later damage to the cache.
  if (auto built = load(own_copy, function)) return built;
  const char* text = dlerror();
  const std::string cause = text != nullptr ? text : function;
  // The scratch folder may be mounted noexec.
  if (auto built = cached.read() ? load(cached.file(), function) : nullptr) return built;
  std::error_code absent;
  fs::remove(cached.file(), absent);  // so that a mended compiler is asked again
  throw CompilerError("the generated code cannot be loaded: " + cause);
}

}  // namespace ranvier::kernels
