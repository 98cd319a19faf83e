// An image's operators, loaded: their memory, and the launches that make a step of each.
#pragma once

#include <deque>
#include <ranvier/image.hpp>

#include "operators/factory.hpp"

namespace ranvier::operators {

// An array that the session fills, or that a node writes.
struct Cells {
  Words words;
  bool varies = false;  // from step to step
};

// An input, or a population's spikes, as an operand.
struct Source {
  std::string name;
  const core::Group* group;  // null for a real input
  Cells* cells;
  std::uint32_t every;  // of an input
};

class Program {
 public:
  struct Node {
    std::vector<Cells*> operands;
    std::vector<Cells*> owned;
    core::Range calls;
  };

  Program(const Image& image, Plugins plugins, const std::filesystem::path& home);

  // Does the launches of a node, for the step that was last set.
  void run(const Node& node) const;
  void set_step(std::uint64_t step) { step_->words[0] = static_cast<float>(step); }
  // Clears state and results, and keeps what was learnt.
  void reset();

  // These two are in the order of the graph's.
  std::vector<Node> nodes;
  std::vector<Cells*> fields;
  std::vector<Source> sources;

 private:
  struct Call {
    void (*kernel)(ranvier_geometry, const ranvier_value*);
    ranvier_geometry geometry;
    std::vector<ranvier_value> arguments;
    std::vector<Cells*> read = {};
    std::vector<Cells*> written = {};
    bool varies = false;
    // On the last call of a repeat.
    std::uint32_t repeated_calls = 0;
    std::uint32_t times = 1;
    const float* gate = nullptr;
  };

  Cells& add_cells(Words words, bool varies);
  std::pair<Cells*, Extents> find_operand(const std::string& name);
  Plan plan_again(const OperatorNode& declared, const std::vector<Extents>& shapes) const;
  void add_operator(const OperatorNode& declared);
  std::vector<Call> bind(const Plan& plan, const std::vector<Cells*>& cells) const;
  static void find_varying(std::vector<Call>& calls);

  const core::ImageView& image_;
  const OperatorGraph& graph_;
  Plugins plugins_;  // keeps the kernels loaded
  Factory factory_;
  std::deque<Cells> cells_;
  std::vector<std::shared_ptr<const Words>> tables_;
  std::vector<std::pair<Cells*, Words>> resets_;
  std::vector<Call> calls_;
  Cells* step_;
};

}  // namespace ranvier::operators
