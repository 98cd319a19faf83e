// What makes a network the one that it is, whatever its profile and probes, in parts that a message can name.
#pragma once

#include <string>
#include <vector>

#include "image/operators.hpp"

namespace ranvier {

struct Trait {
  std::string object;  // such as "population 'hidden'"
  std::string aspect;  // such as "shape"
  std::string value;   // for people, or a hash after a '#'

  friend bool operator==(const Trait&, const Trait&) = default;
};

struct Fingerprint {
  std::vector<Trait> traits;
};

// Takes a pass over every synapse.
Fingerprint take_fingerprint(const core::ImageView& image, const OperatorGraph& operators);

// The first difference, or nothing if there is none.
std::string difference(const Fingerprint& saved, const Fingerprint& present);

}  // namespace ranvier
