//! The older container: chunks back to back, in no fixed order and with no alignment.

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wavelens_base::{Error, Result};
use wavelens_isa::Processor;

use super::{Capture, Record, Stored, StoredTrace};

pub const MAGIC: &[u8] = b"B00P";

const HEADER_SIZE: u64 = 16;
/// Where the records of a chunk start.
const RECORDS: u64 = 32;

const ASIC: u8 = 0;
const TRACE_DESCRIPTION: u8 = 1;
const TRACE_DATA: u8 = 2;
const CODE_OBJECTS: u8 = 9;
const LOADER_EVENTS: u8 = 10;
const PIPELINES: u8 = 11;

/// The two halves of each trace, by the index that pairs them.
#[derive(Default)]
struct Traces {
    engines_and_units: FxHashMap<u8, (u32, u32)>,
    data: Vec<(u8, Stored)>,
}

pub fn read(file: &Bytes, capture: &mut Capture) -> Result<()> {
    let mut traces = Traces::default();
    let outcome = read_chunks(Record(file), capture, &mut traces);
    capture.traces.extend(traces.data.into_iter().map(|(index, bytes)| {
        let (engine, unit) = traces.engines_and_units.get(&index).copied().unwrap_or((index.into(), 0));
        StoredTrace { bytes, engine, unit }
    }));
    outcome
}

fn read_chunks(file: Record, capture: &mut Capture, traces: &mut Traces) -> Result<()> {
    let length = file.0.len() as u64;
    let cut = |at| Error::damaged(format_args!("the capture is cut short after {length} bytes")).at(at);
    let (major, mut at) = file.u32(4).zip(file.u32(16)).ok_or_else(|| cut(0))?;
    if major != 1 {
        return Err(
            Error::unsupported(format_args!("the capture has version {major}, and only version 1 is known")).at(4)
        );
    }
    while at != length {
        let size = file.u32(at + 8).ok_or_else(|| cut(at))?;
        if size < HEADER_SIZE {
            return Err(Error::damaged(format_args!("a chunk has {size} bytes, fewer than its header")).at(at));
        }
        let whole = file.part(at, size);
        let chunk = whole.unwrap_or(file.rest(at));
        let is_sound = read_chunk(chunk, at, capture, traces).is_some();
        whole.ok_or_else(|| cut(at))?;
        if !is_sound {
            let cause = format_args!("a chunk of type {} does not hold what its header says", chunk.0[0]);
            capture.faults.push(Error::damaged(cause).at(at));
        }
        at += size;
    }
    Ok(())
}

/// `None` if it is damaged.
fn read_chunk(chunk: Record, at: u64, capture: &mut Capture, traces: &mut Traces) -> Option<()> {
    let (kind, index, size) = (chunk.0[0], chunk.0[1], chunk.u32(8)?);
    let records = chunk.rest(RECORDS);
    match kind {
        ASIC => {
            let name = chunk.text(152, 256)?;
            // As in `GFX1103_R1`.
            capture.chip = Processor::find(&name).or_else(|| Processor::find(name.split_once('_')?.0));
        }
        TRACE_DESCRIPTION => {
            traces.engines_and_units.insert(index, (chunk.u32(16)? as u32, chunk.u32(28)? as u32));
        }
        TRACE_DATA => {
            let range = chunk.u32(16)?..chunk.u32(16)? + chunk.u32(20)?;
            (range.is_empty() || at <= range.start && range.end <= at + size).then_some(())?;
            traces.data.push((index, Stored { range, is_compressed: false }));
        }
        CODE_OBJECTS => {
            let mut record = RECORDS;
            for _ in 0..chunk.u32(28)? {
                let (start, end) = (record + 4, record + 4 + chunk.u32(record)?);
                (end <= size).then_some(())?;
                capture.objects.push((Stored { range: at + start..at + end, is_compressed: false }, None));
                record = end;
            }
        }
        LOADER_EVENTS => records.each(chunk.u32(28)?, chunk.u32(24)?, |event| {
            capture.add_event(event.u32(0)?, event.u64(8)?, event.hash(16)?);
            Some(())
        })?,
        PIPELINES => records.each(chunk.u32(28)?, chunk.u32(24)?, |record| capture.add_pipeline(record))?,
        _ => {}
    }
    Some(())
}
