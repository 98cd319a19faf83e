#include "authoring/observed_machine.hpp"

#include "checkpoint/state.hpp"

namespace ranvier::authoring {

void observe_steps(Session& session, std::uint64_t skipped, std::uint32_t steps, const Inputs& inputs,
                   std::function<void(const Lane&)> see) {
  const core::ImageView& image = session.image().view();
  std::vector<std::int32_t> memory(reference::Machine::memory_words(image));
  std::vector<std::uint64_t> synmem(image.synmem.size());
  reference::Machine machine(image, memory, synmem);

  // The session says what each input emits in those steps, since operators may decide that.
  for (const Probe& probe : session.probes()) session.detach(probe.name);
  const std::uint64_t last_skipped = session.steps_done() + skipped;
  for (std::uint32_t i = 0; i < image.groups.size(); ++i) {
    if (!image.groups[i].is_input()) continue;
    session.attach({.name = std::to_string(i),
                    .target = std::string(image.name(image.groups[i].name)) + ".spikes",
                    .start = last_skipped + 1});
  }
  Gather state = plan_state(session.image());
  std::map<std::string, std::vector<std::int32_t>> emitted;
  session.stream(
      skipped + steps, inputs,
      [&](const Recordings& slice) {
        for (const auto& [name, part] : slice)
          emitted[name].insert(emitted[name].end(), part.data.values.begin(), part.data.values.end());
        return true;
      },
      [&] {
        if (session.steps_done() == last_skipped) session.fetch(state);
        return session.steps_done() < last_skipped ? last_skipped - session.steps_done() : steps;
      });

  machine.seek(state.step);
  state.for_each([&](const ranvier_piece& piece, std::size_t at) {
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      std::copy_n(state.values(at), piece.count, machine.values(piece.index).begin());
    } else {
      std::copy_n(state.words.data() + at, piece.count,
                  machine.words(image.connections[piece.index]).begin());
    }
  });

  machine.observe({[](void* context, const reference::Invocation& call, const reference::Block& block,
                      const std::int32_t* values) {
                     for (std::uint32_t i = 0; i < block.count; ++i)
                       (*static_cast<decltype(see)*>(context))({call, block, values, i});
                   },
                   &see});
  for (std::size_t step = 0; step < steps; ++step) {
    for (const auto& [group, rows] : emitted) {
      const std::span<std::int32_t> spikes = machine.values(image.groups[std::stoi(group)].spikes());
      std::copy_n(rows.data() + step * spikes.size(), spikes.size(), spikes.begin());
    }
    machine.step();
  }
}

}  // namespace ranvier::authoring
