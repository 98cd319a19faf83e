// What libFuzzer and the seeded pass both drive. A target mends the checksums of its input, so that damage
// reaches what lies behind them.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "support/harness.hpp"

namespace test::fuzz {

using Samples = std::vector<std::string>;

struct Target {
  const char* name;
  Samples (*samples)();  // all of which are accepted
  // Returns whether the input was accepted. Any failure but a refusal is a finding.
  bool (*run)(std::string_view input);
  int seeded_rounds;
};

extern const Target answers, checkpoints, frames, images, npy, rules, store, text;
inline const std::array all_targets{&answers, &checkpoints, &frames, &images, &npy, &rules, &store, &text};

// Small images that use every table between them. Only the last has operators.
std::vector<Image> sample_images(const BoardProfile& board);
// The bytes, cut or padded to the length that their header gives, with the right checksums.
std::vector<std::uint64_t> mended_image(std::string_view bytes);
// Whether a few steps take little time and memory. The limits allow much more.
bool is_modest(const Image& image);
// Takes steps with every input fed, and reads whatever has a name.
std::vector<Tensor> exercise(Session& session);

inline std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class Action>
bool accepts(Action action) {
  try {
    action();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// For readers that take a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("input", MFD_CLOEXEC)) {
    REQUIRE(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes));
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

}  // namespace test::fuzz
