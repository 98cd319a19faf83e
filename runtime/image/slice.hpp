// Slices of a population's first axis, written as in Python: "cells[0:800]".
#pragma once

#include <functional>
#include <optional>
#include <ranvier/tensor.hpp>
#include <string>

namespace ranvier {

class Slice {
 public:
  Slice() = default;
  // `text` is what stands in brackets, with them, or is empty for the whole. Refuses an end outside the
  // shape.
  explicit Slice(const Extents& whole, std::string_view text = "");

  [[nodiscard]] const Extents& shape() const { return shape_; }
  [[nodiscard]] std::uint32_t size() const { return rows_ * row_size_; }
  [[nodiscard]] std::uint32_t whole_size() const { return whole_size_; }
  [[nodiscard]] bool is_whole() const { return size() == whole_size_; }

  // A row is one index of the first axis.
  [[nodiscard]] std::uint32_t first_row() const { return first_; }
  [[nodiscard]] std::uint32_t rows() const { return rows_; }
  [[nodiscard]] std::uint32_t step() const { return step_; }
  [[nodiscard]] std::uint32_t row_size() const { return row_size_; }

  // The number in the whole population of the slice's neuron `index`.
  [[nodiscard]] std::uint32_t neuron(std::uint32_t index) const {
    return first_ * row_size_ + index + (step_ == 1 ? 0 : index / row_size_ * (step_ - 1) * row_size_);
  }
  [[nodiscard]] std::optional<std::uint32_t> index_of(std::uint32_t neuron) const;

 private:
  Extents shape_;
  std::uint32_t whole_size_ = 0;
  std::uint32_t first_ = 0;
  std::uint32_t rows_ = 0;
  std::uint32_t step_ = 1;
  std::uint32_t row_size_ = 1;
};

struct SlicedName {
  std::string name;   // "cells.v"
  std::string slice;  // "[0:800]", or empty
};

// Takes the slice out of "cells[0:800].v". An object's own name may end in brackets, and is then left whole.
SlicedName split_slice(const std::string& text, const std::function<bool(const std::string&)>& is_object);

}  // namespace ranvier
