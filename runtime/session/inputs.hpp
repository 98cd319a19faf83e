// A call's inputs, looked up and checked once for the device and the journal.
#pragma once

#include <ranvier/session.hpp>

#include "image/symbols.hpp"

namespace ranvier {

// An input that the session has been given before.
struct KnownInput {
  InputPort port;
  std::uint32_t number;  // in the order of first use
};
using KnownInputs = std::map<std::string, KnownInput>;

struct CallInput {
  KnownInput input;
  const Tensor* rows;
  std::uint64_t row_count;
  // The rows that the present slice emits.
  std::uint64_t first_row = 0;
  std::uint32_t slice_rows = 0;
};

// As `check_input`, for an input that has been looked up.
std::uint64_t check_rows(const core::ImageView& image, const std::string& input, const InputPort& port,
                         const Tensor& rows);

}  // namespace ranvier
