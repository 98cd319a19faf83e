// program BOARD: uses each call of the C++ API, and prints what it finds.
#include <iostream>
#include <ranvier/session.hpp>

using namespace ranvier;

template <class... Values>
static void print(const char* label, const Values&... values) {
  ((std::cout << label) << ... << (' ' + std::to_string(values))) << '\n';
}

static void print_tensor(const char* label, const Tensor& tensor) {
  std::cout << label;
  for (const int value : tensor.values) std::cout << ' ' << value;
  std::cout << '\n';
}

static Image make_image(const BoardProfile& board) {
  Network network = Network::parse("format = 1\ninputs.x.shape = [2]", "net.toml");
  network.seed = 3;
  network.populations["p"] = {{"model", "lif"}, {"shape", {2}}, {"du", 4095}};
  network.populations["p"]["vth"] = 100;
  network.connections["c"] = {{"type", "dense"}, {"from", "x"}, {"to", "p"}};
  network.connections["c"]["weights"] = Tensor{{2, 2}, {1, 2, 3, 4}};
  network.probes["v"] = {{"target", "p.v"}};
  network.save("saved.toml");
  compile(Network::load("saved.toml"), Plugins(), board, {.threads = 1, .progress = {}}).save("saved.image");
  return Image::load("saved.image");
}

static void use_emulator() {
  Device device("ref", {.threads = 1});
  print("device", device.is_board(), device.info().available, list_devices().empty());
  const Image image = make_image(device.profile());
  const CoreMap map = image.map();
  print("image", Image::is_image("saved.image"), image.inputs().size(), image.probes().size(),
        image.steps_done(), image.board() == BoardProfile::load("emulator"));
  print("map", map.cores.size(), map.feeds[0].synapses, map.locate("p", 1).use.at("neurons"));
  const Tensor rows{{2, 2}, {1, 0, 1, 1}};
  print("names", describe(image, "c.weights").is_field, check_input(image, "x", rows),
        is_real_input(image, "x"), rows_due(image, "x", 9));

  Session session(std::move(device), image);
  const Recording v = session.step(3, {{"x", rows}}).at("v");
  print("recording", v.first_step, v.records, v.data.shape[1]);
  print_tensor("v", v.data);
  session.checkpoint().save("saved.state");
  session.set("c.weights", {{1, 2}, {7, 8}}, RowRange{1, 1});
  session.set_synapses("c.weights", {{1, 3}, {0, 1, 5}});
  print_tensor("weights", session.get("c.weights"));
  print_tensor("list",
               session.read({{.name = "c.weights", .rows = RowRange{0, 1}, .as_list = true}}).values[0]);
  session.reset();
  session.detach("v");
  session.attach({.name = "u", .target = "p.u", .every = 2, .form = Probe::Form::changes});
  session.stream(3, {{"x", rows}}, [](Recordings& found) { return found.contains("u"); });
  print("session", session.steps_done(), session.probes().size(), session.counters().size(),
        session.synmem("c").size(), session.busy_seconds() >= 0);

  const Checkpoint checkpoint = Checkpoint::load("saved.state");
  checkpoint.check(session.image());
  session.restore(checkpoint);
  print("checkpoint", Checkpoint::is_checkpoint("saved.state"), checkpoint.stored_in(image).steps_done());
  print_tensor("restored", session.get("p.v"));
  try {
    session.set("p.vth", read_tensor("absent.npy"));
  } catch (const InputError&) {
    print("refused");
  }
}

static void use_board(const char* name) {
  Device board(name, {.timeout = std::chrono::seconds(30)});
  const Image image = make_image(board.profile());
  board.check_profile(image);
  board.flash(image);
  board.start(Period(1000));
  board.stop();
  const BoardStatus status = board.status();
  print("board", board.is_board(), status.loaded->map_hash == image.map().hash, *status.newest_slot);
  Session session(std::move(board), Access::observe);
  session.set_access(Access::control);
  session.set("c.weights", {{}, {6}});
  print_tensor("on the board", session.get("c.weights"));
}

int main(int /*argc*/, char** argv) try {
  use_emulator();
  use_board(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
