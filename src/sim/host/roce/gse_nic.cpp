#include "sim/host/roce/gse_nic.h"

namespace weft::sim {

GseNic::GseNic(const RoceNic::Shared& shared, GpuId gpu, const fabric::scheduled::Config& config,
               fabric::scheduled::ChipSpec spec, const fabric::gse::Containers::Config& containers)
    : roce_(shared, gpu,
            {{.rate = spec.ports[kInnerPort].link.rate, .ingress = kInnerPort, .sink = to_gsp_.get()}},
            std::vector<fabric::LinkGate>(1)) {
  spec.ports[kInnerPort].link.sink = to_roce_.get();
  gsp_ = std::make_unique<fabric::gse::Gsp>(config, spec, containers);
}

void GseNic::receive(Packet packet, NicOutput& output) {
  packet.ingress = kOuterPort;
  gsp_->receive(packet, output.context);
}

void GseNic::run(Time now, NicOutput& output) {
  if (roce_.deadline() <= now) roce_.run(now, output);
  while (gsp_->deadline() <= now) gsp_->step(now, output.context);
  for (; next_arrival(*to_gsp_) <= now; to_gsp_->pop_front()) gsp_->receive(to_gsp_->front(), output.context);
  for (; next_arrival(*to_roce_) <= now; to_roce_->pop_front()) roce_.receive(to_roce_->front(), output);
}

}  // namespace weft::sim
