// A compiled network: its core map, SynMem, microcode and names.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranvier/board.hpp>
#include <ranvier/network.hpp>
#include <ranvier/plugins.hpp>
#include <span>
#include <string_view>

namespace ranvier {

namespace core {
struct ImageView;
}

class RowSource;
class SymbolTable;
struct Fingerprint;
struct OperatorGraph;

struct CoreMap {
  struct Core {
    std::uint32_t chip = 0;
    std::uint32_t slot = 0;
    std::string population;
    std::uint32_t first_neuron = 0;
    Resources use;
  };
  struct Feed {
    std::string connection;
    std::string type;
    std::string from;  // empty if it has no source
    std::string population;
    std::string accumulator;
    std::uint64_t synapses = 0;  // a shared kernel counts once on each core, and a free slot does not count
    std::uint32_t synapse_bits = 0;
    std::uint64_t synmem_words = 0;
  };
  // What the network takes of a microcontroller.
  struct Memory {
    std::uint64_t image_bytes = 0;
    std::uint64_t ram_bytes = 0;  // the next three, and the image unless the board runs it from flash
    std::uint64_t state_bytes = 0;
    std::uint64_t synmem_bytes = 0;      // of the connections that have a copy in RAM
    std::uint64_t working_bytes = 0;     // the engine's own, and the least for messages
    std::vector<std::string> read_only;  // the connections that have no copy, which a host cannot change
  };

  // The core that holds a neuron, by its row-major number.
  [[nodiscard]] const Core& locate(const std::string& population, std::uint64_t neuron) const;

  std::uint64_t hash = 0;
  BoardProfile board;
  std::vector<Core> cores;
  std::vector<Feed> feeds;
  std::optional<Memory> memory = {};  // if the board has `memory_bytes`
};

// A range along the first axis. For a connection's field, the rows are its target neurons.
struct RowRange {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

struct Probe {
  // Every form but `array` is a list, whose entries begin with the number of their record. Neurons and
  // elements are numbered in row-major order within the whole object, even if `rows` is set.
  enum class Form : std::uint8_t {
    array,
    events,    // of spikes: the neuron, and any payload
    changes,   // each changed element (or post and pre) and its value; values start at 0
    synapses,  // of a field: post, pre and the value of every synapse
  };

  std::string name;
  std::string target;  // such as "hidden.v"
  std::uint64_t every = 1;
  Form form = Form::array;
  std::optional<RowRange> rows = {};
  std::uint64_t start = 1;  // it records the multiples of `every` in start..stop
  std::uint64_t stop = UINT64_MAX;
};

// Always verified, and cheap to copy.
class Image {
 public:
  // `origin` names the image in error messages.
  Image(std::vector<std::uint64_t> words, const std::string& origin);
  static Image load(const std::filesystem::path& file);
  // Tells an image, even a damaged one, from a network file by its content.
  static bool is_image(const std::filesystem::path& file);
  void save(const std::filesystem::path& file) const;

  [[nodiscard]] std::span<const std::byte> bytes() const;
  [[nodiscard]] BoardProfile board() const;
  [[nodiscard]] CoreMap map() const;
  [[nodiscard]] std::vector<Probe> probes() const;
  [[nodiscard]] std::vector<std::string> inputs() const;
  // 0, unless it carries a checkpoint.
  [[nodiscard]] std::uint64_t steps_done() const;

  // For the runtime's own use.
  // `board` is the whole profile that the words were compiled for.
  Image(std::vector<std::uint64_t> words, const std::string& origin, std::optional<BoardProfile> board);
  // A metadata image has no axons and no SynMem: `rows` fetches them from the device that holds them.
  Image(std::span<const std::uint64_t> metadata, std::shared_ptr<const RowSource> rows);
  [[nodiscard]] bool is_metadata() const;
  [[nodiscard]] const RowSource& rows() const;
  [[nodiscard]] const core::ImageView& view() const;
  [[nodiscard]] const OperatorGraph& operators() const;
  [[nodiscard]] const SymbolTable& symbols() const;
  [[nodiscard]] const Fingerprint& fingerprint() const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

struct CompileOptions {
  unsigned threads = 0;  // 0: one for each processor. The image does not depend on it
  std::function<void(std::string_view activity, double fraction)> progress;
};

// Compiles a network for a board. Warnings are logged only if compilation succeeds.
Image compile(const Network& network, const Plugins& plugins, const BoardProfile& board,
              const CompileOptions& options = {});

}  // namespace ranvier
