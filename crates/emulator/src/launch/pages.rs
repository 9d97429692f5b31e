//! Memory that costs nothing until it is touched.

use std::sync::atomic::AtomicU32;

use memmap2::{MmapMut, MmapOptions};
use wavelens_base::{Error, ErrorKind, Result, limits};
use zerocopy::FromBytes;

use crate::memory::SPARE_BYTES;

/// Bytes that start as 0, at the start of a page.
#[derive(Debug)]
pub(crate) struct Pages {
    map: MmapMut,
    size: usize,
}

impl Pages {
    pub fn new(size: u64) -> Result<Pages> {
        limits::BUFFER_BYTES.check(size)?;
        // Words are read in pairs where an address is no multiple of four.
        let length =
            usize::try_from(size.next_multiple_of(4) + SPARE_BYTES + 4).map_err(|_| limits::BUFFER_BYTES.refusal())?;
        let map = MmapOptions::new().len(length).no_reserve_swap().map_anon().map_err(|cause| {
            Error::new(
                ErrorKind::Limit,
                format_args!("over the limit of the system's memory: {size} bytes more: {cause}"),
            )
        })?;
        Ok(Pages { map, size: size as usize })
    }

    pub fn of(bytes: &[u8]) -> Result<Pages> {
        let mut pages = Pages::new(bytes.len() as u64)?;
        pages.bytes_mut().copy_from_slice(bytes);
        Ok(pages)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map[..self.size]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.map[..self.size]
    }

    /// As words that threads can share, with the spare ones.
    pub fn cells(&mut self) -> &[AtomicU32] {
        <[AtomicU32]>::mut_from_bytes(&mut self.map).expect("a map is aligned, and has whole words")
    }
}
