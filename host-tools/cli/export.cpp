// `ranvier export`.
#include "export/export.hpp"

#include "cli/input_plan.hpp"

namespace ranvier::cli {

int export_c(const Options& options) {
  HeldLog log;
  kernels::c::check_export_name(options.member);
  const Image image = with_checkpoint(obtain_image(options), options);
  const auto self_test_inputs = [&](Session& session) {
    InputPlan plan(options, options.network, image, session.steps_done(), {});
    plan.schedule(session);
    return plan.rows(session.steps_done(), options.steps);
  };
  const c_export::Report report =
      c_export::export_network(image, {options.member, options.out, options.network, options.packed,
                                       options.overwrite, options.steps, self_test_inputs});
  log.release();
  fmt::print("{}", report.summary);
  return 0;
}

}  // namespace ranvier::cli
