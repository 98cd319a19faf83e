// One C function while it is being written: how it reaches the arrays, and what it computes before its loops.
#pragma once

#include "targets/c/structs.hpp"

namespace ranvier::kernels::c {

// What all functions of a file share.
struct Context {
  const Network& network;
  const Request& request;
  const Structs& structs;
  SourceFile& file;
};

class Routine : public Context {
 public:
  explicit Routine(const Context& context) : Context(context) {}

  // An element of an array, of that array's type. It can be assigned to if the array changes. `element` and
  // `lane` are identifiers, numbers or sums of those.
  string at(uint32_t array, const string& lane, const string& element = "0");
  // The statement that stores a value which lies in the array's range. It is empty if the array never
  // changes.
  string store(uint32_t array, const string& value, const string& lane, const string& element = "0");
  // A pointer to one element of all lanes, in the state.
  [[nodiscard]] string row(uint32_t array, const string& element) const;

  // The number of this step modulo the period, as a uint32_t that is computed once.
  string clock(uint32_t period);
  // The condition that an input emits in this step; empty if it always does.
  string is_due(uint32_t group);

  // Defines a static function, and returns the statement that calls it. Both are left out if the body is
  // empty.
  string finish(std::string_view wanted, std::string_view about, const string& body);

  const core::ImageView& image = network.image;

 private:
  std::vector<Local> invariants_;
  std::map<uint32_t, string> tables_;  // by array
};

// The 64-bit step number modulo the period.
string step_modulo(const SourceFile& file, uint64_t period);

}  // namespace ranvier::kernels::c
