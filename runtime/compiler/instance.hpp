// The host's end of the plugin ABI: one population or connection, as its model builds it.
#pragma once

#include <functional>
#include <set>

#include "compiler/draft.hpp"
#include "compiler/keys.hpp"

namespace ranvier::compiler {

struct RecordedProgram {
  ranvier_program settings;  // without its pointers
  std::string name;
  std::vector<core::Instruction> code;
};

// One row, as the plugin gave it.
struct GivenRow {
  std::uint64_t count;
  const std::uint32_t* targets;
  const std::int32_t* values;
};

// The settings of an object that the host reads itself, such as `overflow`.
struct HostSettings {
  Overflow overflow = Overflow::wrap;
  bool source_is_graded = false;
};

// Whether the host reads `key` itself, which it does unless the model has a parameter of that name.
bool is_host_key(const ranvier_model& model, std::string_view key);

class Instance {
 public:
  // Reads the model's parameters and builds it, which adds its variables and fields to the draft. The groups
  // are copies, because the draft's tables move. A population is its own target.
  Instance(const ranvier_model& model, const Keys& keys, Draft& draft,
           const std::optional<core::Group>& source, const core::Group& target, std::uint64_t stream,
           const ranvier_operation* operation = nullptr, HostSettings settings = {});
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  // Asks the plugin for rows. Safe to call from several threads at once.
  void read_rows(core::Range rows, bool reads_values,
                 const std::function<void(std::uint32_t, const GivenRow&)>& receive) const;
  // Runs `action`, and prefixes any InputError with this object's place and its plugin's name.
  void blame(const std::function<void()>& action) const;
  // In the order of the model's parameters.
  [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }
  [[nodiscard]] const Keys& keys() const { return keys_; }

  std::vector<RecordedProgram> programs;
  std::vector<std::string> warnings;
  std::uint32_t addressing = RANVIER_NO_SYNAPSES;
  std::uint32_t delay_field = core::none;
  core::Kernel kernel{};

 private:
  static const ranvier_host& host();
  template <class Action>
  static void run_callback(ranvier_builder* builder, Action action) noexcept;

  core::Range claim_name(const char* name, bool is_accumulator = false);
  std::int32_t add_variable(const ranvier_variable& declared);
  void add_field(const ranvier_field& declared);
  void add_program(const ranvier_program& given);
  [[nodiscard]] std::int32_t find_target_variable(std::string_view name) const;

  const ranvier_model& model_;
  Keys keys_;
  Draft* draft_;  // null once the build is over
  core::Range target_variables_;
  std::uint32_t first_field_;
  std::set<std::string> names_;
  Extents source_shape_;
  Extents target_shape_;
  std::vector<Argument> arguments_;
  std::vector<ranvier_argument> argument_views_;
  std::vector<const ranvier_argument*> argument_pointers_;
  ranvier_request request_{};
  std::exception_ptr failure_;
  std::unique_ptr<void, void (*)(void*)> built_;
};

}  // namespace ranvier::compiler
