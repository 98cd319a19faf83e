// A connection's synapses, unpacked into the format that suits their shape.
#pragma once

#include <memory>

#include "formats/image_rows.hpp"
#include "targets/interpreter/vector/lane_program.hpp"

namespace ranvier::kernels {

// Some of a group's neurons, in rising order. The list is padded.
struct Flagged {
  std::span<const std::uint32_t> list = {};
  // By neuron, and not 0 for those of the list. Those of spikes count only if they have payloads.
  const int* values = nullptr;

  [[nodiscard]] bool has(std::uint32_t neuron) const { return values != nullptr && values[neuron] != 0; }
};

inline bool has_payloads(const core::ImageView& image, const core::Connection& connection) {
  return connection.graded != 0 && image.groups[connection.source].graded != 0;
}

class Synapses {
 public:
  Synapses(LaneContext& context, const core::Connection& connection, std::uint64_t* words)
      : context_(context), connection_(connection), words_(words) {}
  Synapses(const Synapses&) = delete;
  Synapses& operator=(const Synapses&) = delete;
  virtual ~Synapses() = default;

  // Starts to fetch what a delivery will need.
  virtual void prefetch(const Flagged& /*spikes*/) const {}
  virtual void deliver(const Flagged& spikes, const Sums& to) = 0;
  // Runs a program once on each synapse that has a flagged source or target. With no flags, it visits all.
  virtual void visit(LaneProgram& /*program*/, const Flagged& /*sources*/, const Flagged& /*targets*/) {}
  // The same, but it may leave out a synapse of an unflagged target if its source's mask lacks its delay.
  virtual void visit_arrivals(LaneProgram& program, const Flagged& sources, const int* /*masks*/,
                              const Flagged& targets) {
    visit(program, sources, targets);
  }
  virtual void visit_kernel(LaneProgram& /*program*/) {}
  // One for each field, if there are passes over synapses.
  [[nodiscard]] virtual const Plane* planes() const { return nullptr; }

  // These two bring the packed words and the format into step, after the other has changed.
  virtual void pack(const RowPart& /*part*/) {}
  virtual void unpack(const RowPart& part) = 0;

 protected:
  [[nodiscard]] int payload_of(const Flagged& spikes, std::uint32_t source) const {
    return is_graded_ ? spikes.values[source] : 1;
  }

  LaneContext& context_;
  const core::Connection& connection_;
  std::uint64_t* words_;
  const core::ImageView& image_ = context_.image;
  std::uint32_t source_count_ = image_.groups[connection_.source].size;
  std::uint32_t target_count_ = image_.groups[connection_.target].size;
  std::uint32_t shortest_ = image_.delays(connection_).min;
  bool is_graded_ = has_payloads(image_, connection_);
  bool has_delays_ = image_.delays(connection_).count() != 1;
};

// The connection must have synapses. `words` are its packed ones, which outlive the result.
std::unique_ptr<Synapses> unpack_synapses(LaneContext& context, const core::Connection& connection,
                                          std::uint64_t* words);

// Calls use(add), where add(offset, term) is Sums::add without the work that these sums do not need.
template <class Use>
void with_adder(const Sums to, bool may_wrap, Use use) {
  const auto call = [&](auto wraps, auto carries) {
    const Sums own =
        wraps ? to
              : Sums{to.sums + to.first, 0, 0, carries ? to.carries + to.first : nullptr, to.has_carried};
    use([own](std::uint32_t offset, core::I64 term) {
      own.add<decltype(wraps)::value, decltype(carries)::value>(offset, term);
    });
  };
  const auto with_carries = [&](auto wraps) {
    to.carries != nullptr ? call(wraps, std::true_type()) : call(wraps, std::false_type());
  };
  may_wrap ? with_carries(std::true_type()) : with_carries(std::false_type());
}

// Prefetches the start of a run of elements. The processor finds the rest by itself.
inline void prefetch_run(const void* elements, std::size_t bytes_each, std::size_t first, std::size_t end) {
  constexpr std::size_t line = 64, most_bytes = 32 * line;
  const std::size_t last = std::min(end * bytes_each, first * bytes_each + most_bytes);
  for (std::size_t byte = first * bytes_each / line * line; byte < last; byte += line)
    __builtin_prefetch(static_cast<const char*>(elements) + byte);
}

}  // namespace ranvier::kernels
