// Rows, sources and lists of synapses are read and written right, however they are stored.
#include "support/partial_access.hpp"

using namespace test;

TEST_SUITE_BEGIN("partial_access");

TEST_CASE("random rows and lists, on one core and on many") {
  for (const BoardProfile& board : {BoardProfile::load("emulator"), small_cores(25)}) {
    Session subject = start(build(network_of_each_kind(), board));
    check_partial_access(subject, 30);
  }
}

TEST_CASE("sources that do not exist are refused, and a refused list changes nothing") {
  Session session = start(build(network_of_each_kind()));
  check_mentions(
      refusal([&] { (void)session.read({{.name = "dense.weights", .sources = RowRange{168, 1}}}); }),
      {"dense.weights", "sources", "168"});
  check_mentions(refusal([&] { (void)session.read({{.name = "p.spikes", .sources = RowRange{0, 1}}}); }),
                 {"only a field"});
  const std::vector<std::uint64_t> before = session.synmem("dense");
  check_mentions(refusal([&] { session.set_synapses("dense.weights", {{2, 3}, {0, 0, 1, 69, 167, 1000}}); }),
                 {"entry 1", "1000"});
  CHECK(session.synmem("dense") == before);
}

TEST_SUITE_END();
