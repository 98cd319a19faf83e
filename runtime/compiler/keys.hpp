// Reads the keys of one declaration, and gives each key's file and line for error messages.
#pragma once

#include <ranvier/abi/plugin.h>

#include <optional>
#include <ranvier/network.hpp>

#include "compiler/formula.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {

// A parameter's checked value. It owns what the plugin sees through `view`.
struct Argument {
  Tensor integers;
  RealTensor reals;
  std::string text;
  bool given = false;

  [[nodiscard]] ranvier_argument view() const;
};

class Keys {
 public:
  Keys(const Network& network, std::string_view section, const std::string& name,
       const Declaration& declaration);

  [[nodiscard]] const std::string& name() const { return *name_; }
  [[nodiscard]] bool has(const std::string& key) const { return declaration_->settings.contains(key); }
  // "net.toml:12: populations.hidden.du". With no key, the table itself.
  [[nodiscard]] std::string place(const std::string& key = "") const;

  template <class... Arguments>
  [[noreturn]] void fail(const std::string& key, fmt::format_string<Arguments...> pattern,
                         Arguments&&... arguments) const {
    refuse("{}: {}", place(key), fmt::format(pattern, std::forward<Arguments>(arguments)...));
  }

  [[noreturn]] void fail_missing(const std::string& key) const;
  void allow_only(const std::vector<std::string>& keys) const;

  // With no fallback, the key is required.
  [[nodiscard]] std::string text(const char* key, const char* fallback = nullptr,
                                 const char* choices = nullptr) const;
  [[nodiscard]] int integer(const char* key, int min, int max, int fallback) const;
  [[nodiscard]] double real(const char* key, double min, double max, double fallback) const;
  [[nodiscard]] RealTensor reals(const char* key, double min, double max,
                                 const Extents& population = {}) const;
  [[nodiscard]] Tensor integers(const char* key, int min, int max) const;
  [[nodiscard]] std::uint64_t step(const char* key, std::uint64_t fallback) const;
  [[nodiscard]] Names names(const char* key) const;
  [[nodiscard]] bool flag(const char* key) const;
  [[nodiscard]] Extents shape() const;
  [[nodiscard]] Argument read(const ranvier_parameter& parameter, const Extents& population = {}) const;

  // The value of a key that is given, whatever its kind.
  [[nodiscard]] const Setting& setting(const std::string& key) const {
    return declaration_->settings.at(key);
  }
  // Where the file lies that a key's text names.
  [[nodiscard]] std::filesystem::path path_of(const std::string& text) const {
    return network_->file.parent_path() / text;
  }
  // Nothing if the key is absent, holds numbers or names a file.
  [[nodiscard]] std::optional<Formula> formula(const std::string& key) const;

 private:
  [[nodiscard]] bool is_formula(const std::string& text) const;
  [[nodiscard]] RealTensor drawn(const Formula& formula, const ranvier_parameter& parameter,
                                 const Extents& population) const;
  template <class T>
  BasicTensor<T> numbers(const Setting& setting, const ranvier_parameter& parameter,
                         const Extents& population) const;

  const Network* network_;
  std::string_view section_;
  const std::string* name_;
  const Declaration* declaration_;
};

}  // namespace ranvier::compiler
