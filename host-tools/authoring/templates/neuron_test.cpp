// Takes the plugin's library and network.toml, and compares a run with the model in plain C++.
#include <algorithm>
#include <cstdio>
#include <ranvier/session.hpp>

using namespace ranvier;

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("name the library and the network");
  Device device("ref");
  const Image image = compile(Network::load(argv[2]), Plugins({argv[1]}), device.profile());
  Session session(std::move(device), image);

  int v = 0;
  int arriving = 0;  // a spike takes one step
  for (int step = 1; step <= 100; ++step) {
    const Recordings found = session.step(1);
    v = v * (4096 - 256) / 4096 + arriving;
    if (v > 1000) v = 0;
    if (found.at("v").data.values[0] != v) throw Error("wrong v in step " + std::to_string(step));
    arriving = 20 * static_cast<int>(std::ranges::count(found.at("noise").data.values, 1));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
