// A session's operators. Their state is the host's, so it is lost if a board moves on without this session.
#pragma once

#include "image/symbols.hpp"
#include "operators/schedule.hpp"

namespace ranvier {

class Operation {
 public:
  // The operators start from the image's state.
  Operation(const Image& image, const Plugins& plugins, const std::filesystem::path& home,
            const std::string& device);

  // Call this before each slice. It catches up with what else has changed the cores.
  void prepare(const Session& session);
  void note_slice(std::uint64_t done) { done_ = done; }

  // `done` is the cores' step. Both refuse if the operators are at another step.
  [[nodiscard]] Tensor read(const Symbol& symbol, core::Range rows, std::uint64_t done) const;
  [[nodiscard]] std::string save(std::uint64_t done) const;

  void write(const Symbol& symbol, core::Range rows, const Tensor& values) const;
  void restore(std::string_view state, std::uint64_t done);
  void reset();

  operators::Schedule schedule;

 private:
  void require_step(std::uint64_t done) const;

  const OperatorGraph& graph_;
  std::uint64_t done_;
  bool knows_spikes_ = false;
};

}  // namespace ranvier
