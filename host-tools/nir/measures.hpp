// NeuroBench's measures of a session's network: those of its image, and those of the samples that it runs.
#pragma once

#include "feeder.hpp"

namespace ranvier::nir {

Topology topology_of(const Report& report);

// While this object lives, the session has a probe on the spikes of each layer, unless activity is not
// measured.
class Meter {
 public:
  Meter(Session& session, const Ports& ports, std::optional<bool> measures_activity);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // The depth of the deepest watched layer.
  [[nodiscard]] std::uint64_t depth() const;
  void add(const Feeder::Slice& slice);
  // Commits the slices since the last call, so that a sample that is cut short is never counted.
  void end_sample(std::uint64_t rows);
  // Forgets those slices instead.
  void drop_samples() { running_ = ended_; }
  [[nodiscard]] Measures measures() const;

 private:
  struct Outgoing {
    std::vector<std::uint32_t> fan_out;  // the weights that are not 0, by source neuron
    bool is_graded = false;
    bool is_recurrent = false;
  };

  struct Watched {
    std::string name;
    std::string probe;
    std::uint64_t size = 0;
    std::uint64_t depth = 0;
    bool is_spiking = false;
    double unit = 1;  // the payload that stands for 1.0; 0 if its payloads are never binary
    std::vector<Outgoing> outgoing = {};
  };

  struct Counts {
    std::uint64_t macs = 0;
    std::uint64_t acs = 0;
    std::vector<std::uint64_t> spikes;  // by watched layer
  };

  void survey(const Ports& ports);
  void add_layer(std::size_t index, const Feeder::Slice& slice);

  Session& session_;
  std::uint64_t period_;
  Measures fixed_;
  std::vector<Watched> watched_;  // empty unless activity is measured
  std::uint64_t dense_per_row_ = 0;
  std::uint64_t samples_ = 0;
  std::uint64_t rows_ = 0;
  Counts running_;
  Counts ended_;  // as `running_` was at the end of the last whole sample
};

}  // namespace ranvier::nir
