// Turns a command's options into a session that is ready to step.
#pragma once

#include "cli/input_plan.hpp"
#include "cli/saving.hpp"
#include "plot/probe_files.hpp"

namespace ranvier::cli {

struct Launched {
  Session session;
  InputPlan inputs;
  std::string origin;                       // the network, or the board that holds it
  std::unique_ptr<plot::ProbeFiles> files;  // with --out
  std::unique_ptr<RunSaver> saver;          // with --save
};

// Checks every option and file first, so that a mistake never replaces the image that a board holds.
Launched launch(const Options& options, Progress& progress);

}  // namespace ranvier::cli
