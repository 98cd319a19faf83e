// Reads and writes random rows and lists of a session, and compares them with a model that goes through all
// of an image's words.
#pragma once

#include <algorithm>

#include "core/segment_view.hpp"
#include "image/symbols.hpp"
#include "support/harness.hpp"

namespace test {

constexpr std::array connections_of_each_kind{"dense", "repeating", "sparse", "conv", "conv2d"};

inline Network network_of_each_kind() {
  Network network = parse(R"(
    populations.a = {model = "poisson", shape = [300], probability = 0.2}
    populations.b = {model = "poisson", shape = [7, 6, 4], probability = 0.2}
    populations.c = {model = "poisson", shape = [3, 8, 8], probability = 0.2}
    populations.p = {model = "graded_vec", shape = [70], vth = 0}
    populations.q = {model = "graded_vec", shape = [4, 6, 6], vth = 0}
    populations.r = {model = "graded_vec", shape = [5, 8, 8], vth = 0}
    connections.sparse = {type = "random", from = "a", to = "r", probability = 0.02, weights = [-900, 900], delays = [0, 2]}
    connections.repeating = {type = "fixed_total", from = "p", to = "p", total = 4000, weight_mean = 100, weight_deviation = 20, spike_payloads = "ignore"}
    probes = {p.target = "p.spikes", q.target = "q.spikes", r.target = "r.spikes"})");
  Dice dice(1);
  network.connections["dense"] = {
      {"type", "dense"}, {"from", "b"}, {"to", "p"}, {"weights", dice.tensor({70, 168}, -99, 99)}};
  network.connections["conv"] = {{"type", "conv"},     {"from", "b"},
                                 {"to", "q"},          {"groups", 2},
                                 {"stride", {2, 1}},   {"padding", 1},
                                 {"dilation", {1, 2}}, {"weights", dice.tensor({6, 3, 2, 2}, -99, 99)}};
  network.connections["conv2d"] = {{"type", "conv2d"},
                                   {"from", "c"},
                                   {"to", "r"},
                                   {"padding", 1},
                                   {"weights", dice.tensor({5, 3, 3, 3}, -99, 99)}};
  return network;
}

// The weights of one connection, in an image with one core for each population.
class WeightModel {
 public:
  WeightModel(const Image& image, const std::string& name) : symbol(resolve(image, name)) {
    const core::ImageView& view = image.view();
    words_.assign(view.words(*symbol.connection).begin(), view.words(*symbol.connection).end());
    const core::SegmentView rows(view, *symbol.connection, view.segments[symbol.connection->segments.first]);
    std::multimap<std::uint32_t, Stored> by_post;  // which keeps the order of equal keys
    for (std::uint32_t pre = 0; pre < symbol.shape[1]; ++pre)
      rows.for_each_from(
          pre, [&](std::uint32_t post, core::Slot slot) { by_post.insert({post, {post, pre, slot}}); });
    for (const auto& [post, synapse] : by_post) synapses_.push_back(synapse);
  }

  // The list of the synapses that `is_chosen(post, pre)` picks.
  template <class Predicate>
  [[nodiscard]] Tensor list(Predicate is_chosen) const {
    Tensor found{{0, 3}, {}};
    for (const auto& [post, pre, slot] : synapses_) {
      if (!is_chosen(post, pre)) continue;
      found.values.insert(found.values.end(), {static_cast<int>(post), static_cast<int>(pre),
                                               core::read_field(*symbol.field, words_.data(), slot)});
      ++found.shape[0];
    }
    return found;
  }

  // Gives those synapses new weights, and returns their list.
  template <class Predicate>
  Tensor change(Predicate is_chosen, Dice& dice) {
    const core::Field& field = *symbol.field;
    for (const auto& [post, pre, slot] : synapses_) {
      if (is_chosen(post, pre))
        core::write_field(field, words_.data(), slot,
                          core::shl(dice.between(field.min >> field.shift, field.max >> field.shift),
                                    static_cast<int>(field.shift)));
    }
    return list(is_chosen);
  }

  const Symbol symbol;

 private:
  struct Stored {
    std::uint32_t post, pre;
    core::Slot slot;
  };
  std::vector<Stored> synapses_;
  std::vector<std::uint64_t> words_;
};

inline Tensor matrix_of(const Tensor& list, RowRange rows, RowRange sources) {
  Tensor matrix{{rows.count, sources.count}, std::vector<int>(rows.count * sources.count)};
  for (std::size_t i = 0; i < list.values.size(); i += 3)
    matrix.values[(list.values[i] - rows.first) * sources.count + list.values[i + 1] - sources.first] +=
        list.values[i + 2];
  return matrix;
}

// `subject` has just loaded network_of_each_kind().
inline void check_partial_access(Session& subject, int rounds) {
  const Image plain = build(network_of_each_kind());
  Session reference(Device("ref"), plain);
  Dice dice(2);
  const auto some_of = [&](std::uint64_t size) {
    const std::uint64_t count = dice.pick<std::uint64_t>({1, 1, 1, 9, size});
    return RowRange{static_cast<std::uint64_t>(dice.between(0, static_cast<int>(size - count))), count};
  };
  const auto within = [](RowRange rows, RowRange sources) {
    return [=](std::uint64_t post, std::uint64_t pre) {
      return post - rows.first < rows.count && pre - sources.first < sources.count;
    };
  };
  for (const std::string connection : connections_of_each_kind) {
    const std::string name = connection + ".weights";
    CAPTURE(name);
    WeightModel model(plain, name);
    const RowRange all_rows{0, model.symbol.shape[0]};
    const RowRange all_sources{0, model.symbol.shape[1]};
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(round);
      const RowRange rows = some_of(all_rows.count);
      const RowRange sources = round % 2 == 0 ? all_sources : some_of(all_sources.count);
      const Tensor expected = model.list(within(rows, sources));
      const Snapshot found = subject.read({{name, rows, true, sources}, {name, rows, false, sources}});
      REQUIRE(found.values[0] == expected);
      REQUIRE(found.values[1] == matrix_of(expected, rows, sources));

      if (round % 3 == 0 && connection != "repeating") {
        const Tensor matrix = matrix_of(model.change(within(rows, all_sources), dice), rows, all_sources);
        for (Session* session : {&subject, &reference}) session->set(name, matrix, rows);
        continue;
      }
      const std::uint64_t spacing = dice.pick({2, 5, 401});
      const auto is_scattered = [&](std::uint64_t post, std::uint64_t pre) {
        return (post * 31 + pre * 17 + round) % spacing == 0;
      };
      const Tensor list =
          round % 3 == 1 ? model.change(within(rows, sources), dice) : model.change(is_scattered, dice);
      for (Session* session : {&subject, &reference}) session->set_synapses(name, list);
    }
    CHECK(subject.read({{name, {}, true}}).values[0] == model.list(within(all_rows, all_sources)));
  }
  // Every core delivers what was written, and so has its copy of each kernel.
  const Recordings expected = reference.step(6);
  for (const auto& [name, found] : subject.step(6)) {
    CHECK_MESSAGE(found.data == expected.at(name).data, name);
    CHECK(std::ranges::count(found.data.values, 0) < std::ssize(found.data.values));
  }
}

}  // namespace test
