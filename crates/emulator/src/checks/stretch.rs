//! Straight ALU code, which the checks take as one instruction if nothing that it uses is pending or in doubt.

use wavelens_analysis::check::{InFlight, Sketch};

use super::Plan;
use super::unwritten::{Doubts, Flow};
use crate::wave::Wave;

#[derive(Default)]
pub(super) struct Stretch {
    /// How many instructions it has.
    pub length: usize,
    used: Sketch,
    flow: Flow,
}

impl Stretch {
    pub fn takes(plan: &Plan) -> bool {
        !plan.counted.is_notable() && plan.flow.is_plain()
    }

    /// The longest that starts these instructions. It ends with one that changes which lanes are on.
    pub fn of<'a>(plans: impl Iterator<Item = &'a Plan>) -> Stretch {
        let mut stretch = Stretch::default();
        for Plan { counted, flow, .. } in plans {
            stretch.length += 1;
            stretch.used.add(counted.used());
            stretch.flow.append(&flow.flow);
            if flow.flow.writes_exec() {
                break;
            }
        }
        stretch
    }

    /// Returns false if each instruction must rather be looked at.
    #[inline(always)]
    pub fn pass(&self, wave: &Wave, in_flight: &InFlight, doubts: &mut Doubts) -> bool {
        !in_flight.may_hold(&self.used) && self.flow.pass(wave.exec(), doubts)
    }
}
