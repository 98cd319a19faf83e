// Images, from the verifier to the engines, and checkpoints.
#include <algorithm>
#include <cstring>

#include "boards/lockstep.hpp"
#include "core/wire.hpp"
#include "fuzz/targets.hpp"
#include "image/symbols.hpp"
#include "support/files.hpp"
#include "support/steps.hpp"

namespace test::fuzz {
namespace {

constexpr const char* sample_networks[] = {
    R"(inputs.x = {shape = [3], graded = true}
       populations.a = {model = "chaos", shape = [6], seed = 1, block = 3, graded = true, overflow = "saturate"}
       connections.c = {type = "chaos", from = "a", to = "a", seed = 4}
       connections.d = {type = "chaos", from = "x", to = "a.right", seed = 7}
       probes.p = {target = "a.x"})",
    R"(inputs.x = {shape = [2, 2, 1], every = 2}
       populations.b = {model = "lif", shape = [1, 1, 3], bias_mant = [[[900, 500, 700]]]}
       connections.k = {type = "conv", from = "x", to = "b", stride = 2, weights = [[[[1]]], [[[2]]], [[[3]]]]}
       connections.m = {type = "dense", from = "b", to = "b", weights = 7, weight_exp = -2}
       connections.r = {type = "random", from = "b", to = "b", probability = 0.7, weights = [1, 9], delays = [1, 3]}
       probes.e = {target = "b.spikes", format = "events"}
       probes.w = {target = "r.weights", format = "changes", every = 2})",
    R"(inputs.x.shape = [24]
       populations.columns = {model = "sp_column", shape = [6], winners = 2}
       connections.c = {type = "permanence", from = "x", to = "columns", pool_size = 8})",
    R"(inputs.x.shape = [5]
       populations.p = {model = "cuba_lif", shape = [20], rest = -40}
       connections.e = {type = "random", from = "x", to = "p.excitation", probability = 0.3, weights = 9}
       connections.i = {type = "random", from = "p", to = "p.inhibition", probability = 0.1, weights = -9})",
    R"(inputs.x = {shape = [4], real = true}
       populations.p = {model = "graded_vec", shape = [4], vth = 0}
       connections.c = {type = "dense", from = "drive", to = "p", weights = 1, num_message_bits = 16}
       operators.bound = {op = "bind", from = ["x", "p"]}
       operators.drive = {op = "quantize", from = ["bound"], scale = 100}
       operators.places = {op = "constant", values = [0, 1, 2, 3]}
       operators.sum = {op = "hash_memory", from = ["x", "places"], size = 4, symbol_size = 4}
       probes.s = {target = "sum.out"})"};

bool has_large_key(const OperatorNode& node) {
  return std::ranges::any_of(node.keys, [](const auto& entry) {
    const auto* numbers = std::get_if<RealTensor>(&entry.second.value);
    return numbers != nullptr && std::ranges::any_of(numbers->values, [](double key) { return key > 300; });
  });
}

std::vector<std::string> member_names(const Image& image) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view object, const Members& members) {
    for (const auto& [member, symbol] : members) names.push_back(std::string(object) + "." + member);
  };
  const core::ImageView& view = image.view();
  for (const core::Group& group : view.groups) add(view.name(group.name), members_of(view, group));
  for (const core::Connection& link : view.connections) add(view.name(link.name), members_of(view, link));
  for (const OperatorNode& node : image.operators().nodes)
    add(node.name, members_of(image.operators(), node));
  return names;
}

const std::vector<Image>& images_on_small_cores() {
  static const std::vector<Image> made = sample_images(small_cores(2));
  return made;
}

Checkpoint after_some_steps(const Image& image) {
  Session session(Device("ref"), image);
  exercise(session);
  return session.checkpoint();
}

Samples image_samples() {
  Samples samples;
  for (const Image& image : images_on_small_cores()) {
    samples.push_back(text_of(image.bytes()));
    samples.push_back(text_of(after_some_steps(image).stored_in(image).bytes()));
  }
  return samples;
}

// Compiling takes seconds, so here the other engines only plan and print. The suite `forgeries` runs them.
bool load_image(std::string_view input) {
  return accepts([&] {
    const Image image(mended_image(input), "forged");
    REQUIRE(image.map().cores.size() == image.view().cores.size());
    if (!is_modest(image)) return;
    const std::array targets{kernels::cpu_target(1), kernels::cpu_target(3), kernels::cuda_target(1, 40'000),
                             kernels::cuda_target(9, 0)};
    REQUIRE_FALSE(source_for(image, targets[image.view().map_hash % targets.size()]).empty());
    if (image.view().saved_state.empty())
      compare_engines(image, image.view().map_hash % 2 * UINT32_MAX, {0, 0, 3, 1000});
    Session session(Device("ref"), image);
    exercise(session);
    session.restore(session.checkpoint());
    session.reset();
  });
}

Samples checkpoint_samples() {
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("ranvier-fuzz-" + std::to_string(getpid()));
  Samples samples;
  for (const Image& image : images_on_small_cores()) {
    after_some_steps(image).save(file);
    samples.push_back(read_file(file));
  }
  std::filesystem::remove(file);
  return samples;
}

bool resume_from(std::string_view input) {
  const std::string_view body = input.substr(0, input.size() - std::min<std::size_t>(input.size(), 8));
  const MemoryFile file(std::string(body) +
                        text_of(wire::bytes_of(wire::checksum(std::as_bytes(std::span(body))))));
  std::optional<Checkpoint> checkpoint;
  if (!accepts([&] { checkpoint = Checkpoint::load(file.path()); })) return false;
  return std::ranges::any_of(images_on_small_cores(), [&](const Image& image) {
    return accepts([&] {
      Session stored(Device("ref"), checkpoint->stored_in(image));
      Session restored(Device("ref"), image);
      restored.restore(*checkpoint);
      REQUIRE(stored.steps_done() == restored.steps_done());
      const auto integers = [](Session& session) {
        std::vector<Tensor> found = exercise(session);
        std::erase_if(found, [](const Tensor& tensor) { return !tensor.reals.empty(); });  // which may be NaN
        return found;
      };
      REQUIRE(integers(stored) == integers(restored));
    });
  });
}

}  // namespace

std::vector<Image> sample_images(const BoardProfile& board) {
  std::vector<Image> made;
  for (const char* network : sample_networks) made.push_back(build(parse(network), board));
  return made;
}

std::vector<std::uint64_t> mended_image(std::string_view bytes) {
  constexpr std::uint64_t most_section_bytes = 1 << 16;
  core::Header header;
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  std::uint64_t length = sizeof header;
  for (std::uint64_t& size : header.section_bytes) length += core::padded_bytes(size %= most_section_bytes);
  std::vector<std::uint64_t> words(length / 8);
  bytes.copy(reinterpret_cast<char*>(words.data()), length);
  std::memcpy(words.data(), &header, sizeof header);
  header = core::sealed_header(std::as_bytes(std::span(words)));
  std::memcpy(words.data(), &header, sizeof header);
  return words;
}

bool is_modest(const Image& image) {
  const core::ImageView& view = image.view();
  return view.state_words() <= 1 << 14 && image.operators().state_bytes() <= 1 << 14 &&
         std::ranges::none_of(image.operators().nodes, has_large_key) &&
         std::ranges::all_of(view.groups, [](const core::Group& group) { return group.size <= 256; }) &&
         std::ranges::all_of(view.connections, [&](const core::Connection& connection) {
           return view.reachable_synapses(connection) <= 1 << 12;
         });
}

std::vector<Tensor> exercise(Session& session) {
  constexpr std::uint64_t steps = 5;
  const Image& image = session.image();
  Dice dice(0);
  Inputs inputs;
  for (const std::string& name : image.inputs()) {
    inputs[name] = dice.tensor({steps, find_input(image, name).size}, 0, 1);
  }
  std::vector<Tensor> found;
  // A real variable is compared by its bits, since it may hold a NaN.
  const auto keep = [&](const std::string& member, Tensor tensor) {
    if (resolve(image, member).operator_field == nullptr) {
      for (const float real : std::exchange(tensor.reals, {}))
        tensor.values.push_back(std::bit_cast<int>(real));
    }
    found.push_back(std::move(tensor));
  };
  const Recordings recordings = session.step(steps, inputs);
  for (const Probe& probe : session.probes()) keep(probe.target, recordings.at(probe.name).data);
  for (const std::string& name : member_names(image)) {
    accepts([&] { keep(name, session.get(name)); });
  }
  return found;
}

const Target images{"images", &image_samples, &load_image, 1500};
const Target checkpoints{"checkpoints", &checkpoint_samples, &resume_from, 500};

}  // namespace test::fuzz
