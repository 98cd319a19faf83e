#include "authoring/observed_machine.hpp"

#include "checkpoint/state.hpp"
#include "image/symbols.hpp"

namespace ranvier::authoring {

void observe_steps(const Session& session, std::uint32_t steps, const Inputs& inputs,
                   std::function<void(const Lane&)> see) {
  const core::ImageView& image = session.image().view();
  std::vector<std::int32_t> memory(reference::Machine::memory_words(image));
  std::vector<std::uint64_t> synmem(image.synmem.size());
  reference::Machine machine(image, memory, synmem);

  Gather state = plan_state(image);
  session.fetch(state);
  machine.seek(state.step);
  state.for_each([&](const ranvier_piece& piece, std::size_t at) {
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      std::copy_n(state.values(at), piece.count, machine.values(piece.index).begin());
    } else {
      std::copy_n(state.words.data() + at, piece.count,
                  machine.words(image.connections[piece.index]).begin());
    }
  });

  std::vector<ranvier_feed> feeds;
  for (const auto& [name, rows] : inputs) {
    const core::Group& group = find_input(image, name);
    feeds.push_back({static_cast<std::uint32_t>(&group - image.groups.data()),
                     static_cast<std::uint32_t>(rows.values.size() / group.size), rows.values.data()});
  }
  machine.observe({[](void* context, const reference::Invocation& call, const reference::Block& block,
                      const std::int32_t* values) {
                     for (std::uint32_t i = 0; i < block.count; ++i)
                       (*static_cast<decltype(see)*>(context))({call, block, values, i});
                   },
                   &see});
  machine.run({state.step, steps, feeds, {}});
}

}  // namespace ranvier::authoring
