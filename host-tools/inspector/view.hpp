// What one browser is looking at.
#pragma once

#include <optional>

#include "image/symbols.hpp"
#include "inspector/curves.hpp"
#include "inspector/http.hpp"

namespace ranvier::inspector {

struct View {
  // Refuses a query that does not suit the image. docs/guides/inspector.md has the keys.
  static View parse(const HttpQuery& pairs, const Image& whole);

  std::optional<Symbol> field;
  core::Range targets;
  core::Range sources;
  bool shows_change = false;
  std::uint32_t mark = 0;  // the browser's number for the step that it compares with; 0 is the image
  bool shows_pictures = false;
  std::optional<std::pair<std::uint32_t, std::uint32_t>> synapse;  // post and pre
  std::optional<std::uint32_t> group;                              // of the raster
  std::optional<std::uint32_t> variable;  // the operators' fields are numbered after the image's variables
  std::uint32_t element = 0;
  bool shows_rates = false;
  // What the page wants of every step. Nothing for a value that steps cannot change.
  std::optional<CurveTarget> variable_curve;
  std::optional<CurveTarget> synapse_curve;
};

// "OPERATOR.FIELD", of a number that follows those of the image's variables.
std::string operator_field_name(const Image& whole, std::uint32_t variable);

}  // namespace ranvier::inspector
