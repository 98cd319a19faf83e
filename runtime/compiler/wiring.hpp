// Streams one connection's rows out of its plugin, checked and in order of target.
#pragma once

#include <ranvier/image.hpp>

#include "compiler/instance.hpp"
#include "compiler/row_sorter.hpp"

namespace ranvier::compiler {

// How much of a row its reader needs. The rest is null, and is not checked.
enum class Detail : std::uint8_t { length, unsorted_targets, targets, everything };

class Wiring {
 public:
  Wiring(const Instance& instance, const core::ImageView& image, const core::Connection& connection,
         const CompileOptions& options);

  // A chunk is a range of consecutive rows, and the unit of parallel work. Its rows are visited in order.
  void read_chunk(std::uint32_t chunk, Detail detail,
                  const std::function<void(const WiredRow&)>& visit) const;
  void read_rows(core::Range rows, Detail detail, const std::function<void(const WiredRow&)>& visit) const;

  [[nodiscard]] std::uint32_t chunk_count() const;
  // Rows times targets: an estimate of the connection's size before its rows are read.
  [[nodiscard]] std::uint64_t pairs() const { return std::uint64_t{rows_} * targets_; }
  [[nodiscard]] std::uint32_t row_count() const { return rows_; }
  [[nodiscard]] bool is_indexed() const { return connection_.addressing == RANVIER_INDEXED_ROWS; }
  [[nodiscard]] const core::Connection& connection() const { return connection_; }
  [[nodiscard]] const Instance& instance() const { return instance_; }
  [[nodiscard]] const CompileOptions& options() const { return options_; }

  // The length of a dense or kernel row on a core with this many neurons.
  [[nodiscard]] std::uint32_t row_length(std::uint32_t neurons) const {
    return connection_.addressing == RANVIER_SHARED_KERNEL ? connection_.kernel.columns() : neurons;
  }

 private:
  void check_length(const GivenRow& row) const;
  void check_targets(const GivenRow& row) const;
  void encode(const GivenRow& row, std::vector<std::uint64_t>& synapses) const;
  [[noreturn]] void refuse_value(std::size_t synapse, std::size_t column, std::int32_t value) const;

  const Instance& instance_;
  const CompileOptions& options_;
  core::Connection connection_;
  std::uint32_t rows_;
  std::uint32_t targets_;
  std::vector<core::Field> fields_;  // the fields that take bits, so no constants
  std::vector<std::string> field_names_;
};

// Calls work(index of the wiring, chunk) for every chunk, in parallel. One set of threads serves all the
// connections, since starting a thread costs more than a small connection does.
void for_each_chunk(std::span<const Wiring* const> wirings, std::string_view activity,
                    const std::function<void(std::size_t, std::uint32_t)>& work);

}  // namespace ranvier::compiler
