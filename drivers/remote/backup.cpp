#include "remote/backup.hpp"

#include "core/memory_plan.hpp"
#include "core/verifier.hpp"

namespace ranvier::remote {

bool Backup::is_needed(Client& client, wire::Bytes next_image) {
  const std::uint64_t spare = client.spare_memory();
  if (client.status().image_bytes == 0 || spare == UINT64_MAX) return false;
  core::ImageView next;
  if (core::verify(next_image, next)) return true;
  // An image that is larger than the memory goes straight to the store, and takes none of that.
  const std::uint64_t memory = next.profile[0].memory_bytes;
  const bool is_staged = memory == 0 || next_image.size() + core::upload_message_room <= memory;
  return (is_staged ? core::footprint(next, next_image.size())
                    : core::plan_memory(next, memory).total_bytes()) > spare;
}

Backup::Backup(Client& client)
    : client_(client),
      image_(client.attach(true)),
      period_us_(client.status().period_us),
      state_(client.image()) {
  if (client.overflow().step != 0) period_us_ = RANVIER_NO_PERIOD;
  state_.steps_done = client.read(state_.regions, state_.words.data());
}

void Backup::restore() {
  client_.control(false);
  client_.set_period(RANVIER_NO_PERIOD);
  client_.reload(image_);
  client_.seek(state_.steps_done);
  state_.for_each([&](const ranvier_piece& region, const std::uint64_t* words) {
    if (region.kind == RANVIER_SYNMEM_PIECE) return client_.write_synmem(region.index, words);
    client_.write_variable(region.index, reinterpret_cast<const std::int32_t*>(words));
  });
  client_.set_period(period_us_);
}

}  // namespace ranvier::remote
