// A network as its file declares it. Nothing here is checked against the plugins until it is compiled.
#pragma once

#include <map>
#include <optional>
#include <ranvier/tensor.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace ranvier {

using Names = std::vector<std::string>;

// What happens when a sum or a variable does not fit: the run stops, the value saturates, or nothing is
// checked.
enum class Overflow : std::uint8_t { stop, saturate, wrap };

// The value of one key. Text, where numbers belong, is the path of an array.
struct Setting {
  Setting() = default;
  Setting(bool flag) : value(flag) {}
  Setting(int number) : value(Tensor{{}, {number}}) {}
  Setting(double number) : value(RealTensor{{}, {number}}) {}
  Setting(const char* text) : value(std::string(text)) {}
  Setting(std::string text) : value(std::move(text)) {}
  Setting(std::initializer_list<int> list) : value(Tensor{{list.size()}, list}) {}
  Setting(std::initializer_list<const char*> list) : value(Names(list.begin(), list.end())) {}
  Setting(Names list) : value(std::move(list)) {}
  Setting(Tensor numbers) : value(std::move(numbers)) {}
  Setting(RealTensor numbers) : value(std::move(numbers)) {}

  std::variant<bool, std::string, Tensor, RealTensor, Names> value;
  std::uint32_t line = 0;  // 0 if it comes from no file
};

// One table, such as [populations.hidden].
struct Declaration {
  Declaration() = default;
  Declaration(std::initializer_list<std::pair<const std::string, Setting>> keys) : settings(keys) {}

  Setting& operator[](const std::string& key) { return settings[key]; }

  std::map<std::string, Setting> settings;
  std::uint32_t line = 0;
  std::string comment;  // `save` writes it above the table, and `load` does not read it
};

struct Network {
  static constexpr double default_dt = 0.1;

  // A file of format 1 is migrated: it gains the keys that ask for what that format did by default.
  static Network load(const std::filesystem::path& file);
  // As if the text were in that file.
  static Network parse(std::string_view text, const std::filesystem::path& file);
  // Writes a network file, and beside it each large array and a copy of each array file that it needs. Of
  // `text`, only what has changed is rewritten, so comments stay. No file takes its name until all are
  // written.
  void save(const std::filesystem::path& destination) const;

  std::filesystem::path file;  // messages name it, and arrays lie relative to it
  std::uint64_t seed = 0;
  std::map<std::string, Declaration> inputs;
  std::map<std::string, Declaration> populations;
  std::map<std::string, Declaration> connections;
  std::map<std::string, Declaration> operators;
  std::map<std::string, Declaration> probes;
  std::string text;                    // the TOML that the network was read from, if any
  Overflow overflow = Overflow::stop;  // of each population and connection without a key `overflow`
  std::vector<std::string> migration;  // a line for each key that migration added, with the reason
  std::optional<double> dt = {};       // the step in ms, for models in real units
  std::optional<std::uint32_t> keep_every =
      {};  // seconds; how often a board on its own keeps what it has learnt
};

}  // namespace ranvier
