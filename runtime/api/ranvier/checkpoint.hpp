// A network's whole state after some step. It does not depend on the core map, so it loads on any device and
// profile.
#pragma once

#include <ranvier/image.hpp>

namespace ranvier {

// Made by Session::checkpoint, and cheap to copy.
class Checkpoint {
 public:
  static Checkpoint load(const std::filesystem::path& file);
  // Tells a checkpoint, even a damaged one, from other files by its content.
  static bool is_checkpoint(const std::filesystem::path& file);
  // An earlier file of that name stays whole until this one is on the disk.
  void save(const std::filesystem::path& file) const;

  [[nodiscard]] std::uint64_t steps_done() const;
  // Refuses an image of another network, and names the first difference. Probes and profiles may differ.
  void check(const Image& image) const;
  // Returns a copy of `image` that starts from this checkpoint whenever it is loaded or booted.
  [[nodiscard]] Image stored_in(const Image& image) const;

  // For the runtime's own use.
  struct Contents;
  explicit Checkpoint(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}
  [[nodiscard]] const Contents& contents() const { return *contents_; }

 private:
  std::shared_ptr<const Contents> contents_;
};

}  // namespace ranvier
