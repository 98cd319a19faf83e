// Generated code has its own values in place of this file. These let tools check the files beside it.
#pragma once

namespace ranvier::device {

constexpr int worker_count = 2;
constexpr int mailbox_words = 64;
constexpr bool has_payloads = true;
constexpr bool is_mailed = true;  // if not, one worker's list has room for every neuron

}  // namespace ranvier::device
