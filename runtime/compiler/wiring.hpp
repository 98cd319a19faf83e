// Streams one connection's rows out of its plugin, checked and in order of target.
#pragma once

#include <ranvier/image.hpp>

#include "compiler/instance.hpp"

namespace ranvier::compiler {

struct WiredRow {
  std::uint32_t source;
  std::uint64_t count;
  const std::uint32_t* targets;  // indexed rows only
  const std::int32_t* values;    // [count][stored fields]
};

class Wiring {
 public:
  using Visit = std::function<void(std::uint32_t chunk, const WiredRow&)>;

  Wiring(const Instance& instance, const core::ImageView& image, const core::Connection& connection,
         const CompileOptions& options);

  // Visits every row. Chunks run in parallel, and the rows of one chunk come in order.
  void for_each_row(std::string_view activity, const Visit& visit) const;

  [[nodiscard]] std::uint32_t chunk_count() const { return std::min(rows_, 256U); }
  [[nodiscard]] std::uint32_t row_count() const { return rows_; }
  [[nodiscard]] bool is_indexed() const { return connection_.addressing == RANVIER_INDEXED_ROWS; }
  [[nodiscard]] const core::Connection& connection() const { return connection_; }
  [[nodiscard]] const Instance& instance() const { return instance_; }
  // Those that take bits.
  [[nodiscard]] const std::vector<core::Field>& stored_fields() const { return fields_; }

  // Unless rows are indexed: the length of each on a core with this many neurons.
  [[nodiscard]] std::uint32_t row_length(std::uint32_t neurons) const {
    return connection_.addressing == RANVIER_SHARED_KERNEL ? connection_.kernel.columns() : neurons;
  }

 private:
  void check(const GivenRow& row) const;

  const Instance& instance_;
  const CompileOptions& options_;
  core::Connection connection_;
  std::uint32_t rows_;
  std::uint32_t targets_;
  std::vector<core::Field> fields_;
  std::vector<std::string> field_names_;
};

}  // namespace ranvier::compiler
