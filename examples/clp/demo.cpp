// Learns the digits, prints the core map and the accuracy, and draws the prototypes as they lie in SynMem.
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <fmt/format.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "digits.hpp"

namespace {

constexpr int side = 8;
constexpr int zoom = 6;
constexpr int gap = 4;
constexpr int cell = side * zoom + gap;

void print_map(const ranvier::CoreMap& map) {
  fmt::print("Map {:016x}: {} of {} cores on the board {}\n\n", map.hash, map.cores.size(),
             map.board.chips * map.board.cores_per_chip, map.board.name);
  fmt::print("  chip.core  {:<12}{:>8}{:>14}\n", "population", "neurons", "SynMem words");
  for (const ranvier::CoreMap::Core& core : map.cores) {
    fmt::print("  {:<11}{:<12}{:>8}{:>14}\n", fmt::format("{}.{}", core.chip, core.slot), core.population,
               core.use.at("neurons"), core.use.at("synmem_words"));
  }
  fmt::print("\n");
}

// One row of pictures for each class. Positive weights are dark, as ink is.
void draw_prototypes(const ranvier::Session& session, const std::string& file) {
  const std::vector<int> weights = session.get("prototypes.weights").values;
  const std::vector<int> classes = session.get("proto.class").values;
  std::map<int, std::vector<int>> by_class;
  int columns = 0;
  for (int prototype = 0; prototype < std::ssize(classes); ++prototype) {
    if (classes[prototype] == 0) continue;
    by_class[classes[prototype]].push_back(prototype);
    columns = std::max(columns, static_cast<int>(by_class[classes[prototype]].size()));
  }

  const int width = columns * cell + gap;
  const int height = static_cast<int>(by_class.size()) * cell + gap;
  std::vector<unsigned char> picture(static_cast<std::size_t>(width) * height, 255);
  int top = gap;
  for (const auto& [label, prototypes] : by_class) {
    int left = gap;
    for (const int prototype : prototypes) {
      for (int y = 0; y < side * zoom; ++y) {
        for (int x = 0; x < side * zoom; ++x) {
          const int weight = weights[(prototype * side + y / zoom) * side + x / zoom];
          picture[(top + y) * width + left + x] = std::clamp(160 - weight * 5 / 2, 0, 255);
        }
      }
      left += cell;
    }
    top += cell;
  }
  // Write to another name first, so that a failure leaves any earlier picture whole.
  const std::string unfinished = file + ".part";
  std::ofstream out(unfinished, std::ios::binary);
  const auto write = [](void* stream, void* bytes, int size) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), size);
  };
  if (stbi_write_png_to_func(write, &out, width, height, 1, picture.data(), width) == 0 || !out.flush()) {
    std::remove(unfinished.c_str());
    throw ranvier::InputError(file + ": cannot be written");
  }
  std::filesystem::rename(unfinished, file);
}

void demonstrate(const std::filesystem::path& example, const std::string& picture,
                 const std::string& device_name) {
  ranvier::Device device(device_name);
  const ranvier::Network network = ranvier::Network::load(example / "network.toml");
  const ranvier::BoardProfile board =
      device.is_board() ? device.profile() : ranvier::BoardProfile::load("loihi-like");
  ranvier::Session session(std::move(device), compile(network, ranvier::Plugins(), board));
  print_map(session.image().map());
  fmt::print("Device: {} ({})\n", session.device().info().name, session.device().info().description);

  const clp::Digits digits(example / "digits");
  digits.train(session);
  const auto counters = session.counters();
  fmt::print("Learnt {} images in one pass, a digit at a time: {} prototypes, {} overflows\n",
             digits.training_images(), counters.at("allocator.used"), counters.at("allocator.overflow"));
  const clp::Score score = digits.test(session);
  fmt::print("Accuracy on {} test images: {} best ({:.1f}%), {} sure ({:.1f}%)\n", score.images, score.best,
             100.0 * score.best / score.images, score.sure, 100.0 * score.sure / score.images);
  fmt::print("{} steps took {:.1f} ms on the device\n", session.steps_done(), session.busy_seconds() * 1e3);
  draw_prototypes(session, picture);
  fmt::print("The prototypes, as read from SynMem: {}\n", picture);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4) throw ranvier::InputError("usage: clp-demo EXAMPLE_FOLDER PICTURE.png [DEVICE]");
  demonstrate(argv[1], argv[2], argc == 4 ? argv[3] : "auto");
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return dynamic_cast<const ranvier::DeviceError*>(&error) != nullptr ? 3 : 2;
}
