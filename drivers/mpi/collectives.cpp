#include "mpi/collectives.hpp"

#include <cstring>
#include <map>

#include "core/arithmetic.hpp"
#include "core/requests.hpp"

namespace ranvier::mpi {
namespace {

// One collective, reduced over this rank's neurons. A *term* is a neuron's key, or for a top-k its
// core::rank_key.
class PartialCollective {
 public:
  PartialCollective(const core::Collective& how, core::Range neurons, const std::vector<int32_t>& keys,
                    const std::vector<int32_t>& masks)
      : how_(how), neurons_(neurons), terms_(neurons.count) {
    for (uint32_t i = 0; i < neurons.count; ++i) {
      const auto place = static_cast<int>((neurons.first + i) % how.block);
      terms_[i] = !is_top_k()     ? static_cast<uint32_t>(keys[i])
                  : masks[i] != 0 ? core::rank_key(keys[i], place, how.op == RANVIER_OP_TOP_LAST)
                                  : 0;
    }
    for (uint32_t block = neurons.first / how.block; block * how.block < neurons.end(); ++block) {
      const auto own = core::slice(std::span(terms_), lanes_of(block));
      reduce(parts_.emplace_back(own.begin(), own.end()));
    }
  }

  // Appends each block that other ranks have part of: a word with the collective and the block, a count, and
  // the terms that can still decide the result.
  void append_shared_blocks(uint32_t collective, std::vector<uint64_t>& words) const {
    for (uint32_t i = 0; i < parts_.size(); ++i) {
      if (lanes_of(first_block() + i).count == how_.block) continue;
      words.insert(words.end(), {uint64_t{collective} << 32 | (first_block() + i), parts_[i].size()});
      words.insert(words.end(), parts_[i].begin(), parts_[i].end());
    }
  }

  // The exchange returns this rank's own terms too, so they must not be counted twice.
  void drop_shared_blocks() {
    for (uint32_t i = 0; i < parts_.size(); ++i) {
      if (lanes_of(first_block() + i).count != how_.block) parts_[i].clear();
    }
  }

  void add_terms(uint32_t block, std::span<const uint64_t> terms) {
    if (const uint32_t i = block - first_block(); i < parts_.size())
      parts_[i].insert(parts_[i].end(), terms.begin(), terms.end());
  }

  std::vector<int32_t> results() {
    std::vector<int32_t> values(neurons_.count);
    for (uint32_t i = 0; i < parts_.size(); ++i) {
      reduce(parts_[i]);
      const uint64_t joined = std::ranges::min(parts_[i]);
      const core::Range lanes = lanes_of(first_block() + i);
      for (uint32_t lane = lanes.first; lane < lanes.end(); ++lane)
        values[lane] = is_top_k() ? static_cast<int32_t>(terms_[lane] >= std::max<uint64_t>(joined, 1))
                                  : static_cast<int32_t>(joined);
    }
    return values;
  }

 private:
  [[nodiscard]] bool is_top_k() const { return how_.mask != core::none; }
  [[nodiscard]] uint32_t first_block() const { return neurons_.first / how_.block; }

  [[nodiscard]] core::Range lanes_of(uint32_t block) const {
    const uint32_t first = std::max(block * how_.block, neurons_.first);
    return {first - neurons_.first, std::min((block + 1) * how_.block, neurons_.end()) - first};
  }

  // Leaves the k largest terms of a top-k, or the single total of any other collective.
  void reduce(std::vector<uint64_t>& terms) const {
    if (is_top_k()) {
      if (terms.size() <= how_.k) return;
      std::ranges::nth_element(terms, terms.begin() + how_.k, std::greater{});
      return terms.resize(how_.k);
    }
    auto total = static_cast<int32_t>(terms[0]);
    for (const uint64_t term : std::span(terms).subspan(1)) {
      const auto key = static_cast<int32_t>(term);
      total = how_.op == RANVIER_OP_BLOCK_SUM   ? core::add(total, key)
              : how_.op == RANVIER_OP_BLOCK_MIN ? std::min(total, key)
                                                : std::max(total, key);
    }
    terms.assign(1, static_cast<uint32_t>(total));
  }

  const core::Collective& how_;
  core::Range neurons_;
  std::vector<uint64_t> terms_;
  std::vector<std::vector<uint64_t>> parts_;  // the reduced terms of each block that this rank has neurons of
};

}  // namespace

uint32_t split_phases(const core::ImageView& tables, const Partition& partition) {
  uint32_t phases = 0;
  for (uint32_t group = 0; group < tables.groups.size(); ++group) {
    if (partition.is_split[group]) phases = std::max(phases, tables.groups[group].phases.count - 1);
  }
  return phases;
}

void combine_across(const core::ImageView& tables, const Partition& partition, const ShardImage& shard,
                    uint32_t phase, const Emulator& emulator, Exchange& exchange) {
  const auto read = [&](uint32_t variable) {
    return variable == core::none ? std::vector<int32_t>()
                                  : read_variable(emulator, shard, shard.variables[variable]);
  };
  std::map<uint32_t, PartialCollective> partials;
  std::vector<uint64_t> published;
  for (uint32_t group = 0; group < tables.groups.size(); ++group) {
    const core::Range phases = tables.groups[group].phases;
    const uint32_t own = shard.groups[group];
    if (!partition.is_split[group] || own == core::none || phase >= phases.count) continue;
    const core::Range collectives = tables.phases[phases.first + phase].collectives;
    const core::Range neurons{shard.ranges[own].first, shard.image.groups[own].size};
    for (uint32_t i = collectives.first; i < collectives.end(); ++i) {
      const core::Collective& how = tables.collectives[i];
      PartialCollective& partial =
          partials.try_emplace(i, how, neurons, read(how.key), read(how.mask)).first->second;
      partial.append_shared_blocks(i, published);
      partial.drop_shared_blocks();
    }
  }
  exchange.publish(published);
  for (std::span<const uint64_t> words : exchange.collect()) {
    for (; !words.empty(); words = words.subspan(2 + words[1])) {
      if (const auto found = partials.find(words[0] >> 32); found != partials.end())
        found->second.add_terms(static_cast<uint32_t>(words[0]), words.subspan(2, words[1]));
    }
  }
  for (auto& [collective, partial] : partials)
    emulator.call(&ranvier_driver::write_variable, shard.variables[tables.collectives[collective].result],
                  partial.results().data());
}

std::vector<int32_t> read_variable(const Emulator& emulator, const ShardImage& shard, uint32_t own_variable) {
  const ranvier_piece piece = core::variable_region(shard.image, own_variable);
  std::vector<uint64_t> words(core::region_words(piece));
  uint64_t step = 0;
  emulator.call(&ranvier_driver::read, &piece, 1U, words.data(), &step);
  std::vector<int32_t> values(piece.count);
  std::memcpy(values.data(), words.data(), 4 * values.size());
  return values;
}

}  // namespace ranvier::mpi
