// Takes the plugin's library and network.toml, and compares a run with the rule in plain C++.
#include <algorithm>
#include <cstdio>
#include <ranvier/session.hpp>

using namespace ranvier;

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("name the library and the network");
  Device device("ref");
  const Image image = compile(Network::load(argv[2]), Plugins({argv[1]}), device.profile());
  Session session(std::move(device), image);

  Tensor expected = session.get("feed.weights");
  for (int step = 1; step <= 100; ++step) {
    const Recordings found = session.step(1);
    auto weight = expected.values.begin();
    for (const int fired : found.at("cells").data.values) {
      for (const int sent : found.at("noise").data.values) {
        *weight = std::min(*weight + fired * sent, 127);
        ++weight;
      }
    }
    if (session.get("feed.weights") != expected) throw Error("wrong weights in step " + std::to_string(step));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
