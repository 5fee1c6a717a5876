#include "workload/jobs/job_remarks.h"

namespace weft::workload {
namespace {

bool attends_mostly(const TrainingWork& work) {
  Model model = work.model;
  model.sequence = work.sequence.value_or(model.sequence);
  const double all = flops_per_token(model, Recompute::kNone);
  model.sequence = 0;
  return !work.gpu_tflops && flops_per_token(model, Recompute::kNone) < all * 2 / 3;
}

}  // namespace

std::vector<std::string_view> remarks_on(const JobSpec& spec) {
  std::vector<std::string_view> found;
  const auto add_if = [&](bool applies, std::string_view remark) {
    if (applies) found.push_back(remark);
  };
  if (const auto* work = std::get_if<CollectiveWork>(&spec.work)) {
    const CollectiveWork usual;
    const bool is_all_to_all = work->collective.kind == CollectiveKind::kAllToAll;
    add_if(work->sweep_factor != usual.sweep_factor && !work->sweep_from,
           "sweep_factor has no effect without sweep_from");
    add_if(work->tuning.pxn != usual.tuning.pxn && !is_all_to_all, "pxn has no effect but on an all-to-all");
    add_if(work->tuning.channels_for_each_nic() != usual.tuning.channels_for_each_nic() && is_all_to_all &&
               work->tuning.library.is_ideal(),
           "channels_per_nic has no effect on an all-to-all");
  }
  if (const auto* work = std::get_if<TrainingWork>(&spec.work)) {
    const Model& model = work->model;
    add_if(work->checkpoints.every && work->iterations % *work->checkpoints.every != 0,
           "iterations is no multiple of checkpoint.every, so checkpoints take more of its steps than of a "
           "whole training's");
    add_if(work->expert_skew != 0 && work->ep == 1, "expert_skew has no effect with ep = 1");
    add_if(work->tp == 1 && (work->tp_overlap || work->sequence_parallel.value_or(false)),
           "sequence_parallel and tp_overlap have no effect with tp = 1");
    add_if(
        work->scatter_gather && (work->pp == 1 || work->tp == 1 || work->sequence_parallel.value_or(false)),
        "scatter_gather has an effect only with tp and pp, and without sequence_parallel");
    add_if(work->cp_exchange != TrainingWork().cp_exchange && work->cp == 1,
           "cp_exchange has no effect with cp = 1");
    add_if(work->ep_overlap.value_or(false) && work->ep == 1 && !work->is_dual_pipe(),
           "ep_overlap has no effect with ep = 1");
    add_if(work->shard_gpus && !work->shards_state(),
           "shard_gpus has no effect without zero1, zero2 or zero3");
    add_if(model.heads > 1 && model.heads % work->tp != 0,
           "tp does not divide the model's heads, which a framework would refuse");
    add_if(work->peak_tflops() && work->gpu_tflops > work->peak_tflops(),
           "gpu_tflops is above the GPU's peak");
    add_if(attends_mostly(*work),
           "attention has over a third of its FLOPs. TFLOP/s and MFU count all of them, though only the "
           "causal half need be done");
    add_if(model.experts == 0 &&
               (model.top_k != 1 || model.shared_experts != 0 || model.expert_ffn || model.dense_layers != 0),
           "top_k, shared_experts, expert_ffn and dense_layers have no effect in a model without experts");
  }
  return found;
}

}  // namespace weft::workload
