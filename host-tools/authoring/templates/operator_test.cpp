// Takes the plugin's library and network.toml, and compares a run with the model in plain C++.
#include <cmath>
#include <cstdio>
#include <ranvier/session.hpp>

using namespace ranvier;

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("name the library and the network");
  Device device("ref", {.plugin_paths = {argv[1]}});  // operators are loaded with the image
  const Image image = compile(Network::load(argv[2]), Plugins({argv[1]}), device.profile());
  Session session(std::move(device), image);

  double mean = 0;
  int heard = 0;  // an operator reads the spikes of the step before
  for (int step = 1; step <= 100; ++step) {
    const Recordings found = session.step(1);
    mean += 0.25 * (heard - mean);
    if (std::abs(found.at("mean").data.reals[0] - mean) > 1e-6)
      throw Error("wrong mean in step " + std::to_string(step));
    heard = found.at("noise").data.values[0];
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
