// What makes a network the one that it is, whatever its profile, its probes and its `overflow`, in parts that
// a message can name.
#pragma once

#include <string>
#include <vector>

#include "image/operators.hpp"

namespace ranvier {

class RowSource;

struct Trait {
  std::string object;  // such as "population 'hidden'"
  std::string aspect;  // such as "shape"
  std::string value;   // for people, or a hash after a '#'

  friend bool operator==(const Trait&, const Trait&) = default;
};

struct Fingerprint {
  std::vector<Trait> traits;
};

// A hash of each group's microcode, and then of each connection's.
std::vector<std::uint64_t> hash_programs(const core::ImageView& image);

// Takes a pass over every synapse.
Fingerprint take_fingerprint(const core::ImageView& image, const RowSource& rows,
                             const OperatorGraph& operators);

// The first difference, or nothing if there is none.
std::string difference(const Fingerprint& saved, const Fingerprint& present);

}  // namespace ranvier
