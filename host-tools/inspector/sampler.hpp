// Samples a session: copies the words that a view needs, all of one step. The run waits meanwhile, so the
// decoding is left to the server's threads.
#pragma once

#include <deque>
#include <ranvier/session.hpp>

#include "image/gather.hpp"
#include "inspector/fan_out.hpp"
#include "inspector/view.hpp"

namespace ranvier::inspector {

constexpr std::uint32_t most_cells = 256;  // along each side of a heat map

// The spikes of consecutive steps: for each group, a list as Probe::Form::events gives it.
struct Burst {
  std::uint64_t first_step = 0;
  std::uint64_t steps = 0;
  std::vector<Tensor> events;
};

// A connection's words at the step that a browser marked.
struct Mark {
  std::uint32_t number = 0;
  const core::Connection* connection = nullptr;
  Gather gather;
};

// The raw words of one frame.
struct Frame {
  struct Part {
    Excerpt excerpt;
    std::size_t at;  // in the gather
  };

  Image image;
  View view;
  Gather gather = {};
  std::optional<Part> heat = {};
  std::uint32_t sampled_sources = 0;
  std::optional<Part> pictures = {};
  std::optional<Part> synapse = {};
  std::map<std::uint32_t, std::size_t> variables = {};  // where each lies in the gather
  std::vector<float> reals = {};                        // of an operator's field
  std::string absence = {};                             // or why it cannot be read
  std::shared_ptr<const Mark> mark = {};
  std::deque<std::shared_ptr<const Burst>> bursts = {};
  std::shared_ptr<const std::vector<FanOut>> fan_outs = {};  // of each connection, if the view shows rates
  std::map<std::uint32_t, Part> rewired = {};                // and the slots of each that rewires
  std::optional<CurvePart> variable_curve = {};
  std::optional<CurvePart> synapse_curve = {};
};

class Sampler {
 public:
  explicit Sampler(const Subject& subject);

  // `columns` is how many sources to sample, if the view has too many to read.
  std::shared_ptr<Frame> sample(const View& view, std::uint32_t columns);

  // While this is on, the session's slices record every spike. Otherwise a frame has only its own step's.
  void record_spikes(bool is_on);
  [[nodiscard]] bool is_recording() const { return is_recording_; }
  // How many steps of spikes to record before each frame.
  [[nodiscard]] std::uint64_t burst_steps() const { return burst_steps_; }
  // Removes the sampler's own probes from a slice's recordings, and keeps their spikes.
  void take_spikes(std::span<Recordings> slice);
  // Drops the spikes and the marks, which are of another member of the batch.
  void forget();

 private:
  void add_field(Frame& frame, std::uint32_t columns) const;
  void add_variables(Frame& frame) const;
  void add_fan_outs(Frame& frame);
  void read_reals(Frame& frame) const;
  std::shared_ptr<const Mark> find_mark(const View& view);
  void keep(Burst burst);

  const Subject& subject_;
  const core::ImageView& image_;
  std::vector<Probe> probes_;
  bool is_recording_ = false;
  std::uint64_t longest_burst_ = 1;
  std::uint64_t burst_steps_ = 1;
  std::deque<std::shared_ptr<const Burst>> bursts_;
  std::deque<std::shared_ptr<const Mark>> marks_;
  std::shared_ptr<const std::vector<FanOut>> fan_outs_;
};

}  // namespace ranvier::inspector
