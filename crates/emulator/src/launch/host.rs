//! Arguments that are a caller's own memory, of which several may be views of one array.

use std::ops::Range;

use wavelens_base::Result;

use super::{Argument, Buffer, Launch};

impl Launch {
    /// Adds buffers for named ranges of addresses, and returns a pointer for each range. Ranges that overlap share a
    /// buffer. `copy` makes each buffer from its addresses, in the order of [`Launch::buffers`].
    pub fn add_views(
        &mut self,
        views: &[(String, Range<usize>)],
        mut copy: impl FnMut(Range<usize>) -> Result<Buffer>,
    ) -> Result<Vec<Argument>> {
        let mut order: Vec<_> = (0..views.len()).collect();
        order.sort_by_key(|&index| views[index].1.start);
        let (mut pointers, mut rest) = (vec![Argument::Null; views.len()], &order[..]);
        while let [first, ..] = *rest {
            let (name, Range { start, mut end }) = views[first].clone();
            let overlaps = |&&index: &&usize| {
                let is_inside = index == first || views[index].1.start < end;
                end = if is_inside { end.max(views[index].1.end) } else { end };
                is_inside
            };
            let group;
            (group, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
            for &index in group {
                pointers[index] =
                    Argument::Pointer { buffer: self.buffers.len(), offset: (views[index].1.start - start) as u64 };
            }
            self.add_buffer(&name, copy(start..end)?);
        }
        Ok(pointers)
    }
}
