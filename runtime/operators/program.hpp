// An image's operators, loaded: their memory, and the launches that make a step of each.
#pragma once

#include <deque>
#include <ranvier/image.hpp>

#include "operators/factory.hpp"

namespace ranvier::operators {

// An array on the processor, which the session fills or a node writes.
struct DeviceArray {
  float* first;
  std::uint32_t size;
  bool varies = false;  // from step to step
};

// An input, or a population's spikes, as an operand.
struct Source {
  std::string name;
  const core::Group* group;  // null for a real input
  DeviceArray* cells;
  std::uint32_t every;  // the steps from one row of an input to the next
};

class Program {
 public:
  struct Node {
    std::vector<DeviceArray*> operands;
    std::vector<DeviceArray*> owned;
    std::vector<Loop> loops;
  };

  Program(const Image& image, Plugins plugins, const std::filesystem::path& home, const std::string& device);

  [[nodiscard]] Processor& processor() const { return factory_.processor(); }
  // Holds the number of the step. Null if no kernel reads it.
  [[nodiscard]] const DeviceArray* step() const { return reads_step_ ? step_ : nullptr; }
  // Clears state and results, and keeps what was learnt.
  void reset();

  // `nodes` and `fields` are in the order of the image's operator graph.
  std::vector<Node> nodes;
  std::vector<DeviceArray*> fields;
  std::vector<Source> sources;

 private:
  struct BoundCall {
    Call call;
    std::vector<DeviceArray*> read = {};
    std::vector<DeviceArray*> written = {};
    bool varies = false;
    const Repeat* repeat = nullptr;
  };

  DeviceArray& add_array(std::uint32_t size, bool varies);
  std::pair<DeviceArray*, Extents> find_operand(const std::string& name);
  Plan plan_again(const OperatorNode& declared, const std::vector<Extents>& shapes) const;
  // Adds the calls that never vary to `once`.
  void add_operator(const OperatorNode& declared, Loop& once);
  std::vector<BoundCall> bind(const Plan& plan, const std::vector<DeviceArray*>& cells) const;
  static void find_varying(std::vector<BoundCall>& calls);

  const core::ImageView& image_;
  const OperatorGraph& graph_;
  Plugins plugins_;  // keeps the kernels loaded
  Factory factory_;
  std::deque<DeviceArray> arrays_;
  std::vector<std::pair<DeviceArray*, Words>> resets_;
  DeviceArray* step_;
  bool reads_step_ = false;
};

}  // namespace ranvier::operators
