// The target that prints a network as one C99 source and its header, for a program that has no Ranvier.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/image_view.hpp"

namespace ranvier::kernels::c {

// A probe, with its target resolved to a variable, or to a field or a view of a connection.
struct Output {
  std::string name;
  std::string target;  // for a comment
  std::vector<std::uint64_t> shape;
  std::uint32_t variable = core::none;
  std::uint32_t connection = core::none;
  std::uint32_t field = core::none;  // counted from the connection's first
  core::Range view = {};             // its code
  core::Range rows = {};             // a variable's elements in row-major order, or a connection's targets
  bool is_binary = false;
  bool is_real = false;
  bool is_list = false;       // of post, pre and value, in place of a matrix
  bool adds_repeats = false;  // in a matrix, the synapses of one pair add up
  std::uint64_t every = 1;
  std::uint64_t start = 1;
  std::uint64_t stop = UINT64_MAX;

  [[nodiscard]] bool is_due(std::uint64_t step) const {
    return step % every == 0 && step >= start && step <= stop;
  }
};

// Steps that the reference has run from the image's start.
struct Replay {
  std::uint32_t steps = 0;
  std::vector<std::vector<std::int32_t>> inputs;  // by group: a row of payloads for each step
  // For each output, a record for each step in which it is due. A list has only the synapses that exist.
  std::vector<std::vector<std::vector<std::int32_t>>> records;
};

struct Request {
  std::string name;
  std::vector<Output> outputs = {};
  std::vector<std::string> findings = {};  // for each check of overflow, what has happened if it fails
  bool packs_spikes = false;
  std::optional<Replay> replay = {};  // for the self-test
};

// In bytes.
struct Sizes {
  std::uint64_t tables = 0;
  std::uint64_t code = 0;  // an estimate, for a Cortex-M4 at -O2
  std::uint64_t self_test = 0;
  std::uint64_t state = 0;
  std::uint64_t inputs = 0;
  std::uint64_t outputs = 0;
};

struct Exported {
  std::string header;
  std::string source;
  Sizes sizes;
  // The name of each input and each output, with its member of the struct.
  std::vector<std::pair<std::string, std::string>> inputs;
  std::vector<std::pair<std::string, std::string>> outputs;
};

// How both files begin.
inline constexpr std::string_view signature = "/* Written by `ranvier export`";

// Throws InputError for a name that cannot begin C's identifiers.
void check_export_name(std::string_view name);

// The image is verified and whole. It starts from the checkpoint that it carries. Throws InputError if a
// table or a struct is too large for C.
Exported print_network(const core::ImageView& image, const Request& request);

}  // namespace ranvier::kernels::c
