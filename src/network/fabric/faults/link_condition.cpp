#include "network/fabric/faults/link_condition.h"

#include <algorithm>

namespace weft::fabric {
namespace {

struct Spell {
  bool active;
  Time until;
};

Spell spell_at(const LinkCondition::Effect& effect, Time time) {
  const FaultSpec& spec = *effect.spec;
  const Time start = spec.at + effect.phase;
  const Time end = spec.until.value_or(Time::never());
  if (time >= end) return {false, Time::never()};
  if (time < start) return {false, start};
  if (spec.kind != FaultKind::kFlap) return {true, end};
  const Time cycle_start = time - (time - start) % spec.every;
  const bool down = time < cycle_start + spec.down_for;
  return {down, std::min(end, cycle_start + (down ? spec.down_for : spec.every))};
}

void worsen(LinkState::Chance& chance, const LinkCondition::Effect& effect) {
  if (effect.spec->probability > chance.probability) chance = {effect.spec->probability, effect.fault};
}

}  // namespace

LinkState LinkCondition::at(Time time) const {
  LinkState state;
  for (const Effect& effect : effects_) {
    const Spell spell = spell_at(effect, time);
    state.until = std::min(state.until, spell.until);
    if (!spell.active) continue;
    switch (effect.spec->kind) {
      case FaultKind::kDown:
      case FaultKind::kFlap:
        state.down = true;
        [[fallthrough]];
      case FaultKind::kBlackhole:
        if (!state.dead) state.dead = effect.fault;
        break;
      case FaultKind::kLoss:
        worsen(state.loss, effect);
        break;
      case FaultKind::kCorrupt:
        worsen(state.corruption, effect);
        break;
      case FaultKind::kSlow:
        state.rate = std::min(state.rate.value_or(effect.spec->rate), effect.spec->rate);
        break;
    }
  }
  return state;
}

LinkCondition::Belief LinkCondition::believed_dead(Time time, Time noticed, Time silent) const {
  Belief belief;
  for (const Effect& effect : effects_) {
    const FaultSpec& spec = *effect.spec;
    const Time delay = spec.kind == FaultKind::kBlackhole ? silent : noticed;
    Time outage = spec.until.value_or(Time::never()) - spec.at;
    if (spec.kind == FaultKind::kFlap) outage = std::min(outage, spec.down_for);
    if (!kills_link(spec.kind) || outage <= delay) continue;
    const Spell spell = spell_at(effect, time - delay);
    belief.dead = belief.dead || spell.active;
    belief.until = std::min(belief.until, spell.until + delay);
  }
  return belief;
}

}  // namespace weft::fabric
