// What an outside author might write in place of `dense`.
#include <ranvier/connection.hpp>

using namespace ranvier;

namespace {

struct FullMatrix : Connection {
  Matrix<int> given{this, "weights", {.min = 0, .max = 255, .doc = "[post, pre]"}};
  Field weights{this, "weights", Unsigned{8}};

  FullMatrix() { rows = Rows::dense; }

  void row(Index source, Row& r) const override {
    for (Index target = 0; target < post.size(); ++target) r.add(weights(given(target, source)));
  }
};

}  // namespace

RANVIER_PLUGIN(connection<FullMatrix>("matrix", "A full matrix of 8-bit weights"))
