// The three structs of the interface, and where each array lives: in the state, in the inputs or in flash.
#pragma once

#include "targets/c/export.hpp"
#include "targets/c/network.hpp"
#include "targets/c/source_file.hpp"

namespace ranvier::kernels::c {

struct Struct {
  // Members follow each other, each aligned to its type, as 32-bit Arm and RISC-V lay them out.
  void add(const string& declaration, uint64_t member_bytes, uint32_t member_alignment);
  [[nodiscard]] uint64_t bytes() const { return round_up(end, alignment); }

  string members;
  uint64_t end = 0;
  uint32_t alignment = 1;
};

// An input's or an output's array.
struct Port {
  string member;
  uint64_t values = 0;
  bool is_packed = false;

  [[nodiscard]] uint64_t words() const { return is_packed ? (values + 31) / 32 : values; }
};

// The names of a table's or a member's array.
struct Place {
  // As users name it. That is also the base of a table's identifier.
  [[nodiscard]] string path() const { return object + '.' + name; }

  string object;
  string name;
  string member = {};  // after `state->`; empty unless the state holds it
};

struct Structs {
  Structs(const Network& network, const Request& request, const SourceFile& file);

  Struct state, inputs, outputs;
  std::vector<Place> places;             // by array
  std::map<uint32_t, Port> input_ports;  // by group
  std::vector<Port> output_ports;
};

Type type_of(const Array& array);
// Whether a connection's sums can wrap on their way to its finish hook, and its DA counts that.
bool carries_before_finish(const Network& network, uint32_t connection);

}  // namespace ranvier::kernels::c
