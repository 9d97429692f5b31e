//! Finds a register that is used while its load is pending, and a branch on a stale vccz.

use wavelens_analysis::check::{Ticket, TooSoon};

use super::log::Log;
use super::{Member, Plan, races};
use crate::FaultKind;
use crate::alu::Offsets;
use crate::wave::Wave;

pub(super) fn check(plan: &Plan, wave: &Wave, member: &mut Member, group: &mut races::Group, log: &mut Log) {
    let Member { in_flight, counted, races, .. } = member;
    let (next, moves) = (&plan.counted, plan.is_moved(wave));
    let offsets = moves.then(|| Offsets::of(&plan.site.instruction, wave, 0).0);
    *counted += 1;
    let ticket = Ticket { number: *counted, address: log.address, lanes: wave.exec() };
    let fault = in_flight.step(next, ticket, wave.vcc() == 0, offsets);
    if next.loads_to_lds() {
        races.start_copy(ticket.number);
    }
    if races.is_copying() {
        // Loads to LDS are retired in their order.
        let oldest = in_flight.oldest_load_to_lds().unwrap_or(u64::MAX);
        races.land(group, |number| number < oldest);
    }
    let Some(&TooSoon { rule, first, registers, lanes }) = fault.as_deref() else { return };
    log.add(FaultKind::TooSoon(rule), lanes.map(u64::trailing_zeros), || match registers {
        Some((registers, writes)) => {
            let (verb, name) = (if writes { "writes" } else { "reads" }, registers.name(wave.target));
            (format!("{verb} {name} while a load to it is pending"), Some((first, "no wait has retired this".into())))
        }
        None => ("tests a stale vccz".into(), Some((first, "no write of all of vcc follows the end of this".into()))),
    });
}
