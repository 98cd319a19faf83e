#include "mpi/all_gather.hpp"

#include <algorithm>
#include <climits>

namespace ranvier::mpi {

void AllGather::start(std::span<const uint64_t> words) {
  held_.assign(1, words.size());
  held_.insert(held_.end(), words.begin(), words.end());
  gathered_ = 1;
  send();
}

// The last round carries only the lists that its receiver still lacks.
void AllGather::send() {
  const uint32_t size = world_.size();
  if (gathered_ >= size) return;
  std::size_t words = 0;
  for (uint32_t left = std::min(gathered_, size - gathered_); left != 0; --left) words += 1 + held_[words];
  if (words > INT_MAX) world_.abort("too many neurons have fired at once");
  const auto to = static_cast<int>((world_.rank() + size - gathered_) % size);
  MPI_Isend(held_.data(), static_cast<int>(words), MPI_UINT64_T, to, tag_, world_.ranks(), requests_.data());
}

bool AllGather::advance() {
  while (gathered_ < world_.size()) {
    int is_there = 0;
    if (incoming_.empty()) {
      const auto from = static_cast<int>((world_.rank() + gathered_) % world_.size());
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      MPI_Improbe(from, tag_, world_.ranks(), &is_there, &message, &status);
      if (is_there == 0) return false;
      int words = 0;
      MPI_Get_count(&status, MPI_UINT64_T, &words);
      incoming_.resize(words);
      MPI_Imrecv(incoming_.data(), words, MPI_UINT64_T, &message, &requests_[1]);
    }
    MPI_Testall(2, requests_.data(), &is_there, MPI_STATUSES_IGNORE);
    if (is_there == 0) return false;
    held_.insert(held_.end(), incoming_.begin(), incoming_.end());
    incoming_.clear();
    gathered_ *= 2;
    send();
  }
  return true;
}

void AllGather::get_lists(std::span<std::span<const uint64_t>> lists) const {
  std::size_t rank = world_.rank();
  for (std::span rest(held_); !rest.empty(); rest = rest.subspan(1 + rest[0]), ++rank) {
    if (rest[0] != 0) lists[rank % lists.size()] = rest.subspan(1, rest[0]);
  }
}

}  // namespace ranvier::mpi
