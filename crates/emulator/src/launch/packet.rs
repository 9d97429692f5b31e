//! What a runtime leaves in memory for a kernel: the queue, the dispatch packet and the arguments.

use wavelens_base::{Result, limits};

use super::signature::Parameter;
use super::{Pages, Setup};
use crate::memory::{Missing, Owner};
use crate::wave::{PRIVATE_APERTURE, SHARED_APERTURE};

/// The arguments come first, so that a message counts from them.
pub(super) const ARGUMENTS: u64 = Owner::Arguments.start();

/// Hand-written kernels read whole lines of the cache, and old ones read hidden arguments that they do not list.
const SLACK: usize = 256;
const PACKET_BYTES: usize = 64;
const QUEUE_BYTES: usize = 256;

/// The memory, and where the packet and the queue lie in it.
pub(super) struct Packet {
    pub pages: Pages,
    pub packet: u64,
    pub queue: u64,
}

impl Packet {
    pub fn new(setup: &Setup, explicit: &[u8], hidden: &[Parameter], missing: &mut Missing) -> Result<Packet> {
        let stated = setup.field(wavelens_object::descriptor::Field::KernargSize) as usize;
        let end = hidden.iter().map(|it| it.bytes().end).fold(explicit.len().max(stated), usize::max);
        limits::ARGUMENT_BYTES.check(end as u64)?;
        let packet = (end + SLACK).next_multiple_of(PACKET_BYTES);
        let queue = packet + PACKET_BYTES;
        let mut pages = Pages::new((queue + QUEUE_BYTES) as u64)?;
        pages.bytes_mut()[..explicit.len()].copy_from_slice(explicit);
        let mut put = |at: usize, size: usize, value: u64| {
            pages.bytes_mut()[at..][..size.min(8)].copy_from_slice(&value.to_le_bytes()[..size.min(8)]);
        };

        for parameter in hidden {
            let value = match parameter.kind.trim_start_matches("hidden_") {
                "block_count_x" => setup.grid[0].into(),
                "block_count_y" => setup.grid[1].into(),
                "block_count_z" => setup.grid[2].into(),
                "group_size_x" => setup.block[0].into(),
                "group_size_y" => setup.block[1].into(),
                "group_size_z" => setup.block[2].into(),
                "grid_dims" => setup.dimensions,
                "dynamic_lds_size" => setup.dynamic_lds,
                "private_base" => PRIVATE_APERTURE.into(),
                "shared_base" => SHARED_APERTURE.into(),
                "queue_ptr" => ARGUMENTS + queue as u64,
                "printf_buffer" | "hostcall_buffer" => missing.add("a host that serves `printf` and its like".into()),
                "heap_v1" => missing.add("a host that serves `malloc`".into()),
                "multigrid_sync_arg" => missing.add("a cooperative launch".into()),
                "default_queue" | "completion_action" => missing.add("a queue for further kernels".into()),
                // Workgroups are whole, and the grid starts at 0.
                _ => 0,
            };
            put(parameter.bytes().start, parameter.bytes().len(), value);
        }

        // hsa_kernel_dispatch_packet_t
        const KERNEL_DISPATCH: u64 = 2;
        put(packet, 2, KERNEL_DISPATCH);
        put(packet + 2, 2, setup.dimensions);
        for (axis, (&count, &size)) in setup.grid.iter().zip(&setup.block).enumerate() {
            put(packet + 4 + 2 * axis, 2, size.into());
            put(packet + 12 + 4 * axis, 4, u64::from(count) * u64::from(size));
        }
        put(packet + 24, 4, setup.scratch);
        put(packet + 28, 4, setup.lds);
        put(packet + 40, 8, ARGUMENTS);
        // amd_queue_t
        put(queue + 64, 4, SHARED_APERTURE.into());
        put(queue + 68, 4, PRIVATE_APERTURE.into());
        Ok(Packet { pages, packet: ARGUMENTS + packet as u64, queue: ARGUMENTS + queue as u64 })
    }
}
