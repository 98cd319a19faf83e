// Says which synapses a connection has, from the keys of docs/reference/wiring.md.
#pragma once

#include <memory>

#include "compiler/distance_rule.hpp"
#include "compiler/synapse_table.hpp"

namespace ranvier::compiler {

// The random numbers of one key.
struct DrawKey {
  std::uint64_t stream;
  std::uint32_t purpose;
};

class WiringRule {
 public:
  using Parameters = std::span<const ranvier_parameter* const>;

  // Reads those of the rules' keys that the model's `parameters` leave to the host.
  WiringRule(const Keys& keys, Parameters parameters, const ConnectionEnd& from, const ConnectionEnd& to,
             DrawKey draws);

  // The targets of a source, which may lie in `room`. Safe to call from several threads at once.
  [[nodiscard]] std::span<const std::uint32_t> targets(std::uint32_t source,
                                                       std::vector<std::uint32_t>& room) const;
  // Whether every row is all targets, in order.
  [[nodiscard]] bool is_full() const { return kind_ == Kind::pairwise && probability_ == 1 && !avoids_self_; }
  [[nodiscard]] const Slice& sources() const { return from_.slice; }
  [[nodiscard]] const Slice& targets() const { return to_.slice; }

  // How long a list with a number for each synapse is, if the rule puts the synapses in an order.
  [[nodiscard]] std::optional<std::uint64_t> list_length() const { return list_length_; }
  // The place in such a list of a source's synapse, or nothing if its row is shorter.
  [[nodiscard]] std::optional<std::uint32_t> place_in_list(std::uint32_t source, std::uint64_t synapse) const;

  // [until `finish`] Null if the rule is another.
  [[nodiscard]] const SynapseTable* table() const { return table_.get(); }
  // [until `finish`] Reads the positions when it is first called. The result lives as long as the rule.
  const Geometry& geometry();
  [[nodiscard]] double longest_synapse();
  // Refuses what nothing has read, and frees the table.
  void finish();

 private:
  enum class Kind : std::uint8_t { pairwise, one_to_one, outdegree, distance, stored };

  [[nodiscard]] bool has(const char* key) const;
  [[nodiscard]] std::string chosen_key() const;
  void read_probability();
  void read_one_to_one();
  void read_distance();
  void read_degrees(const char* key, const ConnectionEnd& own, const ConnectionEnd& other);
  void store_indegree();
  void read_lists();
  void read_table();
  void store_list(std::span<const std::uint32_t> pre, std::span<const std::uint32_t> post);

  // The index at the other end that a neuron must not be joined to.
  [[nodiscard]] std::optional<std::uint32_t> barred(std::uint32_t index, const ConnectionEnd& own,
                                                    const ConnectionEnd& other) const;
  void draw_partners(std::uint32_t index, const ConnectionEnd& own, const ConnectionEnd& other,
                     std::vector<std::uint32_t>& out) const;

  Keys keys_;
  Parameters parameters_;
  ConnectionEnd from_;
  ConnectionEnd to_;
  DrawKey draws_;
  Kind kind_ = Kind::pairwise;
  bool avoids_self_ = false;
  bool with_replacement_ = false;
  double probability_ = 1;
  std::vector<std::int32_t> degrees_;  // one for all, or one for each neuron
  std::unique_ptr<Geometry> geometry_;
  std::unique_ptr<DistanceRule> distance_;
  std::unique_ptr<SynapseTable> table_;
  std::optional<std::uint64_t> list_length_;
  // Stored rows, in CSR form. A list's synapses also have their places in it.
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> stored_targets_;
  std::vector<std::uint32_t> places_;
};

}  // namespace ranvier::compiler
