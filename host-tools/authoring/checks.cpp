#include "authoring/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "authoring/observed_machine.hpp"
#include "authoring/trial.hpp"
#include "compiler/declarations.hpp"
#include "core/codec.hpp"
#include "image/symbols.hpp"
#include "support/parallel.hpp"
#include "support/real_tensors.hpp"

namespace ranvier::authoring {
namespace {

using std::uint32_t;
using std::uint64_t;

struct KeptRow {
  uint64_t count = 0;
  std::vector<uint32_t> targets;
  std::vector<int> values;

  friend bool operator==(const KeptRow&, const KeptRow&) = default;
};

// A connection's rows, straight from its model.
class RowSource {
 public:
  RowSource(const compiler::Declared& declared, const core::ImageView& image,
            const core::Connection& connection)
      : instance(*declared.connections[&connection - image.connections.data()]) {
    count = image.row_count(connection);
    has_slots = connection.has_slots();
    for (const core::Field& field : core::slice(image.fields, connection.fields))
      columns += field.width != 0 ? 1 : 0;
  }

  [[nodiscard]] std::vector<KeptRow> read(core::Range rows, bool with_values = true) const {
    std::vector<KeptRow> kept;
    instance.read_rows(rows, with_values, [&](uint32_t, const compiler::GivenRow& row) {
      kept.push_back({row.count,
                      {row.targets, row.targets + (row.targets != nullptr ? row.count : 0)},
                      {row.values, row.values + (with_values ? row.count * columns : 0)}});
    });
    return kept;
  }

  const compiler::Instance& instance;
  uint32_t count = 0;
  uint32_t columns = 0;
  bool has_slots = false;
};

uint64_t check_rows(const RowSource& rows, const RowSource& twin) {
  const std::vector<KeptRow> first = rows.read({0, rows.count});
  const auto require = [&](bool is_same, uint32_t row, const char* when) {
    rows.instance.blame([&] {
      if (!is_same) refuse("row {} changes {}; a row may depend only on the keys and on draw()", row, when);
    });
  };
  for (uint32_t row = rows.count; row-- > 0;)
    require(rows.read({row, 1})[0] == first[row], row, "when rows are asked for again, in another order");
  parallel_for(rows.count, 4, [&](uint32_t row) {
    require(rows.read({row, 1})[0] == first[row], row, "when several threads ask at once");
  });
  uint64_t synapses = 0;
  for (uint32_t row = 0; row < rows.count; ++row) {
    require(twin.read({row, 1})[0] == first[row], row, "when the model is built again");
    require(rows.read({row, 1}, false)[0] == KeptRow{first[row].count, first[row].targets, {}}, row,
            "when the host needs no fields");
    synapses += first[row].count;
    for (uint64_t i = 0; rows.has_slots && i < first[row].count; ++i)
      synapses -= first[row].values[i * rows.columns + core::source_field] < 0 ? 1 : 0;
  }
  return synapses;
}

// As a session lists them: post, pre and the value's word, in that order.
Tensor given_list(const RowSource& rows, const core::Field& field, uint32_t column) {
  std::multimap<std::pair<int, int>, int> entries;  // which keeps the order of repeated pairs
  int number = 0;
  for (const KeptRow& row : rows.read({0, rows.count})) {
    for (uint64_t i = 0; i < row.count; ++i) {
      const auto target = static_cast<int>(row.targets.empty() ? i : row.targets[i]);
      const int source = rows.has_slots ? row.values[i * rows.columns + core::source_field] : number;
      if (source >= 0)
        entries.emplace(std::pair(target, source),
                        field.width == 0 ? field.min : row.values[i * rows.columns + column]);
    }
    ++number;
  }
  Tensor list{{entries.size(), 3}, {}};
  for (const auto& [ends, value] : entries)
    list.values.insert(list.values.end(), {ends.first, ends.second, value});
  return list;
}

// The least and the greatest word that a field holds.
std::array<int, 2> extremes_of(const core::Field& field) {
  const int unit = field.width == 0 ? 1 : 1 << field.shift;
  return {field.min % unit == 0 ? field.min : (field.min | (unit - 1)) + 1, field.max & -unit};
}

class ReadBack {
 public:
  ReadBack(const Subject& subject, const compiler::Declared& declared, const core::Connection& connection)
      : settings_(subject.settings),
        image_(subject.image.view()),
        rows_(declared, image_, connection),
        connection_(connection) {
    const Session whole(Device("ref", subject.settings), subject.image);
    uint32_t column = 0;
    for (const core::Field& field : core::slice(image_.fields, connection.fields)) {
      const uint32_t own_column = column;
      column += field.width != 0 ? 1 : 0;
      if (!is_visible(image_, connection, field)) continue;
      fields_.push_back({.connection = &connection, .field = &field});
      lists_.push_back({.name = fmt::format("{}.{}", image_.name(connection.name), image_.name(field.name)),
                        .as_list = true});
      given_.push_back(is_kernel() ? as_words(whole.read({lists_.back()}).values[0])
                                   : given_list(rows_, field, own_column));
    }
  }

  void check(const Image& split) const {
    Session session(Device("ref", settings_), split);
    std::vector<Tensor> expected = given_;
    require(session, expected, "what the rows gave");
    for (uint32_t i = 0; i < lists_.size(); ++i) {
      if (!is_writable(image_, fields_[i])) continue;
      const std::array extremes = extremes_of(*fields_[i].field);
      // Neighbours get opposite extremes, but the synapses that share a kernel's tap must agree.
      for (const int round : {0, 1}) {
        for (uint64_t entry = 0; entry < expected[i].shape[0]; ++entry) {
          int* listed = &expected[i].values[3 * entry];
          listed[2] = extremes[(is_kernel() ? round : round + listed[0] + listed[1]) % 2];
        }
        session.set_synapses(lists_[i].name,
                             fields_[i].is_real() ? real_list_from_words(expected[i]) : expected[i]);
        require(session, expected, "what was written");
      }
    }
  }

 private:
  [[nodiscard]] bool is_kernel() const { return connection_.addressing == RANVIER_SHARED_KERNEL; }

  void require(const Session& session, const std::vector<Tensor>& expected, const char* what) const {
    std::vector<Tensor> found = session.read(lists_).values;
    for (Tensor& list : found) list = as_words(std::move(list));
    const auto wrong = std::ranges::mismatch(found, expected).in1;
    if (wrong == found.end()) return;
    rows_.instance.blame([&] {
      refuse("on {}, {} does not read back {}", session.image().board().name,
             quote(lists_[wrong - found.begin()].name), what);
    });
  }

  const DeviceOptions& settings_;
  const core::ImageView& image_;
  RowSource rows_;
  const core::Connection& connection_;
  std::vector<Symbol> fields_;
  std::vector<Request> lists_;
  std::vector<Tensor> given_;
};

// The synapses in a word depend on the bits of their index, and so on the size of a core.
std::set<uint64_t> sizes_round_a_word(const core::Connection& connection) {
  const uint32_t field_bits = connection.synapse_bits - connection.index_bits;
  uint64_t size = 1;
  const auto bits = [&] { return field_bits + (connection.index_bits != 0 ? std::bit_width(size) : 0); };
  while (size < 64 && (size + 1) * bits() <= 64) ++size;
  return {std::max<uint64_t>(size - 1, 1), size, size + 1};
}

// Rounding can send later steps on another course.
void check_close(const Subject& subject, Session tested, const std::vector<Request>& fields, uint32_t steps) {
  constexpr double tolerance = 1e-3;
  Session reference(Device("ref", subject.settings), subject.image);
  const Inputs inputs = random_inputs(reference, steps);
  for (Session* session : {&tested, &reference}) session->step(steps, inputs);
  const std::vector<Tensor> found = tested.read(fields).values, expected = reference.read(fields).values;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const std::vector<float>& ours = found[field].reals;
    const std::vector<float>& theirs = expected[field].reals;
    double largest = 1e-3;
    for (const float value : theirs)
      largest = std::isfinite(value) ? std::max<double>(largest, std::abs(value)) : largest;
    const auto is_close = [&](float a, float b) {
      return a == b || std::abs(a - b) <= tolerance * largest || (std::isnan(a) && std::isnan(b));
    };
    const auto [own, other] = std::ranges::mismatch(ours, theirs, is_close);
    if (own == ours.end()) continue;
    refuse(
        "{}: after step {}, element {} of {} is {} on {} and {} on the CPU; a kernel must take its indices "
        "from its team, and sync",
        subject.network.file.string(), steps, own - ours.begin(), quote(fields[field].name), *own,
        tested.device().info().name, *other);
  }
}

}  // namespace

Image Subject::split(uint64_t neurons) const {
  uint64_t total = 0;
  for (const core::Group& group : image.view().groups) total += group.size;
  BoardProfile board = small_cores(std::max(neurons, total / 2048));
  board.cores_per_chip = 2 * core::max_groups;
  return compile(network, plugins, board);
}

std::string check_wiring(const Subject& subject) {
  const core::ImageView& image = subject.image.view();
  const compiler::Declared declared = compiler::declare(subject.network, subject.plugins);
  const compiler::Declared twin = compiler::declare(subject.network, subject.plugins);
  uint64_t synapses = 0;
  for (const core::Connection& connection : image.connections) {
    if (subject.is_checked(connection))
      synapses += check_rows({declared, image, connection}, {twin, image, connection});
  }
  const Image again = compile(subject.network, subject.plugins, subject.image.board(), {1});
  if (!std::ranges::equal(again.bytes(), subject.image.bytes())) {
    refuse(
        "{}: compiling it again gives another image; variables and programs may depend only on the keys and "
        "on draw()",
        subject.network.file.string());
  }
  return fmt::format(
      "the same image again{}",
      synapses == 0 ? ""
                    : fmt::format(", and the same {} synapses in any order and on any thread", synapses));
}

std::string check_read_back(const Subject& subject) {
  const compiler::Declared declared = compiler::declare(subject.network, subject.plugins);
  std::set<uint64_t> sizes;
  for (const core::Connection& connection : subject.image.view().connections) {
    if (!subject.is_checked(connection) || connection.segments.count == 0) continue;
    const ReadBack read_back(subject, declared, connection);
    read_back.check(subject.image);
    for (const uint64_t size : sizes_round_a_word(connection)) {
      const Image split = subject.split(size);
      read_back.check(split);
      sizes.insert(split.board().core.at("neurons"));
    }
  }
  if (sizes.empty()) return "";
  return fmt::format("every field, whole and on cores of {} neurons", fmt::join(sizes, ", "));
}

std::string check_stores(const Subject& subject, uint32_t steps) {
  const core::ImageView& image = subject.image.view();
  Session session(Device("ref", subject.settings), subject.image);
  uint64_t stores = 0;
  observe_steps(session, 0, steps, random_inputs(session, steps), [&](const Lane& lane) {
    const bool may_store = lane.call.hook == RANVIER_SYNAPSE_PASS || lane.call.hook == RANVIER_KERNEL_PASS;
    if (!may_store || !subject.is_checked(*lane.call.connection)) return;
    const core::Connection& connection = *lane.call.connection;
    for (const core::Instruction& instruction : core::slice(image.code, lane.call.code)) {
      if (instruction.op != RANVIER_OP_STORE_FIELD) continue;
      const core::Field& field = image.fields[connection.fields.first + instruction.imm];
      const int value = lane.value(instruction.a);
      ++stores;
      if (core::holds(field, value & -(1 << field.shift))) continue;
      refuse(
          "{}: connections.{}: plugin {}: in step {} it stores {} in the field {} of the synapse from {} to "
          "{}, which holds {}; saturate the value",
          subject.network.file.string(), image.name(connection.name), quote(image.name(connection.model)),
          lane.call.step, value_text(field, value), quote(image.name(field.name)), lane.source(),
          lane.target(), range_text(field));
    }
  });
  return stores == 0 ? "" : fmt::format("{} values, all within their fields", stores);
}

std::string check_operators(const Subject& subject, const std::string& device, uint32_t steps) {
  const OperatorGraph& graph = subject.image.operators();
  if (graph.nodes.empty()) return "";
  const auto open = [&] { return Session(Device(device, subject.settings), subject.image); };
  std::vector<Request> fields;
  for (const OperatorNode& node : graph.nodes) {
    for (const auto& [name, symbol] : members_of(graph, node)) fields.push_back({node.name + "." + name});
  }
  if (device != "ref") check_close(subject, open(), fields, std::min(steps, 3U));
  // One session at a time, so that each makes its own tables.
  const auto run = [&](bool moves) {
    std::vector<std::size_t> hashes;
    std::optional<Session> session = open();
    for (uint32_t step = 0; step < steps; ++step) {
      if (moves && std::has_single_bit(step)) {
        const Checkpoint saved = session->checkpoint();
        session.reset();
        session.emplace(open()).restore(saved);
      }
      session->step(1, random_inputs(*session, 1));
      for (const Tensor& field : session->read(fields).values) {
        hashes.push_back(std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(field.reals.data()), field.reals.size() * sizeof(float)}));
      }
    }
    return hashes;
  };
  const std::vector<std::size_t> first = run(false);
  for (const bool moves : {false, true}) {
    const std::size_t at = std::ranges::mismatch(first, run(moves)).in1 - first.begin();
    if (at == first.size()) continue;
    refuse("{}: in step {}, {} differs {}", subject.network.file.string(), at / fields.size() + 1,
           quote(fields[at % fields.size()].name),
           moves ? "after a checkpoint; a buffer that a later step reads must be declared to last"
                 : "between two runs; kernels and tables may depend only on their arguments");
  }
  return fmt::format("the same {} fields in {} steps when run again, and when resumed from checkpoints",
                     fields.size(), steps);
}

}  // namespace ranvier::authoring
